#include "bot/chat/slack/catchup.h"

#include <poll.h>
#include <stdatomic.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/log.h"
#include "bot/chat/slack/messages.h"
#include "bot/chat/slack/retry.h"
#include "bot/config/settings.h"
#include "bot/conversation/thread.h"
#include "bot/store/facts.h"
#include "bot/store/outage.h"
#include "bot/store/slack_outbox.h"

#define FACT "slack.listening"

#define HOUR_MS ((int64_t)3600 * 1000)
#define OVERLAP_MS (HOUR_MS / 4)           /* covers events that were in flight or awaiting a retry, and clock skew */
#define RECENT_ROOTS_MS (72 * HOUR_MS)     /* any thread begun this long before the gap is searched */
#define OWN_THREADS_MS (30 * 24 * HOUR_MS) /* and any in which Thimble was active this recently */

enum { TRIES_PER_PLACE = 4, PLACES_AT_ONCE = 16 };

/* The fact's value: Thimble first listened at `first_ms`, and has missed nothing up to `heard_ms`. */
typedef struct {
    json_int_t first_ms, heard_ms;
} Listening;

struct CatchUp {
    Store *store;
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
    pthread_mutex_t lock; /* for `problem`, and for `threads` while channels are searched */
} Search;

/* Leaves `listening` as it is if Thimble has never listened. */
static bool read_span(Store *store, Listening *listening, GError **error)
{
    json_auto_t *fact = NULL;
    if (!fact_get_document(store, FACT, &fact, error))
        return false;
    return !fact ||
           json_unpack(fact, "{sI sI}", "first_ms", &listening->first_ms, "heard_ms", &listening->heard_ms) == 0 ||
           fail(error, ERROR_FAILED, "the store's fact " FACT " is damaged");
}

static bool note_span(Store *store, int64_t first_ms, int64_t heard_ms, GError **error)
{
    json_auto_t *fact = json_pack("{sI sI}", "first_ms", (json_int_t)first_ms, "heard_ms", (json_int_t)heard_ms);
    return fact_set_document(store, FACT, fact, error);
}

static bool note_heard(CatchUp *catch_up, int64_t heard_ms, GError **error)
{
    return note_span(catch_up->store, catch_up->first_ms, heard_ms, error);
}

bool catch_up_begin_at(Store *store, int64_t first_ms, GError **error)
{
    return note_span(store, first_ms, first_ms, error);
}

/* A conversation that can no longer be read must not hold up the others. */
static bool skip_if_final(GError **problem, GError **error)
{
    if (slack_may_retry(*problem))
        return fail_take(error, problem);
    log_warn("catching up with Slack: %s", (*problem)->message);
    return true;
}

static bool add_own_threads(Search *search, GError **error)
{
    g_autoptr(GPtrArray) rows = slack_threads_active_since(search->catch_up->store, now_ms() - OWN_THREADS_MS, error);
    for (guint i = 0; rows && i < rows->len; i++) {
        const SlackThreadRow *row = rows->pdata[i];
        const char *address = row->address;
        bool direct = row->channel && g_str_has_prefix(row->channel, CHANNEL_DIRECT_PREFIX);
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
        slack_list_take(search->catch_up->api, "users.conversations", args, "channels", PRIORITY_SPARE, &problem);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *channel = json_array_get(list, i);
        json_object_set_new(search->channels, json_get_text(channel, "id", ""),
                            json_boolean(json_get_bool(channel, "is_im", false)));
    }
    return list || skip_if_final(&problem, error);
}

static bool search_thread(Search *search, const char *address, bool direct, GError **error)
{
    SlackThread thread = slack_thread_at(address);
    g_autoptr(GError) problem = NULL;
    json_auto_t *messages = slack_thread_read(search->catch_up->api, &thread, search->since, PRIORITY_SPARE, &problem);
    for (size_t i = 0; i < json_array_size(messages); i++)
        if (!inbox_add_message(search->catch_up->inbox, thread.channel, direct, json_array_get(messages, i), error))
            return false;
    return messages || skip_if_final(&problem, error);
}

static void skip_thread(Search *search, const char *address)
{
    HOLD(&search->lock);
    json_object_del(search->threads, address);
}

