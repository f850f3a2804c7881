/* The one wire format between Thimble's processes: two big-endian 32-bit lengths, a JSON object, raw bytes. */
#pragma once
#include <jansson.h>

#include "base/wait.h"

enum {
    FRAME_MAX_JSON = 8 << 20,
    FRAME_DEFAULT_MAX_BYTES = 8 << 20,
};

/* The socket may be blocking or not. `bytes` may be NULL. After a failure the stream is out of step: close it. */
bool frame_send(int socket_fd, const json_t *message, GBytes *bytes, Wait wait, GError **error);

/* Checks both lengths before allocating. `*bytes` is never NULL on success. A closed peer is ERROR_UNAVAILABLE. */
json_t *frame_receive(int socket_fd, size_t max_bytes, GBytes **bytes, Wait wait, GError **error);
