/* Images in the model's text. A reader's browser, or the forge, fetches one unasked, so its address could carry text to
 * another host. Pure. */
#pragma once

/* The masked text, in which such an image is only a link or plain text. Those on the forge at `forge_url`, and those of
 * `template`, are kept. Both may be NULL. */
char *images_defuse(const char *markdown, const char *forge_url, const char *template);
