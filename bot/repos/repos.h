/* Granted repositories: their mirrors, their checkouts in workspaces, and the gate. */
#pragma once
#include "bot/config/connections.h"
#include "bot/repos/recipes/recipes.h"
#include "bot/workspaces/workspaces.h"
#include "git/forge/forge.h"

#define PUSH_UNTESTED "No tests were run: the change was made without a workspace."

Repos *repos_open(const char *state_dir, Store *store, Config *config, Connections *connections,
                  Conversations *conversations, Workspaces *workspaces, GError **error);
void repos_close(Repos *repos);

/* Start and stop the background work: settling pushes that got no answer, such as those that a restart cut off. */
G_GNUC_WARN_UNUSED_RESULT
bool repos_start(Repos *repos, GError **error);
void repos_stop(Repos *repos);

WorkspaceHooks repos_workspace_hooks(Repos *repos);

/* Sets, during start-up, the one function that may refuse a push for what only the folders above know. */
typedef bool (*PushGuard)(void *data, const char *mirror, const char *branch, Wait wait, GError **error);
void repos_guard_pushes(Repos *repos, PushGuard guard, void *data);

/* Sets, during start-up, the one function that hears when a workspace has had to run set-up by itself. */
typedef void (*SetupWatcher)(void *data, const char *agent, const char *repo);
void repos_watch_setups(Repos *repos, SetupWatcher watcher, void *data);

/* A reference to the forge of the current connections, or ERROR_NOT_CONFIGURED. */
Forge *repos_forge(Repos *repos, GError **error);

/* The same, but new: it remembers no answer and no token. */
Forge *repos_connect_forge(Repos *repos, GError **error);

/* For a grant with a URL: checks that git can read the remote. */
bool repos_check_url(Repos *repos, const char *url, Wait wait, GError **error);

/* The steps of entering a checkout that may wait for a remote. */
#define PROGRESS_FETCHING "Fetching"
#define PROGRESS_CHECKING_OUT "Checking out"

/* What every workspace tool calls first. Wakes the workspace and returns the repository named by the call's `repo`
 * argument, else the one opened last, else the default, checked out and prepared. If there is no default either,
 * the result has no grant. */
Checkout *checkout_enter(Repos *repos, Context *context, const char *repo, GError **error);
/* The same for a caller that only reads files. If nothing was due, the result has no recipe: `steps` is NULL. */
Checkout *checkout_enter_to_read(Repos *repos, Context *context, const char *repo, GError **error);
/* The same for a caller that looks through the checkout while its databases start, and calls recipe_await_services. */
Checkout *checkout_enter_to_check(Repos *repos, Context *context, const char *repo, GError **error);

/* In that case it has not looked whether the checkout is still there. This does, and says yes if it cannot tell. */
bool checkout_is_on_disk(Repos *repos, const Context *context, const Checkout *checkout);

/* Each is NULL or not empty. */
typedef struct {
    const char *ref;    /* a branch, tag or commit to start from */
    const char *branch; /* one of the thread's own, to begin or to go back to; the prefix may be left out */
    bool in_place;      /* `branch` is someone else's, and is continued; see existing.h */
} Opening;

/* The same, but makes it the thread's current repository. Describes the checkout in the call's output. */
Checkout *checkout_open(Repos *repos, Context *context, const char *repo, Opening opening, GString *out,
                        GError **error);

/* For a new workspace that no thread owns: checks the default branch out on an empty disk, and prepares it as if
 * `overrides`, which is {STEP: COMMAND}, were the admin's. */
Checkout *checkout_try(Repos *repos, Context *context, const char *repo, json_t *overrides, GError **error);

/* Does early what checkout_enter would do first, but runs nothing: starts the workspace and fetches. A thread that has
 * no disk gets one only if `may_create`. */
void checkout_anticipate(Repos *repos, Context *context, bool may_create);

/* Makes a checkout of the default branch fit to be copied for other threads, and returns its commit. */
char *checkout_unbind(Repos *repos, Context *context, const Checkout *checkout, GError **error);

void checkout_free(Checkout *checkout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Checkout, checkout_free)

/* Pushes the thread's branch through the gate, merging in what others have pushed to it, and says what happened in
 * the call's output. `message` is for the commit that it may make first; NULL leaves the wording to Thimble. */
typedef enum { COMMIT_ALWAYS, COMMIT_IF_BRANCH_IS_EMPTY } CommitPolicy;
bool checkout_push(Repos *repos, Context *context, Checkout *checkout, const char *message, CommitPolicy policy,
                   GString *out, GError **error);

/* Opens a draft for the pushed branch, or finds the one that is open. */
ForgeOpenedPull *repos_open_pull(Repos *repos, Context *context, const char *repo, const ForgePull *pull,
                                 GError **error);

/* `!approve COMMIT` and `!publish ID`: records the approval of what waits under that id, if the context's principal may
 * give it. Returns the arguments for the `push_approved` or the `open_pull_request` that follows. */
typedef enum { APPROVE_COMMIT, APPROVE_PULL } ApprovalKind;
json_t *repos_approve(Repos *repos, const Context *context, ApprovalKind kind, const char *id, GError **error);
