#include "bot/chat/slack/socket.h"

#include <inttypes.h>
#include <libwebsockets.h>
#include <openssl/ssl.h>
#include <openssl/x509.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/http/url.h"
#include "base/json.h"
#include "base/json_escapes.h"
#include "base/log.h"
#include "base/network_env.h"
#include "base/task.h"
#include "bot/chat/slack/resolve.h"
#include "bot/chat/slack/tunnel.h"

enum { MAX_MESSAGE_BYTES = 8 << 20, PINGS_PER_IDLE = 3, ADDRESS_S = 10, MAX_DESCRIPTORS = 16 };

/* One try at connecting. It borrows from slack_socket_open, and is used only before the socket is settled. */
typedef struct {
    const Url *url;
    const Proxy *proxy;  /* optional */
    const char *address; /* of the proxy, if there is one */
    Wait wait;
} Route;

struct SlackSocket {
    SocketOptions options;
    struct lws_context *context;
    Task *task;
    Cancel *settled; /* at the hello, or when it fails before one */
    Cancel *spent;
    atomic_bool established, greeted, ended, closing;
    int64_t count;

    /* Only the socket's thread uses the rest. */
    Route route;
    GString *incoming;
    GQueue acknowledgements;
    int64_t heard_us;
    bool ping_due;
};

/* Returns what tells libwebsockets to close the connection. */
G_GNUC_PRINTF(3, 4) static int spend(SlackSocket *socket, ErrorCode code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autoptr(GError) reason = NULL;
    fail(&reason, code, "%s", text);
    if (code == ERROR_NOT_CONFIGURED)
        fail_next_step(&reason, "Switch Socket Mode on in the app's settings at https://api.slack.com/apps.");
    if (code != ERROR_STOPPED)
        socket->ended = true;
    cancel_trigger(socket->spent, reason);
    cancel_trigger(socket->settled, NULL);
    socket->options.on_spent(socket->options.data);
    return -1;
}

static int on_disconnect(SlackSocket *socket, const char *reason)
{
    if (g_str_equal(reason, "link_disabled"))
        return spend(socket, ERROR_NOT_CONFIGURED, "Socket Mode is switched off for the Slack app");
    if (!g_str_equal(reason, "warning") && !g_str_equal(reason, "refresh_requested"))
        return spend(socket, ERROR_UNAVAILABLE, "Slack ended the connection (%.60s)", reason);
    spend(socket, ERROR_STOPPED, "Slack asked for a fresh connection");
    return 0;
}

static int on_message(SlackSocket *socket, struct lws *wsi, const json_t *message)
{
    const char *type = json_get_text(message, "type", "");
    const char *envelope = json_get_text(message, "envelope_id", NULL);
    if (g_str_equal(type, "disconnect"))
        return on_disconnect(socket, json_get_text(message, "reason", ""));
    if (g_str_equal(type, "hello") && !socket->greeted) {
        socket->count = json_get_int(message, "num_connections", 1);
        socket->greeted = true;
        cancel_trigger(socket->settled, NULL);
    } else if (envelope && socket->options.receive(socket->options.data, message)) {
        json_auto_t *acknowledgement = json_pack("{ss}", "envelope_id", envelope);
        g_queue_push_tail(&socket->acknowledgements, json_format(acknowledgement));
        lws_callback_on_writable(wsi);
    }
    return 0;
}

static int on_fragment(SlackSocket *socket, struct lws *wsi, const char *bytes, size_t size)
{
    if (socket->incoming->len + size > MAX_MESSAGE_BYTES)
        return spend(socket, ERROR_UNAVAILABLE, "Slack sent a message of over %d MiB", MAX_MESSAGE_BYTES >> 20);
    g_string_append_len(socket->incoming, bytes, (gssize)size);
    int result = 0;
    if (lws_is_final_fragment(wsi) && lws_remaining_packet_payload(wsi) == 0) {
        g_autoptr(GError) error = NULL;
        json_auto_t *message = json_parse_foreign(socket->incoming->str, socket->incoming->len, &error);
        if (error_is(error, ERROR_TOO_LARGE))
            log_warn("an event from Slack is not acknowledged: it is %s", error->message);
        g_string_truncate(socket->incoming, 0);
        result = lws_frame_is_binary(wsi) ? 0 : on_message(socket, wsi, message);
    }
    socket->heard_us = g_get_monotonic_time();
    return result;
}

