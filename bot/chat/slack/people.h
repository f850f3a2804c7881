/* Who is who in Slack, and who may talk to Thimble. */
#pragma once
#include "bot/chat/slack/api.h"

typedef struct People People;

/* Someone who may use Thimble. Copy it freely. */
typedef struct {
    char id[64]; /* as in the rules: SLACK_PERSON and the member's id */
    char name[128];
    char email[256]; /* empty if unknown */
} Sender;

/* `email` may be NULL. */
Sender sender_of(const char *id, const char *name, const char *email);

/* Whether it is one of the users under which Slack sends its own notices. */
bool people_is_slack_itself(const char *id);

People *people_start(SlackApi *api, Store *store, GError **error);
/* Accepts NULL. */
void people_stop(People *people);

/* Asks Slack afresh, so that a change of standing counts at once. Fails with ERROR_PERMISSION_DENIED for someone who
 * may not use Thimble. */
G_GNUC_WARN_UNUSED_RESULT bool people_admit(People *people, const char *id, Sender *sender, GError **error);

/* The same question for an admin, who is about to rely on this member. It needs no running connection. */
G_GNUC_WARN_UNUSED_RESULT
bool people_examine(SlackApi *api, Store *store, const char *id, Sender *sender, GError **error);

/* Each begins to look up, side by side, names that will be needed. Neither waits. */
void people_prefetch(People *people, const char *id);
void people_prefetch_mentioned(People *people, const char *markup);

enum { PEOPLE_FRESH_S = 3600 };

typedef struct {
    bool outsider; /* a guest, or of another organisation */
    bool active;   /* a person, whose account is not deactivated */
} Standing;

/* Asks Slack unless it has said so within `max_age_s`. */
G_GNUC_WARN_UNUSED_RESULT
bool people_standing(People *people, const char *id, int max_age_s, Standing *standing, GError **error);

/* Before asking for the standing of each key of `ids`. If many are unknown, it waits for the list of everyone. */
G_GNUC_WARN_UNUSED_RESULT
bool people_prefetch_all(People *people, json_t *ids, int max_age_s, GError **error);

/* Begins to ask anew about the known people among the keys of `ids`, other than those of `except`, unless they are
 * many. Both may be NULL. The second function waits a moment for those answers. */
void people_recheck(People *people, json_t *ids, const json_t *except);
void people_await_rechecks(People *people, json_t *ids);

/* Takes note of one of Slack's user objects. The first argument is a People. */
void people_note(void *people, const json_t *user);

/* Keeps the name in one of Slack's user objects. The first argument is a Store. */
void people_store_name(void *store, const json_t *user);

/* A name to show, which may be an hour old, with "(guest)" or "(external)" if that applies. NULL if unknown. */
char *people_name(People *people, const char *id);

/* What was typed, with people's names for their mentions. */
char *people_read_markup(People *people, const char *markup);
