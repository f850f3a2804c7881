/* The service's sessions with hosts, each on a thread of its own. */

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/text.h"
#include "workspace/cluster/capacity.h"
#include "workspace/cluster/internal.h"
#include "workspace/cluster/streams.h"
#include "workspace/cluster/subjects.h"
#include "workspace/cluster/transport.h"

enum { MAX_REQUESTS = 512, WELCOME_TIMEOUT_S = 15, MAX_LABEL = 64 };
#define WELCOME_EVERY_S 0.5

static void tell_take(Bus *bus, const char *host, json_t *message)
{
    g_autofree char *subject = g_strdup_printf(SUBJECT_CONTROL, host);
    bus_tell_take(bus, subject, message);
}

static json_t *format_dismissal(Dismissal dismissal)
{
    return message_format(dismissal_fields, &dismissal);
}

static void dismiss(Bus *bus, const char *host, int64_t id, const char *reason)
{
    tell_take(bus, host, format_dismissal((Dismissal){.end = id, .reason = reason}));
}

static void end_session(Session *session, const char *reason)
{
    g_autoptr(GError) error = NULL;
    fail(&error, ERROR_UNAVAILABLE, "%s", reason);
    cancel_trigger(session->ending, error);
}

static json_t *on_request(void *data, RpcRequest *request, GError **error)
{
    Session *session = data;
    const ClusterOptions *options = &session->cluster->options;
    if (g_str_equal(request->op, "place.answer"))
        return placement_note_answer(session, request->args, error);
    return options->handler(options->data, session->host, request, error);
}

static bool welcome(Session *session, Transport *transport, GError **error)
{
    Wait wait = wait_seconds(WELCOME_TIMEOUT_S, session->ending);
    do {
        if (!wait_check(wait, error))
            return fail_prefix(error, "waiting for it to answer");
        tell_take(session->bus, session->host,
                  message_format(welcome_fields, &(Welcome){session->ticket, session->id, session->timeout_s}));
    } while (!transport_await_peer(transport, wait_within(wait, WELCOME_EVERY_S)));
    HOLD(&session->cluster->lock);
    session->has_answered = true;
    return true;
}

typedef struct {
    Session *session;
    Rpc *rpc;
} Arrival;

/* On a thread of its own, so that a host which dies while `joined` is calling it is still noticed. */
static void announce_arrival(void *data)
{
    Arrival *arrival = data;
    Cluster *cluster = arrival->session->cluster;
    cluster->options.joined(cluster->options.data, arrival->session->host, arrival->rpc);
    HOLD(&cluster->lock);
    arrival->session->placeable = !cancel_is_triggered(arrival->session->ending);
    pthread_cond_broadcast(&cluster->changed);
}

static void stop_placing(Session *session, const GError *cause)
{
    HOLD(&session->cluster->lock);
    cancel_trigger(session->ending, cause);
    session->placeable = false;
    placement_withdraw(session);
}

/* False if the host never came to join. Either way `cause` says what ended it. */
static bool hold_session(Session *session, GError **cause)
{
    TransportSpec spec = {.host = session->host, .session = session->id, .timeout_s = session->timeout_s};
    RpcOptions options = {.handler = on_request, .data = session, .max_requests = MAX_REQUESTS};
    int fd = -1;
    g_autoptr(Transport) transport = streams_prepare_host(session->bus, session->host, cause)
                                         ? transport_open(session->bus, &spec, &fd, cause)
                                         : NULL;
    g_autoptr(Rpc) rpc = transport ? rpc_start_take(fd, &options, cause) : NULL;
    if (!rpc)
        return false;
    Arrival arrival = {session, rpc};
    Task *announcer = welcome(session, transport, cause) ? task_start(announce_arrival, &arrival, cause) : NULL;
    bool joined = announcer != NULL;
    if (joined)
        transport_await_end(transport, wait_forever(session->ending), cause);
    dismiss(session->bus, session->host, session->id, (*cause)->message);
    stop_placing(session, *cause);
    rpc_close(rpc);
    task_join(announcer);
    return joined;
}

static void session_free(Session *session)
{
    cancel_unref(session->ending);
    json_decref(session->report);
    g_free(session->machine);
    g_free(session->host);
    g_free(session);
}

