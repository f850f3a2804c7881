#include "workspace/cluster/membership.h"

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/task.h"
#include "workspace/cluster/capacity.h"
#include "workspace/cluster/messages.h"
#include "workspace/cluster/subjects.h"
#include "workspace/cluster/transport.h"
#include "workspace/protocol/host_process.h"

enum { MAX_REQUESTS = 4096, STORE_TIMEOUT_S = 2, CALL_TIMEOUT_S = 30, LISTEN_S = 60, WARN_AFTER_S = 10 };
#define ASK_EVERY_S 0.5
#define REPORT_PAUSE_S 0.1
#define CONTROL_POLL_S 0.2

typedef struct {
    const char *name, *machine;
    Bus *bus;
    Capacity *capacity;
    int64_t ticket;
    Cancel *stop, *ending;
    natsSubscription *control, *offers;
    HostProcess *process;
    Rpc *host;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    TransportSpec spec; /* its session is 0 until the welcome */
    Rpc *service;
    bool report_is_stale;
    _Atomic int64_t asked_us; /* when the host was asked for the report that it still owes, or 0 */
} Membership;

static void end_membership(Membership *member, const char *reason)
{
    g_autoptr(GError) error = NULL;
    fail(&error, ERROR_UNAVAILABLE, "%s", reason);
    cancel_trigger(member->ending, error);
}

static TransportSpec get_spec(Membership *member)
{
    HOLD(&member->lock);
    return member->spec;
}

static void ask_for_report(Membership *member)
{
    HOLD(&member->lock);
    member->report_is_stale = true;
    pthread_cond_broadcast(&member->changed);
}

static json_t *forward(Rpc *rpc, RpcRequest *request, GError **error)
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
    Membership *member = data;
    if (json_get_text(request->args, "borrow", NULL))
        return or_null(fail(error, ERROR_INVALID, "a host on another machine has no mirror to borrow from"));
    json_t *result = forward(member->host, request, error);
    if (g_str_equal(request->op, "workspace.start"))
        capacity_release(member->capacity, json_get_text(request->args, "workspace", ""));
    if (g_str_has_prefix(request->op, "base.") || g_str_equal(request->op, "workspace.sleep") ||
        g_str_equal(request->op, "workspace.destroy") || json_get_bool(result, "started", false))
        ask_for_report(member);
    return result;
}

static json_t *on_guest_request(void *data, RpcRequest *request, GError **error)
{
    Membership *member = data;
    pthread_mutex_lock(&member->lock);
    Rpc *service = member->service;
    pthread_mutex_unlock(&member->lock);
    return service ? forward(service, request, error)
                   : or_null(fail(error, ERROR_UNAVAILABLE, "this host has not joined the service"));
}

static void on_host_closed(void *data)
{
    end_membership(data, "the process that holds the workspaces has ended");
}

static bool report(Membership *member, GError **error)
{
    member->asked_us = g_get_monotonic_time();
    /* end_if_hung sets the deadline. */
    json_auto_t *record = capacity_report(member->capacity, member->host, wait_forever(member->ending), error);
    member->asked_us = 0;
    if (!record)
        return false;
    Presence presence = {member->machine, member->ticket, get_spec(member).session};
    json_object_update_new(record, message_format(presence_fields, &presence));
    g_autofree char *key = g_strconcat(PRESENCE_KEYS, member->name, NULL);
    return bus_store_json(member->bus, key, record, STORE_TIMEOUT_S, error);
}

static bool await_next_report(Membership *member)
{
    if (!wait_sleep(REPORT_PAUSE_S, wait_forever(member->ending), NULL))
        return false;
    HOLD(&member->lock);
    Wait due = wait_seconds(member->spec.session ? transport_heartbeat_s(member->spec.timeout_s) : ASK_EVERY_S,
                            member->ending);
    while (!member->report_is_stale && wait_condition(&member->changed, &member->lock, due, NULL))
        continue;
    member->report_is_stale = false;
    return !cancel_is_triggered(member->ending);
}

static void keep_reporting(void *data)
{
    Membership *member = data;
    Wait quiet = wait_seconds(WARN_AFTER_S, NULL);
    do {
        g_autoptr(GError) error = NULL;
        report(member, &error);
        if (get_spec(member).session || wait_check(quiet, NULL))
            continue;
        log_warn("still waiting for the service%s%s", error ? ": " : " to take this host", error ? error->message : "");
        quiet = wait_forever(NULL);
    } while (await_next_report(member));
}

static bool read_welcome(Membership *member, const json_t *message, GError **error)
{
    Welcome welcome;
    if (!message_parse(message, welcome_fields, &welcome, error))
        return false;
    HOLD(&member->lock);
    if (member->spec.session || welcome.welcome != member->ticket)
        return true;
    member->spec.session = welcome.session;
    member->spec.timeout_s = MAX(welcome.timeout_s, 1);
    pthread_cond_broadcast(&member->changed);
    return true;
}

static bool read_dismissal(Membership *member, const json_t *message, bool *refused, GError **error)
{
    Dismissal dismissal = {0};
    if (!message_parse(message, dismissal_fields, &dismissal, error))
        return false;
    int64_t session = get_spec(member).session;
    if (session && dismissal.end == session) {
        end_membership(member, dismissal.reason);
    } else if (!session && dismissal.refuse == member->ticket && !*refused) {
        log_warn("the service does not take this host yet: %s", dismissal.reason);
        *refused = true;
    }
    return true;
}

static void read_control(Membership *member, const json_t *message, bool *refused)
{
    g_autoptr(GError) error = NULL;
    if (!(json_object_get(message, "welcome") ? read_welcome(member, message, &error)
                                              : read_dismissal(member, message, refused, &error)))
        log_warn("ignoring a message from the service: %s", error->message);
}

