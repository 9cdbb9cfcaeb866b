// Finds each function's tokens, and reads from its tree what is safe to do with it.

#define WT_MAX_FRAME 256

struct wt_body {
  struct wt_function *function;
  struct wt_body *earlier;
  Obj *obj;
  Node *tree; // As parsed. Every copy is made from this.
  bool is_inspected, is_sealed, moves_stack, is_referenced, is_kept;
};

typedef struct {
  Obj *obj;
  bool escapes, is_changed, is_used_in_loop;
  int uses;
  // What stands for it in the copy being made: an expression, or else a variable.
  Node *value;
  Obj *copy;
} WtVariable;

static HashMap wt_functions, wt_variables, wt_names_in_data;

// The unit's tokens, ending with a zeroed one, and the record for each that is a name.
static struct wt_token *wt_tokens;
static struct wt_function **wt_names;

static void *wt_allocate(size_t bytes) {
  void *memory = calloc(1, bytes);
  if (!memory)
    error("out of memory while inlining");
  return memory;
}

static struct wt_function *wt_function_named(char *name, int length) {
  struct wt_function *function = hashmap_get2(&wt_functions, name, length);
  if (!function) {
    function = wt_new_function(strndup(name, length));
    hashmap_put2(&wt_functions, name, length, function);
  }
  return function;
}

static struct wt_function *wt_function_of(const struct wt_token *name) {
  return wt_names[name - wt_tokens];
}

static int wt_traits_of(const struct wt_token *name) {
  return wt_function_of(name)->traits;
}

static WtVariable *wt_variable(Obj *obj) {
  WtVariable *variable = hashmap_get2(&wt_variables, (char *)&obj, sizeof(obj));
  if (!variable) {
    variable = wt_allocate(sizeof(WtVariable));
    variable->obj = obj;
    hashmap_put2(&wt_variables, (char *)&variable->obj, sizeof(obj), variable);
  }
  return variable;
}

static int wt_token_kind(Token *tok) {
  static HashMap kinds;
  if (tok->kind == TK_NUM || tok->kind == TK_STR)
    return WT_LITERAL;
  if (tok->kind == TK_IDENT)
    return equal(tok, "_Generic") || equal(tok, "__asm__") ? WT_OTHER : WT_NAME;

  size_t kind = (size_t)hashmap_get2(&kinds, tok->loc, tok->len);
  if (!kind) {
    kind = wt_kind_of(tok->loc, tok->len);
    hashmap_put2(&kinds, tok->loc, tok->len, (void *)kind);
  }
  return kind;
}

// A keyword's `code` is the trait that it gives.
static void wt_note_tokens(Token *first) {
  size_t count = 1;
  for (Token *tok = first; tok->kind != TK_EOF; tok = tok->next)
    count++;
  wt_tokens = wt_allocate(count * sizeof(*wt_tokens));
  wt_names = wt_allocate(count * sizeof(*wt_names));

  struct wt_token *token = wt_tokens;
  for (Token *tok = first; tok->kind != TK_EOF; tok = tok->next, token++) {
    token->kind = wt_token_kind(tok);
    token->place = (size_t)tok;
    if (token->kind == WT_NAME)
      wt_names[token - wt_tokens] = wt_function_named(tok->loc, tok->len);
    if (token->kind == WT_NAME || token->kind == WT_OTHER)
      token->code = equal(tok, "static") * WT_STATIC | equal(tok, "inline") * WT_INLINE |
                    equal(tok, "_Noreturn") * WT_NORETURN;
  }
}

// Returns the body's closing brace.
static struct wt_token *wt_read_definition(struct wt_function *function, int traits,
                                           struct wt_token *open) {
  struct wt_token *close = open;
  for (int depth = 1; depth;)
    depth += wt_nesting_change((++close)->kind);
  wt_read_body(function, function->traits | traits, open, close + 1 - open);
  return close;
}

// Returns the last definition, which links to the others.
static struct wt_body *wt_read_unit(Obj *prog) {
  HashMap by_first_token = {};
  for (Obj *obj = prog; obj; obj = obj->next) {
    if (obj->is_function && obj->body)
      hashmap_put2(&by_first_token, (char *)&obj->body->tok, sizeof(Token *), obj);
    for (Relocation *rel = obj->rel; rel; rel = rel->next)
      hashmap_put(&wt_names_in_data, *rel->label, rel);
  }

