#include "bot/conversation/thread.h"

#include "base/secret.h"

bool thread_is_direct(const Thread *thread)
{
    return thread->channel && g_str_has_prefix(thread->channel, CHANNEL_DIRECT_PREFIX);
}

bool thread_note(Store *store, int64_t thread, const char *text, GError **error)
{
    g_autofree char *masked = secret_mask(text);
    return message_add_note(store, thread, masked, error);
}
