#include "base/secret.h"

#include <string.h>

#include "base/json.h"
#include "base/lock.h"
#include "base/text.h"
#include "base/token.h"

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

char *secret_mask_registered(const char *text)
{
    GString *masked = g_string_new(text);
    HOLD(&lock);
    for (GSList *secret = known; secret; secret = secret->next)
        text_replace(masked, secret->data, SECRET_MARKER);
    return g_string_free(masked, FALSE);
}

char *secret_mask(const char *text)
{
    g_autofree char *masked = secret_mask_registered(text);
    g_autofree char *without_tokens = token_mask(masked);
    return token_mask_key_ends(without_tokens);
}

bool secret_occurs_in(const char *data, size_t size)
{
    HOLD(&lock);
    for (GSList *secret = known; secret && size; secret = secret->next)
        if (memmem(data, size, secret->data, strlen(secret->data)))
            return true;
    return false;
}

json_t *secret_mask_json(const json_t *value)
{
    if (json_is_string(value)) {
        g_autofree char *masked = secret_mask(json_string_value(value));
        return g_str_equal(masked, json_string_value(value)) ? json_copy((json_t *)value) : json_text(masked);
    }
    json_t *copy = json_copy((json_t *)value);
    for (size_t i = 0; i < json_array_size(copy); i++)
        json_array_set_new(copy, i, secret_mask_json(json_array_get(copy, i)));
    for (void *member = json_object_iter(copy); member; member = json_object_iter_next(copy, member))
        json_object_iter_set_new(copy, member, secret_mask_json(json_object_iter_value(member)));
    return copy;
}

void secret_free(Secret *value)
{
    if (value)
        explicit_bzero(value, strlen(value));
    g_free(value);
}
