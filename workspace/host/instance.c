#include "workspace/host/instance.h"

#include <stdatomic.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/log.h"
#include "workspace/host/limit_variables.h"
#include "workspace/host/priority.h"
#include "workspace/host/spawner.h"

enum { START_TIMEOUT_S = 60, GATEWAY_TIMEOUT_S = 10, MAX_GUEST_REQUESTS = 16, MAX_ARGUMENTS_MIB = 16 };

struct Instance {
    atomic_int references;
    char *name;
    Rpc *service;
    Cgroup *group;
    Rpc *guest;
    Limiter *limiter;
    atomic_bool put_to_sleep; /* its guest was still alive at instance_stop */
    json_t *installation; /* what it was started with; NULL if it has no disk, since a restart would lose its files */

    pthread_mutex_t lock;
    Sandbox *sandbox; /* NULL once stopped */
    json_t *hosts;
    int64_t version;
};

Instance *instance_ref(Instance *instance)
{
    instance->references++;
    return instance;
}

void instance_unref(Instance *instance)
{
    if (!instance || --instance->references > 0)
        return;
    limiter_free(instance->limiter);
    cgroup_free(instance->group);
    rpc_unref(instance->guest);
    rpc_unref(instance->service);
    json_decref(instance->hosts);
    json_decref(instance->installation);
    pthread_mutex_destroy(&instance->lock);
    g_free(instance->name);
    g_free(instance);
}

const char *instance_name(const Instance *instance)
{
    return instance->name;
}

Limiter *instance_limiter(const Instance *instance)
{
    return instance->limiter;
}

bool instance_is_alive(Instance *instance)
{
    return !rpc_is_closed(instance->guest);
}

/* What a sandbox is built from. The lanes' hosts reach an awake workspace as any others do. */
static json_t *sandbox_part(const json_t *installation)
{
    json_t *part = json_deep_copy(installation);
    json_object_del(part, "lanes");
    json_object_del(part, "registries");
    json_object_del(part, "options");
    return part;
}

bool instance_is_outdated(const Instance *instance, const json_t *record)
{
    json_auto_t *current = sandbox_part(record);
    return instance->installation && json_is_object(current) && !json_equal(current, instance->installation);
}

/* The host, not the guest, says which workspace is asking. */
static json_t *relay_to_service(void *data, RpcRequest *request, GError **error)
{
    Instance *instance = data;
    if (!g_str_has_prefix(request->op, "service."))
        return rpc_dispatch(NULL, 0, NULL, request, error);
    /* A request may wait for a long time, in memory that the workspace's own limit does not cover. */
    if (json_weight(request->args) > MAX_ARGUMENTS_MIB << 20)
        return or_null(fail(error, ERROR_TOO_LARGE, "a request's arguments take more than %d MiB", MAX_ARGUMENTS_MIB));
    json_object_set_new(request->args, "workspace", json_string(instance->name));
    return rpc_call(instance->service, request->op, request->args, request->bytes, &request->reply_bytes, request->wait,
                    error);
}

static bool spawn(Instance *instance, const InstanceSpec *spec, GError **error)
{
    SandboxSpec sandbox = spec->sandbox;
    g_autoptr(GArray) mounts = sandbox.mounts = sandbox.mounts ? g_array_ref(sandbox.mounts) : sandbox_mounts_new();
    json_auto_t *env = sandbox.installation.env = limit_variables(&spec->limits, spec->top, machine_size());
    json_object_update(env, spec->sandbox.installation.env);
    int join_fds[CGROUP_MAX_JOIN_FILES];
    if (spec->top) {
        g_autofree char *name = g_strconcat("workspace-", spec->name, NULL);
        instance->group = cgroup_make(spec->top, name, error);
        if (!instance->group || !cgroup_set_limits(instance->group, &spec->limits, error))
            return false;
        cgroup_show(instance->group, mounts);
        sandbox.cgroup_fds = join_fds;
        sandbox.cgroup_fd_count = cgroup_open_join_files(instance->group, join_fds, error);
        if (sandbox.cgroup_fd_count == 0)
            return false;
    }
    instance->sandbox = spawner_start_sandbox(&sandbox, error);
    for (size_t i = 0; i < sandbox.cgroup_fd_count; i++)
        fd_close(&join_fds[i]);
    return instance->sandbox != NULL;
}

static bool connect_guest(Instance *instance, Wait wait, GError **error)
{
    RpcOptions options = {.handler = relay_to_service, .data = instance, .max_requests = MAX_GUEST_REQUESTS};
    instance->guest = rpc_start_take(sandbox_take_guest_socket(instance->sandbox), &options, error);
    if (!instance->guest)
        return false;
    g_autoptr(GError) cause = NULL;
    json_auto_t *answer =
        rpc_call(instance->guest, "guest.ping", NULL, NULL, NULL, wait_within(wait, START_TIMEOUT_S), &cause);
    if (answer)
        return true;
    if (error_is(cause, ERROR_UNAVAILABLE))
        return sandbox_explain_failure(instance->sandbox, error);
    fail_take(error, &cause);
    return fail_prefix(error, "starting the workspace");
}

