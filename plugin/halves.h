// Cuts a unit in two, for the link of a program that was measured.
//
// The hot half has the functions that ran, and nothing else. It goes through LTO. The rest is an
// ordinary object with all the data, the constructors and the unrun code, and takes the unit's
// place in the link. Each half is a compile of its own. Up to here the two do the same, and
// each reports its cut, so that the shim can see that they agree.
#pragma once

const std::string OPAQUE = ".opaque";

// What its object, its section or its other names mean to the linker would be lost by a move.
inline bool is_anchored(cgraph_node *node) {
    tree decl = node->decl;
    for (asm_node *text = symtab->first_asm_symbol(); text;
         text = static_cast<asm_node *>(text->next))
        if (strstr(TREE_STRING_POINTER(text->asm_str), name_of(node).c_str()))
            return true;
    for (cgraph_edge *call = node->callers; call; call = call->next_caller)
        if (call->caller->thunk)
            return true;
    return DECL_WEAK(decl) || node->get_comdat_group() || node->calls_comdat_local ||
           node->has_aliases_p() || DECL_STATIC_CONSTRUCTOR(decl) || DECL_STATIC_DESTRUCTOR(decl) ||
           DECL_PRESERVE_P(decl) || DECL_FUNCTION_VERSIONED(decl) || DECL_STATIC_CHAIN(decl) ||
           DECL_STRUCT_FUNCTION(decl)->has_nonlocal_label || has_attribute(node, "section") ||
           has_attribute(node, "target_clones") || has_attribute(node, "omp declare simd") ||
           has_defining_assembly(node);
}

inline bool is_used_as(symtab_node *node, ipa_ref_use use) {
    ipa_ref *reference;
    for (unsigned i = 0; node->iterate_referring(i, reference); i++)
        if (reference->use == use)
            return true;
    return false;
}

inline bool is_plain(varpool_node *node) {
    tree decl = node->decl;
    return !TREE_THIS_VOLATILE(decl) && !DECL_PRESERVE_P(decl) && !DECL_WEAK(decl) &&
           !DECL_COMMON(decl) && !DECL_THREAD_LOCAL_P(decl) && !node->get_section() &&
           !node->alias && !node->has_aliases_p();
}

// GCC may later reach an array through a pointer of its own making, so this is only for scalars.
inline bool is_out_of_reach(varpool_node *node) {
    return is_plain(node) && is_gimple_reg_type(TREE_TYPE(node->decl)) &&
           !is_used_as(node, IPA_REF_ADDR);
}

// Nothing can tell two copies of such a table apart. One of labels belongs with its function.
inline bool is_in_both_halves(varpool_node *node) {
    tree decl = node->decl;
    auto find_label = [](tree *part, int *, void *) {
        return TREE_CODE(*part) == LABEL_DECL ? *part : NULL_TREE;
    };
    bool is_fixed =
        is_plain(node) && !is_used_as(node, IPA_REF_STORE) && !is_used_as(node, IPA_REF_ADDR);
    return !TREE_PUBLIC(decl) &&
           (is_fixed || DECL_IN_CONSTANT_POOL(decl) ||
            walk_tree_without_duplicates_1(&DECL_INITIAL(decl), find_label, nullptr, nullptr));
}

inline bool shows_its_value(varpool_node *node) {
    return TREE_READONLY(node->decl) && !node->alias && node->ctor_useable_for_folding_p();
}

inline bool is_defined(symtab_node *node) {
    return node->definition && !DECL_EXTERNAL(node->decl) && !node->transparent_alias &&
           !(VAR_P(node->decl) && DECL_HARD_REGISTER(node->decl));
}

// Calls that did not run go by another name until LTO is over, so that it cannot see their callee.
inline void hide_callees(cgraph_node *caller, bool has_counts) {
    for (cgraph_edge *call = caller->callees; call; call = call->next_callee) {
        cgraph_node *callee = call->callee;
        if (callee->definition || callee->alias || fndecl_built_in_p(callee->decl) ||
            (has_counts && has_run(gimple_bb(call->call_stmt))))
            continue;
        tree name = get_identifier((name_of(callee) + OPAQUE).c_str());
        cgraph_node *hidden = cgraph_node::get_for_asmname(name);
        if (!hidden) {
            tree decl = copy_node(callee->decl);
            SET_DECL_RTL(decl, nullptr);
            SET_DECL_ASSEMBLER_NAME(decl, name);
            hidden = cgraph_node::get_create(decl);
        }
        redirect(call, hidden);
    }
}

class halves {
    std::string unit;
    std::set<symtab_node *> moved;
    // What the hot half refers to, in an order that is the same in every run.
    std::vector<symtab_node *> used;

