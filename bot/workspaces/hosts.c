#include "bot/workspaces/hosts.h"

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/log.h"
#include "bot/config/settings.h"
#include "bot/store/history.h"
#include "bot/workspaces/internal.h"
#include "bot/workspaces/local_host.h"
#include "workspace/protocol/installation.h"

enum { PROBE_TIMEOUT_S = 90 };
#define RECHECK_S 0.25

struct Host {
    Hosts *hosts;
    char *name;

    /* The rest is under the lock of `hosts`. */
    Rpc *rpc; /* of another machine's session */
    bool is_listed, is_draining;
    bool is_examined; /* in this session, so that it can be given work */
    int64_t lost_us;  /* when its last session ended, or the service began */
    HostInfo info;
    json_t *probed; /* the installation that the probe was for: JSON null for none, NULL if it is not known */
    unsigned changes;
};

struct Hosts {
    Workspaces *workspaces;
    HostEvents events;
    json_t *environment; /* NULL without NATS */
    LocalHost *process;
    Host *local;
    Cancel *closing;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    Cluster *cluster;
    GTree *by_name;
};

static void host_free(void *data)
{
    Host *host = data;
    host_info_clear(&host->info);
    json_decref(host->probed);
    g_free(host->name);
    g_free(host);
}

static int compare_names(const void *one, const void *other, void *data G_GNUC_UNUSED)
{
    return g_strcmp0(one, other);
}

Host *hosts_named(Hosts *hosts, const char *name)
{
    HOLD(&hosts->lock);
    Host *host = g_tree_lookup(hosts->by_name, name);
    if (host)
        return host;
    host = g_new(Host, 1);
    *host = (Host){.hosts = hosts, .name = g_strdup(name), .lost_us = g_get_monotonic_time()};
    g_tree_insert(hosts->by_name, host->name, host);
    return host;
}

Host *hosts_find(Hosts *hosts, const char *name, GError **error)
{
    HOLD(&hosts->lock);
    Host *host = g_tree_lookup(hosts->by_name, name);
    if (host && host->is_listed)
        return host;
    return or_null(fail(error, ERROR_NOT_FOUND,
                        "no host is named '%.64s'" NEXT_STEP "`thimble hosts list` shows the hosts.", name));
}

GPtrArray *hosts_list(Hosts *hosts)
{
    GPtrArray *list = g_ptr_array_new();
    g_ptr_array_add(list, hosts->local);
    HOLD(&hosts->lock);
    for (GTreeNode *node = g_tree_node_first(hosts->by_name); node; node = g_tree_node_next(node)) {
        Host *host = g_tree_node_value(node);
        if (host->is_listed && host != hosts->local)
            g_ptr_array_add(list, host);
    }
    return list;
}

bool hosts_are_many(const Hosts *hosts)
{
    return hosts->environment != NULL;
}

Cluster *hosts_cluster(Hosts *hosts)
{
    HOLD(&hosts->lock);
    return hosts->cluster;
}

json_t *hosts_presence(Hosts *hosts)
{
    Cluster *cluster = hosts_cluster(hosts);
    return cluster ? cluster_hosts(cluster) : NULL;
}

Host *hosts_local(const Hosts *hosts)
{
    return hosts->local;
}

const char *host_name(const Host *host)
{
    return host->name;
}

bool host_is_local(const Host *host)
{
    return host == host->hosts->local;
}

static bool is_there(const Host *host)
{
    return host_is_local(host) || (host->is_examined && !rpc_is_closed(host->rpc));
}

HostState host_state(Host *host)
{
    if (host_is_local(host) && !setting_switch(host->hosts->workspaces->config, SETTING_local_workspaces))
        return HOST_OFF;
    HOLD(&host->hosts->lock);
    if (!is_there(host))
        return HOST_AWAY;
    return host->is_draining && hosts_are_many(host->hosts) ? HOST_DRAINING : HOST_READY;
}

static Rpc *session_of(Host *host)
{
    HOLD(&host->hosts->lock);
    return host->rpc ? rpc_ref(host->rpc) : NULL;
}

