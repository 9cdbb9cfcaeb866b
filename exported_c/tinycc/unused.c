/* Cuts out of the finished unit the code of static functions whose every use was inlined. */

/* What the unit has added to a section starts at its sh_offset. */
#define WT_FIRST(section, type) ((type *)((section)->data + (section)->sh_offset))
#define WT_END(section, type) ((type *)((section)->data + (section)->data_offset))

struct wt_cut {
    int start, end, removed; /* `removed` includes the cuts before. */
};

/* The first of the code's relocations at or after an offset. They are in order. */
static ElfW_Rel *wt_relocation_from(int offset)
{
    ElfW_Rel *low = WT_FIRST(text_section->reloc, ElfW_Rel), *middle;
    ElfW_Rel *high = WT_END(text_section->reloc, ElfW_Rel);

    while (low < high) {
        middle = low + (high - low) / 2;
        if (middle->r_offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void wt_count_uses(int *uses, const ElfW_Rel *relocation, const ElfW_Rel *end, int change)
{
    for (; relocation < end; relocation++)
        uses[ELFW(R_SYM)(relocation->r_info)] += change;
}

static void wt_mark_unused(TCCState *s1)
{
    int *uses = tcc_mallocz(symtab_section->data_offset / sizeof(ElfSym) * sizeof *uses);
    int i, progress;

    for (i = 1; i < s1->nb_sections; i++)
        if (s1->sections[i]->sh_type == SHT_RELX && s1->sections[i]->link == symtab_section)
            wt_count_uses(uses, WT_FIRST(s1->sections[i], ElfW_Rel),
                          WT_END(s1->sections[i], ElfW_Rel), 1);
    do {
        for (progress = 0, i = wt_store.body_count; i--;) {
            struct wt_body *body = wt_store.bodies[i];

            if (body->is_dropped || !body->function->copies || uses[body->symbol->c]
                || !(body->symbol->type.t & (VT_STATIC | VT_INLINE)))
                continue;
            body->is_dropped = progress = 1;
            if (text_section->reloc)
                wt_count_uses(uses, wt_relocation_from(body->start), wt_relocation_from(body->end),
                              -1);
        }
    } while (progress);
    tcc_free(uses);
}

static int wt_compare_cuts(const void *a, const void *b)
{
    return ((const struct wt_cut *)a)->start - ((const struct wt_cut *)b)->start;
}

/* Where the code at `offset` goes, or -1 if it is cut out. */
static int wt_new_offset(const struct wt_cut *cuts, int count, int offset)
{
    int low = 0, middle;

    while (low < count) {
        middle = (low + count) / 2;
        if (cuts[middle].start <= offset)
            low = middle + 1;
        else
            count = middle;
    }
    return !low ? offset : offset < cuts[low - 1].end ? -1 : offset - cuts[low - 1].removed;
}

static void wt_move_references(TCCState *s1, const struct wt_cut *cuts, int count)
{
    Section *relocations = text_section->reloc;
    ElfW_Rel *relocation, *kept;
    ElfSym *symbol;
    int offset;

    symbol = WT_FIRST(symtab_section, ElfSym);
    for (; symbol < WT_END(symtab_section, ElfSym); symbol++) {
        if (symbol->st_shndx != text_section->sh_num)
            continue;
        if ((offset = wt_new_offset(cuts, count, symbol->st_value)) >= 0) {
            symbol->st_value = offset;
        } else {
            /* Relocations name symbols by number, so it stays as a blank. */
            memset(symbol, 0, sizeof *symbol);
            symbol->st_info = ELFW(ST_INFO)(STB_LOCAL, STT_FILE);
            symbol->st_shndx = SHN_ABS;
        }
    }
    if (!relocations)
        return;
    kept = relocation = WT_FIRST(relocations, ElfW_Rel);
    for (; relocation < WT_END(relocations, ElfW_Rel); relocation++) {
        if ((offset = wt_new_offset(cuts, count, relocation->r_offset)) >= 0) {
            *kept = *relocation;
            kept++->r_offset = offset;
        }
    }
    relocations->data_offset = (unsigned char *)kept - relocations->data;
}

/* Assembly, debugging data and alignment all hold addresses that have no relocation. */
static int wt_code_can_move(void)
{
    int i;

    for (i = 0; i < wt_store.body_count; i++)
        if (wt_store.bodies[i]->end && wt_store.bodies[i]->symbol->a.aligned)
            return 0;
    return !wt_store.has_assembly && !tcc_state->do_debug;
}

static void wt_drop_unused(TCCState *s1)
{
    struct wt_cut *cuts = wt_allocate((wt_store.body_count + 1) * sizeof *cuts);
    unsigned char *code = text_section->data;
    int count = 0, removed = 0, i;

    if (!wt_code_can_move())
        return;
    wt_mark_unused(s1);
    for (i = 0; i < wt_store.body_count; i++) {
        cuts[count].start = wt_store.bodies[i]->start;
        cuts[count].end = wt_store.bodies[i]->end;
        count += wt_store.bodies[i]->is_dropped;
    }
    if (!count)
        return;
    qsort(cuts, count, sizeof *cuts, wt_compare_cuts);
    cuts[count].start = text_section->data_offset;
    for (i = 0; i < count; i++) {
        cuts[i].removed = removed += cuts[i].end - cuts[i].start;
        memmove(code + cuts[i].end - removed, code + cuts[i].end, cuts[i + 1].start - cuts[i].end);
    }
    text_section->data_offset -= removed;
    memset(code + text_section->data_offset, 0, removed);
    wt_move_references(s1, cuts, count);
}
