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

/* Judged by the content alone: a few picture and archive types, else text/plain or application/octet-stream. */
const char *files_media_type(GBytes *content);
