// Keeps GCC from building code for size because the workload ran it seldom, or never.
#pragma once

// Counts are scaled up, to leave room for weights below that of one run.
const double COUNT_SCALE = 256, LEAST_COUNT = 64;
// How often a branch that was never taken is assumed to be. More would cost the path that ran.
const double UNRUN_ODDS = 1. / 512;
// GCC aligns loops, and gives them registers, by their weight beside the function's hottest block.
const double UNRUN_LOOP_SHARE = 1. / 64;

// GCC finds a static function's counts by its file's path too, unless its name is said to be
// unique.
inline void count_by_name_alone(bool is_wanted) {
    static std::set<tree> claimed;
    for (cgraph_node *node : functions_with_bodies())
        if (is_wanted ? !node->unique_name && claimed.insert(node->decl).second
                      : claimed.count(node->decl))
            node->unique_name = is_wanted;
}

inline bool has_run(basic_block block) { return block->count.ipa().nonzero_p(); }

// GCC calls a block cold unless it counts more than the threshold, and than the number of runs.
inline void call_nothing_cold() { set_hot_bb_threshold(1); }

inline void give_odds_to_untaken(basic_block block) {
    edge branch;
    edge_iterator at;
    auto is_untaken = [](edge way) {
        return !has_run(way->dest) && !(way->flags & EDGE_EH) && EDGE_COUNT(way->dest->succs);
    };
    int untaken = 0;
    FOR_EACH_EDGE (branch, at, block->succs)
        untaken += is_untaken(branch);
    if (!untaken || untaken == int(EDGE_COUNT(block->succs)))
        return;
    profile_probability odds = profile_probability::guessed_always().apply_scale(1, 1 / UNRUN_ODDS);
    FOR_EACH_EDGE (branch, at, block->succs)
        branch->probability =
            is_untaken(branch) ? odds.apply_scale(1, untaken) : branch->probability * odds.invert();
}

// The flow into unrun blocks, spread through them by the odds that GCC had guessed.
inline void spread_flow(std::vector<double> &weights) {
    std::vector<int> order(n_basic_blocks_for_fn(cfun));
    order.resize(pre_and_rev_post_order_compute(nullptr, order.data(), false));
    for (int round = 0; round < 32; round++)  // Enough for a loop's weight to settle.
        for (int index : order) {
            basic_block block = BASIC_BLOCK_FOR_FN(cfun, index);
            if (has_run(block))
                continue;
            edge way;
            edge_iterator at;
            double flow = 0;
            FOR_EACH_EDGE (way, at, block->preds) {
                double odds =
                    way->probability.initialized_p() ? way->probability.to_reg_br_prob_base() : 0;
                double entering =
                    weights[way->src->index] * std::max(odds, 1e-3) / REG_BR_PROB_BASE;
                flow += way->flags & EDGE_EH ? 0
                        : has_run(way->src)  ? std::max(entering, LEAST_COUNT)
                                             : entering;
            }
            weights[index] = flow;
        }
}

inline void raise_unrun_loops(std::vector<double> &weights, double hottest) {
    std::map<class loop *, std::vector<int>> nests;
    basic_block block;
    FOR_EACH_BB_FN (block, cfun) {
        class loop *outermost = nullptr;
        for (class loop *around = block->loop_father; around && loop_outer(around);
             around = loop_outer(around))
            if (around->header && !has_run(around->header))
                outermost = around;
        if (outermost && !has_run(block))
            nests[outermost].push_back(block->index);
    }
    for (auto &nest : nests) {
        double heaviest = 0;
        for (int index : nest.second)
            heaviest = std::max(heaviest, weights[index]);
        for (int index : nest.second)
            weights[index] *= heaviest ? std::max(1., UNRUN_LOOP_SHARE * hottest / heaviest) : 1;
    }
}

// Right after GCC has read a function's counts.
inline void weigh_unrun_branches() {
    std::vector<double> weights(last_basic_block_for_fn(cfun));
    double hottest = 0;
    basic_block block;
    FOR_ALL_BB_FN (block, cfun)
        if (has_run(block)) {
            hottest = std::max(hottest,
                               weights[block->index] = COUNT_SCALE * block->count.to_gcov_type());
            give_odds_to_untaken(block);
        }
    spread_flow(weights);
    raise_unrun_loops(weights, hottest);
    FOR_ALL_BB_FN (block, cfun) {
        double weight = weights[block->index];
        profile_count count = profile_count::from_gcov_type(
            weight ? std::min(std::max(weight, LEAST_COUNT), hottest) : 0);
        block->count = has_run(block) || !weight ? count : count.guessed();
    }
    update_max_bb_count();
    cgraph_node::get(cfun->decl)->count = ENTRY_BLOCK_PTR_FOR_FN(cfun)->count;
    cgraph_edge::rebuild_edges();
}

// Inlining scales a callee's counts down to those of the call, which may round them to nothing.
inline void keep_inlined_blocks_warm() {
    if (!has_run(ENTRY_BLOCK_PTR_FOR_FN(cfun)))
        return;
    call_nothing_cold();
    profile_count least = profile_count::from_gcov_type(4).guessed();
    for (int doubled = 0; doubled < 24 && !maybe_hot_count_p(cfun, least); doubled++)
        least += least;
    basic_block block;
    FOR_ALL_BB_FN (block, cfun)
        if (block->count.ipa_p() && !(block->count == profile_count::zero()) &&
            block->count < least)
            block->count = least;
    update_max_bb_count();
}
