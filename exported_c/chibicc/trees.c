// Builds, searches and folds chibicc's syntax trees.

#define WT_CHILD_COUNT 10

typedef bool WtTest(Node *node, void *argument);

// In the source's order, but for `cond` in do-while. Statement and argument lists are apart.
static Node **wt_child(Node *node, int index) {
  switch (index) {
  case 0: return &node->init;
  case 1: return &node->cond;
  case 2: return &node->inc;
  case 3: return &node->then;
  case 4: return &node->els;
  case 5: return &node->lhs;
  case 6: return &node->rhs;
  case 7: return &node->cas_addr;
  case 8: return &node->cas_old;
  default: return &node->cas_new;
  }
}

static bool wt_any(Node *node, WtTest *test, void *argument) {
  if (test(node, argument))
    return true;
  for (int i = 0; i < WT_CHILD_COUNT; i++) {
    Node *child = *wt_child(node, i);
    if (child && wt_any(child, test, argument))
      return true;
  }
  for (Node *item = node->body ? node->body : node->args; item; item = item->next)
    if (wt_any(item, test, argument))
      return true;
  return false;
}

static Node *wt_node(NodeKind kind, Type *ty, Node *lhs, Token *tok) {
  Node *node = wt_allocate(sizeof(Node));
  node->kind = kind;
  node->ty = ty;
  node->lhs = lhs;
  node->tok = tok;
  return node;
}

static Node *wt_duplicate(Node *node) {
  Node *copy = memcpy(wt_allocate(sizeof(Node)), node, sizeof(Node));
  copy->next = NULL;
  return copy;
}

static Node *wt_assignment(Node *target, Node *value) {
  Node *node = wt_node(ND_ASSIGN, target->ty, target, value->tok);
  node->rhs = value;
  return node;
}

static bool wt_is_word(Type *ty) {
  return ty && (is_integer(ty) || ty->kind == TY_PTR);
}

static bool wt_is_scalar(Type *ty) {
  return ty && (wt_is_word(ty) || ty->kind == TY_FLOAT || ty->kind == TY_DOUBLE);
}

static bool wt_is_constant(Node *node) {
  return node && node->kind == ND_NUM && wt_is_word(node->ty);
}

static int64_t wt_in_range(uint64_t value, Type *ty) {
  int unused_bits = 64 - 8 * ty->size;
  if (ty->kind == TY_BOOL)
    return value != 0;
  if (ty->is_unsigned)
    return value << unused_bits >> unused_bits;
  return (int64_t)(value << unused_bits) >> unused_bits;
}

static int64_t wt_value(Node *constant) {
  return wt_in_range(constant->val, constant->ty);
}

static Node *wt_constant(uint64_t value, Node *replaced) {
  Node *node = wt_node(ND_NUM, replaced->ty, NULL, replaced->tok);
  node->val = wt_in_range(value, replaced->ty);
  return node;
}

// Both operands are constants. Whatever would trap or be undefined is left to run time.
static Node *wt_fold_binary(Node *node) {
  Type *ty = node->lhs->ty;
  int64_t left = wt_value(node->lhs), right = wt_value(node->rhs);
  uint64_t a = left, b = right;
  bool is_unsigned = ty->is_unsigned;

  switch (node->kind) {
  case ND_ADD: return wt_constant(a + b, node);
  case ND_SUB: return wt_constant(a - b, node);
  case ND_MUL: return wt_constant(a * b, node);
  case ND_BITAND: return wt_constant(a & b, node);
  case ND_BITOR: return wt_constant(a | b, node);
  case ND_BITXOR: return wt_constant(a ^ b, node);
  case ND_EQ: return wt_constant(a == b, node);
  case ND_NE: return wt_constant(a != b, node);
  case ND_LT: return wt_constant(is_unsigned ? a < b : left < right, node);
  case ND_LE: return wt_constant(is_unsigned ? a <= b : left <= right, node);
  case ND_LOGAND: return wt_constant(a && b, node);
  case ND_LOGOR: return wt_constant(a || b, node);
  case ND_DIV: return right <= 0 ? node : wt_constant(is_unsigned ? a / b : left / right, node);
  case ND_MOD: return right <= 0 ? node : wt_constant(is_unsigned ? a % b : left % right, node);
  case ND_SHL: return b >= 8 * ty->size ? node : wt_constant(a << b, node);
  case ND_SHR:
    return b >= 8 * ty->size ? node : wt_constant(is_unsigned ? a >> b : left >> b, node);
  default: return node;
  }
}

// Folds one operator whose operands are already folded.
static Node *wt_fold(Node *node) {
  Node *lhs = node->lhs, *rhs = node->rhs;
  if (!lhs || !wt_is_word(node->ty))
    return node;

  // Indexing multiplies by the element's size, even if that is 1, and adds even 0.
  if (wt_is_constant(rhs) && node->ty->size == 8 && lhs->ty && lhs->ty->kind == node->ty->kind &&
      wt_value(rhs) == (node->kind == ND_MUL) && (node->kind == ND_MUL || node->kind == ND_ADD))
    return lhs;
  if (!wt_is_constant(lhs))
    return node;

  // chibicc keeps an enum in 64 bits and does not promote the operand of ~ or <<. Its results for
  // those can be outside their type, and have to stay as they are.
  int64_t value = wt_value(lhs);
  if (node->kind == ND_CAST)
    return node->ty->kind == TY_ENUM && value != (int)value ? node : wt_constant(value, node);
  if (node->ty->kind == TY_ENUM || node->ty->size < 4)
    return node;

  switch (node->kind) {
  case ND_NOT: return wt_constant(!value, node);
  case ND_NEG: return wt_constant(-(uint64_t)value, node);
  case ND_BITNOT: return wt_constant(~value, node);
  default: return wt_is_constant(rhs) ? wt_fold_binary(node) : node;
  }
}
