#include "base/rate.h"

#include <glib.h>

#include "base/lock.h"
#include "base/wait.h"

enum { WINDOW_S = 60 };

typedef struct {
    Wait open;
    int64_t count;
} Window;

struct Rates {
    pthread_mutex_t lock;
    GHashTable *windows; /* by key */
};

Rates *rates_new(void)
{
    Rates *rates = g_new(Rates, 1);
    *rates = (Rates){PTHREAD_MUTEX_INITIALIZER, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return rates;
}

void rates_free(Rates *rates)
{
    g_hash_table_unref(rates->windows);
    g_free(rates);
}

static gboolean is_over(void *key G_GNUC_UNUSED, void *window, void *data G_GNUC_UNUSED)
{
    return !wait_check(((Window *)window)->open, NULL);
}

int64_t rates_count(Rates *rates, const char *key)
{
    HOLD(&rates->lock);
    Window *window = g_hash_table_lookup(rates->windows, key);
    if (!window || is_over(NULL, window, NULL)) {
        g_hash_table_foreach_remove(rates->windows, is_over, NULL);
        window = g_memdup2(&(Window){.open = wait_seconds(WINDOW_S, NULL)}, sizeof *window);
        g_hash_table_insert(rates->windows, g_strdup(key), window);
    }
    return ++window->count;
}
