/* Reads what a repository declares. It is a pure function of the files, and runs in a git job. */
#pragma once
#include "declared/recipe.h"

enum { DECLARED_MAX_FILE = 1 << 20 };

/* A repository's files. Paths are from its root, which is ".". */
typedef struct {
    void *data;
    /* Fails with ERROR_NOT_FOUND unless it is a file, and with ERROR_TOO_LARGE past DECLARED_MAX_FILE. */
    GBytes *(*read)(void *data, const char *path, GError **error);
    /* The names in a folder, sorted; those of folders end in a slash. Empty if there is no such folder. */
    GStrv (*list)(void *data, const char *folder);
} RepoFiles;

/* `ci_path` is the forge's setting for a GitLab project's CI file, or NULL on other forges. What cannot be read or
 * followed becomes one of the recipe's notes. */
Recipe *declared_read(const RepoFiles *files, const char *ci_path);
