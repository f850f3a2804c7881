#include "workspace/cluster/shift.h"

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/task.h"
#include "workspace/cluster/room.h"
#include "workspace/cluster/subjects.h"
#include "workspace/cluster/wire.h"
#include "workspace/protocol/host_process.h"

enum { MAX_REQUESTS = 4096, STORE_TIMEOUT_S = 2, CALL_TIMEOUT_S = 30, LISTEN_S = 60, LONELY_AFTER_S = 10 };
#define ASK_EVERY_S 0.5
#define REPORT_PAUSE_S 0.1
#define CONTROL_POLL_S 0.2

typedef struct {
    const char *name, *machine;
    Bus *bus;
    Room *room;
    int64_t ticket;
    Cancel *stop, *ending;
    natsSubscription *control, *offers;
    Rpc *host;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    WireSpec terms; /* its session is 0 until the welcome */
    Rpc *service;
    bool report_is_stale;
} Shift;

static void end_shift(Shift *shift, const char *reason)
{
    g_autoptr(GError) error = NULL;
    fail(&error, ERROR_UNAVAILABLE, "%s", reason);
    cancel_trigger(shift->ending, error);
}

static WireSpec get_terms(Shift *shift)
{
    HOLD(&shift->lock);
    return shift->terms;
}

static void ask_for_report(Shift *shift)
{
    HOLD(&shift->lock);
    shift->report_is_stale = true;
    pthread_cond_broadcast(&shift->changed);
}

static json_t *pass_on(Rpc *rpc, RpcRequest *request, GError **error)
{
    g_autoptr(GError) cause = NULL;
    json_t *result =
        rpc_call(rpc, request->op, request->args, request->bytes, &request->reply_bytes, request->wait, &cause);
    if (!result && rpc_is_closed(rpc))
        return or_null(fail(error, ERROR_WORKSPACE_LOST, "the workspace's host ended unexpectedly"));
    return result ?: or_null(fail_take(error, &cause));
}

static json_t *on_service_request(void *data, RpcRequest *request, GError **error)
{
    Shift *shift = data;
    if (json_get_text(request->args, "borrow", NULL))
        return or_null(fail(error, ERROR_INVALID, "a host on another machine has no mirror to borrow from"));
    json_t *result = pass_on(shift->host, request, error);
    if (g_str_equal(request->op, "workspace.start"))
        room_release(shift->room, json_get_text(request->args, "workspace", ""));
    if (g_str_has_prefix(request->op, "base.") || g_str_equal(request->op, "workspace.sleep") ||
        g_str_equal(request->op, "workspace.destroy") || json_get_bool(result, "started", false))
        ask_for_report(shift);
    return result;
}

static json_t *on_guest_request(void *data, RpcRequest *request, GError **error)
{
    Shift *shift = data;
    pthread_mutex_lock(&shift->lock);
    Rpc *service = shift->service;
    pthread_mutex_unlock(&shift->lock);
    return service ? pass_on(service, request, error)
                   : or_null(fail(error, ERROR_UNAVAILABLE, "this host has not joined the service"));
}

static void on_host_closed(void *data)
{
    end_shift(data, "the process that holds the workspaces has ended");
}

static bool report(Shift *shift, GError **error)
{
    json_auto_t *record = room_report(shift->room, shift->host, wait_seconds(CALL_TIMEOUT_S, shift->ending), error);
    if (!record)
        return false;
    json_object_update_new(record,
                           json_pack("{s:s, s:I, s:I}", "machine", shift->machine, "ticket", (json_int_t)shift->ticket,
                                     "session", (json_int_t)get_terms(shift).session));
    g_autofree char *key = g_strconcat(PRESENCE_KEYS, shift->name, NULL);
    return bus_store_json(shift->bus, key, record, STORE_TIMEOUT_S, error);
}

static bool await_next_report(Shift *shift)
{
    if (!wait_sleep(REPORT_PAUSE_S, wait_forever(shift->ending), NULL))
        return false;
    HOLD(&shift->lock);
    Wait due = wait_seconds(shift->terms.session ? wire_beat_s(shift->terms.timeout_s) : ASK_EVERY_S, shift->ending);
    while (!shift->report_is_stale && wait_condition(&shift->changed, &shift->lock, due, NULL))
        continue;
    shift->report_is_stale = false;
    return !cancel_is_triggered(shift->ending);
}

static void keep_reporting(void *data)
{
    Shift *shift = data;
    Wait hopeful = wait_seconds(LONELY_AFTER_S, NULL);
    do {
        g_autoptr(GError) error = NULL;
        report(shift, &error);
        if (get_terms(shift).session || wait_check(hopeful, NULL))
            continue;
        log_warn("still waiting for the service%s%s", error ? ": " : " to take this host", error ? error->message : "");
        hopeful = wait_forever(NULL);
    } while (await_next_report(shift));
}

static void read_control(Shift *shift, const json_t *message, bool *refused)
{
    HOLD(&shift->lock);
    const char *reason = json_get_text(message, "reason", "");
    if (shift->terms.session) {
        if (json_get_int(message, "end", 0) == shift->terms.session)
            end_shift(shift, reason);
    } else if (json_get_int(message, "welcome", 0) == shift->ticket) {
        shift->terms.session = json_get_int(message, "session", 0);
        shift->terms.timeout_s = CLAMP(json_get_int(message, "timeout_s", 0), 1, G_MAXINT);
        pthread_cond_broadcast(&shift->changed);
    } else if (json_get_int(message, "refuse", 0) == shift->ticket && !*refused) {
        log_warn("the service does not take this host yet: %s", reason);
        *refused = true;
    }
}

