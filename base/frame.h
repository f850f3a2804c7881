/* The one wire format between Thimble's processes: two big-endian 32-bit lengths, a JSON object, raw bytes. */
#pragma once
#include <jansson.h>

#include "base/wait.h"

enum {
    FRAME_MAX_JSON = 8 << 20,
    FRAME_DEFAULT_MAX_BYTES = 8 << 20,
};

/* A frame on its way out. */
typedef struct {
    GBytes *head, *bytes;
    size_t sent;
} Frame;

void frame_clear(Frame *frame);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Frame, frame_clear)

/* `bytes` may be NULL. Fails only with ERROR_TOO_LARGE. */
G_GNUC_WARN_UNUSED_RESULT bool frame_encode(const json_t *message, GBytes *bytes, Frame *out, GError **error);

/* Sends as much as the socket takes without waiting. */
G_GNUC_WARN_UNUSED_RESULT bool frame_send_some(int socket_fd, Frame *frame, GError **error);
bool frame_is_sent(const Frame *frame);

/* The socket may be blocking or not. `bytes` may be NULL. After a failure the stream is out of step: close it. */
bool frame_send(int socket_fd, const json_t *message, GBytes *bytes, Wait wait, GError **error);

/* Checks both lengths before allocating. `*bytes` is never NULL on success. A closed peer is ERROR_UNAVAILABLE. */
json_t *frame_receive(int socket_fd, size_t max_bytes, GBytes **bytes, Wait wait, GError **error);
