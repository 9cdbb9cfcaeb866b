// Private copies of functions, and calls that are turned to them.
#pragma once

// Such assembly defines a symbol or fills a table, which must happen once and in its own object.
inline bool has_defining_assembly(cgraph_node *node) {
    bool found = false;
    each_statement(node, [&](gimple *statement) {
        gasm *assembly = dyn_cast<gasm *>(statement);
        const char *text = assembly ? gimple_asm_string(assembly) : "";
        found |= strstr(text, "section") || strstr(text, ".glob");
        for (; *text; text++)
            found |= ISALPHA(text[0]) && text[1] == ':';
    });
    return found;
}

// The function whose body is sure to run for this call, if a copy of it would do as well.
inline cgraph_node *copyable_callee(cgraph_edge *call) {
    availability available;
    cgraph_node *callee = call->callee->ultimate_alias_target(&available, call->caller);
    bool is_copyable = available >= AVAIL_AVAILABLE && callee->has_gimple_body_p() &&
                       tree_versionable_function_p(callee->decl) && !callee->calls_comdat_local &&
                       !DECL_EXTERNAL(callee->decl) && !has_attribute(callee, "section") &&
                       call->call_stmt && !has_defining_assembly(callee);
    return is_copyable ? callee : nullptr;
}

// A copy that only this unit can see.
inline cgraph_node *private_copy(cgraph_node *node, const char *suffix,
                                 tree attributes = NULL_TREE) {
    return node->create_version_clone_with_body(vNULL, nullptr, nullptr, nullptr, nullptr, suffix,
                                                attributes);
}

inline void redirect(cgraph_edge *call, cgraph_node *callee) {
    push_cfun(DECL_STRUCT_FUNCTION(call->caller->decl));
    gimple_call_set_fndecl(call->call_stmt, callee->decl);
    update_stmt(call->call_stmt);
    call->redirect_callee(callee);
    pop_cfun();
}

// Turns the calls of `callers` to private copies of the callees that `wanted` picks, and so on
// down through those copies.
template <class Pick> void call_private_copies(std::vector<cgraph_node *> callers, Pick wanted) {
    std::map<cgraph_node *, cgraph_node *> copies;
    for (size_t next = 0; next < callers.size(); next++)
        for (cgraph_edge *call = callers[next]->callees; call; call = call->next_callee) {
            cgraph_node *callee = call->callee->ultimate_alias_target();
            if (!wanted(callee) || !copyable_callee(call))
                continue;
            if (!copies.count(callee))
                callers.push_back(copies[callee] = private_copy(callee, "own"));
            redirect(call, copies[callee]);
        }
}
