/* GitLab drops every carriage return, and then looks for a slash and a command's name at the very start of a line. So
 * such a line gets a backslash, which Markdown does not show. In a code block it would, so the block is indented by a
 * space, which Markdown takes off again. Either is enough anywhere: a block that is misjudged only looks wrong. */
#include "git/forge/quick_actions.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#include "base/text.h"

#define BLANKS " \t\v\f"

enum { MAX_INDENT = 3, MIN_FENCE = 3 };

/* Names are matched in any letter case, by which a few characters outside ASCII equal a letter. */
static bool is_command(const char *line)
{
    if (*line != '/')
        return false;
    const char *end = line + 1;
    while (g_ascii_isalnum(*end) || *end == '_' || *end == '-' || (guchar)*end >= 0x80)
        end++;
    return end > line + 1 && (!*end || *end == ' ' || g_ascii_iscntrl(*end));
}

static char *after_indent(char *line)
{
    return line + MIN(strspn(line, " "), MAX_INDENT);
}

static size_t fence_length(const char *text)
{
    size_t length = strspn(text, *text == '~' ? "~" : "`");
    return length >= MIN_FENCE && (*text == '~' || !strchr(text + length, '`')) ? length : 0;
}

/* The line after the code block that begins at `first`. */
static char **block_end(char **first)
{
    const char *fence = after_indent(*first);
    size_t least = fence_length(fence);
    for (char **line = first + 1;; line++) {
        if (!*line)
            return line;
        const char *text = after_indent(*line);
        size_t length = *text == *fence ? fence_length(text) : 0;
        if (length >= least && !text[length + strspn(text + length, " \t")])
            return line + 1;
    }
}

static void append_block(GString *out, char **first, char **end)
{
    bool has_command = false, is_indented = **first == ' ';
    for (char **line = first; line < end; line++)
        has_command |= is_command(*line);
    for (char **line = first; line < end; line++) {
        /* One more space would keep a closing fence from closing. */
        bool is_deep_fence = line + 1 == end && strspn(*line, " ") == MAX_INDENT && fence_length(*line + MAX_INDENT);
        bool moves = is_indented ? is_command(*line) : has_command && **line && !is_deep_fence;
        g_string_append_printf(out, "%s%s\n", moves ? " " : "", *line);
    }
}

/* Also if it is indented, unless that makes it code. The start of a text may be trimmed, so there no indent counts. */
static void append_line(GString *out, char *line, bool is_first)
{
    const char *text = is_first ? line + strspn(line, BLANKS) : after_indent(line);
    g_string_append_printf(out, "%.*s%s%s\n", (int)(text - line), line, is_command(text) ? "\\" : "", text);
}

char *quick_actions_disarm(const char *text)
{
    g_autoptr(GString) plain = g_string_new(text);
    text_replace(plain, "\r", "");
    g_auto(GStrv) lines = g_strsplit_set(plain->str, "\n", -1);
    GString *out = g_string_sized_new(plain->len);
    bool is_first = true;
    for (char **line = lines, **next = NULL; *line; line = next) {
        bool is_block = fence_length(after_indent(*line)) > 0;
        next = is_block ? block_end(line) : line + 1;
        if (is_block)
            append_block(out, line, next);
        else
            append_line(out, *line, is_first);
        is_first &= !(*line)[strspn(*line, BLANKS)];
    }
    return g_string_free(g_string_truncate(out, out->len - (out->len > 0)), FALSE);
}
