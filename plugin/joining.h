// What the plugin does within LTO, where the hot halves of several units meet.
#pragma once

// What the shim has learnt from the linker about global variables. No pointer can reach these.
// Those with a value are never written.
using sealed_globals = std::map<std::string, std::string>;

// A clone's calls to other units go to their clones, as its calls within its unit do.
inline void join_clones() {
    cgraph_node *caller;
    FOR_EACH_DEFINED_FUNCTION (caller)
        for (const char *level : {"warmtuner v3", "warmtuner v4"})
            for (cgraph_edge *call = has_attribute(caller, level) ? caller->callees : nullptr; call;
                 call = call->next_callee) {
                cgraph_node *callee = call->callee;
                if (callee->get_availability(caller) < AVAIL_AVAILABLE ||
                    has_attribute(callee, level))
                    continue;
                for (cgraph_edge *onward = callee->callees; onward; onward = onward->next_callee)
                    if (has_attribute(onward->callee, level) &&
                        !name_of(onward->callee).rfind(name_of(callee) + ".x86_64_", 0))
                        call->redirect_callee(onward->callee);
            }
}

// GCC's own bounds for a function that is not yet large.
const int MOST_INLINED_SIZE = 2700, MOST_INLINED_FRAME = 256;
const double LEAST_INLINED_CALLS = 1000 * COUNT_SCALE;

inline int level_of(cgraph_node *node) {
    return has_attribute(node, "warmtuner v4") ? 4 : has_attribute(node, "warmtuner v3") ? 3 : 1;
}

// The function that this call alone runs, among those for its CPU, if that is often.
inline cgraph_node *only_called_by(cgraph_edge *call) {
    cgraph_node *callee = call->callee;
    bool is_frequent =
        call->count.ipa().nonzero_p() && call->count.ipa().to_gcov_type() >= LEAST_INLINED_CALLS;
    bool is_alone = true;
    for (cgraph_edge *other = callee->callers; other && is_alone; other = other->next_caller)
        is_alone = other == call || level_of(other->caller) != level_of(call->caller);
    return is_frequent && is_alone && level_of(callee) <= level_of(call->caller) &&
                   callee->get_availability(call->caller) >= AVAIL_AVAILABLE &&
                   ipa_size_summaries->get(callee) &&
                   ipa_size_summaries->get(callee)->estimated_self_stack_size <= MOST_INLINED_FRAME
               ? callee
               : nullptr;
}

// With the whole program in sight, GCC would inline such functions. Here a public one must stay as
// well, for callers in other objects, so GCC has to be told. Returns the size that `node` grows to.
inline int inline_single_calls(cgraph_node *node, std::map<cgraph_node *, int> &sizes) {
    if (!sizes.emplace(node, MOST_INLINED_SIZE).second)  // Too large for a call that recurs.
        return sizes[node];
    int size = ipa_size_summaries->get(node) ? ipa_size_summaries->get(node)->self_size : 0;
    for (cgraph_edge *call = node->callees; call; call = call->next_callee)
        if (cgraph_node *callee = only_called_by(call)) {
            int added = inline_single_calls(callee, sizes);
            if (size + added < MOST_INLINED_SIZE) {
                DECL_DISREGARD_INLINE_LIMITS(callee->decl) = 1;
                size += added;
            }
        }
    return sizes[node] = size;
}

// `hidden` are the functions that the linker will not export.
inline void start_joining(const std::set<std::string> &hidden) {
    cgraph_node *node;
    FOR_EACH_DEFINED_FUNCTION (node)
        if (hidden.count(name_of(node))) {
            DECL_VISIBILITY(node->decl) = VISIBILITY_HIDDEN;
            DECL_VISIBILITY_SPECIFIED(node->decl) = 1;
        }
    join_clones();
    std::map<cgraph_node *, int> sizes;
    FOR_EACH_DEFINED_FUNCTION (node)
        inline_single_calls(node, sizes);
}

inline bool has_inlined_from_elsewhere(cgraph_node *node, int unit) {
    for (cgraph_edge *call = node->callees; call; call = call->next_callee)
        if (!call->inline_failed &&
            (call->callee->unit_id != unit || has_inlined_from_elsewhere(call->callee, unit)))
            return true;
    return false;
}

// After inlining has been decided.
inline void finish_joining(const sealed_globals &sealed) {
    cgraph_node *node;
    FOR_EACH_FUNCTION (node) {
        // Two units may use the same memory under different types, and each be right by itself.
        if (node->definition && !node->inlined_to &&
            has_inlined_from_elsewhere(node, node->unit_id))
            change_options(node, [](gcc_options &options, gcc_options &) {
                options.x_flag_strict_aliasing = 0;
            });
        std::string name = name_of(node);
        size_t end = name.size() - OPAQUE.size();
        if (name.size() > OPAQUE.size() && name.substr(end) == OPAQUE)
            symtab->change_decl_assembler_name(node->decl,
                                               get_identifier(("*" + name.substr(0, end)).c_str()));
    }
    varpool_node *variable;
    FOR_EACH_VARIABLE (variable) {
        auto found = sealed.find(name_of(variable));
        tree decl = variable->decl;
        if (found == sealed.end() || !DECL_EXTERNAL(decl) || !is_gimple_reg_type(TREE_TYPE(decl)))
            continue;
        DECL_NONALIASED(decl) = 1;
        if (!found->second.empty() && INTEGRAL_TYPE_P(TREE_TYPE(decl))) {
            TREE_READONLY(decl) = 1;
            DECL_INITIAL(decl) = build_int_cst(TREE_TYPE(decl), atoll(found->second.c_str()));
        }
    }
}
