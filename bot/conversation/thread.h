/* What is done with a thread above the store. */
#pragma once
#include "bot/store/messages.h"
#include "bot/store/threads.h"

/* Begins the channel of a direct message, which only one person can read. */
#define CHANNEL_DIRECT_PREFIX "dm:"

bool thread_is_direct(const Thread *thread);

/* Where Thimble starts a Slack thread by itself. The first post of a thread at this address goes to the channel, once,
 * and the thread then moves to that post. This address goes on finding it, so `key` must never be used again. */
char *thread_opening_address(const char *channel, const char *key);

/* False while it is at its opening address, where it stays if Slack refuses the first post. */
bool thread_is_placed(const Thread *thread);

/* Leaves a note for the model, such as what a direct command did. It is read with the next message. */
bool thread_note(Store *store, int64_t thread, const char *text, GError **error);