static void keep_listening(void *data)
{
    Shift *shift = data;
    for (bool refused = false; !cancel_is_triggered(shift->ending);) {
        g_autoptr(natsMsg) message = bus_next(shift->control, CONTROL_POLL_S);
        json_auto_t *content = bus_json(message);
        if (content)
            read_control(shift, content, &refused);
        if (cancel_is_triggered(shift->stop))
            end_shift(shift, "this host is shutting down");
        else if (!natsSubscription_IsValid(shift->control))
            end_shift(shift, "NATS closed the connection");
    }
}

static void answer_offer(Shift *shift, const json_t *offer)
{
    const char *workspace = json_get_text(offer, "workspace", "");
    Wait wait = wait_seconds(CALL_TIMEOUT_S, shift->ending);
    int64_t awake = 0;
    bool taken = room_promise(shift->room, shift->host, workspace, &awake, wait);
    json_auto_t *args = json_pack("{s:I, s:b, s:I}", "offer", (json_int_t)json_get_int(offer, "offer", 0), "taken",
                                  taken, "awake", (json_int_t)awake);
    json_auto_t *result = rpc_call(shift->service, "place.answer", args, NULL, NULL, wait, NULL);
    if (taken && !json_get_bool(result, "in_time", false))
        room_release(shift->room, workspace);
}

static void keep_answering(void *data)
{
    Shift *shift = data;
    for (int64_t answered = 0; natsSubscription_IsValid(shift->offers);) {
        g_autoptr(natsMsg) message = bus_next(shift->offers, LISTEN_S);
        json_auto_t *offer = bus_json(message);
        if (message)
            bus_acknowledge(shift->bus, message);
        if (json_get_int(offer, "session", 0) != shift->terms.session || json_get_int(offer, "offer", 0) == answered)
            continue;
        answered = json_get_int(offer, "offer", 0);
        answer_offer(shift, offer);
    }
}

static bool await_welcome(Shift *shift, GError **error)
{
    HOLD(&shift->lock);
    while (!shift->terms.session)
        if (!wait_condition(&shift->changed, &shift->lock, wait_forever(shift->ending), error))
            return false;
    return true;
}

static bool start_serving(Shift *shift, int take_fd, GError **error)
{
    RpcOptions options = {.handler = on_service_request, .data = shift, .max_requests = MAX_REQUESTS};
    g_autofree char *subject = g_strdup_printf(SUBJECT_OFFERS, shift->name);
    HOLD(&shift->lock);
    return (shift->service = rpc_start_take(take_fd, &options, error)) &&
           (shift->offers = bus_listen(shift->bus, subject, error));
}

static void hold_session(Shift *shift, GError **cause)
{
    int fd = -1;
    g_autoptr(Wire) wire = wire_open(shift->bus, &shift->terms, &fd, cause);
    Task *answerer = wire && start_serving(shift, fd, cause) ? task_start(keep_answering, shift, cause) : NULL;
    if (answerer) {
        log_info("joined the service as %s", shift->name);
        wire_await_end(wire, wait_forever(shift->ending), cause);
    }
    cancel_trigger(shift->ending, *cause);
    /* First, since it ends the sandboxes, and anything that touches NATS may be slow now. */
    rpc_close(shift->host);
    if (shift->service)
        rpc_close(shift->service);
    if (shift->offers)
        natsSubscription_Unsubscribe(shift->offers);
    task_join(answerer);
}

static void join_and_serve(Shift *shift, GError **cause)
{
    Task *listener = task_start(keep_listening, shift, cause);
    Task *reporter = listener ? task_start(keep_reporting, shift, cause) : NULL;
    if (reporter && await_welcome(shift, cause))
        hold_session(shift, cause);
    cancel_trigger(shift->ending, *cause);
    task_join(reporter);
    task_join(listener);
}

void shift_work(const MemberSpec *spec, Bus *bus, const char *machine, Cancel *stop, GError **cause)
{
    g_autoptr(Room) room = room_new(spec->capacity);
    g_autoptr(Cancel) ending = cancel_new();
    g_autofree char *subject = g_strdup_printf(SUBJECT_CONTROL, spec->endpoint->user);
    g_autoptr(natsSubscription) control = bus_listen(bus, subject, cause);
    Shift shift = {
        .name = spec->endpoint->user,
        .machine = machine,
        .bus = bus,
        .room = room,
        .ticket = wire_new_id(),
        .stop = stop,
        .ending = ending,
        .control = control,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .terms = {.host = spec->endpoint->user, .is_host = true},
    };
    RpcOptions options = {
        .handler = on_guest_request, .closed = on_host_closed, .data = &shift, .max_requests = MAX_REQUESTS};
    HostProcess *host = control ? host_process_start_in(spec->state_dir, &options, cause) : NULL;
    if (!host)
        return;
    shift.host = host_process_rpc(host);
    join_and_serve(&shift, cause);
    host_process_stop(host);
    natsSubscription_Destroy(shift.offers);
    rpc_unref(shift.service);
}
