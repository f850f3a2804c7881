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

/* {"title", "overlay"?, "blank", "tiles", "width", "height"}, the last two in the picture's pixels. Adds to the page's
 * notes if the picture is cut or partial. The page stays unfolded and still until "undoPicture" runs in it. */
json_t *capture_page(Page *page, const Capture *capture, Wait wait, GError **error);

/* One PNG of an area given in the page's pixels. */
GBytes *capture_area(Page *page, Box area, Wait wait, GError **error);