  struct wt_body *last = NULL;
  int traits = 0, depth = 0;
  for (struct wt_token *token = wt_tokens; token->kind; token++) {
    Obj *obj = NULL;
    if (token->kind == WT_BRACE)
      obj = hashmap_get2(&by_first_token, (char *)&token[1].place, sizeof(Token *));

    if (obj) {
      struct wt_body *body = wt_allocate(sizeof(*body));
      body->function = wt_function_named(obj->name, strlen(obj->name));
      body->function->body = body;
      body->obj = obj;
      body->tree = obj->body;
      body->earlier = last;
      last = body;
      token = wt_read_definition(body->function, traits, token);
      traits = 0;
    } else if ((depth += wt_nesting_change(token->kind)) == 0) {
      traits = token->kind == WT_SEMICOLON ? 0 : traits | token->code;
      if (token->kind == WT_NAME && token[1].kind == WT_PARENTHESIS)
        wt_function_of(token)->traits |= traits;
    }
  }
  return last;
}

// chibicc parses `a += b` and `a++` as `tmp = &a, *tmp = *tmp + b`. Returns that `&a`.
static Node *wt_updated_address(Node *node) {
  if (node->kind != ND_COMMA || node->lhs->kind != ND_ASSIGN || node->rhs->kind != ND_ASSIGN)
    return NULL;
  Node *temporary = node->lhs->lhs, *address = node->lhs->rhs;
  if (temporary->kind != ND_VAR || *temporary->var->name || address->kind != ND_CAST)
    return NULL;
  return address->lhs->kind == ND_ADDR ? address->lhs : NULL;
}

// The local variable that an assignment or `&` applies to.
static Obj *wt_target_of(Node *node) {
  if (node->kind != ND_ASSIGN && node->kind != ND_ADDR)
    return NULL;
  for (node = node->lhs; node->kind == ND_COMMA;)
    node = node->rhs;
  return node->kind == ND_VAR && node->var->is_local ? node->var : NULL;
}

// A fork's own kinds of node may have children that a copy would miss.
static bool wt_is_copyable(NodeKind kind) {
  switch (kind) {
  case ND_NULL_EXPR: case ND_ADD: case ND_SUB: case ND_MUL: case ND_DIV: case ND_NEG: case ND_MOD:
  case ND_BITAND: case ND_BITOR: case ND_BITXOR: case ND_SHL: case ND_SHR: case ND_EQ: case ND_NE:
  case ND_LT: case ND_LE: case ND_ASSIGN: case ND_COND: case ND_COMMA: case ND_MEMBER: case ND_ADDR:
  case ND_DEREF: case ND_NOT: case ND_BITNOT: case ND_LOGAND: case ND_LOGOR: case ND_RETURN:
  case ND_IF: case ND_FOR: case ND_DO: case ND_SWITCH: case ND_CASE: case ND_BLOCK: case ND_GOTO:
  case ND_GOTO_EXPR: case ND_LABEL: case ND_LABEL_VAL: case ND_FUNCALL: case ND_EXPR_STMT:
  case ND_STMT_EXPR: case ND_VAR: case ND_VLA_PTR: case ND_NUM: case ND_CAST: case ND_MEMZERO:
  case ND_CAS: case ND_EXCH:
    return true;
  default:
    return false;
  }
}

// As gen_addr decides it, which is only after inlining.
static bool wt_is_lvalue(Node *node) {
  switch (node->kind) {
  case ND_VAR: case ND_DEREF: case ND_VLA_PTR: return true;
  case ND_COMMA: return wt_is_lvalue(node->rhs);
  case ND_MEMBER: return wt_is_lvalue(node->lhs);
  case ND_FUNCALL: return node->ret_buffer != NULL;
  case ND_ASSIGN: case ND_COND:
    return node->ty && (node->ty->kind == TY_STRUCT || node->ty->kind == TY_UNION);
  default: return false;
  }
}

