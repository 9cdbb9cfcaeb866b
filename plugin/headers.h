// GCC's headers in the order that they need, and what the plugin's parts share.
#pragma once

#define INCLUDE_ALGORITHM
#define INCLUDE_MAP
#define INCLUDE_MEMORY
#define INCLUDE_SET
#define INCLUDE_STRING
#define INCLUDE_VECTOR
#include "gcc-plugin.h"

#include "plugin-version.h"
#include "backend.h"
#include "target.h"
#include "rtl.h"
#include "tree.h"
#include "gimple.h"
#include "cfghooks.h"
#include "tree-pass.h"
#include "memmodel.h"
#include "emit-rtl.h"
#include "ssa.h"
#include "cgraph.h"
#include "context.h"
#include "stringpool.h"
#include "attribs.h"
#include "fold-const.h"
#include "gimple-iterator.h"
#include "gimplify.h"
#include "gimplify-me.h"
#include "cfgloop.h"
#include "tree-dfa.h"
#include "tree-inline.h"
#include "tree-into-ssa.h"
#include "opts.h"
#include "calls.h"
#include "cfganal.h"
#include "diagnostic.h"
#include "file-prefix-map.h"
#include "output.h"
#include "predict.h"
#include "toplev.h"
#include "tree-cfg.h"
#include "tree-vector-builder.h"
#include "value-prof.h"
#include "varasm.h"
#include "alloc-pool.h"
#include "symbol-summary.h"
#include "sreal.h"
#if GCCPLUGIN_VERSION_MAJOR >= 14
#include "ipa-cp.h"
#endif
#include "ipa-prop.h"
#include "ipa-fnsummary.h"

struct decision {
    std::string kind, argument;
    std::vector<std::string> fields;
    const char *obstacle = "it is not in this unit, or was inlined early";
    location_t call_location = UNKNOWN_LOCATION;
};

inline std::vector<std::string> split(const std::string &text, char separator) {
    std::vector<std::string> parts(1);
    for (char letter : text) {
        if (letter == separator)
            parts.emplace_back();
        else
            parts.back() += letter;
    }
    return parts;
}

inline std::string name_of(symtab_node *node) {
    return targetm.strip_name_encoding(IDENTIFIER_POINTER(DECL_ASSEMBLER_NAME(node->decl)));
}

inline bool has_attribute(cgraph_node *node, const char *name) {
    return lookup_attribute(name, DECL_ATTRIBUTES(node->decl));
}

// Marks are attributes that no source can spell. Copies of a function, and LTO, keep them.
const char *const TUNED = "warmtuner tuned", *const UNFUSED = "warmtuner unfused";

inline void mark(cgraph_node *node, const char *name) {
    DECL_ATTRIBUTES(node->decl) =
        tree_cons(get_identifier(name), NULL_TREE, DECL_ATTRIBUTES(node->decl));
}

inline void unmark(cgraph_node *node, const char *name) {
    DECL_ATTRIBUTES(node->decl) = remove_attribute(name, copy_list(DECL_ATTRIBUTES(node->decl)));
}

inline bool is_tuned(cgraph_node *node) { return has_attribute(node, TUNED); }

inline std::vector<cgraph_node *> functions_with_bodies() {
    std::vector<cgraph_node *> functions;
    cgraph_node *node;
    FOR_EACH_FUNCTION_WITH_GIMPLE_BODY (node)
        functions.push_back(node);
    return functions;
}

template <class Visit> void each_statement(cgraph_node *node, Visit visit) {
    basic_block block;
    FOR_EACH_BB_FN (block, DECL_STRUCT_FUNCTION(node->decl))
        for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
            if (!is_gimple_debug(gsi_stmt(at)))
                visit(gsi_stmt(at));
}

// One line for the shim. Spaces and `%` are written as in the lock.
inline void report(const char *kind, const std::string &subject, const std::string &rest = "") {
    fprintf(stderr, "warmtuner-plugin %s ", kind);
    for (unsigned char letter : subject)
        fprintf(stderr, letter <= ' ' || letter == '%' ? "%%%02X" : "%c", letter);
    fprintf(stderr, " %s\n", rest.c_str());
}

// The functions with a body here, by name. Copies made later are not in it.
inline std::map<std::string, cgraph_node *> defined_functions() {
    std::map<std::string, cgraph_node *> functions;
    for (cgraph_node *node : functions_with_bodies())
        functions[name_of(node)] = node;
    return functions;
}
