/* Compiles a unit again when something in it shows that an earlier expansion was wrong.
 *
 * TinyCC cannot look ahead, and a function may be declared weak on the last line. Such a function
 * is barred from the next attempt. After any other error the next attempt has no inliner, so an
 * invalid unit gets the stock compiler's diagnostics. Only the last attempt's messages are shown.
 */
#define WT_MAX_ATTEMPTS 8

enum { WT_DIAGNOSTIC = 1, WT_REPORT };

/* The options that change what tokens mean. A #pragma can set them anywhere. */
struct wt_dialect {
    int char_is_unsigned, ms_extensions, ms_bitfields, warn_write_strings, leading_underscore;
};

static struct wt_retry {
    int attempt, is_inlining, is_spoilt, is_given_up;
    CString source;
    CString barred;   /* Each name, then the reason, both ending in a zero. */
    CString messages; /* Each kind, then the text, ending in a zero. */
    /* As they were before the first attempt. */
    struct wt_dialect dialect;
    int dependency_count, warn_none, warn_error, do_debug;
    void *error_opaque;
    void (*error_func)(void *, const char *);
} wt_retry;

#define WT_PRINT(...) \
    (cstr_ccat(&wt_retry.messages, WT_REPORT), cstr_printf(&wt_retry.messages, __VA_ARGS__), \
     cstr_ccat(&wt_retry.messages, 0))

static void wt_hold_diagnostic(void *unused, const char *text)
{
    cstr_ccat(&wt_retry.messages, WT_DIAGNOSTIC);
    cstr_cat(&wt_retry.messages, text, 0);
}

static void wt_show_messages(void)
{
    const char *message;
    int at;

    for (at = 0; at < wt_retry.messages.size; at += strlen(message) + 1) {
        message = (char *)wt_retry.messages.data + at;
        fflush(stdout);
        if (*message == WT_DIAGNOSTIC && wt_retry.error_func)
            wt_retry.error_func(wt_retry.error_opaque, message + 1);
        else
            fprintf(stderr, *message == WT_DIAGNOSTIC ? "%s\n" : "%s", message + 1);
    }
}

/* Why the function may neither be inlined nor have calls inlined, if it is barred. */
static const char *wt_why_barred(const char *name)
{
    const char *entry, *reason;
    int at;

    for (at = 0; at < wt_retry.barred.size; at += strlen(entry) + strlen(reason) + 2) {
        entry = (char *)wt_retry.barred.data + at;
        reason = entry + strlen(entry) + 1;
        if (!strcmp(entry, name))
            return reason;
    }
    return NULL;
}

static void wt_bar(const char *name, const char *reason)
{
    wt_retry.is_spoilt = 1;
    if (!wt_why_barred(name)) {
        cstr_cat(&wt_retry.barred, name, 0);
        cstr_cat(&wt_retry.barred, reason, 0);
    }
}

static struct wt_dialect wt_dialect(void)
{
    const TCCState *s = tcc_state;
    struct wt_dialect dialect = {s->char_is_unsigned, s->ms_extensions, s->ms_bitfields,
                                 s->warn_write_strings, s->leading_underscore};

    return dialect;
}

static void wt_check_dialect(void)
{
    struct wt_dialect now = wt_dialect();

    wt_retry.is_given_up |= wt_retry.is_inlining && memcmp(&now, &wt_retry.dialect, sizeof now);
}

/* The source may be a pipe, so every attempt reads a copy. */
static void wt_read_from_copy(void)
{
    char name[sizeof file->filename], chunk[8192];
    int bytes;

    if (file->fd < 0)
        return;
    if (wt_retry.attempt > 1)
        file->fd = -1;
    while (file->fd >= 0 && (bytes = read(file->fd, chunk, sizeof chunk)) > 0)
        cstr_cat(&wt_retry.source, chunk, bytes);
    strcpy(name, file->filename);
    tcc_close();
    tcc_open_bf(tcc_state, name, wt_retry.source.size);
    if (wt_retry.source.size)
        memcpy(file->buffer, wt_retry.source.data, wt_retry.source.size);
}