static void run_session(void *data)
{
    Session *session = data;
    Cluster *cluster = session->cluster;
    g_autoptr(GError) cause = NULL;
    session->timeout_s = cluster->options.timeout_s(cluster->options.data);
    if (hold_session(session, &cause)) {
        cluster->options.lost(cluster->options.data, session->host, cause->message);
    } else if (!cancel_is_triggered(cluster->closing)) {
        log_warn("host %s could not join: %s", session->host, cause->message);
        tell_take(session->bus, session->host,
                  format_dismissal((Dismissal){.refuse = session->ticket, .reason = cause->message}));
        wait_sleep(2, wait_forever(session->ending), NULL);
    }
    HOLD(&cluster->lock);
    g_tree_remove(cluster->sessions, session->host);
    session_free(session);
    pthread_cond_broadcast(&cluster->changed);
}

static json_t *read_spares(json_t *given)
{
    json_t *spares = json_object();
    for (void *at = json_object_iter(given); at && json_object_size(spares) < MAX_BASES_REPORTED;
         at = json_object_iter_next(given, at)) {
        const char *base = json_object_iter_key(at);
        json_int_t count = json_integer_value(json_object_iter_value(at));
        if (message_is_name(base))
            json_object_set_new(spares, base, json_integer(CLAMP(count, 0, G_MAXINT)));
    }
    return spares;
}

static void note_report(Session *session, HostReport report)
{
    g_autofree char *version = text_one_line(report.version, MAX_LABEL);
    json_auto_t *spares = read_spares(report.spares);
    report.version = version;
    report.spares = spares;
    json_decref(session->report);
    session->report = message_format(host_report_fields, &report);
    json_object_set_new(session->report, "seen_at", json_integer(now_ms()));
    session->awake = report.awake;
    session->capacity = report.capacity;
    session->seen_us = g_get_monotonic_time();
}

static void start_session(Cluster *cluster, Bus *bus, const char *host, const Presence *presence, HostReport report)
{
    Session *session = g_new(Session, 1);
    *session = (Session){
        .cluster = cluster,
        .bus = bus,
        .host = g_strdup(host),
        .machine = g_strndup(presence->machine, MAX_LABEL),
        .ticket = presence->ticket,
        .id = transport_new_id(),
        .ending = cancel_new(),
    };
    note_report(session, report);
    if (task_detach(run_session, session, NULL))
        g_tree_insert(cluster->sessions, session->host, session);
    else
        session_free(session);
}

/* Returns what to tell the host, if anything. One that asks to join repeats itself until it is welcomed. */
static json_t *apply_presence(Cluster *cluster, Bus *bus, const char *host, const json_t *record)
{
    Presence presence = {0};
    HostReport report = {0};
    g_autoptr(GError) error = NULL;
    if (!message_parse(record, presence_fields, &presence, &error) ||
        (presence.ticket && !message_parse(record, host_report_fields, &report, &error))) {
        fail_prefix(&error, "its presence record");
        return format_dismissal((Dismissal){.refuse = presence.ticket, .reason = error->message});
    }
    HOLD(&cluster->lock);
    Session *session = g_tree_lookup(cluster->sessions, host);
    int64_t id = presence.session, ticket = presence.ticket;
    if (id && (!session || session->id != id))
        return format_dismissal(
            (Dismissal){.end = id, .reason = "the service has restarted, or had given this host up"});
    if (!session) {
        if (ticket)
            start_session(cluster, bus, host, &presence, report);
    } else if (ticket == session->ticket) {
        note_report(session, report);
    } else if (g_str_equal(presence.machine, session->machine)) {
        end_session(session, ticket ? "it has started again" : "it was stopped");
    } else if (ticket) {
        return format_dismissal((Dismissal){
            .refuse = ticket, .reason = "another machine, or this one before it restarted, still holds this name"});
    }
    return NULL;
}

void sessions_note_presence(Cluster *cluster, Bus *bus, const char *host, const json_t *record)
{
    json_t *answer = apply_presence(cluster, bus, host, record);
    if (answer)
        tell_take(bus, host, answer);
}

void sessions_end(Cluster *cluster, const char *reason)
{
    HOLD(&cluster->lock);
    for (GTreeNode *node = g_tree_node_first(cluster->sessions); node; node = g_tree_node_next(node))
        end_session(g_tree_node_value(node), reason);
    while (g_tree_nnodes(cluster->sessions) > 0)
        pthread_cond_wait(&cluster->changed, &cluster->lock);
}
