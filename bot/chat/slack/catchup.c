#include "bot/chat/slack/catchup.h"

#include <stdatomic.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/chat/slack/messages.h"
#include "bot/chat/slack/retry.h"
#include "bot/config/settings.h"
#include "bot/conversation/thread.h"
#include "bot/store/outage.h"

/* {"first_ms", "heard_ms"}: Thimble first listened then, and has missed nothing up to then. */
#define FACT "slack.listening"

#define HOUR_MS ((int64_t)3600 * 1000)
#define OVERLAP_MS (HOUR_MS / 4)           /* covers events that were in flight or awaiting a retry, and clock skew */
#define RECENT_ROOTS_MS (72 * HOUR_MS)     /* any thread begun this long before the gap is searched */
#define OWN_THREADS_MS (30 * 24 * HOUR_MS) /* and any in which Thimble was active this recently */

enum { TRIES_PER_PLACE = 4 };

struct CatchUp {
    SlackApi *api;
    Inbox *inbox;
    WorkQueue *queue;
    int64_t first_ms;
    atomic_uint requested, completed;
};

typedef struct {
    CatchUp *catch_up;
    char *since, *roots_since;
    json_t *channels; /* id: whether it is a direct message */
    json_t *threads;  /* address: the same */
    GError *problem;
} Search;

static bool note_span(Store *store, int64_t first_ms, int64_t heard_ms, GError **error)
{
    json_auto_t *fact = json_pack("{sI sI}", "first_ms", (json_int_t)first_ms, "heard_ms", (json_int_t)heard_ms);
    return store_set_fact(store, FACT, fact, error);
}

static bool note_heard(CatchUp *catch_up, int64_t heard_ms, GError **error)
{
    return note_span(catch_up->api->chat->store, catch_up->first_ms, heard_ms, error);
}

bool catch_up_begin_at(Store *store, int64_t first_ms, GError **error)
{
    return note_span(store, first_ms, first_ms, error);
}

/* A conversation that can no longer be read must not hold up the others. */
static bool put_up_with(GError **problem, GError **error)
{
    if (slack_may_retry(*problem))
        return fail_take(error, problem);
    log_warn("catching up with Slack: %s", (*problem)->message);
    return true;
}

static bool add_own_threads(Search *search, GError **error)
{
    json_auto_t *rows = store_rows(search->catch_up->api->chat->store, error,
                                   "SELECT address, channel FROM threads WHERE surface = 'slack' AND updated_ms > ?",
                                   sql_int(now_ms() - OWN_THREADS_MS));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *address = json_get_text(json_array_get(rows, i), "address", "");
        bool direct = g_str_has_prefix(json_get_text(json_array_get(rows, i), "channel", ""), CHANNEL_DIRECT_PREFIX);
        SlackThread thread = slack_thread_at(address);
        json_object_set_new(search->channels, thread.channel, json_boolean(direct));
        json_object_set_new(search->threads, address, json_boolean(direct));
    }
    return rows != NULL;
}

static bool add_joined_channels(Search *search, GError **error)
{
    json_t *args = json_pack("{ss sb}", "types", "public_channel,private_channel,mpim,im", "exclude_archived", true);
    g_autoptr(GError) problem = NULL;
    json_auto_t *list =
        slack_list_take(search->catch_up->api, "users.conversations", args, "channels", PACE_SPARE, &problem);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *channel = json_array_get(list, i);
        json_object_set_new(search->channels, json_get_text(channel, "id", ""),
                            json_boolean(json_get_bool(channel, "is_im", false)));
    }
    return list || put_up_with(&problem, error);
}

static bool search_thread(Search *search, const char *address, bool direct, GError **error)
{
    SlackThread thread = slack_thread_at(address);
    g_autoptr(GError) problem = NULL;
    json_auto_t *messages = slack_thread_read(search->catch_up->api, &thread, search->since, PACE_SPARE, &problem);
    for (size_t i = 0; i < json_array_size(messages); i++)
        if (!inbox_add_message(search->catch_up->inbox, thread.channel, direct, json_array_get(messages, i), error))
            return false;
    return messages || put_up_with(&problem, error);
}

