// Gives a copy its variables. hooks.patch includes it in codegen.c.
//
// They are pushed when the copy starts and popped when it ends, where a call would have put its
// frame. The host's own frame stays as it is, so no recursion needs more stack than before.

static void wt_place_on_top(Obj *variable) {
  variable->offset = -(current_fn->stack_size + 8 * depth);
}

static void wt_push_locals(Obj *locals) {
  int top = current_fn->stack_size + 8 * depth, bottom = top;
  for (Obj *local = locals; local; local = local->next) {
    bool is_wide = local->ty->kind == TY_ARRAY && local->ty->size >= 16;
    bottom = align_to(bottom + local->ty->size, MAX(is_wide ? 16 : 1, local->align));
    local->offset = -bottom;
  }
  int words = (align_to(bottom, 8) - top) / 8;
  if (words)
    println("  sub $%d, %%rsp", 8 * words);
  depth += words;
}

// Returns whether the statement expression is a copy with variables, which `val` marks. Its first
// statements, those with a `var`, are the arguments. Its own `var` lists the other variables.
static bool wt_gen_copy(Node *node) {
  if (!node->val)
    return false;

  int outer_depth = depth;
  Node *statement = node->body;
  for (; statement && statement->var; statement = statement->next) {
    gen_stmt(statement);
    if (is_flonum(statement->var->ty))
      pushf();
    else
      push();
    wt_place_on_top(statement->var);
  }
  wt_push_locals(node->var);
  for (; statement; statement = statement->next)
    gen_stmt(statement);
  if (depth > outer_depth)
    println("  add $%d, %%rsp", 8 * (depth - outer_depth));
  depth = outer_depth;
  return true;
}
