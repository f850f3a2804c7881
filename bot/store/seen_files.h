/* The table `seen_files`: the contents of files that a thread's model has read or written. Paths are absolute. */
#pragma once
#include "bot/store/store.h"

G_GNUC_WARN_UNUSED_RESULT
bool seen_file_add(Store *store, int64_t thread, const char *path, int64_t digest, GError **error);

/* Whether it has seen any content at that path. */
G_GNUC_WARN_UNUSED_RESULT
bool seen_file_has_path(Store *store, int64_t thread, const char *path, bool *seen, GError **error);

/* Whether it has seen that content at any path, since links give a file several. */
G_GNUC_WARN_UNUSED_RESULT
bool seen_file_has_digest(Store *store, int64_t thread, int64_t digest, bool *seen, GError **error);
