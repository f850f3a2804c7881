#include "bot/slack/event.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/agent/agent.h"
#include "bot/conversation/posts.h"
#include "bot/slack/markdown.h"
#include "bot/store/history.h"

bool event_should_retry(const Event *event, const GError *problem)
{
    return !wait_check(event->api->wait, NULL) || error_is(problem, ERROR_BAD_CREDENTIALS) ||
           (slack_may_retry(problem) && !event->last_try);
}

bool event_finish(const Event *event, const char *verdict, GError **error)
{
    /* An aside keeps its text for a while: the mention that it follows may only be late. */
    return store_exec(event->bot->store, error,
                      "UPDATE slack_events SET state = 'done', verdict = ?1, payload = iif(?1 = 'aside', payload, NULL)"
                      " WHERE id = ?2",
                      sql_text(verdict), sql_int(event->id));
}

static void record_refusal(const Event *event, const char *address, const char *subject, const GError *refusal)
{
    g_autoptr(Thread) thread = thread_find(event->bot, SLACK_SURFACE, address, NULL);
    g_autofree char *person = g_strconcat("slack:", event->user, NULL);
    json_auto_t *detail = json_pack("{ss ss}", "address", address, "ts", event->ts);
    history_record(event->bot, &(HistoryEntry){.thread = thread ? thread->id : 0,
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

bool event_submit(const Event *event, const char *text, const json_t *files, const json_t *context, GError **error)
{
    SlackThread thread = slack_thread_at(event->address);
    const json_t *person = json_object_get(event->payload, "person");
    g_autofree char *link = thread_link(event->api, &thread);
    g_autofree char *channel =
        g_strconcat(json_get_bool(event->payload, "direct", false) ? SLACK_DIRECT_PREFIX : "", thread.channel, NULL);
    Incoming incoming = {.surface = SLACK_SURFACE,
                         .address = event->address,
                         .channel = channel,
                         .link = link,
                         .key = event->ts,
                         .person = json_get_text(person, "id", NULL),
                         .name = json_get_text(person, "name", NULL),
                         .email = json_get_text(person, "email", NULL),
                         .text = text,
                         .files = files,
                         .context = context};
    g_autoptr(GError) problem = NULL;
    if (agent_submit(event->bot, &incoming, &problem))
        return true;
    if (slack_may_retry(problem))
        return fail_take(error, &problem);
    return event_refuse(event, event->address, "message", problem, error);
}