json_t *host_call(Host *host, const char *op, json_t *args, GBytes *bytes, GBytes **reply_bytes, Wait wait,
                  GError **error)
{
    if (host_is_local(host))
        return local_host_call(host->hosts->process, op, args, bytes, reply_bytes, wait, error);
    g_autoptr(Rpc) rpc = session_of(host);
    g_autoptr(GError) cause = NULL;
    json_t *result = rpc ? rpc_call(rpc, op, args, bytes, reply_bytes, wait, &cause) : NULL;
    if (result)
        return result;
    if (rpc && !(error_is(cause, ERROR_UNAVAILABLE) && rpc_is_closed(rpc)))
        return or_null(fail_take(error, &cause));
    return or_null(fail(error, ERROR_WORKSPACE_LOST,
                        "the workspace's host, %s, has stopped or been cut off" NEXT_STEP
                        "Try again: the thread goes on there if the host returns, or else on another "
                        "from its last push or saved work.",
                        host->name));
}

bool host_await(Host *host, Wait wait, GError **error)
{
    Hosts *hosts = host->hosts;
    int64_t grace_us = setting_number(hosts->workspaces->config, SETTING_host_grace_s) * G_USEC_PER_SEC;
    HOLD(&hosts->lock);
    /* While it has a session, it is either joining or its last requests are still ending. */
    while (!is_there(host) && (host->rpc || (host->is_listed && g_get_monotonic_time() < host->lost_us + grace_us))) {
        wait_condition(&hosts->changed, &hosts->lock, wait_within(wait, RECHECK_S), NULL);
        if (!wait_check(wait, error))
            return false;
    }
    return true;
}

bool host_presence(const Host *host, const json_t *presence, HostReport *report, int64_t *seen_ms)
{
    static const Field seen_fields[] = {{"seen_at", 0, FIELD_NUMBER, REQUIRED, NULL}, {0}};
    const json_t *record = json_object_get(presence, host->name);
    *report = (HostReport){0};
    return record && message_parse(record, host_report_fields, report, NULL) &&
           (!seen_ms || message_parse(record, seen_fields, seen_ms, NULL));
}

HostInfo host_info(Host *host)
{
    HOLD(&host->hosts->lock);
    json_incref(host->info.status_json);
    json_incref(host->info.probe_json);
    return host->info;
}

void host_info_clear(HostInfo *info)
{
    json_decref(info->status_json);
    json_decref(info->probe_json);
    *info = (HostInfo){0};
}

int64_t host_free_disk_mb(Host *host)
{
    HOLD(&host->hosts->lock);
    return host->info.status.free_disk_mb;
}

static bool keep_status(Host *host, json_t *json, GError **error)
{
    HostStatus status;
    if (!host_status_parse(json, &status, error) ||
        (status.installation && !installation_parse(status.installation, &(Installation){0}, error)))
        return false;
    HOLD(&host->hosts->lock);
    json_decref(host->info.status_json);
    host->info.status_json = json_incref(json);
    host->info.status = status;
    return true;
}

static bool keep_probe(Host *host, json_t *json, json_t *installation, GError **error)
{
    HostProbe probe;
    if (!host_probe_parse(json, &probe, error))
        return false;
    HOLD(&host->hosts->lock);
    json_decref(host->info.probe_json);
    json_decref(host->probed);
    host->info.probe_json = json_incref(json);
    host->info.probe = probe;
    host->probed = json_incref(installation);
    return true;
}

bool host_refresh_status(Host *host, Wait wait, GError **error)
{
    /* A silent host should be found lost before this gives up on it. The local one then has a successor to ask. */
    int64_t silence_s = setting_number(host->hosts->workspaces->config, SETTING_host_timeout_s);
    Wait limited = wait_within(wait, (double)(HOST_QUICK_S + 2 * silence_s));
    g_autoptr(GError) cause = NULL;
    json_auto_t *status = host_call(host, "host.status", NULL, NULL, NULL, limited, &cause);
    if (!status && !(host_is_local(host) && error_is(cause, ERROR_WORKSPACE_LOST)))
        return fail_take(error, &cause);
    if (!status)
        status = host_call(host, "host.status", NULL, NULL, NULL, limited, error);
    return status && keep_status(host, status, error);
}

