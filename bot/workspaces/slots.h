/* Who has one of the limited places for an awake workspace, and who is waiting for one. Only bookkeeping. */
#pragma once
#include <jansson.h>

#include "base/wait.h"

typedef struct Slots Slots;

Slots *slots_new(void);
void slots_free(Slots *slots);

/* The sole right to wake, put to sleep or delete one thread's workspace, until the end of the scope. */
typedef struct Slot Slot;
Slot *slot_claim(Slots *slots, int64_t thread, Wait wait, GError **error);
void slot_release(Slot *slot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Slot, slot_release)

/* Claims the awake workspace that no turn has used for the longest time, if that is at least `idle_s`. */
Slot *slots_claim_idle(Slots *slots, int64_t idle_s);

int64_t slot_thread(const Slot *slot);
bool slot_has_place(Slot *slot);

/* Returns 0 once it has a place. Until then it stands in the queue, and this is its position, from 1. */
unsigned slot_take_place(Slot *slot, int64_t places);
/* A place beside the limited ones, at once. */
void slot_take_own_place(Slot *slot);
void slot_give_up_place(Slot *slot);

/* Returns when something may have changed. Fails once the wait ends or the queue is dismissed. */
bool slot_wait(Slot *slot, Wait wait, GError **error);
void slots_dismiss_queue(Slots *slots);

/* A turn keeps the workspace awake from the first of these until the second. */
void slot_hold(Slot *slot);
void slots_let_go(Slots *slots, int64_t thread);
bool slots_any_held(Slots *slots);

/* How a workspace came to be awake before any call has used it. It is forgotten with the place. */
typedef enum { EARLY_NO, EARLY_WOKEN, EARLY_CREATED } SlotEarly;
SlotEarly slot_swap_early(Slot *slot, SlotEarly early);

/* Frees every place, for when the host has died. Whoever has a claim finds that out alone. */
void slots_forget(Slots *slots);

/* An array of the ids of the threads that have a place. */
json_t *slots_list_placed(Slots *slots);
bool slots_is_placed(Slots *slots, int64_t thread);
unsigned slots_count_placed(Slots *slots);
unsigned slots_count_queued(Slots *slots);

/* From 1, or 0 if the thread is not in the queue. */
unsigned slots_position(Slots *slots, int64_t thread);
