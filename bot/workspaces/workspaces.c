#include "bot/workspaces/workspaces.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/config/rules.h"
#include "bot/store/store.h"
#include "bot/workspaces/allowance.h"
#include "bot/workspaces/internal.h"

enum { BLOCKED_TIMEOUT_S = 5, CLOSE_TIMEOUT_S = 5 };

Thread *thread_with_suffix(Bot *bot, int64_t id, const char *suffix, GError **error)
{
    Thread *thread = thread_get(bot, id, error);
    if (!thread)
        return NULL;
    g_autofree char *own = thread->workspace;
    thread->workspace = g_strconcat(own, suffix, NULL);
    return thread;
}

static Site site_of(Bot *bot, const Thread *thread)
{
    const Workspaces *workspaces = bot->workspaces;
    Slots *slots = g_str_has_suffix(thread->workspace, SCRATCH_SUFFIX)    ? workspaces->scratch_slots
                   : g_str_has_suffix(thread->workspace, STRANDED_SUFFIX) ? workspaces->stranded_slots
                                                                          : workspaces->slots;
    return slots_site(slots, thread->id);
}

bool workspace_is_remote(Bot *bot, const Thread *thread)
{
    const Host *host = site_of(bot, thread).host;
    return host && !host_is_local(host);
}

json_t *workspace_call(Bot *bot, const Thread *thread, const char *op, json_t *args, GBytes *bytes,
                       GBytes **reply_bytes, Wait wait, GError **error)
{
    Site site = site_of(bot, thread);
    if (!site.host)
        return or_null(fail(error, ERROR_WORKSPACE_LOST, "the workspace is not awake"));
    json_auto_t *addressed = args ? json_copy(args) : json_object();
    json_object_set_new(addressed, "workspace", json_string(site.name));
    return host_call(site.host, op, addressed, bytes, reply_bytes, wait, error);
}

bool workspace_tell(Bot *bot, const Thread *thread, const char *op, json_t *args, Wait wait, GError **error)
{
    json_auto_t *result = workspace_call(bot, thread, op, args, NULL, NULL, wait, error);
    return result != NULL;
}

json_t *workspaces_awake(Bot *bot)
{
    return slots_list_placed(bot->workspaces->slots);
}

void workspace_release(Bot *bot, const Thread *thread)
{
    slots_let_go(bot->workspaces->slots, thread->id);
    slots_let_go(bot->workspaces->scratch_slots, thread->id);
}

json_t *workspace_take_blocked(Bot *bot, const Thread *thread)
{
    if (!slots_is_placed(bot->workspaces->slots, thread->id))
        return json_array();
    json_auto_t *reply =
        workspace_call(bot, thread, "network.blocked", NULL, NULL, NULL, wait_seconds(BLOCKED_TIMEOUT_S, NULL), NULL);
    json_t *blocked = json_object_get(reply, "blocked");
    return json_is_array(blocked) ? json_incref(blocked) : json_array();
}

json_t *workspace_describe(Bot *bot, const Thread *thread)
{
    unsigned position = slots_position(bot->workspaces->slots, thread->id);
    if (position)
        return json_pack("{s:s, s:i}", "state", "queued", "place", (int)position);
    json_auto_t *row = disk_read(bot, thread->id, NULL);
    bool has_host = disk_exists(row) && hosts_are_many(bot->workspaces->hosts);
    const char *state = slots_is_placed(bot->workspaces->slots, thread->id) ? "awake"
                        : disk_exists(row)                                  ? "asleep"
                                                                            : "none";
    return json_pack("{s:s, s:s*}", "state", state, "host", has_host ? json_get_text(row, "host", NULL) : NULL);
}

/* The thread whose disk has that name, if the store says that it is on that host. This is what keeps a host from
 * speaking for another's workspaces, and one that was given up for lost from pushing. */
static Thread *find_speaker(Bot *bot, Host *host, const char *disk, GError **error)
{
    g_autofree char *workspace = g_strndup(disk, strcspn(disk, "-"));
    g_autoptr(Thread) thread = thread_of_workspace(bot, workspace, error);
    json_auto_t *row = thread ? disk_read(bot, thread->id, error) : NULL;
    if (!row)
        return NULL;
    Site site = disk_site(bot, row);
    if (disk_exists(row) && site.host == host && g_str_equal(site.name, disk))
        return g_steal_pointer(&thread);
    log_warn("refused the host %s a request for thread %" G_GINT64_FORMAT ", which is not on it", host_name(host),
             thread->id);
    return or_null(fail(error, ERROR_PERMISSION_DENIED,
                        "this disk on %s is not the thread's workspace" NEXT_STEP
                        "Go on in the thread, which has a workspace elsewhere.",
                        host_name(host)));
}

