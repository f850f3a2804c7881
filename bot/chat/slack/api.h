/* Slack's Web API, for one pair of tokens. Safe to use from any thread. */
#pragma once
#include <jansson.h>

#include "base/secret.h"
#include "bot/chat/slack/rate_limiter.h"
#include "bot/config/config.h"
#include "bot/config/connections.h"

typedef struct {
    Config *config;
    Connections *connections;
    Wait wait; /* ends every call */
    char *url;
    Secret *app_token, *bot_token;
    RateLimiter *limiter;
    Cancel *rejected;                /* triggered, with the reason, once Slack refuses a token */
    void (*on_rejected)(void *data); /* optional: called after that */
    void *on_rejected_data;

    /* Who we are, set by slack_api_identify. Absent values are empty. */
    char *team, *team_id, *team_url, *enterprise_id, *bot_user, *bot_name, *bot_id, *scopes;
} SlackApi;

/* Reads the connections, and calls nothing. Fails with ERROR_NOT_CONFIGURED if neither token is set. */
SlackApi *slack_api_new(Config *config, Connections *connections, Wait wait, GError **error);
void slack_api_free(SlackApi *api);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SlackApi, slack_api_free)

/* Whether the connections still hold this client's tokens and address. */
bool slack_api_is_current(const SlackApi *api);

bool slack_api_identify(SlackApi *api, GError **error);

/* Calls a method, waiting out rate limits, and returns its reply. Takes `args`. Slack's errors become:
 *   ERROR_BAD_CREDENTIALS     a token is refused
 *   ERROR_UNAVAILABLE         a fault; the call may have taken effect, as it may with ERROR_TIMED_OUT
 *   ERROR_PERMISSION_DENIED   not there, or not with these scopes
 *   ERROR_INVALID             anything else that would fail again */
json_t *slack_call_take(SlackApi *api, const char *name, json_t *args, Priority priority, GError **error);
/* The same, for a call that serves `person`, which may be NULL: it does not queue behind all of somebody else's. */
json_t *slack_call_for_take(SlackApi *api, const char *person, const char *name, json_t *args, Priority priority,
                            GError **error);

/* Calls a paged method and joins the arrays named `member`. Takes `args`. */
json_t *slack_list_take(SlackApi *api, const char *method, json_t *args, const char *member, Priority priority,
                        GError **error);

/* The same for a list that is of no use unless it is whole: it fails rather than stop early, and keeps no page. */
G_GNUC_WARN_UNUSED_RESULT
bool slack_visit_all_take(SlackApi *api, const char *method, json_t *args, const char *member,
                          void (*visit)(void *data, const json_t *item), void *data, GError **error);

/* Whether the same call could succeed later. */
bool slack_may_retry(const GError *error);