static int on_writable(SlackSocket *socket, struct lws *wsi)
{
    g_autofree char *text = g_queue_pop_head(&socket->acknowledgements);
    if (!text && !socket->ping_due)
        return 0;
    size_t size = text ? strlen(text) : 0;
    g_autofree unsigned char *frame = g_malloc(LWS_PRE + size + 1);
    memcpy(frame + LWS_PRE, text ? text : "", size + 1);
    if (lws_write(wsi, frame + LWS_PRE, size, text ? LWS_WRITE_TEXT : LWS_WRITE_PING) < 0)
        return spend(socket, ERROR_UNAVAILABLE, "the connection to Slack broke");
    socket->ping_due = socket->ping_due && text;
    lws_callback_on_writable(wsi);
    return 0;
}

static int on_timer(SlackSocket *socket, struct lws *wsi)
{
    int64_t idle_us = socket->options.idle_s * G_USEC_PER_SEC;
    if (g_get_monotonic_time() - socket->heard_us >= idle_us)
        return spend(socket, ERROR_TIMED_OUT, "Slack was silent for %" PRId64 " s", socket->options.idle_s);
    socket->ping_due = true;
    lws_callback_on_writable(wsi);
    lws_set_timer_usecs(wsi, idle_us / PINGS_PER_IDLE);
    return 0;
}

/* The start of the handshake is the one moment at which the connection is made and nothing has been sent on it. */
static void on_tls_state(const SSL *ssl, int state, int result G_GNUC_UNUSED)
{
    SlackSocket *socket = SSL_CTX_get_app_data(SSL_get_SSL_CTX(ssl));
    Route *route = &socket->route;
    g_autoptr(GError) error = NULL;
    if (!(state & SSL_CB_HANDSHAKE_START) || !route->proxy ||
        tunnel_open(SSL_get_fd(ssl), g_steal_pointer(&route->proxy), route->url, route->wait, &error))
        return;
    spend(socket, ERROR_UNAVAILABLE, "%s", error->message);
    shutdown(SSL_get_fd(ssl), SHUT_RDWR);
}

static int on_event(struct lws *wsi, enum lws_callback_reasons reason, void *user, void *in, size_t size)
{
    if (!wsi)
        return 0;
    SlackSocket *socket = lws_context_user(lws_get_context(wsi));
    switch (reason) {
    case LWS_CALLBACK_OPENSSL_LOAD_EXTRA_CLIENT_VERIFY_CERTS: /* `user` is the new SSL_CTX. */
        SSL_CTX_set_app_data(user, socket);
        SSL_CTX_set_info_callback(user, on_tls_state);
        return 0;
    case LWS_CALLBACK_OPENSSL_PERFORM_SERVER_CERT_VERIFICATION: /* `size` is OpenSSL's verdict; only add the cause. */
        return size ? 0
                    : spend(socket, ERROR_UNAVAILABLE, "its certificate is not trusted (%s)",
                            X509_verify_cert_error_string(X509_STORE_CTX_get_error(user)));
    case LWS_CALLBACK_CLIENT_ESTABLISHED:
        socket->established = true;
        socket->heard_us = g_get_monotonic_time();
        return on_timer(socket, wsi);
    case LWS_CALLBACK_CLIENT_RECEIVE:
        return on_fragment(socket, wsi, in, size);
    case LWS_CALLBACK_CLIENT_RECEIVE_PONG:
        socket->heard_us = g_get_monotonic_time();
        return 0;
    case LWS_CALLBACK_CLIENT_WRITEABLE:
        return on_writable(socket, wsi);
    case LWS_CALLBACK_TIMER:
        return on_timer(socket, wsi);
    case LWS_CALLBACK_CLIENT_CONNECTION_ERROR:
        return spend(socket, ERROR_UNAVAILABLE, "%.200s", in ? (const char *)in : "it could not be reached");
    case LWS_CALLBACK_WS_PEER_INITIATED_CLOSE: /* Slack may leave TCP open afterwards, so do not wait for that. */
    case LWS_CALLBACK_CLIENT_CLOSED:
        return spend(socket, ERROR_UNAVAILABLE, "Slack closed the connection");
    default:
        return 0;
    }
}

static void serve(void *data)
{
    SlackSocket *socket = data;
    while (!socket->closing && !socket->ended)
        if (lws_service(socket->context, 0) < 0)
            break;
    spend(socket, ERROR_UNAVAILABLE, "the connection to Slack ended");
}