/* The history holds no replies, but says of each root when it last had one. */
static bool search_channel(Search *search, const char *channel, bool direct, GError **error)
{
    json_t *args = json_pack("{ss ss}", "channel", channel, "oldest", search->roots_since);
    g_autoptr(GError) problem = NULL;
    json_auto_t *roots =
        slack_list_take(search->catch_up->api, "conversations.history", args, "messages", PRIORITY_SPARE, &problem);
    for (size_t i = json_array_size(roots); i-- > 0;) {
        const json_t *root = json_array_get(roots, i);
        const char *ts = json_get_text(root, "ts", "");
        g_autofree char *address = g_strjoin(":", channel, ts, NULL);
        skip_thread(search, address);
        if (strcmp(ts, search->since) > 0 && !inbox_add_message(search->catch_up->inbox, channel, direct, root, error))
            return false;
        if (strcmp(json_get_text(root, "latest_reply", ""), search->since) > 0 &&
            !search_thread(search, address, direct, error))
            return false;
    }
    return roots || skip_if_final(&problem, error);
}

typedef bool (*Visit)(Search *search, const char *place, bool direct, GError **error);

typedef struct {
    Search *search;
    const json_t *places;
    Visit visit;
    size_t left;
    Cancel *finished;
} Visits;

static double visit_one(void *data, const WorkItem *item)
{
    Visits *visits = data;
    Search *search = visits->search;
    g_autoptr(GError) problem = NULL;
    bool direct = json_is_true(json_object_get(visits->places, item->key));
    if (!visits->visit(search, item->key, direct, &problem) && item->failures + 1 < TRIES_PER_PLACE)
        return WORK_FAILED;
    HOLD(&search->lock);
    if (!search->problem)
        search->problem = g_steal_pointer(&problem);
    if (--visits->left == 0)
        cancel_trigger(visits->finished, NULL);
    return WORK_DONE;
}

/* A place that hangs or keeps failing holds up no other. It leaves its error in the search, which is then made again.
 */
static bool visit_all(Search *search, json_t *places, Visit visit, GError **error)
{
    const SlackApi *api = search->catch_up->api;
    g_autoptr(Cancel) finished = cancel_new();
    Visits visits = {search, places, visit, json_object_size(places), finished};
    if (visits.left == 0)
        return true;
    WorkQueue *queue =
        work_queue_new(&(WorkQueueOptions){visit_one, &visits, PLACES_AT_ONCE, retry_pause_for_queue, api->config});
    const char *place = NULL;
    json_t *direct = NULL;
    json_object_foreach (places, place, direct)
        work_queue_add(queue, place);
    bool visited = work_queue_start(queue, error) && wait_fd(cancel_fd(finished), POLLIN, api->wait, error);
    work_queue_free(queue);
    return visited;
}

static bool search_all(CatchUp *catch_up, GError **error)
{
    int64_t started_ms = now_ms();
    Listening listening = {0};
    if (!read_span(catch_up->store, &listening, error))
        return false;
    int64_t since_ms = MAX(listening.heard_ms - OVERLAP_MS, catch_up->first_ms);
    since_ms = MAX(since_ms, started_ms - setting_number(catch_up->api->config, SETTING_slack_catch_up_h) * HOUR_MS);
    g_autofree char *since = slack_ts_at(since_ms);
    g_autofree char *roots_since = slack_ts_at(since_ms - RECENT_ROOTS_MS);
    json_auto_t *channels = json_object();
    json_auto_t *threads = json_object();
    Search search = {catch_up, since, roots_since, channels, threads, NULL, PTHREAD_MUTEX_INITIALIZER};
    if (!add_own_threads(&search, error))
        return false;
    add_joined_channels(&search, &search.problem);
    bool visited =
        visit_all(&search, channels, search_channel, error) && visit_all(&search, threads, search_thread, error);
    g_autoptr(GError) problem = search.problem;
    return visited && (problem ? fail_take(error, &problem) : note_heard(catch_up, started_ms, error));
}

static double run(void *data, const WorkItem *item G_GNUC_UNUSED)
{
    CatchUp *catch_up = data;
    unsigned request = catch_up->requested;
    g_autoptr(GError) error = NULL;
    if (store_await_writable(catch_up->store, catch_up->api->wait) && search_all(catch_up, &error)) {
        catch_up->completed = request;
        log_info("caught up with Slack");
        return WORK_DONE;
    }
    if (error && wait_check(catch_up->api->wait, NULL))
        log_warn("catching up with Slack has to wait: %s", error->message);
    return WORK_FAILED;
}

CatchUp *catch_up_start(Store *store, SlackApi *api, Inbox *inbox, GError **error)
{
    Listening listening = {.first_ms = now_ms()};
    if (!read_span(store, &listening, error))
        return NULL;
    g_autoptr(CatchUp) catch_up = g_new(CatchUp, 1);
    *catch_up = (CatchUp){.store = store,
                          .api = api,
                          .inbox = inbox,
                          .queue = slack_queue_new(api->config, run, catch_up),
                          .first_ms = listening.first_ms};
    bool started = (listening.heard_ms > 0 || note_heard(catch_up, catch_up->first_ms, error)) &&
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
