/* Waking a workspace: the queue, finding its host, the start, and what the thread is told. */
#include "base/error.h"
#include "base/json.h"
#include "bot/config/config.h"
#include "bot/config/settings.h"
#include "bot/store/store.h"
#include "bot/workspaces/allowance.h"
#include "bot/workspaces/bases.h"
#include "bot/workspaces/internal.h"

enum { MAX_TRIES = 3 };

/* Stored at each wake, and replaced by an orderly sleep. */
#define RESTARTED_NEWS "The workspace was restarted: its files are kept, but the processes that ran in it have ended."

static void show_position(const Context *context, unsigned position)
{
    static const char *const endings[] = {"th", "st", "nd", "rd"};
    bool plain = position % 10 >= G_N_ELEMENTS(endings) || position % 100 / 10 == 1;
    g_autofree char *step =
        g_strdup_printf("Waiting for a workspace: %u%s in line", position, endings[plain ? 0 : position % 10]);
    context_progress(context, step, NULL);
}

bool workspace_await_place(Workspaces *workspaces, Slot *slot, const Context *context, Wait wait, GError **error)
{
    unsigned shown = 0;
    for (unsigned position;
         (position = slot_take_place(slot, setting_number(workspaces->config, SETTING_max_workspaces)));) {
        /* Nobody should wait for a workspace that is only waiting to fall asleep. */
        if (position == 1 && wait_check(wait, NULL) && workspace_sleep_idlest(workspaces, NULL, 0, wait))
            continue;
        if (context && position != shown)
            show_position(context, position);
        shown = position;
        if (slot_wait(slot, wait, error))
            continue;
        if (wait_remaining_ms(wait) == 0)
            fail_prefix(error, "waiting for a workspace, since all are in use (max_workspaces)");
        return false;
    }
    if (context && shown)
        context_progress(context, "Starting the workspace", NULL);
    return true;
}

json_t *workspace_start(Workspaces *workspaces, const WorkspaceRef *workspace, const Host *host, WorkspaceSeed seed,
                        const json_t *status, Wait wait, GError **error)
{
    const json_t *installation = json_object_get(status, "installation");
    json_auto_t *args = allowance_describe(workspaces->config, installation);
    g_autofree char *base = base_find(workspaces, host_name(host), workspace, seed.repo, seed.mirror, installation);
    if (host_is_local(host))
        json_object_set_new(args, "borrow", json_text(seed.mirror));
    json_object_set_new(args, "base", json_text(base));
    json_object_set_new(args, "background", json_boolean(workspace->owner == OWNER_BASE));
    json_auto_t *started = workspace_call(workspaces, workspace, "workspace.start", args, NULL, NULL,
                                          wait_within(wait, HOST_SLOW_S), error);
    if (!started || json_get_int(args, "version", 0) == rules_version(workspaces->config))
        return json_steal(&started);
    /* The rules changed on the way, and their watcher may have come too early to find this workspace. */
    json_auto_t *current = allowance_describe(workspaces->config, installation);
    return workspace_tell(workspaces, workspace, "workspace.configure", current, wait, error) ? json_steal(&started)
                                                                                              : NULL;
}

static bool record_awake(Workspaces *workspaces, const WorkspaceRef *workspace, Site site, const char *borrow,
                         GError **error)
{
    return store_exec(workspaces->store, error,
                      "INSERT OR REPLACE INTO disks (workspace, state, borrow, inspected, news, used_ms, host, disk) "
                      "VALUES (?, 'awake', ?, 0, ?, ?, ?, ?)",
                      sql_int(workspace->id), sql_text(borrow), sql_text(RESTARTED_NEWS), sql_int(now_ms()),
                      sql_text(host_name(site.host)), sql_text(site.name));
}

void workspace_repeat_notices(Context *context, const json_t *started)
{
    const json_t *notices = json_object_get(started, "notices");
    for (size_t i = 0; i < json_array_size(notices); i++)
        if (json_is_string(json_array_get(notices, i)))
            context_notice(context, "%s", json_string_value(json_array_get(notices, i)));
}

static void tell_news(Context *context, const json_t *row, bool had_disk, const json_t *started)
{
    const char *news = json_get_text(row, "news", NULL);
    if (had_disk && json_get_bool(started, "created", false))
        news = MISSING_NEWS;
    if (news && json_get_bool(started, "started", false))
        context_notice(context, "%s", news);
    workspace_repeat_notices(context, started);
}

