/* The table `written_files`: what the file tools wrote in a thread's workspace, until a push has committed it. Paths
 * are absolute. */
#pragma once
#include "bot/store/store.h"

G_GNUC_WARN_UNUSED_RESULT
bool written_file_add(Store *store, int64_t thread, const char *path, GError **error);

GStrv written_files_list(Store *store, int64_t thread, GError **error);

/* `paths` is an array of strings. */
G_GNUC_WARN_UNUSED_RESULT
bool written_files_forget(Store *store, int64_t thread, const json_t *paths, GError **error);
