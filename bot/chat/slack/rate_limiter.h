/* Keeps all calls to Slack, from every thread, within its rate limits. */
#pragma once
#include "base/wait.h"

typedef struct RateLimiter RateLimiter;

typedef enum {
    PRIORITY_URGENT = 0,
    PRIORITY_SPARE = 1 << 0,   /* goes only when nothing urgent waits, and leaves half of the allowance unused */
    PRIORITY_NO_WAIT = 1 << 1, /* fails with ERROR_RATE_LIMITED instead of waiting */
} Priority;

typedef struct {
    const char *method;
    const char *channel; /* NULL if the workspace shares the limit */
    unsigned per_minute; /* 0 for no limit of our own */
    unsigned burst;
    const char *person; /* optional: whom the call serves. Those who wait share the allowance by person, not by call */
} RateLimit;

RateLimiter *rate_limiter_new(void);
void rate_limiter_free(RateLimiter *limiter);

bool rate_limiter_take(RateLimiter *limiter, const RateLimit *limit, Priority priority, Wait wait, GError **error);

/* Holds a method back, as Slack's Retry-After asks. */
void rate_limiter_hold(RateLimiter *limiter, const char *method, double seconds);
