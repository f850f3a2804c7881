/* The projects in a repository, judged from the names of its files and the table of ecosystems. */
#pragma once
#include <glib.h>
#include <stdbool.h>

#include "workspace/lanes/ecosystems.h"

enum { PROJECT_MAX_DEPTH = 3 };

typedef struct Project {
    char *folder; /* "." for the root */
    const Ecosystem *ecosystem;
    /* The enclosing project whose set-up covers this one, as a workspace's does its packages; or NULL. */
    const struct Project *owner;
} Project;

/* False for a folder that is too deep, hidden, or holds samples or copies. */
bool project_may_be_in(const char *folder);

/* `paths` are relative to the root. "FOLDER/@NAME" says that the package.json there names NAME as its package manager.
 * Returns an array of Project, family by family in the table's order, and in each the shallowest first. */
GPtrArray *projects_find(const char *const *paths);
