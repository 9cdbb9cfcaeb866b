// Compiles a function again for newer x86 CPUs.
//
// The function keeps its symbol and its body, and gains a first statement that passes the call on
// if libgcc found the CPU's features at load time. Unlike `target_clones` this needs no ifunc,
// exports nothing, and lets a clone call other clones directly.
#pragma once

// What of each level speeds up compiled code, and GCC 11 can test for. v3 goes without FMA, so it
// cannot round differently; for v4 the shim passes -ffp-contract=off.
inline std::string features_of(const std::string &level) {
    std::string v3 = "popcnt,avx2,bmi,bmi2";
    return level == "v3" ? v3 : v3 + ",avx512f,avx512vl,avx512bw,avx512dq,avx512cd";
}

inline tree cpu_supports_builtin() {
    static int found = -1;
    for (unsigned code = 0; found < 0 && targetm.builtin_decl; code++) {
        tree builtin = targetm.builtin_decl(code, false);
        if (builtin == error_mark_node)
            break;
        if (builtin && id_equal(DECL_NAME(builtin), "__builtin_cpu_supports"))
            found = code;
    }
    return found < 0 ? NULL_TREE : targetm.builtin_decl(found, false);
}

// AVX changes how wide vectors, and structures that hold them, are passed.
inline bool holds_vector(tree type) {
    if (TREE_CODE(type) == ARRAY_TYPE)
        return holds_vector(TREE_TYPE(type));
    if (RECORD_OR_UNION_TYPE_P(type))
        for (tree field = TYPE_FIELDS(type); field; field = DECL_CHAIN(field))
            if (TREE_CODE(field) == FIELD_DECL && holds_vector(TREE_TYPE(field)))
                return true;
    return VECTOR_TYPE_P(type);
}

inline const char *obstacle_in_calls(cgraph_edge *call) {
    for (; call; call = call->next_callee) {
        gcall *statement = call->call_stmt;
        if (gimple_call_builtin_p(statement, BUILT_IN_RETURN_ADDRESS) ||
            gimple_call_builtin_p(statement, BUILT_IN_FRAME_ADDRESS))
            return "it looks at its own stack frame";
        if (gimple_call_internal_p(statement) || gimple_call_builtin_p(statement) ||
            (call->callee && has_attribute(call->callee, "always_inline")))
            continue;
        bool vectors = holds_vector(TREE_TYPE(gimple_call_fntype(statement)));
        for (unsigned i = 0; i < gimple_call_num_args(statement); i++)
            vectors |= holds_vector(TREE_TYPE(gimple_call_arg(statement, i)));
        if (vectors)
            return "it passes vectors to another function";
    }
    return nullptr;
}

inline const char *obstacle_to_cloning(cgraph_node *node) {
    tree decl = node->decl, result = TREE_TYPE(TREE_TYPE(decl));
    if (!cpu_supports_builtin())
        return "the target is not x86";
    for (const char *own : {"target", "target_clones", "always_inline", "section", "optimize"})
        if (has_attribute(node, own))
            return "the source says how to compile it";
    if (!tree_versionable_function_p(decl) || stdarg_p(TREE_TYPE(decl)) || DECL_STATIC_CHAIN(decl) ||
        DECL_STRUCT_FUNCTION(decl)->calls_setjmp || DECL_EXTERNAL(decl) || node->calls_comdat_local)
        return "GCC cannot copy it";
    if (holds_vector(result))
        return "it returns a vector";
    if (!VOID_TYPE_P(result) && (TREE_ADDRESSABLE(result) || variably_modified_type_p(result, decl)))
        return "its result cannot be passed on";
    for (tree parameter = DECL_ARGUMENTS(decl); parameter; parameter = DECL_CHAIN(parameter))
        if (holds_vector(TREE_TYPE(parameter)))
            return "it takes a vector";
    const char *obstacle = obstacle_in_calls(node->callees);
    return obstacle ? obstacle : obstacle_in_calls(node->indirect_calls);
}

inline tree as_operand(gimple_stmt_iterator *at, tree expression) {
    return force_gimple_operand_gsi(at, expression, true, NULL_TREE, false, GSI_CONTINUE_LINKING);
}

