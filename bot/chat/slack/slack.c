/* Runs one session with Slack after another: a new one begins when the tokens change or the last one failed. */
#include "bot/chat/slack/slack.h"

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/log.h"
#include "bot/chat/slack/outbox.h"
#include "bot/chat/slack/retry.h"
#include "bot/chat/slack/setup.h"
#include "bot/chat/slack/socket_client.h"
#include "bot/config/connections.h"
#include "bot/store/outage.h"

#define SUPERVISE "supervise"

/* Only the operator can mend a refused token or a disabled socket, so those are tried again very seldom. */
enum { FAILED_PAUSE_S = 600, OUTAGE_CHECK_S = 1 };

/* What lasts as long as one pair of tokens works. */
typedef struct {
    SlackApi *api;
    OutageNotices *notices;
    Inbox *inbox;
    CatchUp *catch_up;
    SocketClient *client; /* NULL until the session is open */
} Session;

struct Slack {
    Chat *chat;
    Outbox *outbox;
    WorkQueue *queue; /* has one key, whose work alone uses the next four */
    Session session;
    unsigned version;  /* of the connections, when they were last read */
    unsigned failures; /* of sessions, in a row */
    Wait pause;        /* before the next session, unless the connections change */

    pthread_mutex_t lock;
    bool stopping;
    Cancel *session_over;
    json_t *status;
};

/* Logs what is new, so that a long outage is one line. */
static void set_state(Slack *slack, const char *state, const GError *problem)
{
    json_t *described = problem ? error_to_json(problem) : json_null();
    HOLD(&slack->lock);
    bool news = !json_equal(described, json_object_get(slack->status, "problem"));
    json_object_set_new(slack->status, "state", json_string(state));
    json_object_set_new(slack->status, "problem", described);
    if (g_str_equal(state, "connected"))
        log_info("connected to Slack: @%s in %s", json_get_text(slack->status, "bot_user", ""),
                 json_get_text(slack->status, "team", ""));
    else if (problem && news && g_str_equal(state, "connecting"))
        log_warn("reconnecting to Slack: %s", problem->message);
    else if (problem && news)
        log_write(g_str_equal(state, "failed") ? "error" : "info", "not connected to Slack: %s. %s", problem->message,
                  error_next_step(problem));
}

static void set_identity(Slack *slack, const SlackApi *api)
{
    HOLD(&slack->lock);
    json_object_set_new(slack->status, "team", json_text(api ? api->team : NULL));
    json_object_set_new(slack->status, "bot_user", json_text(api ? api->bot_name : NULL));
}

static void report_socket(void *slack, const GError *problem)
{
    set_state(slack, problem ? "connecting" : "connected", problem);
}

static void wake(void *data)
{
    Slack *slack = data;
    work_queue_add(slack->queue, SUPERVISE);
}

static Wait new_session_wait(Slack *slack)
{
    HOLD(&slack->lock);
    cancel_unref(slack->session_over);
    slack->session_over = cancel_new();
    if (slack->stopping)
        cancel_trigger(slack->session_over, NULL);
    return wait_forever(slack->session_over);
}

/* Close the session even if this fails. */
static bool open_session(Slack *slack, GError **error)
{
    Chat *chat = slack->chat;
    Session *session = &slack->session;
    SlackApi *api = session->api = slack_api_new(chat->config, chat->connections, new_session_wait(slack), error);
    if (!api || !slack_api_identify(api, error))
        return false;
    api->on_rejected = wake;
    api->on_rejected_data = slack;
    set_identity(slack, api);
    g_autoptr(GError) lacking = NULL;
    if (!slack_check_scopes(api, &lacking))
        log_warn("%s. %s", lacking->message, error_next_step(lacking));
    session->notices = outage_notices_start(chat->store, api, error);
    session->inbox = session->notices ? inbox_start(chat, api, session->notices, error) : NULL;
    session->catch_up = session->inbox ? catch_up_start(chat->store, api, session->inbox, error) : NULL;
    if (!session->catch_up || !outbox_start(slack->outbox, api, error))
        return false;
    session->client =
        socket_client_new(&(SocketClientOptions){api, session->inbox, session->catch_up, report_socket, wake, slack});
    return true;
}

