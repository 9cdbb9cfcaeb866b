// chibicc's inliner. hooks.patch includes it in main.c, and runs it between parsing and codegen.
//
// Each function's tree is copied, and a call becomes a statement expression with a copy of the
// callee. chibicc leaves every value in the same register, so `return x` is just `x` and a jump.
// Arguments are substituted where that is safe, and the copy is folded and rid of the parser's
// temporaries as it is made. A plain static function is left out if every use was inlined.

#define WT_HOST_THRESHOLD WT_CHIBICC_THRESHOLD
#include "../inline_sites.c"
#include "trees.c"
#include "bodies.c"
#include "references.c"

// One copy of one function.
typedef struct {
  struct wt_body *body;
  int depth, number;
  bool folds;         // Outside inlined code, only what an expansion has exposed is folded.
  bool values_matter; // Within a statement expression
  char *exit_label;
  int exit_jumps;
  Node *result;
  Obj *locals; // Its variables, other than parameters.
  bool has_variables;
  // The switch being copied, and its copy. With a constant operand there is no copy.
  Node *in_switch, *switch_copy, *chosen_case;
} WtCopying;

static struct wt_options wt_options;

static Node *wt_copy(Node *node, WtCopying *copying);
static void wt_copy_statement(Node **list, Node *node, WtCopying *copying);

//
// Variables
//

static Obj *wt_new_variable(Obj *original, WtCopying *copying) {
  Obj *copy = memcpy(wt_allocate(sizeof(Obj)), original, sizeof(Obj));
  copy->next = NULL;
  wt_variable(copy)->escapes = wt_variable(original)->escapes;
  copying->has_variables = true;
  return wt_variable(original)->copy = copy;
}

static Obj *wt_copy_variable(Obj *obj, WtCopying *copying) {
  if (!obj || !obj->is_local || !copying->depth)
    return obj;
  if (!wt_variable(obj)->copy) {
    Obj *copy = wt_new_variable(obj, copying);
    copy->next = copying->locals;
    copying->locals = copy;
  }
  return wt_variable(obj)->copy;
}

static bool wt_is_private_variable(Node *node) {
  return node->kind == ND_VAR && node->var->is_local && wt_is_scalar(node->ty) &&
         wt_is_scalar(node->var->ty) && !wt_variable(node->var)->escapes;
}

// Whether no callee can change what it gives, and computing it has no effect.
static bool wt_is_stable(Node *node) {
  switch (node->kind) {
  case ND_NUM:
    return true;
  case ND_VAR:
    return node->ty->kind == TY_ARRAY || node->ty->kind == TY_FUNC || wt_is_private_variable(node);
  case ND_ADDR:
    for (node = node->lhs; node->kind == ND_MEMBER;)
      node = node->lhs;
    return node->kind == ND_VAR ? node->ty->kind != TY_VLA
                                : node->kind == ND_DEREF && wt_is_stable(node->lhs);
  case ND_CAST: case ND_NEG: case ND_BITNOT: case ND_ADD: case ND_SUB: case ND_MUL: case ND_SHL:
  case ND_SHR: case ND_BITAND: case ND_BITOR: case ND_BITXOR:
    return wt_is_word(node->ty) && wt_is_stable(node->lhs) &&
           (!node->rhs || wt_is_stable(node->rhs));
  default:
    return false;
  }
}

static bool wt_is_write_to(Node *node, void *obj) {
  return wt_target_of(node) == obj;
}

static bool wt_is_written_in(Node *node, void *list) {
  if (wt_is_private_variable(node))
    for (Node *item = list; item; item = item->next)
      if (wt_any(item, wt_is_write_to, node->var))
        return true;
  return false;
}

static bool wt_keeps_low_bytes(Type *from, Type *to) {
  if (!wt_is_word(from) || !wt_is_word(to) || to->kind == TY_BOOL)
    return from->kind == to->kind;
  return from->size >= to->size;
}

