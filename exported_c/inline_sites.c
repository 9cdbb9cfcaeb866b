/* What every host shares: counts the `tokens` contract, asks the predictor, and keeps the caps.
 *
 * A host defines WT_HOST_THRESHOLD, includes this file, defines the three functions declared
 * below, and passes each function body to wt_read_body in source order. Only a callee defined
 * before its caller is ever offered, so no chain of expansions can lead back to itself.
 */
#include <stdio.h>

#include "inline_options.h"
#include "inline_predict.c"

/* A host may give its threshold as a distance from the predictor's own instead. */
#ifndef WT_HOST_THRESHOLD
#define WT_HOST_THRESHOLD (WT_INLINE_THRESHOLD + WT_THRESHOLD_SHIFT)
#endif
#ifndef WT_PRINT
#define WT_PRINT(...) fprintf(stderr, __VA_ARGS__)
#endif

#define WT_MAX_DEPTH 8
#define WT_MAX_PARAMETERS 16
/* A function may take in this many tokens, and this many for each of its own. */
#define WT_GROWTH_TOKENS 4000
#define WT_GROWTH_FACTOR 4

enum {
    WT_OTHER = 1, WT_NAME, WT_LITERAL, WT_PARENTHESIS, WT_BRACKET, WT_BRACE, WT_CLOSER, WT_MEMBER,
    WT_COMMA, WT_SEMICOLON, WT_BRANCH, WT_LOOP, WT_CASE, WT_RETURN, WT_ASSIGNMENT, WT_OPERATOR,
    WT_KIND_COUNT
};

enum { WT_STATIC = 1, WT_INLINE = 2, WT_ALWAYS_INLINE = 4, WT_NORETURN = 8 };

struct wt_token {
    int kind;
    /* Both are the host's. It finds a call again by the place of its closing parenthesis. */
    int code;
    size_t place;
};

struct wt_site {
    size_t place;
    struct wt_function *callee;
    int traits, arguments, literal_arguments, earlier_calls, distance;
    int asked, wanted;
    int mark; /* The host's. */
};

struct wt_function {
    const char *name;
    struct wt_body *body; /* The host's; null until the definition. */
    const char *refusal;  /* Why it can never be inlined, if so. */
    int needs_own_frame;
    int traits, ordinal, calls_so_far, copies;
    int length, calls, kinds[WT_KIND_COUNT];
    struct wt_site *sites;
    int site_count, last_found;
};

static struct wt_unit {
    const struct wt_options *options;
    int definitions;
    /* The function being compiled, and what expansions have added to it. */
    struct wt_function *host;
    int added_tokens;
} wt_unit;

/* Zeroed memory that lasts as long as the unit. */
static void *wt_allocate(size_t bytes);
/* The one record for a WT_NAME token's spelling, from wt_new_function. */
static struct wt_function *wt_function_of(const struct wt_token *name);
/* How that name has been declared so far. */
static int wt_traits_of(const struct wt_token *name);

/* `words` has a space before and after each. */
static int wt_is_among(const char *word, size_t length, const char *words)
{
    for (; words[1]; words = strchr(words + 1, ' '))
        if (words[1] == word[0] && !strncmp(words + 1, word, length) && words[length + 1] == ' ')
            return 1;
    return 0;
}

/* The kind of a keyword or punctuator. */
static int wt_kind_of(const char *spelling, size_t length)
{
    static const char *const spellings[] = {
        " ( ", " [ ", " { ", " ) ] } ", " . -> ", " , ", " ; ", " if ? && || ", " for while ",
        " case ", " return ", " = += -= *= /= %= &= |= ^= <<= >>= ++ -- ",
        " + - * / % & | ^ ~ ! << >> < > <= >= == != "
    };
    int kind;

    for (kind = WT_PARENTHESIS; kind < WT_KIND_COUNT; kind++)
        if (wt_is_among(spelling, length, spellings[kind - WT_PARENTHESIS]))
            return kind;
    return WT_OTHER;
}

static int wt_nesting_change(int kind)
{
    return (kind >= WT_PARENTHESIS && kind <= WT_BRACE) - (kind == WT_CLOSER);
}

static struct wt_function *wt_new_function(const char *name)
{
    struct wt_function *function = wt_allocate(sizeof *function);
    const char *bare = name + strspn(name, "_");

    function->name = name;
    function->needs_own_frame = wt_is_among(
        bare, strlen(bare),
        " alloca setjmp sigsetjmp savectx vfork getcontext builtin_alloca builtin_setjmp"
        " builtin_frame_address builtin_return_address ");
    return function;
}

