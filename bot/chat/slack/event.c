#include "bot/chat/slack/event.h"
#include "bot/chat/slack/messages.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/agent/agent.h"
#include "bot/chat/slack/markdown.h"
#include "bot/config/settings.h"
#include "bot/conversation/posts.h"
#include "bot/store/history.h"

enum { RECENT_EVENTS = 5000 };

bool event_should_retry(const Event *event, const GError *problem)
{
    return !wait_check(event->api->wait, NULL) || error_is(problem, ERROR_BAD_CREDENTIALS) ||
           (slack_may_retry(problem) && !event->last_try);
}

bool event_finish(const Event *event, const char *verdict, GError **error)
{
    /* An aside keeps its text for a while: the mention that it follows may only be late. */
    return store_exec(event->chat->store, error,
                      "UPDATE slack_events SET state = 'done', verdict = ?1, payload = iif(?1 = 'aside', payload, NULL)"
                      " WHERE id = ?2",
                      sql_text(verdict), sql_int(event->id));
}

static void record_refusal(const Event *event, const char *address, const char *subject, const GError *refusal)
{
    g_autoptr(Thread) thread = thread_find(event->chat->store, SLACK_SURFACE, address, NULL);
    g_autofree char *person = g_strconcat("slack:", event->user, NULL);
    json_auto_t *detail = json_pack("{ss ss}", "address", address, "ts", event->ts);
    history_record(event->chat->store, &(HistoryEntry){.thread = thread ? thread->id : 0,
                                                       .actor = person,
                                                       .action = "slack.receive",
                                                       .subject = subject,
                                                       .detail = detail,
                                                       .refusal = refusal});
}

bool event_refuse(const Event *event, const char *address, const char *subject, const GError *refusal, GError **error)
{
    SlackThread thread = slack_thread_at(address);
    g_autofree char *key = g_strdup_printf("refusal-%s-%s", event->ts, subject);
    g_autofree char *earlier = NULL;
    if (!slack_find_post(event->api, &thread, key, event->received_ms, PACE_URGENT, &earlier, error))
        return false;
    g_autofree char *text = post_format_refusal(refusal);
    g_autofree char *safe = markdown_defuse(text);
    g_autoptr(GError) problem = NULL;
    if (!earlier && !slack_post_markdown(event->api, &thread, key, safe, NULL, &problem) && slack_may_retry(problem))
        return fail_take(error, &problem);
    record_refusal(event, address, subject, refusal);
    return true;
}

static char *thread_link(const SlackApi *api, const SlackThread *thread)
{
    if (!g_str_has_prefix(api->team_url, "https://"))
        return NULL;
    GString *message = g_string_new(thread->root);
    g_string_replace(message, ".", "", 0);
    g_autofree char *digits = g_string_free(message, FALSE);
    return g_strdup_printf("%s%sarchives/%s/p%s", api->team_url, g_str_has_suffix(api->team_url, "/") ? "" : "/",
                           thread->channel, digits);
}

bool event_submit(const Event *event, const char *text, const json_t *files, const json_t *context, bool *refused,
                  GError **error)
{
    SlackThread thread = slack_thread_at(event->address);
    const json_t *person = json_object_get(event->payload, "person");
    g_autofree char *link = thread_link(event->api, &thread);
    g_autofree char *channel =
        g_strconcat(json_get_bool(event->payload, "direct", false) ? CHANNEL_DIRECT_PREFIX : "", thread.channel, NULL);
    Incoming incoming = {.surface = SLACK_SURFACE,
                         .address = event->address,
                         .channel = channel,
                         .link = link,
                         .key = event->ts,
                         .sent_us = slack_ts_us(event->ts),
                         .from = principal_named(json_get_text(person, "id", ""), json_get_text(person, "name", NULL),
                                                 json_get_text(person, "email", NULL)),
                         .text = text,
                         .files = files,
                         .context = context};
    g_autoptr(GError) problem = NULL;
    if (agent_submit(event->chat->agent, &incoming, &problem))
        return true;
    if (slack_may_retry(problem) && !error_is(problem, ERROR_LIMIT_REACHED) && !error_is(problem, ERROR_STOPPED))
        return fail_take(error, &problem);
    if (refused)
        *refused = true;
    return event_refuse(event, event->address, "message", problem, error);
}

/* By Slack's clock, so that what a person said during an outage does not count as one burst. No index has the user,
 * so only the latest rows are searched. */
static json_t *count_recent(const Event *event, bool stops, GError **error)
{
    return store_row(event->chat->store, error,
                     "SELECT count(*) AS count FROM slack_events WHERE id > (SELECT max(id) FROM slack_events) - ?1"
                     " AND user = ?2 AND CAST(ts AS REAL) BETWEEN ?3 - 60.0 AND ?3 + 0.0"
                     " AND verdict NOT IN ('aside', 'app') AND (verdict = 'stop') = ?4",
                     sql_int(RECENT_EVENTS), sql_text(event->user), sql_text(event->ts), sql_int(stops));
}

bool event_check_rate(const Event *event, const char *address, bool is_stop, bool *allowed, GError **error)
{
    int64_t limit = setting_number(event->chat->config, SETTING_slack_messages_per_min);
    json_auto_t *recent = limit > 0 ? count_recent(event, is_stop, error) : json_null();
    *allowed = limit == 0 || json_get_int(recent, "count", 0) < limit;
    if (!recent || *allowed)
        return recent != NULL;

    g_autoptr(GError) refusal = NULL;
    fail(&refusal, ERROR_RATE_LIMITED,
         "you have sent more than %" PRId64 " messages in a minute (slack_messages_per_min)" NEXT_STEP
         "Wait a minute, then send it again. Until then only `stop` is answered.",
         limit);
    /* An answer to each would use up the allowance at Slack that everybody shares. */
    if (rates_count(event->too_fast, event->user) == 1)
        return event_refuse(event, address, "message", refusal, error);
    record_refusal(event, address, "message", refusal);
    return true;
}