/* The sandbox's status rests on it while the host is away, and across a restart of the service. */
static void store_report(Host *host)
{
    g_auto(HostInfo) info = host_info(host);
    json_auto_t *report = json_pack("{s:O?, s:O?}", "status", info.status_json, "probe", info.probe_json);
    g_autoptr(GError) error = NULL;
    if (!host_row_put(host->hosts->workspaces->store, host->name, report, &error))
        log_error("recording the host %s: %s", host->name, error->message);
}

static bool was_probed(Host *host, const json_t *installation)
{
    HOLD(&host->hosts->lock);
    return json_equal(host->probed, installation);
}

bool host_examine(Host *host, bool fresh, Wait wait, GError **error)
{
    g_autoptr(GError) problem = NULL;
    bool has_status = host_refresh_status(host, wait, &problem);
    g_auto(HostInfo) before = host_info(host);
    /* A new installation may mend a failure, or bring one. */
    json_t *installation = has_status ? before.status.installation ?: json_null() : NULL;
    if (!fresh && was_probed(host, installation))
        return true;
    json_auto_t *answer =
        has_status ? host_call(host, "host.probe", NULL, NULL, NULL, wait_within(wait, PROBE_TIMEOUT_S), &problem)
                   : NULL;
    if (!answer || !keep_probe(host, answer, installation, &problem)) {
        if (!wait_check(wait, NULL) || error_is(problem, ERROR_WORKSPACE_LOST))
            return fail_take(error, &problem);
        json_auto_t *reason = error_to_json(problem);
        json_auto_t *failure = host_probe_format(&(HostProbe){.problem = reason});
        keep_probe(host, failure, installation, NULL);
    }
    g_auto(HostInfo) after = host_info(host);
    if (!after.probe.supported)
        host->hosts->events.probe_failed(host->hosts->workspaces, host);
    if (!host_is_local(host))
        store_report(host);
    return true;
}

unsigned host_changes(Host *host)
{
    HOLD(&host->hosts->lock);
    return host->changes;
}

void host_note_change(Host *host)
{
    HOLD(&host->hosts->lock);
    host->changes++;
}

static void mark_draining(Host *host, bool draining)
{
    HOLD(&host->hosts->lock);
    host->is_draining = draining;
    host->changes++;
}

bool host_set_draining(Host *host, bool draining, GError **error)
{
    Hosts *hosts = host->hosts;
    if (!host_row_set_draining(hosts->workspaces->store, host->name, draining, error))
        return false;
    mark_draining(host, draining);
    hosts->events.changed(hosts->workspaces, host);
    return true;
}

static bool mark_unlisted(Host *host)
{
    HOLD(&host->hosts->lock);
    if (host_is_local(host) || host->rpc)
        return false;
    host->is_listed = host->is_draining = false;
    return true;
}

bool host_unlist(Host *host, GError **error)
{
    if (mark_unlisted(host))
        return host_row_delete(host->hosts->workspaces->store, host->name, error);
    return fail(error, ERROR_CONFLICT, "%s is connected, and only a host that is away can be forgotten" NEXT_STEP "%s",
                host->name,
                host_is_local(host) ? "To run no code on this machine: `thimble config set local_workspaces false`."
                                    : "Drain it with `thimble hosts drain`, then stop `thimble host` on that machine.");
}

static json_t *on_local_request(void *data, RpcRequest *request, GError **error)
{
    Hosts *hosts = data;
    return hosts->events.request(hosts->workspaces, hosts->local, request, error);
}

static void on_local_lost(void *data)
{
    Hosts *hosts = data;
    hosts->events.lost(hosts->workspaces, hosts->local);
}

static json_t *on_request(void *data, const char *name, RpcRequest *request, GError **error)
{
    Hosts *hosts = data;
    return hosts->events.request(hosts->workspaces, hosts_named(hosts, name), request, error);
}