// What can stand for an unchanged parameter wherever it is read, if anything.
static Node *wt_substitute(Node *argument, WtVariable *parameter) {
  Type *ty = parameter->obj->ty;
  Node *bare = argument;
  while (bare->kind == ND_CAST && wt_keeps_low_bytes(bare->ty, ty) &&
         (bare == argument || bare->ty->kind != TY_BOOL))
    bare = bare->lhs;

  if (wt_is_constant(argument))
    return wt_constant(argument->val, argument);
  if (bare->kind == ND_NUM && !wt_is_word(ty) && bare->ty->kind == ty->kind)
    return bare;
  if (wt_is_private_variable(bare) && wt_keeps_low_bytes(bare->ty, ty)) {
    bare = wt_duplicate(bare);
    bare->ty = ty;
    return bare;
  }
  // Narrow values and enums are only brought into range by a store and a load.
  if (ty->size < 4 || ty->kind == TY_ENUM || !wt_is_stable(argument))
    return NULL;
  bool is_cheap = bare->kind == ND_VAR || (bare->kind == ND_ADDR && bare->lhs->kind == ND_VAR);
  return is_cheap || (parameter->uses <= 1 && !parameter->is_used_in_loop) ? argument : NULL;
}

//
// Statements. A list is built last first.
//

static void wt_emit(Node **list, Node *statement) {
  statement->next = *list;
  *list = statement;
}

static void wt_emit_expression(Node **list, Node *expression) {
  wt_emit(list, wt_node(ND_EXPR_STMT, NULL, expression, expression->tok));
}

static void wt_emit_jump(Node **list, char *label, Token *tok) {
  wt_emit(list, wt_node(ND_GOTO, NULL, NULL, tok));
  (*list)->unique_label = label;
}

static bool wt_drop_jump_to(Node **list, char *label) {
  if (!*list || (*list)->kind != ND_GOTO || strcmp((*list)->unique_label, label))
    return false;
  *list = (*list)->next;
  return true;
}

static void wt_emit_label(Node **list, char *label, Token *tok) {
  wt_drop_jump_to(list, label);
  wt_emit(list, wt_node(ND_LABEL, NULL, wt_node(ND_BLOCK, NULL, NULL, tok), tok));
  (*list)->unique_label = label;
}

static Node *wt_close(Node *list, NodeKind kind, Type *ty, Token *tok) {
  Node *node = wt_node(kind, ty, NULL, tok);
  while (list) {
    Node *statement = list;
    list = list->next;
    wt_emit(&node->body, statement);
  }
  return node;
}

static char *wt_copy_label(char *label, WtCopying *copying) {
  return label && copying->depth ? format("%s.%d", label, copying->number) : label;
}

static bool wt_is_entry(Node *node, void *argument) {
  WtCopying *copying = argument;
  if (node->kind == ND_CASE)
    return copying->switch_copy || node == copying->chosen_case;
  return node->kind == ND_LABEL;
}

static bool wt_can_drop(Node *node, WtCopying *copying) {
  return !node || !wt_any(node, wt_is_entry, copying);
}

// A constant that came from an expansion carries the callee in `var`.
static bool wt_is_known(Node *node, WtCopying *copying) {
  return wt_is_constant(node) && (copying->folds || node->var);
}

static Node *wt_copy_block(Node *node, WtCopying *copying) {
  Node *list = NULL;
  if (!node)
    return NULL;
  wt_copy_statement(&list, node, copying);
  return wt_close(list, ND_BLOCK, NULL, node->tok);
}

static Node *wt_word_at(Node *pointer, int offset, int bytes) {
  Type *ty = bytes == 1 ? ty_uchar : bytes == 2 ? ty_ushort : bytes == 4 ? ty_uint : ty_ulong;
  if (offset) {
    pointer = wt_node(ND_ADD, pointer->ty, pointer, pointer->tok);
    pointer->rhs = wt_constant(offset, pointer);
  }
  return wt_node(ND_DEREF, ty, pointer, pointer->tok);
}

// Emits loads and stores in place of a short memcpy.
static bool wt_emit_copy(Node **list, Node *call) {
  if (call->kind != ND_FUNCALL || call->lhs->kind != ND_VAR || !call->lhs->var->is_function ||
      call->lhs->var->is_definition)
    return false;
  Node *to = call->args, *from = to ? to->next : NULL, *size = from ? from->next : NULL;
  if (!wt_is_constant(size) || size->next || to->ty->kind != TY_PTR || from->ty->kind != TY_PTR ||
      !wt_is_short_copy(call->lhs->var->name, size->val) ||
      wt_is_stable(to) + wt_is_stable(from) < (size->val > 8 ? 2 : 1))
    return false;
  for (int at = 0; at < size->val; at += 8)
    wt_emit_expression(list, wt_assignment(wt_word_at(to, at, size->val),
                                           wt_word_at(from, at, size->val)));
  return true;
}

