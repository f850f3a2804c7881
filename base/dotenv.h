/* An application's NAME=VALUE lines, as the loaders of .env read them: a line that is none is passed over. */
#pragma once
#include <jansson.h>

/* {NAME: text}, with ${NAME} filled in from earlier lines. */
json_t *dotenv_parse(const char *text);

/* The text with $NAME, ${NAME} and ${NAME:-default} filled in from `variables`, and $$ as a dollar. */
char *dotenv_fill(const char *text, const json_t *variables);
