/* The tables `pulls`, `pull_events`, `pull_rounds` and `templates_shown`: the pull requests that Thimble follows. */
#pragma once
#include "bot/store/store.h"

typedef enum { PULL_OPEN, PULL_MERGED, PULL_CLOSED } PullState;

/* "open", "merged" or "closed" */
const char *pull_state_name(PullState state);

typedef struct {
    int64_t id, thread, number;
    char *repo, *mirror, *branch, *base, *url;
    PullState state;
    char *head;   /* its last commit when last seen; NULL before that */
    char *pushed; /* the last commit that Thimble pushed to its branch; may be NULL */

    char *requester; /* a name */
    char *title;     /* as Thimble last wrote it; NULL in a row of format 13 */
    char *summary;   /* the model's part of the description */
    bool revised;    /* the summary is not the first one */
    char *footnote;  /* may be NULL */
    char *record;    /* Thimble's own part of the description, as last written; may be NULL */

    int64_t polled_ms;
    int64_t active_ms;            /* when something last happened */
    int64_t failures;             /* of polls, in a row */
    int64_t failing_ms;           /* since when a failed check has waited for the others; or 0 */
    int64_t seen_post, last_post; /* the thread's newest post at the last poll, and now */
    bool is_being_fixed;          /* it has an automatic fix that is not answered yet */
    bool settled;                 /* it has ended, and nothing is left to do about it */
    bool is_foreign;              /* someone else opened it, so Thimble writes nothing on it */
} Pull;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pull, row_free)

/* Fails with ERROR_NOT_FOUND if there is none. */
Pull *pull_get(Store *store, int64_t id, GError **error);

/* The branch's latest pull request, or NULL. */
bool pull_last_for_branch(Store *store, const char *mirror, const char *branch, Pull **found, GError **error);

/* Arrays of Pull, newest first. A NULL mirror stands for all. */
GPtrArray *pull_list_for_thread(Store *store, int64_t thread, GError **error);
GPtrArray *pull_list_unsettled(Store *store, const char *mirror, GError **error);

/* Adds it, or marks the one with that number as open and gives it the footnote and any summary that is not empty. */
bool pull_upsert(Store *store, const Pull *pull, int64_t *id, GError **error);

/* Has the thread follow someone else's pull request, in the place of any thread that did so before. Sets `*id` to 0 if
 * it does already, or if Thimble opened that one. */
bool pull_follow(Store *store, const Pull *pull, int64_t *id, GError **error);

/* What the forge now says of it. That counts as activity. */
bool pull_set_status(Store *store, int64_t id, PullState state, const char *head, const char *base, GError **error);
bool pull_set_title(Store *store, int64_t id, const char *title, GError **error);
bool pull_set_record(Store *store, int64_t id, const char *record, GError **error);
bool pull_set_failing_since(Store *store, int64_t id, int64_t since_ms, GError **error);

/* `pull` is as it was read before the visit. A visit that fails counts as a poll. */
bool pull_record_visit(Store *store, const Pull *pull, bool polled, bool succeeded, GError **error);

/* Settles those of the thread that are neither open nor being fixed. */
bool pull_settle_ended(Store *store, int64_t thread, GError **error);

/* Whether the pull request's own thread has pushed that commit. */
bool pull_has_own_commit(Store *store, const Pull *pull, const char *commit, bool *own, GError **error);

/* Whether the thread has an open pull request, or has gone on to a branch that has none yet. */
bool pull_thread_has_work(Store *store, int64_t thread, bool *has_work, GError **error);

#define PULL_EVENT_REVIEW "review %" G_GINT64_FORMAT

/* The keys of the reviews and failed checks that have been dealt with. */
GStrv pull_events(Store *store, int64_t pull, GError **error);
bool pull_event_add(Store *store, int64_t pull, const char *key, GError **error);

/* An automatic fix: the message with this key, its turn, and one answer on the pull request. */
typedef struct {
    char *key, *subject, *request;
    json_t *context;  /* for the message */
    char *pushed;     /* the branch's last pushed commit when it began; may be NULL */
    char *pushed_now; /* the same now */
    bool submitted;   /* its message is stored */
    bool ended;       /* its turn has ended, or its message was dropped */
    bool completed;   /* its turn ended well */
    char *answer;     /* the turn's; may be NULL */
} AutoFix;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AutoFix, row_free)

/* Takes the key, subject, request, context and pushed commit from `fix`. */
bool auto_fix_add(Store *store, int64_t pull, const AutoFix *fix, GError **error);
bool auto_fix_unanswered(Store *store, int64_t pull, AutoFix **found, GError **error);
bool auto_fix_mark_answered(Store *store, const char *key, GError **error);

/* How many automatic fixes it has had since a person last asked for anything in its thread. */
bool auto_fix_count_in_a_row(Store *store, const Pull *pull, int64_t *count, GError **error);

/* Notes that this attempt shows the thread the repository's template. `*first` is false if another has already. */
bool pull_template_mark_shown(Store *store, int64_t thread, const char *repo, const char *attempt, bool *first,
                              GError **error);
