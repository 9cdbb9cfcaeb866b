// GCC's headers in the order that they need, and what the three actions share.
#pragma once

#define INCLUDE_ALGORITHM
#define INCLUDE_MAP
#define INCLUDE_MEMORY
#define INCLUDE_STRING
#define INCLUDE_VECTOR
#include "gcc-plugin.h"

#include "plugin-version.h"
#include "backend.h"
#include "target.h"
#include "tree.h"
#include "gimple.h"
#include "cfghooks.h"
#include "tree-pass.h"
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

inline std::string name_of(cgraph_node *node) {
    return targetm.strip_name_encoding(IDENTIFIER_POINTER(DECL_ASSEMBLER_NAME(node->decl)));
}

inline bool has_attribute(cgraph_node *node, const char *name) {
    return lookup_attribute(name, DECL_ATTRIBUTES(node->decl));
}

// The functions with a body here, by name. Copies made later are not in it.
inline std::map<std::string, cgraph_node *> defined_functions() {
    std::map<std::string, cgraph_node *> functions;
    cgraph_node *node;
    FOR_EACH_FUNCTION_WITH_GIMPLE_BODY(node)
        functions[name_of(node)] = node;
    return functions;
}

// A copy that only this unit can see.
inline cgraph_node *private_copy(cgraph_node *node, const char *suffix, tree attributes) {
    return node->create_version_clone_with_body(vNULL, nullptr, nullptr, nullptr, nullptr, suffix,
                                                attributes);
}

inline void redirect(cgraph_edge *call, cgraph_node *callee) {
    push_cfun(DECL_STRUCT_FUNCTION(call->caller->decl));
    gimple_call_set_fndecl(call->call_stmt, callee->decl);
    update_stmt(call->call_stmt);
    call->redirect_callee(callee);
    pop_cfun();
}
