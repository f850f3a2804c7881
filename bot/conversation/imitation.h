/* The model's text, where it could be taken for Thimble's own. Pure. */
#pragma once
#include <stdbool.h>

#define IMITATION_LABEL "[Written by the model, not by Thimble's check] "

/* The text with that label before each line that reads like a receipt's heading, or like Thimble's own record. What
 * makes the real ones unmistakable is their place and form; this only keeps a copy from deceiving at a glance. */
char *imitation_label(const char *text);

/* Whether prose holds a character that the model would read, and a person who approves it would not see. */
bool imitation_has_hidden(const char *text);
