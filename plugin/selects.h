// Turns a branch that goes either way into conditional moves. GCC does so only for the very
// shortest, since it cannot know how often the CPU guesses wrong.
#pragma once

// A branch that goes one way less often than this is easy to predict.
const int LEAST_PERCENT = 10;

inline bool is_defined_scalar(tree value) {
    tree type = TREE_TYPE(value);
    bool is_unset = TREE_CODE(value) == SSA_NAME && ssa_undefined_value_p(value, false);
    return (INTEGRAL_TYPE_P(type) || POINTER_TYPE_P(type)) &&
           TYPE_PRECISION(type) <= BITS_PER_WORD && !is_unset &&
           !(TREE_CODE(value) == SSA_NAME && SSA_NAME_OCCURS_IN_ABNORMAL_PHI(value));
}

inline bool may_overflow(tree_code code) {
    return code == PLUS_EXPR || code == MINUS_EXPR || code == MULT_EXPR || code == NEGATE_EXPR ||
           code == POINTER_PLUS_EXPR;
}

// Integer arithmetic in registers, which does no harm where its result is not wanted.
inline bool can_run_anyway(gimple *statement) {
    if (!is_gimple_assign(statement) || gimple_vuse(statement) || gimple_could_trap_p(statement))
        return false;
    for (unsigned i = 0; i < gimple_num_ops(statement); i++)
        if (!is_gimple_val(gimple_op(statement, i)) || !is_defined_scalar(gimple_op(statement, i)))
            return false;
    tree_code code = gimple_assign_rhs_code(statement);
    for (tree_code harmless : {NOP_EXPR, CONVERT_EXPR, BIT_AND_EXPR, BIT_IOR_EXPR, BIT_XOR_EXPR,
                               BIT_NOT_EXPR, LSHIFT_EXPR, RSHIFT_EXPR, MIN_EXPR, MAX_EXPR})
        if (code == harmless)
            return true;
    return may_overflow(code) || TREE_CODE_CLASS(code) == tcc_comparison;
}

// One way of a branch: the statements that only it runs, and the edge by which it then leaves.
struct arm {
    std::vector<gimple *> statements, bindings;
    edge exit;

    explicit arm(edge way) : exit(way) {
        basic_block block = way->dest;
        if (!single_pred_p(block) || !single_succ_p(block) || phi_nodes(block))
            return;
        exit = single_succ_edge(block);
        for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
            (is_gimple_debug(gsi_stmt(at)) ? bindings : statements).push_back(gsi_stmt(at));
    }

    bool is_fit(size_t longest) const {
        return statements.size() <= longest && !(exit->flags & EDGE_COMPLEX) &&
               std::all_of(statements.begin(), statements.end(), can_run_anyway);
    }
};

// What GCC knew of its value held only behind the branch, and there it could not overflow.
inline void hoist(gimple *statement, gimple_stmt_iterator *branch) {
    gimple_stmt_iterator from = gsi_for_stmt(statement);
    gsi_move_before(&from, branch);
    tree result = gimple_assign_lhs(statement);
    reset_flow_sensitive_info(result);
    tree_code code = gimple_assign_rhs_code(statement);
    if (!may_overflow(code) || TYPE_OVERFLOW_WRAPS(TREE_TYPE(result)))
        return;
    gimple_seq wrapping = nullptr;
    tree type = unsigned_type_for(TREE_TYPE(result));
    tree left = gimple_convert(&wrapping, type, gimple_assign_rhs1(statement));
    tree right = code == NEGATE_EXPR ? NULL_TREE
                                     : gimple_convert(&wrapping, type, gimple_assign_rhs2(statement));
    tree wrapped = make_ssa_name(type);
    gimple_seq_add_stmt(&wrapping, gimple_build_assign(wrapped,
                                                       code == POINTER_PLUS_EXPR ? PLUS_EXPR : code,
                                                       left, right));
    from = gsi_for_stmt(statement);
    gsi_insert_seq_before(&from, wrapping, GSI_SAME_STMT);
    gimple_assign_set_rhs_with_ops(&from, NOP_EXPR, wrapped);
    update_stmt(gsi_stmt(from));
}

inline tree select(gimple_stmt_iterator *branch, tree type, tree if_true, tree if_false) {
    gimple *test = gsi_stmt(*branch);
    tree condition = build2(gimple_cond_code(test), boolean_type_node, gimple_cond_lhs(test),
                            gimple_cond_rhs(test));
    if (GCCPLUGIN_VERSION_MAJOR >= 13)  // A comparison must be a statement of its own.
        condition = force_gimple_operand_gsi(branch, condition, true, NULL_TREE, true, GSI_SAME_STMT);
    tree chosen = make_ssa_name(type);
    gsi_insert_before(branch, gimple_build_assign(chosen, COND_EXPR, condition, if_true, if_false),
                      GSI_SAME_STMT);
    return chosen;
}

inline bool replace_branch(basic_block block, size_t longest) {
    gimple_stmt_iterator branch = gsi_last_bb(block);
    gcond *test = gsi_end_p(branch) ? nullptr : dyn_cast<gcond *>(gsi_stmt(branch));
    if (!test || !is_defined_scalar(gimple_cond_lhs(test)))
        return false;
    edge taken, untaken;
    extract_true_false_edges_from_block(block, &taken, &untaken);
    profile_probability least = profile_probability::always().apply_scale(LEAST_PERCENT, 100);
    arm yes(taken), no(untaken);
    if (!(taken->probability > least && untaken->probability > least) ||
        yes.exit->dest != no.exit->dest || !yes.is_fit(longest) || !no.is_fit(longest))
        return false;
    std::vector<gphi *> differing;
    for (gphi_iterator at = gsi_start_phis(yes.exit->dest); !gsi_end_p(at); gsi_next(&at)) {
        tree one = PHI_ARG_DEF_FROM_EDGE(at.phi(), yes.exit),
             other = PHI_ARG_DEF_FROM_EDGE(at.phi(), no.exit);
        if (operand_equal_p(one, other, 0))
            continue;
        if (!is_defined_scalar(one) || !is_defined_scalar(other))
            return false;
        differing.push_back(at.phi());
    }
    if (differing.size() > longest)
        return false;
    for (const arm &way : {yes, no}) {
        for (gimple *statement : way.statements)
            hoist(statement, &branch);
        for (gimple *binding : way.bindings)
            if (gimple_debug_bind_p(binding)) {
                gimple_debug_bind_reset_value(binding);
                update_stmt(binding);
            }
    }
    for (gphi *phi : differing) {
        tree chosen = select(&branch, TREE_TYPE(gimple_phi_result(phi)),
                             PHI_ARG_DEF_FROM_EDGE(phi, yes.exit), PHI_ARG_DEF_FROM_EDGE(phi, no.exit));
        for (edge exit : {yes.exit, no.exit})
            SET_PHI_ARG_DEF(phi, exit->dest_idx, chosen);
    }
    if (yes.exit != taken)
        taken->dest->count = block->count;
    gimple_cond_make_true(test);
    update_stmt(test);
    return true;
}

// `longest` bounds each arm's statements, and the moves.
inline void use_conditional_moves(size_t longest) {
    bool has_changed = false;
    basic_block block;
    FOR_EACH_BB_FN (block, cfun)
        has_changed |= replace_branch(block, longest);
    if (has_changed)
        cleanup_tree_cfg();
}