/* Heartbeats come from this process, so they would go on for a host that hangs. It is killed before the session ends,
 * since the service then counts on its sandboxes being gone. */
static void end_if_hung(Membership *member)
{
    int64_t timeout_s = get_spec(member).timeout_s ?: CALL_TIMEOUT_S;
    int64_t asked_us = member->asked_us;
    if (!asked_us ||
        g_get_monotonic_time() - asked_us < (int64_t)((double)timeout_s * G_USEC_PER_SEC * HOST_SHARE_OF_TIMEOUT))
        return;
    host_process_kill(member->process);
    end_membership(member, "the process that holds the workspaces did not answer within host_timeout_s");
}

static void keep_listening(void *data)
{
    Membership *member = data;
    for (bool refused = false; !cancel_is_triggered(member->ending);) {
        g_autoptr(natsMsg) message = bus_next(member->control, CONTROL_POLL_S);
        json_auto_t *content = bus_json(message);
        if (content)
            read_control(member, content, &refused);
        end_if_hung(member);
        if (cancel_is_triggered(member->stop))
            end_membership(member, "this host is shutting down");
        else if (!natsSubscription_IsValid(member->control))
            end_membership(member, "NATS closed the connection");
    }
}

static void answer_offer(Membership *member, const OfferMessage *offer)
{
    Wait wait = wait_seconds(CALL_TIMEOUT_S, member->ending);
    OfferAnswer answer = {.offer = offer->offer};
    answer.taken = capacity_reserve(member->capacity, member->host, offer->workspace, &answer.awake, wait);
    json_auto_t *args = message_format(offer_answer_fields, &answer);
    json_auto_t *result = rpc_call(member->service, "place.answer", args, NULL, NULL, wait, NULL);
    if (answer.taken && !json_is_true(json_object_get(result, "in_time")))
        capacity_release(member->capacity, offer->workspace);
}

static void keep_answering(void *data)
{
    Membership *member = data;
    for (int64_t answered = 0; natsSubscription_IsValid(member->offers);) {
        g_autoptr(natsMsg) message = bus_next(member->offers, LISTEN_S);
        json_auto_t *content = bus_json(message);
        if (message)
            bus_acknowledge(member->bus, message);
        OfferMessage offer;
        if (!message_parse(content, offer_fields, &offer, NULL) || offer.session != member->spec.session ||
            offer.offer == answered)
            continue;
        answered = offer.offer;
        answer_offer(member, &offer);
    }
}

static bool await_welcome(Membership *member, GError **error)
{
    HOLD(&member->lock);
    while (!member->spec.session)
        if (!wait_condition(&member->changed, &member->lock, wait_forever(member->ending), error))
            return false;
    return true;
}

static bool start_serving(Membership *member, int take_fd, GError **error)
{
    RpcOptions options = {.handler = on_service_request, .data = member, .max_requests = MAX_REQUESTS};
    g_autofree char *subject = g_strdup_printf(SUBJECT_OFFERS, member->name);
    HOLD(&member->lock);
    return (member->service = rpc_start_take(take_fd, &options, error)) &&
           (member->offers = bus_listen(member->bus, subject, error));
}

static void hold_session(Membership *member, GError **cause)
{
    int fd = -1;
    g_autoptr(Transport) transport = transport_open(member->bus, &member->spec, &fd, cause);
    Task *answerer = transport && start_serving(member, fd, cause) ? task_start(keep_answering, member, cause) : NULL;
    if (answerer) {
        log_info("joined the service as %s", member->name);
        transport_await_end(transport, wait_forever(member->ending), cause);
    }
    cancel_trigger(member->ending, *cause);
    /* First, since it ends the sandboxes, and anything that touches NATS may be slow now. */
    rpc_close(member->host);
    if (member->service)
        rpc_close(member->service);
    if (member->offers)
        natsSubscription_Unsubscribe(member->offers);
    task_join(answerer);
}

static void join_and_serve(Membership *member, GError **cause)
{
    Task *listener = task_start(keep_listening, member, cause);
    Task *reporter = listener ? task_start(keep_reporting, member, cause) : NULL;
    if (reporter && await_welcome(member, cause))
        hold_session(member, cause);
    cancel_trigger(member->ending, *cause);
    task_join(reporter);
    task_join(listener);
}

void membership_run(const MemberSpec *spec, Bus *bus, const char *machine, Cancel *stop, GError **cause)
{
    g_autoptr(Capacity) capacity = capacity_new(spec->capacity);
    g_autoptr(Cancel) ending = cancel_new();
    g_autofree char *subject = g_strdup_printf(SUBJECT_CONTROL, spec->endpoint->user);
    g_autoptr(natsSubscription) control = bus_listen(bus, subject, cause);
    Membership member = {
        .name = spec->endpoint->user,
        .machine = machine,
        .bus = bus,
        .capacity = capacity,
        .ticket = transport_new_id(),
        .stop = stop,
        .ending = ending,
        .control = control,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .spec = {.host = spec->endpoint->user, .is_host = true},
    };
    RpcOptions options = {
        .handler = on_guest_request, .closed = on_host_closed, .data = &member, .max_requests = MAX_REQUESTS};
    HostProcess *host = control ? host_process_start_in(spec->state_dir, &options, cause) : NULL;
    if (!host)
        return;
    member.process = host;
    member.host = host_process_rpc(host);
    join_and_serve(&member, cause);
    host_process_stop(host);
    natsSubscription_Destroy(member.offers);
    rpc_unref(member.service);
}
