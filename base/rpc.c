#include "base/rpc.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/frame.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/task.h"

enum { DEFAULT_MAX_REQUESTS = 64, SEND_TIMEOUT_S = 60, CANCEL_GRACE_S = 5 };

struct Rpc {
    atomic_int references;
    RpcOptions options;
    int fd;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool closed;
    unsigned threads;
    int64_t last_id;
    GList *outgoing;
    GList *incoming;
    GQueue unsent; /* of Unsent */
    bool has_writer;
    int64_t last_frame;
};

/* A frame that the socket did not take at once. A thread writes these while there are any, so a caller can leave. */
typedef struct {
    int64_t number;
    Frame frame;
} Unsent;

typedef struct {
    int64_t id;
    Cancel *answered;
    json_t *reply;
    GBytes *bytes;
} Outgoing;

typedef struct {
    Rpc *rpc;
    int64_t id;
    json_t *message;
    RpcRequest request;
} Incoming;

static _Thread_local Rpc *serving;

Rpc *rpc_ref(Rpc *rpc)
{
    rpc->references++;
    return rpc;
}

void rpc_unref(Rpc *rpc)
{
    if (!rpc || --rpc->references > 0)
        return;
    fd_close(&rpc->fd);
    pthread_mutex_destroy(&rpc->lock);
    pthread_cond_destroy(&rpc->changed);
    g_free(rpc);
}

static void leave_thread(Rpc *rpc)
{
    pthread_mutex_lock(&rpc->lock);
    rpc->threads--;
    pthread_cond_broadcast(&rpc->changed);
    pthread_mutex_unlock(&rpc->lock);
    rpc_unref(rpc);
}

static void unsent_free(void *data)
{
    frame_clear(&((Unsent *)data)->frame);
    g_free(data);
}

/* The lock is held, here and in the next two. The stream may be out of step, so the reader has to end too. */
static void abandon_unsent(Rpc *rpc)
{
    shutdown(rpc->fd, SHUT_RDWR);
    g_queue_clear_full(&rpc->unsent, unsent_free);
    pthread_cond_broadcast(&rpc->changed);
}

/* Sends what the socket takes, and returns whether anything is left. */
static bool flush(Rpc *rpc)
{
    for (Unsent *next; (next = g_queue_peek_head(&rpc->unsent));) {
        if (!frame_send_some(rpc->fd, &next->frame, NULL)) {
            abandon_unsent(rpc);
            break;
        }
        if (!frame_is_sent(&next->frame))
            return true;
        unsent_free(g_queue_pop_head(&rpc->unsent));
        pthread_cond_broadcast(&rpc->changed);
    }
    return false;
}

static Unsent *find_unsent(const Rpc *rpc, int64_t number)
{
    for (GList *link = rpc->unsent.head; link; link = link->next)
        if (((Unsent *)link->data)->number == number)
            return link->data;
    return NULL;
}

static void write_unsent(void *data)
{
    Rpc *rpc = data;
    pthread_mutex_lock(&rpc->lock);
    while (flush(rpc)) {
        pthread_mutex_unlock(&rpc->lock);
        bool writable = wait_fd(rpc->fd, POLLOUT, wait_seconds(SEND_TIMEOUT_S, NULL), NULL);
        pthread_mutex_lock(&rpc->lock);
        if (!writable)
            abandon_unsent(rpc);
    }
    rpc->has_writer = false;
    pthread_mutex_unlock(&rpc->lock);
    leave_thread(rpc);
}

/* Never waits. Returns the frame's number, or 0 if it is too large. A failure to send ends the connection. */
static int64_t queue_message(Rpc *rpc, const json_t *message, GBytes *bytes, GError **error)
{
    Unsent unsent = {0};
    if (!frame_encode(message, bytes, &unsent.frame, error))
        return 0;
    HOLD(&rpc->lock);
    unsent.number = ++rpc->last_frame;
    g_queue_push_tail(&rpc->unsent, g_memdup2(&unsent, sizeof unsent));
    if (rpc->has_writer || !flush(rpc))
        return unsent.number;
    rpc->has_writer = task_detach(write_unsent, rpc, NULL);
    if (rpc->has_writer)
        rpc_ref(rpc)->threads++;
    else
        abandon_unsent(rpc);
    return unsent.number;
}

