#include "bot/workspaces/link.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/task.h"
#include "workspace/protocol/host_process.h"

enum { MAX_REQUESTS = 4096, CONNECT_TIMEOUT_S = 45, MAX_PAUSE_S = 10 };
#define FIRST_PAUSE_S 0.05

struct Link {
    char *state_dir;
    LinkOptions options;
    Cancel *closing;
    Task *task;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    Rpc *rpc;
    GError *problem; /* why there is no host, unless one is about to start */
};

static void publish(Link *link, Rpc *rpc, const GError *problem)
{
    HOLD(&link->lock);
    rpc_unref(link->rpc);
    g_clear_error(&link->problem);
    link->rpc = rpc ? rpc_ref(rpc) : NULL;
    link->problem = problem ? g_error_copy(problem) : NULL;
    pthread_cond_broadcast(&link->changed);
}

static void run_one_host(Link *link)
{
    g_autoptr(GError) error = NULL;
    RpcOptions options = {.handler = link->options.handler, .data = link->options.data, .max_requests = MAX_REQUESTS};
    HostProcess *host = host_process_start_in(link->state_dir, &options, &error);
    if (!host) {
        publish(link, NULL, error);
        return;
    }
    publish(link, host_process_rpc(host), NULL);
    bool died = rpc_wait_closed(host_process_rpc(host), wait_forever(link->closing));
    if (died)
        log_warn("the host has died, and its workspaces with it; starting another");
    host_process_stop(host);
    link->options.lost(link->options.data);
}

static void keep_a_host(void *data)
{
    Link *link = data;
    double pause_s = FIRST_PAUSE_S;
    do {
        Wait settled = wait_seconds(MAX_PAUSE_S, NULL);
        run_one_host(link);
        pause_s = wait_check(settled, NULL) ? MIN(pause_s * 2, MAX_PAUSE_S) : FIRST_PAUSE_S;
    } while (wait_sleep(pause_s, wait_forever(link->closing), NULL));
    g_autoptr(GError) error = NULL;
    fail(&error, ERROR_UNAVAILABLE, "Thimble is shutting down");
    publish(link, NULL, error);
}

Link *link_open(const char *state_dir, const LinkOptions *options, GError **error)
{
    Link *link = g_new(Link, 1);
    *link = (Link){.state_dir = g_strdup(state_dir), .options = *options, .closing = cancel_new()};
    pthread_mutex_init(&link->lock, NULL);
    pthread_cond_init(&link->changed, NULL);
    if ((link->task = task_start(keep_a_host, link, error)))
        return link;
    link_free(link);
    return NULL;
}

void link_close(Link *link)
{
    if (!link)
        return;
    cancel_trigger(link->closing, NULL);
    g_clear_pointer(&link->task, task_join);
}

void link_free(Link *link)
{
    if (!link)
        return;
    g_clear_error(&link->problem);
    cancel_unref(link->closing);
    pthread_mutex_destroy(&link->lock);
    pthread_cond_destroy(&link->changed);
    g_free(link->state_dir);
    g_free(link);
}

static Rpc *await_host(Link *link, Wait wait, GError **error)
{
    HOLD(&link->lock);
    Wait limited = wait_within(wait, CONNECT_TIMEOUT_S);
    while (!link->problem && (!link->rpc || rpc_is_closed(link->rpc)))
        if (!wait_condition(&link->changed, &link->lock, limited, error))
            return or_null(fail_prefix(error, "waiting for the workspace host"));
    if (!link->problem)
        return rpc_ref(link->rpc);
    g_propagate_error(error, g_error_copy(link->problem));
    return NULL;
}

json_t *link_call(Link *link, const char *op, json_t *args, GBytes *bytes, GBytes **reply_bytes, Wait wait,
                  GError **error)
{
    g_autoptr(Rpc) rpc = await_host(link, wait, error);
    if (!rpc)
        return NULL;
    g_autoptr(GError) cause = NULL;
    json_t *result = rpc_call(rpc, op, args, bytes, reply_bytes, wait, &cause);
    if (result)
        return result;
    if (error_is(cause, ERROR_UNAVAILABLE) && rpc_is_closed(rpc))
        return or_null(fail(error, ERROR_WORKSPACE_LOST, "the workspace's host ended unexpectedly"));
    return or_null(fail_take(error, &cause));
}
