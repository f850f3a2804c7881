#include "bot/chat/slack/inbox.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/chat/slack/event.h"
#include "bot/chat/slack/forgotten.h"
#include "bot/chat/slack/markup.h"
#include "bot/chat/slack/outage.h"
#include "bot/chat/slack/retry.h"
#include "bot/store/store.h"

#define REACTION "eyes"

enum { STAGE_THREADS = 4, REACTION_THREADS = 2, ASIDES_KEPT_MS = 3600 * 1000 };

struct Inbox {
    Chat *chat;
    SlackApi *api;
    People *people;
    OutageNotices *notices;
    Rates *too_fast;
    WorkQueue *verdicts, *preparations; /* by address */
    WorkQueue *reactions;               /* by "CHANNEL:TS" */
};

static bool is_id(const char *text)
{
    size_t length = strlen(text);
    return length > 0 && length < SLACK_ID_SIZE && strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._") == length;
}

typedef struct {
    const char *key, *address, *ts, *user;
    const json_t *payload; /* NULL for another app's post, which is only noted */
} NewEvent;

static bool store_event(Inbox *inbox, const NewEvent *event, GError **error)
{
    if (!store_exec(inbox->chat->store, error,
                    "INSERT INTO slack_events (key, address, ts, user, payload, state, verdict, received_ms)"
                    " SELECT ?1, ?2, ?3, ?4, ?5, iif(?5 IS NULL, 'done', 'new'), iif(?5 IS NULL, 'app', NULL), ?6"
                    " WHERE ?5 IS NOT NULL OR EXISTS (SELECT 1 FROM slack_events WHERE address = ?2)"
                    " ON CONFLICT DO NOTHING",
                    sql_text(event->key), sql_text(event->address), sql_text(event->ts), sql_text(event->user),
                    sql_json(event->payload), sql_int(now_ms())))
        return false;
    work_queue_add(inbox->verdicts, event->address);
    return true;
}

static bool was_last_to_ask(Inbox *inbox, const char *address, const char *user)
{
    json_auto_t *last = store_row(inbox->chat->store, NULL,
                                  "SELECT iif(verdict IN ('words', 'command'), user, '') AS user FROM slack_events"
                                  " WHERE address = ? ORDER BY ts DESC LIMIT 1",
                                  sql_text(address));
    return g_str_equal(json_get_text(last, "user", ""), user);
}

bool inbox_add_message(Inbox *inbox, const char *channel, bool direct, const json_t *message, GError **error)
{
    static const char *const subtypes[] = {"", "file_share", "thread_broadcast", "bot_message", NULL};
    const char *ts = json_get_text(message, "ts", "");
    const char *root = json_get_text(message, "thread_ts", ts);
    const char *user = json_get_text(message, "user", "");
    const char *text = json_get_text(message, "text", "");
    bool from_app = json_get_text(message, "bot_id", NULL) || !is_id(user) || g_str_equal(user, "USLACKBOT");
    bool mention = !from_app && markup_mentions(text, inbox->api->bot_user);
    if (!is_id(channel) || !is_id(ts) || !is_id(root) || slack_is_ours(inbox->api, message) ||
        !g_strv_contains(subtypes, json_get_text(message, "subtype", "")) ||
        (!mention && !direct && g_str_equal(root, ts)))
        return true;
    /* One message comes as two events, and again when it is edited. Only an edit that adds the mention is news. */
    g_autofree char *key = g_strdup_printf("%s:%s%s", channel, ts, mention && !direct ? ":mention" : "");
    g_autofree char *address = g_strdup_printf("%s:%s", channel, root);
    g_autofree char *extras = markup_of_extras(message);
    json_auto_t *payload = json_pack("{ss ss sO* sb sb}", "text", text, "extras", extras, "files",
                                     json_object_get(message, "files"), "direct", direct, "mention", mention);
    bool stored = store_event(inbox, &(NewEvent){key, address, ts, user, from_app ? NULL : payload}, error);
    if (!stored && !from_app && (mention || direct || was_last_to_ask(inbox, address, user)))
        outage_notices_add(inbox->notices, address);
    return stored;
}

static bool add_click(Inbox *inbox, const json_t *click, GError **error)
{
    const json_t *action = json_array_get(json_object_get(click, "actions"), 0);
    const char *value = json_get_text(action, "value", "");
    const char *ts = json_get_text(action, "action_ts", "");
    const char *user = json_get_text(json_object_get(click, "user"), "id", "");
    const char *channel = json_get_text(json_object_get(click, "container"), "channel_id", "");
    if (!is_id(value) || !is_id(ts) || !is_id(user) || !is_id(channel))
        return true;
    g_autofree char *key = g_strjoin(":", value, user, ts, NULL);
    json_auto_t *payload = json_pack("{sb ss}", "click", true, "channel", channel);
    return store_event(inbox, &(NewEvent){key, value, ts, user, payload}, error);
}

bool inbox_add_envelope(Inbox *inbox, const json_t *envelope, GError **error)
{
    const json_t *payload = json_object_get(envelope, "payload");
    const json_t *event = json_object_get(payload, "event");
    const char *type = json_get_text(event ? event : payload, "type", "");
    if (g_str_equal(type, "block_actions"))
        return add_click(inbox, payload, error);
    if (g_str_equal(type, "app_rate_limited"))
        log_warn("Slack is holding back events: the workspace sent over 30,000 in an hour");
    if (!g_str_equal(type, "message") && !g_str_equal(type, "app_mention"))
        return true;
    bool direct = g_str_equal(json_get_text(event, "channel_type", ""), "im");
    return inbox_add_message(inbox, json_get_text(event, "channel", ""), direct, event, error);
}

