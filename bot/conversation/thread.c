#include "bot/conversation/thread.h"

#include <string.h>

#include "base/secret.h"

bool thread_is_direct(const Thread *thread)
{
    return thread->channel && g_str_has_prefix(thread->channel, CHANNEL_DIRECT_PREFIX);
}

char *thread_opening_address(const char *channel, const char *key)
{
    return g_strconcat(channel, THREAD_OPENING_MARK, key, NULL);
}

bool thread_is_placed(const Thread *thread)
{
    return !strstr(thread->address, THREAD_OPENING_MARK);
}

bool thread_note(Store *store, int64_t thread, const char *text, GError **error)
{
    g_autofree char *masked = secret_mask(text);
    return message_add_note(store, thread, masked, error);
}
