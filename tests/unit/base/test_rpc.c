#include <poll.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/frame.h"
#include "base/json.h"
#include "base/rpc.h"
#include "base/task.h"

typedef struct {
    Rpc *client, *server;
    Cancel *cancel;
    atomic_bool gave_up;
} Pair;

static json_t *echo(void *data G_GNUC_UNUSED, RpcRequest *request, GError **error G_GNUC_UNUSED)
{
    request->reply_bytes = g_bytes_ref(request->bytes);
    return json_incref(request->args);
}

static json_t *refuse(void *data G_GNUC_UNUSED, RpcRequest *request G_GNUC_UNUSED, GError **error)
{
    return or_null(fail(error, ERROR_PAUSED, "not now" NEXT_STEP "Ask tomorrow."));
}

/* Cancels its own caller, if the test wants that, and then waits to be given up. */
static json_t *hang(void *data, RpcRequest *request, GError **error)
{
    Pair *pair = data;
    if (json_get_bool(request->args, "cancel", false))
        cancel_trigger(pair->cancel, NULL);
    wait_sleep(600, request->wait, error);
    pair->gave_up = true;
    return NULL;
}

static json_t *hang_up(void *data, RpcRequest *request G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    rpc_close(((Pair *)data)->server);
    return json_object();
}

static json_t *handle(void *data, RpcRequest *request, GError **error)
{
    static const RpcRoute routes[] = {{"echo", echo}, {"refuse", refuse}, {"hang", hang}, {"hang_up", hang_up}};
    return rpc_dispatch(routes, G_N_ELEMENTS(routes), data, request, error);
}

static void connect_pair(Pair *pair, const void *unused G_GNUC_UNUSED)
{
    int fds[2];
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds));
    pair->cancel = cancel_new();
    pair->client = rpc_start_take(fds[0], &(RpcOptions){0}, NULL);
    pair->server = rpc_start_take(fds[1], &(RpcOptions){.handler = handle, .data = pair}, NULL);
}

static void close_pair(Pair *pair, const void *unused G_GNUC_UNUSED)
{
    rpc_close(pair->client);
    rpc_close(pair->server);
    rpc_unref(pair->client);
    rpc_unref(pair->server);
    cancel_unref(pair->cancel);
}

static void echo_many(void *data)
{
    for (int i = 0; i < 20; i++) {
        g_autofree char *filling = g_strnfill(300000, (char)('a' + i));
        g_autoptr(GBytes) sent = g_bytes_new(filling, 300000);
        g_autoptr(GBytes) received = NULL;
        json_auto_t *args = json_pack("{s:i}", "n", g_random_int_range(0, G_MAXINT32));
        json_auto_t *result = rpc_call(data, "echo", args, sent, &received, wait_seconds(120, NULL), NULL);
        g_assert_true(json_equal(result, args));
        g_assert_true(g_bytes_equal(sent, received));
    }
}

static void test_calls_at_once_get_their_own_replies(Pair *pair, const void *unused G_GNUC_UNUSED)
{
    Task *tasks[8];
    for (size_t i = 0; i < G_N_ELEMENTS(tasks); i++)
        tasks[i] = task_start(echo_many, pair->client, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(tasks); i++)
        task_join(tasks[i]);
}

static void test_a_refusal_arrives_whole(Pair *pair, const void *unused G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(rpc_call(pair->client, "refuse", NULL, NULL, NULL, wait_seconds(120, NULL), &error));
    g_autofree char *described = error_describe(error);
    g_assert_cmpstr(described, ==, "paused: not now\nNext: Ask tomorrow.");
}

static void test_a_cancel_reaches_the_handler(Pair *pair, const void *unused G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    json_auto_t *args = json_pack("{s:b}", "cancel", true);
    g_assert_null(rpc_call(pair->client, "hang", args, NULL, NULL, wait_seconds(120, pair->cancel), &error));
    g_assert_error(error, THIMBLE_ERROR, ERROR_STOPPED);
    g_assert_true(pair->gave_up);
}

static void test_a_deadline_reaches_the_handler(Pair *pair, const void *unused G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(rpc_call(pair->client, "hang", NULL, NULL, NULL, wait_seconds(0.5, NULL), &error));
    g_assert_error(error, THIMBLE_ERROR, ERROR_TIMED_OUT);
    g_assert_true(pair->gave_up);
}

static void test_a_lost_connection_ends_the_call(Pair *pair, const void *unused G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(rpc_call(pair->client, "hang_up", NULL, NULL, NULL, wait_seconds(120, NULL), &error));
    g_assert_error(error, THIMBLE_ERROR, ERROR_UNAVAILABLE);
}