static void set_session(Host *host, Rpc *rpc, bool is_examined)
{
    HOLD(&host->hosts->lock);
    Rpc *old = host->rpc;
    host->rpc = rpc ? rpc_ref(rpc) : NULL;
    rpc_unref(old);
    host->is_listed = true;
    host->is_examined = is_examined;
    host->lost_us = g_get_monotonic_time();
    host->changes++;
    pthread_cond_broadcast(&host->hosts->changed);
}

static void on_joined(void *data, const char *name, Rpc *rpc)
{
    Hosts *hosts = data;
    Host *host = hosts_named(hosts, name);
    set_session(host, rpc, false);
    host_examine(host, true, wait_forever(hosts->closing), NULL);
    store_report(host);
    log_info("the host %s has joined", name);
    history_record(hosts->workspaces->store,
                   &(HistoryEntry){.actor = THIMBLE, .action = "host.joined", .subject = name});
    set_session(host, rpc, true);
    hosts->events.changed(hosts->workspaces, host);
}

static void on_lost(void *data, const char *name, const char *reason)
{
    Hosts *hosts = data;
    Host *host = hosts_named(hosts, name);
    hosts->events.lost(hosts->workspaces, host);
    store_report(host);
    if (!cancel_is_triggered(hosts->closing)) {
        log_warn("the host %s is lost: %s", name, reason);
        json_auto_t *detail = json_pack("{s:o}", "reason", json_text(reason));
        history_record(hosts->workspaces->store, &(HistoryEntry){0, THIMBLE, "host.lost", name, .detail = detail});
    }
    set_session(host, NULL, false);
}

static int64_t timeout_s(void *data)
{
    return setting_number(((Hosts *)data)->workspaces->config, SETTING_host_timeout_s);
}

/* A report that cannot be parsed is left out. The host gives a new one when it joins. */
static bool read_store(Hosts *hosts, GError **error)
{
    g_autoptr(GPtrArray) rows = host_rows_list(hosts->workspaces->store, error);
    for (guint i = 0; rows && i < rows->len; i++) {
        const HostRow *row = rows->pdata[i];
        Host *host = hosts_named(hosts, row->name);
        host->is_listed = true;
        host->is_draining = row->draining;
        keep_status(host, json_object_get(row->report, "status"), NULL);
        keep_probe(host, json_object_get(row->report, "probe"), NULL, NULL);
    }
    return rows != NULL;
}

Hosts *hosts_open(Workspaces *workspaces, const json_t *environment, const HostEvents *events, GError **error)
{
    Hosts *hosts = g_new(Hosts, 1);
    *hosts = (Hosts){.workspaces = workspaces,
                     .events = *events,
                     .environment = cluster_is_configured(environment) ? json_deep_copy(environment) : NULL,
                     .closing = cancel_new(),
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .changed = PTHREAD_COND_INITIALIZER,
                     .by_name = g_tree_new_full(compare_names, NULL, NULL, host_free)};
    hosts->local = hosts_named(hosts, LOCAL_HOST);
    LocalHostOptions options = {
        .handler = on_local_request, .lost = on_local_lost, .timeout_s = timeout_s, .data = hosts};
    if (read_store(hosts, error) && (hosts->process = local_host_open(workspaces->state_dir, &options, error)))
        return hosts;
    hosts_free(hosts);
    return NULL;
}

bool hosts_admit(Hosts *hosts, GError **error)
{
    if (!hosts_are_many(hosts))
        return true;
    ClusterOptions options = {
        .joined = on_joined, .lost = on_lost, .handler = on_request, .timeout_s = timeout_s, .data = hosts};
    Cluster *cluster = cluster_open(hosts->environment, &options, error);
    HOLD(&hosts->lock);
    hosts->cluster = cluster;
    return cluster != NULL;
}

void hosts_close(Hosts *hosts)
{
    if (!hosts)
        return;
    cancel_trigger(hosts->closing, NULL);
    cluster_close(hosts_cluster(hosts));
    local_host_close(hosts->process);
}

void hosts_free(Hosts *hosts)
{
    if (!hosts)
        return;
    cluster_free(hosts->cluster);
    local_host_free(hosts->process);
    g_tree_unref(hosts->by_name);
    json_decref(hosts->environment);
    cancel_unref(hosts->closing);
    g_free(hosts);
}
