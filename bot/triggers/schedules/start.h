/* Takes a schedule's pending run from its first post in the channel to its request. Each step is safe to repeat. */
#pragma once
#include "base/work_queue.h"
#include "bot/triggers/triggers.h"

/* A Work, whose key is the schedule's name. */
double schedule_start_pending(Triggers *triggers, const WorkItem *item);
