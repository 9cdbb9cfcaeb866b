// Checksums of a function that no comment, moved line, path or string changes.
#pragma once

struct outline {
    // Counts fit as long as `branches` is the same. `statements` notices smaller edits too.
    uint32_t branches = 0, statements = 0;
};

inline void add_to(uint32_t &sum, uint64_t value) {
    sum = (sum ^ value ^ value >> 32) * 0x01000193u + 1;
}

// GCC numbers its copies after a dot.
inline std::string source_name(symtab_node *node) { return split(name_of(node), '.')[0]; }

inline void mix_statement(outline &sums, gimple *statement) {
    add_to(sums.statements, gimple_code(statement));
    if (gcall *call = dyn_cast<gcall *>(statement)) {
        add_to(sums.branches, gimple_has_side_effects(call));
        cgraph_node *callee =
            gimple_call_fndecl(call) ? cgraph_node::get(gimple_call_fndecl(call)) : nullptr;
        for (char letter : callee ? source_name(callee) : "")
            add_to(sums.statements, letter);
    } else if (gcond *test = dyn_cast<gcond *>(statement)) {
        add_to(sums.branches, gimple_cond_code(test));
    } else if (is_gimple_assign(statement)) {
        add_to(sums.statements, gimple_assign_rhs_code(statement));
    }
    // A number that is only passed or stored may be __LINE__, or a version.
    bool computes =
        is_a<gcond *>(statement) || (is_gimple_assign(statement) && gimple_num_ops(statement) > 2);
    for (unsigned i = 0; computes && i < gimple_num_ops(statement); i++)
        if (gimple_op(statement, i) && TREE_CODE(gimple_op(statement, i)) == INTEGER_CST)
            add_to(sums.statements, TREE_INT_CST_LOW(gimple_op(statement, i)));
}

inline outline outline_of(cgraph_node *node) {
    function *fn = DECL_STRUCT_FUNCTION(node->decl);
    std::vector<unsigned> ranks(last_basic_block_for_fn(fn));
    unsigned next_rank = 1;
    basic_block block;
    FOR_EACH_BB_FN (block, fn)
        ranks[block->index] = next_rank++;
    outline sums;
    FOR_EACH_BB_FN (block, fn) {
        edge way;
        edge_iterator at;
        FOR_EACH_EDGE (way, at, block->succs)
            add_to(sums.branches, uint64_t(ranks[block->index]) << 44 | ranks[way->dest->index]);
        for (gimple_stmt_iterator on = gsi_start_nondebug_bb(block); !gsi_end_p(on);
             gsi_next_nondebug(&on))
            mix_statement(sums, gsi_stmt(on));
    }
    return sums;
}

inline std::string in_hex(uint32_t sum) {
    char text[9];
    sprintf(text, "%08x", sum);
    return text;
}
