/* A thread: one conversation on one surface, with at most one workspace. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#include "bot/store/store.h"
#include "bot/store/workspaces.h"

/* What is fixed when a thread begins. */
typedef struct {
    int64_t id;
    char *surface; /* "slack", "terminal" or "playground" */
    char *address; /* unique on its surface */
    char *channel; /* may be NULL */
    char *agent;
    char *requester;
    char *title;
    char *link; /* may be NULL */
    WorkspaceRef workspace;
    bool coding; /* whether the coding tier was on when it began */
} Thread;

/* Begins the channel of a direct message, which only one person can read. */
#define CHANNEL_DIRECT_PREFIX "dm:"

static inline bool thread_is_direct(const Thread *thread)
{
    return thread->channel && g_str_has_prefix(thread->channel, CHANNEL_DIRECT_PREFIX);
}

/* SQL for a row of `messages` that awaits a turn. The first test is there so that SQLite uses messages_unread. */
#define MESSAGE_AWAITS_TURN "state != 'read' AND state = 'waiting' AND kind != 'instant'"

/* Each fails with ERROR_NOT_FOUND if there is none. */
Thread *thread_get(Store *store, int64_t id, GError **error);
Thread *thread_find(Store *store, const char *surface, const char *address, GError **error);

void thread_free(Thread *thread);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Thread, thread_free)

/* Stores a new thread from the given fields, making up its id and its workspace's name. */
Thread *thread_create(Store *store, const Thread *fields, GError **error);

/* Leaves a note for the model, such as what a direct command did. It is read with the next message. */
bool thread_note(Store *store, int64_t thread, const char *text, GError **error);
