#include "git/repo/job/sideband.h"

/* By title, since a hook's own line may have the same form: "Coverage: 80% (8/10)". */
#define PROGRESS \
    "^(Resolving deltas|Checking connectivity|(Enumerating|Counting|Compressing|Receiving|Indexing|Unpacking) " \
    "objects): +[0-9]"

static void drop_line_if_progress(Sideband *sideband)
{
    sideband->text[sideband->size] = '\0';
    if (g_regex_match_simple(PROGRESS, sideband->text + sideband->line_start, G_REGEX_RAW, 0))
        sideband->size = sideband->line_start;
}

void sideband_append(Sideband *sideband, const char *piece, size_t size)
{
    for (const char *c = piece; c < piece + size && sideband->size < SIDEBAND_MAX_BYTES; c++) {
        /* As on a terminal, text after a carriage return replaces the line. */
        if (sideband->after_return && *c != '\n' && *c != '\r')
            sideband->size = sideband->line_start;
        sideband->after_return = *c == '\r';
        if (*c != '\r' && *c != '\0')
            sideband->text[sideband->size++] = *c;
        if (*c == '\n') {
            drop_line_if_progress(sideband);
            sideband->line_start = sideband->size;
        }
    }
}

const char *sideband_finish(Sideband *sideband)
{
    drop_line_if_progress(sideband);
    sideband->text[sideband->size] = '\0';
    return g_strstrip(sideband->text);
}
