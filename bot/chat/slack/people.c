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
#include "bot/store/names.h"
#include "bot/store/time_zones.h"

enum { NAME_BYTES = 80, MAX_LOOKUPS_PER_TEXT = 20, MAX_SINGLE_LOOKUPS = 20, OTHER_LOOKUP_S = 3, RECHECK_WAIT_S = 2 };

/* What Slack last said of someone. */
typedef struct {
    Standing standing;
    int64_t asked_us;
    char name[NAME_BYTES + 20];
} Profile;

struct People {
    SlackApi *api;
    Store *store;
    WorkQueue *prefetches; /* by user id */
    WorkQueue *rechecks;   /* the same */
    KeyedLock *lookups;    /* the same */
    pthread_mutex_t lock;
    pthread_cond_t rechecked;
    GHashTable *profiles; /* by user id */
    GHashTable *due;      /* the same: when a recheck that has not ended was asked for */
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

bool people_is_slack_itself(const char *id)
{
    return g_str_equal(id, "USLACKBOT") || g_str_equal(id, "USLACK");
}

static double recheck(void *data, const WorkItem *item);

static double prefetch(void *people, const WorkItem *item)
{
    g_free(people_name(people, item->key));
    return WORK_DONE;
}

People *people_start(SlackApi *api, Store *store, GError **error)
{
    People *people = g_new(People, 1);
    *people = (People){.api = api,
                       .store = store,
                       .prefetches = slack_queue_new(api->config, prefetch, people),
                       .rechecks = slack_queue_new(api->config, recheck, people),
                       .lookups = keyed_lock_new(),
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .rechecked = PTHREAD_COND_INITIALIZER,
                       .profiles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                       .due = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    if (!work_queue_start(people->prefetches, error) || !work_queue_start(people->rechecks, error))
        g_clear_pointer(&people, people_stop);
    return people;
}

void people_stop(People *people)
{
    if (!people)
        return;
    work_queue_free(people->prefetches);
    work_queue_free(people->rechecks);
    keyed_lock_free(people->lookups);
    g_hash_table_unref(people->due);
    g_hash_table_unref(people->profiles);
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

void people_store_name(void *store, const json_t *user)
{
    const char *member = json_get_text(user, "id", NULL);
    if (!member)
        return;
    g_autofree char *id = g_strconcat(SLACK_PERSON, member, NULL), *name = name_of(user);
    bool deleted = json_get_bool(user, "deleted", false);
    bool bot = json_get_bool(user, "is_bot", false) || people_is_slack_itself(member);
    const char *note = deleted ? "deactivated" : bot ? "bot" : is_guest(user) ? "guest" : "";
    name_set(store, &(Name){id, name, (char *)note, .offered = !deleted && !bot});
}

static void remember(People *people, const char *id, const json_t *user)
{
    bool external = is_external(people->api, user);
    Profile profile = {.standing = {.outsider = external || is_guest(user),
                                    .active = !json_get_bool(user, "deleted", false) &&
                                              !json_get_bool(user, "is_bot", false) && !people_is_slack_itself(id)},
                       .asked_us = g_get_monotonic_time()};
    g_autofree char *name = name_of(user);
    g_snprintf(profile.name, sizeof profile.name, "%s%s", name,
               external         ? " (external)"
               : is_guest(user) ? " (guest)"
                                : "");
    HOLD(&people->lock);
    g_hash_table_insert(people->profiles, g_strdup(id), g_memdup2(&profile, sizeof profile));
}

void people_note(void *people, const json_t *user)
{
    if (json_get_text(user, "id", NULL))
        remember(people, json_get_text(user, "id", ""), user);
}

static json_t *look_up(People *people, const char *id, Priority priority, GError **error)
{
    json_auto_t *reply =
        slack_call_for_take(people->api, id, "users.info", json_pack("{ss}", "user", id), priority, error);
    if (!reply)
        return NULL;
    json_t *user = json_object_get(reply, "user");
    if (!json_is_object(user))
        return or_null(fail(error, ERROR_INVALID, "Slack's reply to users.info has no user"));
    remember(people, id, user);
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
    json_auto_t *user = look_up(people, id, PRIORITY_URGENT, error);
    if (!user)
        return fail_prefix(error, "could not check who is asking");
    people_store_name(people->store, user);
    if (!check_standing(people->api, user, error))
        return false;
    g_autofree char *person = g_strconcat(SLACK_PERSON, id, NULL);
    g_autofree char *name = name_of(user);
    time_zone_set(people->store, person, json_get_text(user, "tz", ""), json_get_int(user, "tz_offset", 0));
    *sender = sender_of(person, name, json_get_text(json_object_get(user, "profile"), "email", NULL));
    return true;
}

bool people_examine(SlackApi *api, Store *store, const char *id, Sender *sender, GError **error)
{
    if (!slack_api_identify(api, error))
        return false;
    json_auto_t *reply = slack_call_take(api, "users.info", json_pack("{ss}", "user", id), PRIORITY_URGENT, error);
    if (!reply)
        return error && error_is(*error, ERROR_INVALID) &&
               fail_next_step(error, "Pick the person from the list, or copy the member ID from their profile.");
    const json_t *user = json_object_get(reply, "user");
    people_store_name(store, user);
    g_autofree char *person = g_strconcat(SLACK_PERSON, id, NULL), *name = name_of(user);
    bool deleted = json_get_bool(user, "deleted", false);
    if (deleted || json_get_bool(user, "is_bot", false) || people_is_slack_itself(id))
        return fail(error, ERROR_INVALID,
                    "%s is %s, and cannot use Thimble" NEXT_STEP "Choose a person whose account is active.", name,
                    deleted ? "a deactivated account" : "a bot");
    *sender = sender_of(person, name, NULL);
    return check_standing(api, user, error) || fail_prefix(error, "%s", name);
}

static bool recall(People *people, const char *id, int max_age_s, Profile *profile)
{
    HOLD(&people->lock);
    const Profile *known = g_hash_table_lookup(people->profiles, id);
    if (!known || g_get_monotonic_time() - known->asked_us > (int64_t)max_age_s * G_USEC_PER_SEC)
        return false;
    *profile = *known;
    return true;
}

static bool find_profile(People *people, const char *id, int max_age_s, Profile *profile, GError **error)
{
    if (recall(people, id, max_age_s, profile))
        return true;
    /* A look-up of the same person that is under way saves this one, unless it hangs. */
    g_autoptr(HeldKey) held =
        keyed_lock_acquire(people->lookups, id, wait_within(people->api->wait, OTHER_LOOKUP_S), NULL);
    if (recall(people, id, max_age_s, profile))
        return true;
    json_auto_t *user = look_up(people, id, PRIORITY_URGENT, error);
    return user && recall(people, id, G_MAXINT, profile);
}

static char *known_name(People *people, const char *id)
{
    Profile profile;
    return recall(people, id, PEOPLE_FRESH_S, &profile) ? g_strdup(profile.name) : NULL;
}

char *people_name(People *people, const char *id)
{
    Profile profile;
    return find_profile(people, id, PEOPLE_FRESH_S, &profile, NULL) ? g_strdup(profile.name) : NULL;
}

bool people_standing(People *people, const char *id, int max_age_s, Standing *standing, GError **error)
{
    Profile profile = {0};
    bool found = find_profile(people, id, max_age_s, &profile, error);
    *standing = profile.standing;
    return found;
}

static GPtrArray *unknown_among(People *people, json_t *ids, int max_age_s)
{
    GPtrArray *unknown = g_ptr_array_new();
    Profile profile;
    for (void *each = json_object_iter(ids); each; each = json_object_iter_next(ids, each))
        if (!recall(people, json_object_iter_key(each), max_age_s, &profile))
            g_ptr_array_add(unknown, (void *)json_object_iter_key(each));
    return unknown;
}

/* Of several channels that need the list at once, the first fetches it for all. */
static bool list_everyone(People *people, json_t *ids, int max_age_s, GError **error)
{
    g_autoptr(HeldKey) held = keyed_lock_acquire(people->lookups, "everyone", people->api->wait, error);
    g_autoptr(GPtrArray) unknown = unknown_among(people, ids, max_age_s);
    return held && (unknown->len <= MAX_SINGLE_LOOKUPS || slack_visit_all_take(people->api, "users.list", json_object(),
                                                                               "members", people_note, people, error));
}

bool people_prefetch_all(People *people, json_t *ids, int max_age_s, GError **error)
{
    g_autoptr(GPtrArray) unknown = unknown_among(people, ids, max_age_s);
    if (unknown->len > MAX_SINGLE_LOOKUPS)
        return list_everyone(people, ids, max_age_s, error);
    for (guint i = 0; i < unknown->len; i++)
        people_prefetch(people, unknown->pdata[i]);
    return true;
}

/* It spends only what requests leave of the rate limit. If it fails, the last answer stands. */
static double recheck(void *data, const WorkItem *item)
{
    People *people = data;
    int64_t began_us = g_get_monotonic_time();
    json_decref(look_up(people, item->key, PRIORITY_SPARE | PRIORITY_NO_WAIT, NULL));
    HOLD(&people->lock);
    const int64_t *wanted_us = g_hash_table_lookup(people->due, item->key);
    if (wanted_us && *wanted_us <= began_us)
        g_hash_table_remove(people->due, item->key);
    pthread_cond_broadcast(&people->rechecked);
    return WORK_DONE;
}

void people_recheck(People *people, json_t *ids, const json_t *except)
{
    if (json_object_size(ids) > MAX_SINGLE_LOOKUPS)
        return;
    HOLD(&people->lock);
    int64_t now_us = g_get_monotonic_time();
    for (void *each = json_object_iter(ids); each; each = json_object_iter_next(ids, each)) {
        const char *id = json_object_iter_key(each);
        if (json_object_get(except, id) || !g_hash_table_contains(people->profiles, id))
            continue;
        g_hash_table_insert(people->due, g_strdup(id), g_memdup2(&now_us, sizeof now_us));
        work_queue_add(people->rechecks, id);
    }
}

void people_await_rechecks(People *people, json_t *ids)
{
    Wait wait = wait_within(people->api->wait, RECHECK_WAIT_S);
    HOLD(&people->lock);
    for (void *each = json_object_iter(ids); each; each = json_object_iter_next(ids, each))
        while (g_hash_table_contains(people->due, json_object_iter_key(each)))
            if (!wait_condition(&people->rechecked, &people->lock, wait, NULL))
                return;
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
