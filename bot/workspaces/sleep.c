/* Putting workspaces to sleep, and noting what that ends. */
#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "bot/config/settings.h"
#include "bot/store/store.h"
#include "bot/workspaces/internal.h"

enum { INSPECT_TIMEOUT_S = 60, LIST_TIMEOUT_S = 2, MAX_LISTED = 10, MAX_COMMAND_BYTES = 120 };
#define LOOK_EVERY_S 0.5

/* NULL if nothing is running. */
static char *describe_processes(Bot *bot, const Thread *thread)
{
    json_auto_t *reply =
        workspace_call(bot, thread, "guest.processes", NULL, NULL, NULL, wait_seconds(LIST_TIMEOUT_S, NULL), NULL);
    if (!reply)
        return g_strdup("The workspace slept: its files are kept, but any processes that ran in it have ended.");
    const json_t *processes = json_object_get(reply, "processes");
    size_t count = json_array_size(processes);
    if (count == 0)
        return NULL;
    GString *news = g_string_new("The workspace slept, which ended these processes:");
    for (size_t i = 0; i < MIN(count, MAX_LISTED); i++) {
        const char *command = json_get_text(json_array_get(processes, i), "command", "");
        g_autofree char *line = text_one_line(command, MAX_COMMAND_BYTES);
        g_string_append_printf(news, "%s `%s`", i ? "," : "", g_strdelimit(line, "`", '\''));
    }
    if (count > MAX_LISTED)
        g_string_append_printf(news, " and %zu more", count - MAX_LISTED);
    g_string_append_c(news, '.');
    return g_string_free(news, FALSE);
}

void workspace_end_processes(Bot *bot, const Thread *thread)
{
    g_autoptr(GError) error = NULL;
    if (!workspace_tell(bot, thread, "workspace.sleep", NULL, wait_seconds(HOST_QUICK_S, NULL), &error) &&
        !error_is(error, ERROR_WORKSPACE_LOST))
        log_warn("ending thread %" G_GINT64_FORMAT "'s sandbox: %s", thread->id, error->message);
}

void workspace_halt(Bot *bot, const Thread *thread, Slot *slot)
{
    workspace_end_processes(bot, thread);
    slot_give_up_place(slot);
}

/* `inspected` says that the hook has just looked. A workspace that had ended before then was not really seen. */
static void fall_asleep(Bot *bot, const Thread *thread, Slot *slot, bool inspected)
{
    json_auto_t *alive = inspected ? workspace_call(bot, thread, "guest.ping", NULL, NULL, NULL,
                                                    wait_seconds(LIST_TIMEOUT_S, NULL), NULL)
                                   : NULL;
    g_autofree char *news = describe_processes(bot, thread);
    workspace_halt(bot, thread, slot);
    g_autoptr(GError) error = NULL;
    if (!store_exec(bot->store, &error,
                    "UPDATE workspaces SET state = 'asleep', inspected = ?, news = ?, used_ms = ? "
                    "WHERE thread = ? AND state = 'awake'",
                    sql_int(alive != NULL), sql_text(news), sql_int(now_ms()), sql_int(thread->id)))
        log_error("recording a workspace's sleep: %s", error->message);
}

/* Another machine may be lost with its disks, so the service keeps a copy of their work. */
static bool secure_work(Bot *bot, const Thread *thread, Wait wait)
{
    const WorkspaceHooks *hooks = &bot->workspaces->hooks;
    return !workspace_is_remote(bot, thread) || thread_is_hidden(thread) || !hooks->has_unpushed_work(bot, thread) ||
           hooks->save_work(bot, thread, wait, NULL);
}

bool workspace_sleep_idlest(Bot *bot, const Host *host, int64_t idle_s, Wait wait)
{
    g_autoptr(Slot) slot = slots_claim_idle(bot->workspaces->slots, host, idle_s);
    g_autoptr(Thread) thread = slot ? thread_get(bot, slot_thread(slot), NULL) : NULL;
    if (!thread)
        return false;
    Wait inspection = wait_within(wait, INSPECT_TIMEOUT_S);
    bot->workspaces->hooks.before_sleep(bot, thread, inspection);
    fall_asleep(bot, thread, slot, secure_work(bot, thread, inspection) && wait_check(inspection, NULL));
    return true;
}

void workspaces_sleep_idle(Bot *bot, int64_t idle_s, Wait wait)
{
    while (wait_check(wait, NULL) && workspace_sleep_idlest(bot, NULL, idle_s, wait))
        continue;
}

static void sleep_now(Bot *bot, const Thread *thread)
{
    Slots *slots = bot->workspaces->slots;
    if (!slots_is_placed(slots, thread->id))
        return;
    g_autoptr(Slot) slot = slot_claim(slots, thread->id, wait_seconds(0, NULL), NULL);
    if (!slot) {
        /* Whoever has the claim may be running commands in it. This makes them let go. */
        workspace_end_processes(bot, thread);
        slot = slot_claim(slots, thread->id, wait_seconds(HOST_QUICK_S, NULL), NULL);
    }
    if (slot && slot_has_place(slot))
        fall_asleep(bot, thread, slot, false);
}

void workspace_sleep(Bot *bot, const Thread *thread)
{
    if (thread) {
        sleep_now(bot, thread);
        return;
    }
    /* Or those who wait would take the places that this frees. */
    slots_dismiss_queue(bot->workspaces->slots);
    workspaces_visit_awake(bot, sleep_now);
}

void workspaces_watch_idle(void *data)
{
    Bot *bot = data;
    Wait wait = wait_forever(bot->workspaces->closing);
    while (wait_sleep(LOOK_EVERY_S, wait, NULL)) {
        workspaces_sleep_idle(bot, setting_number(bot, SETTING_idle_sleep_s), wait);
        while (scratch_end_idlest(bot, NULL, setting_number(bot, SETTING_scratch_idle_s)))
            continue;
    }
}
