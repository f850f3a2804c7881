#include "screenshots/changes.h"

#include <stdlib.h>
#include <string.h>

enum {
    NOISE = 2,  /* how far a colour channel may drift between two renderings of the same thing */
    REACH = 24, /* differences this close belong together */
};

static bool pixels_differ(const uint8_t *first, const uint8_t *second)
{
    return abs(first[0] - second[0]) > NOISE || abs(first[1] - second[1]) > NOISE || abs(first[2] - second[2]) > NOISE;
}

/* The first column from `x` on where the rows differ, or `width`. */
static int next_difference(const uint8_t *first, const uint8_t *second, int x, int width)
{
    while (x < width && !pixels_differ(first + (size_t)x * 3, second + (size_t)x * 3))
        x++;
    return x;
}

static int count_same_last_rows(const Picture *before, const Picture *after, int most)
{
    int width = MIN(before->width, after->width);
    int count = 0;
    while (count < most && next_difference(picture_at(before, 0, before->height - 1 - count),
                                           picture_at(after, 0, after->height - 1 - count), 0, width) == width)
        count++;
    return count;
}

static bool are_near(Box a, Box b)
{
    return a.x - REACH <= b.x + b.width && b.x - REACH <= a.x + a.width && a.y - REACH <= b.y + b.height &&
           b.y - REACH <= a.y + a.height;
}

static Box joined(Box a, Box b)
{
    int x = MIN(a.x, b.x);
    int y = MIN(a.y, b.y);
    return (Box){x, y, MAX(a.x + a.width, b.x + b.width) - x, MAX(a.y + a.height, b.y + b.height) - y};
}

static void add_box(GArray *boxes, Box box)
{
    for (unsigned i = boxes->len; i-- > 0;) {
        if (!are_near(g_array_index(boxes, Box, i), box))
            continue;
        box = joined(g_array_index(boxes, Box, i), box);
        g_array_remove_index(boxes, i);
        /* It has grown, and may now reach one that it did not. */
        i = boxes->len;
    }
    g_array_append_val(boxes, box);
}

static void add_row_differences(GArray *boxes, const uint8_t *first, const uint8_t *second, int y, int width)
{
    for (int x = next_difference(first, second, 0, width); x < width;) {
        int start = x;
        int last = x;
        while ((x = next_difference(first, second, last + 1, width)) < width && x - last <= REACH)
            last = x;
        add_box(boxes, (Box){start, y, last - start + 1, 1});
    }
}

static int compare_tops(const void *first, const void *second)
{
    return ((const Change *)first)->after.y - ((const Change *)second)->after.y;
}

/* The part of a box in the taller picture's coordinates that belongs to one whose own rows end at `bottom`. */
static Box within(Box box, int width, int bottom)
{
    int x = MIN(box.x, width);
    int y = MIN(box.y, bottom);
    return (Box){x, y, MIN(box.x + box.width, width) - x, MIN(box.y + box.height, bottom) - y};
}

GArray *changes_find(const Picture *before, const Picture *after)
{
    int width = MIN(before->width, after->width);
    int height = MIN(before->height, after->height);
    int growth = abs(after->height - before->height);
    int moved = growth > 0 ? count_same_last_rows(before, after, height) : 0;

    g_autoptr(GArray) boxes = g_array_new(FALSE, FALSE, sizeof(Box));
    for (int y = 0; y < height - moved; y++)
        add_row_differences(boxes, picture_at(before, 0, y), picture_at(after, 0, y), y, width);
    if (growth > 0)
        add_box(boxes, (Box){0, height - moved, width, growth});
    if (before->width != after->width)
        add_box(boxes, (Box){width, 0, abs(after->width - before->width), height - moved + growth});

    GArray *changes = g_array_new(FALSE, FALSE, sizeof(Change));
    for (unsigned i = 0; i < boxes->len; i++) {
        Box box = g_array_index(boxes, Box, i);
        Change change = {within(box, before->width, before->height - moved),
                         within(box, after->width, after->height - moved)};
        g_array_append_val(changes, change);
    }
    g_array_sort(changes, compare_tops);
    return changes;
}
