/* A copy of what an application in one workspace needs beside its code, for another: its databases, uploads and local
 * settings, and the browser's cookies. Each function adds a sentence to `caveats` for what keeps the two from being
 * alike, or from being apart. */
#pragma once
#include "bot/repos/repos.h"

typedef struct {
    const char *directory; /* the checkout against which relative paths are found */
    GPtrArray *repos;      /* the folders of the checkouts to look through */
    GPtrArray *files;      /* that the browser will read */
    GPtrArray *arguments;  /* that servers were given, and that may name files */
} DataSources;

/* Returns a descriptor for the copy, or -1. */
int data_take(Repos *repos, Context *context, const DataSources *sources, GPtrArray *caveats, GError **error);

/* Nothing that uses the data may be running. */
G_GNUC_WARN_UNUSED_RESULT
bool data_place(Repos *repos, Context *context, int copy, GPtrArray *caveats, GError **error);

/* Call it once the servers are up: some seed their database at every start. */
G_GNUC_WARN_UNUSED_RESULT
bool data_restore(Repos *repos, Context *context, GPtrArray *caveats, GError **error);

/* Copies one file of at most `limit` bytes to the same path in another workspace. */
G_GNUC_WARN_UNUSED_RESULT
bool data_copy_file(Repos *repos, const Context *from, const Context *to, const char *path, size_t limit,
                    GError **error);
