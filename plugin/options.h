// Gives one function optimisation options of its own.
#pragma once

// A switch is on or off, and a parameter a number. Only its one variable changes: the `optimize`
// attribute would reset others in GCC 11, -fno-strict-aliasing among them, and hinder inlining.
inline const char *set_option(cgraph_node *node, const std::string &name, const std::string &text) {
    bool is_switch = text == "on" || text == "off";
    int value = is_switch ? text == "on" : atoi(text.c_str());
    std::string spelled = is_switch ? "f" + name : "-param=" + name + "=";
    size_t index = find_opt(spelled.c_str(), CL_COMMON | CL_PARAMS);
    if (index >= cl_options_count || !(cl_options[index].flags & CL_OPTIMIZATION) ||
        cl_options[index].cl_host_wide_int || !option_flag_var(index, &global_options) ||
        cl_options[index].var_type != cl_options[OPT_fgcse].var_type)
        return "GCC has no such option for a single function";
    if (has_attribute(node, "optimize"))
        return "the source sets its options";
    gcc_options options = global_options, explicitly = global_options_set;
    cl_optimization_restore(&options, &explicitly, opts_for_fn(node->decl));
    *static_cast<int *>(option_flag_var(index, &options)) = value;
    *static_cast<int *>(option_flag_var(index, &explicitly)) = 1;
    DECL_FUNCTION_SPECIFIC_OPTIMIZATION(node->decl) = build_optimization_node(&options, &explicitly);
    return nullptr;
}

inline void set_options(std::vector<decision> &decisions) {
    std::map<std::string, cgraph_node *> functions = defined_functions();
    for (decision &made : decisions)
        if (made.kind == "option" && functions.count(made.fields[0]))
            made.obstacle = set_option(functions[made.fields[0]], made.fields[1], made.fields[2]);
}
