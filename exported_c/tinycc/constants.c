/* Finds the expressions in which a variable or a call may become a constant unnoticed.
 *
 * TinyCC takes whatever it can fold for a constant of the language: the size of a fixed array, a
 * null pointer, a yes from __builtin_constant_p. It also types and rounds some constants, and
 * comparisons still in the flags, unlike other values. So inlining brings neither into an
 * expression unless that is plain: integer and pointer operators and calls, and nothing else.
 */

static const Sym *wt_typedef_named(const struct wt_token *token)
{
    const Sym *symbol = token->kind == WT_NAME ? sym_find(token->code) : NULL;

    return symbol && (symbol->type.t & VT_TYPEDEF) && token[-1].kind != WT_MEMBER ? symbol : NULL;
}

static int wt_starts_type(const struct wt_token *token)
{
    switch (token->code) {
    case TOK_VOID: case TOK_BOOL: case TOK_CHAR: case TOK_SHORT: case TOK_INT: case TOK_LONG:
    case TOK_UNSIGNED: case TOK_SIGNED1: case TOK_SIGNED2: case TOK_SIGNED3:
    case TOK_CONST1: case TOK_CONST2: case TOK_CONST3: case TOK_VOLATILE1: case TOK_VOLATILE2:
    case TOK_VOLATILE3: case TOK_REGISTER: case TOK_AUTO: case TOK_STATIC: case TOK_RESTRICT1:
    case TOK_RESTRICT2: case TOK_RESTRICT3:
        return 1;
    }
    return wt_is_tag_keyword(token->code) || wt_typedef_named(token);
}

static int wt_is_plain(const struct wt_token *first, const struct wt_token *end)
{
    const struct wt_token *token;
    int depth = 0, has_type = 0, has_sizeof = 0, logicals = 0, has_inner_logical = 0;

    for (token = first; token < end; token++) {
        depth += wt_nesting_change(token->kind);
        switch (token->code) {
        case '?': case '{': case TOK_FLOAT: case TOK_DOUBLE: case TOK_CFLOAT: case TOK_CDOUBLE:
        case TOK_CLDOUBLE: case TOK___NAN__: case TOK___SNAN__: case TOK___INF__: case TOK_TYPEOF1:
        case TOK_TYPEOF2: case TOK_TYPEOF3: case TOK_builtin_constant_p: case TOK_GENERIC:
        case TOK_builtin_choose_expr: case TOK_EXTENSION: case TOK_ATTRIBUTE1: case TOK_ATTRIBUTE2:
        case TOK_ALIGNAS: case TOK_ASM1: case TOK_ASM2: case TOK_ASM3:
            return 0;
        case '=':
            /* Its value is used, and that is a cast. */
            if (depth)
                return 0;
            break;
        case TOK_LAND: case TOK_LOR:
            logicals++;
            has_inner_logical |= depth > 0;
            break;
        case TOK_SIZEOF: case TOK_ALIGNOF1: case TOK_ALIGNOF2: case TOK_ALIGNOF3:
            has_sizeof = 1;
            break;
        case '[':
            if (has_type)
                return 0;
            break;
        default:
            if (!wt_starts_type(token))
                break;
            if (token > first && token[-1].code == '(' && token[-2].code != TOK_SIZEOF)
                return 0;
            has_type = 1;
        }
    }
    /* Where `(a || 0) && b` is not evaluated, TinyCC takes the statements after it for dead. */
    return !has_inner_logical || logicals + has_sizeof < 3;
}

static int wt_opens_header(const struct wt_token *token)
{
    int before = token[-1].code;

    return token->code == '('
        && (before == TOK_IF || before == TOK_WHILE || before == TOK_FOR || before == TOK_SWITCH);
}

/* The token that ends the full expression or declaration that starts here. */
static const struct wt_token *wt_expression_end(const struct wt_token *first,
                                                const struct wt_token *end)
{
    const struct wt_token *token;
    int depth = 0, opens_block;

    for (token = first; token < end; token++) {
        opens_block = token->code == '{'
            && (token == first || token[-1].code == TOK_ELSE || token[-1].code == TOK_DO
                || token[-1].code == ':');
        if (!depth && (opens_block || token->code == ';' || token->kind == WT_CLOSER
                       || wt_opens_header(token)))
            break;
        depth += wt_nesting_change(token->kind);
    }
    return token;
}

/* Marks the calls in plain expressions, and the parameters in the others. */
static void wt_find_plain_expressions(struct wt_body *body, const struct wt_token *token, int count)
{
    const struct wt_token *last = token + count - 1, *end;
    struct wt_function *function = body->function;
    int site = 0, is_plain;

    for (token++; token < last; token = end + 1) {
        end = wt_expression_end(token, last);
        /* A local typedef is not in the symbol table yet, so its casts cannot be seen. */
        is_plain = !body->has_typedef && wt_is_plain(token, end);
        for (; site < function->site_count && function->sites[site].place < end->place; site++)
            function->sites[site].mark = is_plain;
        for (; !is_plain && !function->refusal && token < end; token++)
            body->exposed |= wt_parameter_bit(body, token->code);
    }
}
