/* Counts the `tokens` contract inside TinyCC, from its own tokens and symbols, and prints a row
 * for each call. tinycc_probe.py includes this file in tccgen.c. It inlines nothing. */
#include "inline_predict.h"

#define PROBE_MAX_NAMES (1 << 18)

static struct probe_function {
    int ordinal; /* From 1, once the body has been seen. */
    int calls_so_far;
    int counts[WT_FEATURE_COUNT];
} probe_functions[PROBE_MAX_NAMES];
static int probe_definitions;

static int probe_is_literal(int t)
{
    return t >= TOK_CCHAR && t <= TOK_PPSTR;
}

static int probe_class(int t)
{
    switch (t) {
    case ';': return WT_TOKENS_BODY_STATEMENTS;
    case ',': return WT_TOKENS_BODY_COMMAS;
    case TOK_CASE: return WT_TOKENS_BODY_CASES;
    case TOK_RETURN: return WT_TOKENS_BODY_RETURNS;
    case TOK_FOR: case TOK_WHILE: return WT_TOKENS_BODY_LOOPS;
    case TOK_IF: case '?': case TOK_LAND: case TOK_LOR: return WT_TOKENS_BODY_BRANCHES;
    case TOK_ARROW: case '.': case '[': return WT_TOKENS_BODY_ACCESSES;
    case '=': case TOK_INC: case TOK_DEC: return WT_TOKENS_BODY_ASSIGNMENTS;
    case '+': case '-': case '*': case '/': case '%': case '&': case '|': case '^': case '~':
    case '!': case TOK_SHL: case TOK_SAR: case TOK_LT: case TOK_GT: case TOK_LE: case TOK_GE:
    case TOK_EQ: case TOK_NE: return WT_TOKENS_BODY_OPERATORS;
    }
    if (TOK_ASSIGN(t))
        return WT_TOKENS_BODY_ASSIGNMENTS;
    return probe_is_literal(t) ? WT_TOKENS_BODY_LITERALS : -1;
}

/* `t` points at the call's opening parenthesis. */
static void probe_arguments(const int *t, int *features)
{
    int depth = 0;

    do {
        depth += (*t == '(' || *t == '[' || *t == '{') - (*t == ')' || *t == ']' || *t == '}');
        if (depth == 1 && (*t == ',' || (*t == '(' && t[1] != ')'))) {
            features[WT_TOKENS_ARG_COUNT]++;
            features[WT_TOKENS_LITERAL_ARGS] += probe_is_literal(t[1]) && (t[2] == ',' || t[2] == ')');
        }
        t++;
    } while (depth);
}

static void probe_call(Sym *caller, const int *name)
{
    struct probe_function *callee = &probe_functions[*name];
    Sym *declared = sym_find(*name);
    int features[WT_FEATURE_COUNT], i;

    memcpy(features, callee->counts, sizeof features);
    if (declared && (declared->type.t & VT_BTYPE) == VT_FUNC) {
        features[WT_TOKENS_IS_STATIC] = !!(declared->type.t & VT_STATIC);
        features[WT_TOKENS_IS_INLINE] = !!(declared->type.t & VT_INLINE);
        features[WT_TOKENS_ALWAYS_INLINE] = declared->type.ref->f.func_alwinl;
        features[WT_TOKENS_IS_NORETURN] = declared->type.ref->f.func_noreturn;
    }
    features[WT_TOKENS_BODY_SEEN] = callee->ordinal > 0;
    features[WT_TOKENS_IS_SELF_CALL] = *name == caller->v;
    features[WT_TOKENS_CALLER_IS_INLINE] = !!(caller->type.t & VT_INLINE);
    features[WT_TOKENS_EARLIER_CALLS] = callee->calls_so_far++;
    features[WT_TOKENS_DISTANCE] = callee->ordinal ? probe_definitions - callee->ordinal : 0;
    probe_arguments(name + 1, features);
    printf("%s ", get_tok_str(caller->v, NULL));
    printf("%s", get_tok_str(*name, NULL));
    for (i = 0; i < WT_FEATURE_COUNT; i++)
        printf(" %d", features[i]);
    printf(" %d\n", wt_should_inline(features));
}

static int probe_is_call(const int *t)
{
    return t[0] >= TOK_UIDENT && t[1] == '(' && t[-1] != '.' && t[-1] != TOK_ARROW;
}

static void probe_body(Sym *function, TokenString *body)
{
    int counts[WT_FEATURE_COUNT] = {0}, length = 0, *t;
    int *tokens = tcc_mallocz(body->len * sizeof(int));

    if (tok_ident > PROBE_MAX_NAMES)
        tcc_error("too many names for the probe");
    unget_tok(0);
    begin_macro(body, 0);
    for (next(); tok != TOK_EOF; next())
        tokens[length++] = tok;
    end_macro();
    next();

    probe_definitions++;
    counts[WT_TOKENS_BODY_LENGTH] = length;
    for (t = tokens; *t; t++) {
        if (probe_class(*t) >= 0)
            counts[probe_class(*t)]++;
        counts[WT_TOKENS_BODY_CALLS] += t[0] >= TOK_UIDENT && t[1] == '(';
        if (probe_is_call(t))
            probe_call(function, t);
    }
    for (t = tokens; *t && (function->type.t & VT_INLINE); t++)
        if (probe_is_call(t))
            probe_functions[*t].calls_so_far--;
    memcpy(probe_functions[function->v].counts, counts, sizeof counts);
    probe_functions[function->v].ordinal = probe_definitions;
    tcc_free(tokens);
}

/* Stands in for compiling the body of `function`, which starts at the current token. */
static void probe_definition(Sym *function)
{
    TokenString *body;

    skip_or_save_block(&body);
    probe_body(function, body);
}