static json_t *on_host_request(Bot *bot, Host *host, RpcRequest *request, GError **error)
{
    const char *disk = json_require_text(request->args, "workspace", error);
    if (disk && g_str_has_suffix(disk, SCRATCH_SUFFIX))
        return or_null(fail(error, ERROR_SANDBOX_OFF,
                            "a scratch sandbox reaches no repository" NEXT_STEP
                            "Use the repository tools, which need no sandbox."));
    g_autoptr(Thread) thread = disk ? find_speaker(bot, host, disk, error) : NULL;
    return thread ? bot->workspaces->hooks.serve(bot, thread, request, error) : NULL;
}

/* A workspace that ended without falling asleep was in use until now, and its time to expire starts now. */
static void on_host_lost(Bot *bot, Host *host)
{
    if (slots_count_on(bot->workspaces->slots, host) > 0)
        store_exec(bot->store, NULL, "UPDATE workspaces SET used_ms = ? WHERE state = 'awake' AND host = ?",
                   sql_int(now_ms()), sql_text(host_name(host)));
    slots_forget(bot->workspaces->slots, host);
    slots_forget(bot->workspaces->scratch_slots, host);
}

static void apply_rules(Bot *bot, const Thread *thread)
{
    Host *host = site_of(bot, thread).host;
    if (!host)
        return;
    if (host_state(host) == HOST_OFF) {
        workspace_sleep(bot, thread);
        return;
    }
    json_auto_t *status = host_last_status(host);
    json_auto_t *allowance = allowance_describe(bot, json_object_get(status, "installation"));
    g_autoptr(GError) error = NULL;
    if (!workspace_tell(bot, thread, "workspace.configure", allowance, wait_seconds(HOST_QUICK_S, NULL), &error) &&
        !error_is(error, ERROR_WORKSPACE_LOST))
        log_warn("giving a workspace the new rules: %s", error->message);
}

/* A name that is taken off the allowed list must be out of reach at once, for background jobs too. */
static void on_rules_changed(Bot *bot)
{
    if (!bot->workspaces)
        return;
    scratch_end_forbidden(bot);
    workspaces_visit_awake(bot, apply_rules);
}

bool workspaces_open(Bot *bot, const json_t *environment, const WorkspaceHooks *hooks, GError **error)
{
    if (!store_exec(bot->store, error, "UPDATE workspaces SET state = 'asleep', used_ms = ? WHERE state = 'awake'",
                    sql_int(now_ms())))
        return false;
    Workspaces *workspaces = bot->workspaces = g_new(Workspaces, 1);
    *workspaces = (Workspaces){.hooks = *hooks,
                               .slots = slots_new(),
                               .scratch_slots = slots_new(),
                               .stranded_slots = slots_new(),
                               .closing = cancel_new(),
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .errand_ended = PTHREAD_COND_INITIALIZER};
    const HostEvents events = {.request = on_host_request, .lost = on_host_lost};
    if (!(workspaces->hosts = hosts_open(bot, environment, &events, error)) ||
        !(workspaces->idle_watcher = task_start(workspaces_watch_idle, bot, error)) ||
        !(workspaces->disk_watcher = task_start(workspaces_watch_disks, bot, error))) {
        workspaces_close(bot);
        return false;
    }
    rules_watch(bot, on_rules_changed);
    return true;
}

bool workspaces_start(Bot *bot, GError **error)
{
    Workspaces *workspaces = bot->workspaces;
    return !hosts_are_many(workspaces->hosts) ||
           (hosts_admit(workspaces->hosts, error) &&
            (workspaces->host_watcher = task_start(workspaces_watch_hosts, bot, error)));
}

void workspaces_close(Bot *bot)
{
    Workspaces *workspaces = bot->workspaces;
    if (!workspaces)
        return;
    cancel_trigger(workspaces->closing, NULL);
    task_join(workspaces->idle_watcher);
    task_join(workspaces->disk_watcher);
    task_join(workspaces->host_watcher);
    workspaces_sleep_idle(bot, 0, wait_seconds(CLOSE_TIMEOUT_S, NULL));
    workspace_sleep(bot, NULL);
    hosts_close(workspaces->hosts);
    visits_await_end(workspaces);

    bot->workspaces = NULL;
    hosts_free(workspaces->hosts);
    slots_free(workspaces->slots);
    slots_free(workspaces->scratch_slots);
    slots_free(workspaces->stranded_slots);
    cancel_unref(workspaces->closing);
    g_free(workspaces);
}