/* No disk is left of a first start that failed, so the next may borrow another mirror. */
static void undo_first_start(Workspaces *workspaces, const WorkspaceRef *workspace, Site site, const json_t *row)
{
    if (disk_throw_away(workspaces, workspace->id, site, wait_seconds(HOST_QUICK_S, NULL), NULL))
        disk_record_gone(workspaces, workspace->id, json_get_text(row, "news", NULL), NULL);
}

/* An early start guesses the repository, and its base may hold what the rules have taken away since. No call has used
 * such a disk, so it can go. The store is asked, since the disk outlasts a crash or the loss of its place. */
static bool drop_wrong_guess(Workspaces *workspaces, Context *context, WorkspaceSeed seed, GError **error)
{
    json_auto_t *wrong =
        store_row(workspaces->store, error,
                  "SELECT 1 FROM disks WHERE workspace = ? AND guessed_under IS NOT NULL"
                  " AND (guessed_under != ? OR borrow IS NOT ?)",
                  sql_int(context->workspace->id), sql_int(rules_version(workspaces->config)), sql_text(seed.mirror));
    return wrong && (json_is_null(wrong) ||
                     workspace_forget(workspaces, context->workspace, wait_within(context->wait, HOST_SLOW_S), error));
}

/* Saved work is restored onto a plain checkout, and set up afterwards. */
WorkspaceSeed workspace_usable_seed(Workspaces *workspaces, const WorkspaceRef *workspace, WorkspaceSeed seed)
{
    if (seed.repo && workspaces->hooks.has_saved_work(workspaces->hooks.data, workspace))
        seed.repo = NULL;
    return seed;
}

typedef struct {
    Workspaces *workspaces;
    Context *context;
    Slot *slot;
    WorkspaceSeed seed;
    bool was_in_use;
    json_t *row; /* as it was before this wake */
    Site site;
} Waking;

static void waking_clear(Waking *waking)
{
    json_decref(waking->row);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Waking, waking_clear)

static bool read_row(Waking *waking, GError **error)
{
    json_decref(waking->row);
    waking->row = disk_read(waking->workspaces, waking->context->workspace->id, error);
    waking->site = disk_exists(waking->row) ? disk_site(waking->workspaces, waking->row) : (Site){0};
    return waking->row != NULL;
}

/* Before it takes a place: waits for a host that is away, and leaves one that should be empty. A draining host keeps
 * the thread for the rest of a turn, and for as long as its work cannot be saved. */
static bool settle_with_host(Waking *waking, GError **error)
{
    Context *context = waking->context;
    Host *host = waking->site.host;
    if (host && host_state(host) == HOST_AWAY) {
        slot_give_up_place(waking->slot);
        context_progress(context, "Waiting for the workspace's host", host_name(host));
        if (!host_await(host, context->wait, error))
            return fail_prefix(error, "waiting for the host %s", host_name(host));
    }
    HostState state = host ? host_state(host) : HOST_READY;
    bool may_stay = slot_is_held(waking->slot) || json_get_int(waking->row, "retry_ms", 0) > now_ms();
    if (state != HOST_OFF && (state != HOST_DRAINING || may_stay))
        return true;
    if (!hosts_are_many(waking->workspaces->hosts))
        return fail(error, ERROR_SANDBOX_OFF, "local_workspaces is off, and there is no other host");
    context_progress(context, "Moving to another host", NULL);
    g_autoptr(GError) cause = NULL;
    if (!workspace_move_off(waking->workspaces, context->workspace, waking->slot, context->wait, &cause) &&
        state == HOST_OFF)
        return fail_take(error, &cause);
    return read_row(waking, error);
}

/* A disk whose host is away is given up only once another host has taken the thread. */
static bool find_site(Waking *waking, GError **error)
{
    Context *context = waking->context;
    Host *own = waking->site.host;
    /* It may have been lost only while the thread queued. */
    if (own && !host_await(own, context->wait, error))
        return false;
    if (own && host_state(own) != HOST_AWAY)
        return slots_site(waking->workspaces->slots, context->workspace->id).host ||
               context->workspace->owner != OWNER_THREAD ||
               placement_await_room(waking->workspaces, context, waking->slot, waking->site, error);
    Site site = disk_new_site(waking->workspaces, context->workspace);
    Need need = {context->workspace, site.name,
                 .seed = workspace_usable_seed(waking->workspaces, context->workspace, waking->seed)};
    if (!(site.host = placement_await(waking->workspaces, context, waking->slot, &need, error)))
        return own && fail_prefix(error, "this thread's host, %s, is away", host_name(own));
    if (own && host_state(own) != HOST_AWAY)
        return true;
    /* Whoever typed a command reads the news in its output. */
    if (own && !(workspace_strand(waking->workspaces, context->workspace, waking->row, !context->direct, error) &&
                 read_row(waking, error)))
        return false;
    waking->seed = need.seed;
    waking->was_in_use = false;
    waking->site = site;
    host_note_change(site.host);
    return true;
}

