/* A copy is compiled at another place in the unit than its function, and declarations come in
 * between. This sums up what they could change, so that the two places can be compared. */

enum { WT_USED, WT_CALLED, WT_TAG };

static int sym_scope(Sym *symbol);

static void wt_note_names(struct wt_body *body, const struct wt_token *token, int count)
{
    const struct wt_token *end = token + count;

    for (token++; token < end; token++) {
        if (token->kind != WT_NAME || token[-1].kind == WT_MEMBER)
            continue;
        if (wt_is_tag_keyword(token[-1].code))
            wt_prepend(&body->names, token->code, WT_TAG);
        else if (!wt_parameter_bit(body, token->code))
            wt_prepend(&body->names, token->code, token[1].code == '(' ? WT_CALLED : WT_USED);
    }
}

static uint64_t wt_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 29;
}

/* An ordinary global gives 0, as no declaration does: most such names are really the body's locals,
 * and using one too early is an error anyway. */
static uint64_t wt_meaning_of_name(int name, int use)
{
    Sym *symbol = use == WT_TAG ? struct_find(name) : sym_find(name);
    const Sym *signature;
    uint64_t hash;

    while (symbol && sym_scope(symbol))
        symbol = symbol->prev_tok;
    if (!symbol)
        return 0;
    if (use == WT_TAG)
        return (unsigned)symbol->type.t;
    hash = wt_mix(0, (symbol->type.t & VT_TYPEDEF) | symbol->a.aligned << 1 | symbol->a.weak);
    if (symbol->r & VT_SYM)
        hash = wt_mix(hash, symbol->asm_label);
    if ((symbol->type.t & VT_ARRAY) && symbol->type.ref->c < 0)
        return wt_mix(hash, 1);
    if ((symbol->type.t & VT_BTYPE) != VT_FUNC)
        return hash;
    signature = symbol->type.ref;
    if (signature->f.func_type == FUNC_OLD)
        return wt_mix(hash, (size_t)signature);
    hash = wt_mix(hash, signature->f.func_noreturn);
    return use == WT_CALLED ? wt_mix(hash, 1 + (uint64_t)(signature->type.t & VT_TYPE)) : hash;
}

static uint64_t wt_meaning_here(const struct wt_body *body)
{
    const struct wt_pair *name;
    /* An inline function's structs take the packing in force at the end of the unit. */
    uint64_t hash = body->is_late && body->defines_tag ? *tcc_state->pack_stack_ptr : 0;

    for (name = body->names; name; name = name->next)
        hash = wt_mix(hash + 1, wt_meaning_of_name(name->key, name->value));
    return hash;
}
