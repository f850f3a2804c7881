/* What is done with a thread above the store. */
#pragma once
#include "bot/store/messages.h"
#include "bot/store/threads.h"

/* Begins the channel of a direct message, which only one person can read. */
#define CHANNEL_DIRECT_PREFIX "dm:"

bool thread_is_direct(const Thread *thread);

/* Leaves a note for the model, such as what a direct command did. It is read with the next message. */
bool thread_note(Store *store, int64_t thread, const char *text, GError **error);
