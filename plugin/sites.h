// Forces or forbids inlining at one call.
#pragma once

// A call is named by its caller, its callee and its rank among such calls in the source, which
// edits elsewhere leave alone. From here on it is known by its location, which copies keep.
inline void locate_sites(cgraph_node *caller, std::vector<decision> &decisions, bool surveying) {
    std::vector<cgraph_edge *> calls;
    for (cgraph_edge *call = caller->callees; call; call = call->next_callee)
        if (call->callee->definition)
            calls.insert(calls.begin(), call);
    auto place = [](cgraph_edge *call) {
        expanded_location at = expand_location(gimple_location(call->call_stmt));
        return std::make_pair(at.line, at.column);
    };
    std::stable_sort(calls.begin(), calls.end(),
                     [&](cgraph_edge *a, cgraph_edge *b) { return place(a) < place(b); });
    std::map<std::string, int> seen;
    for (cgraph_edge *call : calls) {
        std::string callee = name_of(call->callee->ultimate_alias_target());
        std::string site = name_of(caller) + ":" + callee + ":" + std::to_string(++seen[callee]);
        if (surveying)
            fprintf(stderr, "warmtuner-plugin call %s %d %d %d\n", site.c_str(), place(call).first,
                    place(call).second, bb_loop_depth(gimple_bb(call->call_stmt)));
        for (decision &made : decisions)
            if (made.kind == "inline" && made.argument == site + ":" + made.fields[3])
                made.call_location = LOCATION_LOCUS(gimple_location(call->call_stmt));
    }
}

inline bool decides(const decision &made, const char *value, cgraph_edge *call) {
    return made.call_location != UNKNOWN_LOCATION && made.fields[3] == value &&
           made.call_location == LOCATION_LOCUS(gimple_location(call->call_stmt)) &&
           made.fields[1] == name_of(call->callee->ultimate_alias_target());
}

inline void forbid_inlining(cgraph_node *caller, std::vector<decision> &decisions) {
    for (cgraph_edge *call = caller->callees; call; call = call->next_callee)
        for (decision &made : decisions) {
            if (!decides(made, "off", call))
                continue;
            bool required = has_attribute(call->callee->ultimate_alias_target(), "always_inline");
            made.obstacle = required ? "the source says always_inline" : nullptr;
            if (!required)
                call->inline_failed = CIF_FUNCTION_NOT_INLINABLE;  // GCC takes this one as final.
        }
}

inline const char *obstacle_to_inlining(cgraph_edge *call, cgraph_node *callee) {
    if (call->callee->get_availability(call->caller) < AVAIL_AVAILABLE)
        return "another library may replace the callee";
    if (!callee->has_gimple_body_p() || !tree_versionable_function_p(callee->decl) ||
        !tree_inlinable_function_p(callee->decl) || callee->calls_comdat_local)
        return "GCC cannot inline the callee, or the source forbids it";
    return call->recursive_p() ? "the call is recursive" : nullptr;
}

// The call gets its own copy of the callee, for which size limits do not count. GCC's inliner
// still checks that inlining is right, with LTO as without.
inline void force_inlining(std::vector<decision> &decisions) {
    for (auto &function : defined_functions())
        for (cgraph_edge *call = function.second->callees; call; call = call->next_callee)
            for (decision &made : decisions) {
                cgraph_node *callee = call->callee->ultimate_alias_target();
                if (!decides(made, "on", call) ||
                    (made.obstacle = obstacle_to_inlining(call, callee)))
                    continue;
                cgraph_node *copy = private_copy(callee, "forced");
                DECL_DISREGARD_INLINE_LIMITS(copy->decl) = 1;
                redirect(call, copy);
            }
}
