/* Files of NAME=VALUE lines, such as .env. */
#pragma once
#include "declared/reader.h"

/* {NAME: text}, with ${NAME} filled in from earlier lines. Empty if there is no such file. */
json_t *dotenv_read(Reader *reader, const char *path);

/* The path of the example that people copy to `name` in that folder, such as .env.example for .env; or NULL. */
char *dotenv_find_example(Reader *reader, const char *folder, const char *name);

/* The text with $NAME, ${NAME} and ${NAME:-default} filled in from `variables`, and $$ as a dollar. */
char *dotenv_fill(const char *text, const json_t *variables);
