/* A stored message or click, as the inbox's two stages see it. */
#pragma once
#include "base/keyed_lock.h"
#include "base/work_queue.h"
#include "bot/agent/agent.h"
#include "bot/chat/slack/channels.h"
#include "bot/chat/slack/messages.h"
#include "bot/chat/slack/people.h"
#include "bot/chat/slack/quota.h"
#include "bot/triggers/triggers.h"

#define ERASURE "erasure"

typedef enum { PAYLOAD_MESSAGE, PAYLOAD_CLICK, PAYLOAD_RESTORE_NOTICE, PAYLOAD_ALERT } PayloadKind;

/* The pointers are borrowed. */
typedef struct {
    PayloadKind kind;

    /* Of a message. */
    const char *text, *extras; /* in Slack's markup */
    json_t *files;             /* Slack's own array; may be NULL */
    bool direct, mention;
    bool via_app;  /* an app posted it: for a person, as its own bot user, or with no user at all */
    Sender sender; /* once it is accepted */

    /* Of an app's post that an alert takes up, with `text` and `extras`. */
    const char *alert, *author;

    /* Of a click: where it was made. */
    const char *channel;
    const char *root; /* NULL if Slack did not say */
} Payload;

/* For a message, a click or an alert. */
json_t *payload_to_json(const Payload *payload);
G_GNUC_WARN_UNUSED_RESULT bool payload_parse(const SlackEventRow *row, Payload *payload, GError **error);

typedef struct {
    Store *store;
    Agent *agent;
    Triggers *triggers;
    SlackApi *api;
    People *people;
    Channels *channels;
    Quotas *quotas;
    KeyedLock *large_downloads; /* by user */
    WorkQueue *erasure;         /* has the one key ERASURE, which wipes revised words from the disk */
    int64_t gap_ms;             /* before this time, Slack's events may have been missed */

    const SlackEventRow *row;
    Payload payload;
    const char *address; /* of the thread in which to answer */
    unsigned failures;   /* of this stage, in a row */
} Event;

/* The stages. Each returns false to be run again later; running one twice does no harm. */
bool event_triage_message(Event *event, bool *accepted, GError **error);
bool event_triage_click(Event *event, GError **error);
bool event_triage_alert(const Event *event, GError **error);
bool event_prepare(const Event *event, GError **error);

/* A message of the thread, as the context of a request quotes it. */
char *event_remark_of(People *people, const json_t *message);

/* The same, from its text and its extras. */
char *event_read_remark(People *people, const char *text, const char *extras);

/* Whether to fail the stage and try again, rather than put up with this problem. */
bool event_should_retry(const Event *event, const GError *problem);

bool event_finish(const Event *event, Verdict verdict, GError **error);

/* Tells the thread and the history, once. For what never reaches the agent; `subject` tells refusals apart. */
bool event_refuse(const Event *event, const char *subject, const GError *refusal, GError **error);

/* Asks Slack who sent it. Sets the payload's sender, or else refuses the event and finishes it with `if_refused`. */
bool event_check_sender(Event *event, Verdict if_refused, bool *admitted, GError **error);

/* Hands the message to the agent, or tells the thread why that refused it. `files`, `context` and `refused` may be
 * NULL. */
bool event_submit(const Event *event, const char *text, const json_t *files, const json_t *context, bool *refused,
                  GError **error);
