// Applies a profile's decisions within a unit. It chooses nothing.
//
// Each argument follows -fplugin-arg-warmtuner-, and functions go by their assembler names.
//
//   ran=NAME[:BRANCHES],...          checksums of the functions that ran; only they get these:
//     flag=FLAG  target=TARGET       an optimisation flag; a `target` attribute (`:` for `=`)
//     action=NAME:NUMBER             see actions.h
//     fma                            the target brings in FMA
//   with-callees                     their callees count as having run
//   clones=FUNCTION:v3,v4
//   option=FUNCTION:NAME:VALUE
//   inline=CALLER:CALLEE:N:on|off    the Nth such call, from 1
//   survey                           list functions and calls
//   hot=UNIT  rest=UNIT              keep only that half of the unit
//   join=FOLDER                      within LTO, with what the linker has said of
//   sealed=NAME:VALUE  hidden=NAME   variables and functions
//
// Every decision gets one line on stderr:
//   warmtuner-plugin applied|skipped KIND ARGUMENT [REASON]
#include "headers.h"

#include "copies.h"
#include "actions.h"
#include "loops.h"
#include "options.h"
#include "fusing.h"
#include "clones.h"
#include "sites.h"
#include "outlines.h"
#include "confinement.h"
#include "counts.h"
#include "barriers.h"
#include "halves.h"
#include "joining.h"
#include "exports.h"

int plugin_is_GPL_compatible;

namespace {

std::vector<decision> decisions;
confinement confined;
sealed_globals sealed;
std::set<std::string> hidden;
// The arguments that are given at most once.
std::map<std::string, std::string> given;

// GCC splits a function that other units may call only under LTO. Both halves must split alike.
const char *own_flag_lto;

void split_as_under_lto(bool is_wanted) {
    if (given.count("hot") || given.count("rest"))
        flag_lto = is_wanted ? "" : nullptr;
}

// Before early inlining, while a function's calls are as the source has them.
void before_early_inlining(cgraph_node *caller) {
    split_as_under_lto(false);
    if (given.count("survey")) {
        const char *obstacle = obstacle_to_cloning(caller);
        report("function", name_of(caller), obstacle ? obstacle : "");
    }
    locate_sites(caller, decisions, given.count("survey"));
    forbid_inlining(caller, decisions);
}

void before_counts(cgraph_node *) {
    can_unfuse = !flag_generate_lto || given.count("hot");
    if (!confined.is_on)
        return;
    if (!profile_arc_flag) {
        leave_out_changed(confined, decisions);
        for (cgraph_node *unrun : confine(confined))
            if (given.count("hot"))
                hide_callees(unrun, false);
    }
    count_by_name_alone(true);
}

void with_counts(cgraph_node *node) {
    split_as_under_lto(is_tuned(node));
    if (!is_tuned(node) || profile_status_for_fn(cfun) != PROFILE_READ)
        return;
    if (given.count("hot"))
        hide_callees(node, true);
    weigh_unrun_branches();
    call_nothing_cold();
}

// After counting, so that all copies of a function share one set of counts.
void after_counts(cgraph_node *) {
    flag_lto = own_flag_lto;
    count_by_name_alone(false);
    // In this order, so that clones inherit the options and the forced calls.
    force_inlining(decisions);
    set_options(decisions);
    make_clones(decisions, confined.target);
    if (confined.is_on)
        call_own_inline_functions(profile_arc_flag ? functions_with_bodies() : tuned_functions());
    if (given.count("hot")) {
        halves(given["hot"]).keep_hot_half();
        call_own_exports();
    }
    if (given.count("rest"))
        halves(given["rest"]).keep_rest();
    if (confined.is_on && !profile_arc_flag)
        keep_apart();
    for (cgraph_node *node : functions_with_bodies())
        forbid_inlining(node, decisions);  // GCC has rebuilt the edges since the early pass.
    for (const decision &made : decisions)
        report(made.obstacle ? "skipped" : "applied", made.kind,
               made.argument + " " + (made.obstacle ? made.obstacle : ""));
}

void after_inlining(cgraph_node *node) {
    if (is_tuned(node))
        keep_inlined_blocks_warm();
}

void after_vectorising(cgraph_node *node) {
    if (has_attribute(node, UNFUSED))
        unfuse(cfun);
}

rtx_insn *to_align;

void after_layout(cgraph_node *node) {
    to_align = action_of(node, LOOP_ALIGN) ? start_of_busiest_loop() : nullptr;
}

void without_blocks(cgraph_node *node) {
    if (to_align)
        align(to_align, action_of(node, LOOP_ALIGN));
}

template <class Kind> struct step : Kind {
    void (*run)(cgraph_node *);

    step(const pass_data &data, void (*run)(cgraph_node *)) : Kind(data, g), run(run) {}

    unsigned execute(function *fn) override {
        run(fn ? cgraph_node::get(fn->decl) : nullptr);
        return 0;
    }
};

// An IPA step runs once, and the others on each function.
void add_step(void (*run)(cgraph_node *), opt_pass_type type, pass_positioning_ops position,
              const char *beside) {
    pass_data data = {type, "*warmtuner", OPTGROUP_NONE, TV_NONE, 0, 0, 0, 0, 0};
    register_pass_info info = {nullptr, beside, 1, position};
    if (type == GIMPLE_PASS)
        info.pass = new step<gimple_opt_pass>(data, run);
    else if (type == RTL_PASS)
        info.pass = new step<rtl_opt_pass>(data, run);
    else
        info.pass = new step<simple_ipa_opt_pass>(data, run);
    register_callback("warmtuner", PLUGIN_PASS_MANAGER_SETUP, nullptr, &info);
}

// Objects name the options that made them, and LTO's the working folder. Ours hold paths, which
// would make a reproducible build differ from one folder to the next.
void leave_no_paths() {
    for (unsigned i = 1; i < save_decoded_options_count; i++)
        for (size_t ours : {OPT_fplugin_, OPT_fplugin_arg_, OPT_fprofile_dir_,
                            OPT_fprofile_prefix_path_, OPT_fprofile_use_})
            if (save_decoded_options[i].opt_index == ours)
                save_decoded_options[i].opt_index = OPT_SPECIAL_ignore;
    if (given.count("hot"))
        set_src_pwd(remap_debug_filename(getpwd()));
    if (given.count("join"))
        set_src_pwd(given["join"].c_str());
}

void name_unit_without_paths(void *, void *) {
    for (tree unit : all_translation_units)
        if (DECL_NAME(unit))
            DECL_NAME(unit) =
                get_identifier(remap_debug_filename(IDENTIFIER_POINTER(DECL_NAME(unit))));
}

bool read_argument(const std::string &key, std::string value) {
    if (key == "flag" || key == "fragile" || key == "target")
        std::replace(value.begin(), value.end(), ':', '=');
    if (key == "ran") {
        confined.is_on = true;
        for (const std::string &sums : split(value, ','))
            confined.ran[split(sums, ':')[0]] = split(sums + ":", ':')[1];
    } else if (key == "flag" || key == "fragile") {
        confined.flags.push_back(value);
        if (key == "flag")
            confined.lasting_flags.push_back(value);
    } else if (key == "action") {
        confined.actions[split(value, ':').front()] = split(value, ':').back();
    } else if (key == "hidden") {
        hidden.insert(value);
    } else if (key == "sealed") {
        sealed[split(value, ':').front()] = split(value, ':').back();
    } else if (key == "inline" || key == "option" || key == "clones") {
        decisions.push_back({key, value, split(value, ':')});
        return decisions.back().fields.size() == (key == "inline" ? 4u : key == "option" ? 3u : 2u);
    } else {
        given[key] = value;
    }
    return true;
}

}  // namespace

