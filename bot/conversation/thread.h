/* A thread: one conversation on one surface, with at most one workspace. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#include "bot/bot.h"

/* What is fixed when a thread begins. */
typedef struct {
    int64_t id;
    char *surface; /* "slack", "terminal" or "playground" */
    char *address; /* unique on its surface */
    char *channel; /* may be NULL */
    char *agent;
    char *requester;
    char *title;
    char *link;      /* may be NULL */
    char *workspace; /* 16 random hexadecimal digits: its name at the host */
    bool coding;     /* whether the coding tier was on when it began */
} Thread;

/* Each fails with ERROR_NOT_FOUND if there is none. */
Thread *thread_get(const Bot *bot, int64_t id, GError **error);
Thread *thread_find(const Bot *bot, const char *surface, const char *address, GError **error);
Thread *thread_of_workspace(const Bot *bot, const char *workspace, GError **error);
void thread_free(Thread *thread);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Thread, thread_free)

/* Stores a new thread from the given fields, making up its id and its workspace's name. */
Thread *thread_create(const Bot *bot, const Thread *fields, GError **error);

/* Leaves a note for the model, such as what a direct command did. It is read with the next message. */
bool thread_note(const Bot *bot, int64_t thread, const char *text, GError **error);
