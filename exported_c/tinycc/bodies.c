/* Records function bodies as tokens, and reads from them what is safe to do with each. */

/* A list that lives as long as the unit. */
struct wt_pair {
    struct wt_pair *next;
    int key, value;
};

struct wt_body {
    struct wt_function *function;
    Sym *symbol, *signature;
    const char *filename;
    int *text;
    struct wt_pair *packings;  /* From which place each #pragma pack holds, last first. */
    struct wt_pair *strings;   /* The number of each string literal, and its offset. */
    struct wt_pair *addressed; /* Names that may have their address taken. */
    struct wt_pair *names;     /* Names that a later declaration could change, and their use. */
    uint64_t meaning;          /* Of those names, where it was defined. */
    /* A bit for each parameter: it may be written to; a constant in its place might show. */
    unsigned changed, exposed;
    int parameter_count, parameters[WT_MAX_PARAMETERS];
    int start, end; /* Of its own code. */
    /* Late: declared inline, so TinyCC compiles it at the end of the unit, if it is used.
     * Opaque: it has lvalues that tokens do not show. */
    char is_late, is_opaque, has_goto, has_typedef, defines_tag, is_dropped;
};

static struct wt_store {
    void **blocks;
    int block_count;
    char *block;
    size_t free_bytes;
    struct wt_function **functions;
    struct wt_token *tokens;
    struct wt_body **bodies; /* In source order. */
    int function_capacity, token_capacity, body_count, has_assembly;
    TokenString text;
    const char *filename;
} wt_store;

static void *wt_allocate(size_t bytes)
{
    bytes = (bytes + 7) & ~(size_t)7;
    if (bytes > wt_store.free_bytes) {
        wt_store.free_bytes = bytes + 16384;
        wt_store.block = tcc_mallocz(wt_store.free_bytes);
        dynarray_add(&wt_store.blocks, &wt_store.block_count, wt_store.block);
    }
    wt_store.free_bytes -= bytes;
    return wt_store.block + wt_store.free_bytes;
}

static void wt_free_store(void)
{
    dynarray_reset(&wt_store.blocks, &wt_store.block_count);
    tcc_free(wt_store.functions);
    tcc_free(wt_store.tokens);
    tcc_free(wt_store.bodies);
    if (wt_store.text.str)
        tok_str_free_str(wt_store.text.str);
    memset(&wt_store, 0, sizeof wt_store);
}

static void wt_prepend(struct wt_pair **list, int key, int value)
{
    struct wt_pair *pair = wt_allocate(sizeof *pair);

    pair->next = *list;
    pair->key = key;
    pair->value = value;
    *list = pair;
}

static struct wt_function *wt_function_named(int name)
{
    int known = wt_store.function_capacity;

    if (name >= known) {
        wt_store.function_capacity = 2 * tok_ident;
        wt_store.functions = tcc_realloc(wt_store.functions, 2 * tok_ident * sizeof(void *));
        memset(wt_store.functions + known, 0, (2 * tok_ident - known) * sizeof(void *));
    }
    if (!wt_store.functions[name])
        wt_store.functions[name] = wt_new_function(get_tok_str(name, NULL));
    return wt_store.functions[name];
}

static struct wt_function *wt_function_of(const struct wt_token *name)
{
    return wt_function_named(name->code);
}

static int wt_symbol_traits(const Sym *symbol)
{
    if (!symbol || (symbol->type.t & VT_BTYPE) != VT_FUNC)
        return 0;
    return (symbol->type.t & VT_STATIC ? WT_STATIC : 0)
        | (symbol->type.t & VT_INLINE ? WT_INLINE : 0)
        | (symbol->type.ref->f.func_alwinl ? WT_ALWAYS_INLINE : 0)
        | (symbol->type.ref->f.func_noreturn ? WT_NORETURN : 0);
}

static int wt_traits_of(const struct wt_token *name)
{
    return wt_symbol_traits(sym_find(name->code));
}

