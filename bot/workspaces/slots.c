#include "bot/workspaces/slots.h"

#include "base/error.h"
#include "base/lock.h"

/* A waiter also depends on settings and on changes that it may just have missed. */
#define LOOK_AGAIN_S 0.1

struct Slots {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    GHashTable *by_workspace; /* a slot exists while it is claimed or placed */
    GQueue queue;
    unsigned placed;
    GQueue seekers; /* these have a place, and wait for a host */
};

struct Slot {
    Slots *slots;
    int64_t workspace;
    bool claimed, placed, held, dismissed;
    bool apart; /* its place is not counted */
    SlotEarly early;
    int64_t idle_since_us;
    Site site;
};

Site site_at(Host *host, const char *name)
{
    Site site = {.host = host};
    g_strlcpy(site.name, name, sizeof site.name);
    return site;
}

Slots *slots_new(void)
{
    Slots *slots = g_new0(Slots, 1);
    pthread_mutex_init(&slots->lock, NULL);
    pthread_cond_init(&slots->changed, NULL);
    slots->by_workspace = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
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

Slot *slot_claim(Slots *slots, int64_t workspace, Wait wait, GError **error)
{
    HOLD(&slots->lock);
    Slot *slot;
    while ((slot = find(slots, workspace)) && slot->claimed)
        if (!wait_condition(&slots->changed, &slots->lock, wait, error))
            return NULL;
    if (!slot) {
        slot = g_new(Slot, 1);
        *slot = (Slot){.slots = slots, .workspace = workspace};
        g_hash_table_insert(slots->by_workspace, &slot->workspace, slot);
    }
    slot->claimed = true;
    return slot;
}

void slot_release(Slot *slot)
{
    Slots *slots = slot->slots;
    HOLD(&slots->lock);
    slot->claimed = slot->dismissed = false;
    g_queue_remove(&slots->queue, slot);
    g_queue_remove(&slots->seekers, slot);
    if (!slot->placed)
        g_hash_table_remove(slots->by_workspace, &slot->workspace);
    pthread_cond_broadcast(&slots->changed);
}

Slot *slots_claim_idle(Slots *slots, const Host *host, int64_t idle_s)
{
    HOLD(&slots->lock);
    Slot *idlest = NULL;
    int64_t latest_us = g_get_monotonic_time() - idle_s * G_USEC_PER_SEC;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, slots->by_workspace);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        Slot *slot = value;
        if (!slot->claimed && !slot->held && slot->idle_since_us <= latest_us && (!host || slot->site.host == host)) {
            idlest = slot;
            latest_us = slot->idle_since_us;
        }
    }
    if (idlest)
        idlest->claimed = true;
    return idlest;
}

int64_t slot_workspace(const Slot *slot)
{
    return slot->workspace;
}

bool slot_has_place(Slot *slot)
{
    HOLD(&slot->slots->lock);
    return slot->placed;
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

void slot_take_own_place(Slot *slot)
{
    HOLD(&slot->slots->lock);
    slot->placed = slot->apart = true;
}

void slot_give_up_place(Slot *slot)
{
    HOLD(&slot->slots->lock);
    slot->slots->placed -= slot->placed && !slot->apart;
    slot->placed = slot->held = false;
    slot->early = EARLY_NO;
    slot->site.host = NULL;
    g_queue_remove(&slot->slots->seekers, slot);
    pthread_cond_broadcast(&slot->slots->changed);
}

void slot_set_site(Slot *slot, Site site)
{
    HOLD(&slot->slots->lock);
    slot->site = site;
    g_queue_remove(&slot->slots->seekers, slot);
}

Site slots_site(Slots *slots, int64_t workspace)
{
    HOLD(&slots->lock);
    const Slot *slot = find(slots, workspace);
    return slot ? slot->site : (Site){0};
}

bool slot_wait(Slot *slot, Wait wait, GError **error)
{
    HOLD(&slot->slots->lock);
    if (slot->placed && !slot->apart && !g_queue_find(&slot->slots->seekers, slot))
        g_queue_push_tail(&slot->slots->seekers, slot);
    wait_condition(&slot->slots->changed, &slot->slots->lock, wait_within(wait, LOOK_AGAIN_S), NULL);
    if (!wait_check(wait, error))
        return false;
    return !slot->dismissed || fail(error, ERROR_STOPPED, "every workspace was put to sleep");
}

void slots_dismiss_queue(Slots *slots)
{
    HOLD(&slots->lock);
    for (GList *link = slots->queue.head; link; link = link->next)
        ((Slot *)link->data)->dismissed = true;
    for (GList *link = slots->seekers.head; link; link = link->next)
        ((Slot *)link->data)->dismissed = true;
    pthread_cond_broadcast(&slots->changed);
}

void slot_hold(Slot *slot)
{
    HOLD(&slot->slots->lock);
    slot->held = true;
}

bool slot_is_held(Slot *slot)
{
    HOLD(&slot->slots->lock);
    return slot->held;
}

static unsigned count_on(Slots *slots, const Host *host, bool only_held)
{
    HOLD(&slots->lock);
    unsigned count = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, slots->by_workspace);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const Slot *slot = value;
        count += slot->placed && !slot->apart && slot->site.host == host && (slot->held || !only_held);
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

SlotEarly slot_swap_early(Slot *slot, SlotEarly early)
{
    SlotEarly was = slot->early;
    slot->early = early;
    return was;
}

void slots_let_go(Slots *slots, int64_t workspace)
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
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, slots->by_workspace);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const Slot *slot = value;
        if (slot->claimed || slot->site.host != host)
            continue;
        slots->placed -= !slot->apart;
        g_hash_table_iter_remove(&iterator);
    }
    pthread_cond_broadcast(&slots->changed);
}

json_t *slots_list_placed(Slots *slots)
{
    json_t *ids = json_array();
    HOLD(&slots->lock);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, slots->by_workspace);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const Slot *slot = value;
        if (slot->placed)
            json_array_append_new(ids, json_integer(slot->workspace));
    }
    return ids;
}

bool slots_is_placed(Slots *slots, int64_t workspace)
{
    HOLD(&slots->lock);
    const Slot *slot = find(slots, workspace);
    return slot && slot->placed;
}

unsigned slots_count_awake(Slots *slots)
{
    HOLD(&slots->lock);
    return slots->placed - slots->seekers.length;
}

unsigned slots_count_queued(Slots *slots)
{
    HOLD(&slots->lock);
    return slots->queue.length + slots->seekers.length;
}

unsigned slots_position(Slots *slots, int64_t workspace)
{
    HOLD(&slots->lock);
    return (unsigned)(g_queue_index(&slots->queue, find(slots, workspace)) + 1);
}
