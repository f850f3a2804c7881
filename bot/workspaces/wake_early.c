/* Starting a workspace ahead of the call that may need it, and undoing that if none did. */
#include "base/json.h"
#include "bot/config/rules.h"
#include "bot/config/settings.h"
#include "bot/store/store.h"
#include "bot/workspaces/internal.h"

/* Nowhere, unless it can start there without moving, or waiting for a new host. */
static Site find_early_site(Bot *bot, const Thread *thread, const json_t *row, WorkspaceSeed seed, Wait wait)
{
    if (disk_exists(row)) {
        Site site = disk_site(bot, row);
        return host_state(site.host) == HOST_READY ? site : (Site){0};
    }
    if (!json_is_null(row) || !seed.mirror || slots_count_queued(bot->workspaces->slots) > 0)
        return (Site){0};
    Site site = disk_new_site(bot, thread);
    if ((site.host = placement_try(bot, &(Need){thread, site.name, .seed = seed}, wait, NULL)))
        host_note_change(site.host);
    return site;
}

static bool record_guess(Bot *bot, const Thread *thread, Site site, const char *mirror)
{
    return store_exec(bot->store, NULL,
                      "INSERT INTO workspaces (thread, state, borrow, inspected, guessed_under, used_ms, host, disk)"
                      " VALUES (?, 'asleep', ?, 1, ?, ?, ?, ?)",
                      sql_int(thread->id), sql_text(mirror), sql_int(rules_version(bot)), sql_int(now_ms()),
                      sql_text(host_name(site.host)), sql_text(site.name));
}

/* The store goes on saying that it is asleep, with its news untold, until a call uses it. */
static bool start_early(Bot *bot, const Thread *thread, Slot *slot, WorkspaceSeed seed, Wait wait)
{
    json_auto_t *row = disk_read(bot, thread->id, NULL);
    bool is_new = !disk_exists(row);
    seed = is_new ? workspace_usable_seed(bot, thread, seed)
                  : (WorkspaceSeed){.mirror = json_get_text(row, "borrow", NULL)};
    Site site = find_early_site(bot, thread, row, seed, wait);
    json_auto_t *status = site.host ? host_ask_status(site.host, wait, NULL) : NULL;
    if (!status ||
        (is_new && json_get_int(status, "free_disk_mb", 0) < setting_number(bot, SETTING_min_free_disk_mb)) ||
        slot_take_place(slot, setting_number(bot, SETTING_max_workspaces)) != 0)
        return false;
    if (!placement_occupy(bot, slot, site)) {
        slot_give_up_place(slot);
        return false;
    }
    slot_swap_early(slot, is_new ? EARLY_CREATED : EARLY_WOKEN);
    if (is_new && !record_guess(bot, thread, site, seed.mirror))
        return false;
    json_auto_t *started = workspace_start(bot, thread, site.host, seed, status, wait, NULL);
    if (!is_new && json_get_bool(started, "created", false))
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
