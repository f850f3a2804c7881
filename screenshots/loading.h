/* Loading a page, and knowing when it is ready to be looked at. */
#pragma once
#include "screenshots/page.h"

/* Loads the address afresh in the first tab, closes the others, and lets it settle. */
bool page_load(Page *page, const char *url, Wait wait, GError **error);

/* Waits until the page has loaded and has nothing more under way, but goes on without that after a while. */
bool page_settle(Page *page, Wait wait, GError **error);

/* Shows one of screenshot_assets. */
bool page_load_asset(Page *page, const char *name, Wait wait, GError **error);
