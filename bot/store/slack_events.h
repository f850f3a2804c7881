/* The table `slack_events`: every message and click that may concern Thimble, stored before it is acknowledged. */
#pragma once
#include "bot/store/store.h"

/* A new event awaits its verdict, and an accepted one its context and files. */
typedef enum { EVENT_NEW, EVENT_ACCEPTED, EVENT_DONE } EventState;

typedef enum {
    VERDICT_NONE,
    VERDICT_WORDS,   /* a request for the model */
    VERDICT_COMMAND, /* a direct command that needs a turn */
    VERDICT_INSTANT, /* a command that is answered at once */
    VERDICT_STOP,
    VERDICT_DROPPED, /* said to Thimble, but it never reached the agent */
    VERDICT_REFUSED, /* from someone who may not use Thimble */
    VERDICT_ASIDE,   /* people talking to each other */
    VERDICT_APP,     /* another app's post */
    VERDICT_CLICK,
} Verdict;

typedef struct {
    int64_t id, received_ms;
    char *address; /* the thread's; for a click, the button's value */
    char *ts, *user;
    Verdict verdict;
    json_t *payload; /* NULL once nothing more can come of it */
    bool counted;    /* it has used one of its sender's quotas */
} SlackEventRow;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SlackEventRow, row_free)

typedef struct {
    const char *key, *address, *ts, *user;
    const json_t *payload; /* NULL for another app's post, which is noted only in a thread that has events */
} NewSlackEvent;

/* A key that is already stored does nothing. */
bool slack_events_add(Store *store, const NewSlackEvent *event, GError **error);

/* The address's oldest event in that state, or NULL. */
bool slack_events_next(Store *store, const char *address, EventState state, SlackEventRow **event, GError **error);

/* The addresses that have events which are not done, longest waiting first. */
GStrv slack_events_unfinished(Store *store, GError **error);

/* With no `payload` the event is done. Later asides of the thread become new: they were judged without this one. */
bool slack_events_accept(Store *store, const SlackEventRow *event, Verdict verdict, const json_t *payload,
                         GError **error);

/* Only an aside keeps its payload: the mention that it follows may just be late. */
bool slack_events_finish(Store *store, int64_t id, Verdict verdict, GError **error);

/* Drops the text of older asides, and all rows of threads that never addressed Thimble. */
bool slack_events_prune(Store *store, int64_t before_ms, GError **error);

/* How a thread stood when a message was sent. */
typedef struct {
    bool joined;           /* somebody had addressed Thimble */
    char *partner;         /* who last spoke to Thimble; NULL if somebody has spoken to others since */
    bool restored_request; /* the message was a request before a restore */
} SlackThreadState;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SlackThreadState, row_free)

SlackThreadState *slack_events_thread_state(Store *store, const char *address, const char *ts, GError **error);

/* The sender of the address's latest event if that is a request, or NULL. */
bool slack_events_last_requester(Store *store, const char *address, char **user, GError **error);

/* The events before `ts`, oldest first, beginning with the last VERDICT_WORDS if there is one. Without payloads. */
GPtrArray *slack_events_since_request(Store *store, const char *address, const char *ts, GError **error);

/* Whether the same person clicked the same button in the `span_ms` before. */
bool slack_events_clicked_before(Store *store, const SlackEventRow *click, int64_t span_ms, bool *clicked,
                                 GError **error);

typedef enum { QUOTA_MESSAGE, QUOTA_STOP } Quota;

/* When the person's events that used this quota were sent, by Slack's clock: milliseconds (int64_t), in order. */
GArray *slack_events_quota_times(Store *store, const char *user, Quota quota, const char *from_ts, const char *to_ts,
                                 GError **error);
bool slack_events_use_quota(Store *store, int64_t id, Quota quota, GError **error);

/* Finishes an event that is over its quota, and notes that the thread at `address` is owed a notice. */
bool slack_events_drop_over_quota(Store *store, int64_t id, Verdict verdict, const char *address, GError **error);

/* One notice covers all of a person's dropped events in a thread. */
typedef struct {
    char *address;
    char *ts; /* of the first event, as is `received_ms` */
    int64_t received_ms, first_id, last_id, count;
} OwedNotice;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwedNotice, row_free)

GStrv slack_events_users_owed_notice(Store *store, GError **error);
/* The one that the person has been owed longest, or NULL. */
bool slack_events_owed_notice(Store *store, const char *user, OwedNotice **notice, GError **error);
bool slack_events_notice_given(Store *store, const char *user, const char *address, int64_t last_id, GError **error);

/* Whether a mention with no user came before this one in its thread, or in `per_hour` threads within the hour. */
G_GNUC_WARN_UNUSED_RESULT
bool slack_events_app_was_told(Store *store, const SlackEventRow *event, int per_hour, bool *told, GError **error);
