#include "bot/tools/line_diff.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The table of common lengths has a cell for each pair of lines. */
enum { CONTEXT = 3, MAX_CELLS = 4 << 20 };

typedef struct {
    const char *start;
    size_t length; /* with its newline, if it has one */
} Line;

typedef struct {
    char mark; /* ' ', '-' or '+' */
    Line line;
} Edit;

static GArray *split(const char *text)
{
    GArray *lines = g_array_sized_new(FALSE, TRUE, sizeof(Line), 1);
    for (size_t length; *text; text += length) {
        length = strcspn(text, "\n");
        length += text[length] == '\n';
        g_array_append_vals(lines, &(Line){text, length}, 1);
    }
    return lines;
}

static bool same(Line a, Line b)
{
    return a.length == b.length && memcmp(a.start, b.start, a.length) == 0;
}

static void add_edits(GArray *edits, char mark, const Line *lines, size_t count)
{
    for (size_t i = 0; i < count; i++)
        g_array_append_vals(edits, &(Edit){mark, lines[i]}, 1);
}

/* By the longest common subsequence. */
static void compare(GArray *edits, const Line *old, size_t olds, const Line *new, size_t news)
{
    size_t width = news + 1, i = 0, j = 0;
    g_autofree uint16_t *common = (olds + 1) * width <= MAX_CELLS ? g_new0(uint16_t, (olds + 1) * width) : NULL;
    for (size_t row = olds; common && row-- > 0;)
        for (size_t column = news; column-- > 0;) {
            uint16_t *cell = &common[row * width + column];
            *cell = same(old[row], new[column]) ? cell[width + 1] + 1 : MAX(cell[width], cell[1]);
        }
    while (common && i < olds && j < news) {
        bool is_kept = same(old[i], new[j]);
        bool is_added = !is_kept && common[i * width + j + 1] > common[(i + 1) * width + j];
        add_edits(edits, is_kept ? ' ' : is_added ? '+' : '-', is_added ? new + j : old + i, 1);
        i += !is_added;
        j += is_kept || is_added;
    }
    add_edits(edits, '-', old + i, olds - i);
    add_edits(edits, '+', new + j, news - j);
}

static GArray *find_edits(const Line *old, size_t olds, const Line *new, size_t news)
{
    size_t head = 0, tail = 0;
    while (head < MIN(olds, news) && same(old[head], new[head]))
        head++;
    while (head + tail < MIN(olds, news) && same(old[olds - 1 - tail], new[news - 1 - tail]))
        tail++;
    GArray *edits = g_array_new(FALSE, FALSE, sizeof(Edit));
    add_edits(edits, ' ', old, head);
    compare(edits, old + head, olds - head - tail, new + head, news - head - tail);
    add_edits(edits, ' ', old + olds - tail, tail);
    return edits;
}

static bool is_shown(const GArray *edits, size_t at)
{
    for (size_t i = at - MIN(at, CONTEXT); at < edits->len && i < MIN(at + CONTEXT + 1, edits->len); i++)
        if (g_array_index(edits, Edit, i).mark != ' ')
            return true;
    return false;
}

static char *format_hunks(const GArray *edits)
{
    GString *out = g_string_new(NULL);
    g_autoptr(GString) hunk = g_string_new(NULL);
    size_t old_line = 0, new_line = 0, olds = 0, news = 0;
    for (size_t i = 0; i < edits->len; i++) {
        Edit edit = g_array_index(edits, Edit, i);
        old_line += edit.mark != '+';
        new_line += edit.mark != '-';
        if (!is_shown(edits, i))
            continue;
        olds += edit.mark != '+';
        news += edit.mark != '-';
        g_string_append_len(g_string_append_c(hunk, edit.mark), edit.line.start, (gssize)edit.line.length);
        if (hunk->str[hunk->len - 1] != '\n')
            g_string_append(hunk, "\n\\ No newline at end of file\n");
        if (is_shown(edits, i + 1))
            continue;
        g_string_append_printf(out, "@@ -%zu,%zu +%zu,%zu @@\n%s", old_line - olds + (olds > 0), olds,
                               new_line - news + (news > 0), news, hunk->str);
        olds = news = g_string_truncate(hunk, 0)->len;
    }
    return g_string_free(out, FALSE);
}

char *line_diff(const char *before, const char *after)
{
    g_autoptr(GArray) old = split(before);
    g_autoptr(GArray) new = split(after);
    g_autoptr(GArray) edits = find_edits((const Line *)old->data, old->len, (const Line *)new->data, new->len);
    return format_hunks(edits);
}
