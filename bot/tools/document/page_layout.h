/* A page's text in the rows and columns in which it is printed. Poppler's own order takes a table column by column,
 * and may join two cells with nothing between them. */
#pragma once
#include <poppler.h>

/* `boxes` has one for each character of `text`, as poppler gives them. They may be changed. */
char *page_layout(const char *text, PopplerRectangle *boxes, unsigned count);
