/* CommonMark with GitHub's tables, as a tree that the page draws. Only thimble-markdown links this folder. */
#pragma once
#include <jansson.h>

/* An array of nodes. A node is a text, or {"type": cmark-gfm's name for it, "children"}; a link has "url", a numbered
 * list "start", a code block "info", and a table "right", which says whether each column is aligned so.
 *
 * HTML stays text, a picture becomes a link, and what is nested too deep is flattened. */
json_t *markdown_tree(const char *text, size_t size);
