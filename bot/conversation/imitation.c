#include "bot/conversation/imitation.h"

#include <glib.h>
#include <stdbool.h>

#include "base/regex.h"

#define HEADING "receipt(stale)?"
#define OUTCOME "(passed|failed|alsofailsonthebase|notestsran|checkchanged|partlychecked|couldnotrun|nocheckfound)"

/* A line's letters and colons, as a reader sees them: without tags, emphasis, spacing, case or decorated forms. */
static char *skeleton_of(const char *line)
{
    g_autofree char *bare =
        g_regex_replace_literal(REGEX("<[^<>]{0,200}>|&#?\\w{1,20};", G_REGEX_RAW), line, -1, 0, "", 0, NULL);
    g_autofree char *plain = g_utf8_normalize(bare ?: line, -1, G_NORMALIZE_NFKD);
    GString *skeleton = g_string_new(NULL);
    for (const char *c = plain ?: line; *c; c++)
        if (g_ascii_isalpha(*c) || *c == ':')
            g_string_append_c(skeleton, g_ascii_tolower(*c));
    return g_string_free(skeleton, FALSE);
}

static bool imitates(const char *line)
{
    g_autofree char *skeleton = skeleton_of(line);
    return g_regex_match(
        REGEX(HEADING ":" OUTCOME "|^" HEADING OUTCOME "$|^thimblesowncheck|thimblesownrecord", G_REGEX_RAW), skeleton,
        0, NULL);
}

char *imitation_label(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    GString *labelled = g_string_new(NULL);
    for (char **line = lines; *line; line++)
        g_string_append_printf(labelled, "%s%s%s", imitates(*line) ? IMITATION_LABEL : "", *line, line[1] ? "\n" : "");
    return g_string_free(labelled, FALSE);
}
