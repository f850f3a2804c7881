/* Joins the pictures "before" and "after" into "compared", with the changed regions outlined. */
#pragma once
#include "screenshots/devtools.h"

/* {"changed": how many regions, "regions": [[x, y, width, height]] of the first few as they lie in "after", "tiles"}.
 * With no change there are no tiles. Chromium draws the labels, in a page of their own. */
json_t *side_by_side(DevTools *devtools, int before_tiles, Wait wait, GError **error);
