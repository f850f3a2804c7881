/* What a visitor does on a page before it is looked at. */
#pragma once
#include "screenshots/page.h"

/* Reads [{"action", "selector", "text", "file", "to", "ms"}], or NULL for none, and names the first step that is
 * malformed. The result borrows from the list. Relative files are in `directory`. */
GArray *steps_parse(const json_t *list, const char *directory, GError **error);

/* The selector of the first step, if it has one. */
const char *steps_first_selector(const GArray *steps);

/* How long the steps are certain to wait. */
double steps_pause_s(const GArray *steps);

/* Runs them, letting the page settle after each. If it is the page that does not allow a step, the error is
 * ERROR_NOT_FOUND or ERROR_INVALID. */
bool steps_run(Page *page, const GArray *steps, Wait wait, GError **error);
