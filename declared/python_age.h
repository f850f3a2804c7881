/* Which Python an application's old pins were made for. They have no wheels for a later one, or fail on it. */
#pragma once
#include "declared/reader.h"

/* A range such as "<3.10" for a requirements.txt, a poetry.lock or a Pipfile.lock, or NULL if it shows no limit. */
char *python_limit_of(const char *text);
