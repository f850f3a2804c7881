/* What goes out to Slack: the delivery columns of `posts`, and the table `slack_progress`. */
#pragma once
#include "bot/store/store.h"

typedef struct {
    int64_t id, created_ms;
    char *key, *text;
    char *record;            /* may be NULL */
    json_t *files, *buttons; /* may be NULL */
    json_t *delivery;        /* the note of the last attempt; NULL if there was none */
} OutgoingPost;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OutgoingPost, row_free)

/* The thread's oldest post that is not delivered, or NULL. */
bool slack_outbox_next(Store *store, int64_t thread, OutgoingPost **post, GError **error);
bool slack_outbox_has_earlier(Store *store, int64_t thread, int64_t post, bool *found, GError **error);
/* The post that this one withdraws, or NULL. Its `delivery` keeps the last files that were "uploaded". */
bool slack_outbox_withdrawn_by(Store *store, int64_t withdrawal, OutgoingPost **post, GError **error);
bool slack_outbox_note_attempt(Store *store, int64_t post, const json_t *note, GError **error);
/* `link` is that of the post's first file, and `refusal` why it was given up. Either may be NULL. */
bool slack_outbox_finish(Store *store, int64_t post, const char *link, const GError *refusal, GError **error);

/* The ids (int64_t) of the threads with an undelivered post, or a progress message that does not show its outcome. */
GArray *slack_outbox_threads(Store *store, GError **error);

/* The addresses of Slack threads with a running turn, a waiting message or an undelivered post. */
GStrv slack_threads_at_work(Store *store, GError **error);

typedef struct {
    char *address;
    char *channel; /* may be NULL */
} SlackThreadRow;

GPtrArray *slack_threads_active_since(Store *store, int64_t since_ms, GError **error);

typedef struct {
    char *address; /* of its thread */
    char *command;
    bool spent; /* it stops a turn that has ended */
} ButtonRow;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ButtonRow, row_free)

/* Each gives NULL for a button that the store does not know. */
bool slack_button_of_turn(Store *store, int64_t turn, ButtonRow **button, GError **error);
bool slack_button_of_post(Store *store, int64_t post, int64_t index, ButtonRow **button, GError **error);

/* A turn, and how far its progress message has got. */
typedef struct {
    int64_t turn, thread, started_ms, ended_ms;
    char *outcome;    /* NULL while it runs */
    json_t *plan;     /* may be NULL */
    int64_t tried_ms; /* when the message was posted; 0 if it never was */
    char *ts;         /* NULL if it is not known whether the message exists */
    bool replaced;    /* the message took the place of one that could not be updated */
} ProgressRow;

/* The thread's running turn, and those whose message does not show their outcome yet. Oldest first. */
GPtrArray *slack_progress_list(Store *store, int64_t thread, GError **error);
bool slack_progress_save(Store *store, const ProgressRow *progress, GError **error);
bool slack_progress_delete(Store *store, int64_t turn, GError **error);
