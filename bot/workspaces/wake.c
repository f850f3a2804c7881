/* Waking a workspace: the queue, the start, and what the thread is told. */
#include "base/error.h"
#include "base/json.h"
#include "bot/rules/rules.h"
#include "bot/rules/settings.h"
#include "bot/store/store.h"
#include "bot/workspaces/allowance.h"
#include "bot/workspaces/bases.h"
#include "bot/workspaces/internal.h"

/* Stored at each wake, and replaced by an orderly sleep. */
#define RESTARTED_NEWS "The workspace was restarted: its files are kept, but the processes that ran in it have ended."
#define MISSING_NEWS "The workspace's disk was missing, so it starts afresh."

static void show_position(Turn *turn, unsigned position)
{
    static const char *const endings[] = {"th", "st", "nd", "rd"};
    bool plain = position % 10 >= G_N_ELEMENTS(endings) || position % 100 / 10 == 1;
    g_autofree char *step =
        g_strdup_printf("Waiting for a workspace: %u%s in line", position, endings[plain ? 0 : position % 10]);
    turn_progress(turn, step, NULL);
}

bool workspace_await_place(Bot *bot, Slot *slot, Turn *turn, Wait wait, GError **error)
{
    unsigned shown = 0;
    for (unsigned position; (position = slot_take_place(slot, setting_number(bot, SETTING_max_workspaces)));) {
        /* Nobody should wait for a workspace that is only waiting to fall asleep. */
        if (position == 1 && wait_check(wait, NULL) && workspace_sleep_idlest(bot, 0, wait))
            continue;
        if (turn && position != shown)
            show_position(turn, position);
        shown = position;
        if (slot_wait(slot, wait, error))
            continue;
        if (wait_remaining_ms(wait) == 0)
            fail_prefix(error, "waiting for a workspace, since all are in use (max_workspaces)");
        return false;
    }
    if (turn && shown)
        turn_progress(turn, "Starting the workspace", NULL);
    return true;
}

static json_t *start(Bot *bot, const Thread *thread, WorkspaceSeed seed, const json_t *status, Wait wait,
                     GError **error)
{
    const json_t *installation = json_object_get(status, "installation");
    json_auto_t *args = allowance_describe(bot, installation);
    g_autofree char *base = base_find(bot, thread, seed.repo, seed.mirror, installation);
    json_object_set_new(args, "borrow", json_text(seed.mirror));
    json_object_set_new(args, "base", json_text(base));
    json_object_set_new(args, "background", json_boolean(thread->id == BUILDER_THREAD));
    json_auto_t *started =
        workspace_call(bot, thread, "workspace.start", args, NULL, NULL, wait_within(wait, HOST_SLOW_S), error);
    if (!started || json_get_int(args, "version", 0) == rules_version(bot))
        return json_steal(&started);
    /* The rules changed on the way, and their watcher may have come too early to find this workspace. */
    json_auto_t *current = allowance_describe(bot, installation);
    return workspace_tell(bot, thread, "workspace.configure", current, wait, error) ? json_steal(&started) : NULL;
}

static bool record_awake(Bot *bot, const Thread *thread, const char *borrow, GError **error)
{
    return store_exec(bot->store, error,
                      "INSERT OR REPLACE INTO workspaces (thread, state, borrow, inspected, news, used_ms) "
                      "VALUES (?, 'awake', ?, 0, ?, ?)",
                      sql_int(thread->id), sql_text(borrow), sql_text(RESTARTED_NEWS), sql_int(now_ms()));
}

static void tell_news(ToolCall *call, const json_t *row, bool had_disk, const json_t *started)
{
    const char *news = json_get_text(row, "news", NULL);
    if (had_disk && json_get_bool(started, "created", false))
        news = MISSING_NEWS;
    if (news && json_get_bool(started, "started", false))
        call_notice(call, "%s", news);
    const json_t *notices = json_object_get(started, "notices");
    for (size_t i = 0; i < json_array_size(notices); i++)
        if (json_is_string(json_array_get(notices, i)))
            call_notice(call, "%s", json_string_value(json_array_get(notices, i)));
}

