/* Attachments, screenshots and other bytes that outlive a workspace. An id is the content's SHA-256. */
#pragma once
#include <glib.h>
#include <jansson.h>

#include "bot/store/store.h"

enum { FILES_MAX_BYTES = 50 << 20 };

/* Stores the bytes durably and returns their description, the form in which files are passed around:
 * {"id", "name", "size", "type"}. The name is made safe as a file name; the media type comes from the content. */
json_t *files_add(Store *store, const char *name, GBytes *content, GError **error);
GBytes *files_read(Store *store, const char *id, GError **error);

/* The same two without holding the file in memory. The first takes all of a regular file, whatever its offset. The
 * second gives a descriptor, or -1. */
json_t *files_add_fd(Store *store, const char *name, int fd, GError **error);
int files_open(Store *store, const char *id, GError **error);

/* An empty file with no name on the store's disk, for content that is too large for memory; or -1. */
int files_open_temporary(Store *store, GError **error);

/* Judged by the content alone: a few picture and archive types, else text/plain or application/octet-stream. */
const char *files_media_type(GBytes *content);

/* Deletes the files whose id no row holds. It leaves those that were added so recently that their row may be yet to
 * come, and all of them while a backup runs; `complete` says that none was left so. */
G_GNUC_WARN_UNUSED_RESULT bool files_sweep(Store *store, bool *complete, Wait wait, GError **error);

/* For a backup of the store in that folder: no file is deleted until `*fd` is closed. It is -1 if there are none. */
G_GNUC_WARN_UNUSED_RESULT bool files_hold(const char *store_folder, int *fd, Wait wait, GError **error);
