#include "bot/chat/slack/directory.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/work_queue.h"
#include "bot/chat/slack/messages.h"
#include "bot/chat/slack/people.h"
#include "bot/store/names.h"

/* An admin who has just invited the bot expects the channel at once. Listing 50,000 people takes minutes. */
enum { CHANNELS_FRESH_S = 2, PEOPLE_LIST_FRESH_S = 900, LISTING_S = 900, FIRST_WAIT_S = 2 };
#define POLL_S 0.01

static const char *const keys[] = {[false] = "channels", [true] = "people"};

struct Directory {
    const Chat *chat;
    WorkQueue *listings;
    pthread_mutex_t lock;
    int64_t fresh_until_us[G_N_ELEMENTS(keys)];
};

typedef struct {
    Store *store;
    json_t *seen;
} Listing;

static void store_channel(Store *store, const json_t *channel, bool joined)
{
    const char *id = json_get_text(channel, "id", NULL);
    const char *note = json_get_bool(channel, "is_archived", false)     ? "archived"
                       : json_get_bool(channel, "is_ext_shared", false) ? "shared"
                       : json_get_bool(channel, "is_private", false)    ? "private"
                                                                        : "";
    if (id)
        name_set(store, &(Name){(char *)id, (char *)json_get_text(channel, "name", id), (char *)note, joined});
}

static void note_channel(void *data, const json_t *channel)
{
    Listing *listing = data;
    store_channel(listing->store, channel, true);
    json_object_set_new(listing->seen, json_get_text(channel, "id", ""), json_true());
}

static bool list_channels(SlackApi *api, Store *store)
{
    json_auto_t *seen = json_object();
    json_t *args = json_pack("{ss sb}", "types", "public_channel,private_channel", "exclude_archived", true);
    if (!slack_visit_all_take(api, "users.conversations", args, "channels", note_channel, &(Listing){store, seen},
                              NULL))
        return false;
    names_keep_channels(store, seen);
    return true;
}

static double list(void *data, const WorkItem *item)
{
    Directory *directory = data;
    const Chat *chat = directory->chat;
    bool people = g_str_equal(item->key, keys[true]);
    g_autoptr(SlackApi) api =
        slack_api_new(chat->config, chat->connections, wait_seconds(LISTING_S, item->cancel), NULL);
    bool listed = api && (people ? slack_visit_all_take(api, "users.list", json_object(), "members", people_store_name,
                                                        chat->store, NULL)
                                 : list_channels(api, chat->store));
    int64_t fresh_s = listed && people ? PEOPLE_LIST_FRESH_S : api ? CHANNELS_FRESH_S : 0;
    HOLD(&directory->lock);
    directory->fresh_until_us[people] = g_get_monotonic_time() + fresh_s * G_USEC_PER_SEC;
    return WORK_DONE;
}

Directory *directory_new(const Chat *chat)
{
    Directory *directory = g_new(Directory, 1);
    *directory = (Directory){.chat = chat,
                             .listings = work_queue_new(&(WorkQueueOptions){.work = list, .data = directory}),
                             .lock = PTHREAD_MUTEX_INITIALIZER};
    return directory;
}

bool directory_start(Directory *directory, GError **error)
{
    return work_queue_start(directory->listings, error);
}

void directory_free(Directory *directory)
{
    if (directory)
        work_queue_free(directory->listings);
    g_free(directory);
}

static bool begin_listing(Directory *directory, bool people)
{
    HOLD(&directory->lock);
    if (work_queue_has(directory->listings, keys[people]) || g_get_monotonic_time() < directory->fresh_until_us[people])
        return false;
    work_queue_add(directory->listings, keys[people]);
    return true;
}

bool directory_refresh(Directory *directory, bool people, Wait wait)
{
    Wait moment = wait_within(wait, FIRST_WAIT_S);
    bool waits = begin_listing(directory, people);
    while (work_queue_has(directory->listings, keys[people]))
        if (!waits || !wait_sleep(POLL_S, moment, NULL))
            return false;
    return true;
}

bool directory_look_up(Directory *directory, const char *id, Wait wait, GError **error)
{
    const Chat *chat = directory->chat;
    g_autoptr(SlackApi) api = slack_api_new(chat->config, chat->connections, wait, error);
    if (!api)
        return false;
    bool person = g_str_has_prefix(id, SLACK_PERSON);
    const char *kind = person ? "user" : "channel", *own_id = person ? id + strlen(SLACK_PERSON) : id;
    g_autoptr(GError) problem = NULL;
    json_auto_t *reply = slack_call_take(api, person ? "users.info" : "conversations.info",
                                         json_pack("{ss}", kind, own_id), PRIORITY_URGENT, &problem);
    if (!reply && strstr(problem->message, "_not_found"))
        return fail(error, ERROR_NOT_FOUND,
                    "Slack knows no %s with the id %.64s" NEXT_STEP "Pick one from the list on "
                    "the admin page, or copy the id from Slack.",
                    person ? "member" : "channel", own_id);
    if (!reply)
        return fail_take(error, &problem);
    const json_t *found = json_object_get(reply, kind);
    if (person)
        people_store_name(chat->store, found);
    else
        store_channel(chat->store, found, json_get_bool(found, "is_member", false));
    return true;
}
