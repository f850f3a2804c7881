#include "bot/chat/slack/inbox.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/chat/slack/alert_posts.h"
#include "bot/chat/slack/event.h"
#include "bot/chat/slack/extras.h"
#include "bot/chat/slack/markup.h"
#include "bot/chat/slack/retry.h"
#include "bot/chat/slack/revision.h"
#include "bot/store/purge.h"

#define REACTION "eyes"

enum { ASIDES_KEPT_MS = 3600 * 1000 };

struct Inbox {
    Event shared; /* the handles that every event gets */
    OutageNotices *notices;
    WorkQueue *triage, *preparation; /* by address */
    WorkQueue *reactions;            /* by "CHANNEL:TS" */
    _Atomic int64_t gap_ms;
};

static bool is_id(const char *text)
{
    size_t length = strlen(text);
    return length > 0 && length < SLACK_ID_SIZE && strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._") == length;
}

static bool store_event(Inbox *inbox, const NewSlackEvent *event, GError **error)
{
    if (!slack_events_add(inbox->shared.store, event, error))
        return false;
    work_queue_add(inbox->triage, event->address);
    return true;
}

static bool was_last_to_ask(Inbox *inbox, const char *address, const char *user)
{
    g_autofree char *last = NULL;
    return slack_events_last_requester(inbox->shared.store, address, &last, NULL) && g_strcmp0(last, user) == 0;
}

bool inbox_add_message(Inbox *inbox, const char *channel, bool direct, const json_t *message, GError **error)
{
    static const char *const subtypes[] = {"", "file_share", "thread_broadcast", "bot_message", NULL};
    const char *ts = json_get_text(message, "ts", "");
    const char *root = json_get_text(message, "thread_ts", ts);
    const char *user = json_get_text(message, "user", "");
    const char *text = json_get_text(message, "text", "");
    bool via_app = json_get_text(message, "bot_id", NULL) || !is_id(user);
    bool mention = !people_is_slack_itself(user) && markup_mentions(text, inbox->shared.api->bot_user);
    /* Only a look-up tells a person who posts through an app from the app's own user, so that is left to triage. */
    bool is_background = people_is_slack_itself(user) || (via_app && !mention && !(direct && is_id(user)));
    if (!is_id(channel) || !is_id(ts) || !is_id(root) || slack_is_ours(inbox->shared.api, message) ||
        !g_strv_contains(subtypes, json_get_text(message, "subtype", "")))
        return true;
    g_autofree char *address = g_strdup_printf("%s:%s", channel, root);
    /* Whomever an alert's post mentions, and whoever it is posted for, it is no request. */
    json_auto_t *alert = g_str_equal(root, ts) ? alert_post_payload(inbox->shared.api, channel, message) : NULL;
    if (alert)
        return store_event(inbox, &(NewSlackEvent){address, address, ts, "", alert}, error);
    if (!mention && !direct && g_str_equal(root, ts))
        return true;
    /* One message comes as two events, and again when it is edited. Only an edit that adds the mention is news. */
    g_autofree char *key = g_strdup_printf("%s:%s%s", channel, ts, mention && !direct ? ":mention" : "");
    g_autofree char *extras = extras_markup(message);
    g_autofree char *masked = agent_mask_message(inbox->shared.agent, address, ts, text);
    json_auto_t *files = extras_files(message);
    json_auto_t *payload = payload_to_json(&(Payload){.kind = PAYLOAD_MESSAGE,
                                                      .text = masked,
                                                      .extras = extras,
                                                      .files = files,
                                                      .direct = direct,
                                                      .mention = mention,
                                                      .via_app = via_app});
    bool stored = store_event(
        inbox, &(NewSlackEvent){key, address, ts, is_id(user) ? user : "", is_background ? NULL : payload}, error);
    if (!stored && !via_app && !is_background && (mention || direct || was_last_to_ask(inbox, address, user)))
        outage_notices_add(inbox->notices, address);
    return stored;
}

static bool add_click(Inbox *inbox, const json_t *click, GError **error)
{
    const json_t *action = json_array_get(json_object_get(click, "actions"), 0);
    const char *value = json_get_text(action, "value", "");
    const char *ts = json_get_text(action, "action_ts", "");
    const char *user = json_get_text(json_object_get(click, "user"), "id", "");
    const json_t *container = json_object_get(click, "container");
    const char *channel = json_get_text(container, "channel_id", "");
    const char *root =
        json_get_text(container, "thread_ts", json_get_text(json_object_get(click, "message"), "thread_ts", ""));
    if (!is_id(value) || !is_id(ts) || !is_id(user) || !is_id(channel))
        return true;
    g_autofree char *key = g_strjoin(":", value, user, ts, NULL);
    json_auto_t *payload =
        payload_to_json(&(Payload){.kind = PAYLOAD_CLICK, .channel = channel, .root = is_id(root) ? root : NULL});
    return store_event(inbox, &(NewSlackEvent){key, value, ts, user, payload}, error);
}

