// Lets a shared library inline its own exported functions, which the loader may replace.
//
// A frequent call first asks whether the symbol still leads to the library's own function. If not,
// as under LD_PRELOAD, the call is made as it always was.
#pragma once

const std::string OWN = ".here";

inline bool is_replaceable(cgraph_node *node) {
    return flag_shlib && TREE_PUBLIC(node->decl) && !DECL_WEAK(node->decl) &&
           !targetm.binds_local_p(node->decl) && node->get_availability() < AVAIL_AVAILABLE;
}

inline bool is_worth_a_test(cgraph_edge *call) {
    tree callee = call->callee->decl;
    profile_count count = gimple_bb(call->call_stmt)->count;
    return is_replaceable(call->callee) && !call->callee->alias && !fndecl_built_in_p(callee) &&
           !DECL_IN_SYSTEM_HEADER(callee) && !DECL_UNINLINABLE(callee) &&
           !stdarg_p(TREE_TYPE(callee)) && !gimple_call_must_tail_p(call->call_stmt) &&
           !(flags_from_decl_or_type(callee) & (ECF_NORETURN | ECF_RETURNS_TWICE)) &&
           count.reliable_p() && count.to_gcov_type() >= LEAST_INLINED_CALLS;
}

// Another name for the function in this library. It is null unless some hot half defines it.
inline cgraph_node *own_name_of(cgraph_node *node) {
    tree name = get_identifier((name_of(node) + OWN).c_str());
    if (cgraph_node *known = cgraph_node::get_for_asmname(name))
        return known;
    tree decl = build_decl(DECL_SOURCE_LOCATION(node->decl), FUNCTION_DECL, name,
                           TREE_TYPE(node->decl));
    SET_DECL_ASSEMBLER_NAME(decl, name);
    TREE_PUBLIC(decl) = TREE_ADDRESSABLE(decl) = DECL_ARTIFICIAL(decl) = DECL_IGNORED_P(decl) = 1;
    TREE_NOTHROW(decl) = TREE_NOTHROW(node->decl);
    DECL_VISIBILITY(decl) = VISIBILITY_HIDDEN;
    DECL_VISIBILITY_SPECIFIED(decl) = 1;
    if (!node->has_gimple_body_p()) {
        DECL_EXTERNAL(decl) = DECL_WEAK(decl) = TREE_USED(decl) = 1;
        DECL_ATTRIBUTES(decl) = tree_cons(get_identifier("weak"), NULL_TREE, NULL_TREE);
        return cgraph_node::get_create(decl);
    }
    TREE_STATIC(decl) = 1;
    cgraph_node *alias = cgraph_node::create_alias(decl, node->decl);
    alias->resolve_alias(node);
    alias->externally_visible = true;
    return alias;
}

inline void test_before_calling(gcall *call) {
    tree callee = gimple_call_fndecl(call), address = build_fold_addr_expr(callee);
    // GCC has this step for a call through a pointer.
    gimple_call_set_fn(call, make_temp_ssa_name(TREE_TYPE(address), nullptr, "loaded"));
    gimple_stmt_iterator at = gsi_for_stmt(call);
    gsi_insert_before(&at, gimple_build_assign(gimple_call_fn(call), address), GSI_SAME_STMT);
    update_stmt(call);
    gimple_ic(call, own_name_of(cgraph_node::get(callee)), profile_probability::very_likely());
    gimple_call_set_fndecl(call, callee);
    update_stmt(call);
}

// In a hot half, once it holds nothing else.
inline void call_own_exports() {
    for (cgraph_node *node : functions_with_bodies())
        if (is_replaceable(node) && !DECL_EXTERNAL(node->decl))
            own_name_of(node);
    for (cgraph_node *node : tuned_functions()) {
        std::vector<gcall *> calls;
        for (cgraph_edge *call = node->callees; call; call = call->next_callee)
            if (is_worth_a_test(call))
                calls.push_back(call->call_stmt);
        if (calls.empty())
            continue;
        push_cfun(DECL_STRUCT_FUNCTION(node->decl));
        free_dominance_info(CDI_DOMINATORS);
        for (gcall *call : calls)
            test_before_calling(call);
        mark_virtual_operands_for_renaming(cfun);
        update_ssa(TODO_update_ssa_only_virtuals);
        free_dominance_info(CDI_DOMINATORS);
        cgraph_edge::rebuild_edges();
        pop_cfun();
    }
}
