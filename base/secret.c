#include "base/secret.h"

#include <string.h>

#include "base/lock.h"

enum { SHORTEST_SECRET = 8 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GSList *known;

void secret_register(const char *value)
{
    if (!value || strlen(value) < SHORTEST_SECRET)
        return;
    HOLD(&lock);
    if (!g_slist_find_custom(known, value, (GCompareFunc)strcmp))
        known = g_slist_prepend(known, g_strdup(value));
}

void secret_forget(const char *value)
{
    HOLD(&lock);
    GSList *found = value ? g_slist_find_custom(known, value, (GCompareFunc)strcmp) : NULL;
    if (!found)
        return;
    secret_free(found->data);
    known = g_slist_delete_link(known, found);
}

char *secret_mask(const char *text)
{
    GString *masked = g_string_new(text);
    HOLD(&lock);
    for (GSList *secret = known; secret; secret = secret->next)
        g_string_replace(masked, secret->data, "[secret]", 0);
    return g_string_free(masked, FALSE);
}

void secret_free(Secret *value)
{
    if (value)
        explicit_bzero(value, strlen(value));
    g_free(value);
}
