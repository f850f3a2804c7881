/* The table `history`: every action, done or refused. */
#pragma once
#include "bot/store/store.h"

typedef struct {
    int64_t thread;        /* 0 for none */
    const char *actor;     /* a person's id, or "thimble" */
    const char *action;    /* a tool's name, or a dotted one such as "git.push" */
    const char *subject;   /* one line: the command, the branch, the host */
    const json_t *detail;  /* optional; with "failed": true, that is the outcome */
    const GError *refusal; /* NULL if it was done */
} HistoryEntry;

/* Masks secrets, and the login in a web address: a clone URL is often pasted with its token. */
char *history_mask(const char *text);

/* Adds the time and the rules version, and masks secrets. A failure is logged. */
void history_record(Store *store, const HistoryEntry *entry);

typedef struct {
    int64_t thread;     /* 0 for all */
    int64_t before;     /* a row's id, for the next page; 0 for the newest */
    const char *search; /* optional */
    int64_t limit;
} HistoryQuery;

typedef struct {
    int64_t id, at_ms, thread;
    char *actor, *action, *subject;
    json_t *detail;
    char *actor_name;    /* NULL if Slack has given none */
    char *outcome;       /* "done", "failed" or the refusal's code */
    char *reason, *next; /* NULL unless it was refused */
    int64_t rules_version;
} HistoryRow;

/* Of HistoryRow, newest first. */
GPtrArray *history_find(Store *store, const HistoryQuery *query, GError **error);

/* Whether the thread has been refused that action for that reason. */
G_GNUC_WARN_UNUSED_RESULT
bool history_has_refusal(Store *store, int64_t thread, const char *action, const char *reason, bool *found,
                         GError **error);

/* Deletes one small batch of older entries. Call it again while it sets `more`. */
G_GNUC_WARN_UNUSED_RESULT bool history_delete_before(Store *store, int64_t before_ms, bool *more, GError **error);

typedef struct {
    char *action, *outcome;
    int64_t count;
} RefusalCount;

/* Of RefusalCount. An action that is no plain name, such as a tool that the model made up, counts as "other". */
GPtrArray *history_count_refusals(Store *store, int64_t since_ms, GError **error);
