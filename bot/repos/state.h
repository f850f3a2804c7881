/* What the files of this folder share. */
#pragma once
#include <pthread.h>

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/rate.h"
#include "base/text.h"
#include "bot/config/settings.h"
#include "bot/repos/repos.h"
#include "bot/store/store.h"

#define HEADS "refs/heads/"
#define OWN_PREFIX "thimble/"
#define STATE_QUARANTINE "quarantine" /* under the state folder, the worker's: pushes on their way */

struct Repos {
    char *mirrors_folder;
    char *quarantine_folder;
    char *saved_folder;
    const struct RepoWatcher *watcher;

    pthread_mutex_t lock;
    pthread_cond_t released;
    GHashTable *held;    /* the names of the turnstiles in use */
    GHashTable *fetches; /* mirror's name to its last fetch's result */
    GQueue transfers;
    Rates *requests, *refusals; /* by workspace */
    Forge *forge;
    unsigned forge_version;
    int64_t identity_failed_ms;
};

/* A lock by name, whose waiters can be stopped. */
typedef struct Turnstile Turnstile;
Turnstile *turnstile_enter(Repos *repos, const char *name, Wait wait, GError **error);
void turnstile_leave(Turnstile *turnstile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Turnstile, turnstile_leave)

/* Answers a service.git.* request from inside a workspace. */
json_t *repos_serve(Bot *bot, const Thread *thread, RpcRequest *request, GError **error);

/* One column of rows from the store, as an array. NULL gives NULL. */
json_t *rows_column(const json_t *rows, const char *column);