int plugin_init(plugin_name_args *plugin, plugin_gcc_version *version) {
    // The usual check also compares configure lines, which relocated installs rewrite.
    if (strcmp(version->basever, gcc_version.basever) ||
        strcmp(version->datestamp, gcc_version.datestamp))
        return 1;
    for (int i = 0; i < plugin->argc; i++)
        if (!read_argument(plugin->argv[i].key, plugin->argv[i].value ? plugin->argv[i].value : ""))
            return 1;
    confined.target = given["target"];
    confined.brings_fma = given.count("fma");
    confined.takes_callees = given.count("with-callees");
    own_flag_lto = flag_lto;
    leave_no_paths();
    if (given.count("join")) {
        register_callback(
            "warmtuner", PLUGIN_ALL_IPA_PASSES_START, [](void *, void *) { start_joining(hidden); },
            nullptr);
        register_callback(
            "warmtuner", PLUGIN_ALL_IPA_PASSES_END, [](void *, void *) { finish_joining(sealed); },
            nullptr);
    } else {
        add_step(before_early_inlining, GIMPLE_PASS, PASS_POS_INSERT_BEFORE, "einline");
        add_step(before_counts, SIMPLE_IPA_PASS, PASS_POS_INSERT_BEFORE, "profile");
        add_step(with_counts, GIMPLE_PASS, PASS_POS_INSERT_BEFORE, "feedback_fnsplit");
        add_step(after_counts, SIMPLE_IPA_PASS, PASS_POS_INSERT_AFTER, "profile");
    }
    if (given.count("hot"))
        register_callback("warmtuner", PLUGIN_ALL_IPA_PASSES_START, name_unit_without_paths,
                          nullptr);
    add_step(after_inlining, GIMPLE_PASS, PASS_POS_INSERT_BEFORE, "ehdisp");
    add_step(after_vectorising, GIMPLE_PASS, PASS_POS_INSERT_BEFORE, "veclower2");
    add_step(after_layout, RTL_PASS, PASS_POS_INSERT_BEFORE, "*free_cfg");
    add_step(without_blocks, RTL_PASS, PASS_POS_INSERT_AFTER, "*free_cfg");
    return 0;
}
