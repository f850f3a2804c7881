/* Version files, and the versions that manifests ask for. */
#pragma once
#include "declared/reader.h"

/* Adds the wishes of the root's files, and of the projects below it. */
void pins_read(Reader *reader);

/* The version of `tool` that one file gives, as a setup action's `NAME-version-file` reads it; or NULL. */
char *pins_version_in(Reader *reader, const char *path, const char *tool);

/* Adds a Wish, which is a RecipeTool, to `tools` for each version that the file asks for. A file of another name asks
 * for none. */
void pins_in_file(const char *path, const char *text, GPtrArray *tools);

/* The files in a project's folder that can ask for one, but for lock files, requirements and a Dockerfile. Of equal
 * rank, the first wins. */
GStrv pins_file_names(void);