static bool wt_is_literal(Node *node) {
  if (node->kind == ND_MUL)
    return wt_is_literal(node->lhs) && wt_is_literal(node->rhs);
  return node->kind == ND_CAST ? wt_is_literal(node->lhs) : node->kind == ND_NUM;
}

// Copies an expression of inlined code whose value is not used.
static void wt_copy_effect(Node **list, Node *node, WtCopying *copying) {
  // `a++` ends by subtracting 1 again.
  while ((node->kind == ND_CAST || (node->kind == ND_ADD && wt_is_literal(node->rhs))) &&
         wt_is_word(node->lhs->ty))
    node = node->lhs;

  if (node->kind == ND_COMMA && !wt_updated_address(node)) {
    // Even a scalar is cleared before it is initialised.
    if (node->lhs->kind != ND_MEMZERO || !wt_is_scalar(node->lhs->var->ty) ||
        wt_target_of(node->rhs) != node->lhs->var)
      wt_copy_effect(list, node->lhs, copying);
    wt_copy_effect(list, node->rhs, copying);
  } else if (node->kind != ND_NULL_EXPR) {
    Node *copy = wt_copy(node, copying);
    if (!wt_is_stable(copy) && !wt_emit_copy(list, copy))
      wt_emit_expression(list, copy);
  }
}

static void wt_copy_if(Node **list, Node *node, WtCopying *copying) {
  Node *copy = wt_duplicate(node);
  copy->cond = wt_copy(node->cond, copying);
  if (wt_is_known(copy->cond, copying)) {
    bool holds = wt_value(copy->cond);
    if (wt_can_drop(holds ? node->els : node->then, copying)) {
      wt_copy_statement(list, holds ? node->then : node->els, copying);
      return;
    }
  }
  copy->then = wt_copy_block(node->then, copying);
  copy->els = wt_copy_block(node->els, copying);
  wt_emit(list, copy);
}

static void wt_copy_loop(Node **list, Node *node, WtCopying *copying) {
  Node *copy = wt_duplicate(node);
  copy->brk_label = wt_copy_label(node->brk_label, copying);
  copy->cont_label = wt_copy_label(node->cont_label, copying);
  copy->init = wt_copy_block(node->init, copying);
  copy->cond = wt_copy(node->cond, copying);
  if (node->kind == ND_DO && wt_is_known(copy->cond, copying) && !wt_value(copy->cond)) {
    wt_copy_statement(list, node->then, copying);
    wt_emit_label(list, copy->cont_label, node->tok);
    wt_emit_label(list, copy->brk_label, node->tok);
    return;
  }
  if (node->inc && copying->depth) {
    Node *steps = NULL;
    wt_copy_effect(&steps, node->inc, copying);
    copy->inc = wt_close(steps, ND_STMT_EXPR, ty_void, node->tok);
  } else {
    copy->inc = wt_copy(node->inc, copying);
  }
  copy->then = wt_copy_block(node->then, copying);
  wt_emit(list, copy);
}

static Node *wt_case_for(Node *node, Node *operand) {
  // As codegen compares: in the operand's width, and a range by its distance from the start.
  Type *width = operand->ty->size == 8 ? ty_ulong : ty_uint;
  for (Node *label = node->case_next; label; label = label->case_next)
    if ((uint64_t)wt_in_range((uint64_t)wt_value(operand) - label->begin, width) <=
        (uint64_t)(label->end - label->begin))
      return label;
  return node->default_case;
}

static void wt_copy_switch(Node **list, Node *node, WtCopying *copying) {
  Node *in_switch = copying->in_switch, *switch_copy = copying->switch_copy;
  Node *chosen_case = copying->chosen_case, *copy = wt_duplicate(node);
  copy->cond = wt_copy(node->cond, copying);
  copy->brk_label = wt_copy_label(node->brk_label, copying);
  copy->case_next = copy->default_case = NULL;
  copying->in_switch = node;

  if (wt_is_known(copy->cond, copying)) {
    Node *chosen = copying->chosen_case = wt_case_for(node, copy->cond);
    copying->switch_copy = NULL;
    wt_emit_jump(list, chosen ? wt_copy_label(chosen->label, copying) : copy->brk_label, node->tok);
    wt_copy_statement(list, node->then, copying);
    wt_emit_label(list, copy->brk_label, node->tok);
  } else {
    copying->switch_copy = copy;
    copy->then = wt_copy_block(node->then, copying);
    wt_emit(list, copy);
  }
  copying->in_switch = in_switch;
  copying->switch_copy = switch_copy;
  copying->chosen_case = chosen_case;
}

