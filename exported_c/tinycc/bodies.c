/* Records function bodies as tokens, and reads from them what is safe to do with each. */

/* A list that lives as long as the unit. */
struct wt_pair {
    struct wt_pair *next;
    int key, value;
};

struct wt_body {
    struct wt_function *function;
    struct wt_body *next_waiting;
    Sym *symbol, *signature;
    const char *filename;
    int *text;
    struct wt_pair *packings;  /* From which place each #pragma pack holds, last first. */
    struct wt_pair *strings;   /* Offsets and sizes of its string literals. */
    struct wt_pair *addressed; /* Names that may have their address taken. */
    unsigned changed;          /* A bit for each parameter that may be written to. */
    int parameter_count, parameters[WT_MAX_PARAMETERS];
    /* Opaque: it has lvalues that tokens do not show. Checked: its warnings have been given. */
    char is_opaque, has_jumps, has_floats, is_checked, is_waiting;
};

static struct wt_store {
    void **blocks;
    int block_count;
    char *block;
    size_t free_bytes;
    struct wt_function **functions;
    struct wt_token *tokens;
    int function_capacity, token_capacity;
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

static void wt_note_write(struct wt_body *body, int name)
{
    int i;

    for (i = 0; i < body->parameter_count; i++)
        body->changed |= (body->parameters[i] == name) << i;
}

/* The variable that a prefix operator applies to, or 0 if it is something reached through one. */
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

    while (name->code == ')')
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

static int wt_has_variable_bound(const struct wt_token *token, const struct wt_token *end)
{
    const Sym *symbol;
    int depth = 0;

    for (; token < end && (depth += wt_nesting_change(token->kind)); token++) {
        symbol = sym_find(token->code);
        if (token->kind == WT_NAME
            && !(symbol && (IS_ENUM_VAL(symbol->type.t) || (symbol->type.t & VT_TYPEDEF))))
            return 1;
    }
    return 0;
}

static const Sym *wt_typedef_named(const struct wt_token *token)
{
    const Sym *symbol = token->kind == WT_NAME ? sym_find(token->code) : NULL;

    return symbol && (symbol->type.t & VT_TYPEDEF) ? symbol : NULL;
}

/* What is needed of any function that calls another. */
static void wt_inspect_as_caller(struct wt_body *body, const struct wt_token *token, int count)
{
    enum { WT_ADDRESS = 1, WT_FLOAT, WT_OPAQUE, WT_LAST = TOK_builtin_choose_expr + 1 };
    static const char meanings[WT_LAST + 1] = {
        ['&'] = WT_ADDRESS,
        [TOK_FLOAT] = WT_FLOAT, [TOK_DOUBLE] = WT_FLOAT,
        [TOK_CFLOAT] = WT_FLOAT, [TOK_CDOUBLE] = WT_FLOAT, [TOK_CLDOUBLE] = WT_FLOAT,
        [TOK_TYPEOF1] = WT_FLOAT, [TOK_TYPEOF2] = WT_FLOAT, [TOK_TYPEOF3] = WT_FLOAT,
        [TOK_ASM1] = WT_OPAQUE, [TOK_ASM2] = WT_OPAQUE, [TOK_ASM3] = WT_OPAQUE,
        [TOK_GENERIC] = WT_OPAQUE, [TOK_builtin_choose_expr] = WT_OPAQUE
    };
    const struct wt_token *end = token + count;
    const Sym *type;

    for (token++; token < end; token++) {
        int meaning = meanings[token->code < WT_LAST ? token->code : WT_LAST];

        body->has_floats |= meaning == WT_FLOAT;
        body->is_opaque |= meaning == WT_OPAQUE;
        if (meaning == WT_ADDRESS)
            wt_note_address(body, token);
        if (((token->code == ')') & (token[-1].kind == WT_NAME))
            && (type = wt_typedef_named(token - 1)))
            body->has_floats |= is_float(type->type.t);
    }
}

/* Notes what one token of a possible callee says. Returns whether it is part of a type. */
static int wt_inspect_token(struct wt_body *body, const struct wt_token *token)
{
    const char **refusal = &body->function->refusal;

    switch (token->code) {
    case TOK_STRUCT: case TOK_UNION: case TOK_ENUM:
        if (token[1].kind == WT_NAME && token[2].code != '{' && !struct_find(token[1].code))
            *refusal = "it uses a tag that is not yet defined";
        return 1;
    case TOK_VOID: case TOK_BOOL: case TOK_CHAR: case TOK_SHORT: case TOK_INT: case TOK_LONG:
    case TOK_UNSIGNED: case TOK_SIGNED1: case TOK_SIGNED2: case TOK_SIGNED3: case TOK_FLOAT:
    case TOK_DOUBLE: case TOK_TYPEOF1: case TOK_TYPEOF2: case TOK_TYPEOF3:
        return 1;
    case TOK_INC: case TOK_DEC:
        wt_note_write(body, wt_operand_after(token));
        break;
    case TOK_GOTO:
        if (token[1].code == '*')
            *refusal = "it has a computed goto";
        /* fall through */
    case TOK_IF: case TOK_FOR: case TOK_WHILE: case TOK_SWITCH:
        body->has_jumps = 1;
        break;
    case TOK_STATIC:
        *refusal = "it has a static local";
        break;
    case TOK_TYPEDEF: case TOK_EXTERN: case TOK_LABEL:
        *refusal = "it declares a type, an external name or a local label";
        break;
    case TOK_CLEANUP1: case TOK_CLEANUP2:
        if (token[1].code == '(' && (token[-1].code == '(' || token[-1].code == ','))
            *refusal = "it has a cleanup";
        break;
    case TOK_ASM1: case TOK_ASM2: case TOK_ASM3:
        *refusal = "it has inline assembly";
        break;
    }
    return wt_typedef_named(token) && token[-1].kind != WT_MEMBER;
}

static void wt_inspect_as_callee(struct wt_body *body, const struct wt_token *token, int count)
{
    const struct wt_token *end = token + count;
    /* The depth of the declarator being read, and of the one whose initialiser is; or 0. */
    int depth = 0, declarator = 0, initialiser = 0;

    for (; token < end; token++) {
        depth += wt_nesting_change(token->kind);
        if (wt_inspect_token(body, token) && !declarator)
            declarator = depth;
        if (token->kind == WT_ASSIGNMENT) {
            wt_note_write(body, wt_operand_before(token));
            initialiser = declarator ? declarator : initialiser;
            declarator = 0;
        } else if (token->code == ';')
            declarator = initialiser = 0;
        else if (token->code == ',' && depth == initialiser)
            declarator = depth;
        else if (depth < declarator)
            declarator = 0;
        else if (token->code == '[' && declarator && wt_has_variable_bound(token, end))
            body->function->refusal = "it has a variable-length array";
    }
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

static struct wt_body *wt_read_definition(Sym *symbol)
{
    struct wt_body *body = wt_allocate(sizeof *body);
    struct wt_function *function = wt_function_named(symbol->v);
    int count = wt_record(body);

    function->body = body;
    body->function = function;
    body->symbol = symbol;
    body->signature = symbol->type.ref;
    function->refusal = wt_inspect_signature(body);
    wt_read_body(function, wt_symbol_traits(symbol), wt_store.tokens, count);
    if (!function->refusal)
        wt_inspect_as_callee(body, wt_store.tokens, count);
    if (!function->refusal || function->site_count)
        wt_inspect_as_caller(body, wt_store.tokens, count);
    return body;
}