// Whether codegen will report it. The function then stays as parsed, so that it still does.
static bool wt_is_invalid(Node *node) {
  switch (node->kind) {
  case ND_ASSIGN: case ND_ADDR: case ND_MEMBER:
    return !wt_is_lvalue(node->lhs);
  case ND_MOD: case ND_BITAND: case ND_BITOR: case ND_BITXOR: case ND_SHL: case ND_SHR:
    return node->lhs->ty && is_flonum(node->lhs->ty);
  default:
    return false;
  }
}

static bool wt_is_goto(Node *node, void *unused) {
  return node->kind == ND_GOTO || node->kind == ND_GOTO_EXPR || node->kind == ND_LABEL;
}

static bool wt_is_jump(Node *node, void *unused) {
  return node->kind == ND_RETURN || wt_is_goto(node, NULL);
}

static bool wt_mark_repeated(Node *node, void *unused) {
  if (node->kind == ND_VAR && node->var->is_local)
    wt_variable(node->var)->is_used_in_loop = true;
  return false;
}

typedef struct {
  struct wt_body *body;
  Node *updated_address;
} WtInspection;

static bool wt_inspect_node(Node *node, void *argument) {
  WtInspection *inspection = argument;
  const char **refusal = &inspection->body->function->refusal;
  Obj *target = wt_target_of(node);

  if (wt_updated_address(node))
    inspection->updated_address = wt_updated_address(node);
  if (target) {
    wt_variable(target)->is_changed = true;
    wt_variable(target)->escapes |= node->kind == ND_ADDR && node != inspection->updated_address;
  }
  if (!wt_is_copyable(node->kind)) {
    inspection->body->is_sealed = true;
    *refusal = "it has inline assembly";
  } else if (wt_is_invalid(node)) {
    inspection->body->is_sealed = true;
    *refusal = "it is not valid";
  }

  switch (node->kind) {
  case ND_VAR:
    if (node->var->is_local)
      wt_variable(node->var)->uses++;
    else if (!strcmp(node->var->name, "alloca"))
      inspection->body->moves_stack = true;
    break;
  case ND_FOR:
  case ND_DO:
    if (!*refusal)
      wt_any(node, wt_mark_repeated, NULL);
    break;
  case ND_VLA_PTR:
    *refusal = "it has a variable-length array";
    break;
  case ND_LABEL:
    if (!hashmap_get(&wt_names_in_data, node->unique_label))
      break;
    // fallthrough
  case ND_GOTO_EXPR:
  case ND_LABEL_VAL:
    *refusal = "it has a computed goto";
    break;
  case ND_STMT_EXPR:
    // That would leave operands on the stack, which only a real return clears.
    if (wt_any(node, wt_is_jump, NULL))
      *refusal = "it jumps within an expression";
    inspection->body->moves_stack |= wt_any(node, wt_is_goto, NULL);
    break;
  default:
    break;
  }
  return false;
}

static void wt_inspect(struct wt_body *body) {
  if (body->is_inspected)
    return;
  body->is_inspected = true;

  WtInspection inspection = {body};
  wt_any(body->tree, wt_inspect_node, &inspection);

  Obj *obj = body->obj;
  const char **refusal = &body->function->refusal;
  bool is_scalar = obj->ty->return_ty->kind == TY_VOID || wt_is_scalar(obj->ty->return_ty);
  int parameters = 0, frame = 0;
  for (Obj *parameter = obj->params; parameter; parameter = parameter->next, parameters++)
    is_scalar &= wt_is_scalar(parameter->ty);
  for (Obj *local = obj->locals; local; local = local->next)
    if (local != obj->va_area && (*local->name || !wt_is_scalar(local->ty)))
      frame += local->ty->size;

  if (frame > WT_MAX_FRAME)
    *refusal = "its frame is too large";
  if (parameters > WT_MAX_PARAMETERS)
    *refusal = "it has too many parameters";
  if (!is_scalar)
    *refusal = "it takes or returns a struct or long double";
  // chibicc takes `()` for `(...)`.
  if (obj->va_area && (parameters || wt_variable(obj->va_area)->uses))
    *refusal = "it is variadic";
  if (body->function->traits & WT_NORETURN)
    *refusal = "an attribute forbids it";
}
