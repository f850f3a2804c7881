/* The table `threads`. A thread is one conversation on one surface, with at most one workspace. */
#pragma once
#include "bot/store/workspaces.h"

/* Narrows what a thread holds of its agent's grants. It is set when the thread begins, and never widens. */
typedef struct {
    json_t *repos; /* an array of names, each as in a grant */
    bool write;
    bool on_forge;         /* it is answered on the forge, so it gets none of the agent's other private tools */
    int64_t budget_micros; /* of model spend, after which a schedule or an alert gets no more; 0 for none */
} Scope;

typedef struct {
    int64_t id;
    char *surface; /* "slack", "terminal" or "playground" */
    char *address; /* unique on its surface */
    char *channel; /* may be NULL */
    char *agent;
    char *requester;
    char *title;
    char *link;  /* may be NULL */
    bool coding; /* whether the coding tier was on when it began */
    int64_t workspace_id;
    char *workspace_name;
    WorkspaceRef workspace;
    const Scope *scope; /* NULL if it holds all of its agent's grants */
    Scope stored_scope;
} Thread;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Thread, row_free)

/* Between the channel and the key in an opening address: see thread_opening_address. */
#define THREAD_OPENING_MARK ":~"
/* For the store's statements. */
#define THREAD_IS_PLACED "address NOT GLOB '*" THREAD_OPENING_MARK "*'"
#define THREAD_ID_AT(surface, address) \
    "(SELECT id FROM threads WHERE surface = " surface " AND address = " address \
    " UNION ALL SELECT id FROM threads WHERE opening_address = " address " AND surface = " surface ")"

/* Each fails with ERROR_NOT_FOUND if there is none. */
Thread *thread_get(Store *store, int64_t id, GError **error);
Thread *thread_find(Store *store, const char *surface, const char *address, GError **error);
/* By its number, else by its address on any surface. */
Thread *thread_find_by_name(Store *store, const char *name, GError **error);

/* Stores a new thread from the given fields, making up its id and its workspace. If the address has a thread by now,
 * returns that. */
Thread *thread_create(Store *store, const Thread *fields, GError **error);

/* Moves a thread from its opening address to its real one. `link` may be NULL. */
G_GNUC_WARN_UNUSED_RESULT
bool thread_place(Store *store, int64_t id, const char *address, const char *link, GError **error);

G_GNUC_WARN_UNUSED_RESULT
bool thread_set_title(Store *store, int64_t id, const char *title, GError **error);

/* The same, if that message is the thread's first. */
G_GNUC_WARN_UNUSED_RESULT
bool thread_set_title_from(Store *store, int64_t id, int64_t message, const char *title, GError **error);

/* Narrows its scope to writing that one repository, which it must cover, and has it answered on the forge. */
G_GNUC_WARN_UNUSED_RESULT bool thread_keep_to_forge(Store *store, int64_t id, const char *repo, GError **error);

/* The ids (int64_t) of the threads with an open turn or a message that awaits one. */
GArray *threads_with_work(Store *store, GError **error);

typedef struct {
    int64_t threads, turns; /* ever begun */
    int64_t running;        /* turns */
    int64_t waiting;        /* messages */
    int64_t undelivered;    /* posts to Slack */
} ThreadCounts;

G_GNUC_WARN_UNUSED_RESULT
bool threads_count(Store *store, ThreadCounts *counts, GError **error);
