#include "bot/chat/slack/pacer.h"

#include "base/error.h"
#include "base/lock.h"

#define YIELD_S 0.05

typedef struct {
    double used; /* calls of the burst that time has not given back yet */
    int64_t counted_us;
    int64_t held_until_us;
    unsigned urgent_waiters;
} Bucket;

struct Pacer {
    pthread_mutex_t lock;
    GHashTable *buckets; /* by "method" and by "method channel" */
};

Pacer *pacer_new(void)
{
    Pacer *pacer = g_new(Pacer, 1);
    *pacer = (Pacer){PTHREAD_MUTEX_INITIALIZER, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return pacer;
}

void pacer_free(Pacer *pacer)
{
    g_hash_table_unref(pacer->buckets);
    g_free(pacer);
}

static Bucket *find_bucket(Pacer *pacer, const char *method, const char *channel)
{
    g_autofree char *key = g_strjoin(" ", method, channel, NULL);
    Bucket *bucket = g_hash_table_lookup(pacer->buckets, key);
    if (!bucket) {
        bucket = g_new0(Bucket, 1);
        g_hash_table_insert(pacer->buckets, g_steal_pointer(&key), bucket);
    }
    return bucket;
}

/* Takes one call and returns 0, or returns the seconds after which to ask again. */
static double try_take(Pacer *pacer, const Allowance *allowance, Pace pace)
{
    HOLD(&pacer->lock);
    int64_t now_us = g_get_monotonic_time();
    int64_t held_us = find_bucket(pacer, allowance->method, NULL)->held_until_us - now_us;
    Bucket *bucket = find_bucket(pacer, allowance->method, allowance->channel);
    if (held_us > 0)
        return (double)held_us / G_USEC_PER_SEC;
    if ((pace & PACE_SPARE) && bucket->urgent_waiters > 0)
        return YIELD_S;
    if (allowance->per_minute == 0)
        return 0;
    double per_second = allowance->per_minute / 60.0;
    bucket->used = MAX(0, bucket->used - per_second * (double)(now_us - bucket->counted_us) / G_USEC_PER_SEC);
    bucket->counted_us = now_us;
    double excess = bucket->used + 1 - ((pace & PACE_SPARE) ? allowance->burst / 2.0 : allowance->burst);
    if (excess > 0)
        return excess / per_second;
    bucket->used++;
    return 0;
}

static void count_waiter(Pacer *pacer, const Allowance *allowance, Pace pace, int change)
{
    HOLD(&pacer->lock);
    if (pace == PACE_URGENT)
        find_bucket(pacer, allowance->method, allowance->channel)->urgent_waiters += change;
}

bool pacer_take(Pacer *pacer, const Allowance *allowance, Pace pace, Wait wait, GError **error)
{
    count_waiter(pacer, allowance, pace, +1);
    double pause = try_take(pacer, allowance, pace);
    while (pause > 0 && !(pace & PACE_NO_WAIT) && wait_sleep(pause, wait, NULL))
        pause = try_take(pacer, allowance, pace);
    count_waiter(pacer, allowance, pace, -1);
    return pause <= 0 || fail(error, ERROR_RATE_LIMITED, "Slack's limit on %s is used up", allowance->method);
}

void pacer_hold(Pacer *pacer, const char *method, double seconds)
{
    HOLD(&pacer->lock);
    Bucket *bucket = find_bucket(pacer, method, NULL);
    bucket->held_until_us = MAX(bucket->held_until_us, wait_seconds(seconds, NULL).deadline_us);
}
