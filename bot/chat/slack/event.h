/* A stored message or click, as the inbox's two stages see it. */
#pragma once
#include "base/rate.h"
#include "bot/chat/slack/messages.h"
#include "bot/chat/slack/people.h"

typedef struct {
    Chat *chat;
    SlackApi *api;
    People *people;
    Rates *too_fast; /* refusals by user */

    int64_t id, received_ms;
    const char *address, *ts, *user;
    const char *verdict; /* NULL until it has one */
    /* A click is {"click": true, "channel"}. A message is {"text", "extras", "files", "direct", "mention"}, and gains
     * "person", from people_admit, when it is accepted. What a restore forgot is {"forgotten": true}. */
    json_t *payload;
    bool last_try; /* stop waiting for Slack to recover: go on without it, or refuse */
} Event;

/* The stages. Each returns false to be run again later; running one twice does no harm. */
bool event_judge_message(const Event *event, GError **error);
bool event_judge_click(const Event *event, GError **error);
bool event_prepare(const Event *event, GError **error);

/* Whether to fail the stage and try again, rather than put up with this problem. */
bool event_should_retry(const Event *event, const GError *problem);

bool event_finish(const Event *event, const char *verdict, GError **error);

/* Tells the thread and the history, once. For what never reaches the agent; `subject` tells refusals apart. */
bool event_refuse(const Event *event, const char *address, const char *subject, const GError *refusal, GError **error);

/* Refuses the event in `address` if its sender is too fast. Stops are counted apart, so that one always gets through.
 * It calls Slack at most once a minute for each person. */
bool event_check_rate(const Event *event, const char *address, bool is_stop, bool *allowed, GError **error);

/* Hands the message to the agent, or tells the thread why that refused it. `files`, `context` and `refused` may be
 * NULL. */
bool event_submit(const Event *event, const char *text, const json_t *files, const json_t *context, bool *refused,
                  GError **error);

/* The values of buttons name a row in the store, never the command itself. */
char *click_value_for_post(int64_t post, size_t index);
char *click_value_for_stop(int64_t turn);
