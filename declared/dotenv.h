/* Files of NAME=VALUE lines, such as .env. */
#pragma once
#include "base/dotenv.h"
#include "declared/reader.h"

/* As dotenv_parse. Empty if there is no such file. */
json_t *dotenv_read(Reader *reader, const char *path);

/* The path of the example that people copy to `name` in that folder, such as .env.example for .env; or NULL. */
char *dotenv_find_example(Reader *reader, const char *folder, const char *name);