    void choose_moved() {
        std::set<cgraph_node *> barriers = find_barriers(), staying;
        for (cgraph_node *node : tuned_functions())
            if (is_anchored(node) ||
                (barriers.count(node) && (TREE_PUBLIC(node->decl) || node->address_taken)))
                staying.insert(node);
        auto movable = [&] {
            std::vector<cgraph_node *> found;
            for (cgraph_node *node : tuned_functions())
                if (!staying.count(node) && !DECL_EXTERNAL(node->decl))
                    found.push_back(node);
            return found;
        };
        // Within its own unit, a function that stays can be inlined as before.
        call_private_copies(movable(), [&](cgraph_node *callee) { return staying.count(callee); });
        symtab->remove_unreachable_nodes(nullptr);
        for (cgraph_node *node : movable())
            if (moved.insert(node).second)
                used.push_back(node);
    }

    void find_used() {
        std::set<symtab_node *> seen = moved;
        auto add = [&](symtab_node *node) {
            if (seen.insert(node).second)
                used.push_back(node);
        };
        for (size_t next = 0; next < used.size(); next++) {
            symtab_node *node = used[next];
            varpool_node *variable = dyn_cast<varpool_node *>(node);
            cgraph_node *function = dyn_cast<cgraph_node *>(node);
            if (is_defined(node) && !moved.count(node) &&
                !(variable && (is_in_both_halves(variable) || shows_its_value(variable))))
                continue;
            ipa_ref *reference;
            for (unsigned i = 0; node->iterate_reference(i, reference); i++)
                add(reference->referred);
            for (cgraph_edge *call = function ? function->callees : nullptr; call;
                 call = call->next_callee)
                add(call->callee);
        }
    }

    bool is_needed_by_the_rest(cgraph_node *node) {
        ipa_ref *reference;
        for (unsigned i = 0; node->iterate_referring(i, reference); i++)
            if (!moved.count(reference->referring))
                return true;
        for (cgraph_edge *call = node->callers; call; call = call->next_caller)
            if (!moved.count(call->caller))
                return true;
        return false;
    }

    // A static that both halves use gets a hidden symbol of a name that no other unit has.
    void promote(symtab_node *node) {
        tree decl = node->decl;
        std::string old_name = name_of(node), name = old_name;
        if (varpool_node *variable = dyn_cast<varpool_node *>(node)) {
            DECL_NONALIASED(decl) = is_out_of_reach(variable);
            DECL_COMMON(decl) = 0;
            if (decl_function_context(decl))  // GCC numbers these in another order under LTO.
                name = split(name, '.')[0] + "." + std::to_string(node->order);
        } else {
            as_a<cgraph_node *>(node)->local = false;
        }
        name += "." + unit;
        if (DECL_PRESERVE_P(decl) && !flag_generate_lto)  // Assembly may use the old name.
            fprintf(asm_out_file, "\t.set %s, %s\n", old_name.c_str(), name.c_str());
        SET_DECL_RTL(decl, nullptr);
        symtab->change_decl_assembler_name(decl, get_identifier(name.c_str()));
        TREE_PUBLIC(decl) = DECL_VISIBILITY_SPECIFIED(decl) = node->externally_visible = true;
        DECL_VISIBILITY(decl) = VISIBILITY_HIDDEN;
        node->resolution = LDPR_UNKNOWN;
        node->unique_name = false;
    }

    static void make_external(symtab_node *node) {
        tree decl = node->decl;
        varpool_node *variable = dyn_cast<varpool_node *>(node);
        bool keeps_value = variable && shows_its_value(variable);
        node->remove_from_same_comdat_group();
        node->set_comdat_group(NULL_TREE);
        DECL_VISIBILITY_SPECIFIED(decl) |= DECL_VISIBILITY(decl) != VISIBILITY_DEFAULT;
        DECL_EXTERNAL(decl) = 1;
        DECL_COMDAT(decl) = DECL_WEAK(decl) = DECL_COMMON(decl) = DECL_PRESERVE_P(decl) = 0;
        node->force_output = node->forced_by_abi = node->externally_visible = node->no_reorder =
            false;
        node->resolution = LDPR_UNKNOWN;
        if (variable && decl_function_context(decl))  // Or LTO would take it for a local one.
            DECL_CONTEXT(decl) = NULL_TREE;
        if (keeps_value)
            return;
        if (cgraph_node *function = dyn_cast<cgraph_node *>(node)) {
            function->release_body();
            function->remove_callees();
            function->thunk = function->local = function->ifunc_resolver =
                function->calls_comdat_local = false;
            DECL_STATIC_CONSTRUCTOR(decl) = DECL_STATIC_DESTRUCTOR(decl) = 0;
            unmark(function, "always_inline");
        }
        DECL_INITIAL(decl) = NULL_TREE;
        node->remove_all_references();
        node->definition = node->analyzed = node->alias = node->cpp_implicit_alias = node->symver =
            false;
        TREE_STATIC(decl) = 0;
    }

    // What GCC has found out about a function would reach other units with its declaration.
    static void forget_purity(cgraph_node *node) {
        TREE_READONLY(node->decl) = has_attribute(node, "const");
        DECL_PURE_P(node->decl) = has_attribute(node, "pure");
        DECL_LOOPING_CONST_OR_PURE_P(node->decl) = 0;
    }

