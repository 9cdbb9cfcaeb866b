/* TinyCC's inliner. hooks.patch includes it in tccgen.c.
 *
 * TinyCC has no syntax tree, so each body is recorded as tokens and compiled from the recording.
 * To inline a call, the callee's recording is played to the parser again, with the caller's names
 * hidden and the parameters bound to the arguments that are already on the value stack. Each
 * function is also compiled where it is without the inliner, which decides whether it is valid.
 */
#if defined TCC_TARGET_X86_64 && !defined TCC_TARGET_PE
#define WT_TARGET_FITS 1
#else
#define WT_TARGET_FITS 0
#endif
#define WT_HOST_THRESHOLD WT_TINYCC_THRESHOLD

static void gen_function(Sym *sym);
static void gen_assign_cast(CType *type);
static void check_func_return(void);

#include "retry.c"
#include "../inline_sites.c"
#include "bodies.c"
#include "constants.c"
#include "names.c"
#include "playing.c"
#include "frames.c"
#include "expansion.c"
#include "memcpy.c"
#include "unused.c"

static void wt_compile(struct wt_body *body, Section *section)
{
    struct wt_playing playing = {0};

    wt_start_function(body->function);
    wt_start_playing(&playing, body);
    cur_text_section = section = section ? section : text_section;
    gen_function(body->symbol);
    body->start = elfsym(body->symbol)->st_value;
    body->end = section->data_offset;
    wt_stop_playing(&playing);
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
    if (count != callee->parameter_count || vtop[-count].type.ref != callee->signature)
        return "the arguments do not match";
    if (vtop - vstack >= WT_MAX_PENDING)
        return "the expression nests too deeply";
    if (wt_host_moves_stack())
        return "the caller moves the stack pointer";
    if (!callee->function->refusal && callee->meaning != wt_meaning_here(callee))
        return "a name in it has been declared again";
    return NULL;
}

/* Hook: at a call's `)`, with the callee and its converted arguments on the value stack. */
static int wt_inline_call(int count)
{
    const SValue *target = vtop - count;
    struct wt_function *caller, *callee;
    const char *refusal;

    if (!wt_state.playing || nocode_wanted || const_wanted || target->r != (VT_CONST | VT_SYM)
        || target->c.i || target->sym->v >= SYM_FIRST_ANOM)
        return 0;
    caller = wt_state.playing->body->function;
    callee = wt_function_named(target->sym->v);
    if (wt_depth() && !callee->body && wt_is_memcpy(target->sym, count)) {
        wt_state.has_spelt_memcpy = 1;
        wt_expand_copy(vtop->c.i);
    } else {
        if (!callee->body || !caller->site_count
            || !wt_admit(caller, wt_place(), callee, wt_depth(),
                         wt_refusal_here(callee->body, count)))
            return 0;
        refusal = wt_try_expansion(callee->body, caller->sites[caller->last_found].mark);
        wt_report(callee, refusal);
        if (refusal)
            return 0;
        callee->copies++;
    }
    next();
    return 1;
}

/* Hook: after a call. TinyCC takes all that follows `1 || exit(0)` for dead, and in a copy that 1
 * may have been a parameter. */
static int wt_is_skipped_in_copy(void)
{
    return wt_depth() && (nocode_wanted & unevalmask);
}

static void wt_inspect(struct wt_body *body, const AttributeDef *attributes)
{
    const struct FuncAttr *traits = &body->signature->f;
    struct wt_function *function = body->function;
    const char *barred = wt_why_barred(function->name);

    if (traits->no_bcheck || traits->func_noreturn || traits->func_ctor || traits->func_dtor
        || attributes->section)
        function->refusal = "an attribute forbids it";
    if (barred) {
        function->refusal = strcpy(wt_allocate(strlen(barred) + 1), barred);
        function->site_count = 0;
    }
    if (function->refusal && !function->site_count)
        return;
    wt_inspect_tokens(body, wt_store.tokens, function->length);
    wt_find_plain_expressions(body, wt_store.tokens, function->length);
    if (body->is_late || !function->refusal)
        wt_note_names(body, wt_store.tokens, function->length);
}

/* Hook: at a definition's `{`. Returns whether it has taken the body. */
static int wt_define(Sym *symbol, const AttributeDef *attributes)
{
    struct wt_body *body;

    if (!wt_retry.is_inlining)
        return 0;
    wt_unit.options = &tcc_state->inliner;
    wt_check_dialect();
    body = wt_read_definition(symbol);
    wt_check_dialect();
    wt_inspect(body, attributes);
    if (body->is_late || !body->function->refusal)
        wt_keep_recording(body);
    if (!body->is_late)
        wt_compile(body, attributes->section);
    body->meaning = wt_meaning_here(body);
    next();
    return 1;
}

/* As gen_inline_functions does, with a copy counting as a use. */
static void wt_compile_late_functions(void)
{
    int i, progress;

    do {
        for (progress = i = 0; i < wt_store.body_count; i++) {
            struct wt_body *body = wt_store.bodies[i];
            struct wt_function *function = body->function;

            if (body->end
                || !(body->symbol->c || function->copies || !(body->symbol->type.t & VT_INLINE)))
                continue;
            if (body->meaning != wt_meaning_here(body)) {
                function->site_count = 0;
                if (function->copies)
                    wt_bar(function->name, "a name in it is declared again later");
            }
            wt_compile(body, NULL);
            progress = 1;
        }
    } while (progress);
}

/* Hook: after the last declaration, when all that the expansions assumed can be checked. */
static void wt_end_unit(void)
{
    int i;

    if (!WT_TARGET_FITS && tcc_state->inliner.rule)
        tcc_warning("inlining is not supported for this target");
    if (!wt_retry.is_inlining)
        return;
    wt_compile_late_functions();
    for (i = 0; i < wt_store.body_count; i++) {
        const struct wt_body *body = wt_store.bodies[i];

        if (body->function->copies
            && (wt_is_interposable(body->symbol) || elfsym(body->symbol)->st_value != body->start))
            wt_bar(body->function->name, "another definition may replace it");
    }
    if (wt_state.has_spelt_memcpy && wt_has_own_memcpy())
        wt_bar("memcpy", "it is not the C library's");
    wt_drop_unused(tcc_state);
}

/* Hook. The mark for this is TinyCC's no_bcheck, which passes from declarations to the definition
 * and means nothing else while the inliner is on. */
static int wt_forbids_inlining(int attribute)
{
    const char *name = get_tok_str(attribute, NULL);

    name += strspn(name, "_");
    return wt_retry.is_inlining
        && wt_is_among(name, strcspn(name, "_"), " noinline noipa used naked returns ");
}

/* Hook: at the end of a unit, or after an error in the middle of anything. */
static void wt_finish(void)
{
    if (wt_state.expanding)
        wt_bar(wt_state.expanding->function->name, "it does not compile in its caller");
    tcc_free(wt_state.hidden);
    tcc_free(wt_frame.offsets.at);
    tcc_free(wt_frame.distances.at);
    wt_free_store();
    memset(&wt_state, 0, sizeof wt_state);
    memset(&wt_frame, 0, sizeof wt_frame);
    memset(&wt_unit, 0, sizeof wt_unit);
}