/* The host is asked even if the workspace should be awake: only it knows, and the question costs little. */
static bool bring_up(Waking *waking, WorkspaceWake *how, GError **error)
{
    Context *context = waking->context;
    Host *host = waking->site.host;
    slot_set_site(waking->slot, waking->site);
    /* To another machine it costs a round trip, and the start below asks what matters. */
    json_auto_t *status = waking->was_in_use && !host_is_local(host) ? host_last_status(host)
                                                                     : host_ask_status(host, context->wait, error);
    if (!status)
        return false;
    bool had_disk = disk_exists(waking->row);
    WorkspaceSeed seed = waking->seed;
    /* A disk that exists may always wake: that is the way to delete its files, or to push its work. */
    if (had_disk)
        seed = (WorkspaceSeed){.mirror = json_get_text(waking->row, "borrow", NULL)};
    else if (!workspaces_make_room(waking->workspaces, host, status, context->wait, error))
        return false;
    /* The site is set, so a change after this look finds the workspace and ends it. */
    if (host_state(host) == HOST_OFF)
        return fail(error, ERROR_WORKSPACE_LOST, "local_workspaces has just been switched off");
    if (!waking->was_in_use && !record_awake(waking->workspaces, context->workspace, waking->site, seed.mirror, error))
        return false;

    json_auto_t *started =
        workspace_start(waking->workspaces, context->workspace, host, seed, status, context->wait, error);
    if (!started && !had_disk)
        undo_first_start(waking->workspaces, context->workspace, waking->site, waking->row);
    if (!started)
        return false;
    if (!waking->was_in_use)
        json_object_set_new(started, "started", json_true());
    tell_news(context, waking->row, had_disk, started);
    *how = json_get_bool(started, "created", false)   ? WORKSPACE_CREATED
           : json_get_bool(started, "started", false) ? WORKSPACE_WOKEN
                                                      : WORKSPACE_WAS_AWAKE;
    return true;
}

static bool take_place(Waking *waking, GError **error)
{
    Context *context = waking->context;
    Slot *slot = waking->slot;
    if (!read_row(waking, error) || !settle_with_host(waking, error))
        return false;
    waking->was_in_use = slot_swap_early(slot, EARLY_NO) == EARLY_NO && slot_has_place(slot);
    if (context->workspace->owner != OWNER_THREAD)
        slot_take_own_place(slot);
    return workspace_await_place(waking->workspaces, slot, context, context->wait, error);
}

static bool try_waking(Waking *waking, WorkspaceWake *how, GError **error)
{
    Context *context = waking->context;
    int64_t asked_us = g_get_monotonic_time();
    bool placed = take_place(waking, error);
    if (placed)
        slot_hold(waking->slot);
    bool has_site = placed &&
                    (waking->was_in_use || !disk_exists(waking->row) ||
                     (drop_wrong_guess(waking->workspaces, context, waking->seed, error) && read_row(waking, error))) &&
                    find_site(waking, error);
    context->queued_ms += (g_get_monotonic_time() - asked_us) / 1000;
    if (has_site && bring_up(waking, how, error))
        return true;
    if (placed && !waking->was_in_use)
        workspace_halt(waking->workspaces, context->workspace, waking->slot);
    return false;
}

bool workspace_wake(Workspaces *workspaces, Context *context, WorkspaceSeed seed, WorkspaceWake *how, GError **error)
{
    int64_t asked_us = g_get_monotonic_time();
    g_autoptr(Slot) slot = slot_claim(workspaces->slots, context->workspace->id, context->wait, error);
    context->queued_ms += (g_get_monotonic_time() - asked_us) / 1000;
    for (int tries = 1; slot; tries++) {
        g_auto(Waking) waking = {workspaces, .context = context, .slot = slot, .seed = seed};
        g_autoptr(GError) cause = NULL;
        WorkspaceWake unwanted;
        if (try_waking(&waking, how ? how : &unwanted, &cause))
            return true;
        /* Nothing of the call has run yet, so the loss of a host need not fail it. */
        if (tries == MAX_TRIES || !waking.site.host || host_state(waking.site.host) != HOST_AWAY ||
            !error_is(cause, ERROR_WORKSPACE_LOST))
            return fail_take(error, &cause);
    }
    return false;
}
