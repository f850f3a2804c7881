#include "bot/chat/slack/people.h"

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/text.h"
#include "bot/chat/slack/markup.h"
#include "bot/config/settings.h"

enum { NAME_BYTES = 80, NAMES_KEPT_S = 3600, MAX_LOOKUPS_PER_TEXT = 20 };

struct People {
    SlackApi *api;
    pthread_mutex_t lock;
    json_t *names; /* by user id */
    Wait names_fresh;
};

People *people_new(SlackApi *api)
{
    People *people = g_new(People, 1);
    *people = (People){api, PTHREAD_MUTEX_INITIALIZER, json_object(), wait_seconds(NAMES_KEPT_S, NULL)};
    return people;
}

void people_free(People *people)
{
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
    json_auto_t *reply = slack_call_take(people->api, "users.info", json_pack("{ss}", "user", id), PACE_URGENT, error);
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
    if (is_external(api, user) && !setting_switch(api->chat->config, SETTING_allow_external)) {
        return fail(error, ERROR_PERMISSION_DENIED,
                    "people from other organisations may not use Thimble here" NEXT_STEP
                    "An admin can allow them with `thimble config set allow_external true`.");
    }
    if (is_guest(user) && !setting_switch(api->chat->config, SETTING_allow_guests))
        return fail(error, ERROR_PERMISSION_DENIED,
                    "guests may not use Thimble here" NEXT_STEP
                    "An admin can allow them with `thimble config set allow_guests true`.");
    return true;
}

json_t *people_admit(People *people, const char *id, GError **error)
{
    json_auto_t *user = look_up(people, id, error);
    if (!user)
        return or_null(fail_prefix(error, "could not check who is asking"));
    if (!check_standing(people->api, user, error))
        return NULL;
    g_autofree char *name = name_of(user);
    return json_pack("{s s+ ss ss*}", "id", "slack:", id, "name", name, "email",
                     json_get_text(json_object_get(user, "profile"), "email", NULL));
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