/* Waits until it has gone, so that a peer which does not read cannot make replies pile up. The writer's timeout ends
 * the wait. */
static void send_reply(Rpc *rpc, const json_t *reply, GBytes *bytes, GError **error)
{
    int64_t number = queue_message(rpc, reply, bytes, error);
    HOLD(&rpc->lock);
    while (find_unsent(rpc, number))
        pthread_cond_wait(&rpc->changed, &rpc->lock);
}

static void send_failure(Rpc *rpc, int64_t id, const GError *error)
{
    json_auto_t *reply = json_pack("{s:I, s:o}", "reply", (json_int_t)id, "error", error_to_json(error));
    send_reply(rpc, reply, NULL, NULL);
}

static void finish_incoming(Incoming *incoming)
{
    Rpc *rpc = incoming->rpc;
    pthread_mutex_lock(&rpc->lock);
    rpc->incoming = g_list_remove(rpc->incoming, incoming);
    pthread_mutex_unlock(&rpc->lock);
    json_decref(incoming->message);
    g_bytes_unref(incoming->request.bytes);
    g_bytes_unref(incoming->request.reply_bytes);
    cancel_unref(incoming->request.wait.cancel);
    g_free(incoming);
    leave_thread(rpc);
}

static void serve_incoming(void *data)
{
    Incoming *incoming = data;
    Rpc *rpc = serving = incoming->rpc;
    g_autoptr(GError) error = NULL;
    json_t *result = rpc->options.handler ? rpc->options.handler(rpc->options.data, &incoming->request, &error)
                                          : rpc_dispatch(NULL, 0, NULL, &incoming->request, &error);
    if (result) {
        json_auto_t *reply = json_pack("{s:I, s:o}", "reply", (json_int_t)incoming->id, "result", result);
        send_reply(rpc, reply, incoming->request.reply_bytes, &error);
    } else if (!error) {
        fail(&error, ERROR_FAILED, "%s gave no result", incoming->request.op);
    }
    if (error)
        send_failure(rpc, incoming->id, error);
    finish_incoming(incoming);
}

static bool admit_incoming(Rpc *rpc, Incoming *incoming, GError **error)
{
    HOLD(&rpc->lock);
    rpc->threads++;
    rpc->incoming = g_list_prepend(rpc->incoming, incoming);
    return g_list_length(rpc->incoming) <= rpc->options.max_requests ||
           fail(error, ERROR_RATE_LIMITED, "more than %u requests are running at once", rpc->options.max_requests);
}

static void on_request(Rpc *rpc, json_t *message, int64_t id, const char *op, int64_t timeout_ms, GBytes *bytes)
{
    Incoming *incoming = g_new0(Incoming, 1);
    *incoming = (Incoming){
        .rpc = rpc_ref(rpc),
        .id = id,
        .message = json_incref(message),
        .request = {.op = op,
                    .args = json_object_get(message, "args"),
                    .bytes = g_bytes_ref(bytes),
                    .wait = wait_seconds((double)CLAMP(timeout_ms, 0, G_MAXINT) / 1000, cancel_new())},
    };
    g_autoptr(GError) error = NULL;
    if (admit_incoming(rpc, incoming, &error) && task_detach(serve_incoming, incoming, &error))
        return;
    send_failure(rpc, incoming->id, error);
    finish_incoming(incoming);
}

static void on_reply(Rpc *rpc, int64_t id, json_t *message, GBytes *bytes)
{
    HOLD(&rpc->lock);
    for (GList *link = rpc->outgoing; link; link = link->next) {
        Outgoing *call = link->data;
        if (call->id != id || call->reply)
            continue;
        call->reply = json_incref(message);
        call->bytes = g_bytes_ref(bytes);
        cancel_trigger(call->answered, NULL);
    }
}

