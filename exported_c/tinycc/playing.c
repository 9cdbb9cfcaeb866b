/* Plays a recorded body to the parser, in a scope of its own if it is a copy. */

struct wt_playing {
    struct wt_playing *outer;
    struct wt_body *body;
    int depth, strings_seen;
    /* The offsets of the caller's variables that stand for parameters. */
    int borrowed_count, borrowed[WT_MAX_PARAMETERS];
    int outer_tok, outer_tok_flags, outer_warn_none, outer_do_debug;
    CValue outer_tokc;
    const char *outer_filename;
};

static struct wt_state {
    struct wt_playing *playing;
    /* The innermost copy being made. Unlike `playing`, this outlives an error. */
    struct wt_body *expanding;
    Sym **hidden, *hidden_from;
    int hidden_count, has_spelt_memcpy;
} wt_state;

static int wt_depth(void)
{
    return wt_state.playing ? wt_state.playing->depth : 0;
}

static void wt_start_playing(struct wt_playing *playing, struct wt_body *body)
{
    TokenString *text = tok_str_alloc();

    playing->outer = wt_state.playing;
    playing->body = body;
    playing->depth = playing->outer ? playing->outer->depth + 1 : 0;
    wt_state.playing = playing;
    playing->outer_tok = tok;
    playing->outer_tokc = tokc;
    playing->outer_tok_flags = tok_flags;
    playing->outer_warn_none = tcc_state->warn_none;
    playing->outer_do_debug = tcc_state->do_debug;
    if (playing->depth) {
        /* The function itself gives the warnings, and a copy belongs to the line of its call. */
        tcc_state->warn_none = 1;
        tcc_state->do_debug = 0;
    } else {
        playing->outer_filename = wt_current_filename();
        tcc_debug_putfile(tcc_state, body->filename);
    }
    tok_flags = 0;
    text->str = body->text;
    begin_macro(text, 2);
    next();
}

static void wt_stop_playing(struct wt_playing *playing)
{
    end_macro();
    tok = playing->outer_tok;
    tokc = playing->outer_tokc;
    tok_flags = playing->outer_tok_flags;
    tcc_state->warn_none = playing->outer_warn_none;
    tcc_state->do_debug = playing->outer_do_debug;
    if (playing->outer_filename)
        tcc_debug_putfile(tcc_state, playing->outer_filename);
    wt_state.playing = playing->outer;
}

/* How far the recording has been read. The parser may be rereading a copy of some tokens. */
static int wt_place(void)
{
    const int *start = wt_state.playing->body->text;
    TokenString probe = {0}, *text = &probe;

    /* The stack of token strings is private to the preprocessor, but a new entry links to it. */
    begin_macro(&probe, 0);
    end_macro();
    while (text->prev->str != start)
        text = text->prev;
    return text->prev_ptr - start;
}

/* Hook: recording has run the preprocessor ahead of the parser. */
static int wt_packing(int preprocessors)
{
    const struct wt_pair *packing;

    if (!wt_state.playing || wt_state.playing->body->is_late)
        return preprocessors;
    /* The parser is one token past the struct, as it is without a recording. */
    for (packing = wt_state.playing->body->packings; packing->key >= wt_place();)
        packing = packing->next;
    return packing->value;
}

/* Hook: after a string literal or __func__, which each copy must see at the same address. */
static void wt_share_string(void)
{
    struct wt_body *body = wt_state.playing ? wt_state.playing->body : NULL;
    const struct wt_pair *earlier;
    ElfSym *string;
    int number;

    if (!body || (body->function->refusal && !body->strings))
        return;
    number = wt_state.playing->strings_seen++;
    if (NODATA_WANTED)
        return;
    string = elfsym(vtop->sym);
    for (earlier = body->strings; earlier && earlier->key != number;)
        earlier = earlier->next;
    if (!earlier) {
        wt_prepend(&body->strings, number, string->st_value);
        return;
    }
    memset(data_section->data + string->st_value, 0, string->st_size);
    data_section->data_offset = string->st_value;
    string->st_value = earlier->value;
}

/* Scopes */

static Sym **wt_binding_of(Sym *symbol, int is_label)
{
    TokenSym *name = table_ident[(symbol->v & ~SYM_STRUCT) - TOK_IDENT];

    if (is_label)
        return &name->sym_label;
    return symbol->v & SYM_STRUCT ? &name->sym_struct : &name->sym_identifier;
}

/* Returns the mark to give to wt_unhide. */
static int wt_hide(Sym *symbol, Sym *end, int is_label)
{
    int mark = wt_state.hidden_count;

    for (; symbol != end; symbol = symbol->prev) {
        if ((symbol->v & ~SYM_STRUCT) >= SYM_FIRST_ANOM
            || *wt_binding_of(symbol, is_label) != symbol)
            continue;
        *wt_binding_of(symbol, is_label) = symbol->prev_tok;
        if (wt_state.hidden_count % 256 == 0)
            wt_state.hidden =
                tcc_realloc(wt_state.hidden, (wt_state.hidden_count + 256) * sizeof symbol);
        wt_state.hidden[wt_state.hidden_count++] = symbol;
    }
    return mark;
}

static void wt_unhide(int mark, int is_label)
{
    while (wt_state.hidden_count > mark) {
        Sym *symbol = wt_state.hidden[--wt_state.hidden_count];

        symbol->prev_tok = *wt_binding_of(symbol, is_label);
        *wt_binding_of(symbol, is_label) = symbol;
    }
}

/* The parser's state for one function. */
struct wt_context {
    CType func_vt;
    const char *funcname;
    int rsym, names, labels;
    Sym *locals, *global_labels, *local_labels, *hidden_from;
    struct scope *scope, *root, *loop, own;
    struct switch_t *in_switch;
};

static void wt_enter_callee(struct wt_context *caller, const struct wt_body *body)
{
    caller->names = wt_hide(local_stack, wt_state.hidden_from, 0);
    caller->labels = wt_hide(local_label_stack, NULL, 1);
    wt_hide(global_label_stack, NULL, 1);
    caller->hidden_from = wt_state.hidden_from, wt_state.hidden_from = caller->locals = local_stack;
    caller->global_labels = global_label_stack, global_label_stack = NULL;
    caller->local_labels = local_label_stack, local_label_stack = NULL;
    caller->func_vt = func_vt, func_vt = body->signature->type;
    caller->funcname = funcname, funcname = body->function->name;
    caller->rsym = rsym, rsym = 0;
    caller->in_switch = cur_switch, cur_switch = NULL;
    caller->loop = loop_scope, loop_scope = NULL;
    caller->scope = cur_scope, caller->root = root_scope;
    cur_scope = root_scope = memset(&caller->own, 0, sizeof caller->own);
    local_scope++;
}

static void wt_leave_callee(struct wt_context *caller)
{
    local_scope--;
    label_pop(&global_label_stack, NULL, 0);
    sym_pop(&local_stack, caller->locals, 0);
    wt_unhide(caller->labels, 1);
    wt_unhide(caller->names, 0);
    wt_state.hidden_from = caller->hidden_from;
    global_label_stack = caller->global_labels, local_label_stack = caller->local_labels;
    func_vt = caller->func_vt, funcname = caller->funcname, rsym = caller->rsym;
    cur_switch = caller->in_switch, loop_scope = caller->loop;
    cur_scope = caller->scope, root_scope = caller->root;
}
