/* What a visitor does on a page before its picture is taken. */
#pragma once
#include "screenshots/page.h"

/* [{"action", "selector", "text", "ms"}], or NULL for none. Names the first step that is malformed. */
bool steps_check(const json_t *steps, GError **error);

/* Runs checked steps, letting the page settle after each. */
bool steps_run(Page *page, const json_t *steps, Wait wait, GError **error);

/* Calls a function of in_page.js until it gives something other than null; ERROR_NOT_FOUND after `seconds`. */
json_t *steps_await(Page *page, const char *function, const json_t *argument, double seconds, Wait wait,
                    GError **error);