/* The history holds no replies, but says of each root when it last had one. */
static bool search_channel(Search *search, const char *channel, bool direct, GError **error)
{
    json_t *args = json_pack("{ss ss}", "channel", channel, "oldest", search->roots_since);
    g_autoptr(GError) problem = NULL;
    json_auto_t *roots =
        slack_list_take(search->catch_up->api, "conversations.history", args, "messages", PACE_SPARE, &problem);
    for (size_t i = json_array_size(roots); i-- > 0;) {
        const json_t *root = json_array_get(roots, i);
        const char *ts = json_get_text(root, "ts", "");
        g_autofree char *address = g_strjoin(":", channel, ts, NULL);
        json_object_del(search->threads, address);
        if (strcmp(ts, search->since) > 0 && !inbox_add_message(search->catch_up->inbox, channel, direct, root, error))
            return false;
        if (strcmp(json_get_text(root, "latest_reply", ""), search->since) > 0 &&
            !search_thread(search, address, direct, error))
            return false;
    }
    return roots || put_up_with(&problem, error);
}

typedef bool (*Visit)(Search *search, const char *place, bool direct, GError **error);

/* A place that keeps failing holds up no other, and leaves its error in the search, which is then made again. */
static void visit_all(Search *search, json_t *places, Visit visit)
{
    const SlackApi *api = search->catch_up->api;
    const char *place = NULL;
    json_t *direct = NULL;
    json_object_foreach (places, place, direct) {
        g_autoptr(GError) problem = NULL;
        for (unsigned tries = 1; !visit(search, place, json_is_true(direct), &problem); tries++) {
            if (tries == TRIES_PER_PLACE || !wait_sleep(retry_pause(api->chat->config, tries), api->wait, NULL))
                break;
            g_clear_error(&problem);
        }
        if (!search->problem)
            search->problem = g_steal_pointer(&problem);
    }
}

static bool search_all(CatchUp *catch_up, GError **error)
{
    Chat *chat = catch_up->api->chat;
    int64_t started_ms = now_ms();
    json_auto_t *fact = store_fact(chat->store, FACT, error);
    if (!fact)
        return false;
    int64_t since_ms = MAX(json_get_int(fact, "heard_ms", 0) - OVERLAP_MS, catch_up->first_ms);
    since_ms = MAX(since_ms, started_ms - setting_number(chat->config, SETTING_slack_catch_up_h) * HOUR_MS);
    g_autofree char *since = slack_ts_at(since_ms);
    g_autofree char *roots_since = slack_ts_at(since_ms - RECENT_ROOTS_MS);
    json_auto_t *channels = json_object();
    json_auto_t *threads = json_object();
    Search search = {catch_up, since, roots_since, channels, threads, NULL};
    if (!add_own_threads(&search, error))
        return false;
    add_joined_channels(&search, &search.problem);
    visit_all(&search, channels, search_channel);
    visit_all(&search, threads, search_thread);
    return search.problem ? fail_take(error, &search.problem) : note_heard(catch_up, started_ms, error);
}

static double run(void *data, const WorkItem *item G_GNUC_UNUSED)
{
    CatchUp *catch_up = data;
    unsigned request = catch_up->requested;
    g_autoptr(GError) error = NULL;
    if (store_await_writable(catch_up->api->chat->store, catch_up->api->wait) && search_all(catch_up, &error)) {
        catch_up->completed = request;
        log_info("caught up with Slack");
        return WORK_DONE;
    }
    if (error && wait_check(catch_up->api->wait, NULL))
        log_warn("catching up with Slack has to wait: %s", error->message);
    return WORK_FAILED;
}

CatchUp *catch_up_start(SlackApi *api, Inbox *inbox, GError **error)
{
    json_auto_t *fact = store_fact(api->chat->store, FACT, error);
    if (!fact)
        return NULL;
    g_autoptr(CatchUp) catch_up = g_new(CatchUp, 1);
    *catch_up = (CatchUp){.api = api,
                          .inbox = inbox,
                          .queue = slack_queue_new(api->chat->config, 1, run, catch_up),
                          .first_ms = json_get_int(fact, "first_ms", now_ms())};
    bool started = (json_is_object(fact) || note_heard(catch_up, catch_up->first_ms, error)) &&
                   work_queue_start(catch_up->queue, error);
    return started ? g_steal_pointer(&catch_up) : NULL;
}

void catch_up_stop(CatchUp *catch_up)
{
    if (catch_up)
        work_queue_free(catch_up->queue);
    g_free(catch_up);
}

void catch_up_request(CatchUp *catch_up)
{
    catch_up->requested++;
    work_queue_add(catch_up->queue, "search");
}

void catch_up_note_listening(CatchUp *catch_up)
{
    g_autoptr(GError) error = NULL;
    if (catch_up->completed == catch_up->requested && !note_heard(catch_up, now_ms(), &error))
        log_warn("%s", error->message);
}
