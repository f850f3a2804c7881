#include "base/frame.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/json.h"

static bool fail_closed(GError **error)
{
    return fail(error, ERROR_UNAVAILABLE, "the other side closed the connection");
}

static bool receive_all(int fd, void *data, size_t size, Wait wait, GError **error)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = recv(fd, (char *)data + done, size - done, MSG_DONTWAIT);
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno == ECONNRESET)
            return fail_closed(error);
        else if (errno != EAGAIN && errno != EINTR)
            return fail_errno(error, errno, "receiving a frame");
        else if (!wait_fd(fd, POLLIN, wait, error))
            return false;
    }
    return true;
}

void frame_clear(Frame *frame)
{
    g_clear_pointer(&frame->head, g_bytes_unref);
    g_clear_pointer(&frame->bytes, g_bytes_unref);
}

bool frame_encode(const json_t *message, GBytes *bytes, Frame *out, GError **error)
{
    g_autofree char *json = json_format(message);
    size_t json_size = strlen(json);
    size_t bytes_size = bytes ? g_bytes_get_size(bytes) : 0;
    if (json_size > FRAME_MAX_JSON || bytes_size > UINT32_MAX)
        return fail(error, ERROR_TOO_LARGE, "a message of %zu bytes is too large to send", json_size + bytes_size);
    /* The peer would close the connection, on which other requests may be running. */
    if (!json_check_count(json, json_size, error))
        return fail_prefix(error, "a message is too large to send");

    const uint32_t lengths[] = {GUINT32_TO_BE(json_size), GUINT32_TO_BE(bytes_size)};
    GString *head = g_string_new_len((const char *)lengths, sizeof lengths);
    g_string_append_len(head, json, (gssize)json_size);
    *out = (Frame){g_string_free_to_bytes(head), bytes ? g_bytes_ref(bytes) : g_bytes_new(NULL, 0), 0};
    return true;
}

bool frame_is_sent(const Frame *frame)
{
    return frame->sent == g_bytes_get_size(frame->head) + g_bytes_get_size(frame->bytes);
}

bool frame_send_some(int socket_fd, Frame *frame, GError **error)
{
    size_t head_size = g_bytes_get_size(frame->head);
    while (!frame_is_sent(frame)) {
        bool in_head = frame->sent < head_size;
        size_t size, offset = in_head ? frame->sent : frame->sent - head_size;
        const char *data = g_bytes_get_data(in_head ? frame->head : frame->bytes, &size);
        ssize_t count = send(socket_fd, data + offset, size - offset, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (count >= 0)
            frame->sent += (size_t)count;
        else if (errno == EPIPE || errno == ECONNRESET)
            return fail_closed(error);
        else if (errno != EINTR)
            return errno == EAGAIN || fail_errno(error, errno, "sending a frame");
    }
    return true;
}

bool frame_send(int socket_fd, const json_t *message, GBytes *bytes, Wait wait, GError **error)
{
    g_auto(Frame) frame = {0};
    if (!frame_encode(message, bytes, &frame, error))
        return false;
    while (frame_send_some(socket_fd, &frame, error)) {
        if (frame_is_sent(&frame))
            return true;
        if (!wait_fd(socket_fd, POLLOUT, wait, error))
            break;
    }
    return false;
}

json_t *frame_receive(int socket_fd, size_t max_bytes, GBytes **bytes, Wait wait, GError **error)
{
    uint32_t lengths[2] = {0};
    if (!receive_all(socket_fd, lengths, sizeof lengths, wait, error))
        return NULL;
    size_t json_size = GUINT32_FROM_BE(lengths[0]);
    size_t bytes_size = GUINT32_FROM_BE(lengths[1]);
    if (json_size > FRAME_MAX_JSON || bytes_size > max_bytes)
        return or_null(fail(error, ERROR_TOO_LARGE, "a frame of %zu + %zu bytes is over the limit of %d + %zu",
                            json_size, bytes_size, FRAME_MAX_JSON, max_bytes));

    g_autofree char *json = g_malloc(json_size);
    g_autofree char *data = g_malloc(bytes_size);
    if (!receive_all(socket_fd, json, json_size, wait, error) || !receive_all(socket_fd, data, bytes_size, wait, error))
        return NULL;
    json_auto_t *message = json_parse(json, json_size, error);
    if (!message)
        return or_null(fail_prefix(error, "reading a frame"));
    if (!json_is_object(message))
        return or_null(fail(error, ERROR_INVALID, "a frame must hold a JSON object"));
    *bytes = g_bytes_new_take(g_steal_pointer(&data), bytes_size);
    return json_steal(&message);
}
