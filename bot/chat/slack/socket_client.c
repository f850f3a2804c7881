#include "bot/chat/slack/socket_client.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/chat/slack/retry.h"
#include "bot/chat/slack/socket.h"
#include "bot/config/settings.h"

enum { CONNECT_S = 30, OVERLAP_S = 15, UPKEEP_S = 60, STEADY_PAUSES = 10 };

struct SocketClient {
    SocketClientOptions options;
    SlackSocket *current;
    SlackSocket *previous; /* still read while Slack winds it down: a click sent there is never sent again */
    bool connected;        /* `current` needs no replacing, as far as is known */
    unsigned failures;
    Wait pause;   /* before the next attempt to connect */
    Wait overlap; /* until `previous` is closed */
    Wait steady;  /* until earlier failures no longer count */
    Wait upkeep;
};

Secret *slack_socket_url(SlackApi *api, GError **error)
{
    json_auto_t *reply = slack_call_take(api, "apps.connections.open", json_object(), PRIORITY_URGENT, error);
    return reply ? g_strdup(json_require_text(reply, "url", error)) : NULL;
}

static bool receive(void *data, const json_t *envelope)
{
    const SocketClientOptions *options = data;
    g_autoptr(GError) error = NULL;
    if (inbox_add_envelope(options->inbox, envelope, &error))
        return true;
    log_error("an event from Slack could not be stored, so it is not acknowledged: %s", error->message);
    /* Slack gives up retrying within minutes. */
    inbox_note_gap(options->inbox);
    catch_up_request(options->catch_up);
    return false;
}

static void on_spent(void *data)
{
    const SocketClientOptions *options = data;
    options->wake(options->data);
}

static bool replace_socket(SocketClient *client, GError **error)
{
    SlackApi *api = client->options.api;
    SocketOptions options = {receive, on_spent, &client->options, setting_number(api->config, SETTING_slack_idle_s)};
    if (!slack_socket_is_open(client->current))
        inbox_note_gap(client->options.inbox);
    g_autoptr(Secret) url = slack_socket_url(api, error);
    SlackSocket *fresh = url ? slack_socket_open(url, &options, wait_within(api->wait, CONNECT_S), error) : NULL;
    if (!fresh)
        return false;
    int64_t ours = 1 + (client->current != NULL) + (client->previous != NULL);
    if (slack_socket_count(fresh) > ours)
        log_warn("the Slack app has %" PRId64
                 " connections; if another Thimble shares it, each gets only some messages",
                 slack_socket_count(fresh));
    if (!slack_socket_is_open(client->current))
        catch_up_request(client->options.catch_up);
    slack_socket_close(client->previous);
    client->previous = client->current;
    client->current = fresh;
    client->connected = true;
    /* Sockets that open and then drop are replaced after a short pause, however often. */
    client->failures = MIN(client->failures, 1);
    client->overlap = wait_seconds(OVERLAP_S, NULL);
    client->steady = wait_seconds(STEADY_PAUSES * retry_pause(api->config, 1), NULL);
    client->upkeep = wait_seconds(UPKEEP_S, NULL);
    client->options.report(client->options.data, NULL);
    return true;
}

static double seconds_left(Wait wait)
{
    return wait_remaining_ms(wait) / 1000.0;
}

/* Fails, with the reason, once the socket needs replacing. */
static bool maintain(SocketClient *client, double *again_s, GError **error)
{
    if (!wait_check(client->steady, NULL))
        client->failures = 0;
    client->connected = wait_check(wait_forever(slack_socket_spent(client->current)), error);
    if (!client->connected)
        return false;
    if (!slack_socket_is_open(client->previous) || !wait_check(client->overlap, NULL))
        g_clear_pointer(&client->previous, slack_socket_close);
    if (!wait_check(client->upkeep, NULL)) {
        catch_up_note_listening(client->options.catch_up);
        inbox_prune(client->options.inbox);
        client->upkeep = wait_seconds(UPKEEP_S, NULL);
    }
    *again_s = seconds_left(client->previous ? client->overlap : client->upkeep);
    return true;
}

bool socket_client_step(SocketClient *client, double *again_s, GError **error)
{
    SlackApi *api = client->options.api;
    if (!wait_check(wait_forever(api->rejected), error))
        return false;
    *again_s = seconds_left(client->pause);
    if (*again_s > 0)
        return true;
    g_autoptr(GError) problem = NULL;
    if ((client->connected || replace_socket(client, &problem)) && maintain(client, again_s, &problem))
        return true;
    if (error_is(problem, ERROR_BAD_CREDENTIALS) || error_is(problem, ERROR_NOT_CONFIGURED))
        return fail_take(error, &problem);
    if (error_is(problem, ERROR_STOPPED) || !wait_check(api->wait, NULL))
        return true;
    client->options.report(client->options.data, problem);
    if (!slack_socket_is_open(client->current))
        g_clear_pointer(&client->current, slack_socket_close);
    /* The first loss after a steady spell is mended at once. */
    if (client->failures++ > 0)
        client->pause = wait_seconds(retry_pause(api->config, client->failures - 1), NULL);
    return true;
}

SocketClient *socket_client_new(const SocketClientOptions *options)
{
    return g_memdup2(&(SocketClient){.options = *options}, sizeof(SocketClient));
}

void socket_client_free(SocketClient *client)
{
    if (!client)
        return;
    slack_socket_close(client->previous);
    slack_socket_close(client->current);
    g_free(client);
}
