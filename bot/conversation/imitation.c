#include "bot/conversation/imitation.h"

#include <glib.h>
#include <stdbool.h>

#include "base/regex.h"

#define HEADING "receipt(stale)?"
#define OUTCOME "(passed|failed|alsofailsonthebase|notestsran|checkchanged|partlychecked|couldnotrun|nocheckfound)"

/* Pairs of a Cyrillic, Greek or other letter and the Latin one that it looks like. */
static const gunichar twins[] = U"аaеeоoрpсcхxіiѕsԁdһhӏlАaВbЕeКkМmНhОoРpСcТtІiЅsαaοoρpιiΑaΒbΕeΗhΙiΚkΜmΝnΟoΡpΤtıiꓣr꞉:∶:";

static gunichar latin_twin(gunichar character)
{
    for (const gunichar *pair = twins; *pair; pair += 2)
        if (*pair == character)
            return pair[1];
    return character;
}

/* A line's letters and colons, as a reader sees them: without tags, emoji, emphasis, spacing, case or decorated forms.
 */
static char *skeleton_of(const char *line)
{
    g_autofree char *bare = g_regex_replace_literal(
        REGEX("<[^<>]{0,200}>|&#?\\w{1,20};|(?<!\\w):\\w{1,40}:", G_REGEX_RAW), line, -1, 0, "", 0, NULL);
    g_autofree char *plain = g_utf8_normalize(bare ?: line, -1, G_NORMALIZE_NFKD);
    GString *skeleton = g_string_new(NULL);
    for (const char *c = plain ?: line; *c; c = g_utf8_find_next_char(c, NULL)) {
        gunichar seen = latin_twin(g_utf8_get_char_validated(c, -1));
        if (seen < 0x80 && (g_ascii_isalpha(seen) || seen == ':'))
            g_string_append_c(skeleton, g_ascii_tolower((char)seen));
    }
    return g_string_free(skeleton, FALSE);
}

static bool imitates(const char *line)
{
    /* That is how `thimble ask` begins Thimble's own lines, whatever words follow. */
    if (g_regex_match(REGEX("^[^!-~]*==[^!-~]+\\S", G_REGEX_RAW), line, 0, NULL))
        return true;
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

/* The two joiners are part of some scripts' spelling, and one variation selector of an emoji's. */
bool imitation_has_hidden(const char *text)
{
    return g_regex_match(REGEX("(?![\\x{200C}\\x{200D}])[\\p{Cf}\\p{Co}\\x{E0000}-\\x{E0FFF}]"
                               "|[\\x{200C}\\x{200D}\\x{FE00}-\\x{FE0F}]{3}",
                               0),
                         text, 0, NULL);
}
