#include "bot/chat/slack/rate_limiter.h"

#include "base/error.h"
#include "base/keyed_lock.h"
#include "base/lock.h"

#define YIELD_S 0.05

typedef struct {
    double used; /* calls of the burst that time has not given back yet */
    int64_t counted_us;
    int64_t held_until_us;
    unsigned urgent_waiters;
} Bucket;

struct RateLimiter {
    pthread_mutex_t lock;
    GHashTable *buckets; /* by "method" and by "method channel" */
    KeyedLock *people;   /* held by the one call of each person that waits at a bucket */
};

RateLimiter *rate_limiter_new(void)
{
    RateLimiter *limiter = g_new(RateLimiter, 1);
    *limiter = (RateLimiter){PTHREAD_MUTEX_INITIALIZER, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                             keyed_lock_new()};
    return limiter;
}

void rate_limiter_free(RateLimiter *limiter)
{
    g_hash_table_unref(limiter->buckets);
    keyed_lock_free(limiter->people);
    g_free(limiter);
}

static Bucket *find_bucket(RateLimiter *limiter, const char *method, const char *channel)
{
    g_autofree char *key = g_strjoin(" ", method, channel, NULL);
    Bucket *bucket = g_hash_table_lookup(limiter->buckets, key);
    if (!bucket) {
        bucket = g_new0(Bucket, 1);
        g_hash_table_insert(limiter->buckets, g_steal_pointer(&key), bucket);
    }
    return bucket;
}

/* Takes one call and returns 0, or returns the seconds after which to ask again. */
static double try_take(RateLimiter *limiter, const RateLimit *limit, Priority priority)
{
    HOLD(&limiter->lock);
    int64_t now_us = g_get_monotonic_time();
    int64_t held_us = find_bucket(limiter, limit->method, NULL)->held_until_us - now_us;
    Bucket *bucket = find_bucket(limiter, limit->method, limit->channel);
    if (held_us > 0)
        return (double)held_us / G_USEC_PER_SEC;
    if ((priority & PRIORITY_SPARE) && bucket->urgent_waiters > 0)
        return YIELD_S;
    if (limit->per_minute == 0)
        return 0;
    double per_second = limit->per_minute / 60.0;
    bucket->used = MAX(0, bucket->used - per_second * (double)(now_us - bucket->counted_us) / G_USEC_PER_SEC);
    bucket->counted_us = now_us;
    double excess = bucket->used + 1 - ((priority & PRIORITY_SPARE) ? limit->burst / 2.0 : limit->burst);
    if (excess > 0)
        return excess / per_second;
    bucket->used++;
    return 0;
}

static void count_waiter(RateLimiter *limiter, const RateLimit *limit, Priority priority, int change)
{
    HOLD(&limiter->lock);
    if (priority == PRIORITY_URGENT)
        find_bucket(limiter, limit->method, limit->channel)->urgent_waiters += change;
}

static bool await_allowance(RateLimiter *limiter, const RateLimit *limit, Priority priority, Wait wait)
{
    /* Otherwise one person's sixty answers would leave somebody else's one chance in sixty at each free call. */
    g_autoptr(HeldKey) held = NULL;
    if (limit->person && priority == PRIORITY_URGENT) {
        g_autofree char *key = g_strjoin(" ", limit->person, limit->method, limit->channel, NULL);
        if (!(held = keyed_lock_acquire(limiter->people, key, wait, NULL)))
            return false;
    }
    double pause = try_take(limiter, limit, priority);
    while (pause > 0 && !(priority & PRIORITY_NO_WAIT) && wait_sleep(pause, wait, NULL))
        pause = try_take(limiter, limit, priority);
    return pause <= 0;
}

bool rate_limiter_take(RateLimiter *limiter, const RateLimit *limit, Priority priority, Wait wait, GError **error)
{
    count_waiter(limiter, limit, priority, +1);
    bool taken = await_allowance(limiter, limit, priority, wait);
    count_waiter(limiter, limit, priority, -1);
    return taken || fail(error, ERROR_RATE_LIMITED, "Slack's limit on %s is used up", limit->method);
}

void rate_limiter_hold(RateLimiter *limiter, const char *method, double seconds)
{
    HOLD(&limiter->lock);
    Bucket *bucket = find_bucket(limiter, method, NULL);
    bucket->held_until_us = MAX(bucket->held_until_us, wait_seconds(seconds, NULL).deadline_us);
}
