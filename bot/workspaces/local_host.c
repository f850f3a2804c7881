#include "bot/workspaces/local_host.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/task.h"
#include "workspace/protocol/host_process.h"

enum { MAX_REQUESTS = 4096, CONNECT_TIMEOUT_S = 45, MAX_PAUSE_S = 10, PING_EVERY_S = 3 };
#define FIRST_PAUSE_S 0.05

struct LocalHost {
    char *state_dir;
    LocalHostOptions options;
    Cancel *closing;
    Task *task;
    _Atomic int64_t answered_us; /* when a request last succeeded */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    Rpc *rpc;
    GError *problem; /* why there is no host, unless one is about to start */
};

static void publish(LocalHost *local, Rpc *rpc, const GError *problem)
{
    HOLD(&local->lock);
    rpc_unref(local->rpc);
    g_clear_error(&local->problem);
    local->rpc = rpc ? rpc_ref(rpc) : NULL;
    local->problem = problem ? g_error_copy(problem) : NULL;
    pthread_cond_broadcast(&local->changed);
}

/* The host answers a status by itself, on a thread of its own, so no long command delays it. A host that is too busy
 * for that but answers others has not hung either. */
static bool is_hung(LocalHost *local, Rpc *rpc, int64_t timeout_s)
{
    int64_t asked_us = g_get_monotonic_time();
    g_autoptr(GError) error = NULL;
    json_auto_t *status =
        rpc_call(rpc, "host.status", NULL, NULL, NULL, wait_seconds((double)timeout_s, local->closing), &error);
    return error_is(error, ERROR_TIMED_OUT) && local->answered_us < asked_us;
}

static void await_end(LocalHost *local, HostProcess *host)
{
    Rpc *rpc = host_process_rpc(host);
    while (!cancel_is_triggered(local->closing)) {
        if (rpc_wait_closed(rpc, wait_seconds(PING_EVERY_S, local->closing))) {
            log_warn("the host has died, and its workspaces with it; starting another");
            return;
        }
        if (!cancel_is_triggered(local->closing) &&
            is_hung(local, rpc, local->options.timeout_s(local->options.data))) {
            log_warn(
                "the host has answered nothing for host_timeout_s; ending it and its workspaces, and starting another");
            host_process_kill(host);
            return;
        }
    }
}

static void run_one_host(LocalHost *local)
{
    g_autoptr(GError) error = NULL;
    RpcOptions options = {.handler = local->options.handler, .data = local->options.data, .max_requests = MAX_REQUESTS};
    HostProcess *host = host_process_start_in(local->state_dir, &options, &error);
    if (!host) {
        publish(local, NULL, error);
        return;
    }
    publish(local, host_process_rpc(host), NULL);
    await_end(local, host);
    host_process_stop(host);
    local->options.lost(local->options.data);
}

static void supervise(void *data)
{
    LocalHost *local = data;
    double pause_s = FIRST_PAUSE_S;
    do {
        Wait stable = wait_seconds(MAX_PAUSE_S, NULL);
        run_one_host(local);
        pause_s = wait_check(stable, NULL) ? MIN(pause_s * 2, MAX_PAUSE_S) : FIRST_PAUSE_S;
    } while (wait_sleep(pause_s, wait_forever(local->closing), NULL));
    g_autoptr(GError) error = NULL;
    fail(&error, ERROR_UNAVAILABLE, "Thimble is shutting down");
    publish(local, NULL, error);
}

LocalHost *local_host_open(const char *state_dir, const LocalHostOptions *options, GError **error)
{
    LocalHost *local = g_new(LocalHost, 1);
    *local = (LocalHost){.state_dir = g_strdup(state_dir), .options = *options, .closing = cancel_new()};
    pthread_mutex_init(&local->lock, NULL);
    pthread_cond_init(&local->changed, NULL);
    if ((local->task = task_start(supervise, local, error)))
        return local;
    local_host_free(local);
    return NULL;
}

void local_host_close(LocalHost *local)
{
    if (!local)
        return;
    cancel_trigger(local->closing, NULL);
    g_clear_pointer(&local->task, task_join);
}

void local_host_free(LocalHost *local)
{
    if (!local)
        return;
    g_clear_error(&local->problem);
    cancel_unref(local->closing);
    pthread_mutex_destroy(&local->lock);
    pthread_cond_destroy(&local->changed);
    g_free(local->state_dir);
    g_free(local);
}

static Rpc *await_host(LocalHost *local, Wait wait, GError **error)
{
    HOLD(&local->lock);
    Wait limited = wait_within(wait, CONNECT_TIMEOUT_S);
    while (!local->problem && (!local->rpc || rpc_is_closed(local->rpc)))
        if (!wait_condition(&local->changed, &local->lock, limited, error))
            return or_null(fail_prefix(error, "waiting for the workspace host"));
    if (!local->problem)
        return rpc_ref(local->rpc);
    g_propagate_error(error, g_error_copy(local->problem));
    return NULL;
}

json_t *local_host_call(LocalHost *local, const char *op, json_t *args, GBytes *bytes, GBytes **reply_bytes, Wait wait,
                        GError **error)
{
    g_autoptr(Rpc) rpc = await_host(local, wait, error);
    if (!rpc)
        return NULL;
    g_autoptr(GError) cause = NULL;
    json_t *result = rpc_call(rpc, op, args, bytes, reply_bytes, wait, &cause);
    if (result) {
        local->answered_us = g_get_monotonic_time();
        return result;
    }
    if (error_is(cause, ERROR_UNAVAILABLE) && rpc_is_closed(rpc))
        return or_null(fail(error, ERROR_WORKSPACE_LOST, "the workspace's host ended unexpectedly"));
    return or_null(fail_take(error, &cause));
}