static void on_cancel(Rpc *rpc, int64_t id)
{
    HOLD(&rpc->lock);
    for (GList *link = rpc->incoming; link; link = link->next) {
        Incoming *incoming = link->data;
        if (incoming->id == id)
            cancel_trigger(incoming->request.wait.cancel, NULL);
    }
}

static bool read_one(Rpc *rpc, GError **error)
{
    g_autoptr(GBytes) bytes = NULL;
    json_auto_t *message = frame_receive(rpc->fd, rpc->options.max_bytes, &bytes, wait_forever(NULL), error);
    if (!message)
        return false;
    json_int_t id, timeout_ms;
    const char *op;
    if (json_unpack(message, "{s:I}", "reply", &id) == 0)
        on_reply(rpc, id, message, bytes);
    else if (json_unpack(message, "{s:I}", "cancel", &id) == 0)
        on_cancel(rpc, id);
    else if (json_unpack(message, "{s:I, s:s, s:I, s:{}}", "id", &id, "op", &op, "timeout_ms", &timeout_ms, "args") ==
             0)
        on_request(rpc, message, id, op, timeout_ms, bytes);
    else
        return fail(error, ERROR_INVALID, "a frame is neither a request, a reply nor a cancellation");
    return true;
}

static void mark_closed(Rpc *rpc)
{
    shutdown(rpc->fd, SHUT_RDWR);
    HOLD(&rpc->lock);
    rpc->closed = true;
    for (GList *link = rpc->outgoing; link; link = link->next)
        cancel_trigger(((Outgoing *)link->data)->answered, NULL);
    for (GList *link = rpc->incoming; link; link = link->next)
        cancel_trigger(((Incoming *)link->data)->request.wait.cancel, NULL);
    pthread_cond_broadcast(&rpc->changed);
}

static void read_until_closed(void *data)
{
    Rpc *rpc = serving = data;
    g_autoptr(GError) error = NULL;
    while (read_one(rpc, &error))
        continue;
    if (!error_is(error, ERROR_UNAVAILABLE))
        log_warn("closing a connection: %s", error->message);
    mark_closed(rpc);
    if (rpc->options.closed)
        rpc->options.closed(rpc->options.data);
    leave_thread(rpc);
}

Rpc *rpc_start_take(int socket_fd, const RpcOptions *options, GError **error)
{
    g_autoptr(Rpc) rpc = g_new(Rpc, 1);
    *rpc = (Rpc){.references = 2, .options = *options, .fd = socket_fd, .threads = 1};
    pthread_mutex_init(&rpc->lock, NULL);
    pthread_cond_init(&rpc->changed, NULL);
    if (!options->max_bytes)
        rpc->options.max_bytes = FRAME_DEFAULT_MAX_BYTES;
    if (!options->max_requests)
        rpc->options.max_requests = DEFAULT_MAX_REQUESTS;
    if (task_detach(read_until_closed, rpc, error))
        return g_steal_pointer(&rpc);
    rpc->references--;
    return NULL;
}

void rpc_close(Rpc *rpc)
{
    mark_closed(rpc);
    HOLD(&rpc->lock);
    while (rpc->threads > (serving == rpc ? 1 : 0))
        pthread_cond_wait(&rpc->changed, &rpc->lock);
}

bool rpc_wait_closed(Rpc *rpc, Wait wait)
{
    HOLD(&rpc->lock);
    while (!rpc->closed && wait_condition(&rpc->changed, &rpc->lock, wait, NULL))
        continue;
    return rpc->closed;
}

bool rpc_is_closed(Rpc *rpc)
{
    HOLD(&rpc->lock);
    return rpc->closed;
}

static void add_outgoing(Rpc *rpc, Outgoing *call)
{
    HOLD(&rpc->lock);
    call->id = ++rpc->last_id;
    rpc->outgoing = g_list_prepend(rpc->outgoing, call);
    if (rpc->closed)
        cancel_trigger(call->answered, NULL);
}