static void test_too_many_values_spare_the_connection(Pair *pair, const void *unused G_GNUC_UNUSED)
{
    json_auto_t *args = json_pack("{s:[]}", "list");
    json_t *list = json_object_get(args, "list");
    while (json_array_size(list) < JSON_MAX_VALUES)
        json_array_append(list, json_null());
    g_autoptr(GError) error = NULL;
    g_assert_null(rpc_call(pair->client, "echo", args, NULL, NULL, wait_seconds(120, NULL), &error));
    g_assert_error(error, THIMBLE_ERROR, ERROR_TOO_LARGE);

    while (json_array_size(list) > JSON_MAX_VALUES - 10)
        json_array_remove(list, json_array_size(list) - 1);
    json_auto_t *echoed = rpc_call(pair->client, "echo", args, NULL, NULL, wait_seconds(120, NULL), NULL);
    g_assert_true(json_equal(echoed, args));
}

typedef struct {
    Rpc *rpc;
    Cancel *stop;
} LargeCall;

static void call_until_stopped(void *data)
{
    LargeCall *call = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) large = g_bytes_new_take(g_malloc0(FRAME_DEFAULT_MAX_BYTES), FRAME_DEFAULT_MAX_BYTES);
    g_assert_null(rpc_call(call->rpc, "large", NULL, large, NULL, wait_seconds(600, call->stop), &error));
    g_assert_error(error, THIMBLE_ERROR, ERROR_STOPPED);
}

static json_t *receive(int fd)
{
    g_autoptr(GBytes) bytes = NULL;
    return frame_receive(fd, FRAME_DEFAULT_MAX_BYTES, &bytes, wait_seconds(60, NULL), NULL);
}

static void test_a_peer_that_does_not_read_holds_up_no_call(void)
{
    int fds[2];
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds));
    g_autoptr(Rpc) rpc = rpc_start_take(fds[0], &(RpcOptions){0}, NULL);
    g_autoptr(Cancel) stop = cancel_new();
    LargeCall call = {rpc, stop};
    Task *task = task_start(call_until_stopped, &call, NULL);
    g_assert_true(wait_fd(fds[1], POLLIN, wait_seconds(60, NULL), NULL));

    g_autoptr(GError) error = NULL;
    g_assert_null(rpc_call(rpc, "behind", NULL, NULL, NULL, wait_seconds(0.05, NULL), &error));
    g_assert_error(error, THIMBLE_ERROR, ERROR_TIMED_OUT);
    cancel_trigger(stop, NULL);
    task_join(task);

    /* The frame that had begun arrives whole, and then its cancellation. The other was never sent. */
    json_auto_t *request = receive(fds[1]);
    json_auto_t *cancel = receive(fds[1]);
    g_assert_cmpstr(json_get_text(request, "op", NULL), ==, "large");
    g_assert_true(json_equal(json_object_get(cancel, "cancel"), json_object_get(request, "id")));
    g_assert_false(rpc_is_closed(rpc));
    rpc_close(rpc);
    close(fds[1]);
}

typedef struct {
    const char *name, *frame;
    size_t size;
} BadFrame;

static const BadFrame bad_frames[] = {
    {"/rpc/closes-on/huge-json", "\xff\xff\xff\xff\0\0\0\0", 8},
    {"/rpc/closes-on/huge-bytes", "\0\0\0\2\xff\xff\xff\xff", 8},
    {"/rpc/closes-on/not-json", "\0\0\0\2\0\0\0\0{]", 10},
    {"/rpc/closes-on/not-an-object", "\0\0\0\2\0\0\0\0[]", 10},
    {"/rpc/closes-on/unknown-kind", "\0\0\0\2\0\0\0\0{}", 10},
};

static void test_closes_on(const void *data)
{
    const BadFrame *row = data;
    int fds[2];
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds));
    g_autoptr(Rpc) rpc = rpc_start_take(fds[0], &(RpcOptions){0}, NULL);
    g_assert_true(fd_write_all(fds[1], row->frame, row->size, NULL));
    g_assert_true(rpc_wait_closed(rpc, wait_seconds(60, NULL)));
    rpc_close(rpc);
    close(fds[1]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
#define ADD(path, test) g_test_add(path, Pair, NULL, connect_pair, test, close_pair)
    ADD("/rpc/calls-at-once-get-their-own-replies", test_calls_at_once_get_their_own_replies);
    ADD("/rpc/a-refusal-arrives-whole", test_a_refusal_arrives_whole);
    ADD("/rpc/a-cancel-reaches-the-handler", test_a_cancel_reaches_the_handler);
    ADD("/rpc/a-deadline-reaches-the-handler", test_a_deadline_reaches_the_handler);
    ADD("/rpc/a-lost-connection-ends-the-call", test_a_lost_connection_ends_the_call);
    ADD("/rpc/too-many-values-spare-the-connection", test_too_many_values_spare_the_connection);
    g_test_add_func("/rpc/a-peer-that-does-not-read-holds-up-no-call", test_a_peer_that_does_not_read_holds_up_no_call);
    for (size_t i = 0; i < G_N_ELEMENTS(bad_frames); i++)
        g_test_add_data_func(bad_frames[i].name, &bad_frames[i], test_closes_on);
    return g_test_run();
}
