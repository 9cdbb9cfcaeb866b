/* Spells out a short memcpy within a copy. */

static void wt_push_word_at(SValue *pointer, int offset, int bytes)
{
    vpushv(pointer);
    vtop->type = char_pointer_type;
    if (offset) {
        vpushi(offset);
        gen_op('+');
    }
    indir();
    vtop->type.t = VT_UNSIGNED
        | (bytes == 1 ? VT_BYTE : bytes == 2 ? VT_SHORT : bytes == 4 ? VT_INT : VT_LLONG);
}

/* Replaces memcpy and its arguments with loads and stores, and the destination. */
static void wt_expand_copy(int bytes)
{
    int i;

    vtop--;
    for (i = 0; i < 2; i++) {
        if (vtop->r != VT_LOCAL)
            gv(RC_INT);
        vswap();
    }
    /* Adding an offset would change a register that the next word still needs. */
    if (bytes > 8)
        save_regs(0);
    for (i = 0; i < bytes; i += 8) {
        wt_push_word_at(vtop, i, bytes);
        gv(RC_INT);
        wt_push_word_at(vtop - 2, i, bytes);
        vswap();
        vstore();
        vpop();
    }
    vpop();
    if (vtop->r != VT_LOCAL)
        gv(RC_INT);
    vswap();
    vpop();
}

static int wt_is_memcpy(const Sym *symbol, int count)
{
    const Sym *signature = symbol->type.ref;
    const char *name = get_tok_str(symbol->v, NULL);

    return count == 3 && vtop->r == VT_CONST && wt_is_short_copy(name, vtop->c.i)
        && !wt_why_barred("memcpy") && !(symbol->type.t & VT_STATIC)
        && signature->f.func_type == FUNC_NEW && (vtop[-1].type.t & VT_BTYPE) == VT_PTR
        && (vtop[-2].type.t & VT_BTYPE) == VT_PTR
        && is_compatible_types((CType *)&signature->type, &vtop[-2].type);
}

/* Whether the unit has given the name a meaning of its own, by a definition or a label. */
static int wt_has_own_memcpy(void)
{
    const Sym *symbol = sym_find(TOK_memcpy);

    return symbol
        && (wt_function_named(TOK_memcpy)->body
            || (symbol->asm_label && (symbol->asm_label & ~SYM_FIELD) != TOK_memcpy));
}
