/* Who has one of the limited places for an awake workspace, and who is waiting for one. Only bookkeeping. */
#pragma once
#include <jansson.h>

#include "base/wait.h"
#include "bot/workspaces/hosts.h"

/* Where a sandbox is: its host, and its name there. */
typedef struct {
    Host *host; /* NULL for nowhere */
    char name[40];
} Site;

Site site_at(Host *host, const char *name);

typedef struct Slots Slots;

Slots *slots_new(void);
void slots_free(Slots *slots);

/* The sole right to wake, put to sleep or delete one thread's workspace, until the end of the scope. */
typedef struct Slot Slot;
Slot *slot_claim(Slots *slots, int64_t workspace, Wait wait, GError **error);
void slot_release(Slot *slot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Slot, slot_release)

/* Claims the awake workspace that no turn has used for the longest time, if that is at least `idle_s`. `host`
 * may be NULL, for any. */
Slot *slots_claim_idle(Slots *slots, const Host *host, int64_t idle_s);

int64_t slot_workspace(const Slot *slot);
bool slot_has_place(Slot *slot);

/* Returns 0 once it has a place. Until then it stands in the queue, and this is its position, from 1. */
unsigned slot_take_place(Slot *slot, int64_t places);
/* A place beside the limited ones, at once. */
void slot_take_own_place(Slot *slot);
void slot_give_up_place(Slot *slot);

/* Where calls to it go. It is forgotten with the place. */
void slot_set_site(Slot *slot, Site site);
Site slots_site(Slots *slots, int64_t workspace);

/* Returns when something may have changed. Fails once the wait ends or the queue is dismissed. One that waits with a
 * place is waiting for a host, and counts as queued until it has a site. */
bool slot_wait(Slot *slot, Wait wait, GError **error);
void slots_dismiss_queue(Slots *slots);

/* A turn keeps the workspace awake from the first of these until the second. */
void slot_hold(Slot *slot);
void slots_let_go(Slots *slots, int64_t workspace);
bool slot_is_held(Slot *slot);
bool slots_any_held(Slots *slots, const Host *host);

/* How a workspace came to be awake before any call has used it. It is forgotten with the place. */
typedef enum { EARLY_NO, EARLY_WOKEN, EARLY_CREATED } SlotEarly;
SlotEarly slot_swap_early(Slot *slot, SlotEarly early);

/* Frees every place on a host that is lost. Whoever has a claim finds that out alone. */
void slots_forget(Slots *slots, const Host *host);

/* An array of the ids of the threads that have a place. */
json_t *slots_list_placed(Slots *slots);
bool slots_is_placed(Slots *slots, int64_t workspace);
unsigned slots_count_awake(Slots *slots);
unsigned slots_count_on(Slots *slots, const Host *host);
unsigned slots_count_queued(Slots *slots);

/* From 1, or 0 if the thread is not in the queue. */
unsigned slots_position(Slots *slots, int64_t workspace);
