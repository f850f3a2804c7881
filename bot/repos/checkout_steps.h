/* The steps in the life of a checkout. Those that change it update the store, and `*row` with it. */
#pragma once
#include "bot/repos/source.h"
#include "bot/store/checkouts.h"

/* The repository that `repo` names, else the one opened last, else the default. */
char *checkout_choose_repo(Repos *repos, const Context *context, const char *repo, GError **error);

/* `message`, or if that is blank the thread's title; it may be empty. */
char *checkout_commit_message(const Context *context, const char *message);

/* A branch name for the thread that the remote does not have. */
char *checkout_new_branch(const Context *context, const Source *source);

/* Adds or updates the row from a refreshed source. `ref` is optional, and must exist. */
CheckoutRow *checkout_plan(const Context *context, const Source *source, const char *ref, GError **error);

/* Its absolute path in the workspace. */
char *checkout_directory(const CheckoutRow *row);

/* Whether it is on the workspace's disk. A read that fails is an error, not a missing checkout. */
G_GNUC_WARN_UNUSED_RESULT
bool checkout_exists(Repos *repos, const Context *context, const CheckoutRow *row, bool *exists, GError **error);

/* Checks out, with submodules, LFS files and any saved work, and leaves a notice. Sets `*is_set_up` if it took over a
 * base whose set-up still holds. */
bool checkout_create(Context *context, const Source *source, CheckoutRow **row, const char *ref, bool *is_set_up,
                     GError **error);

/* Starts the thread's work in an existing checkout again from `ref`, on a new branch. */
bool checkout_switch(Context *context, const Source *source, CheckoutRow **row, const char *ref, GError **error);

/* Goes back to one of the thread's branches, or begins one. The source must have just been refreshed. */
bool checkout_use_branch(Context *context, Source *source, CheckoutRow **row, Opening opening, GError **error);

/* Once a branch's pull request has ended, the work goes on in a new branch, with what was not in the pull request.
 * The source must have just been refreshed. */
bool checkout_move_on(Context *context, const Source *source, CheckoutRow **row, const EndedPull *ended,
                      GError **error);

/* The same for a thread with no disk. It does nothing unless the pull request has ended, and refreshes by itself. */
bool checkout_move_row_on(Context *context, Source *source, CheckoutRow **row, GError **error);