static void wt_fill_features(const struct wt_function *caller, const struct wt_site *site,
                             int *features)
{
    static const struct wt_function unseen;
    const struct wt_function *body = site->distance ? site->callee : &unseen;

    features[WT_TOKENS_BODY_SEEN] = site->distance > 0;
    features[WT_TOKENS_IS_STATIC] = !!(site->traits & WT_STATIC);
    features[WT_TOKENS_IS_INLINE] = !!(site->traits & WT_INLINE);
    features[WT_TOKENS_ALWAYS_INLINE] = !!(site->traits & WT_ALWAYS_INLINE);
    features[WT_TOKENS_IS_NORETURN] = !!(site->traits & WT_NORETURN);
    features[WT_TOKENS_IS_SELF_CALL] = site->callee == caller;
    features[WT_TOKENS_CALLER_IS_INLINE] = !!(caller->traits & WT_INLINE);
    features[WT_TOKENS_ARG_COUNT] = site->arguments;
    features[WT_TOKENS_LITERAL_ARGS] = site->literal_arguments;
    features[WT_TOKENS_EARLIER_CALLS] = site->earlier_calls;
    features[WT_TOKENS_DISTANCE] = site->distance;
    features[WT_TOKENS_BODY_LENGTH] = body->length;
    features[WT_TOKENS_BODY_CALLS] = body->calls;
    features[WT_TOKENS_BODY_LITERALS] = body->kinds[WT_LITERAL];
    features[WT_TOKENS_BODY_STATEMENTS] = body->kinds[WT_SEMICOLON];
    features[WT_TOKENS_BODY_BRANCHES] = body->kinds[WT_BRANCH];
    features[WT_TOKENS_BODY_LOOPS] = body->kinds[WT_LOOP];
    features[WT_TOKENS_BODY_CASES] = body->kinds[WT_CASE];
    features[WT_TOKENS_BODY_RETURNS] = body->kinds[WT_RETURN];
    features[WT_TOKENS_BODY_ASSIGNMENTS] = body->kinds[WT_ASSIGNMENT];
    features[WT_TOKENS_BODY_ACCESSES] = body->kinds[WT_MEMBER] + body->kinds[WT_BRACKET];
    features[WT_TOKENS_BODY_OPERATORS] = body->kinds[WT_OPERATOR];
    features[WT_TOKENS_BODY_COMMAS] = body->kinds[WT_COMMA];
}

static long wt_threshold(void)
{
    return wt_unit.options->rule == WT_BY_SCORE ? wt_unit.options->limit : WT_HOST_THRESHOLD;
}

static int wt_is_too_long(int length)
{
    if (wt_unit.options->rule == WT_BY_SIZE)
        return length > wt_unit.options->limit || length > WT_MAX_BODY_TOKENS;
    return wt_is_too_long_at(length, wt_threshold());
}

static int wt_is_wanted(const struct wt_function *caller, struct wt_site *site)
{
    int features[WT_FEATURE_COUNT];

    if (wt_unit.options->rule == WT_BY_SIZE)
        return 1;
    if (!site->asked) {
        wt_fill_features(caller, site, features);
        site->asked = 1;
        site->wanted = wt_should_expand(features, wt_threshold());
    }
    return site->wanted;
}

static void wt_print_features(const struct wt_function *caller, const struct wt_site *site)
{
    int features[WT_FEATURE_COUNT], i;

    wt_fill_features(caller, site, features);
    WT_PRINT("features: %s %s", caller->name, site->callee->name);
    for (i = 0; i < WT_FEATURE_COUNT; i++)
        WT_PRINT(" %d", features[i]);
    WT_PRINT(" %d\n", wt_should_inline(features));
}

/* `token` is the call's opening parenthesis. */
static void wt_read_arguments(struct wt_site *site, const struct wt_token *token,
                              const struct wt_token *end)
{
    int depth = 0;

    for (; token + 2 < end && (depth += wt_nesting_change(token->kind)); token++) {
        if (depth > 1 || token[1].kind == WT_CLOSER)
            continue;
        if (token->kind == WT_COMMA || token->kind == WT_PARENTHESIS) {
            site->arguments++;
            site->literal_arguments += token[1].kind == WT_LITERAL
                && (token[2].kind == WT_COMMA || token[2].kind == WT_CLOSER);
        }
    }
    site->place = token->place;
}

static int wt_needs_answer(const struct wt_function *callee)
{
    return !callee->refusal || wt_unit.options->report;
}

static void wt_read_call(struct wt_function *caller, const struct wt_token *name,
                         const struct wt_token *end)
{
    struct wt_function *callee = wt_function_of(name);
    int seen = callee->ordinal && callee != caller, earlier_calls = callee->calls_so_far++;
    struct wt_site site = {0};

    if (callee == caller)
        caller->refusal = "it is recursive";
    if (!wt_unit.options->print_features && !(seen && wt_needs_answer(callee)))
        return;
    site.callee = callee;
    site.traits = wt_traits_of(name);
    site.earlier_calls = earlier_calls;
    site.distance = seen ? caller->ordinal - callee->ordinal : 0;
    wt_read_arguments(&site, name + 1, end);
    if (wt_unit.options->print_features)
        wt_print_features(caller, &site);
    if (seen)
        caller->sites[caller->site_count++] = site;
}

