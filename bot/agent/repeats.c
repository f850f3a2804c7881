#include "bot/agent/repeats.h"

int64_t repeats_fingerprint(const char *tool, const json_t *args, const char *result)
{
    json_auto_t *given = json_object();
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)args, name, value)
        if (!json_is_null(value))
            json_object_set(given, name, value);
    size_t size = json_dumpb(given, NULL, 0, JSON_COMPACT | JSON_SORT_KEYS);
    g_autofree char *sorted = g_malloc(size);
    json_dumpb(given, sorted, size, JSON_COMPACT | JSON_SORT_KEYS);

    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(sum, (const guchar *)tool, -1);
    g_checksum_update(sum, (const guchar *)sorted, (gssize)size);
    g_checksum_update(sum, (const guchar *)(result ?: ""), -1);
    /* 48 bits, which JSON and SQLite both hold exactly. */
    g_autofree char *start = g_strndup(g_checksum_get_string(sum), 12);
    return g_ascii_strtoll(start, NULL, 16);
}

/* Returns whether the call is new. */
static bool remember(SeenCalls *seen, int64_t fingerprint)
{
    for (unsigned i = 0; i < MIN(seen->added, REPEATS_REMEMBERED); i++)
        if (seen->fingerprints[i] == fingerprint)
            return false;
    seen->fingerprints[seen->added++ % REPEATS_REMEMBERED] = fingerprint;
    return true;
}

/* Replies are counted, not calls, so that the model has read the warning before its turn is ended. */
void repeats_note(Repeats *repeats, int64_t reply, int64_t fingerprint, bool failed)
{
    if (remember(failed ? &repeats->failed : &repeats->succeeded, fingerprint)) {
        repeats->reply = reply;
        repeats->count = 0;
        if (!failed)
            repeats->failed.added = 0;
    } else if (failed && reply != repeats->reply) {
        repeats->reply = reply;
        repeats->count++;
    }
}