static void close_session(Slack *slack)
{
    Session *session = &slack->session;
    cancel_trigger(slack->session_over, NULL);
    socket_client_free(session->client);
    outbox_stop(slack->outbox);
    catch_up_stop(session->catch_up);
    inbox_stop(session->inbox);
    outage_notices_stop(session->notices);
    slack_api_free(session->api);
    *session = (Session){0};
    set_identity(slack, NULL);
}

static void pause_after(Slack *slack, const GError *problem)
{
    g_autoptr(Secret) token = connection_get(slack->chat->connections, "SLACK_BOT_TOKEN");
    bool unset = error_is(problem, ERROR_NOT_CONFIGURED);
    bool passing = slack_may_retry(problem) && !unset && !error_is(problem, ERROR_BAD_CREDENTIALS);
    set_state(slack, passing ? "connecting" : unset && !token ? "not_configured" : "failed", problem);
    slack->pause = wait_seconds(passing ? retry_pause(slack->chat->config, ++slack->failures) : FAILED_PAUSE_S, NULL);
}

static void follow_connections(Slack *slack)
{
    unsigned version = connections_version(slack->chat->connections);
    if (version == slack->version)
        return;
    slack->version = version;
    slack->pause = wait_seconds(0, NULL);
    if (slack->session.api && !slack_api_is_current(slack->session.api)) {
        close_session(slack);
        set_state(slack, "connecting", NULL);
        slack->failures = 0;
    }
}

/* While the store is out it runs every OUTAGE_CHECK_S, since only a try at writing shows that an outage is over. */
static double supervise(void *data, const WorkItem *item)
{
    Slack *slack = data;
    follow_connections(slack);
    double again_s = wait_remaining_ms(slack->pause) / 1000.0;
    if (again_s > 0)
        return again_s;
    g_autoptr(GError) error = NULL;
    if ((slack->session.client || open_session(slack, &error)) &&
        socket_client_step(slack->session.client, &again_s, &error))
        return outage_notices_check(slack->session.notices) ? MIN(again_s, OUTAGE_CHECK_S) : again_s;
    close_session(slack);
    if (!cancel_is_triggered(item->cancel) && !error_is(error, ERROR_STOPPED))
        pause_after(slack, error);
    return 0;
}

Slack *slack_start(Chat *chat, GError **error)
{
    Slack *slack = g_new(Slack, 1);
    *slack = (Slack){.chat = chat,
                     .outbox = outbox_new(chat->store, chat->config, chat->conversations),
                     .queue = slack_queue_new(chat->config, supervise, slack),
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .session_over = cancel_new(),
                     .status = json_pack("{ss sn sn sn}", "state", "connecting", "problem", "team", "bot_user")};
    connections_watch(chat->connections, wake, slack);
    store_watch_outages(chat->store, wake, slack);
    wake(slack);
    if (!work_queue_start(slack->queue, error))
        g_clear_pointer(&slack, slack_stop);
    return slack;
}

static void interrupt(Slack *slack)
{
    HOLD(&slack->lock);
    slack->stopping = true;
    cancel_trigger(slack->session_over, NULL);
}

void slack_stop(Slack *slack)
{
    if (!slack)
        return;
    connections_watch(slack->chat->connections, NULL, NULL);
    store_watch_outages(slack->chat->store, NULL, NULL);
    interrupt(slack);
    work_queue_stop(slack->queue, NULL);
    close_session(slack);
    work_queue_free(slack->queue);
    outbox_free(slack->outbox);
    cancel_unref(slack->session_over);
    json_decref(slack->status);
    g_free(slack);
}

json_t *slack_status(Slack *slack)
{
    HOLD(&slack->lock);
    return json_deep_copy(slack->status);
}
