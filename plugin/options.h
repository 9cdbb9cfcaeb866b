// Gives single functions optimisation options and a target of their own.
#pragma once

// Only what `change` sets is changed: the `optimize` attribute would reset other options in
// GCC 11, -fno-strict-aliasing among them, and hinder inlining.
template <class Change> void change_options(cgraph_node *node, Change change) {
    gcc_options options = global_options, explicitly = global_options_set;
    cl_optimization_restore(&options, &explicitly, opts_for_fn(node->decl));
    change(options, explicitly);
    DECL_FUNCTION_SPECIFIC_OPTIMIZATION(node->decl) =
        build_optimization_node(&options, &explicitly);
}

inline std::vector<cl_decoded_option> decoded(const std::vector<std::string> &flags) {
    std::vector<const char *> words{"warmtuner"};
    for (const std::string &flag : flags)
        words.push_back(xstrdup(flag.c_str()));
    cl_decoded_option *options;
    unsigned count;
    decode_cmdline_options_to_array_default_mask(words.size(), words.data(), &options, &count);
    return {options + 1, options + count};
}

// What a function's `optimize` attributes and pragmas say, as flags.
inline std::vector<std::string> own_flags(cgraph_node *node) {
    std::vector<std::string> flags;
    for (tree said = DECL_ATTRIBUTES(node->decl); (said = lookup_attribute("optimize", said));
         said = TREE_CHAIN(said))
        for (tree list = TREE_VALUE(said); list; list = TREE_CHAIN(list)) {
            tree value = TREE_VALUE(list);
            for (const std::string &word :
                 split(TREE_CODE(value) == STRING_CST ? TREE_STRING_POINTER(value) : "O", ',')) {
                bool is_level = ISDIGIT(word[0]) || word == "s";
                flags.push_back((word[0] == '-'   ? ""
                                 : word[0] == 'O' ? "-"
                                 : is_level       ? "-O"
                                                  : "-f") +
                                word);
            }
        }
    return flags;
}

inline bool has_own_level(cgraph_node *node) {
    std::vector<std::string> flags = own_flags(node);
    return std::any_of(flags.begin(), flags.end(),
                       [](const std::string &flag) { return flag[1] == 'O'; });
}

// The options that a function would have if `flags` ended the command line, and its source said
// `in_source`. A level resets all that it implies, and -fprofile-use turns on passes that the
// project may have turned off. So the project's own choices are made again after them.
inline tree options_with(const std::vector<std::string> &flags,
                         const std::vector<std::string> &in_source) {
    std::vector<cl_decoded_option> all{save_decoded_options[0]}, again;
    for (unsigned i = 1; i < save_decoded_options_count; i++) {
        size_t index = save_decoded_options[i].opt_index;
        if (index < cl_options_count && cl_options[index].flags & CL_OPTIMIZATION)
            (cl_options[index].opt_text[1] == 'O' ? all : again).push_back(save_decoded_options[i]);
    }
    for (const auto &more : {again, decoded(flags), again, decoded(in_source)})
        all.insert(all.end(), more.begin(), more.end());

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

// A switch is on or off, and a parameter or an action a number.
inline const char *set_option(cgraph_node *node, const std::string &name, const std::string &text) {
    if (is_action(name)) {
        give_action(node, name, text);
        return nullptr;
    }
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