/* No disk is left of a first start that failed, so the next may borrow another mirror. */
static void undo_first_start(Bot *bot, const Thread *thread, const json_t *row)
{
    if (workspace_tell(bot, thread, "workspace.destroy", NULL, wait_seconds(HOST_QUICK_S, NULL), NULL))
        store_exec(bot->store, NULL,
                   "UPDATE workspaces SET state = 'deleted', borrow = NULL, news = ? WHERE thread = ?",
                   sql_text(json_get_text(row, "news", NULL)), sql_int(thread->id));
}

bool workspace_forget(Bot *bot, const Thread *thread, Wait wait, GError **error)
{
    return workspace_tell(bot, thread, "workspace.destroy", NULL, wait, error) &&
           store_exec(bot->store, error, "DELETE FROM workspaces WHERE thread = ?", sql_int(thread->id));
}

static json_t *read_row(Bot *bot, const Thread *thread, GError **error)
{
    return store_row(bot->store, error, "SELECT state, borrow, news FROM workspaces WHERE thread = ?",
                     sql_int(thread->id));
}

static bool has_disk(const json_t *row)
{
    return !g_str_equal(json_get_text(row, "state", "deleted"), "deleted");
}

/* An early start guesses the repository, and its base may hold what the rules have taken away since. No call has used
 * such a disk, so it can go. The store is asked, since the disk outlasts a crash or the loss of its place. */
static bool drop_wrong_guess(ToolCall *call, WorkspaceSeed seed, GError **error)
{
    json_auto_t *wrong = store_row(call->bot->store, error,
                                   "SELECT 1 FROM workspaces WHERE thread = ? AND guessed_under IS NOT NULL"
                                   " AND (guessed_under != ? OR borrow IS NOT ?)",
                                   sql_int(call->thread->id), sql_int(rules_version(call->bot)), sql_text(seed.mirror));
    return wrong && (json_is_null(wrong) ||
                     workspace_forget(call->bot, call->thread, wait_within(call->wait, HOST_SLOW_S), error));
}

/* The host is asked even if the workspace should be awake: only it knows, and the question costs little. */
static bool bring_up(ToolCall *call, bool was_in_use, WorkspaceSeed seed, WorkspaceWake *how, GError **error)
{
    Bot *bot = call->bot;
    json_auto_t *row = read_row(bot, call->thread, error);
    json_auto_t *status = row ? workspaces_host_status(bot, call->wait, error) : NULL;
    if (!status)
        return false;
    bool had_disk = has_disk(row);
    /* A disk that exists may always wake: that is the way to delete its files, or to push its work. */
    if (had_disk)
        seed = (WorkspaceSeed){.mirror = json_get_text(row, "borrow", NULL)};
    else if (!workspaces_make_room(bot, status, call->wait, error))
        return false;
    if (!was_in_use && !record_awake(bot, call->thread, seed.mirror, error))
        return false;

    json_auto_t *started = start(bot, call->thread, seed, status, call->wait, error);
    if (!started && !had_disk)
        undo_first_start(bot, call->thread, row);
    if (!started)
        return false;
    if (!was_in_use)
        json_object_set_new(started, "started", json_true());
    tell_news(call, row, had_disk, started);
    *how = json_get_bool(started, "created", false)   ? WORKSPACE_CREATED
           : json_get_bool(started, "started", false) ? WORKSPACE_WOKEN
                                                      : WORKSPACE_WAS_AWAKE;
    return true;
}

