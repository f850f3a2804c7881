#include "bot/tools/document/page_layout.h"

#include <math.h>
#include <stdbool.h>

#include "base/regex.h"

enum { MAX_COLUMN = 200, COLUMN_GAP = 2 };
static const double SMALLER = 0.8;

/* Characters that stand together on one line. */
typedef struct {
    const char *start, *end;
    unsigned length;
    PopplerRectangle first, last;
} Run;

static double height_of(const PopplerRectangle *box)
{
    return fabs(box->y2 - box->y1);
}

static double middle_of(const Run *run)
{
    return (run->first.y1 + run->first.y2) / 2;
}

/* A footnote's number, which is smaller, must not become a digit of the figure before it. */
static bool goes_on(const Run *run, const char *character, const PopplerRectangle *next)
{
    double height = height_of(&run->last);
    if (g_ascii_isdigit(character[-1]) && g_ascii_isdigit(*character) && height_of(next) < height * SMALLER)
        return false;
    return fmax(next->x1 - run->last.x2, run->last.x1 - next->x2) < (character[-1] == ' ' ? height : height / 2);
}

/* Poppler puts marks of direction around Arabic and Hebrew, which have no box. */
static char *without_direction_marks(const char *text)
{
    return g_regex_replace_literal(REGEX("[\\x{202A}-\\x{202E}]", 0), text, -1, 0, "", 0, NULL) ?: g_strdup(text);
}

/* NULL if the boxes are not one for each character. */
static GArray *find_runs(const char *text, const PopplerRectangle *boxes, unsigned count)
{
    if (g_utf8_strlen(text, -1) != count)
        return NULL;
    GArray *runs = g_array_new(FALSE, FALSE, sizeof(Run));
    Run *run = NULL;
    for (const char *c = text; *c; c = g_utf8_next_char(c), boxes++) {
        if (*c == '\n' || (run && *c != ' ' && !goes_on(run, c, boxes)))
            run = NULL;
        if (*c == '\n' || (!run && *c == ' '))
            continue;
        if (!run) {
            Run begun = {.start = c, .first = *boxes};
            g_array_append_val(runs, begun);
            run = &g_array_index(runs, Run, runs->len - 1);
        }
        run->end = g_utf8_next_char(c);
        run->length++;
        if (*c != ' ')
            run->last = *boxes;
    }
    return runs;
}

static double character_width(const GArray *runs)
{
    double width = 0, characters = 0;
    for (guint i = 0; i < runs->len; i++) {
        const Run *run = &g_array_index(runs, Run, i);
        width += fabs(run->last.x2 - run->first.x1);
        characters += run->length;
    }
    return width / fmax(characters, 1);
}

/* How many characters stand just to the right of the one before. */
static unsigned count_level(const PopplerRectangle *boxes, unsigned count)
{
    unsigned level = 0;
    for (unsigned i = 1; i < count; i++)
        level += boxes[i].x1 > boxes[i - 1].x1 && fabs(boxes[i].y1 - boxes[i - 1].y1) < boxes[i].x1 - boxes[i - 1].x1;
    return level;
}

/* A wide table is often printed sideways. */
static void turn_upright(PopplerRectangle *boxes, unsigned count)
{
    for (int turns = 0; turns < 4 && count_level(boxes, count) < count / 2; turns++)
        for (PopplerRectangle *box = boxes; box < boxes + count; box++)
            *box = (PopplerRectangle){.x1 = box->y1, .y1 = -box->x2, .x2 = box->y2, .y2 = -box->x1};
}

static int compare_numbers(double one, double other)
{
    return (one > other) - (one < other);
}

static int from_the_top(const void *one, const void *other)
{
    return compare_numbers(middle_of(one), middle_of(other));
}

static int from_the_left(const void *one, const void *other)
{
    return compare_numbers(((const Run *)one)->first.x1, ((const Run *)other)->first.x1);
}

static void append_row(GString *out, Run *runs, size_t count, double margin, double width)
{
    qsort(runs, count, sizeof *runs, from_the_left);
    long column = 0;
    for (size_t i = 0; i < count; i++) {
        long wanted = lround(fmin((runs[i].first.x1 - margin) / width, MAX_COLUMN));
        long spaces = MAX(wanted - column, i > 0 ? COLUMN_GAP : 0);
        g_string_append_printf(out, "%*s%.*s", (int)spaces, "", (int)(runs[i].end - runs[i].start), runs[i].start);
        column += spaces + runs[i].length;
    }
    g_string_append_c(out, '\n');
}

char *page_layout(const char *text, PopplerRectangle *boxes, unsigned count)
{
    turn_upright(boxes, count);
    g_autofree char *plain = without_direction_marks(text);
    g_autoptr(GArray) found = find_runs(plain, boxes, count);
    double width = found ? character_width(found) : 0;
    if (!found || !(width > 0))
        return g_strdup(text);
    g_array_sort(found, from_the_top);
    Run *runs = &g_array_index(found, Run, 0);
    double margin = INFINITY;
    for (guint i = 0; i < found->len; i++)
        margin = fmin(margin, runs[i].first.x1);
    GString *out = g_string_new(NULL);
    for (guint first = 0, end = 0; first < found->len; first = end) {
        double lowest = middle_of(&runs[first]) + height_of(&runs[first].first) / 2;
        for (end = first + 1; end < found->len && middle_of(&runs[end]) < lowest;)
            end++;
        append_row(out, runs + first, end - first, margin, width);
    }
    return g_string_free(out, FALSE);
}
