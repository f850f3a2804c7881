/* Who has one of the limited places for an awake workspace, and who is waiting for one. Only bookkeeping. */
#pragma once
#include "base/wait.h"
#include "bot/store/workspaces.h"
#include "bot/workspaces/life.h"

typedef struct Host Host;

/* Where a sandbox or a disk is: its host, and its name there. */
typedef struct {
    Host *host; /* NULL for nowhere */
    char name[40];
} Location;

Location location_at(Host *host, const char *name);

typedef struct Slots Slots;

Slots *slots_new(void);
void slots_free(Slots *slots);

/* A locked slot is the sole right to wake, put to sleep or delete one workspace, until the end of the scope. While the
 * second of these waits, the workspace counts as wanted. */
typedef struct Slot Slot;
Slot *slot_lock(Slots *slots, const WorkspaceRef *workspace, Wait wait, GError **error);
Slot *slot_lock_for_turn(Slots *slots, const WorkspaceRef *workspace, Wait wait, GError **error);
/* NULL if somebody else has it. */
Slot *slot_try_lock(Slots *slots, const WorkspaceRef *workspace);
/* Locks the awake workspace that has been idle for longest, or gives NULL. `host` may be NULL, for any. */
Slot *slots_lock_idlest(Slots *slots, const Host *host);
void slot_unlock(Slot *slot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Slot, slot_unlock)

/* A copy of what a slot knows. */
typedef struct {
    WorkspaceRef workspace;
    bool placed, held, wanted;
    EarlyState early;
    double idle_s;
    Location location; /* where calls to it go */
} SlotState;

const WorkspaceRef *slot_workspace(const Slot *slot);
SlotState slot_state(Slot *slot);
/* These need no lock. The first is all zero for a workspace that is neither placed nor locked; the second is an array
 * of SlotState. */
SlotState slots_find(Slots *slots, int64_t workspace);
GArray *slots_list_placed(Slots *slots);

/* Returns 0 once it has a place. Until then it stands in the queue, and this is its position, from 1. */
unsigned slot_take_place(Slot *slot, int64_t places);
/* A place beside the limited ones, at once. */
void slot_take_extra_place(Slot *slot);
/* Also forgets its location, its early start and that a turn holds it. */
void slot_give_up_place(Slot *slot);

void slot_set_location(Slot *slot, Location location);
void slot_set_early(Slot *slot, EarlyState early);

/* Returns when something may have changed. Fails once the wait ends or the queue is dismissed. One that waits with a
 * place is waiting for a host, and counts as queued until it has a location. */
bool slot_wait(Slot *slot, Wait wait, GError **error);
void slots_dismiss_queue(Slots *slots);

/* A turn keeps the workspace awake from the first of these until the second, which starts its idle time. */
void slot_hold(Slot *slot);
void slots_release(Slots *slots, int64_t workspace);

/* Frees every place on a host that is lost. Whoever has one of them locked finds that out alone. */
void slots_forget(Slots *slots, const Host *host);

/* Extra places are not counted. */
bool slots_any_held(Slots *slots, const Host *host);
unsigned slots_count_on(Slots *slots, const Host *host);
unsigned slots_count_awake(Slots *slots);
unsigned slots_count_queued(Slots *slots);

/* From 1, or 0 if the workspace is not in the queue. */
unsigned slots_position(Slots *slots, int64_t workspace);