/* Bounds checks and backtraces rely on a frame for each function, and -dt prints as it reads. */
static int wt_is_asked_for(int filetype)
{
#ifdef CONFIG_TCC_BACKTRACE
    if (tcc_state->do_backtrace)
        return 0;
#endif
    return WT_TARGET_FITS && tcc_state->inliner.rule && !(tcc_state->dflag & 16)
        && !(filetype & (AFF_TYPE_ASM | AFF_TYPE_ASMPP))
        && tcc_state->output_type != TCC_OUTPUT_PREPROCESS;
}

/* Hook: the unit's file has just been opened. */
ST_FUNC void wt_start_attempt(int filetype)
{
    TCCState *s = tcc_state;

    if (!wt_retry.attempt && !wt_is_asked_for(filetype))
        return;
    if (!wt_retry.attempt++) {
        wt_retry.dialect = wt_dialect();
        wt_retry.dependency_count = s->nb_target_deps;
        wt_retry.warn_none = s->warn_none, wt_retry.warn_error = s->warn_error;
        wt_retry.do_debug = s->do_debug;
        wt_retry.error_func = s->error_func, wt_retry.error_opaque = s->error_opaque;
    }
    wt_read_from_copy();
    wt_retry.is_inlining = !wt_retry.is_given_up && wt_retry.attempt < WT_MAX_ATTEMPTS;
    wt_retry.is_spoilt = 0;
    s->error_func = wt_hold_diagnostic;
    cstr_reset(&wt_retry.messages);
    if (!wt_retry.is_inlining && s->inliner.report)
        WT_PRINT("did not inline in %s: it has to be compiled as it stands\n", file->filename);
}

static void wt_undo_attempt(TCCState *s)
{
    const struct wt_dialect *dialect = &wt_retry.dialect;
    Section *section;
    int i;

    /* tccelf_begin_file has noted each section's size, and put the symbols' hash table aside. */
    for (i = 1; i < s->nb_sections; i++) {
        section = s->sections[i];
        if (section->data && section->data_allocated > section->sh_offset)
            memset(section->data + section->sh_offset, 0,
                   section->data_allocated - section->sh_offset);
        section->data_offset = section->sh_offset;
    }
    s->symtab->hash = s->symtab->reloc;
    while (s->nb_target_deps > wt_retry.dependency_count)
        tcc_free(s->target_deps[--s->nb_target_deps]);
    dynarray_reset(&s->cached_includes, &s->nb_cached_includes);
    memset(s->cached_includes_hash, 0, sizeof s->cached_includes_hash);
    s->char_is_unsigned = dialect->char_is_unsigned, s->ms_extensions = dialect->ms_extensions;
    s->ms_bitfields = dialect->ms_bitfields, s->warn_write_strings = dialect->warn_write_strings;
    s->leading_underscore = dialect->leading_underscore;
    s->warn_none = wt_retry.warn_none, s->warn_error = wt_retry.warn_error;
    s->do_debug = wt_retry.do_debug;
    /* An error leaves these as they were in the middle of a function. */
    global_label_stack = local_label_stack = all_cleanups = pending_gotos = NULL;
    cur_switch = NULL, loop_scope = NULL, debug_info = debug_info_root = NULL;
    in_sizeof = in_generic = global_expr = 0;
}

/* Hook: the parser and the preprocessor have finished. Returns whether to start again. */
ST_FUNC int wt_end_attempt(void)
{
    TCCState *s = tcc_state;

    if (!wt_retry.attempt)
        return 0;
    wt_check_dialect();
    wt_retry.is_given_up |= s->nb_errors && !wt_retry.is_spoilt;
    if (wt_retry.is_inlining && (wt_retry.is_spoilt || wt_retry.is_given_up)) {
        wt_undo_attempt(s);
        return 1;
    }
    s->error_func = wt_retry.error_func;
    wt_show_messages();
    cstr_free(&wt_retry.source);
    cstr_free(&wt_retry.barred);
    cstr_free(&wt_retry.messages);
    memset(&wt_retry, 0, sizeof wt_retry);
    return 0;
}