/* Slack shows a Stop button of its own to an app that is declared as an agent. */
static bool add_stop(Inbox *inbox, const json_t *event, GError **error)
{
    const char *channel = json_get_text(event, "channel", "");
    g_autofree char *text = g_strdup_printf("<@%s> stop", inbox->shared.api->bot_user);
    json_auto_t *message =
        json_pack("{ss ss ss ss}", "user", json_get_text(event, "user", ""), "text", text, "ts",
                  json_get_text(event, "event_ts", ""), "thread_ts", json_get_text(event, "thread_ts", ""));
    return inbox_add_message(inbox, channel, channel[0] == 'D', message, error);
}

static bool add_revision(Inbox *inbox, const json_t *event, GError **error)
{
    g_autofree char *address = NULL;
    if (!revision_store(&inbox->shared, event, &address, error))
        return false;
    if (address)
        work_queue_add(inbox->triage, address);
    return true;
}

bool inbox_add_envelope(Inbox *inbox, const json_t *envelope, GError **error)
{
    const json_t *payload = json_object_get(envelope, "payload");
    const json_t *event = json_object_get(payload, "event");
    const char *type = json_get_text(event ? event : payload, "type", "");
    if (g_str_equal(type, "block_actions"))
        return add_click(inbox, payload, error);
    if (g_str_equal(type, "agent_session_stopped"))
        return add_stop(inbox, event, error);
    if (g_str_equal(type, "user_change"))
        people_note(inbox->shared.people, json_object_get(event, "user"));
    if (g_strv_contains((const char *const[]){"channel_shared", "member_joined_channel", "member_left_channel", NULL},
                        type))
        channels_outdate(inbox->shared.channels, json_get_text(event, "channel", ""));
    if (g_str_equal(type, "app_rate_limited"))
        log_warn("Slack is holding back events: the workspace sent over 30,000 in an hour");
    if (!g_str_equal(type, "message") && !g_str_equal(type, "app_mention"))
        return true;
    if (revision_is_event(event))
        return add_revision(inbox, event, error);
    bool direct = g_str_equal(json_get_text(event, "channel_type", ""), "im");
    return inbox_add_message(inbox, json_get_text(event, "channel", ""), direct, event, error);
}

static double react(void *data, const WorkItem *item)
{
    Inbox *inbox = data;
    SlackThread message = slack_thread_at(item->key);
    json_t *args = json_pack("{ss ss ss}", "channel", message.channel, "timestamp", message.root, "name", REACTION);
    g_autoptr(GError) error = NULL;
    json_auto_t *reply = slack_call_take(inbox->shared.api, "reactions.add", args, PRIORITY_URGENT, &error);
    return !reply && slack_may_retry(error) && item->failures < PATIENT_TRIES ? WORK_FAILED : WORK_DONE;
}

static bool drop(const Event *event, const char *subject, const GError *reason, GError **error)
{
    /* A click's address is its button, which is no place to answer. */
    return (event->payload.kind == PAYLOAD_CLICK || event_refuse(event, subject, reason, error)) &&
           event_finish(event, VERDICT_DROPPED, error);
}

static bool tell_of_restore(const Event *event, GError **error)
{
    g_autoptr(GError) reason = NULL;
    fail(&reason, ERROR_CONFLICT,
         "Thimble was restored from a backup that has no answer here, and no longer knows of the request. Some of "
         "the work may have been done" NEXT_STEP "If it is still needed, ask again.");
    return drop(event, "restore", reason, error);
}

static bool triage(Inbox *inbox, Event *event, GError **error)
{
    if (event->payload.kind == PAYLOAD_CLICK)
        return event_triage_click(event, error);
    if (event->payload.kind == PAYLOAD_RESTORE_NOTICE)
        return tell_of_restore(event, error);
    if (event->payload.kind == PAYLOAD_ALERT)
        return event_triage_alert(event, error);
    bool accepted = false;
    if (!event_triage_message(event, &accepted, error))
        return false;
    if (accepted) {
        SlackThread thread = slack_thread_at(event->address);
        g_autofree char *message = g_strjoin(":", thread.channel, event->row->ts, NULL);
        work_queue_add(inbox->preparation, event->address);
        work_queue_add(inbox->reactions, message);
    }
    return true;
}

static bool run_stage(Inbox *inbox, const SlackEventRow *row, unsigned failures, GError **error)
{
    Event event = inbox->shared;
    event.row = row;
    event.address = row->address;
    event.failures = failures;
    event.gap_ms = inbox->gap_ms;
    g_autoptr(GError) damage = NULL;
    if (!payload_parse(row, &event.payload, &damage))
        return drop(&event, "message", damage, error);
    return row->verdict == VERDICT_NONE ? triage(inbox, &event, error) : event_prepare(&event, error);
}

