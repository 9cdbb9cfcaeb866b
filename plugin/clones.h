// Compiles a function again for newer x86 CPUs.
//
// The function keeps its symbol and its body, and gains a first statement that passes the call on
// if the CPU has the features. It asks the CPU itself, on the first call. So it needs no ifunc, no
// constructor and no library, exports nothing, and lets a clone call other clones directly.
#pragma once

// The macros come from wt_build/core/cpu_test.py.
inline std::string features_of(const std::string &level) {
    return level == "v3" ? V3_EXTENSIONS : V4_EXTENSIONS;
}

inline bool is_x86_64() {
#ifdef TARGET_AVX512F
    return TARGET_64BIT;
#else
    return false;
#endif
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

inline bool passes_vectors(cgraph_edge *call) {
    for (; call; call = call->next_callee) {
        gcall *statement = call->call_stmt;
        if (gimple_call_internal_p(statement) || gimple_call_builtin_p(statement) ||
            (call->callee && has_attribute(call->callee, "always_inline")))
            continue;
        bool vectors = holds_vector(TREE_TYPE(gimple_call_fntype(statement)));
        for (unsigned i = 0; i < gimple_call_num_args(statement); i++)
            vectors |= holds_vector(TREE_TYPE(gimple_call_arg(statement, i)));
        if (vectors)
            return true;
    }
    return false;
}

inline const char *obstacle_to_wider_vectors(cgraph_node *node) {
    if (holds_vector(TREE_TYPE(TREE_TYPE(node->decl))))
        return "it returns a vector";
    for (tree parameter = DECL_ARGUMENTS(node->decl); parameter; parameter = DECL_CHAIN(parameter))
        if (holds_vector(TREE_TYPE(parameter)))
            return "it takes a vector";
    bool passes = passes_vectors(node->callees) || passes_vectors(node->indirect_calls);
    return passes ? "it passes vectors to another function" : nullptr;
}

inline bool has_own_target(cgraph_node *node) {
    return has_attribute(node, "target") || has_attribute(node, "target_clones");
}

inline const char *obstacle_to_cloning(cgraph_node *node) {
    tree decl = node->decl, result = TREE_TYPE(TREE_TYPE(decl));
    if (!is_x86_64())
        return "the target is not x86-64";
    if (has_own_target(node) || has_attribute(node, "always_inline") ||
        has_attribute(node, "section") || has_own_level(node) ||
        opt_for_fn(decl, flag_unsafe_math_optimizations) || opt_for_fn(decl, flag_associative_math))
        return "the source says how to compile it";
    if (!tree_versionable_function_p(decl) || stdarg_p(TREE_TYPE(decl)) ||
        DECL_STATIC_CHAIN(decl) || DECL_STRUCT_FUNCTION(decl)->calls_setjmp ||
        DECL_EXTERNAL(decl) || node->calls_comdat_local || has_defining_assembly(node))
        return "GCC cannot copy it";
    if (!VOID_TYPE_P(result) &&
        (TREE_ADDRESSABLE(result) || variably_modified_type_p(result, decl)))
        return "its result cannot be passed on";
    for (cgraph_edge *call = node->callees; call; call = call->next_callee)
        if (gimple_call_builtin_p(call->call_stmt, BUILT_IN_RETURN_ADDRESS) ||
            gimple_call_builtin_p(call->call_stmt, BUILT_IN_FRAME_ADDRESS))
            return "it looks at its own stack frame";
    return obstacle_to_wider_vectors(node);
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
            arguments.safe_push(is_gimple_reg_type(TREE_TYPE(given)) ? as_operand(&at, given)
                                                                     : given);
    }
    gcall *call = gimple_build_call_vec(clone->decl, arguments);
    tree type = TREE_TYPE(TREE_TYPE(cfun->decl)), result = NULL_TREE;
    if (!VOID_TYPE_P(type) && !gimple_call_noreturn_p(call)) {
        result = is_gimple_reg_type(type) ? make_ssa_name(type) : DECL_RESULT(cfun->decl);
        gimple_call_set_lhs(call, result);
        gimple_call_set_return_slot_opt(call, aggregate_value_p(type, cfun->decl));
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

// The unit's note of what the CPU answered. It is 0 until then.
inline tree cpu_variable() {
    tree name = get_identifier("warmtuner.cpu");
    if (varpool_node *known = varpool_node::get_for_asmname(name))
        return known->decl;
    tree decl = build_decl(BUILTINS_LOCATION, VAR_DECL, name, unsigned_type_node);
    TREE_STATIC(decl) = DECL_ARTIFICIAL(decl) = DECL_IGNORED_P(decl) = 1;
    SET_DECL_ASSEMBLER_NAME(decl, name);
    varpool_node::add(decl);
    return decl;
}

// Puts `if (the variable & mask CODE 0)` before all else. Returns the empty block for that case.
inline basic_block emit_test(unsigned mask, tree_code code, profile_probability odds) {
    basic_block test = split_edge(single_succ_edge(ENTRY_BLOCK_PTR_FOR_FN(cfun)));
    gimple_stmt_iterator at = gsi_last_bb(test);
    tree bits = as_operand(&at, fold_build2(BIT_AND_EXPR, unsigned_type_node, cpu_variable(),
                                            build_int_cst(unsigned_type_node, mask)));
    gsi_insert_after(
        &at,
        gimple_build_cond(code, bits, build_zero_cst(unsigned_type_node), NULL_TREE, NULL_TREE),
        GSI_NEW_STMT);
    basic_block taken = create_empty_bb(test);
    add_bb_to_loop(taken, test->loop_father);
    edge onward = single_succ_edge(test);
    onward->flags = EDGE_FALSE_VALUE;
    onward->probability = odds.invert();
    make_edge(test, taken, EDGE_TRUE_VALUE)->probability = odds;
    return taken;
}

inline void emit_asking() {
    basic_block next = split_edge(single_succ_edge(ENTRY_BLOCK_PTR_FOR_FN(cfun)));
    basic_block asking = emit_test(~0u, EQ_EXPR, profile_probability::very_unlikely());
    asking->count = single_pred_edge(asking)->count();
    make_single_succ_edge(asking, next, EDGE_FALLTHRU);
    tree answer = make_ssa_name(unsigned_type_node);
    vec<tree, va_gc> *outputs = nullptr;
    vec_safe_push(outputs,
                  build_tree_list(build_tree_list(NULL_TREE, build_string(3, "=a")), answer));
    gasm *assembly = gimple_build_asm_vec(ASK_THE_CPU, nullptr, outputs, nullptr, nullptr);
    gimple_asm_set_volatile(assembly, true);
    gimple_asm_set_inline(assembly, true);
    SSA_NAME_DEF_STMT(answer) = assembly;
    gimple_stmt_iterator at = gsi_last_bb(asking);
    gsi_insert_after(&at, assembly, GSI_NEW_STMT);
    gsi_insert_after(&at, gimple_build_assign(cpu_variable(), answer), GSI_NEW_STMT);
}

// `clones` is by level, so the highest is tested first.
inline void emit_dispatch(cgraph_node *node, const std::map<std::string, cgraph_node *> &clones) {
    push_cfun(DECL_STRUCT_FUNCTION(node->decl));
    free_dominance_info(CDI_DOMINATORS);
    for (auto &clone : clones) {
        basic_block forwarding =
            emit_test(clone.first == "v3" ? 2 : 4, NE_EXPR, profile_probability::even());
        // Both ways keep the whole count, or the one not trained on would be optimised for size.
        forwarding->count = single_pred(forwarding)->count;
        emit_forwarding(forwarding, clone.second);
    }
    emit_asking();
    mark_virtual_operands_for_renaming(cfun);
    update_ssa(TODO_update_ssa);
    free_dominance_info(CDI_DOMINATORS);
    cgraph_edge::rebuild_edges();
    pop_cfun();
}

// Tuned code calls its own unit's copy of a C++ inline function.
inline bool has_only_known_callers(cgraph_node *node) {
    return !node->address_taken && !node->force_output &&
           (!TREE_PUBLIC(node->decl) || (DECL_COMDAT(node->decl) && is_tuned(node)));
}

inline std::vector<cgraph_node *> callers_of(cgraph_node *node) {
    std::vector<cgraph_node *> callers;
    node->call_for_symbol_and_aliases(
        [](cgraph_node *name, void *found) {
            for (cgraph_edge *call = name->callers; call; call = call->next_caller)
                static_cast<std::vector<cgraph_node *> *>(found)->push_back(call->caller);
            return false;
        },
        &callers, true);
    return callers;
}

class cloning {
    std::vector<cgraph_node *> originals;  // In an order that is the same in every run.
    std::map<cgraph_node *, std::string> levels;
    std::map<cgraph_node *, std::map<std::string, cgraph_node *>> clones;

    // GCC inlines a function that has one call. It would have two, unless it is cloned as well.
    void add_callees_with_one_call() {
        for (size_t next = 0; next < originals.size(); next++)
            for (cgraph_edge *call = originals[next]->callees; call; call = call->next_callee) {
                cgraph_node *callee = copyable_callee(call);
                if (callee && is_tuned(callee) && has_only_known_callers(callee) &&
                    callers_of(callee).size() == 1 && !obstacle_to_cloning(callee))
                    add(callee, levels[originals[next]]);
            }
    }

    bool needs_dispatch(cgraph_node *node) {
        std::vector<cgraph_node *> callers = callers_of(node);
        return !has_only_known_callers(node) || callers.empty() ||
               std::any_of(callers.begin(), callers.end(), [&](cgraph_node *caller) {
                   return !levels.count(caller) || levels[caller] != levels[node];
               });
    }

    void copy(cgraph_node *node, const std::string &level, const std::string &target) {
        std::string features =
            (target.empty() || !is_tuned(node) ? "" : target + ",") + features_of(level);
        cgraph_node *clone =
            private_copy(node, ("x86_64_" + level).c_str(), target_attribute(node, features));
        if (!clone)
            return;
        mark(clones[node][level] = clone, ("warmtuner " + level).c_str());
        if (level == "v4")
            forbid_fusing(clone);
    }

    void call_clones(cgraph_node *clone, const std::string &level) {
        for (cgraph_edge *call = clone->callees; call; call = call->next_callee) {
            cgraph_node *callee = copyable_callee(call);
            if (clones.count(callee) && clones[callee].count(level))
                redirect(call, clones[callee][level]);
        }
    }

public:
    void add(cgraph_node *node, const std::string &wanted) {
        if (levels.emplace(node, wanted).second)
            originals.push_back(node);
    }

    // `target` is what the tuned functions have been given besides.
    void make(const std::string &target) {
        add_callees_with_one_call();
        std::vector<cgraph_node *> entries;
        for (cgraph_node *node : originals)
            if (needs_dispatch(node))
                entries.push_back(node);
        for (cgraph_node *node : originals)
            for (const std::string &level : split(levels[node], ','))
                if (level != "v4" || can_unfuse)
                    copy(node, level, target);
        for (cgraph_node *node : originals)
            for (auto &clone : clones[node])
                call_clones(clone.second, clone.first);
        for (cgraph_node *node : entries)
            emit_dispatch(node, clones[node]);
    }
};

inline void make_clones(std::vector<decision> &decisions, const std::string &target) {
    std::map<std::string, cgraph_node *> functions = defined_functions();
    cloning wanted;
    for (decision &made : decisions)
        if (made.kind == "clones" && functions.count(made.fields[0]) &&
            !(made.obstacle = obstacle_to_cloning(functions[made.fields[0]])))
            wanted.add(functions[made.fields[0]], made.fields[1]);
    wanted.make(target);
}
