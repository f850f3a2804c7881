/* Waking a workspace: finding its host, starting it, and what the thread is told. Also starting it early. */
#include "base/error.h"
#include "bot/config/config.h"
#include "bot/config/settings.h"
#include "bot/workspaces/internal.h"

enum { MAX_TRIES = 3 };

/* Stored at each wake, and replaced by an orderly sleep. */
#define RESTARTED "The workspace was restarted: its files are kept, but the processes that ran in it have ended."
#define MISSING "The workspace's disk was missing, so it starts afresh."

/* One try at waking a workspace. */
typedef struct {
    Workspaces *workspaces;
    const WorkspaceRef *workspace;
    Slot *slot;
    Context *context; /* NULL for an early start */
    WorkspaceSeed seed;
    bool was_in_use; /* a call has used it since it last woke */
    bool was_placed; /* the same, or it was started early */
    Disk *disk;      /* as it was before this wake, or NULL */
    Location location;
} Waking;

static void waking_clear(Waking *waking)
{
    row_free(waking->disk);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Waking, waking_clear)

static bool read_disk(Waking *waking, GError **error)
{
    g_clear_pointer(&waking->disk, row_free);
    bool read = disk_get(waking->workspaces->store, waking->workspace->id, &waking->disk, error);
    waking->location = disk_location(waking->workspaces, waking->disk);
    return read;
}

/* Saved work is restored onto a plain checkout and set up afterwards, so then a new disk is not copied from a base. */
static WorkspaceSeed seed_for_new_disk(const Waking *waking)
{
    const WorkspaceHooks *hooks = &waking->workspaces->hooks;
    WorkspaceSeed seed = waking->seed;
    if (seed.repo && hooks->has_saved_work(hooks->data, waking->workspace))
        seed.repo = NULL;
    return seed;
}

/* Before it takes a place: waits for a host that is away, and leaves one that should be empty. A draining host keeps
 * the thread for as long as its work cannot be saved. */
static bool check_own_host(Waking *waking, GError **error)
{
    Context *context = waking->context;
    Host *host = waking->location.host;
    if (host && host_state(host) == HOST_AWAY) {
        slot_give_up_place(waking->slot);
        context_progress(context, "Waiting for the workspace's host", host_name(host));
        if (!host_await(host, context->wait, error))
            return fail_prefix(error, "waiting for the host %s", host_name(host));
    }
    Life life = disk_life(waking->workspaces, waking->slot, waking->disk);
    LifeStep step = life_next_step(&life, ON_WAKE);
    if (step == LIFE_DONE || step == LIFE_IN_USE)
        return true;
    if (!hosts_are_many(waking->workspaces->hosts))
        return fail(error, ERROR_SANDBOX_OFF, "local_workspaces is off, and there is no other host");
    context_progress(context, "Moving to another host", NULL);
    bool must_move = life.host == HOST_OFF;
    if (!disk_handle(waking->workspaces, waking->slot, ON_WAKE, NULL, context->wait, must_move ? error : NULL) &&
        must_move)
        return fail_prefix(error, "moving off the host %s", host_name(host));
    return read_disk(waking, error);
}

static bool take_place(Waking *waking, GError **error)
{
    Slot *slot = waking->slot;
    if (!read_disk(waking, error) || !check_own_host(waking, error))
        return false;
    SlotState state = slot_state(slot);
    waking->was_placed = state.placed;
    waking->was_in_use = state.placed && state.early == EARLY_NO;
    slot_set_early(slot, EARLY_NO);
    if (waking->workspace->owner != OWNER_THREAD)
        slot_take_extra_place(slot);
    if (!placement_await_place(waking->workspaces, slot, waking->context, waking->context->wait, error))
        return false;
    slot_hold(slot);
    return true;
}

/* An early start guesses the repository, and its base may hold what the rules have taken away since. No call has used
 * such a disk, so it can go. The store says which it is, since the disk outlasts a crash or the loss of its place. */
static bool drop_wrong_guess(Waking *waking, GError **error)
{
    const Disk *disk = waking->disk;
    if (waking->was_in_use || !disk_exists(disk) || !disk->is_guess ||
        (disk->guessed_under == rules_version(waking->workspaces->config) &&
         g_strcmp0(disk->borrow, waking->seed.mirror) == 0))
        return true;
    return disk_forget(waking->workspaces, disk->workspace, waking->context->wait, error) && read_disk(waking, error);
}

