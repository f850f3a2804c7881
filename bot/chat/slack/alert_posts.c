#include "bot/chat/slack/alert_posts.h"

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/chat/slack/event.h"
#include "bot/chat/slack/extras.h"
#include "bot/chat/slack/refusal.h"
#include "bot/triggers/alerts/alerts.h"

enum { RECENT_POSTS = 200 };

static bool is_from_app(const SlackApi *api, const json_t *message)
{
    return json_get_text(message, "bot_id", NULL) && !slack_is_ours(api, message) &&
           !slack_is_foreign_app(api, message);
}

json_t *alert_post_payload(const SlackApi *api, const char *channel, const json_t *message)
{
    if (!is_from_app(api, message))
        return NULL;
    g_autoptr(Rules) rules = rules_get(api->config);
    const Automation *alert = alert_for(rules, channel, slack_app_id(message), json_get_text(message, "bot_id", NULL));
    if (!alert)
        return NULL;
    g_autofree char *name = slack_app_name(message), *author = g_strconcat(name, " (app)", NULL);
    g_autofree char *extras = extras_markup(message);
    return payload_to_json(
        &(Payload){PAYLOAD_ALERT, json_get_text(message, "text", ""), extras, .alert = alert->name, .author = author});
}

/* The alert has its own row in the history. */
static bool tell(const Event *event, const GError *reason, GError **error)
{
    const SlackEventRow *row = event->row;
    Refusal refusal = {event->address, NULL, row->ts, row->received_ms, "alert", reason};
    bool posted = false;
    return refusal_find(event->api, &refusal, PRIORITY_URGENT, &posted, error) &&
           (posted || refusal_post(event->api, &refusal, PRIORITY_URGENT, error));
}

bool event_triage_alert(const Event *event, GError **error)
{
    const Payload *payload = &event->payload;
    SlackThread thread = slack_thread_at(event->address);
    g_autofree char *link = slack_thread_link(event->api, &thread);
    g_autofree char *text = event_read_remark(event->people, payload->text, payload->extras);
    const AlertInput input = {payload->alert, event->address, link, event->row->ts, payload->author, text};
    g_autoptr(GError) refusal = NULL, problem = NULL;
    if (alert_receive(event->triggers, &input, event->api->wait.cancel, &refusal, &problem) &&
        (!refusal || tell(event, refusal, &problem)))
        return event_finish(event, VERDICT_APP, error);
    if (event_should_retry(event, problem) || error_is(problem, ERROR_DISK_FULL))
        return fail_take(error, &problem);
    log_error("the alert %s has given up the post %s: %s", payload->alert, event->address, problem->message);
    return event_finish(event, VERDICT_APP, error);
}

json_t *alert_post_apps(SlackApi *api, const char *channel, GError **error)
{
    json_t *args = json_pack("{so si}", "channel", json_text(channel), "limit", RECENT_POSTS);
    json_auto_t *reply = slack_call_take(api, "conversations.history", args, PRIORITY_URGENT, error);
    const json_t *messages = json_object_get(reply, "messages");
    json_auto_t *seen = json_array();
    json_t *apps = reply ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(messages); i++) {
        const json_t *message = json_array_get(messages, i);
        const char *id = slack_app_id(message) ?: json_get_text(message, "bot_id", "");
        if (!is_from_app(api, message) || json_array_has_text(seen, id))
            continue;
        json_array_append_new(seen, json_string(id));
        /* The profile's name is the app's own, which no single post can choose. */
        g_autofree char *shown = slack_app_name(message);
        const char *name = json_get_text(json_object_get(message, "bot_profile"), "name", shown);
        json_array_append_new(apps, json_pack("{ss ss sI}", "app", id, "name", name, "posted_ms",
                                              (json_int_t)slack_ts_us(json_get_text(message, "ts", "")) / 1000));
    }
    return apps;
}
