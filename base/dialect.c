#include "base/dialect.h"

#include <stdatomic.h>
#include <string.h>

#include "base/lock.h"
#include "base/text.h"

static atomic_bool merge_requests;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the rest */
static char *nested_at;
static GHashTable *reworded;

void dialect_set(Dialect dialect)
{
    HOLD(&lock);
    merge_requests = dialect.merge_requests;
    g_free(nested_at);
    nested_at = g_strdup(dialect.nested_at);
}

const char *dialect_text(const char *text)
{
    if (!merge_requests || !text || !strstr(text, "ull request"))
        return text;
    g_autoptr(GString) own = g_string_new(text);
    text_replace(own, "pull request", "merge request");
    text_replace(own, "Pull request", "Merge request");
    HOLD(&lock);
    reworded = reworded ?: g_hash_table_new(g_str_hash, g_str_equal);
    if (!g_hash_table_contains(reworded, own->str))
        g_hash_table_add(reworded, g_strdup(own->str));
    return g_hash_table_lookup(reworded, own->str);
}

char dialect_pull_sign(void)
{
    return merge_requests ? '!' : '#';
}

char *dialect_nested_at(void)
{
    HOLD(&lock);
    return g_strdup(nested_at);
}
