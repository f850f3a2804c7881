#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/log.h"
#include "workspace/cluster/internal.h"
#include "workspace/cluster/streams.h"
#include "workspace/cluster/subjects.h"

enum { RETRY_PAUSE_S = 1, QUIET_S = 10 };

bool cluster_is_configured(const json_t *environment)
{
    return *json_get_text(environment, "THIMBLE_NATS_URL", "");
}

static void set_state(Cluster *cluster, Bus *bus, natsSubscription *presence, const GError *problem)
{
    HOLD(&cluster->lock);
    bool is_news = problem && (!cluster->problem || !g_str_equal(problem->message, cluster->problem->message));
    if (is_news && !cancel_is_triggered(cluster->closing))
        log_warn("other machines cannot join: %s", problem->message);
    g_clear_error(&cluster->problem);
    cluster->problem = problem ? g_error_copy(problem) : NULL;
    cluster->bus = bus;
    cluster->presence = presence;
}

static void read_presence(Cluster *cluster, Bus *bus, const natsMsg *message)
{
    const char *subject = natsMsg_GetSubject(message);
    const char *host = g_str_has_prefix(subject, PRESENCE_KEYS) ? subject + strlen(PRESENCE_KEYS) : "";
    json_auto_t *record = bus_json(message);
    if (endpoint_is_host_name(host) && json_is_object(record))
        sessions_note_presence(cluster, bus, host, record);
}

static void watch_presence(Cluster *cluster, Bus *bus, natsSubscription *presence)
{
    while (!cancel_is_triggered(cluster->closing) && natsSubscription_IsValid(presence)) {
        g_autoptr(natsMsg) message = bus_next(presence, QUIET_S);
        if (message)
            read_presence(cluster, bus, message);
        else if (natsSubscription_IsValid(presence) && bus_check(bus, NULL))
            streams_prepare_presence(bus, NULL); /* NATS may have come back without its data */
    }
}

static void serve_one_connection(Cluster *cluster)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Bus) bus = bus_connect(cluster->endpoint, &error);
    g_autoptr(natsSubscription) presence =
        bus && streams_prepare_presence(bus, &error) ? bus_listen(bus, SUBJECT_SERVICE_PRESENCE, &error) : NULL;
    if (presence) {
        log_info("connected to NATS; other machines can join");
        set_state(cluster, bus, presence, NULL);
        watch_presence(cluster, bus, presence);
        fail(&error, ERROR_UNAVAILABLE, "%s",
             cancel_is_triggered(cluster->closing) ? "the service is shutting down"
                                                   : "NATS closed the service's connection");
    }
    set_state(cluster, NULL, NULL, error);
    sessions_end(cluster, error->message);
}

static void stay_connected(void *data)
{
    Cluster *cluster = data;
    do
        serve_one_connection(cluster);
    while (wait_sleep(RETRY_PAUSE_S, wait_forever(cluster->closing), NULL));
}

static int compare_names(const void *first, const void *second)
{
    return strcmp(first, second);
}

Cluster *cluster_open(const json_t *environment, const ClusterOptions *options, GError **error)
{
    Endpoint *endpoint = endpoint_read(environment, error);
    if (!endpoint)
        return NULL;
    Cluster *cluster = g_new(Cluster, 1);
    *cluster = (Cluster){
        .endpoint = endpoint,
        .options = *options,
        .closing = cancel_new(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .sessions = g_tree_new(compare_names),
    };
    if ((cluster->task = task_start(stay_connected, cluster, error)))
        return cluster;
    cluster_free(cluster);
    return NULL;
}

void cluster_close(Cluster *cluster)
{
    if (!cluster)
        return;
    cancel_trigger(cluster->closing, NULL);
    pthread_mutex_lock(&cluster->lock);
    if (cluster->presence)
        natsSubscription_Unsubscribe(cluster->presence);
    pthread_mutex_unlock(&cluster->lock);
    g_clear_pointer(&cluster->task, task_join);
}

void cluster_free(Cluster *cluster)
{
    if (!cluster)
        return;
    g_tree_unref(cluster->sessions);
    g_clear_error(&cluster->problem);
    pthread_mutex_destroy(&cluster->lock);
    pthread_cond_destroy(&cluster->changed);
    cancel_unref(cluster->closing);
    endpoint_free(cluster->endpoint);
    g_free(cluster);
}

bool cluster_check(Cluster *cluster, GError **error)
{
    HOLD(&cluster->lock);
    if (cluster->bus)
        return bus_check(cluster->bus, error);
    if (!cluster->problem)
        return fail(error, ERROR_UNAVAILABLE, "the service is still connecting to NATS");
    g_propagate_error(error, g_error_copy(cluster->problem));
    return false;
}

char *cluster_probe(const json_t *environment, GError **error)
{
    g_autoptr(Endpoint) endpoint = endpoint_read(environment, error);
    g_autoptr(Bus) bus = endpoint ? bus_connect(endpoint, error) : NULL;
    g_autofree char *state = bus ? streams_describe(bus, error) : NULL;
    return state ? g_strdup_printf("connected %s; %s", endpoint->tls ? "with TLS" : "on loopback", state) : NULL;
}

json_t *cluster_hosts(Cluster *cluster)
{
    json_t *hosts = json_object();
    HOLD(&cluster->lock);
    for (GTreeNode *node = g_tree_node_first(cluster->sessions); node; node = g_tree_node_next(node)) {
        const Session *session = g_tree_node_value(node);
        if (session->has_answered && !cancel_is_triggered(session->ending))
            json_object_set_new(hosts, session->host, json_deep_copy(session->report));
    }
    return hosts;
}