static int wt_current_kind(void)
{
    static char kinds[TOK_UIDENT];
    const char *spelling;

    if (tok >= TOK_UIDENT)
        return WT_NAME;
    if (!kinds[tok]) {
        spelling = get_tok_str(tok, &tokc);
        kinds[tok] = TOK_HAS_VALUE(tok) ? WT_LITERAL : wt_kind_of(spelling, strlen(spelling));
    }
    return kinds[tok];
}

static const char *wt_current_filename(void)
{
    if (!wt_store.filename || strcmp(wt_store.filename, file->filename))
        wt_store.filename = strcpy(wt_allocate(strlen(file->filename) + 1), file->filename);
    return wt_store.filename;
}

/* Reads from the current `{` to its `}`, and no further. Returns the number of tokens. */
static int wt_record(struct wt_body *body)
{
    TokenString *text = &wt_store.text;
    struct wt_token *token;
    int count = 0, depth = 0, packing = -1;

    text->len = 0;
    text->last_line_num = -1;
    for (;; next()) {
        if (tok == TOK_EOF)
            tcc_error("unexpected end of file");
        if (count == wt_store.token_capacity) {
            wt_store.token_capacity = 2 * count + 1024;
            wt_store.tokens = tcc_realloc(wt_store.tokens, wt_store.token_capacity * sizeof *token);
        }
        if (packing != *tcc_state->pack_stack_ptr)
            wt_prepend(&body->packings, text->len, packing = *tcc_state->pack_stack_ptr);
        if (TOK_HAS_VALUE(tok) || file->line_num != text->last_line_num
            || text->len == text->allocated_len)
            tok_str_add_tok(text);
        else
            text->str[text->len++] = tok;
        token = &wt_store.tokens[count++];
        token->kind = wt_current_kind();
        token->code = tok;
        token->place = text->len;
        if (!(depth += (tok == '{') - (tok == '}')))
            break;
    }
    tok_str_add(text, TOK_EOF);
    tok_str_add(text, 0);
    body->text = text->str;
    body->filename = wt_current_filename();
    return count;
}

/* Until this, the next recording would overwrite it. */
static void wt_keep_recording(struct wt_body *body)
{
    size_t bytes = wt_store.text.len * sizeof(int);

    body->text = memcpy(wt_allocate(bytes), body->text, bytes);
}

static unsigned wt_parameter_bit(const struct wt_body *body, int name)
{
    int i;

    for (i = 0; i < body->parameter_count; i++)
        if (body->parameters[i] == name)
            return 1u << i;
    return 0;
}

static void wt_note_write(struct wt_body *body, int name)
{
    body->changed |= wt_parameter_bit(body, name);
}

/* The variable that a prefix operator applies to, or 0 if it is something reached through one.
 * TinyCC has odder lvalues than these, which wt_check_lvalue and wt_check_address catch. */
static int wt_operand_after(const struct wt_token *token)
{
    const struct wt_token *name;
    int open = 0;

    for (name = token + 1; name->code == '(' || name->code == TOK_EXTENSION; name++)
        open += name->code == '(';
    if (name->kind != WT_NAME)
        return 0;
    for (token = name + 1; open && token->code == ')'; token++)
        open--;
    return token->kind == WT_MEMBER || token->code == '[' ? 0 : name->code;
}

/* The same for an assignment or a postfix operator. */
static int wt_operand_before(const struct wt_token *token)
{
    int is_postfix = token->code == TOK_INC || token->code == TOK_DEC;
    const struct wt_token *name = token - 1;

    while (name->code == ')' || name->code == '}' || name->code == ';')
        name--;
    if (name->kind != WT_NAME || name[-1].kind == WT_MEMBER)
        return 0;
    return name[-1].code == '*' && !is_postfix ? 0 : name->code;
}

static void wt_note_address(struct wt_body *body, const struct wt_token *ampersand)
{
    const struct wt_token *before = ampersand - 1;
    int is_binary = before->kind == WT_NAME || before->kind == WT_LITERAL || before->code == ']';
    int name = is_binary ? 0 : wt_operand_after(ampersand);

    if (name) {
        wt_prepend(&body->addressed, name, 0);
        wt_note_write(body, name);
    }
}

