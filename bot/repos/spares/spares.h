/* Keeps a base and ready copies of it for each granted repository, in the background.
 * docs/reference/workspaces.md has the rules. */
#pragma once
#include "bot/conversation/context.h"
#include "bot/repos/repos.h"
#include "bot/store/bases.h"

typedef struct Spares Spares;

/* Nothing is built until spares_start. */
Spares *spares_new(Store *store, Config *config, Workspaces *workspaces, Repos *repos);
bool spares_start(Spares *spares, GError **error);
void spares_close(Spares *spares);

typedef struct {
    /* The base exists and its agent is not paused. It is said again and again, and may not block. */
    void (*is_ready)(void *data, const BaseRow *base);
    /* A build's set-up, toolchain or service has failed. Its workspace is still awake. */
    void (*failed)(void *data, Context *context, const Checkout *checkout);
    void *data;
} BaseWatcher;

/* Sets the one watcher, before spares_start. */
void spares_watch(Spares *spares, BaseWatcher watcher);

/* Looks now, and not in the next round, at the hosts that have made a disk or changed. Cheap if none has. */
void spares_nudge(Spares *spares);

/* For a change that the rules do not announce. Gives up a build that is no longer allowed, and looks at every host. */
void spares_reconsider(Spares *spares);

/* Of the hosts that are there:
 * [{"host", "agent", "repo", "state": "waiting", "building", "copying", "ready" or "failed", "step", "commit",
 * "spares", "size_mb": of one copy, "problem": as error_to_json, "updated_ms"}] */
json_t *spares_describe(Spares *spares, Wait wait, GError **error);

/* Deletes the bases of one repository, or all if it is NULL. Those that are wanted are then built from nothing. */
bool spares_discard(Spares *spares, const char *repo, Wait wait, GError **error);
