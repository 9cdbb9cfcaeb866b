/* The inliner's command-line options, the same in every host. All zero means off. */
#ifndef WT_INLINE_OPTIONS_H
#define WT_INLINE_OPTIONS_H

#include <stdlib.h>
#include <string.h>

#define WT_HELP \
    "Inlining options:\n" \
    "  -finline-predict        inline the calls that the predictor chooses\n" \
    "  -finline-predict=SCORE  the same with another threshold; lower inlines more\n" \
    "  -finline-size=TOKENS    inline every callee up to that length\n" \
    "  -fno-inline-predict     turn inlining off again\n" \
    "  -finline-report         say what was inlined, and why the rest was not\n" \
    "  -finline-features       print each call's features\n" \
    "  -fno-semantic-interposition  promise that no library replaces a function\n"

enum { WT_OFF, WT_BY_PREDICTOR, WT_BY_SCORE, WT_BY_SIZE };

struct wt_options {
    int rule;
    long limit; /* The least score, or the most tokens. */
    int report, print_features, no_builtin, no_interposition;
};

static inline int wt_parse_limit(struct wt_options *options, const char *flag, const char *prefix,
                                 int rule)
{
    const char *digits;
    char *end;

    if (strncmp(flag, prefix, strlen(prefix)))
        return 0;
    digits = flag + strlen(prefix);
    options->rule = rule;
    options->limit = strtol(digits, &end, 10);
    return end == digits || *end ? -1 : 1;
}

/* `flag` is what follows "-f". Returns 1 if it is ours, -1 if it lacks its number, or else 0. */
static inline int wt_parse_option(struct wt_options *options, const char *flag)
{
    if (!strcmp(flag, "inline-predict"))
        options->rule = WT_BY_PREDICTOR;
    else if (!strcmp(flag, "no-inline-predict"))
        options->rule = WT_OFF;
    else if (!strcmp(flag, "inline-report"))
        options->report = 1;
    else if (!strcmp(flag, "inline-features"))
        options->print_features = 1;
    else if (!strcmp(flag, "no-semantic-interposition"))
        options->no_interposition = 1;
    else {
        /* These stay the host's options too. */
        options->no_builtin |= !strcmp(flag, "no-builtin") || !strcmp(flag, "freestanding");
        return wt_parse_limit(options, flag, "inline-predict=", WT_BY_SCORE)
            + wt_parse_limit(options, flag, "inline-size=", WT_BY_SIZE);
    }
    return 1;
}

#endif
