/* A window of as many lines as the text has slides down the file, and counts the runs of three bytes that they share.
 */
#include "bot/tools/nearest.h"

#include <string.h>
#include <unistd.h>

enum { BUCKETS = 1 << 14, MAX_LINE_RUNS = 2000, MAX_LINES = 200, PIECE_BYTES = 16 << 10, EXCESS_DIVISOR = 8 };

typedef struct {
    int64_t number;
    size_t count;
    uint16_t runs[MAX_LINE_RUNS];
} Line;

typedef struct {
    int32_t lacking[BUCKETS]; /* how many more of each run the text has than the window */
    int64_t wanted, shared, held;
    Line *lines; /* a ring, of those that are not blank */
    size_t height, used;
    Line current;
    uint32_t recent;
    int64_t best, first, last;
} Finder;

static void add_byte(Finder *finder, char byte)
{
    if (g_ascii_isspace(byte) || finder->current.count == MAX_LINE_RUNS)
        return;
    finder->recent = (finder->recent << 8 | (uint8_t)g_ascii_tolower(byte)) & 0xFFFFFF;
    finder->current.runs[finder->current.count++] =
        (uint16_t)((uint64_t)finder->recent * 2654435761U >> 18 & (BUCKETS - 1));
}

static void next_line(Finder *finder)
{
    finder->current.number++;
    finder->current.count = finder->recent = 0;
}

static void end_wanted_line(Finder *finder)
{
    for (size_t i = 0; i < finder->current.count; i++)
        finder->lacking[finder->current.runs[i]]++;
    finder->wanted += (int64_t)finder->current.count;
    finder->height += finder->current.count > 0;
    next_line(finder);
}

static void slide(Finder *finder)
{
    Line *line = &finder->lines[finder->used++ % finder->height];
    for (size_t i = 0; i < line->count; i++)
        finder->shared -= ++finder->lacking[line->runs[i]] > 0;
    finder->held += (int64_t)finder->current.count - (int64_t)line->count;
    memcpy(line, &finder->current, offsetof(Line, runs) + finder->current.count * sizeof *line->runs);
    for (size_t i = 0; i < line->count; i++)
        finder->shared += finder->lacking[line->runs[i]]-- > 0;

    /* What the window has besides counts for little, since the text may be a part of a line. */
    int64_t excess = MIN(finder->held - finder->shared, finder->wanted * 2);
    int64_t score = finder->shared * EXCESS_DIVISOR - excess;
    if (finder->shared * 2 < finder->wanted || score <= finder->best)
        return;
    finder->best = score;
    finder->first = finder->lines[finder->used < finder->height ? 0 : finder->used % finder->height].number;
    finder->last = line->number;
}

static void end_file_line(Finder *finder)
{
    if (finder->current.count > 0)
        slide(finder);
    next_line(finder);
}

static void feed(Finder *finder, const char *data, size_t size, void (*end_line)(Finder *finder))
{
    for (size_t i = 0; i < size; i++) {
        if (data[i] == '\n')
            end_line(finder);
        else
            add_byte(finder, data[i]);
    }
}

bool nearest_lines(int fd, const char *text, int64_t *first, int64_t *last)
{
    g_autofree Finder *finder = g_new0(Finder, 1);
    for (; *text && finder->height < MAX_LINES; text++)
        feed(finder, text, 1, end_wanted_line);
    end_wanted_line(finder);
    if (finder->height == 0)
        return false;
    g_autofree Line *lines = g_new0(Line, finder->height);
    g_autofree char *piece = g_malloc(PIECE_BYTES);
    finder->lines = lines;
    finder->current.number = 1;
    off_t at = 0;
    for (ssize_t count; (count = pread(fd, piece, PIECE_BYTES, at)) > 0; at += count)
        feed(finder, piece, (size_t)count, end_file_line);
    end_file_line(finder);
    *first = finder->first;
    *last = finder->last;
    return finder->first > 0;
}
