/* The first stage for a message: is it said to Thimble, and by someone who may? */
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/chat/slack/event.h"
#include "bot/chat/slack/markup.h"

enum { APP_NOTICES_PER_HOUR = 10 };

static Verdict kind_of(const char *typed)
{
    const char *word = typed + strspn(typed, "`\n ");
    if (agent_is_instant(typed))
        return g_ascii_strncasecmp(word + (*word == '!'), "stop", 4) == 0 ? VERDICT_STOP : VERDICT_INSTANT;
    return agent_is_command(typed) ? VERDICT_COMMAND : VERDICT_WORDS;
}

/* Without a mention, words are for Thimble only from whoever last spoke to it, until somebody else speaks. */
static bool check_addressed(const Event *event, Verdict kind, bool *addressed, GError **error)
{
    *addressed = event->payload.direct || event->payload.mention;
    if (*addressed)
        return true;
    g_autoptr(SlackThreadState) thread = slack_events_thread_state(event->store, event->address, event->row->ts, error);
    if (!thread)
        return false;
    bool continues = g_strcmp0(thread->partner, event->row->user) == 0 &&
                     !markup_mentions_others(event->payload.text, event->api->bot_user);
    *addressed = thread->restored_request || (thread->joined && (continues || kind != VERDICT_WORDS));
    return true;
}

/* Once in a thread, and seldom in all, so that a workflow which answers Thimble's posts cannot keep the two talking. */
static bool tell_of_app(const Event *event, GError **error)
{
    bool told = false;
    if (!slack_events_app_was_told(event->store, event->row, APP_NOTICES_PER_HOUR, &told, error))
        return false;
    g_autoptr(GError) reason = NULL;
    fail(&reason, ERROR_PERMISSION_DENIED,
         "a workflow or an app mentioned Thimble, which works only for people" NEXT_STEP
         "Mention Thimble in this thread yourself. It will read the message above.");
    return told || event_refuse(event, "message", reason, error);
}

static bool check_from_person(const Event *event, bool *from_person, GError **error)
{
    Standing standing = {.active = !event->payload.via_app};
    g_autoptr(GError) problem = NULL;
    if (event->payload.via_app && *event->row->user &&
        !people_standing(event->people, event->row->user, PEOPLE_FRESH_S, &standing, &problem) &&
        event_should_retry(event, problem))
        return fail_take(error, &problem);
    *from_person = standing.active;
    return *event->row->user || tell_of_app(event, error);
}

bool event_triage_message(Event *event, bool *accepted, GError **error)
{
    bool passed = false;
    if (!check_from_person(event, &passed, error))
        return false;
    if (!passed)
        return event_finish(event, VERDICT_APP, error);
    g_autofree char *typed = markup_read(event->payload.text, &(MarkupNames){.bot_user = event->api->bot_user});
    Verdict kind = kind_of(typed);
    if (!check_addressed(event, kind, &passed, error))
        return false;
    if (!passed)
        return event_finish(event, VERDICT_ASIDE, error);
    if (!quotas_admit(event->quotas, event->row, kind == VERDICT_STOP ? QUOTA_STOP : QUOTA_MESSAGE, event->address,
                      VERDICT_DROPPED, &passed, error))
        return false;
    if (!passed)
        return true;

    /* The next stage needs these names, so they are fetched while the sender is checked. */
    people_prefetch_mentioned(event->people, event->payload.text);
    people_prefetch_mentioned(event->people, event->payload.extras);
    if (!event_check_sender(event, VERDICT_REFUSED, accepted, error))
        return false;
    if (!*accepted)
        return true;
    if (kind == VERDICT_INSTANT || kind == VERDICT_STOP)
        return event_submit(event, typed, NULL, NULL, NULL, error) &&
               slack_events_accept(event->store, event->row, kind, NULL, error);
    json_auto_t *payload = payload_to_json(&event->payload);
    return slack_events_accept(event->store, event->row, kind, payload, error);
}
