/* Frames of another origin. Chromium draws them only where they are on the screen, so each is scrolled through, and
 * what it shows is pasted into the picture. */
#pragma once
#include "screenshots/page.h"
#include "screenshots/picture.h"

/* Those that are not wholly on the screen. */
GArray *foreign_frames_find(Page *page, Wait wait);

/* As capture_area, with these frames drawn. `frames` may be NULL. */
GBytes *foreign_frames_capture(Page *page, const GArray *frames, Box area, Wait wait, GError **error);
