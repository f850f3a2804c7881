/* Frames from another process, and the errors that they carry. What is received can be passed on unchanged. */
#include <sys/socket.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/frame.h"
#include "tests/fuzz/fuzz.h"

/* Small enough that a socket holds it all with nobody reading. */
enum { MAX_SENT = 16384, MAX_BYTES = 1024 };

static void assert_error_survives(const json_t *sent)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GError) passed_on = NULL;
    fail_from_json(&error, sent);
    json_auto_t *json = error_to_json(error);
    fail_from_json(&passed_on, json);
    g_assert_cmpint(error_code(passed_on), ==, error_code(error));
    g_autofree char *shown = error_describe(passed_on);
    assert_utf8(shown);
}

static void assert_round_trip(const int ends[2], const json_t *message, GBytes *bytes)
{
    g_assert_true(frame_send(ends[1], message, bytes, wait_forever(NULL), NULL));
    g_autoptr(GBytes) bytes_again = NULL;
    json_auto_t *again = frame_receive(ends[0], MAX_BYTES, &bytes_again, wait_forever(NULL), NULL);
    g_assert_true(json_equal(again, message) && g_bytes_equal(bytes_again, bytes));
}

static bool receive_one(const int ends[2])
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) bytes = NULL;
    json_auto_t *message = frame_receive(ends[1], MAX_BYTES, &bytes, wait_forever(NULL), &error);
    assert_explained(message, error);
    if (!message)
        return false;
    g_assert_true(json_is_object(message) && g_bytes_get_size(bytes) <= MAX_BYTES);
    assert_round_trip(ends, message, bytes);
    if (json_object_get(message, "error"))
        assert_error_survives(json_object_get(message, "error"));
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int ends[2];
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
    g_assert_true(fd_write_all(ends[0], data, MIN(size, MAX_SENT), NULL));
    shutdown(ends[0], SHUT_WR);
    while (receive_one(ends)) {
    }
    close(ends[0]);
    close(ends[1]);
    return 0;
}