static void wt_copy_case(Node **list, Node *node, WtCopying *copying) {
  Node *owner = copying->switch_copy;
  if (owner) {
    Node *copy = wt_duplicate(node);
    copy->label = wt_copy_label(node->label, copying);
    copy->lhs = wt_node(ND_BLOCK, NULL, NULL, node->tok);
    if (node == copying->in_switch->default_case) {
      owner->default_case = copy;
    } else {
      copy->case_next = owner->case_next;
      owner->case_next = copy;
    }
    wt_emit(list, copy);
  } else if (node == copying->chosen_case) {
    wt_emit_label(list, wt_copy_label(node->label, copying), node->tok);
  }
  wt_copy_statement(list, node->lhs, copying);
}

static void wt_copy_statement(Node **list, Node *node, WtCopying *copying) {
  if (!node || (*list && (*list)->kind == ND_GOTO && wt_can_drop(node, copying)))
    return;

  if (node->kind == ND_BLOCK) {
    for (Node *statement = node->body; statement; statement = statement->next)
      wt_copy_statement(list, statement, copying);
  } else if (node->kind == ND_IF) {
    wt_copy_if(list, node, copying);
  } else if (node->kind == ND_FOR || node->kind == ND_DO) {
    wt_copy_loop(list, node, copying);
  } else if (node->kind == ND_SWITCH) {
    wt_copy_switch(list, node, copying);
  } else if (node->kind == ND_CASE) {
    wt_copy_case(list, node, copying);
  } else if (node->kind == ND_LABEL) {
    wt_emit_label(list, wt_copy_label(node->unique_label, copying), node->tok);
    wt_copy_statement(list, node->lhs, copying);
  } else if (node->kind == ND_GOTO) {
    wt_emit_jump(list, wt_copy_label(node->unique_label, copying), node->tok);
  } else if (node->kind == ND_RETURN && copying->depth) {
    if (node->lhs)
      wt_emit_expression(list, copying->result = wt_copy(node->lhs, copying));
    wt_emit_jump(list, copying->exit_label, node->tok);
    copying->exit_jumps++;
  } else if (node->kind == ND_EXPR_STMT && copying->depth && !copying->values_matter) {
    wt_copy_effect(list, node->lhs, copying);
  } else {
    wt_emit(list, wt_copy(node, copying));
  }
}

//
// Calls
//

static Node *wt_copy_arguments(Node *argument, WtCopying *copying) {
  Node *first = NULL;
  for (Node **end = &first; argument; argument = argument->next, end = &(*end)->next)
    *end = wt_copy(argument, copying);
  return first;
}

// Binds those arguments that a call passes on the stack, or those that it passes in registers.
// chibicc evaluates the first kind first, and each kind from last to first.
static void wt_bind(Node **list, Obj *obj, Node *argument, Node *all, bool on_stack,
                    WtCopying *callee) {
  if (!obj)
    return;
  wt_bind(list, obj->next, argument->next, all, on_stack, callee);

  int earlier = 0;
  for (Node *other = all; other != argument; other = other->next)
    earlier += is_flonum(other->ty) == is_flonum(argument->ty);
  if (on_stack != (earlier >= (is_flonum(argument->ty) ? 8 : 6)))
    return;

  WtVariable *parameter = wt_variable(obj);
  if (!parameter->is_changed && (parameter->value = wt_substitute(argument, parameter)) &&
      !wt_any(parameter->value, wt_is_written_in, all))
    return;
  parameter->value = NULL;
  wt_emit_expression(list, argument);
  (*list)->var = wt_new_variable(obj, callee);
}

static Node *wt_result(Node *list, Node *call, WtCopying *callee) {
  Type *ty = call->ty;
  bool is_narrow = ty->kind == TY_CHAR || ty->kind == TY_SHORT;
  Node *only = list && !list->next && !callee->has_variables && list->lhs == callee->result
                   ? list->lhs : NULL;
  if (wt_is_constant(only)) {
    only = wt_constant(only->val, call);
    only->var = callee->body->obj;
    return only;
  }
  if (only && !is_narrow && ty->kind != TY_VOID)
    return only;

  Node *copy = wt_close(list, ND_STMT_EXPR, is_narrow ? ty_int : ty, call->tok);
  copy->val = callee->has_variables;
  copy->var = callee->locals;
  // As after a call, a narrow result is extended again.
  return is_narrow ? wt_node(ND_CAST, ty, copy, call->tok) : copy;
}

