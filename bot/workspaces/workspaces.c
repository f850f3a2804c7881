#include "bot/workspaces/workspaces.h"

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/log.h"
#include "bot/rules/rules.h"
#include "bot/workspaces/allowance.h"
#include "bot/workspaces/internal.h"

enum { PROBE_TIMEOUT_S = 90, BLOCKED_TIMEOUT_S = 5, CLOSE_TIMEOUT_S = 5 };

json_t *workspace_call(Bot *bot, const Thread *thread, const char *op, json_t *args, GBytes *bytes,
                       GBytes **reply_bytes, Wait wait, GError **error)
{
    json_auto_t *addressed = args ? json_copy(args) : json_object();
    json_object_set_new(addressed, "workspace", json_string(thread->workspace));
    return link_call(bot->workspaces->link, op, addressed, bytes, reply_bytes, wait, error);
}

bool workspace_tell(Bot *bot, const Thread *thread, const char *op, json_t *args, Wait wait, GError **error)
{
    json_auto_t *result = workspace_call(bot, thread, op, args, NULL, NULL, wait, error);
    return result != NULL;
}

static json_t *recall(Workspaces *workspaces, json_t *const *field)
{
    HOLD(&workspaces->lock);
    return json_incref(*field);
}

static void remember(Workspaces *workspaces, json_t **field, json_t *value)
{
    HOLD(&workspaces->lock);
    json_decref(*field);
    *field = json_incref(value);
}

json_t *workspaces_host_status(Bot *bot, Wait wait, GError **error)
{
    Workspaces *workspaces = bot->workspaces;
    json_t *status =
        link_call(workspaces->link, "host.status", NULL, NULL, NULL, wait_within(wait, HOST_QUICK_S), error);
    if (status)
        remember(workspaces, &workspaces->status, status);
    return status;
}

/* A new installation may mend a failure, or bring one. */
static json_t *probe_isolation(Workspaces *workspaces, json_t *installation, bool fresh, Wait wait, GError **error)
{
    json_auto_t *known = recall(workspaces, &workspaces->probe);
    if (known && !fresh && json_equal(json_object_get(known, "installation"), installation))
        return json_steal(&known);
    json_t *probe =
        link_call(workspaces->link, "host.probe", NULL, NULL, NULL, wait_within(wait, PROBE_TIMEOUT_S), error);
    if (probe) {
        json_object_set(probe, "installation", installation);
        remember(workspaces, &workspaces->probe, probe);
    }
    return probe;
}

static json_t *summarise_installation(const json_t *installation)
{
    if (!json_is_object(installation))
        return json_null();
    return json_pack("{s:O?, s:O?}", "lanes", json_object_get(installation, "lanes"), "toolchains",
                     json_object_get(installation, "toolchains"));
}

json_t *workspaces_probe(Bot *bot, bool fresh, Wait wait, GError **error)
{
    Workspaces *workspaces = bot->workspaces;
    g_autoptr(GError) problem = NULL;
    json_auto_t *status = workspaces_host_status(bot, wait, &problem);
    json_auto_t *probe =
        status ? probe_isolation(workspaces, json_object_get(status, "installation"), fresh, wait, &problem) : NULL;
    /* These say nothing about the machine. */
    if (problem && (!wait_check(wait, NULL) || error_is(problem, ERROR_WORKSPACE_LOST)))
        return or_null(fail_take(error, &problem));
    if (!status)
        status = recall(workspaces, &workspaces->status);
    return json_pack("{s:b, s:o?, s:o, s:s, s:s?, s:i, s:i}", "supported", json_get_bool(probe, "supported", false),
                     "problem", problem ? error_to_json(problem) : json_incref(json_object_get(probe, "problem")),
                     "installation", summarise_installation(json_object_get(status, "installation")), "limits",
                     json_get_text(status, "limits", "watchdog"), "watchdog_reason",
                     json_get_text(status, "watchdog_reason", NULL), "awake",
                     (int)slots_count_placed(workspaces->slots), "queued", (int)slots_count_queued(workspaces->slots));
}

json_t *workspaces_awake(Bot *bot)
{
    return slots_list_placed(bot->workspaces->slots);
}

