// Gives single functions optimisation options and a target of their own.
#pragma once

// Only what `change` sets is changed: the `optimize` attribute would reset other options in
// GCC 11, -fno-strict-aliasing among them, and hinder inlining.
template <class Change> void change_options(cgraph_node *node, Change change) {
    gcc_options options = global_options, explicitly = global_options_set;
    cl_optimization_restore(&options, &explicitly, opts_for_fn(node->decl));
    change(options, explicitly);
    DECL_FUNCTION_SPECIFIC_OPTIMIZATION(node->decl) = build_optimization_node(&options, &explicitly);
}

// The options that a function would have if `flags` ended the command line.
inline tree options_with(const std::vector<std::string> &flags) {
    std::vector<const char *> words{"warmtuner"};
    for (const std::string &flag : flags)
        words.push_back(ggc_strdup(flag.c_str()));
    cl_decoded_option *added;
    unsigned count;
    decode_cmdline_options_to_array_default_mask(words.size(), words.data(), &added, &count);
    // A level resets all that it implies, and -fprofile-use turns on passes that the project may
    // have turned off. So its own choices are made again, both before and after.
    std::vector<cl_decoded_option> all{added[0]};
    for (bool is_after : {false, true}) {
        all.insert(all.end(), added + 1, added + (is_after ? count : 1));
        for (unsigned i = 1; i < save_decoded_options_count; i++) {
            size_t index = save_decoded_options[i].opt_index;
            if (index < cl_options_count && cl_options[index].flags & CL_OPTIMIZATION &&
                !(is_after && cl_options[index].opt_text[1] == 'O'))
                all.push_back(save_decoded_options[i]);
        }
    }

    gcc_options own = global_options, own_explicitly = global_options_set;
    decode_options(&global_options, &global_options_set, all.data(), all.size(), UNKNOWN_LOCATION,
                   global_dc, nullptr);
    // GCC derives these once, when it starts.
    if (!global_options_set.x_flag_web)
        flag_web = flag_unroll_loops;
    if (!global_options_set.x_flag_rename_registers)
        flag_rename_registers = flag_unroll_loops;
    flag_cunroll_grow_size = flag_unroll_loops || flag_peel_loops || optimize >= 3;
    targetm.override_options_after_change();
    tree options = build_optimization_node(&global_options, &global_options_set);
    global_options = own;
    global_options_set = own_explicitly;
    return options;
}

inline tree target_attribute(cgraph_node *node, const std::string &target) {
    return make_attribute("target", target.c_str(), DECL_ATTRIBUTES(node->decl));
}

// A switch is on or off, and a parameter a number.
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
    change_options(node, [&](gcc_options &options, gcc_options &explicitly) {
        *static_cast<int *>(option_flag_var(index, &options)) = value;
        *static_cast<int *>(option_flag_var(index, &explicitly)) = 1;
    });
    return nullptr;
}

inline void set_options(std::vector<decision> &decisions) {
    std::map<std::string, cgraph_node *> functions = defined_functions();
    for (decision &made : decisions)
        if (made.kind == "option" && functions.count(made.fields[0]))
            made.obstacle = set_option(functions[made.fields[0]], made.fields[1], made.fields[2]);
}
