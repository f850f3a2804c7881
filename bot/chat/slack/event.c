#include "bot/chat/slack/event.h"

#include "base/error.h"
#include "base/json.h"
#include "base/secret.h"
#include "bot/chat/slack/audience.h"
#include "bot/chat/slack/markup.h"
#include "bot/chat/slack/refusal.h"
#include "bot/chat/slack/retry.h"
#include "bot/store/outage.h"

json_t *payload_to_json(const Payload *payload)
{
    if (payload->kind == PAYLOAD_CLICK)
        return json_pack("{sb ss ss*}", "click", true, "channel", payload->channel, "root", payload->root);
    if (payload->kind == PAYLOAD_ALERT) {
        json_auto_t *post = json_pack("{ss ss ss ss}", "alert", payload->alert, "author", payload->author, "text",
                                      payload->text, "extras", payload->extras);
        return secret_mask_json(post);
    }
    const Sender *sender = &payload->sender;
    json_t *person = *sender->id ? json_pack("{ss ss ss*}", "id", sender->id, "name", sender->name, "email",
                                             *sender->email ? sender->email : NULL)
                                 : NULL;
    /* A snippet's description holds its first lines. */
    json_auto_t *json = json_pack("{ss ss sO* sb sb sb so*}", "text", payload->text, "extras", payload->extras, "files",
                                  payload->files, "direct", payload->direct, "mention", payload->mention, "via_app",
                                  payload->via_app, "person", person);
    return secret_mask_json(json);
}

static bool parse_sender(json_t *json, Sender *sender, json_error_t *why)
{
    const char *id = NULL, *name = NULL, *email = NULL;
    if (json_unpack_ex(json, why, 0, "{s{ss ss s?s}}", "person", "id", &id, "name", &name, "email", &email) < 0)
        return false;
    *sender = sender_of(id, name, email);
    return true;
}

static bool parse_members(const SlackEventRow *row, Payload *payload, json_error_t *why)
{
    json_t *json = row->payload;
    int direct = 0, mention = 0, via_app = 0;
    switch (payload->kind) {
    case PAYLOAD_CLICK:
        return json_unpack_ex(json, why, 0, "{ss s?s}", "channel", &payload->channel, "root", &payload->root) == 0;
    case PAYLOAD_ALERT:
        return json_unpack_ex(json, why, 0, "{ss ss ss ss}", "alert", &payload->alert, "author", &payload->author,
                              "text", &payload->text, "extras", &payload->extras) == 0;
    case PAYLOAD_MESSAGE:
        if (json_unpack_ex(json, why, 0, "{ss ss s?o sb sb s?b}", "text", &payload->text, "extras", &payload->extras,
                           "files", &payload->files, "direct", &direct, "mention", &mention, "via_app", &via_app) < 0)
            return false;
        payload->direct = direct;
        payload->mention = mention;
        payload->via_app = via_app;
        return row->verdict == VERDICT_NONE || parse_sender(json, &payload->sender, why);
    default:
        return true;
    }
}

bool payload_parse(const SlackEventRow *row, Payload *payload, GError **error)
{
    *payload = (Payload){.kind = json_object_get(row->payload, "click")       ? PAYLOAD_CLICK
                                 : json_object_get(row->payload, "forgotten") ? PAYLOAD_RESTORE_NOTICE
                                 : json_object_get(row->payload, "alert")     ? PAYLOAD_ALERT
                                                                              : PAYLOAD_MESSAGE};
    json_error_t why;
    return parse_members(row, payload, &why) ||
           fail(error, ERROR_INVALID, "the stored copy of the message is damaged (%s)" NEXT_STEP "Send it again.",
                why.text);
}

bool event_should_retry(const Event *event, const GError *problem)
{
    return !wait_check(event->api->wait, NULL) || error_is(problem, ERROR_BAD_CREDENTIALS) ||
           (slack_may_retry(problem) && event->failures < PATIENT_TRIES);
}

bool event_finish(const Event *event, Verdict verdict, GError **error)
{
    return slack_events_finish(event->store, event->row->id, verdict, error);
}

bool event_refuse(const Event *event, const char *subject, const GError *reason, GError **error)
{
    const SlackEventRow *row = event->row;
    Refusal refusal = {event->address, row->user, row->ts, row->received_ms, subject, reason};
    bool posted = false;
    g_autoptr(GError) problem = NULL;
    /* If the thread stays unreadable, refusing twice is better than never. */
    if (!refusal_find(event->api, &refusal, PRIORITY_URGENT, &posted, &problem) && event_should_retry(event, problem))
        return fail_take(error, &problem);
    return refusal_give(event->api, event->store, &refusal, posted, PRIORITY_URGENT, error);
}

bool event_check_sender(Event *event, Verdict if_refused, bool *admitted, GError **error)
{
    /* Beside the call below, so that the turn finds the answer waiting. A click does not say that it is direct. */
    SlackThread thread = slack_thread_at(event->address);
    slack_prefetch_audience(event->channels, thread.channel, event->payload.direct || thread.channel[0] == 'D',
                            event->row->user);
    g_autoptr(GError) problem = NULL;
    *admitted = people_admit(event->people, event->row->user, &event->payload.sender, &problem);
    if (*admitted)
        return true;
    if (event_should_retry(event, problem))
        return fail_take(error, &problem);
    return event_refuse(event, event->payload.kind == PAYLOAD_CLICK ? "click" : "message", problem, error) &&
           event_finish(event, if_refused, error);
}

/* NULL for a guest, who may be allowed to ask but does not choose what is read. */
static json_t *find_links(const Event *event, const char *text)
{
    Standing standing;
    bool is_members = event->payload.kind == PAYLOAD_MESSAGE && !agent_is_instant(text) &&
                      people_standing(event->people, event->row->user, PEOPLE_FRESH_S, &standing, NULL) &&
                      !standing.outsider;
    return is_members ? markup_links(event->payload.text) : NULL;
}

bool event_submit(const Event *event, const char *text, const json_t *files, const json_t *context, bool *refused,
                  GError **error)
{
    SlackThread thread = slack_thread_at(event->address);
    const Sender *sender = &event->payload.sender;
    g_autofree char *link = slack_thread_link(event->api, &thread);
    g_autofree char *channel = g_strconcat(event->payload.direct ? CHANNEL_DIRECT_PREFIX : "", thread.channel, NULL);
    json_auto_t *links = find_links(event, text);
    Incoming incoming = {.surface = SLACK_SURFACE,
                         .address = event->address,
                         .channel = channel,
                         .link = link,
                         .key = event->row->ts,
                         .sent_us = slack_ts_us(event->row->ts),
                         .from = principal_named(sender->id, sender->name, *sender->email ? sender->email : NULL),
                         .text = text,
                         .files = files,
                         .links = links,
                         .context = context};
    unsigned outage_failures = store_outage_failures();
    g_autoptr(GError) problem = NULL;
    if (agent_submit(event->agent, &incoming, &problem))
        return true;
    /* An outage of the store is waited out however long it lasts, since the thread has been promised that. */
    bool is_final = error_is(problem, ERROR_LIMIT_REACHED) || error_is(problem, ERROR_STOPPED);
    if (!is_final && (store_outage_failures() != outage_failures || event_should_retry(event, problem)))
        return fail_take(error, &problem);
    if (refused)
        *refused = true;
    return event_refuse(event, "message", problem, error);
}
