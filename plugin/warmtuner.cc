// Applies a profile's decisions about single functions and calls. It chooses nothing.
//
//   -fplugin-arg-warmtuner-clones=FUNCTION:v3,v4
//   -fplugin-arg-warmtuner-option=FUNCTION:NAME:VALUE
//   -fplugin-arg-warmtuner-inline=CALLER:CALLEE:N:on|off     (the Nth such call, from 1)
//   -fplugin-arg-warmtuner-survey                            (list functions and calls)
//
// Functions go by their assembler names. Every decision gets one line on stderr:
//   warmtuner-plugin applied|skipped KIND ARGUMENT [REASON]
// Nearly all of the work comes after GCC's profile pass, so that clones share one set of PGO data.
#include "headers.h"

#include "clones.h"
#include "options.h"
#include "sites.h"

int plugin_is_GPL_compatible;

namespace {

std::vector<decision> decisions;
bool surveying;

const pass_data early_data = {GIMPLE_PASS, "*warmtuner_sites", OPTGROUP_NONE, TV_NONE, 0, 0, 0, 0, 0};
const pass_data late_data = {SIMPLE_IPA_PASS, "*warmtuner", OPTGROUP_NONE, TV_NONE, 0, 0, 0, 0, 0};

// Runs on each function before early inlining, while its calls are as the source has them.
struct early_pass : gimple_opt_pass {
    early_pass() : gimple_opt_pass(early_data, g) {}

    unsigned execute(function *fn) override {
        cgraph_node *caller = cgraph_node::get(fn->decl);
        if (surveying) {
            const char *obstacle = obstacle_to_cloning(caller);
            fprintf(stderr, "warmtuner-plugin function %s %s\n", name_of(caller).c_str(),
                    obstacle ? obstacle : "");
        }
        locate_sites(caller, decisions, surveying);
        forbid_inlining(caller, decisions);
        return 0;
    }
};

struct late_pass : simple_ipa_opt_pass {
    late_pass() : simple_ipa_opt_pass(late_data, g) {}

    unsigned execute(function *) override {
        // In this order, so that clones inherit the options and the forced calls.
        force_inlining(decisions);
        set_options(decisions);
        make_clones(decisions);
        cgraph_node *node;
        FOR_EACH_FUNCTION_WITH_GIMPLE_BODY(node)
            forbid_inlining(node, decisions);  // GCC has rebuilt the edges since the early pass.
        for (const decision &made : decisions)
            fprintf(stderr, "warmtuner-plugin %s %s %s %s\n", made.obstacle ? "skipped" : "applied",
                    made.kind.c_str(), made.argument.c_str(), made.obstacle ? made.obstacle : "");
        return 0;
    }
};

void add_pass(opt_pass *pass, const char *beside, pass_positioning_ops position) {
    register_pass_info info = {pass, beside, 1, position};
    register_callback("warmtuner", PLUGIN_PASS_MANAGER_SETUP, nullptr, &info);
}

}  // namespace

int plugin_init(plugin_name_args *plugin, plugin_gcc_version *version) {
    // The usual check also compares configure lines, which relocated installs rewrite.
    if (strcmp(version->basever, gcc_version.basever) || strcmp(version->datestamp, gcc_version.datestamp))
        return 1;
    for (int i = 0; i < plugin->argc; i++) {
        const plugin_argument &given = plugin->argv[i];
        if (!given.value) {
            surveying = true;
            continue;
        }
        decision made;
        made.kind = given.key;
        made.argument = given.value;
        made.fields = split(made.argument, ':');
        if (made.fields.size() != (made.kind == "inline" ? 4u : made.kind == "option" ? 3u : 2u))
            return 1;
        decisions.push_back(made);
    }
    add_pass(new early_pass, "einline", PASS_POS_INSERT_BEFORE);
    add_pass(new late_pass, "profile", PASS_POS_INSERT_AFTER);
    return 0;
}
