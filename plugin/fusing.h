// Keeps floating-point results the same in a function that gets FMA from us.
#pragma once

// Under the project's own LTO, code is made where the plugin is not loaded.
static bool can_unfuse;

inline void forbid_fusing(cgraph_node *node) {
    mark(node, UNFUSED);
    change_options(node, [](gcc_options &options, gcc_options &) {
        options.x_flag_fp_contract_mode = FP_CONTRACT_OFF;
    });
}

// GCC 12 vectorises a complex product with FMA even so. This takes each one apart again, into the
// product and the alternating sums and differences that the source has.
inline void unfuse(function *fn) {
#if GCCPLUGIN_VERSION_MAJOR >= 12
    basic_block block;
    FOR_EACH_BB_FN (block, fn)
        for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at)) {
            gimple *fused = gsi_stmt(at);
            bool adds_first = gimple_call_internal_p(fused, IFN_VEC_FMSUBADD);
            if (!(adds_first || gimple_call_internal_p(fused, IFN_VEC_FMADDSUB)) ||
                !gimple_call_lhs(fused))
                continue;
            tree type = TREE_TYPE(gimple_call_lhs(fused));
            auto emit = [&](tree_code code, tree left, tree right) {
                tree result = make_ssa_name(type);
                gsi_insert_before(&at, gimple_build_assign(result, code, left, right),
                                  GSI_SAME_STMT);
                return result;
            };
            tree product = emit(MULT_EXPR, gimple_call_arg(fused, 0), gimple_call_arg(fused, 1));
            tree even =
                emit(adds_first ? PLUS_EXPR : MINUS_EXPR, product, gimple_call_arg(fused, 2));
            tree odd =
                emit(adds_first ? MINUS_EXPR : PLUS_EXPR, product, gimple_call_arg(fused, 2));
            unsigned lanes = TYPE_VECTOR_SUBPARTS(type).to_constant();
            tree_vector_builder mask(build_vector_type(ssizetype, lanes), lanes, 1);
            for (unsigned lane = 0; lane < lanes; lane++)
                mask.quick_push(ssize_int(lane + lane % 2 * lanes));
            tree result = gimple_call_lhs(fused);
            gsi_replace(&at, gimple_build_assign(result, VEC_PERM_EXPR, even, odd, mask.build()),
                        true);
        }
#endif
}
