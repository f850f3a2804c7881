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

static bool send_all(int fd, const void *data, size_t size, Wait wait, GError **error)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = send(fd, (const char *)data + done, size - done, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (count >= 0)
            done += (size_t)count;
        else if (errno == EPIPE || errno == ECONNRESET)
            return fail_closed(error);
        else if (errno != EAGAIN && errno != EINTR)
            return fail_errno(error, errno, "sending a frame");
        else if (!wait_fd(fd, POLLOUT, wait, error))
            return false;
    }
    return true;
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

bool frame_send(int socket_fd, const json_t *message, GBytes *bytes, Wait wait, GError **error)
{
    g_autofree char *json = json_format(message);
    size_t json_size = strlen(json);
    size_t bytes_size = 0;
    const void *data = bytes ? g_bytes_get_data(bytes, &bytes_size) : NULL;
    if (json_size > FRAME_MAX_JSON || bytes_size > UINT32_MAX)
        return fail(error, ERROR_TOO_LARGE, "a message of %zu bytes is too large to send", json_size + bytes_size);
    /* The peer would close the connection, on which other requests may be running. */
    if (!json_check_count(json, json_size, error))
        return fail_prefix(error, "a message is too large to send");

    const uint32_t lengths[] = {GUINT32_TO_BE(json_size), GUINT32_TO_BE(bytes_size)};
    g_autoptr(GString) head = g_string_new_len((const char *)lengths, sizeof lengths);
    g_string_append_len(head, json, (gssize)json_size);
    return send_all(socket_fd, head->str, head->len, wait, error) && send_all(socket_fd, data, bytes_size, wait, error);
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