bool workspace_wake(ToolCall *call, WorkspaceSeed seed, WorkspaceWake *how, GError **error)
{
    Bot *bot = call->bot;
    int64_t asked_us = g_get_monotonic_time();
    g_autoptr(Slot) slot = slot_claim(bot->workspaces->slots, call->thread->id, call->wait, error);
    SlotEarly early = slot ? slot_swap_early(slot, EARLY_NO) : EARLY_NO;
    bool was_in_use = slot && slot_has_place(slot) && early == EARLY_NO;
    if (slot && thread_is_hidden(call->thread))
        slot_take_own_place(slot);
    bool placed = slot && workspace_await_place(bot, slot, call->turn, call->wait, error);
    call->queued_ms += (g_get_monotonic_time() - asked_us) / 1000;
    if (!placed)
        return false;
    slot_hold(slot);
    WorkspaceWake unwanted;
    if ((was_in_use || drop_wrong_guess(call, seed, error)) &&
        bring_up(call, was_in_use, seed, how ? how : &unwanted, error))
        return true;
    if (!was_in_use)
        workspace_halt(bot, call->thread, slot);
    return false;
}

/* The store goes on saying that it is asleep, with its news untold, until a call uses it. */
static bool start_early(Bot *bot, const Thread *thread, Slot *slot, WorkspaceSeed seed, Wait wait)
{
    json_auto_t *row = read_row(bot, thread, NULL);
    json_auto_t *status = row ? workspaces_host_status(bot, wait, NULL) : NULL;
    bool may_create = json_is_null(row) && seed.mirror &&
                      json_get_int(status, "free_disk_mb", 0) >= setting_number(bot, SETTING_min_free_disk_mb);
    if (!status || !(has_disk(row) || may_create) ||
        slot_take_place(slot, setting_number(bot, SETTING_max_workspaces)) != 0)
        return false;
    slot_swap_early(slot, may_create ? EARLY_CREATED : EARLY_WOKEN);
    if (!may_create)
        seed = (WorkspaceSeed){.mirror = json_get_text(row, "borrow", NULL)};
    else if (!store_exec(bot->store, NULL,
                         "INSERT INTO workspaces (thread, state, borrow, inspected, guessed_under, used_ms)"
                         " VALUES (?, 'asleep', ?, 1, ?, ?)",
                         sql_int(thread->id), sql_text(seed.mirror), sql_int(rules_version(bot)), sql_int(now_ms())))
        return false;
    json_auto_t *started = start(bot, thread, seed, status, wait, NULL);
    if (!may_create && json_get_bool(started, "created", false))
        store_exec(bot->store, NULL, "UPDATE workspaces SET news = ? WHERE thread = ?", sql_text(MISSING_NEWS),
                   sql_int(thread->id));
    return started != NULL;
}

static void undo_early(Bot *bot, const Thread *thread, Slot *slot)
{
    SlotEarly early = slot_swap_early(slot, EARLY_NO);
    if (early != EARLY_NO)
        workspace_halt(bot, thread, slot);
    if (early == EARLY_CREATED)
        workspace_forget(bot, thread, wait_seconds(HOST_SLOW_S, NULL), NULL);
}

void workspace_wake_early(Bot *bot, const Thread *thread, WorkspaceSeed seed, Wait wait)
{
    g_autoptr(Slot) slot = slot_claim(bot->workspaces->slots, thread->id, wait, NULL);
    if (!slot || slot_has_place(slot))
        return;
    /* It is not held, so whoever needs its place may put it to sleep. */
    if (start_early(bot, thread, slot, seed, wait))
        slots_let_go(bot->workspaces->slots, thread->id);
    else
        undo_early(bot, thread, slot);
}

void workspace_undo_early(Bot *bot, const Thread *thread)
{
    g_autoptr(Slot) slot = slot_claim(bot->workspaces->slots, thread->id, wait_seconds(0, NULL), NULL);
    if (slot)
        undo_early(bot, thread, slot);
}

void workspace_release(Bot *bot, const Thread *thread)
{
    slots_let_go(bot->workspaces->slots, thread->id);
    slots_let_go(bot->workspaces->scratch_slots, thread->id);
}
