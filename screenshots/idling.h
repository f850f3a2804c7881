/* Between calls the open page runs on, as a person's tab does, so that it keeps its connections. One that keeps a
 * processor busy would slow the thread's commands for as long as the workspace is awake, and is paused. */
#pragma once
#include "screenshots/devtools.h"

/* A zeroed one is ready. */
typedef struct {
    int64_t since_us; /* the last call, or the last reading */
    double used_s;    /* Chromium's processor time at that reading; 0 before the first */
    bool is_paused;
} Idling;

/* Call it often while no call runs. */
void idling_check(Idling *idling, DevTools *devtools);

/* Lets a paused page run again, and returns whether there was one. */
bool idling_end(Idling *idling, DevTools *devtools);
