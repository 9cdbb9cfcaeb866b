// Gives the tuned flags to the functions that ran, and to no others.
//
// The command line is the project's own, so every function starts with the project's options, and
// the passes up to GCC's profile pass are the same for every candidate.
#pragma once

struct confinement {
    bool is_on = false;
    // Checksums of names, since a unit's names may be too long for a command line. With each goes
    // that of its branches, once the profile is final.
    std::map<std::string, std::string> ran;
    std::set<std::string> changed;
    // Where `ran` comes from samples, it lacks what was inlined.
    bool takes_callees = false;
    std::vector<std::string> flags;
    // Those of them that a changed function keeps.
    std::vector<std::string> lasting_flags;
    // Each action's number, for the functions that have not changed.
    std::map<std::string, std::string> actions;
    std::string target;
    bool brings_fma = false;
};

// zlib's CRC-32.
inline std::string checksum_of(const std::string &name) {
    uint32_t sum = ~0u;
    for (unsigned char letter : name) {
        sum ^= letter;
        for (int bit = 0; bit < 8; bit++)
            sum = sum >> 1 ^ (sum & 1 ? 0xedb88320 : 0);
    }
    return in_hex(~sum);
}

// What was measured says nothing of a function whose branches are no longer the same.
inline void leave_out_changed(confinement &wanted, std::vector<decision> &decisions) {
    std::map<std::string, outline> outlines;
    for (cgraph_node *node : functions_with_bodies())
        if (wanted.ran.count(checksum_of(source_name(node)))) {
            outline part = outline_of(node), &whole = outlines[source_name(node)];
            whole.branches += part.branches;
            whole.statements += part.statements;
        }
    for (auto &found : outlines) {
        std::string branches = in_hex(found.second.branches),
                    tuned = wanted.ran[checksum_of(found.first)];
        report("outline", found.first, branches + in_hex(found.second.statements));
        if (!tuned.empty() && tuned != branches)
            wanted.changed.insert(found.first);
    }
    auto is_outdated = [&](const decision &made) { return wanted.changed.count(made.fields[0]); };
    decisions.erase(std::remove_if(decisions.begin(), decisions.end(), is_outdated),
                    decisions.end());
}

inline void mark_tuned(cgraph_node *node, const confinement &wanted) {
    if (is_tuned(node) || !node->has_gimple_body_p())
        return;
    mark(node, TUNED);
    for (cgraph_edge *call = node->callees; call && wanted.takes_callees; call = call->next_callee)
        mark_tuned(call->callee->ultimate_alias_target(), wanted);
}

// Whether the project's own build would be likely to inline it.
inline bool is_small(cgraph_node *node) {
    int size = 0;
    each_statement(
        node, [&](gimple *statement) { size += estimate_num_insns(statement, &eni_size_weights); });
    int limit = DECL_DECLARED_INLINE_P(node->decl) ? param_max_inline_insns_single
                                                   : param_max_inline_insns_auto;
    return !DECL_UNINLINABLE(node->decl) && size <= limit + 10;  // The call itself is saved.
}

inline bool has_loop(cgraph_node *node) {
    return number_of_loops(DECL_STRUCT_FUNCTION(node->decl)) > 1;
}

// Tuned and untuned code are never inlined into each other. So that neither loses its small
// helpers, each side calls its own copy of them. Returns the copies that the tuned side got.
inline std::vector<cgraph_node *> copy_shared_helpers() {
    std::vector<cgraph_node *> callers = functions_with_bodies(), unrun;
    std::map<cgraph_node *, cgraph_node *> other_side;
    for (size_t next = 0; next < callers.size(); next++)
        for (cgraph_edge *call = callers[next]->callees; call; call = call->next_callee) {
            cgraph_node *callee = call->callee->ultimate_alias_target();
            bool tuned = is_tuned(call->caller);
            if (is_tuned(callee) == tuned || !copyable_callee(call))
                continue;
            if (!other_side.count(callee)) {
                if (!is_small(callee) || (tuned && has_loop(callee)))
                    continue;
                cgraph_node *copy = private_copy(callee, tuned ? "tuned" : "untuned");
                tuned ? mark(copy, TUNED) : unmark(copy, TUNED);
                other_side[other_side[copy] = callee] = copy;
                callers.push_back(copy);
                if (tuned)
                    unrun.push_back(copy);
            }
            redirect(call, other_side[callee]);
        }
    return unrun;
}

inline void give_tuned_target(cgraph_node *node, const confinement &wanted) {
    if (wanted.target.empty() || has_own_target(node) || obstacle_to_wider_vectors(node))
        return;
    if (wanted.brings_fma)
        forbid_fusing(node);
    std::string target =
        wanted.target + (wanted.brings_fma && !can_unfuse ? ",no-fma,no-avx512f" : "");
    targetm.target_option.valid_attribute_p(node->decl, NULL_TREE,
                                            TREE_VALUE(target_attribute(node, target)), 0);
}

// Before GCC reads the counts. Returns the tuned functions that have none.
inline std::vector<cgraph_node *> confine(const confinement &wanted) {
    for (cgraph_node *node : functions_with_bodies())
        if (wanted.ran.count(checksum_of(source_name(node))))
            mark_tuned(node, wanted);
    std::vector<cgraph_node *> uncounted = copy_shared_helpers();
    std::map<std::vector<std::string>, tree> options[2];
    for (cgraph_node *node : functions_with_bodies()) {
        // It stays on the tuned side, or it would lose inlining that the project's own build has.
        bool is_changed = is_tuned(node) && wanted.changed.count(source_name(node));
        if (is_changed)
            uncounted.push_back(node);
        if (is_tuned(node) && !has_own_level(node)) {
            tree &known = options[is_changed][own_flags(node)];
            known = known ? known
                          : options_with(is_changed ? wanted.lasting_flags : wanted.flags,
                                         own_flags(node));
            DECL_FUNCTION_SPECIFIC_OPTIMIZATION(node->decl) = known;
            give_tuned_target(node, wanted);
            for (const auto &action : wanted.actions)
                if (!is_changed)
                    give_action(node, action.first, action.second);
        }
        if (!is_tuned(node) || std::count(uncounted.begin(), uncounted.end(), node))
            mark(node, "no_profile_instrument_function");
    }
    return uncounted;
}

inline std::vector<cgraph_node *> tuned_functions() {
    std::vector<cgraph_node *> tuned;
    for (cgraph_node *node : functions_with_bodies())
        if (is_tuned(node))
            tuned.push_back(node);
    return tuned;
}

// Of a C++ inline function the linker keeps one unit's version. That may be an untuned one, an
// uncounted one, or another function of the same name.
inline void call_own_inline_functions(const std::vector<cgraph_node *> &callers) {
    call_private_copies(callers, [](cgraph_node *callee) { return DECL_COMDAT(callee->decl); });
}

// Last of all, since GCC forgets what a call may not do whenever it rebuilds its graph.
inline void keep_apart() {
    for (cgraph_node *node : functions_with_bodies()) {
        if (!is_tuned(node) && opt_for_fn(node->decl, flag_branch_probabilities))
            change_options(node, [](gcc_options &options, gcc_options &) {
                options.x_flag_branch_probabilities = 0;
            });
        for (cgraph_edge *call = node->callees; call; call = call->next_callee) {
            cgraph_node *callee = call->callee->ultimate_alias_target();
            if (callee->has_gimple_body_p() && is_tuned(callee) != is_tuned(node) &&
                !DECL_EXTERNAL(callee->decl) && !has_attribute(callee, "always_inline"))
                call->inline_failed = CIF_FUNCTION_NOT_INLINABLE;
        }
    }
}
