/* Looks at a page that cost no picture. */
#pragma once
#include "screenshots/page.h"

/* The accessibility tree of the tab in front and of its frames, or of one element, as a string of bounded size. */
json_t *look_as_text(Page *page, const char *selector, Wait wait, GError **error);

/* Runs the script as the page's own, and gives its value or what it threw as a string of bounded size. */
json_t *look_with_script(Page *page, const char *script, Wait wait, GError **error);
