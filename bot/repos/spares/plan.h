/* What to do next about one host's bases and spares. Only arithmetic. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    bool exists;      /* there is a base */
    bool needs_fetch; /* it is due to be compared with its remote */
    bool needs_build; /* that found it missing or behind */
    bool cannot_copy; /* its agent is paused, or a copy is under way or has just failed */
    int64_t size_mb;  /* of one copy */
    int64_t spares;
    int64_t checked_ms;
} BaseState;

typedef struct {
    int64_t spares;    /* for each base */
    int64_t budget_mb; /* for all bases and spares */
    int64_t room_mb;   /* free on the machine, beyond what is left for people; may be negative */
} SpareLimits;

/* The jobs that are running on the host. One is stalled if it has waited for a remote for some seconds. */
typedef struct {
    unsigned fetches, stalled_fetches, builds, stalled_builds, copies;
} SpareLoad;

typedef enum { SPARE_REST, SPARE_DROP_SPARE, SPARE_DROP_BASE, SPARE_COPY, SPARE_BUILD, SPARE_FETCH } SpareAction;

/* Sets `*which` to the base that the action is for. */
SpareAction plan_next(const BaseState *bases, size_t count, SpareLimits limits, SpareLoad load, size_t *which);
