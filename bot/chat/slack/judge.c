/* The first stage for a message: is it said to Thimble, and by someone who may? */
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/agent/agent.h"
#include "bot/chat/slack/event.h"
#include "bot/chat/slack/markup.h"
#include "bot/store/store.h"

static const char *kind_of(const char *typed)
{
    const char *word = typed + strspn(typed, "`\n ");
    if (agent_is_instant(typed))
        return g_ascii_strncasecmp(word + (*word == '!'), "stop", 4) == 0 ? "stop" : "instant";
    return agent_is_command(typed) ? "command" : "words";
}

/* Without a mention, words are for Thimble only from whoever last spoke to it, until somebody else speaks. */
static bool check_addressed(const Event *event, const char *kind, bool *addressed, GError **error)
{
    *addressed = json_get_bool(event->payload, "direct", false) || json_get_bool(event->payload, "mention", false);
    if (*addressed)
        return true;
    /* Someone's `status`, and what was said before Thimble joined, count only if there is nothing else. */
    json_auto_t *thread = store_row(
        event->chat->store, error,
        "SELECT EXISTS (SELECT 1 FROM slack_events WHERE address = ?1 AND ts < ?2"
        "               AND verdict IN ('words', 'command', 'instant', 'stop', 'dropped')) AS joined,"
        " (SELECT iif(verdict IN ('aside', 'refused'), '', user) FROM slack_events"
        "  WHERE address = ?1 AND ts < ?2 AND verdict != 'app'"
        "  ORDER BY verdict IN ('instant', 'stop') OR ts < (SELECT min(ts) FROM slack_events WHERE address = ?1"
        "           AND verdict NOT IN ('aside', 'app')), ts DESC, id DESC LIMIT 1) AS partner",
        sql_text(event->address), sql_text(event->ts));
    bool has_floor = g_str_equal(json_get_text(thread, "partner", ""), event->user) &&
                     !markup_mentions_others(json_get_text(event->payload, "text", ""), event->api->bot_user);
    *addressed = json_get_int(thread, "joined", 0) && (has_floor || !g_str_equal(kind, "words"));
    return thread != NULL;
}

static bool accept(const Event *event, const char *kind, const char *typed, GError **error)
{
    bool instant = g_str_equal(kind, "instant") || g_str_equal(kind, "stop");
    if (instant && !event_submit(event, typed, NULL, NULL, NULL, error))
        return false;
    Store *store = event->chat->store;
    g_autoptr(Transaction) transaction = store_begin(store, error);
    return transaction &&
           store_exec(store, error, "UPDATE slack_events SET state = ?, verdict = ?, payload = ? WHERE id = ?",
                      sql_text(instant ? "done" : "accepted"), sql_text(kind),
                      sql_json(instant ? NULL : event->payload), sql_int(event->id)) &&
           /* Replies that overtook this message were judged without it. */
           store_exec(store, error,
                      "UPDATE slack_events SET state = 'new', verdict = NULL"
                      " WHERE address = ? AND ts > ? AND verdict = 'aside' AND payload IS NOT NULL",
                      sql_text(event->address), sql_text(event->ts)) &&
           store_commit(transaction, error);
}

bool event_judge_message(const Event *event, GError **error)
{
    MarkupNames names = {.bot_user = event->api->bot_user};
    g_autofree char *typed = markup_read(json_get_text(event->payload, "text", ""), &names);
    const char *kind = kind_of(typed);
    bool addressed = false;
    if (!check_addressed(event, kind, &addressed, error))
        return false;
    if (!addressed)
        return event_finish(event, "aside", error);
    bool allowed = false;
    if (!event_check_rate(event, event->address, g_str_equal(kind, "stop"), &allowed, error))
        return false;
    if (!allowed)
        return event_finish(event, "dropped", error);

    g_autoptr(GError) problem = NULL;
    json_t *person = people_admit(event->people, event->user, &problem);
    if (!person && event_should_retry(event, problem))
        return fail_take(error, &problem);
    if (!person)
        return event_refuse(event, event->address, "message", problem, error) && event_finish(event, "refused", error);
    json_object_set_new(event->payload, "person", person);
    return accept(event, kind, typed, error);
}