    // What tells it from another that the other half might know by the same name.
    std::string identity_of(symtab_node *node) {
        cgraph_node *function = dyn_cast<cgraph_node *>(node);
        int statements = 0;
        if (function && function->split_part)
            each_statement(function, [&](gimple *) { statements++; });
        return std::to_string(moved.count(node)) + ":" +
               std::to_string(DECL_SOURCE_LINE(node->decl)) + ":" +
               std::to_string(DECL_SOURCE_COLUMN(node->decl)) + ":" + std::to_string(statements);
    }

    void report_globals() {
        varpool_node *node;
        FOR_EACH_VARIABLE (node) {
            tree decl = node->decl, value = DECL_INITIAL(decl);
            if (!TREE_PUBLIC(decl))
                continue;
            report("mentions", name_of(node));
            if (is_used_as(node, IPA_REF_STORE))
                report("writes", name_of(node));
            if (!is_out_of_reach(node))
                report("exposes", name_of(node));
            else if (is_defined(node) && !TREE_READONLY(decl) && !DECL_COMDAT(decl))
                report("defines", name_of(node),
                       value && tree_fits_shwi_p(value) ? std::to_string(tree_to_shwi(value)) : "");
        }
    }

public:
    explicit halves(const std::string &unit) : unit(unit) {
        choose_moved();
        find_used();
    }

    void keep_hot_half() {
        report_globals();
        for (cgraph_node *node : tuned_functions())
            if (is_defined(node) && !moved.count(node))
                report("stays", source_name(node));
        for (symtab_node *node : used)
            if (TREE_PUBLIC(node->decl))
                report(is_defined(node) && is_a<cgraph_node *>(node) ? "holds" : "uses",
                       name_of(node));
        share();
        symtab_node *node;
        FOR_EACH_SYMBOL (node) {
            varpool_node *variable = dyn_cast<varpool_node *>(node);
            if (!is_defined(node) || moved.count(node) || (variable && is_in_both_halves(variable)))
                continue;
            TREE_PUBLIC(node->decl) = 1;  // Unless it was shared, nothing here refers to it.
            make_external(node);
            if (!variable)
                forget_purity(as_a<cgraph_node *>(node));
        }
        symtab->clear_asm_symbols();
        for (cgraph_node *function : functions_with_bodies()) {
            // Both would act on what they cannot see: the types of another unit, or tables of the
            // rest.
            change_options(function, [](gcc_options &options, gcc_options &) {
                options.x_flag_ipa_modref = options.x_flag_devirtualize =
                    options.x_flag_devirtualize_speculatively = 0;
            });
            push_cfun(DECL_STRUCT_FUNCTION(function->decl));
            each_statement(function, [](gimple *statement) { update_stmt(statement); });
            update_ssa(TODO_update_ssa_only_virtuals);
            pop_cfun();
        }
        if (!moved.empty())
            report("half", get_src_pwd());
    }

    // The linker must take the same members from archives, in the same order. So the rest still
    // refers to all that the unit did, and has a weak stand-in for each function that has moved.
    // With those, the rests also link by themselves, to show what the linker would do.
    void keep_rest() {
        share();
        fputs("\t.pushsection .text\n", asm_out_file);
        for (symtab_node *node : used) {
            std::string name = name_of(node);
            const char *symbol = name.c_str();
            if (moved.count(node) && TREE_PUBLIC(node->decl))
                fprintf(asm_out_file, "\t.weak %s\n\t.type %s, %%function\n%s:\n", symbol, symbol,
                        symbol);
            else if (!node->definition && !node->alias && !DECL_WEAK(node->decl) &&
                     name.rfind("__builtin_", 0) && name.rfind("__atomic_", 0) &&
                     name.rfind("__sync_", 0)) {
                fprintf(asm_out_file, "\t.globl %s\n", symbol);
                if (VAR_P(node->decl) && DECL_THREAD_LOCAL_P(node->decl))
                    fprintf(asm_out_file, "\t.type %s, %%tls_object\n", symbol);
            }
        }
        fprintf(asm_out_file, "\t.globl %s\n\t.hidden %s\n%s:\t.long 0\n\t.popsection\n",
                unit.c_str(), unit.c_str(), unit.c_str());
        for (symtab_node *node : used)
            if (moved.count(node)) {
                TREE_PUBLIC(node->decl) = 1;
                make_external(node);
            }
    }

    void share() {
        for (symtab_node *node : used) {
            varpool_node *variable = dyn_cast<varpool_node *>(node);
            bool is_shared = moved.count(node)
                                 ? is_needed_by_the_rest(as_a<cgraph_node *>(node))
                                 : is_defined(node) && !(variable && is_in_both_halves(variable));
            if (is_shared && !TREE_PUBLIC(node->decl))
                promote(node);
            node->force_output |= is_shared && !moved.count(node);
            if (is_shared || (moved.count(node) && TREE_PUBLIC(node->decl)))
                report("cut", name_of(node), identity_of(node));
        }
    }
};