/* A disk whose host is away is given up only once another host has taken the thread. */
static bool find_new_location(Waking *waking, GError **error)
{
    Workspaces *workspaces = waking->workspaces;
    Host *own = waking->location.host;
    Location location;
    if (!disk_new_location(workspaces, waking->workspace, &location, error))
        return false;
    PlacementRequest request = {waking->workspace, location.name, seed_for_new_disk(waking)};
    if (!(location.host = placement_await_host(workspaces, waking->context, waking->slot, &request, error)))
        return own && fail_prefix(error, "this thread's host, %s, is away", host_name(own));
    Life life = disk_life(workspaces, waking->slot, waking->disk);
    if (own && life_next_step(&life, ON_HOST_GONE) != LIFE_STRAND)
        return true;
    /* Whoever typed a command reads the notice in its output. */
    if (own && !(stranded_add(workspaces, waking->slot, waking->disk, !waking->context->direct, error) &&
                 read_disk(waking, error)))
        return false;
    waking->seed = request.seed;
    waking->was_in_use = waking->was_placed = false;
    waking->location = location;
    host_note_change(location.host);
    return true;
}

static bool find_location(Waking *waking, GError **error)
{
    Host *own = waking->location.host;
    /* It may have been lost only while the thread queued. */
    if (own && !host_await(own, waking->context->wait, error))
        return false;
    if (!own || host_state(own) == HOST_AWAY)
        return find_new_location(waking, error);
    return slot_state(waking->slot).location.host || waking->workspace->owner != OWNER_THREAD ||
           placement_await_room(waking->workspaces, waking->context, waking->slot, waking->location, error);
}

static bool record_disk(const Waking *waking, Disk disk, GError **error)
{
    disk.workspace = waking->workspace->id;
    disk.host = (char *)host_name(waking->location.host);
    disk.name = (char *)waking->location.name;
    disk.borrow = (char *)waking->seed.mirror;
    return disk_put(waking->workspaces->store, &disk, error);
}

static bool prepare_start(Waking *waking, GError **error)
{
    Host *host = waking->location.host;
    Wait wait = waking->context->wait;
    slot_set_location(waking->slot, waking->location);
    /* One that is running has its installation already, which saves each of its commands a round trip. */
    if (!waking->was_placed && !host_refresh_status(host, wait, error))
        return false;
    /* A disk that exists may always wake: that is the way to delete its files, or to push its work. */
    if (disk_exists(waking->disk))
        waking->seed = (WorkspaceSeed){.mirror = waking->disk->borrow};
    else if (!disks_make_room(waking->workspaces, host, wait, error))
        return false;
    /* The location is set, so a change after this check finds the workspace and ends it. */
    if (host_state(host) == HOST_OFF)
        return fail(error, ERROR_WORKSPACE_LOST, "local_workspaces has just been switched off");
    return waking->was_in_use || record_disk(waking, (Disk){.state = DISK_AWAKE, .notice = RESTARTED}, error);
}

/* The host is asked even if the workspace should be awake: only it knows, and it may have notices. */
static bool start(Waking *waking, WorkspaceWake *how, GError **error)
{
    Workspaces *workspaces = waking->workspaces;
    Context *context = waking->context;
    bool had_disk = disk_exists(waking->disk);
    const char *notice = waking->disk ? waking->disk->notice : NULL;
    StartResult result;
    if (!start_for_use(workspaces, waking->slot, waking->seed, context, &result, context->wait, error)) {
        /* No disk is left of a first start that failed, so the next may borrow another mirror. */
        if (!had_disk &&
            disk_discard(workspaces, waking->workspace->id, waking->location, wait_seconds(HOST_QUICK_S, NULL), NULL))
            disk_set_deleted(workspaces->store, waking->workspace->id, notice, NULL);
        return false;
    }
    *how = result.created                          ? WORKSPACE_CREATED
           : result.started || !waking->was_in_use ? WORKSPACE_WOKEN
                                                   : WORKSPACE_WAS_AWAKE;
    if (had_disk && result.created)
        notice = MISSING;
    if (notice && *how != WORKSPACE_WAS_AWAKE)
        context_notice(context, "%s", notice);
    return true;
}

static bool try_waking(Waking *waking, WorkspaceWake *how, GError **error)
{
    int64_t asked_us = g_get_monotonic_time();
    bool placed = take_place(waking, error);
    bool located = placed && drop_wrong_guess(waking, error) && find_location(waking, error);
    waking->context->queued_ms += (g_get_monotonic_time() - asked_us) / 1000;
    if (located && prepare_start(waking, error) && start(waking, how, error))
        return true;
    if (placed && !waking->was_in_use)
        workspace_halt(waking->workspaces, waking->slot);
    return false;
}

