/* TinyCC's inliner. hooks.patch includes it in tccgen.c.
 *
 * TinyCC has no syntax tree, so each body is recorded as tokens and compiled from the recording.
 * To inline a call, the callee's recording is played to the parser again, with the caller's names
 * hidden and the parameters bound to the arguments that are already on the value stack. Static
 * functions wait until the end of the unit, and are left out if every use was inlined.
 */
/* Chosen by `python -m benchmarks.inline.host_speed tinycc --tune`. */
#define WT_THRESHOLD_SHIFT (-287)
#include "../inline_sites.c"
#include "bodies.c"

#if defined TCC_TARGET_X86_64 && !defined TCC_TARGET_PE
#define WT_TARGET_FITS 1
#else
#define WT_TARGET_FITS 0
#endif
/* Operands that may be pending around a call. TinyCC has room for 256. */
#define WT_MAX_PENDING 64

static void gen_function(Sym *sym);
static void gen_assign_cast(CType *type);
static void check_func_return(void);

/* A recording being played. */
struct wt_playing {
    struct wt_playing *outer;
    struct wt_body *body;
    int depth;
    /* Stack that its last expansion used, and that the next may use again. */
    int spare_top, spare_bottom;
    int outer_tok, outer_tok_flags, outer_warn_none;
    CValue outer_tokc;
    const char *outer_filename;
};

static struct wt_state {
    struct wt_playing *playing;
    struct wt_body *waiting;
    Sym **hidden, *hidden_from;
    int hidden_count;
    int warn_none, do_debug; /* As the user set them. */
} wt_state;

/* Bounds checks and backtraces both rely on a frame for each function. */
static int wt_is_on(void)
{
#ifdef CONFIG_TCC_BACKTRACE
    if (tcc_state->do_backtrace)
        return 0;
#endif
    return WT_TARGET_FITS && tcc_state->inliner.rule;
}

/* Playing. A body gives its warnings the first time only. */

