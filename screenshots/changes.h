/* Where two pictures of a page differ. */
#pragma once
#include "screenshots/picture.h"

/* One changed region, as it lies in each picture. What was only added has no height in `before`, and likewise. */
typedef struct {
    Box before, after;
} Change;

/* An array of Change, from the top down; empty if the pictures look the same. Nearby differences make one region.
 * When the page grew or shrank, the rows at its end that only moved do not count. */
GArray *changes_find(const Picture *before, const Picture *after);
