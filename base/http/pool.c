#include "base/http/pool.h"

#include <glib.h>

#include "base/lock.h"

enum { MAX_IDLE_POOLS = 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GQueue idle = G_QUEUE_INIT;
static unsigned generation;

Pool pool_borrow(void)
{
    HOLD(&lock);
    return (Pool){g_queue_pop_head(&idle) ?: curl_multi_init(), generation};
}

static bool keep(Pool pool)
{
    HOLD(&lock);
    if (pool.generation != generation || idle.length == MAX_IDLE_POOLS)
        return false;
    g_queue_push_head(&idle, pool.multi);
    return true;
}

void pool_return(Pool pool, bool is_sound)
{
    if (!is_sound || !keep(pool))
        curl_multi_cleanup(pool.multi);
}

void pool_distrust_all(void)
{
    pthread_mutex_lock(&lock);
    GQueue distrusted = idle;
    g_queue_init(&idle);
    generation++;
    pthread_mutex_unlock(&lock);
    for (CURLM *multi; (multi = g_queue_pop_head(&distrusted));)
        curl_multi_cleanup(multi);
}
