/* The table `checkouts`: the repositories that each workspace has opened. */
#pragma once
#include "bot/store/workspaces.h"

typedef enum {
    CHECKOUT_NEW,    /* set-up has not run */
    CHECKOUT_ASLEEP, /* the recipe's start step has not run since the last wake */
    CHECKOUT_READY,
} CheckoutState;

typedef struct {
    int64_t workspace;
    char *repo; /* as granted */
    char *mirror;
    char *folder; /* under /workspace */
    char *default_branch;
    char *base;   /* the branch that the work started from */
    char *branch; /* the workspace's own */
    CheckoutState state;
    /* The default branch's tip at the last fetch. Empty in an empty repository, and NULL in a row of format 13. */
    char *recipe_commit;
} CheckoutRow;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CheckoutRow, row_free)

/* Each sets `*row`, to NULL if there is none. A NULL `repo` gives the current one, which was opened last. */
G_GNUC_WARN_UNUSED_RESULT
bool checkout_row_find(Store *store, int64_t workspace, const char *repo, CheckoutRow **row, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool checkout_row_of_mirror(Store *store, int64_t workspace, const char *mirror, CheckoutRow **row, GError **error);

/* An array of CheckoutRow, by repository. */
GPtrArray *checkout_rows(Store *store, int64_t workspace, GError **error);

/* Adds it as CHECKOUT_NEW; a workspace's first becomes its current one. Of a row that exists, only the mirror, the
 * default branch and the recipe's commit change. Returns the row as stored. */
CheckoutRow *checkout_row_put(Store *store, const CheckoutRow *row, GError **error);

/* The mirror that the row was first put with, or NULL if there is no row. */
G_GNUC_WARN_UNUSED_RESULT
bool checkout_origin(Store *store, int64_t workspace, const char *repo, char **mirror, GError **error);

/* The default branch's tip at that time. NULL also if the repository was empty, and in a row of format 13. */
G_GNUC_WARN_UNUSED_RESULT
bool checkout_origin_commit(Store *store, int64_t workspace, const char *repo, char **commit, GError **error);

bool checkout_make_current(Store *store, int64_t workspace, const char *repo, GError **error);
bool checkout_set_branch(Store *store, int64_t workspace, const char *repo, const char *base, const char *branch,
                         GError **error);
/* The same for a checkout whose files have changed with it, so that it is CHECKOUT_NEW again. */
bool checkout_start_over(Store *store, int64_t workspace, const char *repo, const char *base, const char *branch,
                         GError **error);
/* Sets `*base` to the base of a branch that the checkout has left, or to NULL if it never had that branch. */
G_GNUC_WARN_UNUSED_RESULT
bool checkout_former_base(Store *store, const CheckoutRow *row, const char *branch, char **base, GError **error);
bool checkout_set_recipe_commit(Store *store, int64_t workspace, const char *mirror, const char *commit,
                                GError **error);
bool checkout_set_state(Store *store, int64_t workspace, const char *repo, CheckoutState state, GError **error);
/* Makes those that are CHECKOUT_READY CHECKOUT_ASLEEP. */
bool checkouts_mark_asleep(Store *store, int64_t workspace, GError **error);

typedef struct {
    char *repo, *branch, *base;
    char *pushed, *pull_url; /* each may be NULL */
    bool current;
} CheckoutSummary;

/* An array of CheckoutSummary, by repository. */
GPtrArray *checkout_summaries(Store *store, const WorkspaceRef *workspace, GError **error);

typedef struct {
    char *state;         /* "merged" or "closed" */
    char *head, *pushed; /* its last commit, and the last that Thimble pushed; each may be NULL */
} EndedPull;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EndedPull, row_free)

/* Sets `*pull` if the latest pull request of the checkout's branch has ended, else to NULL. */
G_GNUC_WARN_UNUSED_RESULT
bool checkout_ended_pull(Store *store, const CheckoutRow *row, EndedPull **pull, GError **error);

typedef struct {
    char *agent, *repo;
} UsedRepo;

/* An array of at most `limit` UsedRepo that threads have used since then, the latest first. */
GPtrArray *checkouts_used_since(Store *store, int64_t since_ms, int64_t limit, GError **error);
