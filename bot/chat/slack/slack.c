/* Runs one session with Slack after another: a new one begins when the tokens change or the last one failed. */
#include "bot/chat/slack/slack.h"

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/task.h"
#include "bot/chat/slack/link.h"
#include "bot/chat/slack/outbox.h"
#include "bot/chat/slack/retry.h"
#include "bot/chat/slack/setup.h"
#include "bot/config/connections.h"

/* Only the operator can mend a refused token or a disabled socket, so those are tried again very seldom. */
enum { FAILED_PAUSE_S = 600 };

struct Slack {
    Chat *chat;
    Outbox *outbox;
    Task *task;
    Cancel *stopping;

    pthread_mutex_t lock;
    Cancel *session;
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

static void report_link(void *slack, const GError *problem)
{
    set_state(slack, problem ? "connecting" : "connected", problem);
}

static Cancel *begin_session(Slack *slack)
{
    HOLD(&slack->lock);
    cancel_unref(slack->session);
    slack->session = cancel_new();
    if (cancel_is_triggered(slack->stopping))
        cancel_trigger(slack->session, NULL);
    return slack->session;
}

static bool run_session(Slack *slack, GError **error)
{
    Cancel *session = begin_session(slack);
    g_autoptr(SlackApi) api = slack_api_new(slack->chat, wait_forever(session), error);
    if (!api || !slack_api_identify(api, error))
        return false;
    set_identity(slack, api);
    g_autoptr(GError) lacking = NULL;
    if (!slack_check_scopes(api, &lacking))
        log_warn("%s. %s", lacking->message, error_next_step(lacking));
    g_autoptr(Inbox) inbox = inbox_start(slack->chat, api, error);
    g_autoptr(CatchUp) catch_up = inbox ? catch_up_start(api, inbox, error) : NULL;
    bool ok = catch_up && outbox_start(slack->outbox, api, error) &&
              link_run(&(Link){api, inbox, catch_up, report_link, slack}, error);
    cancel_trigger(session, NULL);
    outbox_stop(slack->outbox);
    set_identity(slack, NULL);
    return ok;
}

static void pause_unless_reconfigured(Slack *slack, unsigned version, double seconds)
{
    Wait pause = wait_seconds(seconds, slack->stopping);
    while (connections_version(slack->chat->connections) == version)
        if (!wait_sleep(1, pause, NULL))
            return;
}

static void supervise(void *data)
{
    Slack *slack = data;
    for (unsigned failures = 0; !cancel_is_triggered(slack->stopping);) {
        unsigned version = connections_version(slack->chat->connections);
        g_autoptr(GError) error = NULL;
        if (run_session(slack, &error) || cancel_is_triggered(slack->stopping)) {
            set_state(slack, "connecting", NULL);
            failures = 0;
            continue;
        }
        g_autoptr(Secret) token = connection_get(slack->chat->connections, "SLACK_BOT_TOKEN");
        bool unset = error_is(error, ERROR_NOT_CONFIGURED);
        bool passing = slack_may_retry(error) && !unset && !error_is(error, ERROR_BAD_CREDENTIALS);
        set_state(slack, passing ? "connecting" : unset && !token ? "not_configured" : "failed", error);
        pause_unless_reconfigured(slack, version,
                                  passing ? retry_pause(slack->chat->config, ++failures) : FAILED_PAUSE_S);
    }
}

Slack *slack_start(Chat *chat, GError **error)
{
    Slack *slack = g_new(Slack, 1);
    *slack = (Slack){.chat = chat,
                     .outbox = outbox_new(chat),
                     .stopping = cancel_new(),
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .session = cancel_new(),
                     .status = json_pack("{ss sn sn sn}", "state", "connecting", "problem", "team", "bot_user")};
    slack->task = task_start(supervise, slack, error);
    if (!slack->task)
        g_clear_pointer(&slack, slack_stop);
    return slack;
}

static void interrupt(Slack *slack)
{
    HOLD(&slack->lock);
    cancel_trigger(slack->stopping, NULL);
    cancel_trigger(slack->session, NULL);
}

void slack_stop(Slack *slack)
{
    if (!slack)
        return;
    interrupt(slack);
    task_join(slack->task);
    outbox_free(slack->outbox);
    cancel_unref(slack->stopping);
    cancel_unref(slack->session);
    json_decref(slack->status);
    g_free(slack);
}

json_t *slack_status(Slack *slack)
{
    HOLD(&slack->lock);
    return json_deep_copy(slack->status);
}
