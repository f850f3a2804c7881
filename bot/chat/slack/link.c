#include "bot/chat/slack/link.h"

#include <inttypes.h>
#include <poll.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/chat/slack/retry.h"
#include "bot/chat/slack/socket.h"
#include "bot/config/settings.h"

enum { CONNECT_S = 30, OVERLAP_S = 15, CHORES_S = 60, STEADY_PAUSES = 10 };

typedef struct {
    const Link *link;
    SlackSocket *current;
    SlackSocket *previous; /* still read while Slack winds it down: a click sent there is never sent again */
    unsigned failures;
} Sockets;

Secret *link_address(SlackApi *api, GError **error)
{
    json_auto_t *reply = slack_call_take(api, "apps.connections.open", json_object(), PACE_URGENT, error);
    return reply ? g_strdup(json_require_text(reply, "url", error)) : NULL;
}

static bool receive(void *data, const json_t *envelope)
{
    const Link *link = data;
    g_autoptr(GError) error = NULL;
    if (inbox_add_envelope(link->inbox, envelope, &error))
        return true;
    log_error("an event from Slack could not be stored, so it is not acknowledged: %s", error->message);
    /* Slack gives up retrying within minutes. */
    catch_up_request(link->catch_up);
    return false;
}

static bool replace_socket(Sockets *sockets, GError **error)
{
    const Link *link = sockets->link;
    SocketOptions options = {receive, (void *)link, setting_number(link->api->chat->config, SETTING_slack_idle_s)};
    g_autoptr(Secret) url = link_address(link->api, error);
    SlackSocket *fresh = url ? slack_socket_open(url, &options, wait_within(link->api->wait, CONNECT_S), error) : NULL;
    if (!fresh)
        return false;
    int64_t ours = 1 + (sockets->current != NULL) + (sockets->previous != NULL);
    if (slack_socket_count(fresh) > ours)
        log_warn("the Slack app has %" PRId64
                 " connections; if another Thimble shares it, each gets only some messages",
                 slack_socket_count(fresh));
    if (!slack_socket_is_open(sockets->current))
        catch_up_request(link->catch_up);
    slack_socket_close(sockets->previous);
    sockets->previous = sockets->current;
    sockets->current = fresh;
    /* Sockets that open and then drop are replaced after a short pause, however often that happens. */
    sockets->failures = MIN(sockets->failures, 1);
    link->report(link->data, NULL);
    return true;
}

static bool is_wanted(const SlackApi *api)
{
    return wait_check(api->wait, NULL) && slack_api_is_current(api);
}

/* Until the socket is spent or a token refused, which the error says, or until the link is no longer wanted. */
static void watch(Sockets *sockets, GError **error)
{
    const Link *link = sockets->link;
    Cancel *spent = slack_socket_spent(sockets->current);
    Wait overlap = wait_seconds(OVERLAP_S, NULL);
    Wait steady = wait_seconds(STEADY_PAUSES * retry_pause(link->api->chat->config, 1), NULL);
    Wait chores = wait_seconds(CHORES_S, NULL);
    while (is_wanted(link->api) && wait_check(wait_forever(link->api->rejected), error) &&
           wait_check(wait_forever(spent), error)) {
        if (!slack_socket_is_open(sockets->previous) || !wait_check(overlap, NULL))
            g_clear_pointer(&sockets->previous, slack_socket_close);
        if (!wait_check(steady, NULL))
            sockets->failures = 0;
        if (!wait_check(chores, NULL)) {
            catch_up_note_listening(link->catch_up);
            inbox_prune(link->inbox);
            chores = wait_seconds(CHORES_S, NULL);
        }
        wait_fd(cancel_fd(spent), POLLIN, wait_within(link->api->wait, 1), NULL);
    }
}

static bool keep_connected(Sockets *sockets, GError **error)
{
    const Link *link = sockets->link;
    while (is_wanted(link->api)) {
        g_autoptr(GError) problem = NULL;
        if (replace_socket(sockets, &problem))
            watch(sockets, &problem);
        if (!is_wanted(link->api) || !problem)
            continue;
        if (error_is(problem, ERROR_BAD_CREDENTIALS) || error_is(problem, ERROR_NOT_CONFIGURED))
            return fail_take(error, &problem);
        if (error_is(problem, ERROR_STOPPED))
            continue;
        link->report(link->data, problem);
        if (!slack_socket_is_open(sockets->current))
            g_clear_pointer(&sockets->current, slack_socket_close);
        /* The first loss after a steady spell is mended at once. */
        if (sockets->failures++ > 0)
            wait_sleep(retry_pause(link->api->chat->config, sockets->failures - 1), link->api->wait, NULL);
    }
    return true;
}

bool link_run(const Link *link, GError **error)
{
    Sockets sockets = {.link = link};
    bool ok = keep_connected(&sockets, error);
    slack_socket_close(sockets.previous);
    slack_socket_close(sockets.current);
    return ok;
}
