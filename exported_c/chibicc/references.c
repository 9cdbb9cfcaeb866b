// Keeps a unit's need for other units' symbols when inlining has dropped the code that named them,
// so that the linker takes the same objects, and refuses the same programs, as without.

typedef struct {
  HashMap named;
  Node *holder; // The block that gets the lost ones, once those that remain are known.
} WtReferences;

static bool wt_note_external(Node *node, void *argument) {
  WtReferences *references = argument;
  Obj *obj = node->kind == ND_VAR ? node->var : NULL;
  if (!obj || obj->is_local || obj->is_definition || obj->is_tls || !strcmp(obj->name, "alloca") ||
      wt_is_memcpy_name(obj->name) || hashmap_get(&references->named, obj->name))
    return false;

  hashmap_put(&references->named, obj->name, obj);
  if (references->holder) {
    Node *directive = wt_node(ND_ASM, NULL, NULL, node->tok);
    directive->asm_str = format(".pushsection .data; .quad %s; .popsection", obj->name);
    directive->next = references->holder->body;
    references->holder->body = directive;
  }
  return false;
}

static void wt_keep_lost_references(struct wt_body *last) {
  WtReferences references = {};
  Obj *host = NULL;
  for (struct wt_body *body = last; body; body = body->earlier) {
    if (body->is_kept)
      wt_any(body->obj->body, wt_note_external, &references);
    if (body->obj->body != body->tree)
      host = body->obj;
  }
  if (!host)
    return;
  references.holder = host->body;
  for (struct wt_body *body = last; body; body = body->earlier)
    if (body->obj->is_live && (!body->is_kept || body->obj->body != body->tree))
      wt_any(body->tree, wt_note_external, &references);
}