static void remove_outgoing(Rpc *rpc, Outgoing *call)
{
    HOLD(&rpc->lock);
    rpc->outgoing = g_list_remove(rpc->outgoing, call);
}

typedef enum { SENT_NOTHING, SENT_PART, SENT_ALL } Progress;

/* Takes the frame back if none of it has gone. One that has begun is finished, to keep the stream in step. */
static Progress withdraw(Rpc *rpc, int64_t number)
{
    HOLD(&rpc->lock);
    Unsent *unsent = find_unsent(rpc, number);
    if (!unsent || unsent->frame.sent > 0)
        return unsent ? SENT_PART : SENT_ALL;
    g_queue_remove(&rpc->unsent, unsent);
    unsent_free(unsent);
    return SENT_NOTHING;
}

static void send_cancel(Rpc *rpc, const Outgoing *call)
{
    json_auto_t *cancel = json_pack("{s:I}", "cancel", (json_int_t)call->id);
    queue_message(rpc, cancel, NULL, NULL);
}

static void await_reply(Rpc *rpc, const Outgoing *call, int64_t frame_number, Wait wait)
{
    if (wait_fd(cancel_fd(call->answered), POLLIN, wait, NULL))
        return;
    Progress progress = withdraw(rpc, frame_number);
    if (progress == SENT_PART)
        send_cancel(rpc, call);
    if (progress != SENT_ALL)
        return;
    /* At a deadline the peer's own copy of it ends the request, and the peer can tell the two causes apart. That copy
     * runs late only if the request was held up on its way. */
    bool stopped = cancel_is_triggered(wait.cancel);
    if (stopped)
        send_cancel(rpc, call);
    if (!wait_fd(cancel_fd(call->answered), POLLIN, wait_seconds(CANCEL_GRACE_S, NULL), NULL) && !stopped)
        send_cancel(rpc, call);
}

json_t *rpc_call(Rpc *rpc, const char *op, json_t *args, GBytes *bytes, GBytes **reply_bytes, Wait wait, GError **error)
{
    if (!wait_check(wait, error))
        return NULL;
    g_autoptr(Cancel) answered = cancel_new();
    if (cancel_fd(answered) < 0)
        return or_null(fail(error, ERROR_LIMIT_REACHED, "this process has run out of file descriptors"));
    Outgoing call = {.answered = answered};
    add_outgoing(rpc, &call);
    json_auto_t *request = json_pack("{s:I, s:s, s:i, s:o}", "id", (json_int_t)call.id, "op", op, "timeout_ms",
                                     wait_remaining_ms(wait), "args", args ? json_incref(args) : json_object());
    int64_t frame_number =
        request ? queue_message(rpc, request, bytes, error) : fail(error, ERROR_INVALID, "a malformed request");
    if (frame_number)
        await_reply(rpc, &call, frame_number, wait);
    remove_outgoing(rpc, &call);

    json_auto_t *reply = call.reply;
    g_autoptr(GBytes) received = call.bytes;
    json_t *result = json_object_get(reply, "result");
    if (!frame_number)
        return NULL;
    if (result && reply_bytes)
        *reply_bytes = g_steal_pointer(&received);
    if (result)
        return json_incref(result);
    if (reply && !cancel_is_triggered(wait.cancel))
        fail_from_json(error, json_object_get(reply, "error"));
    else if (wait_check(wait, error))
        fail(error, ERROR_UNAVAILABLE, "the connection was lost during %s", op);
    return NULL;
}

json_t *rpc_dispatch(const RpcRoute *routes, size_t count, void *data, RpcRequest *request, GError **error)
{
    for (size_t i = 0; i < count; i++)
        if (g_str_equal(routes[i].op, request->op))
            return routes[i].handler(data, request, error);
    return or_null(fail(error, ERROR_INVALID, "no operation is named '%.64s'", request->op));
}
