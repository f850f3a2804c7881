/* What the files of this folder share. */
#pragma once
#include <pthread.h>

#include "base/error.h"
#include "base/json.h"
#include "base/keyed_lock.h"
#include "base/lock.h"
#include "base/rate.h"
#include "base/text.h"
#include "bot/config/settings.h"
#include "bot/policy/audience.h"
#include "bot/repos/repos.h"
#include "bot/store/store.h"

#define HEADS "refs/heads/"
#define STATE_QUARANTINE "quarantine" /* under the state folder, the worker's: pushes on their way */

struct Repos {
    Store *store;
    Config *config;
    Connections *connections;
    Conversations *conversations;
    Workspaces *workspaces;
    char *service_folder;
    char *mirrors_folder;
    char *quarantine_folder;
    char *saved_folder;
    const struct RepoWatcher *watcher;
    void *watcher_data;
    PushGuard push_guard;
    void *push_guard_data;
    SetupWatcher setup_watcher;
    void *setup_watcher_data;
    void (*read_audience)(void *data, const Thread *thread, double max_age_s, Wait wait, Audience *audience);
    void *read_audience_data;

    KeyedLock *locks;
    struct WorkQueue *settling; /* pushes that got no answer, by branch */
    struct WorkQueue *deleting; /* the workspaces of comparisons */
    bool has_service;           /* the queues have been started */

    pthread_mutex_t lock;
    GHashTable *mirrors;     /* refresh.c's, by name */
    GHashTable *dev_servers; /* dev_server.c's, by workspace */
    GQueue transfers;
    GQueue pushing;             /* strangers.c's: the names of the workspaces in which a push was asked for */
    GQueue declared;            /* recipes/declared.c's, the last used first */
    Rates *requests, *refusals; /* by workspace */
    Forge *forge;
    unsigned forge_version;
    int64_t identity_failed_ms;
};

/* Answers a service.git.* request from inside a workspace. */
json_t *repos_serve(Repos *repos, const WorkspaceRef *workspace, RpcRequest *request, GError **error);