Instance *instance_start(const InstanceSpec *spec, Wait wait, GError **error)
{
    g_autoptr(Instance) instance = g_new0(Instance, 1);
    instance->references = 1;
    instance->name = g_strdup(spec->name);
    instance->service = rpc_ref(spec->service);
    instance->hosts = json_deep_copy(spec->sandbox.hosts);
    instance->installation = spec->sandbox.disk ? sandbox_part(spec->record) : NULL;
    instance->version = spec->version;
    pthread_mutex_init(&instance->lock, NULL);
    if (!spawn(instance, spec, error) || !connect_guest(instance, wait, error)) {
        instance_stop(instance);
        return NULL;
    }
    if (spec->background) {
        cgroup_lower_priority(instance->group);
        priority_lower_process(proc_first_child(sandbox_pid(instance->sandbox)));
    }
    instance->limiter = limiter_new(sandbox_pid(instance->sandbox), instance->group, spec->sandbox.disk, &spec->limits);
    return g_steal_pointer(&instance);
}

void instance_stop(Instance *instance)
{
    instance->put_to_sleep = instance->guest && instance_is_alive(instance);
    if (instance->limiter)
        limiter_retire(instance->limiter);
    pthread_mutex_lock(&instance->lock);
    g_clear_pointer(&instance->sandbox, sandbox_free);
    pthread_mutex_unlock(&instance->lock);
    if (instance->guest)
        rpc_close(instance->guest);
    cgroup_remove(instance->group);
}

static json_t *call_gateway(Instance *instance, const char *op, json_t *args, Wait wait, GError **error)
{
    if (!instance->sandbox)
        return or_null(fail(error, ERROR_WORKSPACE_LOST, "the workspace is not awake"));
    return sandbox_network_call(instance->sandbox, op, args, wait_within(wait, GATEWAY_TIMEOUT_S), error);
}

static bool allow_hosts(Instance *instance, json_t *hosts, Wait wait, GError **error)
{
    json_auto_t *args = json_pack("{s:O?}", "hosts", hosts);
    json_auto_t *done = call_gateway(instance, "network.allow", args, wait, error);
    if (!done)
        return false;
    json_decref(instance->hosts);
    instance->hosts = json_deep_copy(hosts);
    return true;
}

bool instance_configure(Instance *instance, const WorkspaceConfig *config, Wait wait, GError **error)
{
    HOLD(&instance->lock);
    if (config->version < instance->version)
        return true;
    instance->version = config->version;
    /* Version 1 of control groups refuses a limit below what is in use. The old one then holds until the next try. */
    g_autoptr(GError) cause = NULL;
    if (!limiter_set_limits(instance->limiter, &config->limits, &cause))
        log_warn("workspace %s keeps its old limits: %s", instance->name, cause->message);
    if (!config->hosts)
        return !instance->hosts || fail(error, ERROR_INVALID, "a workspace that has a gateway needs a list of hosts");
    return json_equal(config->hosts, instance->hosts) || allow_hosts(instance, config->hosts, wait, error);
}

json_t *instance_call_gateway(Instance *instance, RpcRequest *request, GError **error)
{
    HOLD(&instance->lock);
    if (!g_str_equal(request->op, "network.allow"))
        return call_gateway(instance, request->op, request->args, request->wait, error);
    return allow_hosts(instance, json_object_get(request->args, "hosts"), request->wait, error) ? json_object() : NULL;
}

/* What the host reads of a request to the guest. */
typedef struct {
    bool works_in_job, memory_only;
    int64_t offset;
} GuestRequest;

static const Field guest_request_fields[] = {
    FIELD(GuestRequest, works_in_job, BOOL, OPTIONAL),
    FIELD(GuestRequest, memory_only, BOOL, OPTIONAL),
    FIELD(GuestRequest, offset, NUMBER, OPTIONAL),
    {0},
};

static bool guard_free_space(Limiter *limiter, RpcRequest *request, const GuestRequest *args, GError **error)
{
    size_t bytes = g_bytes_get_size(request->bytes);
    if (!g_str_equal(request->op, "guest.run"))
        return bytes == 0 || limiter_check_upload(limiter, MIN(args->offset, INT64_MAX / 2), bytes, error);
    if (!args->memory_only && limiter_blocks_writes(limiter))
        json_object_set_new(request->args, "no_writes", json_true());
    return true;
}

json_t *instance_call_guest(Instance *instance, RpcRequest *request, GError **error)
{
    /* An onlooker is no work in the foreground, and must not be told of a limit in the place of the model. */
    if (g_str_equal(request->op, "guest.activity"))
        return rpc_call(instance->guest, request->op, request->args, NULL, NULL, request->wait, error);
    GuestRequest args = {0};
    if (!message_parse(request->args, guest_request_fields, &args, error) ||
        !guard_free_space(instance->limiter, request, &args, error))
        return NULL;
    LimitedCall call = {0};
    g_autoptr(GError) cause = NULL;
    limiter_begin(instance->limiter, &call, args.works_in_job, request->wait);
    json_t *result = rpc_call(instance->guest, request->op, request->args, request->bytes, &request->reply_bytes,
                              request->wait, &cause);
    limiter_end(instance->limiter, &call);

    g_autoptr(GError) limit = call.limit;
    if (result && limit)
        json_object_set_new(result, "limit", error_to_json(limit));
    if (result)
        return result;
    if (limit)
        return or_null(fail_take(error, &limit));
    if (instance_is_alive(instance))
        return or_null(fail_take(error, &cause));
    return or_null(
        fail(error, ERROR_WORKSPACE_LOST, "%s",
             instance->put_to_sleep ? "the workspace was put to sleep" : "the workspace ended unexpectedly"));
}
