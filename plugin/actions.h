// Actions are choices for which GCC has no flag. A function carries each as a mark with a number,
// until the pass that it is for. So they act on its code after inlining, with LTO as without.
#pragma once

const char *const LOOP_ALIGN = "loop-align";

inline bool is_action(const std::string &name) { return name == LOOP_ALIGN; }

// A later one takes the place of an earlier.
inline void give_action(cgraph_node *node, const std::string &name, const std::string &number) {
    mark(node, ("warmtuner " + name).c_str());
    TREE_VALUE(DECL_ATTRIBUTES(node->decl)) =
        build_tree_list(NULL_TREE, build_int_cst(integer_type_node, atoi(number.c_str())));
}

// 0 for an action that the function was not given.
inline int action_of(cgraph_node *node, const std::string &name) {
    tree found = lookup_attribute(("warmtuner " + name).c_str(), DECL_ATTRIBUTES(node->decl));
    return found ? tree_to_shwi(TREE_VALUE(TREE_VALUE(found))) : 0;
}
