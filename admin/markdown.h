/* Markdown for the page. Some texts take cmark-gfm minutes or gigabytes, so it runs in thimble-markdown. */
#pragma once
#include <jansson.h>

#include "base/wait.h"

/* Gives each of an array of objects the member "markdown": the tree (markdown/tree.h) of its text `member`. One that
 * cannot be parsed in time gets none, and is shown as it was typed. */
void markdown_attach(json_t *rows, const char *member, Wait wait);