bool workspace_wake(Workspaces *workspaces, Context *context, WorkspaceSeed seed, WorkspaceWake *how, GError **error)
{
    int64_t asked_us = g_get_monotonic_time();
    g_autoptr(Slot) slot = slot_lock_for_turn(workspaces->slots, context->workspace, context->wait, error);
    context->queued_ms += (g_get_monotonic_time() - asked_us) / 1000;
    for (int tries = 1; slot; tries++) {
        g_auto(Waking) waking = {workspaces, context->workspace, slot, context, .seed = seed};
        g_autoptr(GError) cause = NULL;
        if (try_waking(&waking, how ?: &(WorkspaceWake){0}, &cause))
            return true;
        /* Nothing of the call has run yet, so the loss of a host need not fail it. The local one is restarted. */
        Host *host = waking.location.host;
        bool host_was_lost =
            error_is(cause, ERROR_WORKSPACE_LOST) && host && (host_is_local(host) || host_state(host) == HOST_AWAY);
        if (tries == MAX_TRIES || !host_was_lost)
            return fail_take(error, &cause);
    }
    return false;
}

/* Only if it can start without moving, or waiting for a host or for disk space. */
static bool find_early_location(Waking *waking, Wait wait)
{
    Workspaces *workspaces = waking->workspaces;
    if (disk_exists(waking->disk)) {
        waking->seed = (WorkspaceSeed){.mirror = waking->disk->borrow};
        return host_state(waking->location.host) == HOST_READY &&
               host_refresh_status(waking->location.host, wait, NULL);
    }
    if (waking->disk || !waking->seed.mirror || slots_count_queued(workspaces->slots) > 0 ||
        !disk_new_location(workspaces, waking->workspace, &waking->location, NULL))
        return false;
    waking->seed = seed_for_new_disk(waking);
    Host *host = placement_try(workspaces, &(PlacementRequest){waking->workspace, waking->location.name, waking->seed},
                               wait, NULL);
    if (!(waking->location.host = host))
        return false;
    host_note_change(host);
    return host_refresh_status(host, wait, NULL) &&
           host_free_disk_mb(host) >= setting_number(workspaces->config, SETTING_min_free_disk_mb);
}

/* The store goes on saying that it is asleep, with its notice untold, until a call uses it. */
static bool start_early(Waking *waking, Wait wait)
{
    Workspaces *workspaces = waking->workspaces;
    Slot *slot = waking->slot;
    if (!read_disk(waking, NULL) || !find_early_location(waking, wait) ||
        slot_take_place(slot, setting_number(workspaces->config, SETTING_max_workspaces)) != 0)
        return false;
    if (!placement_occupy(workspaces, slot, waking->location)) {
        slot_give_up_place(slot);
        return false;
    }
    bool is_new = !waking->disk;
    slot_set_early(slot, is_new ? EARLY_CREATED : EARLY_WOKEN);
    Disk guess = {
        .state = DISK_ASLEEP, .inspected = true, .is_guess = true, .guessed_under = rules_version(workspaces->config)};
    StartResult result;
    if ((is_new && !record_disk(waking, guess, NULL)) ||
        !start_for_use(workspaces, slot, waking->seed, NULL, &result, wait, NULL))
        return false;
    return is_new || !result.created || disk_set_notice(workspaces->store, waking->workspace->id, MISSING, NULL);
}

static void undo_early(Workspaces *workspaces, Slot *slot)
{
    Life life = disk_life(workspaces, slot, NULL);
    life.has_disk = true;
    if (life_next_step(&life, ON_EARLY_UNUSED) == LIFE_HALT) {
        workspace_halt(workspaces, slot);
        life.awake = false;
    }
    if (life_next_step(&life, ON_EARLY_UNUSED) == LIFE_DELETE)
        disk_forget(workspaces, slot_workspace(slot)->id, wait_seconds(HOST_SLOW_S, NULL), NULL);
}

void workspace_wake_early(Workspaces *workspaces, const WorkspaceRef *workspace, WorkspaceSeed seed, Wait wait)
{
    g_autoptr(Slot) slot = slot_lock_for_turn(workspaces->slots, workspace, wait, NULL);
    if (!slot || slot_state(slot).placed)
        return;
    g_auto(Waking) waking = {workspaces, workspace, slot, .seed = seed};
    if (!start_early(&waking, wait)) {
        undo_early(workspaces, slot);
        return;
    }
    /* It is not held, so whoever needs its place may put it to sleep. */
    slots_release(workspaces->slots, workspace->id);
    background_watch_idle(workspaces->background, workspace->id);
}

void workspace_undo_early(Workspaces *workspaces, const WorkspaceRef *workspace)
{
    g_autoptr(Slot) slot = slot_try_lock(workspaces->slots, workspace);
    if (slot)
        undo_early(workspaces, slot);
}