static void wt_start_playing(struct wt_playing *playing, struct wt_body *body)
{
    TokenString *text = tok_str_alloc();

    memset(playing, 0, sizeof *playing);
    playing->outer = wt_state.playing;
    playing->body = body;
    if (playing->outer)
        playing->depth = playing->outer->depth + 1;
    else
        wt_state.warn_none = tcc_state->warn_none, wt_state.do_debug = tcc_state->do_debug;
    wt_state.playing = playing;
    playing->outer_tok = tok;
    playing->outer_tokc = tokc;
    playing->outer_tok_flags = tok_flags;
    playing->outer_warn_none = tcc_state->warn_none;
    if (!playing->depth || !body->is_checked) {
        playing->outer_filename = wt_current_filename();
        tcc_debug_putfile(tcc_state, body->filename);
    }
    tcc_state->warn_none = wt_state.warn_none || body->is_checked;
    /* Inlined code belongs to the line of its call. */
    tcc_state->do_debug = playing->depth ? 0 : wt_state.do_debug;
    body->is_checked = 1;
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
    tcc_state->do_debug = playing->depth > 1 ? 0 : wt_state.do_debug;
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

static void wt_compile(struct wt_body *body, Section *section)
{
    struct wt_playing playing;

    body->is_waiting = 0;
    wt_start_function(body->function);
    wt_start_playing(&playing, body);
    cur_text_section = section ? section : text_section;
    gen_function(body->symbol);
    wt_stop_playing(&playing);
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

/* Arguments and results */

/* TinyCC folds floating point at a higher precision than it runs it, so no constant may newly
 * reach code that has any. */
static int wt_is_constant_for(const struct wt_body *user)
{
    return vtop->r == VT_CONST && !is_float(vtop->type.t) && !user->has_floats;
}

/* Whether the top value is a variable of the caller's that no callee can reach. */
static int wt_is_private_variable(const struct wt_body *caller)
{
    const Sym *variable = local_stack;

    if (vtop->r != (VT_LOCAL | VT_LVAL))
        return 0;
    /* The value's own pointer may be stale, so it is only compared. */
    while (variable != wt_state.hidden_from && variable != vtop->sym)
        variable = variable->prev;
    return variable != wt_state.hidden_from && variable->v < SYM_FIRST_ANOM
        && variable->r == vtop->r && variable->c == (int)vtop->c.i
        && wt_fits_one_register(&variable->type) && !(variable->type.t & VT_VOLATILE)
        && !wt_is_addressed(caller, variable->v);
}

/* Pops an argument, and says where the parameter is. */
static void wt_take_argument(const struct wt_body *callee, int index, int *storage, int *value)
{
    int is_unchanged = !callee->is_opaque && !(callee->changed >> index & 1), alignment, size;

    *storage = vtop->r;
    *value = vtop->c.i;
    if (is_unchanged
        && (vtop->r == VT_LOCAL || wt_is_private_variable(wt_state.playing->body)
            || (wt_is_constant_for(callee) && vtop->c.i == (uint64_t)*value))) {
        vtop--;
        return;
    }
    size = type_size(&vtop->type, &alignment);
    *storage = VT_LOCAL | VT_LVAL;
    *value = loc = (loc - size) & -alignment;
    vset(&vtop->type, *storage, *value);
    vswap();
    vstore();
    vpop();
}

/* Returns whether it left the result on the value stack, as the only return of a body can. */
static int wt_outermost_return(int has_value)
{
    int is_given;

    next();
    if ((is_given = tok != ';'))
        gexpr();
    if (is_given && has_value)
        gen_assign_cast(&func_vt);
    else if (is_given)
        vpop();
    else if (has_value)
        tcc_warning("'return' with no value");
    skip(';');
    if (is_given && has_value) {
        if (tok == '}' && !rsym && !nocode_wanted)
            return 1;
        gv(RC_RET(func_vt.t));
        vtop--;
    }
    rsym = gjmp(rsym);
    return 0;
}

/* The other returns have left their value in the return register, and jump here. */
static void wt_join_returns(int has_value)
{
    if (!nocode_wanted)
        check_func_return();
    else if (rsym && rsym == ind - 4) {
        /* The last instruction is a jump to the next. */
        rsym = read32le(cur_text_section->data + rsym);
        ind -= 5;
    }
    gsym(rsym);
    nocode_wanted = 0;
    if (has_value)
        save_reg(R_RET(func_vt.t));
    vpush(&func_vt);
    if (has_value)
        PUT_R_RET(vtop, func_vt.t);
}

/* Compiles the body being played, and pushes its result. */
static void wt_compile_copy(void)
{
    int base = func_vt.t & VT_BTYPE, is_pushed = 0;
    /* A result in the flags becomes an int when it is loaded. */
    int is_int = (func_vt.t & (VT_BTYPE | VT_UNSIGNED)) == VT_INT || base == VT_BOOL;

    for (skip('{'); decl(VT_LOCAL), tok != '}';) {
        if (tok == TOK_RETURN)
            is_pushed = wt_outermost_return(base != VT_VOID);
        else
            block(0);
    }
    if (!is_pushed)
        wt_join_returns(base != VT_VOID);
    else if (vtop->r == VT_CMP ? !is_int : !wt_is_constant_for(wt_state.playing->outer->body))
        gv(RC_TYPE(base));
    if (vtop->r != VT_CMP)
        vtop->sym = NULL;
    /* As after a call, a narrow result is extended again. */
    if (vtop->r < VT_CONST && (base == VT_BYTE || base == VT_SHORT))
        vtop->r |= BFVAL(VT_MUSTCAST, 1);
    vtop->type = func_vt;
}

/* Replaces the callee and its arguments with the result. Returns whether it had a VLA after all. */
static int wt_expand(struct wt_body *body)
{
    int storage[WT_MAX_PARAMETERS], value[WT_MAX_PARAMETERS], i;
    struct wt_playing playing;
    struct wt_context caller;
    Sym *parameter;

    for (i = body->parameter_count; i--;)
        wt_take_argument(body, i, &storage[i], &value[i]);
    vtop--;
    /* Statements that branch expect every register to be free. */
    if (body->has_jumps)
        save_regs(0);
    wt_enter_callee(&caller, body);
    for (i = 0, parameter = body->signature->next; parameter; parameter = parameter->next, i++)
        sym_push(body->parameters[i], &parameter->type, storage[i], value[i]);
    wt_start_playing(&playing, body);
    wt_compile_copy();
    wt_stop_playing(&playing);
    wt_leave_callee(&caller);
    return caller.own.vla.loc != 0;
}

/* Expands the call, and keeps its stack for the next. A frame's size is only known afterwards,
 * so if it is too large, the code is taken back and the callee refused from then on. */
static int wt_try_expansion(struct wt_body *body)
{
    struct wt_playing *caller = wt_state.playing;
    SValue pending[WT_MAX_PENDING + 1], *value;
    Section *relocations = cur_text_section->reloc;
    unsigned long relocation_bytes = relocations ? relocations->data_offset : 0;
    int count = vtop + 1 - vstack, start = ind, temporaries = nb_temp_local_vars, bottom = loc, top;
    int has_vla;

    memcpy(pending, vstack, count * sizeof *vtop);
    top = loc = loc == caller->spare_bottom ? caller->spare_top : loc;
    has_vla = wt_expand(body);
    nb_temp_local_vars = temporaries;
    if (has_vla || top - loc > WT_MAX_FRAME) {
        body->function->refusal =
            has_vla ? "it has a variable-length array" : "its frame is too large";
        memcpy(vstack, pending, count * sizeof *vtop);
        vtop = vstack + count - 1;
        ind = start;
        loc = bottom;
        if (cur_text_section->reloc)
            cur_text_section->reloc->data_offset = relocation_bytes;
        return 0;
    }
    for (value = vstack; value <= vtop; value++)
        if ((value->r & VT_VALMASK) == VT_LOCAL || (value->r & VT_VALMASK) == VT_LLOCAL)
            if ((int)value->c.i < top && (int)value->c.i >= loc)
                top = value->c.i;
    if (!caller->depth && loc < bottom)
        wt_unit.added_frame += bottom - loc;
    caller->spare_top = top;
    caller->spare_bottom = loc = loc < bottom ? loc : bottom;
    return 1;
}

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
    const struct wt_function *function = wt_function_named(symbol->v);

    return count == 3 && vtop->r == VT_CONST && !function->body && !(symbol->type.t & VT_STATIC)
        && symbol->type.ref->f.func_type == FUNC_NEW && (vtop[-1].type.t & VT_BTYPE) == VT_PTR
        && (vtop[-2].type.t & VT_BTYPE) == VT_PTR && wt_is_short_copy(function->name, vtop->c.i);
}

/* TinyCC's objects all suit a shared library, so only an executable's functions are certain. */
static int wt_is_interposable(const Sym *symbol)
{
    int output = tcc_state->output_type;

    if (symbol->type.t & (VT_STATIC | VT_INLINE))
        return 0;
    return symbol->a.weak
        || !(output == TCC_OUTPUT_EXE || output == TCC_OUTPUT_MEMORY || symbol->a.visibility
             || tcc_state->inliner.no_interposition);
}

static const char *wt_refusal_here(const struct wt_body *callee, int count)
{
    if (wt_is_interposable(callee->symbol))
        return "another definition may replace it";
    if (count != callee->parameter_count)
        return "the arguments do not match";
    if (vtop - vstack >= WT_MAX_PENDING)
        return "the expression nests too deeply";
    if (wt_unit.added_frame > WT_MAX_TOTAL_FRAME)
        return "the caller's frame has grown too much";
    return NULL;
}

/* Hooks */

/* At a call's `)`, with the callee and its converted arguments on the value stack. */
static int wt_inline_call(int count)
{
    struct wt_playing *caller = wt_state.playing;
    const SValue *target = vtop - count;
    struct wt_function *callee;

    if (!caller || nocode_wanted || target->r != (VT_CONST | VT_SYM) || target->c.i
        || target->sym->v >= SYM_FIRST_ANOM)
        return 0;
    callee = wt_function_named(target->sym->v);
    if (caller->depth && wt_is_memcpy(target->sym, count)) {
        wt_expand_copy(vtop->c.i);
    } else {
        if (!callee->body || !caller->body->function->site_count
            || !wt_admit(caller->body->function, wt_place(), callee, caller->depth,
                         wt_refusal_here(callee->body, count)))
            return 0;
        if (vtop->r == VT_CMP)
            gv(RC_INT);
        wt_report(callee, wt_try_expansion(callee->body) ? NULL : callee->refusal);
        if (callee->refusal)
            return 0;
        callee->copies++;
    }
    next();
    return 1;
}

/* At a definition's `{`. Returns whether it has taken the body. */
static int wt_define(Sym *symbol, const AttributeDef *attributes)
{
    const struct FuncAttr *traits = &symbol->type.ref->f;
    struct wt_body *body;

    if (!wt_is_on())
        return 0;
    wt_unit.options = &tcc_state->inliner;
    body = wt_read_definition(symbol);
    if (traits->no_bcheck || traits->func_noreturn || traits->func_ctor || traits->func_dtor
        || attributes->section)
        body->function->refusal = "an attribute forbids it";
    if ((symbol->type.t & VT_INLINE) || !body->function->refusal)
        wt_keep_recording(body);
    if ((symbol->type.t & VT_INLINE)
        || ((symbol->type.t & VT_STATIC) && !body->function->refusal)) {
        body->is_waiting = 1;
        body->next_waiting = wt_state.waiting;
        wt_state.waiting = body;
    } else {
        wt_compile(body, attributes->section);
    }
    next();
    return 1;
}

/* Compiles the waiting functions that are needed, callers first. Before file-scope assembly, which
 * may name any of them, that is all but the inline ones. */
static void wt_compile_waiting(int is_end)
{
    struct wt_body *body;
    int is_needed, progress;

    if (is_end && !WT_TARGET_FITS && tcc_state->inliner.rule)
        tcc_warning("inlining is not supported for this target");
    do {
        progress = 0;
        for (body = wt_state.waiting; body; body = body->next_waiting) {
            if (body->symbol->type.t & VT_INLINE)
                is_needed = is_end && body->symbol->c;
            else
                is_needed = !is_end || body->symbol->c || !body->function->copies
                    || !(body->symbol->type.t & VT_STATIC);
            if (body->is_waiting && is_needed) {
                wt_compile(body, NULL);
                progress = 1;
            }
        }
    } while (progress);
}

/* The mark for this is TinyCC's no_bcheck, which passes from declarations to the definition and
 * means nothing else while the inliner is on. */
static int wt_forbids_inlining(int attribute)
{
    const char *name = get_tok_str(attribute, NULL);

    name += strspn(name, "_");
    return wt_is_on()
        && wt_is_among(name, strcspn(name, "_"), " noinline noipa used naked returns ");
}

/* Recording has run the preprocessor ahead of the parser. */
static int wt_packing(int preprocessors)
{
    const struct wt_pair *packing;

    if (!wt_state.playing)
        return preprocessors;
    /* The parser is one token past the struct, as it is without a recording. */
    for (packing = wt_state.playing->body->packings; packing->key >= wt_place();)
        packing = packing->next;
    return packing->value;
}

/* After a string literal: each copy of a function must see it at the same address. */
static void wt_share_string(void)
{
    struct wt_body *body = wt_state.playing ? wt_state.playing->body : NULL;
    const struct wt_pair *earlier;
    unsigned char *data = data_section->data;
    ElfSym *string;

    if (!body || (body->function->refusal && !body->function->copies) || NODATA_WANTED)
        return;
    string = elfsym(vtop->sym);
    for (earlier = body->strings; earlier; earlier = earlier->next) {
        if (earlier->value == string->st_size
            && !memcmp(data + earlier->key, data + string->st_value, string->st_size)) {
            memset(data + string->st_value, 0, string->st_size);
            data_section->data_offset = string->st_value;
            string->st_value = earlier->key;
            return;
        }
    }
    wt_prepend(&body->strings, string->st_value, string->st_size);
}

/* Where `a` and `b` are 0 or 1, TinyCC's short cut for `c ? a : b` loses the type, and may take the
 * code after it for dead. Expansions make more values 0 or 1 than the source shows. */
static int wt_has_new_constants(void)
{
    return wt_state.playing && wt_unit.added_tokens;
}

/* At the end of a unit, or after an error in the middle of anything. */
static void wt_finish(void)
{
    if (wt_state.playing)
        tcc_state->warn_none = wt_state.warn_none, tcc_state->do_debug = wt_state.do_debug;
    tcc_free(wt_state.hidden);
    wt_free_store();
    memset(&wt_state, 0, sizeof wt_state);
    memset(&wt_unit, 0, sizeof wt_unit);
}
