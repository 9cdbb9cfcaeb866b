// Aligns a function's busiest loop, and leaves its other loops to GCC.
#pragma once

// By the counts where there are any, and otherwise by GCC's guesses.
inline double frequency_of(profile_count count) {
    return count.initialized_p() ? count.to_sreal_scale(cfun->cfg->count_max).to_double() : 0;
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
