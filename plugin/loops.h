// Unrolls, vectorises or aligns a function's busiest loop, and leaves its other loops to GCC.
#pragma once

// By the counts where there are any, and otherwise by GCC's guesses.
inline double frequency_of(profile_count count) {
    return count.initialized_p() ? count.to_sreal_scale(cfun->cfg->count_max).to_double() : 0;
}

inline class loop *busiest_inner_loop() {
    std::vector<double> work(number_of_loops(cfun));
    basic_block block;
    FOR_EACH_BB_FN (block, cfun)
        if (bb_loop_depth(block) && !block->loop_father->inner)
            for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
                if (!is_gimple_debug(gsi_stmt(at)))
                    work[block->loop_father->num] += frequency_of(block->count);
    auto busiest = std::max_element(work.begin(), work.end());
    return busiest != work.end() && *busiest > 0 ? get_loop(cfun, busiest - work.begin()) : nullptr;
}

// As a pragma would, but with no promise that the iterations are independent. The source's own
// pragmas stand.
inline void hint_busiest_loop(int unroll, int lanes) {
    class loop *busiest = unroll || lanes ? busiest_inner_loop() : nullptr;
    if (busiest && unroll && !busiest->unroll) {
        busiest->unroll = unroll;
        cfun->has_unroll = true;
    }
    if (busiest && lanes && !busiest->force_vectorize && !busiest->dont_vectorize) {
        busiest->dont_vectorize = lanes == 1;
        busiest->force_vectorize = lanes > 1;
        busiest->simdlen = lanes > 1 ? lanes : 0;
        cfun->has_force_vectorize_loops |= lanes > 1;
    }
}

// Once the blocks are in their final order, where a loop starts at the target of a jump back.
inline rtx_insn *start_of_busiest_loop() {
    std::set<basic_block> earlier;
    edge busiest = nullptr, jump;
    edge_iterator at;
    basic_block block;
    FOR_EACH_BB_FN (block, cfun) {
        earlier.insert(block);
        FOR_EACH_EDGE (jump, at, block->succs)
            if (earlier.count(jump->dest) && LABEL_P(BB_HEAD(jump->dest)) &&
                frequency_of(jump->count()) > (busiest ? frequency_of(busiest->count()) : 0))
                busiest = jump;
    }
    return busiest ? BB_HEAD(busiest->dest) : nullptr;
}

// Once GCC has given up its blocks, since this lies between two of them.
inline void align(rtx_insn *label, int bytes) {
    std::string directive = ".balign " + std::to_string(bytes);
    rtx text = gen_rtx_ASM_INPUT_loc(VOIDmode, ggc_strdup(directive.c_str()), BUILTINS_LOCATION);
    emit_insn_before_noloc(text, label, nullptr);
}