// Ends `block` with `return clone(arguments)`.
inline void emit_forwarding(basic_block block, cgraph_node *clone) {
    gimple_stmt_iterator at = gsi_last_bb(block);
    auto_vec<tree> arguments;
    for (tree given = DECL_ARGUMENTS(cfun->decl); given; given = DECL_CHAIN(given)) {
        if (is_gimple_reg(given))
            arguments.safe_push(get_or_create_ssa_default_def(cfun, given));
        else
            arguments.safe_push(is_gimple_reg_type(TREE_TYPE(given)) ? as_operand(&at, given) : given);
    }
    gcall *call = gimple_build_call_vec(clone->decl, arguments);
    tree type = TREE_TYPE(TREE_TYPE(cfun->decl)), result = NULL_TREE;
    if (!VOID_TYPE_P(type) && !gimple_call_noreturn_p(call)) {
        result = is_gimple_reg_type(type) ? make_ssa_name(type) : DECL_RESULT(cfun->decl);
        gimple_call_set_lhs(call, result);
    }
    gimple_set_location(call, DECL_SOURCE_LOCATION(cfun->decl));
    gimple_set_block(call, DECL_INITIAL(cfun->decl));
    gsi_insert_after(&at, call, GSI_NEW_STMT);
    if (gimple_call_noreturn_p(call)) {
        gimple_call_set_ctrl_altering(call, true);
        return;
    }
    gsi_insert_after(&at, gimple_build_return(result), GSI_NEW_STMT);
    make_single_succ_edge(block, EXIT_BLOCK_PTR_FOR_FN(cfun), 0);
}

// Puts `if (the CPU has level) return clone(...)` before everything else in `node`.
inline void emit_dispatch(cgraph_node *node, cgraph_node *clone, const std::string &level) {
    push_cfun(DECL_STRUCT_FUNCTION(node->decl));
    free_dominance_info(CDI_DOMINATORS);
    basic_block test = split_edge(single_succ_edge(ENTRY_BLOCK_PTR_FOR_FN(cfun)));
    gimple_stmt_iterator at = gsi_last_bb(test);
    tree supported = boolean_true_node;
    for (const std::string &feature : split(features_of(level), ',')) {
        tree name = build_string_literal(feature.size() + 1, feature.c_str());
        tree bit = targetm.fold_builtin(cpu_supports_builtin(), 1, &name, false);
        tree is_set = build2(NE_EXPR, boolean_type_node, bit, build_zero_cst(TREE_TYPE(bit)));
        supported = as_operand(&at, build2(BIT_AND_EXPR, boolean_type_node, supported, is_set));
    }
    gcond *branch = gimple_build_cond(NE_EXPR, supported, boolean_false_node, NULL_TREE, NULL_TREE);
    gsi_insert_after(&at, branch, GSI_NEW_STMT);

    basic_block forwarding = create_empty_bb(test);
    add_bb_to_loop(forwarding, test->loop_father);
    // Both ways keep the whole count, or the one not trained on would be optimised for size.
    forwarding->count = test->count;
    edge onward = single_succ_edge(test);
    onward->flags = EDGE_FALSE_VALUE;
    onward->probability = profile_probability::even();
    make_edge(test, forwarding, EDGE_TRUE_VALUE)->probability = profile_probability::even();
    emit_forwarding(forwarding, clone);

    mark_virtual_operands_for_renaming(cfun);
    update_ssa(TODO_update_ssa);
    free_dominance_info(CDI_DOMINATORS);
    cgraph_edge::rebuild_edges();
    pop_cfun();
}

inline void make_clones(std::vector<decision> &decisions) {
    std::map<std::string, cgraph_node *> functions = defined_functions();
    // By level, in rising order. Vectors keep the output the same from run to run.
    std::map<std::string, std::vector<std::pair<cgraph_node *, cgraph_node *>>> clones;
    for (decision &made : decisions) {
        if (made.kind != "clones" || !functions.count(made.fields[0]))
            continue;
        cgraph_node *node = functions[made.fields[0]];
        if ((made.obstacle = obstacle_to_cloning(node)))
            continue;
        for (const std::string &level : split(made.fields[1], ',')) {
            tree target = make_attribute("target", features_of(level).c_str(), DECL_ATTRIBUTES(node->decl));
            if (cgraph_node *clone = private_copy(node, ("x86_64_" + level).c_str(), target))
                clones[level].emplace_back(node, clone);
        }
    }
    for (auto &level : clones) {
        std::map<cgraph_node *, cgraph_node *> clone_of(level.second.begin(), level.second.end());
        for (auto &pair : level.second)
            for (cgraph_edge *call = pair.second->callees; call; call = call->next_callee)
                if (clone_of.count(call->callee) &&
                    call->callee->get_availability(call->caller) >= AVAIL_AVAILABLE)
                    redirect(call, clone_of[call->callee]);
        for (auto &pair : level.second)
            emit_dispatch(pair.first, pair.second, level.first);
    }
}
