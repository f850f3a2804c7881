/* The one line in which every call to Slack waits for its share of the rate limits. */
#pragma once
#include "base/wait.h"

typedef struct Pacer Pacer;

typedef enum {
    PACE_URGENT = 0,
    PACE_SPARE = 1 << 0,   /* goes only when nothing urgent waits, and leaves half of the allowance unused */
    PACE_NO_WAIT = 1 << 1, /* fails with ERROR_RATE_LIMITED instead of waiting */
} Pace;

typedef struct {
    const char *method;
    const char *channel; /* NULL if the workspace shares the limit */
    unsigned per_minute; /* 0 for no limit of our own */
    unsigned burst;
} Allowance;

Pacer *pacer_new(void);
void pacer_free(Pacer *pacer);

bool pacer_take(Pacer *pacer, const Allowance *allowance, Pace pace, Wait wait, GError **error);

/* Holds a method back, as Slack's Retry-After asks. */
void pacer_hold(Pacer *pacer, const char *method, double seconds);
