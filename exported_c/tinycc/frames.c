/* Keeps the variables of copies out of their host's frame, so that no recursion needs more stack.
 *
 * They go in the red zone, the 128 bytes below the stack pointer that signals leave alone, and the
 * stack pointer is lowered past them only for a call from within the copy. Where the red zone
 * starts is known at the end of the host, so they have offsets near WT_FAR until then.
 */
#define WT_FAR (-0x40000000)
#define WT_RED_ZONE 128
/* TinyCC itself converts floating point through the top of the red zone. */
#define WT_FIRST_SLOT (WT_FAR - 16)

/* Places in the code that are filled in later. */
struct wt_places {
    int *at, count, capacity;
};

static struct wt_frame {
    struct wt_places offsets;   /* Near WT_FAR. */
    struct wt_places distances; /* By which the stack pointer moves around a call. */
    int has_alloca;
} wt_frame;

static void wt_add_place(struct wt_places *places, int at)
{
    if (places->count == places->capacity) {
        places->capacity = 2 * places->count + 256;
        places->at = tcc_realloc(places->at, places->capacity * sizeof(int));
    }
    places->at[places->count++] = at;
}

/* The variables of whatever a copy is made in. */
struct wt_outer_frame {
    int loc, temporary_count, distance_count;
    struct temp_local_variable temporaries[MAX_TEMP_LOCAL_VARIABLE_NUMBER];
};

static void wt_open_frame(struct wt_outer_frame *outer)
{
    outer->loc = loc;
    outer->distance_count = wt_frame.distances.count;
    outer->temporary_count = nb_temp_local_vars;
    memcpy(outer->temporaries, arr_temp_local_vars, sizeof outer->temporaries);
    nb_temp_local_vars = 0;
    if (!wt_depth())
        loc = WT_FIRST_SLOT;
}

/* A call must spare the variables declared after it too, since a jump may lead back to it. */
static void wt_close_frame(const struct wt_outer_frame *outer)
{
    signed char *code = (signed char *)cur_text_section->data;
    int distance = (loc - WT_FAR) & -16, i;

    for (i = outer->distance_count; i < wt_frame.distances.count; i++)
        if (code[wt_frame.distances.at[i]] > distance)
            code[wt_frame.distances.at[i]] = distance;
    loc = outer->loc;
    nb_temp_local_vars = outer->temporary_count;
    memcpy(arr_temp_local_vars, outer->temporaries, sizeof outer->temporaries);
}

/* Then the host's own data is where the red zone was. */
static int wt_host_moves_stack(void)
{
    return wt_frame.has_alloca || root_scope->vla.loc;
}

/* Hook: an offset from the frame pointer has just been written as four bytes. */
ST_INLN void wt_note_offset(int offset)
{
    if (wt_state.expanding && !nocode_wanted && offset < WT_FAR / 2)
        wt_add_place(&wt_frame.offsets, ind - 4);
}

/* Hook: before a function's epilogue. */
static void wt_place_copies(void)
{
    int frame_bytes = (-loc + 15) & -16, i;

    if (wt_frame.offsets.count && wt_host_moves_stack())
        wt_bar(funcname, "it moves the stack pointer");
    for (i = 0; i < wt_frame.offsets.count; i++)
        add32le(cur_text_section->data + wt_frame.offsets.at[i], -WT_FAR - frame_bytes);
    wt_frame.offsets.count = wt_frame.distances.count = wt_frame.has_alloca = 0;
}

static int wt_is_alloca(const SValue *target)
{
    int name;

    if (!(target->r & VT_SYM) || target->sym->v >= SYM_FIRST_ANOM)
        return 0;
    name = target->sym->asm_label ? target->sym->asm_label & ~SYM_FIELD : target->sym->v;
    return !strcmp(get_tok_str(name, NULL), "alloca");
}

/* Stands in for gfunc_call, which TinyCC also uses to copy and clear structs. */
static void wt_call(int count)
{
    if (wt_state.playing)
        wt_frame.has_alloca |= wt_is_alloca(vtop - count);
    if (!wt_depth() || nocode_wanted) {
        gfunc_call(count);
        return;
    }
    if (vtop->r == VT_CMP)
        gv(RC_INT);
    gen_le32(0xc48348); /* add $-distance, %rsp */
    wt_add_place(&wt_frame.distances, ind - 1);
    gfunc_call(count);
    gen_le32(0xec8348); /* sub $-distance, %rsp */
    wt_add_place(&wt_frame.distances, ind - 1);
}
#define gfunc_call wt_call