/* Whether a name is before this token, a `(`. It runs on every token, so it does not branch. */
static int wt_is_applied(const struct wt_token *token)
{
    return (token->kind == WT_PARENTHESIS) & (token[-1].kind == WT_NAME);
}

static int wt_opens_call(const struct wt_token *token)
{
    return wt_is_applied(token) && token[-2].kind != WT_MEMBER;
}

static int wt_is_frame_call(const struct wt_token *token)
{
    if (token->kind != WT_PARENTHESIS)
        return 0;
    for (token--; token->kind == WT_CLOSER;)
        token--;
    return token->kind == WT_NAME && wt_function_of(token)->needs_own_frame;
}

/* `tokens` run from the body's `{` to its `}`. */
static void wt_read_body(struct wt_function *function, int traits, const struct wt_token *tokens,
                         int length)
{
    const struct wt_token *token, *end = tokens + length;

    function->traits = traits;
    function->ordinal = ++wt_unit.definitions;
    function->length = length;
    for (token = tokens + 1; token < end; token++) {
        function->kinds[token->kind]++;
        function->calls += wt_is_applied(token);
    }
    if (wt_is_too_long(length))
        function->refusal = "it is too long";
    if (!strcmp(function->name, "main"))
        function->refusal = "it is main";
    for (token = tokens + 2; token < end && !function->refusal; token++)
        if (wt_is_frame_call(token))
            function->refusal = "it needs a frame of its own";
    if (!function->calls)
        return;
    function->sites = wt_allocate(function->calls * sizeof *function->sites);
    for (token = tokens + 1; token < end; token++)
        if (wt_opens_call(token))
            wt_read_call(function, token - 1, end);
    /* The contract does not let an inline function's calls count for later functions. */
    for (token = tokens + 1; token < end && (traits & WT_INLINE); token++)
        if (wt_opens_call(token))
            wt_function_of(token - 1)->calls_so_far--;
}

/* Searches outwards from the last one found, since hosts ask in nearly the source's order. */
static struct wt_site *wt_find_site(struct wt_function *caller, size_t place)
{
    int step, at;

    for (step = 0; step < 2 * caller->site_count; step++) {
        at = caller->last_found + (step % 2 ? (step + 1) / 2 : -step / 2);
        if (at >= 0 && at < caller->site_count && caller->sites[at].place == place)
            return &caller->sites[caller->last_found = at];
    }
    return NULL;
}

static void wt_start_function(struct wt_function *host)
{
    wt_unit.host = host;
    wt_unit.added_tokens = 0;
}

static void wt_report(const struct wt_function *callee, const char *refusal)
{
    if (!wt_unit.options->report)
        return;
    if (refusal)
        WT_PRINT("did not inline %s into %s: %s\n", callee->name, wt_unit.host->name, refusal);
    else
        WT_PRINT("inlined %s into %s\n", callee->name, wt_unit.host->name);
}

static const char *wt_objection(struct wt_function *caller, struct wt_site *site, int depth)
{
    long allowance = WT_GROWTH_TOKENS + WT_GROWTH_FACTOR * (long)wt_unit.host->length;

    if (site->callee->refusal)
        return site->callee->refusal;
    if (!wt_is_wanted(caller, site))
        return "its score is too low";
    if (depth >= WT_MAX_DEPTH)
        return "expansions nest too deeply";
    if (wt_unit.added_tokens + site->callee->length > allowance)
        return "the caller has grown too much";
    return NULL;
}

/* Whether to expand the call to `callee` that closes at `place` in the text of `caller`, which is
 * itself `depth` expansions deep. `refusal` is the host's reason against this one call, if any. */
static int wt_admit(struct wt_function *caller, size_t place, struct wt_function *callee, int depth,
                    const char *refusal)
{
    struct wt_site *site = NULL;

    if (callee->ordinal < caller->ordinal && wt_needs_answer(callee))
        site = wt_find_site(caller, place);
    if (!site || site->callee != callee)
        return 0;
    if (callee->refusal || !refusal)
        refusal = wt_objection(caller, site, depth);
    if (refusal)
        wt_report(callee, refusal);
    else
        wt_unit.added_tokens += callee->length;
    return !refusal;
}

static int wt_is_memcpy_name(const char *name)
{
    return !strcmp(name, "memcpy") || !strcmp(name, "__builtin_memcpy");
}

/* Whether a call in an inlined body is to the C library's memcpy, and short enough to spell out. */
static int wt_is_short_copy(const char *name, unsigned long long bytes)
{
    return (bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8 || bytes == 16)
        && !wt_unit.options->no_builtin && wt_is_memcpy_name(name);
}
