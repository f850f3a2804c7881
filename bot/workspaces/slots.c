#include "bot/workspaces/slots.h"

#include "base/error.h"
#include "base/lock.h"

/* A waiter also depends on settings and on changes that it may just have missed. */
#define RECHECK_S 0.1

struct Slots {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    GHashTable *by_workspace; /* a slot exists while it is locked, waited for or placed */
    GQueue queue;
    unsigned placed;
    GQueue awaiting_host; /* these have a place already */
};

struct Slot {
    Slots *slots;
    WorkspaceRef workspace;
    bool locked, placed, held, dismissed;
    bool extra;                      /* its place is not counted */
    unsigned waiters, waiting_turns; /* for its lock; the second are among the first */
    EarlyState early;
    int64_t idle_since_us;
    Location location;
};

Location location_at(Host *host, const char *name)
{
    Location location = {.host = host};
    g_strlcpy(location.name, name, sizeof location.name);
    return location;
}

Slots *slots_new(void)
{
    Slots *slots = g_new(Slots, 1);
    *slots = (Slots){.lock = PTHREAD_MUTEX_INITIALIZER,
                     .changed = PTHREAD_COND_INITIALIZER,
                     .by_workspace = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free)};
    return slots;
}

void slots_free(Slots *slots)
{
    g_hash_table_unref(slots->by_workspace);
    pthread_mutex_destroy(&slots->lock);
    pthread_cond_destroy(&slots->changed);
    g_free(slots);
}

static Slot *find(const Slots *slots, int64_t workspace)
{
    return g_hash_table_lookup(slots->by_workspace, &workspace);
}

static void drop_if_unused(Slot *slot)
{
    if (!slot->locked && !slot->placed && slot->waiters == 0)
        g_hash_table_remove(slot->slots->by_workspace, &slot->workspace.id);
}

static Slot *lock(Slots *slots, const WorkspaceRef *workspace, bool for_turn, Wait wait, GError **error)
{
    HOLD(&slots->lock);
    Slot *slot = find(slots, workspace->id);
    if (!slot) {
        slot = g_new(Slot, 1);
        *slot = (Slot){.slots = slots, .workspace = *workspace};
        g_hash_table_insert(slots->by_workspace, &slot->workspace.id, slot);
    }
    slot->waiters++;
    slot->waiting_turns += for_turn;
    bool in_time = true;
    while (slot->locked && in_time)
        in_time = wait_condition(&slots->changed, &slots->lock, wait, error);
    slot->waiters--;
    slot->waiting_turns -= for_turn;
    if (!in_time) {
        drop_if_unused(slot);
        return NULL;
    }
    slot->locked = true;
    return slot;
}

Slot *slot_lock(Slots *slots, const WorkspaceRef *workspace, Wait wait, GError **error)
{
    return lock(slots, workspace, false, wait, error);
}

Slot *slot_lock_for_turn(Slots *slots, const WorkspaceRef *workspace, Wait wait, GError **error)
{
    return lock(slots, workspace, true, wait, error);
}

Slot *slot_try_lock(Slots *slots, const WorkspaceRef *workspace)
{
    return lock(slots, workspace, false, wait_seconds(0, NULL), NULL);
}

static GHashTableIter each_slot(Slots *slots)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, slots->by_workspace);
    return iterator;
}

static Slot *next_slot(GHashTableIter *iterator)
{
    void *slot = NULL;
    return g_hash_table_iter_next(iterator, NULL, &slot) ? slot : NULL;
}

Slot *slots_lock_idlest(Slots *slots, const Host *host)
{
    HOLD(&slots->lock);
    Slot *idlest = NULL;
    GHashTableIter iterator = each_slot(slots);
    for (Slot *slot; (slot = next_slot(&iterator));) {
        bool is_idle = slot->placed && !slot->locked && !slot->held && slot->waiting_turns == 0;
        if (is_idle && (!host || slot->location.host == host) &&
            (!idlest || slot->idle_since_us < idlest->idle_since_us))
            idlest = slot;
    }
    if (idlest)
        idlest->locked = true;
    return idlest;
}

void slot_unlock(Slot *slot)
{
    Slots *slots = slot->slots;
    HOLD(&slots->lock);
    slot->locked = slot->dismissed = false;
    g_queue_remove(&slots->queue, slot);
    g_queue_remove(&slots->awaiting_host, slot);
    drop_if_unused(slot);
    pthread_cond_broadcast(&slots->changed);
}

const WorkspaceRef *slot_workspace(const Slot *slot)
{
    return &slot->workspace;
}

static SlotState state_of(const Slot *slot)
{
    return (SlotState){.workspace = slot->workspace,
                       .placed = slot->placed,
                       .held = slot->held,
                       .wanted = slot->waiting_turns > 0,
                       .early = slot->early,
                       .idle_s = (double)(g_get_monotonic_time() - slot->idle_since_us) / G_USEC_PER_SEC,
                       .location = slot->location};
}

SlotState slot_state(Slot *slot)
{
    HOLD(&slot->slots->lock);
    return state_of(slot);
}