static bool run_revision_stage(Inbox *inbox, const SlackRevision *revision, EventState state, GError **error)
{
    bool is_first = state == EVENT_NEW;
    if (!(is_first ? slack_revisions_accept(inbox->shared.store, revision, error)
                   : revision_apply(&inbox->shared, revision, error)))
        return false;
    work_queue_add(is_first ? inbox->preparation : inbox->shared.erasure, is_first ? revision->address : ERASURE);
    return true;
}

static double erase(void *data, const WorkItem *item G_GNUC_UNUSED)
{
    Inbox *inbox = data;
    return purge_erase(inbox->shared.store, inbox->shared.api->wait, NULL) ? WORK_DONE : WORK_FAILED;
}

/* Takes the address's oldest event in this state one stage further. Revisions go first, so that no request is answered
 * from words that were deleted before it. */
static double advance(Inbox *inbox, const WorkItem *item, EventState state)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(SlackEventRow) row = NULL;
    g_autoptr(SlackRevision) revision = NULL;
    if (slack_events_next(inbox->shared.store, item->key, state, &row, &error) &&
        slack_revisions_next(inbox->shared.store, item->key, state, &revision, &error) &&
        (revision ? run_revision_stage(inbox, revision, state, &error)
                  : !row || run_stage(inbox, row, item->failures, &error)))
        return row || revision ? 0 : WORK_DONE;
    if (wait_check(inbox->shared.api->wait, NULL))
        log_warn("a Slack message in %s has to wait: %s", item->key, error->message);
    return WORK_FAILED;
}

static double triage_next(void *inbox, const WorkItem *item)
{
    return advance(inbox, item, EVENT_NEW);
}

static double prepare_next(void *inbox, const WorkItem *item)
{
    return advance(inbox, item, EVENT_ACCEPTED);
}

static bool resume_take(Inbox *inbox, GStrv unfinished)
{
    g_auto(GStrv) addresses = unfinished;
    for (char **address = addresses; address && *address; address++) {
        work_queue_add(inbox->triage, *address);
        work_queue_add(inbox->preparation, *address);
    }
    return addresses != NULL;
}

Inbox *inbox_start(Chat *chat, SlackApi *api, OutageNotices *notices, GError **error)
{
    Store *store = chat->store;
    g_autoptr(Inbox) inbox = g_new(Inbox, 1);
    *inbox = (Inbox){.shared = {.store = store,
                                .agent = chat->agent,
                                .triggers = chat->triggers,
                                .channels = chat->channels,
                                .api = api,
                                .large_downloads = keyed_lock_new(),
                                .erasure = slack_queue_new(api->config, erase, inbox)},
                     .notices = notices,
                     .triage = slack_queue_new(api->config, triage_next, inbox),
                     .preparation = slack_queue_new(api->config, prepare_next, inbox),
                     .reactions = slack_queue_new(api->config, react, inbox),
                     .gap_ms = now_ms()};
    work_queue_add(inbox->shared.erasure, ERASURE);
    bool resumed = resume_take(inbox, slack_events_unfinished(store, error)) &&
                   resume_take(inbox, slack_revisions_unfinished(store, error));
    inbox->shared.people = resumed ? people_start(api, inbox->shared.store, error) : NULL;
    inbox->shared.quotas = inbox->shared.people ? quotas_start(store, api, error) : NULL;
    bool started = inbox->shared.quotas && channels_start(chat->channels, api, inbox->shared.people, error) &&
                   work_queue_start(inbox->triage, error) && work_queue_start(inbox->preparation, error) &&
                   work_queue_start(inbox->reactions, error) && work_queue_start(inbox->shared.erasure, error);
    return started ? g_steal_pointer(&inbox) : NULL;
}

void inbox_stop(Inbox *inbox)
{
    if (!inbox)
        return;
    work_queue_free(inbox->triage);
    work_queue_free(inbox->preparation);
    work_queue_free(inbox->reactions);
    work_queue_free(inbox->shared.erasure);
    quotas_stop(inbox->shared.quotas);
    channels_stop(inbox->shared.channels);
    people_stop(inbox->shared.people);
    keyed_lock_free(inbox->shared.large_downloads);
    g_free(inbox);
}

void inbox_note_gap(Inbox *inbox)
{
    inbox->gap_ms = now_ms();
}

void inbox_prune(Inbox *inbox)
{
    g_autoptr(GError) error = NULL;
    if (!slack_events_prune(inbox->shared.store, now_ms() - ASIDES_KEPT_MS, &error) ||
        !slack_revisions_prune(inbox->shared.store, &error))
        log_warn("pruning Slack's events: %s", error->message);
}
