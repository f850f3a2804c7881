/* Finds the files that people put in a repository for Thimble, as a checkout on their own machine would. */
#pragma once
#include "git/repo/job/view.h"

typedef struct {
    const char *path;
    size_t limit;
    bool any_case; /* where no name has the same letter case */
} FileSearch;

/* Follows links inside the tree. Fails with ERROR_NOT_FOUND only if nothing has that name. `*found` (optional; g_free
 * it) gets the path at which it ended. */
GBytes *find_file(const View *view, const FileSearch *search, char **found, GError **error);

json_t *job_find(const Job *job, GError **error);