static Node *wt_expand(Node *call, struct wt_body *body, WtCopying *caller) {
  static int copies;
  WtCopying callee = {body, caller->depth + 1, ++copies, true};
  callee.exit_label = format(".L.inlined.%d", callee.number);
  body->function->copies++;
  wt_report(body->function, NULL);

  bool folds = caller->folds;
  caller->folds = true;
  Node *arguments = wt_copy_arguments(call->args, caller), *list = NULL;
  caller->folds = folds;

  for (Obj *obj = body->obj->locals; obj; obj = obj->next) {
    wt_variable(obj)->value = NULL;
    wt_variable(obj)->copy = NULL;
  }
  wt_bind(&list, body->obj->params, arguments, arguments, true, &callee);
  wt_bind(&list, body->obj->params, arguments, arguments, false, &callee);
  wt_copy_statement(&list, body->tree, &callee);
  if (callee.exit_jumps > wt_drop_jump_to(&list, callee.exit_label))
    wt_emit_label(&list, callee.exit_label, call->tok);
  return wt_result(list, call, &callee);
}

static bool wt_is_same_scalar(Type *a, Type *b) {
  return a->kind == b->kind && a->is_unsigned == b->is_unsigned;
}

static const char *wt_refusal_here(Node *call, Obj *callee) {
  if (opt_fpic && !callee->is_static && !wt_options.no_interposition)
    return "another definition may replace it";
  if (wt_unit.host->body->moves_stack)
    return "the caller moves the stack pointer";
  if (!wt_is_same_scalar(call->ty, callee->ty->return_ty))
    return "it is declared with another result";

  Obj *parameter = callee->params;
  Node *argument = call->args;
  while (parameter && argument && wt_is_same_scalar(parameter->ty, argument->ty))
    parameter = parameter->next, argument = argument->next;
  return parameter || argument ? "the arguments do not match" : NULL;
}

static struct wt_body *wt_body_named_by(Node *node) {
  if (node->kind != ND_VAR || !node->var->is_function)
    return NULL;
  struct wt_function *function = hashmap_get(&wt_functions, node->var->name);
  return function ? function->body : NULL;
}

static Node *wt_copy_call(Node *node, WtCopying *copying) {
  struct wt_body *callee = wt_body_named_by(node->lhs);
  if (callee) {
    wt_inspect(callee);
    if (wt_admit(copying->body->function, (size_t)node->tok, callee->function, copying->depth,
                 wt_refusal_here(node, callee->obj)))
      return wt_expand(node, callee, copying);
  }
  Node *copy = wt_duplicate(node);
  copy->lhs = wt_copy(node->lhs, copying);
  copy->args = wt_copy_arguments(node->args, copying);
  copy->ret_buffer = wt_copy_variable(node->ret_buffer, copying);
  return copy;
}

//
// Expressions
//

// `tmp = &a, *tmp = *tmp + b` needs no `tmp` if `&a` is cheap and stays the same.
static Node *wt_copy_update(Node *node, WtCopying *copying) {
  Node *target = wt_updated_address(node)->lhs;
  if (target->kind == ND_VAR ||
      (target->kind == ND_DEREF && wt_is_private_variable(target->lhs) &&
       !wt_any(node->rhs, wt_is_write_to, target->lhs->var))) {
    wt_variable(node->lhs->lhs->var)->value = wt_copy(node->lhs->rhs, copying);
    return wt_copy(node->rhs, copying);
  }
  return NULL;
}

// Copies `?:`, `&&` or `||`, without the operand that is never evaluated.
static Node *wt_copy_choice(Node *node, WtCopying *copying) {
  Node *copy = wt_duplicate(node);
  if (node->kind != ND_COND) {
    copy->lhs = wt_copy(node->lhs, copying);
    if (wt_is_known(copy->lhs, copying) && !wt_value(copy->lhs) == (node->kind == ND_LOGAND) &&
        wt_can_drop(node->rhs, copying))
      return wt_constant(node->kind == ND_LOGOR, node);
    copy->rhs = wt_copy(node->rhs, copying);
    return wt_is_known(copy->lhs, copying) ? wt_fold(copy) : copy;
  }
  copy->cond = wt_copy(node->cond, copying);
  if (wt_is_known(copy->cond, copying) && wt_is_scalar(node->ty) && wt_can_drop(node, copying))
    return wt_copy(wt_value(copy->cond) ? node->then : node->els, copying);
  copy->then = wt_copy(node->then, copying);
  copy->els = wt_copy(node->els, copying);
  return copy;
}

