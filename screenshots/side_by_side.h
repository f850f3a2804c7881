/* Joins the pictures "before" and "after" into "compared", with the changed regions outlined. */
#pragma once
#include "screenshots/page.h"

/* {"changed": how many regions, "regions": [[x, y, width, height]] of the first few as they lie in "after", "tiles"}.
 * With no change there are no tiles. The page, a blank one, draws the labels. */
json_t *side_by_side(Page *page, Wait wait, GError **error);
