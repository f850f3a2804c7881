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

typedef struct {
    int fd;        /* the caller closes it */
    bool has_data; /* beside settings and the browser's state */
} DataCopy;

/* Ends the workspace's browser, and with it the open page. */
G_GNUC_WARN_UNUSED_RESULT
bool data_take(Repos *repos, Context *context, const DataSources *sources, DataCopy *copy, GPtrArray *caveats,
               GError **error);

/* Unless `with_data`, it leaves the workspace's own databases and uploads. Nothing that uses those may be running. */
G_GNUC_WARN_UNUSED_RESULT
bool data_place(Repos *repos, Context *context, const DataCopy *copy, bool with_data, GPtrArray *caveats,
                GError **error);

/* Call it once the servers are up: some seed their database at every start. */
G_GNUC_WARN_UNUSED_RESULT
bool data_restore(Repos *repos, Context *context, GPtrArray *caveats, GError **error);

/* Copies one file of at most `limit` bytes to the same path in another workspace. */
G_GNUC_WARN_UNUSED_RESULT
bool data_copy_file(Repos *repos, const Context *from, const Context *to, const char *path, size_t limit,
                    GError **error);
