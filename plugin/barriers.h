// Finds functions that work only because callers in other units cannot see into them.
#pragma once

// Whether `pointer` is, or is worked out from, a parameter.
inline bool comes_from_caller(tree pointer, int depth = 0) {
    if (TREE_CODE(pointer) == ADDR_EXPR || TREE_CODE(pointer) == MEM_REF ||
        handled_component_p(pointer))
        return comes_from_caller(TREE_OPERAND(pointer, 0), depth);
    if (TREE_CODE(pointer) != SSA_NAME || depth > 4)
        return false;
    gimple *made = SSA_NAME_DEF_STMT(pointer);
    if (gphi *joined = dyn_cast<gphi *>(made))
        for (unsigned i = 0; i < gimple_phi_num_args(joined); i++)
            if (comes_from_caller(gimple_phi_arg_def(joined, i), depth + 1))
                return true;
    return is_gimple_assign(made) ? comes_from_caller(gimple_assign_rhs1(made), depth + 1)
                                  : SSA_NAME_IS_DEFAULT_DEF(pointer);
}

inline bool is_fill(gimple *statement) {
    for (built_in_function fill : {BUILT_IN_MEMSET, BUILT_IN_MEMSET_CHK, BUILT_IN_BZERO})
        if (gimple_call_builtin_p(statement, fill))
            return comes_from_caller(gimple_call_arg(statement, 0));
    return false;
}

// A caller that saw such stores to a dying key would drop them. A function that does nothing at
// all counts too: it is there to be called, by a benchmark or for a debugger.
inline bool clears_memory(cgraph_node *node) {
    bool fills = false, only_clears = VOID_TYPE_P(TREE_TYPE(TREE_TYPE(node->decl)));
    each_statement(node, [&](gimple *statement) {
        if (gimple_clobber_p(statement) || !gimple_vdef(statement))
            return;
        bool stores_constant = gimple_assign_single_p(statement) &&
                               comes_from_caller(gimple_assign_lhs(statement)) &&
                               TREE_CONSTANT(gimple_assign_rhs1(statement));
        bool zeroes_all = gimple_assign_single_p(statement) &&
                          comes_from_caller(gimple_assign_lhs(statement)) &&
                          TREE_CODE(gimple_assign_rhs1(statement)) == CONSTRUCTOR;
        bool in_loop = bb_loop_depth(gimple_bb(statement));
        fills |= is_fill(statement) || zeroes_all ||
                 (stores_constant && in_loop && integer_zerop(gimple_assign_rhs1(statement)) &&
                  gimple_bb(statement)->loop_father->num_nodes <= 3);
        only_clears &= stores_constant;
    });
    return fills || only_clears;
}

// A caller that saw this would keep the answer while its fiber moves to another thread.
inline bool depends_on_thread(cgraph_node *node) {
    ipa_ref *reference;
    for (unsigned i = 0; node->iterate_reference(i, reference); i++)
        if (VAR_P(reference->referred->decl) && DECL_THREAD_LOCAL_P(reference->referred->decl))
            return true;
    for (cgraph_edge *call = node->callees; call; call = call->next_callee)
        for (const char *name : {"__errno_location", "pthread_self", "__builtin_thread_pointer"})
            if (name_of(call->callee) == name)
                return true;
    bool has_segment = false;
    each_statement(node, [&](gimple *statement) {
        gasm *assembly = dyn_cast<gasm *>(statement);
        has_segment |= assembly && (strstr(gimple_asm_string(assembly), "fs:") ||
                                    strstr(gimple_asm_string(assembly), "tpidr"));
    });
    return has_segment;
}

inline bool passes_on_a_pointer(cgraph_edge *call) {
    for (unsigned i = 0; call->call_stmt && i < gimple_call_num_args(call->call_stmt); i++) {
        tree given = gimple_call_arg(call->call_stmt, i);
        if (POINTER_TYPE_P(TREE_TYPE(given)) && comes_from_caller(given))
            return true;
    }
    return false;
}

// Those that `is_one` picks, and the callers that may inline them and so do the same.
template <class Test, class Spreads>
void add_with_callers(std::set<cgraph_node *> &all, Test is_one, Spreads spreads) {
    std::vector<cgraph_node *> found;
    for (cgraph_node *node : functions_with_bodies())
        if (is_one(node))
            found.push_back(node);
    std::set<cgraph_node *> seen(found.begin(), found.end());
    for (size_t next = 0; next < found.size(); next++)
        for (cgraph_edge *call = found[next]->callers; call; call = call->next_caller)
            if (is_tuned(call->callee) && !DECL_UNINLINABLE(call->callee->decl) && spreads(call) &&
                seen.insert(call->caller).second)
                found.push_back(call->caller);
    all.insert(found.begin(), found.end());
}

inline std::set<cgraph_node *> find_barriers() {
    std::set<cgraph_node *> barriers;
    add_with_callers(barriers, clears_memory, passes_on_a_pointer);
    add_with_callers(barriers, depends_on_thread, [](cgraph_edge *) { return true; });
    return barriers;
}
