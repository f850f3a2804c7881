/* What a Slack message holds beside its text: tables, forwarded messages, and apps' layout blocks. Pure. */
#pragma once
#include <jansson.h>
#include <stdbool.h>

/* All of that as markup. A table has a line for each row, with bars between its cells. */
char *extras_markup(const json_t *message);

bool extras_have_table(const char *markup);

/* A new array of the message's own files, then those of the messages that it forwards. */
json_t *extras_files(const json_t *message);
