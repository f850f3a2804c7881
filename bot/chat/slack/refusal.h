/* Refusing what never reaches the agent. It has no thread in the store, so this does not go through the outbox. */
#pragma once
#include "bot/chat/slack/api.h"
#include "bot/store/store.h"

typedef struct {
    const char *address; /* of the thread to tell */
    const char *user, *ts;
    int64_t received_ms;
    const char *subject; /* tells the refusals of one event apart */
    const GError *reason;
} Refusal;

/* Looks in the thread for what an earlier attempt posted. */
G_GNUC_WARN_UNUSED_RESULT
bool refusal_find(SlackApi *api, const Refusal *refusal, Priority priority, bool *posted, GError **error);

/* Tells the thread, unless it is `posted`, and then the history. Fails only if another attempt could do better. */
G_GNUC_WARN_UNUSED_RESULT
bool refusal_give(SlackApi *api, Store *store, const Refusal *refusal, bool posted, Priority priority, GError **error);

/* Only posts it, for a refusal that has its row in the history already. */
bool refusal_post(SlackApi *api, const Refusal *refusal, Priority priority, GError **error);
