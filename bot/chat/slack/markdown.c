#include "bot/chat/slack/markdown.h"

#include <stdbool.h>
#include <string.h>

#define WORD_JOINER "\u2060"

enum { MAX_OPENER = 60 }; /* so that the fences around a part leave room for its text */

static bool starts_with(const char *text, const char *prefix)
{
    return g_ascii_strncasecmp(text, prefix, strlen(prefix)) == 0;
}

/* "here" in "@here." but not in "@heredoc", "@here/maps" or "@channel.setter". */
static bool starts_with_crowd(const char *text)
{
    static const char *const crowds[] = {"here", "channel", "everyone", "group"};
    for (size_t i = 0; i < G_N_ELEMENTS(crowds); i++) {
        if (!starts_with(text, crowds[i]))
            continue;
        const char *rest = text + strlen(crowds[i]);
        return !g_ascii_isalnum(rest[*rest && strchr("./-_", *rest) ? 1 : 0]);
    }
    return false;
}

static bool is_live(const char *at)
{
    if (at[0] == '<' && at[1] == '!')
        return starts_with_crowd(at + 2) || starts_with(at + 2, "subteam");
    if (at[0] == '!' && at[1] == '[')
        return starts_with(at + 2 + strcspn(at + 2, "[]"), "](http");
    return (at[0] == '<' && at[1] == '@') || (at[0] == '@' && starts_with_crowd(at + 1));
}

char *markdown_defuse(const char *markdown)
{
    GString *safe = g_string_new(NULL);
    for (const char *at = markdown; *at; at++) {
        g_string_append_c(safe, *at);
        if (is_live(at))
            g_string_append(safe, WORD_JOINER);
    }
    return g_string_free(safe, FALSE);
}

/* An open code block: its first line, of which the first `width` bytes, indentation included, would close it. */
typedef struct {
    const char *line;
    size_t length, width, marks;
} Fence;

static Fence read_fence(const char *line, size_t length)
{
    size_t indent = strspn(line, " ");
    size_t marks = MAX(strspn(line + indent, "`"), strspn(line + indent, "~"));
    size_t width = indent + marks;
    if (marks < 3 || width > MAX_OPENER || (line[indent] == '`' && memchr(line + width, '`', length - width)))
        return (Fence){0};
    return (Fence){line, length > MAX_OPENER ? width : length, width, marks};
}

static Fence after_line(Fence open, const char *line, size_t length)
{
    Fence fence = read_fence(line, length);
    if (!open.line)
        return fence;
    bool closes = fence.marks >= open.marks && line[fence.width - 1] == open.line[open.width - 1] &&
                  fence.width - fence.marks < open.width - open.marks + 4 &&
                  fence.width + strspn(line + fence.width, " \t\r") == length;
    return closes ? (Fence){0} : open;
}

typedef struct {
    const char *at;
    Fence open;
    bool mid_line;
} Cut;

static Cut cut_within_line(Cut from, size_t room)
{
    size_t length = room;
    while (length > room / 2 && from.at[length - 1] != ' ')
        length--;
    if (length == room / 2)
        length = room;
    while (((unsigned char)from.at[length] & 0xC0) == 0x80)
        length--;
    return length == 0 ? from : (Cut){from.at + length, from.open, true};
}

/* The best end for a part that begins at `from` and may take `room` bytes of the text. */
static Cut find_cut(Cut from, size_t room)
{
    Cut line = from;  /* after the last line that fits */
    Cut tidy = from;  /* the same, but not just after a block's first line */
    Cut block = from; /* between two paragraphs or code blocks */
    while (*line.at) {
        size_t length = strcspn(line.at, "\n");
        const char *next = line.at + length + (line.at[length] == '\n');
        Fence open = line.mid_line ? line.open : after_line(line.open, line.at, length);
        bool opens = open.line && !line.open.line;
        bool closes = !open.line && line.open.line;
        if (opens)
            block = line;
        /* A closing line takes the room that is kept for one. */
        if ((size_t)(next - from.at) > room + (closes ? MAX_OPENER : 0))
            break;
        line = (Cut){next, open, false};
        if (!opens)
            tidy = line;
        if (closes || (!open.line && length == 0))
            block = line;
    }
    size_t used = (size_t)(line.at - from.at);
    if (!*line.at)
        return line;
    if ((size_t)(block.at - from.at) > room / 2)
        return block;
    if (used < room / 2 && strcspn(line.at, "\n") >= room - MAX_OPENER)
        return cut_within_line(line, room - used);
    return tidy.at > from.at ? tidy : cut_within_line(line, room - used);
}

static char *render_part(Cut from, Cut to)
{
    GString *part = g_string_new(NULL);
    if (from.open.line)
        g_string_append_printf(part, "%.*s\n", (int)from.open.length, from.open.line);
    const char *start = from.open.line ? from.at : MIN(from.at + strspn(from.at, "\n"), to.at);
    g_string_append_len(part, start, to.at - start);
    if (to.open.line)
        g_string_append_printf(part, "%s%.*s", g_str_has_suffix(part->str, "\n") ? "" : "\n", (int)to.open.width,
                               to.open.line);
    return g_strchomp(g_string_free(part, FALSE));
}

GStrv markdown_split(const char *markdown, size_t limit)
{
    g_autoptr(GStrvBuilder) parts = g_strv_builder_new();
    for (Cut from = {.at = markdown}; *from.at;) {
        Cut to = find_cut(from, limit - 2 * (size_t)(MAX_OPENER + 1));
        g_autofree char *part = render_part(from, to);
        if (*part)
            g_strv_builder_add(parts, part);
        from = to;
    }
    return g_strv_builder_end(parts);
}
