#include "bot/chat/slack/people.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/keyed_lock.h"
#include "base/lock.h"
#include "base/text.h"
#include "bot/chat/slack/markup.h"
#include "bot/chat/slack/messages.h"
#include "bot/chat/slack/retry.h"
#include "bot/config/settings.h"

enum { NAME_BYTES = 80, NAMES_KEPT_S = 3600, MAX_LOOKUPS_PER_TEXT = 20, OTHER_LOOKUP_S = 3 };

struct People {
    SlackApi *api;
    WorkQueue *prefetches; /* by user id */
    KeyedLock *lookups;    /* the same */
    pthread_mutex_t lock;
    json_t *names; /* by user id */
    Wait names_fresh;
};

Sender sender_of(const char *id, const char *name, const char *email)
{
    Sender sender = {0};
    g_strlcpy(sender.id, id, sizeof sender.id);
    g_strlcpy(sender.name, name, sizeof sender.name);
    if (email && strlen(email) < sizeof sender.email)
        g_strlcpy(sender.email, email, sizeof sender.email);
    return sender;
}

static double prefetch(void *people, const WorkItem *item)
{
    g_free(people_name(people, item->key));
    return WORK_DONE;
}

People *people_start(SlackApi *api, GError **error)
{
    People *people = g_new(People, 1);
    *people = (People){.api = api,
                       .prefetches = slack_queue_new(api->config, prefetch, people),
                       .lookups = keyed_lock_new(),
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .names = json_object(),
                       .names_fresh = wait_seconds(NAMES_KEPT_S, NULL)};
    if (!work_queue_start(people->prefetches, error))
        g_clear_pointer(&people, people_stop);
    return people;
}

void people_stop(People *people)
{
    if (!people)
        return;
    work_queue_free(people->prefetches);
    keyed_lock_free(people->lookups);
    json_decref(people->names);
    g_free(people);
}

static bool is_guest(const json_t *user)
{
    return json_get_bool(user, "is_restricted", false) || json_get_bool(user, "is_ultra_restricted", false);
}

/* Slack sets is_stranger for only some outsiders, and on Enterprise Grid a colleague may be of another team. */
static bool is_external(const SlackApi *api, const json_t *user)
{
    const char *team = json_get_text(user, "team_id", "");
    const char *enterprise = json_get_text(json_object_get(user, "enterprise_user"), "enterprise_id", team);
    bool colleague =
        g_str_equal(team, api->team_id) || (*api->enterprise_id && g_str_equal(enterprise, api->enterprise_id));
    return !colleague || json_get_bool(user, "is_stranger", false);
}

static char *name_of(const json_t *user)
{
    const char *name = json_get_text(json_object_get(user, "profile"), "real_name", "");
    if (!*name)
        name = json_get_text(user, "real_name", "");
    return text_one_line(*name ? name : json_get_text(user, "name", "Someone"), NAME_BYTES);
}

static json_t *look_up(People *people, const char *id, GError **error)
{
    json_auto_t *reply =
        slack_call_for_take(people->api, id, "users.info", json_pack("{ss}", "user", id), PRIORITY_URGENT, error);
    if (!reply)
        return NULL;
    json_t *user = json_object_get(reply, "user");
    if (!json_is_object(user))
        return or_null(fail(error, ERROR_INVALID, "Slack's reply to users.info has no user"));
    g_autofree char *name = name_of(user);
    const char *standing = is_external(people->api, user) ? " (external)" : is_guest(user) ? " (guest)" : "";
    HOLD(&people->lock);
    json_object_set_new(people->names, id, json_sprintf("%s%s", name, standing));
    return json_incref(user);
}

static bool check_standing(const SlackApi *api, const json_t *user, GError **error)
{
    if (json_get_bool(user, "deleted", false) || json_get_bool(user, "is_bot", false))
        return fail(error, ERROR_PERMISSION_DENIED,
                    "only people with an active account can use Thimble" NEXT_STEP "Ask from a person's account.");
    if (is_external(api, user) && !setting_switch(api->config, SETTING_allow_external)) {
        return fail(error, ERROR_PERMISSION_DENIED,
                    "people from other organisations may not use Thimble here" NEXT_STEP
                    "An admin can allow them with `thimble config set allow_external true`.");
    }
    if (is_guest(user) && !setting_switch(api->config, SETTING_allow_guests))
        return fail(error, ERROR_PERMISSION_DENIED,
                    "guests may not use Thimble here" NEXT_STEP
                    "An admin can allow them with `thimble config set allow_guests true`.");
    return true;
}

bool people_admit(People *people, const char *id, Sender *sender, GError **error)
{
    json_auto_t *user = look_up(people, id, error);
    if (!user)
        return fail_prefix(error, "could not check who is asking");
    if (!check_standing(people->api, user, error))
        return false;
    g_autofree char *person = g_strconcat(SLACK_PERSON, id, NULL);
    g_autofree char *name = name_of(user);
    *sender = sender_of(person, name, json_get_text(json_object_get(user, "profile"), "email", NULL));
    return true;
}

static char *known_name(People *people, const char *id)
{
    HOLD(&people->lock);
    if (!wait_check(people->names_fresh, NULL)) {
        json_object_clear(people->names);
        people->names_fresh = wait_seconds(NAMES_KEPT_S, NULL);
    }
    return g_strdup(json_get_text(people->names, id, NULL));
}

char *people_name(People *people, const char *id)
{
    /* A look-up of the same person that is under way saves this one, unless it hangs. */
    g_autoptr(HeldKey) held =
        keyed_lock_acquire(people->lookups, id, wait_within(people->api->wait, OTHER_LOOKUP_S), NULL);
    char *name = known_name(people, id);
    json_auto_t *user = name ? NULL : look_up(people, id, NULL);
    return user ? known_name(people, id) : name;
}

typedef struct {
    People *people;
    int lookups;
} Reading;

static char *name_in_text(void *data, const char *id)
{
    Reading *reading = data;
    return reading->lookups++ < MAX_LOOKUPS_PER_TEXT ? people_name(reading->people, id)
                                                     : known_name(reading->people, id);
}

char *people_read_markup(People *people, const char *markup)
{
    return markup_read(markup, &(MarkupNames){people->api->bot_user, name_in_text, &(Reading){.people = people}});
}

void people_prefetch(People *people, const char *id)
{
    g_autofree char *name = known_name(people, id);
    if (!name && *id)
        work_queue_add(people->prefetches, id);
}

static char *prefetch_in_text(void *data, const char *id)
{
    Reading *reading = data;
    if (reading->lookups++ < MAX_LOOKUPS_PER_TEXT)
        people_prefetch(reading->people, id);
    return NULL;
}

void people_prefetch_mentioned(People *people, const char *markup)
{
    g_free(markup_read(markup, &(MarkupNames){people->api->bot_user, prefetch_in_text, &(Reading){.people = people}}));
}