static double react(void *data, const WorkItem *item)
{
    Inbox *inbox = data;
    SlackThread message = slack_thread_at(item->key);
    json_t *args = json_pack("{ss ss ss}", "channel", message.channel, "timestamp", message.root, "name", REACTION);
    g_autoptr(GError) error = NULL;
    json_auto_t *reply = slack_call_take(inbox->api, "reactions.add", args, PACE_URGENT, &error);
    return !reply && slack_may_retry(error) && item->failures < PATIENT_TRIES ? WORK_FAILED : WORK_DONE;
}

static bool judge(Inbox *inbox, const Event *event, GError **error)
{
    if (json_get_bool(event->payload, "click", false))
        return event_judge_click(event, error);
    if (json_get_bool(event->payload, "forgotten", false))
        return forgotten_tell(event, error);
    if (!event_judge_message(event, error))
        return false;
    if (json_object_get(event->payload, "person")) {
        SlackThread thread = slack_thread_at(event->address);
        g_autofree char *message = g_strjoin(":", thread.channel, event->ts, NULL);
        work_queue_add(inbox->reactions, message);
        work_queue_add(inbox->preparations, event->address);
    }
    return true;
}

/* Takes the address's oldest event in this state one stage further. */
static double advance(Inbox *inbox, const char *address, const char *state, unsigned failures)
{
    g_autoptr(GError) error = NULL;
    json_auto_t *row = store_row(inbox->chat->store, &error,
                                 "SELECT * FROM slack_events WHERE address = ? AND state = ? ORDER BY ts LIMIT 1",
                                 sql_text(address), sql_text(state));
    if (json_is_null(row))
        return WORK_DONE;
    Event event = {.chat = inbox->chat,
                   .api = inbox->api,
                   .people = inbox->people,
                   .too_fast = inbox->too_fast,
                   .id = json_get_int(row, "id", 0),
                   .received_ms = json_get_int(row, "received_ms", 0),
                   .address = address,
                   .ts = json_get_text(row, "ts", ""),
                   .user = json_get_text(row, "user", ""),
                   .verdict = json_get_text(row, "verdict", NULL),
                   .payload = json_object_get(row, "payload"),
                   .last_try = failures >= PATIENT_TRIES};
    if (row && (event.verdict ? event_prepare(&event, &error) : judge(inbox, &event, &error)))
        return 0;
    if (wait_check(inbox->api->wait, NULL))
        log_warn("a Slack message in %s has to wait: %s", address, error->message);
    return WORK_FAILED;
}

static double judge_next(void *inbox, const WorkItem *item)
{
    return advance(inbox, item->key, "new", item->failures);
}

static double prepare_next(void *inbox, const WorkItem *item)
{
    return advance(inbox, item->key, "accepted", item->failures);
}

Inbox *inbox_start(Chat *chat, SlackApi *api, GError **error)
{
    g_autoptr(Inbox) inbox = g_new(Inbox, 1);
    *inbox = (Inbox){.chat = chat,
                     .api = api,
                     .people = people_new(api),
                     .too_fast = rates_new(),
                     .verdicts = slack_queue_new(chat->config, STAGE_THREADS, judge_next, inbox),
                     .preparations = slack_queue_new(chat->config, STAGE_THREADS, prepare_next, inbox),
                     .reactions = slack_queue_new(chat->config, REACTION_THREADS, react, inbox)};
    json_auto_t *rows = store_rows(chat->store, error,
                                   "SELECT address FROM slack_events WHERE payload IS NOT NULL AND state != 'done'"
                                   " ORDER BY received_ms");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *address = json_get_text(json_array_get(rows, i), "address", "");
        work_queue_add(inbox->verdicts, address);
        work_queue_add(inbox->preparations, address);
    }
    inbox->notices = rows ? outage_notices_start(api, error) : NULL;
    bool started = inbox->notices && work_queue_start(inbox->verdicts, error) &&
                   work_queue_start(inbox->preparations, error) && work_queue_start(inbox->reactions, error);
    return started ? g_steal_pointer(&inbox) : NULL;
}

void inbox_stop(Inbox *inbox)
{
    if (!inbox)
        return;
    work_queue_free(inbox->verdicts);
    work_queue_free(inbox->preparations);
    work_queue_free(inbox->reactions);
    outage_notices_stop(inbox->notices);
    people_free(inbox->people);
    rates_free(inbox->too_fast);
    g_free(inbox);
}

void inbox_prune(Inbox *inbox)
{
    Store *store = inbox->chat->store;
    SqlValue before = sql_int(now_ms() - ASIDES_KEPT_MS);
    g_autoptr(GError) error = NULL;
    if (!store_exec(store, &error,
                    "DELETE FROM slack_events WHERE address IN (SELECT address FROM slack_events"
                    "  WHERE payload IS NOT NULL AND state = 'done' AND received_ms < ?1)"
                    " AND received_ms < ?1 AND NOT EXISTS (SELECT 1 FROM slack_events AS other WHERE other.address ="
                    "  slack_events.address AND ifnull(other.verdict, '') NOT IN ('aside', 'app'))",
                    before) ||
        !store_exec(
            store, &error,
            "UPDATE slack_events SET payload = NULL WHERE payload IS NOT NULL AND state = 'done' AND received_ms < ?",
            before))
        log_warn("pruning Slack's events: %s", error->message);
}