SlotState slots_find(Slots *slots, int64_t workspace)
{
    HOLD(&slots->lock);
    const Slot *slot = find(slots, workspace);
    return slot ? state_of(slot) : (SlotState){0};
}

GArray *slots_list_placed(Slots *slots)
{
    GArray *states = g_array_new(FALSE, FALSE, sizeof(SlotState));
    HOLD(&slots->lock);
    GHashTableIter iterator = each_slot(slots);
    for (Slot *slot; (slot = next_slot(&iterator));) {
        SlotState state = state_of(slot);
        if (state.placed)
            g_array_append_val(states, state);
    }
    return states;
}

unsigned slot_take_place(Slot *slot, int64_t places)
{
    Slots *slots = slot->slots;
    HOLD(&slots->lock);
    if (slot->placed)
        return 0;
    if (!g_queue_find(&slots->queue, slot))
        g_queue_push_tail(&slots->queue, slot);
    unsigned ahead = (unsigned)g_queue_index(&slots->queue, slot);
    if (slots->placed + ahead >= places || slot->dismissed)
        return ahead + 1;
    g_queue_remove(&slots->queue, slot);
    slot->placed = true;
    slots->placed++;
    pthread_cond_broadcast(&slots->changed);
    return 0;
}

void slot_take_extra_place(Slot *slot)
{
    HOLD(&slot->slots->lock);
    slot->placed = slot->extra = true;
}

static void vacate(Slot *slot)
{
    slot->slots->placed -= slot->placed && !slot->extra;
    slot->placed = slot->extra = slot->held = false;
    slot->early = EARLY_NO;
    slot->location.host = NULL;
    g_queue_remove(&slot->slots->awaiting_host, slot);
    pthread_cond_broadcast(&slot->slots->changed);
}

void slot_give_up_place(Slot *slot)
{
    HOLD(&slot->slots->lock);
    vacate(slot);
}

void slot_set_location(Slot *slot, Location location)
{
    HOLD(&slot->slots->lock);
    slot->location = location;
    g_queue_remove(&slot->slots->awaiting_host, slot);
}

void slot_set_early(Slot *slot, EarlyState early)
{
    HOLD(&slot->slots->lock);
    slot->early = early;
}

bool slot_wait(Slot *slot, Wait wait, GError **error)
{
    Slots *slots = slot->slots;
    HOLD(&slots->lock);
    if (slot->placed && !slot->extra && !g_queue_find(&slots->awaiting_host, slot))
        g_queue_push_tail(&slots->awaiting_host, slot);
    wait_condition(&slots->changed, &slots->lock, wait_within(wait, RECHECK_S), NULL);
    if (!wait_check(wait, error))
        return false;
    return !slot->dismissed || fail(error, ERROR_STOPPED, "every workspace was put to sleep");
}

void slots_dismiss_queue(Slots *slots)
{
    HOLD(&slots->lock);
    for (GList *link = slots->queue.head; link; link = link->next)
        ((Slot *)link->data)->dismissed = true;
    for (GList *link = slots->awaiting_host.head; link; link = link->next)
        ((Slot *)link->data)->dismissed = true;
    pthread_cond_broadcast(&slots->changed);
}

void slot_hold(Slot *slot)
{
    HOLD(&slot->slots->lock);
    slot->held = true;
}

void slots_release(Slots *slots, int64_t workspace)
{
    HOLD(&slots->lock);
    Slot *slot = find(slots, workspace);
    if (!slot)
        return;
    slot->held = false;
    slot->idle_since_us = g_get_monotonic_time();
    pthread_cond_broadcast(&slots->changed);
}

void slots_forget(Slots *slots, const Host *host)
{
    HOLD(&slots->lock);
    GHashTableIter iterator = each_slot(slots);
    for (Slot *slot; (slot = next_slot(&iterator));) {
        if (slot->locked || slot->location.host != host)
            continue;
        vacate(slot);
        if (slot->waiters == 0)
            g_hash_table_iter_remove(&iterator);
    }
}

static unsigned count_on(Slots *slots, const Host *host, bool only_held)
{
    HOLD(&slots->lock);
    unsigned count = 0;
    GHashTableIter iterator = each_slot(slots);
    for (Slot *slot; (slot = next_slot(&iterator));) {
        count += slot->placed && !slot->extra && slot->location.host == host && (slot->held || !only_held);
    }
    return count;
}

bool slots_any_held(Slots *slots, const Host *host)
{
    return count_on(slots, host, true) > 0;
}

unsigned slots_count_on(Slots *slots, const Host *host)
{
    return count_on(slots, host, false);
}

unsigned slots_count_awake(Slots *slots)
{
    HOLD(&slots->lock);
    return slots->placed - slots->awaiting_host.length;
}

unsigned slots_count_queued(Slots *slots)
{
    HOLD(&slots->lock);
    return slots->queue.length + slots->awaiting_host.length;
}

unsigned slots_position(Slots *slots, int64_t workspace)
{
    HOLD(&slots->lock);
    return (unsigned)(g_queue_index(&slots->queue, find(slots, workspace)) + 1);
}
