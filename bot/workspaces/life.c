#include "bot/workspaces/life.h"

/* After a crash or a forced sleep nobody has looked, so what the store says about unpushed work is not enough. */
bool life_needs_saving(const Life *life)
{
    return life->keeps_work && !life->just_saved && (!life->inspected || life->unpushed);
}

bool life_strands_work(const Life *life)
{
    return life->keeps_work && !life->inspected;
}

/* Its processes end first, so that nothing writes to the disk after its work was saved. */
static LifeStep step_to_delete(const Life *life)
{
    if (life->awake)
        return LIFE_HALT;
    return life_needs_saving(life) ? LIFE_SAVE : LIFE_DELETE;
}

static LifeStep step_for_disk(const Life *life, LifeEvent event)
{
    bool in_use = life->held || life->wanted;
    switch (event) {
    case ON_BACKUP:
        /* Work on another machine is saved as it falls asleep, so that host need not be there. */
        return life_needs_saving(life) && !(life->remote && life->inspected) ? LIFE_SAVE : LIFE_DONE;
    case ON_EXPIRY:
        if (in_use || life->awake || !life->unused_too_long || life->retry_pending)
            return in_use ? LIFE_IN_USE : LIFE_DONE;
        return life->host == HOST_AWAY ? LIFE_POSTPONE : step_to_delete(life);
    case ON_LOW_DISK:
        /* Saving would need the very space that is short. */
        if (in_use || life->awake || !life->inspected || life_needs_saving(life))
            return in_use ? LIFE_IN_USE : LIFE_DONE;
        return LIFE_DELETE;
    case ON_REMOVAL:
        return in_use ? LIFE_IN_USE : step_to_delete(life);
    case ON_DRAIN:
    case ON_WAKE:
        /* No code may run on a host that is off, so there even the rest of a turn moves. */
        if (event == ON_WAKE && life->host == HOST_OFF)
            return step_to_delete(life);
        if (!host_state_is_closed(life->host) || life->retry_pending)
            return LIFE_DONE;
        return life->held ? LIFE_IN_USE : step_to_delete(life);
    case ON_HOST_GONE:
        return life->host == HOST_AWAY ? LIFE_STRAND : LIFE_DONE;
    default:
        return LIFE_DONE;
    }
}

LifeStep life_next_step(const Life *life, LifeEvent event)
{
    if (event == ON_IDLE && (life->held || life->wanted))
        return LIFE_IN_USE;
    if (event == ON_IDLE)
        return life->awake && life->idle_too_long ? LIFE_SLEEP : LIFE_DONE;
    if (event == ON_EARLY_UNUSED && life->early != EARLY_NO && life->awake)
        return LIFE_HALT;
    if (event == ON_EARLY_UNUSED)
        return life->early == EARLY_CREATED && life->has_disk ? LIFE_DELETE : LIFE_DONE;
    return life->has_disk ? step_for_disk(life, event) : LIFE_DONE;
}
