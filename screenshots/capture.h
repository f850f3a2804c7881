/* Turns a loaded page into tiles. */
#pragma once
#include "screenshots/page.h"
#include "screenshots/picture.h"

typedef struct {
    const char *name;     /* see tiles.h */
    const char *selector; /* one element; optional */
    bool full_page;
    int max_tiles;
} Capture;

/* {"title", "tiles", "width", "height"}, the last two in the picture's pixels. Adds to the page's notes if the picture
 * is cut, partial, blank or of an error overlay. */
json_t *capture_page(Page *page, const Capture *capture, Wait wait, GError **error);

/* One PNG of an area given in the page's pixels. */
GBytes *capture_area(Page *page, Box area, bool beyond_screen, Wait wait, GError **error);
