/* Reading and writing the messages of one Slack thread. */
#pragma once
#include "bot/chat/slack/api.h"

#define SLACK_SURFACE "slack"
#define SLACK_PERSON "slack:" /* before a member's id, in the rules */

enum { SLACK_ID_SIZE = 40, SLACK_PART_BYTES = 8000 };

/* A thread's address, "CHANNEL:ROOT_TS", in its two parts. */
typedef struct {
    char channel[SLACK_ID_SIZE];
    char root[SLACK_ID_SIZE]; /* empty for an opening address: a post then goes to the channel itself */
    const char *person;       /* optional, borrowed: whom posts here serve, as in slack_call_for_take */
} SlackThread;

SlackThread slack_thread_at(const char *address);

/* NULL if Slack has not said where the workspace is. */
char *slack_thread_link(const SlackApi *api, const SlackThread *thread);

/* The thread's messages later than `after` (optional), oldest first and each once. */
json_t *slack_thread_read(SlackApi *api, const SlackThread *thread, const char *after, Priority priority,
                          GError **error);

/* The `ts` of a moment. */
char *slack_ts_at(int64_t at_ms);
/* The time that a ts names, in microseconds; 0 if it is not of the form SECONDS.MICROSECONDS. */
int64_t slack_ts_us(const char *ts);

bool slack_is_ours(const SlackApi *api, const json_t *message);

/* These three are for an app's message. In a shared channel it may be another organisation's. */
bool slack_is_foreign_app(const SlackApi *api, const json_t *message);
/* As the app chose it for this message, so it proves nothing. */
char *slack_app_name(const json_t *message);
/* NULL for an old kind of integration, which has only a `bot_id`. */
const char *slack_app_id(const json_t *message);

/* Block Kit. Plain text cannot mention anyone or hold a link. */
json_t *slack_plain_text(const char *text, size_t limit);
json_t *slack_button(const char *label, const char *value, const char *style);

/* The `text` beside blocks, which notifications show and screen readers read. */
json_t *slack_summary(const char *text);

typedef struct {
    const char *key; /* travels in the metadata, by which the message can be found again */
    const char *summary;
    const json_t *blocks;
    const char *mention; /* optional: markup that goes before the summary as it is */
} SlackMessage;

/* Returns the new message's ts. */
char *slack_post(SlackApi *api, const SlackThread *thread, const SlackMessage *message, Priority priority,
                 GError **error);

typedef struct {
    const char *key;
    const char *markdown; /* from markdown_split */
    /* The rest is optional. Thimble's own lines go in context blocks, which no Markdown can make. */
    const char *above, *below;
    json_t *buttons;
    const char *notify; /* a member's id */
} SlackPart;

/* If Slack rejects the Markdown, it goes as plain text. Returns the new message's ts. */
char *slack_post_markdown(SlackApi *api, const SlackThread *thread, const SlackPart *part, Priority priority,
                          GError **error);

/* A plain message to a channel or a member, outside any thread. Returns Slack's reply. */
json_t *slack_tell(SlackApi *api, const char *place, const char *text, GError **error);

/* A direct message to a person whose id begins with SLACK_PERSON. */
bool slack_tell_person(SlackApi *api, const char *person, const char *text, GError **error);

/* Looks for the message that an attempt at `tried_ms` may have made. `*ts` stays NULL if there is none. */
bool slack_find_post(SlackApi *api, const SlackThread *thread, const char *key, int64_t tried_ms, Priority priority,
                     char **ts, GError **error);

/* Seconds until Slack has finished with an attempt that was cut off, so that looking for it means something. */
double slack_settling_s(const SlackApi *api, int64_t tried_ms);