static int wt_is_addressed(const struct wt_body *body, int name)
{
    const struct wt_pair *pair = body->addressed;

    while (pair && pair->key != name)
        pair = pair->next;
    return pair || body->is_opaque;
}

static int wt_is_tag_keyword(int code)
{
    return code == TOK_STRUCT || code == TOK_UNION || code == TOK_ENUM;
}

/* Notes what one token says of its body. Returns a reason never to inline that, if it is one. */
static const char *wt_inspect_token(struct wt_body *body, const struct wt_token *token)
{
    if (token->kind == WT_ASSIGNMENT)
        wt_note_write(body, wt_operand_before(token));
    switch (token->code) {
    case '&':
        wt_note_address(body, token);
        break;
    case TOK_INC: case TOK_DEC:
        wt_note_write(body, wt_operand_after(token));
        break;
    case TOK_STRUCT: case TOK_UNION: case TOK_ENUM:
        if (token[1].kind != WT_NAME || token[2].code == '{')
            body->defines_tag = 1;
        else if (!struct_find(token[1].code))
            return "it uses a tag that is not yet defined";
        break;
    case TOK_GOTO:
        body->has_goto = 1;
        return token[1].code == '*' ? "it has a computed goto" : NULL;
    case TOK_STATIC:
        return "it has a static local";
    case TOK_TYPEDEF:
        body->has_typedef = 1;
        /* fall through */
    case TOK_EXTERN: case TOK_LABEL:
        return "it declares a type, an external name or a local label";
    case TOK_CLEANUP1: case TOK_CLEANUP2:
        if (token[1].code == '(' && (token[-1].code == '(' || token[-1].code == ','))
            return "it has a cleanup";
        break;
    case TOK_GENERIC: case TOK_builtin_choose_expr:
        body->is_opaque = 1;
        break;
    case TOK_ASM1: case TOK_ASM2: case TOK_ASM3:
        body->is_opaque = 1;
        return "it has inline assembly";
    }
    return NULL;
}

static void wt_inspect_tokens(struct wt_body *body, const struct wt_token *token, int count)
{
    const struct wt_token *end = token + count;
    const char *refusal;

    for (token++; token < end; token++)
        if ((refusal = wt_inspect_token(body, token)) && !body->function->refusal)
            body->function->refusal = refusal;
}

static int wt_fits_one_register(const CType *type)
{
    return (type->t & VT_BTYPE) != VT_STRUCT && (type->t & VT_BTYPE) != VT_LDOUBLE;
}

static const char *wt_inspect_signature(struct wt_body *body)
{
    const Sym *parameter, *signature = body->signature;
    int is_scalar = wt_fits_one_register(&signature->type);

    for (parameter = signature->next; parameter; parameter = parameter->next) {
        if (body->parameter_count == WT_MAX_PARAMETERS)
            return "it has too many parameters";
        body->parameters[body->parameter_count++] = parameter->v & ~SYM_FIELD;
        is_scalar &= wt_fits_one_register(&parameter->type);
    }
    if (signature->f.func_type == FUNC_ELLIPSIS)
        return "it is variadic";
    if (signature->f.func_type == FUNC_OLD && signature->next)
        return "it has no prototype";
    return is_scalar ? NULL : "it takes or returns a struct or long double";
}

/* Leaves its tokens in wt_store. */
static struct wt_body *wt_read_definition(Sym *symbol)
{
    struct wt_body *body = wt_allocate(sizeof *body);
    struct wt_function *function = wt_function_named(symbol->v);
    int count = wt_record(body);

    dynarray_add(&wt_store.bodies, &wt_store.body_count, body);
    function->body = body;
    body->function = function;
    body->symbol = symbol;
    body->signature = symbol->type.ref;
    body->is_late = !!(symbol->type.t & VT_INLINE);
    function->refusal = wt_inspect_signature(body);
    wt_read_body(function, wt_symbol_traits(symbol), wt_store.tokens, count);
    return body;
}