static void silence_library(void)
{
    /* Its lines could repeat the URL, which is a credential. */
    lws_set_log_level(0, NULL);
}

static SlackSocket *socket_new(Route route, const SocketOptions *options)
{
    static const struct lws_protocols protocols[] = {{.name = "slack", .callback = on_event}, {0}};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, silence_library);
    SlackSocket *socket = g_new(SlackSocket, 1);
    *socket = (SlackSocket){.options = *options,
                            .route = route,
                            .settled = cancel_new(),
                            .spent = cancel_new(),
                            .incoming = g_string_new("")};
    struct lws_context_creation_info info = {
        .port = CONTEXT_PORT_NO_LISTEN,
        .protocols = protocols,
        .user = socket,
        .options = route.url->secure ? LWS_SERVER_OPTION_DO_SSL_GLOBAL_INIT : 0,
        .client_ssl_ca_filepath = network_env_get(NETWORK_CA_FILE),
        .http_proxy_address = "", /* NULL would mean $http_proxy */
        .fd_limit_per_thread = MAX_DESCRIPTORS,
        .max_http_header_data = 16384,
        .uid = -1,
        .gid = -1,
    };
    socket->context = lws_create_context(&info);
    return socket;
}

static bool connect_to(SlackSocket *socket, Route route, GError **error)
{
    const Url *url = route.url;
    /* The certificate is checked against `host`, whatever address is dialled. */
    const char *authority = strstr(url->origin, "://") + 3;
    struct lws_client_connect_info info = {.context = socket->context,
                                           .address = route.address,
                                           .port = route.proxy ? route.proxy->port : url->port,
                                           .path = url->path,
                                           .host = url->secure && url->port == 443 ? url->host : authority,
                                           .ssl_connection = url->secure ? LCCSCF_USE_SSL : 0,
                                           .alpn = "http/1.1"};
    if (!socket->context)
        return fail(error, ERROR_FAILED, "libwebsockets could not start; check SSL_CERT_FILE if it is set");
    if (!lws_client_connect_via_info(&info))
        spend(socket, ERROR_UNAVAILABLE, "it could not be reached");
    else if (!(socket->task = task_start(serve, socket, error)))
        return false;
    if (!wait_fd(cancel_fd(socket->settled), POLLIN, route.wait, error))
        return false;
    return socket->greeted || wait_check(wait_forever(socket->spent), error);
}

SlackSocket *slack_socket_open(const char *location, const SocketOptions *options, Wait wait, GError **error)
{
    g_autoptr(Url) url = url_parse_safe(location, error);
    if (!url)
        return NULL;
    g_autoptr(Proxy) proxy = NULL;
    if (url_proxy(url) && !(proxy = proxy_parse(url_proxy(url), NULL, error)))
        return or_null(fail_next_step(error, "The operator can correct https_proxy and restart Thimble."));
    g_auto(GStrv) addresses = resolve_host(proxy ? proxy->host : url->host, wait, error);
    if (!addresses)
        return NULL;
    g_autoptr(GError) problem = NULL;
    for (char **address = addresses; *address; address++) {
        Route route = {url, proxy, *address, wait_within(wait, ADDRESS_S)};
        g_autoptr(SlackSocket) socket = socket_new(route, options);
        g_clear_error(&problem);
        if (connect_to(socket, route, &problem))
            return g_steal_pointer(&socket);
        /* The URL's ticket is used up once any address has taken it. */
        if (socket->established || !wait_check(wait, NULL))
            break;
    }
    if (!problem)
        fail(&problem, ERROR_UNAVAILABLE, "it has no address");
    fail_take(error, &problem);
    return or_null(fail_prefix(error, "connecting to %s", url->origin));
}

void slack_socket_close(SlackSocket *socket)
{
    if (!socket)
        return;
    socket->closing = true;
    if (socket->context) {
        lws_cancel_service(socket->context);
        task_join(socket->task);
        lws_context_destroy(socket->context);
    }
    g_queue_clear_full(&socket->acknowledgements, g_free);
    g_string_free(socket->incoming, TRUE);
    cancel_unref(socket->settled);
    cancel_unref(socket->spent);
    g_free(socket);
}

int64_t slack_socket_count(const SlackSocket *socket)
{
    return socket->count;
}

Cancel *slack_socket_spent(const SlackSocket *socket)
{
    return socket->spent;
}

bool slack_socket_is_open(const SlackSocket *socket)
{
    return socket && !socket->ended;
}
