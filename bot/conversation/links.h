/* The web addresses in what a person typed. Pure. */
#pragma once
#include <jansson.h>

/* Adds one that a surface has marked as a link, if it is http or https. A list holds only so many. */
void links_add(json_t *links, const char *url);

/* Adds those in plain text. Punctuation after one may be part of it or of the sentence, so it is added both ways. */
void links_add_from_text(json_t *links, const char *text);