static Node *wt_copy_statement_expression(Node *node, WtCopying *copying) {
  Node *list = NULL;
  bool values_matter = copying->values_matter;
  copying->values_matter = true;
  for (Node *statement = node->body; statement; statement = statement->next)
    wt_copy_statement(&list, statement, copying);
  copying->values_matter = values_matter;
  return wt_close(list, ND_STMT_EXPR, node->ty, node->tok);
}

static Node *wt_copy(Node *node, WtCopying *copying) {
  Node *copy;
  if (!node)
    return NULL;
  if (node->kind == ND_FUNCALL)
    return wt_copy_call(node, copying);
  if (node->kind == ND_STMT_EXPR)
    return wt_copy_statement_expression(node, copying);
  if (node->kind == ND_COND || node->kind == ND_LOGAND || node->kind == ND_LOGOR)
    return wt_copy_choice(node, copying);
  if (copying->depth && wt_updated_address(node) && (copy = wt_copy_update(node, copying)))
    return copy;
  if (copying->depth && node->kind == ND_VAR && node->var->is_local &&
      (copy = wt_variable(node->var)->value))
    return wt_duplicate(copy);

  copy = wt_duplicate(node);
  copy->var = wt_copy_variable(node->var, copying);
  for (int i = 0; i < WT_CHILD_COUNT; i++)
    if (*wt_child(node, i))
      *wt_child(copy, i) = wt_copy(*wt_child(node, i), copying);
  if (!copying->folds && !wt_is_known(copy->lhs, copying))
    return copy;

  Node *folded = wt_fold(copy);
  if (folded->kind == ND_NUM && !copying->folds)
    folded->var = copy->lhs->var;
  return folded;
}

//
// Hooks
//

static bool wt_note_reference(Node *node, void *last) {
  if (wt_body_named_by(node))
    wt_body_named_by(node)->is_referenced = true;
  if (node->kind == ND_ASM)
    for (struct wt_body *body = last; body; body = body->earlier)
      body->is_referenced |= strstr(node->asm_str, body->obj->name) != NULL;
  return false;
}

// chibicc's own tests require the code of every inline function that the source uses.
static bool wt_is_needed(struct wt_body *body) {
  Obj *obj = body->obj;
  return obj->is_live && (body->is_referenced || !obj->is_static || obj->is_inline ||
                          !body->function->copies || hashmap_get(&wt_names_in_data, obj->name));
}

static void wt_keep(struct wt_body *body, struct wt_body *last) {
  body->is_kept = true;
  wt_inspect(body);
  if (body->function->site_count && !body->is_sealed) {
    WtCopying copying = {body};
    wt_start_function(body->function);
    Node *copy = wt_copy_block(body->tree, &copying);
    if (wt_unit.added_tokens)
      body->obj->body = copy;
  }
  wt_any(body->obj->body, wt_note_reference, last);
}

// Parsing extended assembly overwrites tokens in Debian's chibicc, so they are read first.
static void wt_before_parsing(Token *tok) {
  if (wt_options.rule)
    wt_note_tokens(tok);
}

static void wt_inline_unit(Obj *prog) {
  if (!wt_options.rule)
    return;
  wt_unit.options = &wt_options;
  struct wt_body *last = wt_read_unit(prog);

  // Callers come first, so that it is known whether a static function is still needed.
  for (bool progress = true; progress;) {
    progress = false;
    for (struct wt_body *body = last; body; body = body->earlier) {
      if (!body->is_kept && wt_is_needed(body)) {
        wt_keep(body, last);
        progress = true;
      }
    }
  }
  wt_keep_lost_references(last);
  for (struct wt_body *body = last; body; body = body->earlier)
    body->obj->is_live = body->is_kept;
}

// Returns the arguments that are chibicc's. The driver's own list stays whole, for cc1.
static char **wt_take_options(int *argc, char **argv) {
  char **rest = wt_allocate((*argc + 1) * sizeof(char *));
  int count = 0;
  for (int i = 0; i < *argc; i++) {
    int is_ours = strncmp(argv[i], "-f", 2) ? 0 : wt_parse_option(&wt_options, argv[i] + 2);
    if (is_ours < 0)
      error("'%s' needs a whole number after '='", argv[i]);
    if (!is_ours)
      rest[count++] = argv[i];
  }
  *argc = count;
  return rest;
}
