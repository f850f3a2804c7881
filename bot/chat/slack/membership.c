#include "bot/chat/slack/membership.h"

#include "base/error.h"
#include "base/json.h"
#include "base/task.h"

/* A smaller channel's list is one page, which is fetched each time. */
enum { LARGE_CHANNEL = 1000, LARGE_LIST_KEPT_S = 600 };

static Membership *membership_new(void)
{
    Membership *membership = g_atomic_rc_box_new0(Membership);
    membership->outsiders = json_object();
    membership->absent = json_object();
    membership->asked_us = membership->listed_us = g_get_monotonic_time();
    return membership;
}

static void membership_clear(void *data)
{
    Membership *membership = data;
    json_decref(membership->members);
    json_decref(membership->outsiders);
    json_decref(membership->absent);
    g_clear_error(&membership->problem);
}

Membership *membership_ref(Membership *membership)
{
    return g_atomic_rc_box_acquire(membership);
}

void membership_unref(Membership *membership)
{
    g_atomic_rc_box_release_full(membership, membership_clear);
}

Membership *membership_failed(GError *problem)
{
    Membership *membership = membership_new();
    membership->problem = problem;
    return membership;
}

static void add_id(void *ids, const json_t *item)
{
    json_object_set_new(ids, json_string_value(item) ?: json_get_text(item, "id", ""), json_true());
}

typedef struct {
    const MembershipQuery *query;
    json_t *members;
    GError *problem;
} Listing;

static void list_members(void *data)
{
    Listing *listing = data;
    SlackApi *api = listing->query->api;
    json_auto_t *members = json_object();
    if (!slack_visit_all_take(api, "conversations.members", json_pack("{ss}", "channel", listing->query->channel),
                              "members", add_id, members, &listing->problem))
        return;
    json_object_del(members, api->bot_user);
    listing->members = json_steal(&members);
}

static bool is_large(const Membership *last)
{
    return last && json_object_size(last->members) >= LARGE_CHANNEL &&
           g_get_monotonic_time() - last->listed_us < (int64_t)LARGE_LIST_KEPT_S * G_USEC_PER_SEC;
}

static bool describe(const MembershipQuery *query, Membership *membership, GError **error)
{
    json_t *args = json_pack("{ss sb}", "channel", query->channel, "include_num_members", true);
    json_auto_t *reply = slack_call_take(query->api, "conversations.info", args, PRIORITY_URGENT, error);
    const json_t *channel = json_object_get(reply, "channel");
    if (!json_is_object(channel))
        return reply && fail(error, ERROR_INVALID, "Slack's reply to conversations.info has no channel");
    membership->shared =
        json_get_bool(channel, "is_ext_shared", false) || json_get_bool(channel, "is_pending_ext_shared", false);
    membership->group = json_get_bool(channel, "is_mpim", false);
    membership->count = json_get_int(channel, "num_members", 0);
    return true;
}

static bool find_members(const MembershipQuery *query, Membership *membership, GError **error)
{
    Listing listing = {.query = query};
    bool large = is_large(query->last);
    Task *beside = query->with_members && !large ? task_start(list_members, &listing, NULL) : NULL;
    bool described = describe(query, membership, error);
    task_join(beside);
    if (described && large && membership->count && membership->count == query->last->count) {
        listing.members = json_incref(query->last->members);
        membership->listed_us = query->last->listed_us;
    } else if (described && !beside && (query->with_members || membership->group)) {
        list_members(&listing);
    }
    membership->members = listing.members;
    g_autoptr(GError) problem = listing.problem;
    return described && (!problem || fail_take(error, &problem));
}

static bool look_for_outsiders(People *people, Membership *membership, GError **error)
{
    json_t *members = membership->members;
    if (!people_prefetch_all(people, members, STANDING_MAX_AGE_S, error))
        return false;
    people_await_rechecks(people, members);
    for (void *each = json_object_iter(members); each; each = json_object_iter_next(members, each)) {
        Standing standing;
        const char *id = json_object_iter_key(each);
        if (!people_standing(people, id, STANDING_MAX_AGE_S, &standing, error))
            return false;
        if (!standing.active || standing.outsider)
            json_object_set_new(standing.active ? membership->outsiders : membership->absent, id, json_true());
    }
    return true;
}

Membership *membership_of_channel(const MembershipQuery *query)
{
    Membership *membership = membership_new();
    /* A member may have been made a guest. Those of the last answer are asked about in the same round as the channel.
     */
    json_t *earlier = query->last && !query->last->shared ? query->last->members : NULL;
    people_recheck(query->people, earlier, NULL);
    if (find_members(query, membership, &membership->problem) && membership->members &&
        (!membership->shared || membership->group)) {
        people_recheck(query->people, membership->members, earlier);
        look_for_outsiders(query->people, membership, &membership->problem);
    }
    return membership;
}

Membership *membership_of_person(SlackApi *api, People *people, const char *user)
{
    Membership *membership = membership_new();
    json_auto_t *channels = json_object();
    json_t *args =
        json_pack("{ss ss sb}", "user", user, "types", "public_channel,private_channel", "exclude_archived", true);
    if (slack_visit_all_take(api, "users.conversations", args, "channels", add_id, channels, &membership->problem))
        membership->members = json_steal(&channels);
    Standing standing;
    if (membership->members && people_standing(people, user, PEOPLE_FRESH_S, &standing, &membership->problem) &&
        standing.outsider)
        json_object_set_new(membership->outsiders, user, json_true());
    return membership;
}
