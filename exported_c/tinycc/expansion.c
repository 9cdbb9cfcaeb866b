/* Replaces one call with a copy of the callee. */

/* Operands that may be pending around a call. TinyCC has room for 256. */
#define WT_MAX_PENDING 64

static int wt_is_integer_constant(void)
{
    return vtop->r == VT_CONST && !is_float(vtop->type.t);
}

/* Whether the top value is a variable of the caller's that no callee can reach. */
static int wt_is_private_variable(const struct wt_body *caller)
{
    const Sym *variable = local_stack;

    if (vtop->r != (VT_LOCAL | VT_LVAL))
        return 0;
    /* The value's own pointer may be stale, so it is only compared. */
    while (variable != wt_state.hidden_from && variable != vtop->sym)
        variable = variable->prev;
    return variable != wt_state.hidden_from && variable->v < SYM_FIRST_ANOM
        && variable->r == vtop->r && variable->c == (int)vtop->c.i
        && wt_fits_one_register(&variable->type) && !(variable->type.t & VT_VOLATILE)
        && !wt_is_addressed(caller, variable->v);
}

/* Hook: the top value is about to be written to, or to have its address taken. */
static void wt_check_lvalue(void)
{
    const struct wt_playing *playing = wt_state.playing;
    int i;

    for (i = 0; playing && i < playing->borrowed_count; i++)
        if (vtop->r == (VT_LOCAL | VT_LVAL) && (int)vtop->c.i == playing->borrowed[i])
            wt_bar(playing->body->function->name, "it changes a parameter in an unusual way");
}

/* Hook: the address of the top value is being taken. */
static void wt_check_address(void)
{
    const struct wt_body *body = wt_state.playing ? wt_state.playing->body : NULL;

    if (body && body->function->site_count && wt_is_private_variable(body))
        wt_bar(body->function->name, "it takes an address in an unusual way");
}

/* Pops an argument, and says where the parameter is. */
static void wt_take_argument(const struct wt_body *callee, int index, struct wt_playing *copy,
                             int *storage, int *value)
{
    int is_unchanged = !callee->is_opaque && !(callee->changed >> index & 1), alignment, size;

    *storage = vtop->r;
    *value = vtop->c.i;
    if (is_unchanged && wt_is_private_variable(wt_state.playing->body)) {
        copy->borrowed[copy->borrowed_count++] = *value;
        vtop--;
    } else if (is_unchanged
               && (vtop->r == VT_LOCAL
                   || (wt_is_integer_constant() && vtop->c.i == (uint64_t)*value
                       && !(callee->exposed >> index & 1)))) {
        vtop--;
    } else {
        size = type_size(&vtop->type, &alignment);
        *storage = VT_LOCAL | VT_LVAL;
        *value = loc = (loc - size) & -alignment;
        vset(&vtop->type, *storage, *value);
        vswap();
        vstore();
        vpop();
    }
}

/* Returns whether it left the result on the value stack, as the only return of a body can. */
static int wt_outermost_return(int has_value)
{
    int is_given;

    next();
    if ((is_given = tok != ';'))
        gexpr();
    if (is_given && has_value)
        gen_assign_cast(&func_vt);
    else if (is_given)
        vpop();
    else if (has_value)
        tcc_warning("'return' with no value");
    skip(';');
    if (is_given && has_value) {
        if (tok == '}' && !rsym && !nocode_wanted)
            return 1;
        gv(RC_RET(func_vt.t));
        vtop--;
    }
    rsym = gjmp(rsym);
    return 0;
}

/* The other returns have left their value in the return register, and jump here. */
static void wt_join_returns(int has_value)
{
    if (!nocode_wanted)
        check_func_return();
    else if (rsym && rsym == ind - 4) {
        /* The last instruction is a jump to the next. */
        rsym = read32le(cur_text_section->data + rsym);
        ind -= 5;
    }
    gsym(rsym);
    nocode_wanted = 0;
    if (has_value)
        save_reg(R_RET(func_vt.t));
    vpush(&func_vt);
    if (has_value)
        PUT_R_RET(vtop, func_vt.t);
}

/* Whether the result need not be loaded, as a call's would be. A function's own code gets no new
 * constants, so that all of it is compiled and linked as it is without the inliner. */
static int wt_result_can_stay(int is_plain)
{
    if (vtop->r == VT_CMP)
        return is_plain && (func_vt.t & (VT_BTYPE | VT_UNSIGNED)) == VT_INT;
    return is_plain && wt_is_integer_constant() && wt_depth() > 1;
}