char *workspace_borrowed(Bot *bot, const Thread *thread)
{
    json_auto_t *row =
        store_row(bot->store, NULL, "SELECT borrow FROM workspaces WHERE thread = ?", sql_int(thread->id));
    return g_strdup(json_get_text(row, "borrow", NULL));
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
    if (slots_is_placed(bot->workspaces->slots, thread->id))
        return json_pack("{s:s}", "state", "awake");
    json_auto_t *row = store_row(bot->store, NULL, "SELECT 1 FROM workspaces WHERE thread = ? AND state != 'deleted'",
                                 sql_int(thread->id));
    return json_pack("{s:s}", "state", json_is_object(row) ? "asleep" : "none");
}

static json_t *on_host_request(void *data, RpcRequest *request, GError **error)
{
    Bot *bot = data;
    const char *workspace = json_require_text(request->args, "workspace", error);
    if (workspace && g_str_has_suffix(workspace, SCRATCH_SUFFIX)) {
        fail(error, ERROR_SANDBOX_OFF, "a scratch sandbox reaches no repository");
        return or_null(fail_next_step(error, "Use the repository tools, which need no sandbox."));
    }
    g_autoptr(Thread) thread = workspace ? thread_of_workspace(bot, workspace, error) : NULL;
    return thread ? bot->workspaces->hooks.serve(bot, thread, request, error) : NULL;
}

/* A workspace that ended without falling asleep was in use until now, and its time to expire starts now. */
static void on_host_lost(void *data)
{
    Bot *bot = data;
    json_auto_t *awake = workspaces_awake(bot);
    if (json_array_size(awake) > 0)
        store_exec(bot->store, NULL, "UPDATE workspaces SET used_ms = ? WHERE state = 'awake'", sql_int(now_ms()));
    slots_forget(bot->workspaces->slots);
    slots_forget(bot->workspaces->scratch_slots);
}

/* A host that is taken off the list must be out of reach at once, for background jobs too. */
static void on_rules_changed(Bot *bot)
{
    if (!bot->workspaces)
        return;
    scratch_end_paused(bot);
    json_auto_t *awake = workspaces_awake(bot);
    json_auto_t *status = recall(bot->workspaces, &bot->workspaces->status);
    json_auto_t *allowance = allowance_describe(bot, json_object_get(status, "installation"));
    for (size_t i = 0; i < json_array_size(awake); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Thread) thread = thread_get(bot, json_integer_value(json_array_get(awake, i)), &error);
        if (thread)
            workspace_tell(bot, thread, "workspace.configure", allowance, wait_seconds(HOST_QUICK_S, NULL), &error);
        if (error && !error_is(error, ERROR_WORKSPACE_LOST))
            log_warn("giving a workspace the new rules: %s", error->message);
    }
}

bool workspaces_open(Bot *bot, const WorkspaceHooks *hooks, GError **error)
{
    if (!store_exec(bot->store, error, "UPDATE workspaces SET state = 'asleep', used_ms = ? WHERE state = 'awake'",
                    sql_int(now_ms())))
        return false;
    Workspaces *workspaces = bot->workspaces = g_new(Workspaces, 1);
    *workspaces =
        (Workspaces){.hooks = *hooks, .slots = slots_new(), .scratch_slots = slots_new(), .closing = cancel_new()};
    pthread_mutex_init(&workspaces->lock, NULL);
    LinkOptions options = {.handler = on_host_request, .lost = on_host_lost, .data = bot};
    if (!(workspaces->link = link_open(bot->state_dir, &options, error)) ||
        !(workspaces->idle_watcher = task_start(workspaces_watch_idle, bot, error)) ||
        !(workspaces->disk_watcher = task_start(workspaces_watch_disks, bot, error))) {
        workspaces_close(bot);
        return false;
    }
    rules_watch(bot, on_rules_changed);
    return true;
}

void workspaces_close(Bot *bot)
{
    Workspaces *workspaces = bot->workspaces;
    if (!workspaces)
        return;
    cancel_trigger(workspaces->closing, NULL);
    task_join(workspaces->idle_watcher);
    task_join(workspaces->disk_watcher);
    workspaces_sleep_idle(bot, 0, wait_seconds(CLOSE_TIMEOUT_S, NULL));
    workspace_sleep(bot, NULL);
    link_close(workspaces->link);

    bot->workspaces = NULL;
    link_free(workspaces->link);
    slots_free(workspaces->slots);
    slots_free(workspaces->scratch_slots);
    cancel_unref(workspaces->closing);
    json_decref(workspaces->status);
    json_decref(workspaces->probe);
    pthread_mutex_destroy(&workspaces->lock);
    g_free(workspaces);
}