/* Compiles the body being played, and pushes its result. */
static void wt_compile_copy(int is_plain)
{
    int base = func_vt.t & VT_BTYPE, is_pushed = 0;

    for (skip('{'); decl(VT_LOCAL), tok != '}';) {
        if (tok == TOK_RETURN)
            is_pushed = wt_outermost_return(base != VT_VOID);
        else
            block(0);
    }
    if (!is_pushed)
        wt_join_returns(base != VT_VOID);
    else if (!wt_result_can_stay(is_plain))
        gv(RC_TYPE(base));
    if (vtop->r != VT_CMP)
        vtop->sym = NULL;
    /* As after a call, a narrow result is extended again. */
    if (vtop->r < VT_CONST && (base == VT_BYTE || base == VT_SHORT || base == VT_BOOL))
        vtop->r |= BFVAL(VT_MUSTCAST, 1);
    vtop->type = func_vt;
}

/* What only compiling a body shows. */
static const char *wt_refusal_of_copy(int top)
{
    const Sym *label;

    if (root_scope->vla.loc)
        return "it has a variable-length array";
    for (label = global_label_stack; label; label = label->prev)
        if (label->type.t)
            return "it takes the address of a label";
    return top - loc > WT_RED_ZONE - (WT_FAR - WT_FIRST_SLOT) ? "its frame is too large" : NULL;
}

/* Replaces the callee and its arguments with the result. */
static void wt_expand(struct wt_body *body, int is_plain)
{
    int storage[WT_MAX_PARAMETERS], value[WT_MAX_PARAMETERS], top = loc, i;
    struct wt_playing playing = {0};
    struct wt_context caller;
    Sym *parameter;

    for (i = body->parameter_count; i--;)
        wt_take_argument(body, i, &playing, &storage[i], &value[i]);
    vtop--;
    wt_enter_callee(&caller, body);
    for (i = 0, parameter = body->signature->next; parameter; parameter = parameter->next, i++)
        sym_push(body->parameters[i], &parameter->type, storage[i], value[i]);
    wt_start_playing(&playing, body);
    wt_compile_copy(is_plain);
    wt_stop_playing(&playing);
    body->function->refusal = wt_refusal_of_copy(top);
    wt_leave_callee(&caller);
}

/* All that is needed to take an expansion back. */
struct wt_checkpoint {
    SValue values[WT_MAX_PENDING + 1];
    int value_count, ind, relocation_bytes, offset_count, distance_count, message_bytes;
};

static void wt_save(struct wt_checkpoint *point)
{
    point->value_count = vtop + 1 - vstack;
    memcpy(point->values, vstack, point->value_count * sizeof *vtop);
    point->ind = ind;
    point->relocation_bytes = cur_text_section->reloc ? cur_text_section->reloc->data_offset : 0;
    point->offset_count = wt_frame.offsets.count;
    point->distance_count = wt_frame.distances.count;
    point->message_bytes = wt_retry.messages.size;
}

static void wt_restore(const struct wt_checkpoint *point)
{
    memcpy(vstack, point->values, point->value_count * sizeof *vtop);
    vtop = vstack + point->value_count - 1;
    ind = point->ind;
    if (cur_text_section->reloc)
        cur_text_section->reloc->data_offset = point->relocation_bytes;
    wt_frame.offsets.count = point->offset_count;
    wt_frame.distances.count = point->distance_count;
    wt_retry.messages.size = point->message_bytes;
}

/* Such a copy's later variables take the slots of its expansions, and a jump back may need them. */
static int wt_is_in_copy_with_goto(void)
{
    const struct wt_playing *playing = wt_state.playing;

    while (playing->depth && !playing->body->has_goto)
        playing = playing->outer;
    return playing->depth;
}

/* Expands the call, or returns why not. A copy's frame is only known afterwards. */
static const char *wt_try_expansion(struct wt_body *body, int is_plain)
{
    struct wt_body *outer = wt_state.expanding;
    struct wt_checkpoint point;
    struct wt_outer_frame frame;
    const char *refusal;

    /* As for a call. It also keeps the caller's operands out of the copy's frame. */
    if (vtop->r == VT_CMP)
        gv(RC_INT);
    save_regs(body->parameter_count + 1);
    wt_save(&point);
    wt_open_frame(&frame);
    wt_state.expanding = body;
    wt_expand(body, is_plain);
    wt_state.expanding = outer;
    refusal = body->function->refusal;
    if (!refusal && (WT_FAR - loc > WT_RED_ZONE || (loc != frame.loc && wt_is_in_copy_with_goto())))
        refusal = "there is no room for its frame";
    wt_close_frame(&frame);
    if (refusal)
        wt_restore(&point);
    return refusal;
}
