#include "workspace/cluster/bus.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "workspace/cluster/handshake.h"

enum {
    CONNECT_TIMEOUT_MS = 4000,
    RECONNECT_PAUSE_MS = 250,
    PING_EVERY_MS = 2000,
    MAX_PINGS_UNANSWERED = 3,
    WRITE_TIMEOUT_MS = 10000,
    API_TIMEOUT_MS = 4000,
    MAX_BYTES_WHILE_AWAY = 1 << 20,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(natsOptions, natsOptions_Destroy)

bool bus_succeeded(natsStatus status, const char *doing, GError **error)
{
    if (status == NATS_OK)
        return true;
    natsStatus last = NATS_OK;
    const char *detail = nats_GetLastError(&last);
    /* It begins with a place in libnats's source. */
    const char *words = detail && last == status ? strstr(detail, "): ") : NULL;
    const char *cause = words ? words + strlen("): ") : natsStatus_GetText(status);
    if (status == NATS_CONNECTION_AUTH_FAILED)
        return fail(error, ERROR_BAD_CREDENTIALS,
                    "%s: the server refused the user or the password" NEXT_STEP
                    "Check THIMBLE_NATS_USER and THIMBLE_NATS_PASSWORD, and that NATS was restarted.",
                    doing);
    fail(error, ERROR_UNAVAILABLE, "%s: %s", doing, cause);
    if (status == NATS_SSL_ERROR)
        return fail_next_step(error, "Check THIMBLE_NATS_CA_FILE, and that the certificate names the URL's host.");
    return fail_next_step(error, "Check that the servers of THIMBLE_NATS_URL run, set up as in docs/hosts.md.");
}

static void on_disconnected(natsConnection *connection, void *data G_GNUC_UNUSED)
{
    if (!natsConnection_IsClosed(connection))
        log_warn("the connection to NATS was lost; reconnecting");
}

static void on_reconnected(natsConnection *connection G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    log_info("reconnected to NATS");
}

static void on_error(natsConnection *connection G_GNUC_UNUSED, natsSubscription *subscription G_GNUC_UNUSED,
                     natsStatus status, void *data G_GNUC_UNUSED)
{
    log_warn("NATS reports: %s", natsStatus_GetText(status));
}

static bool set_options(natsOptions *options, const Endpoint *endpoint, GError **error)
{
    const natsStatus statuses[] = {
        natsOptions_SetServers(options, (const char **)endpoint->urls, (int)g_strv_length(endpoint->urls)),
        /* A server that another one names has not passed the rule about TLS. */
        natsOptions_SetIgnoreDiscoveredServers(options, true),
        natsOptions_SetSecure(options, endpoint->tls),
        natsOptions_SetUserInfo(options, endpoint->user, endpoint->password),
        natsOptions_SetName(options, "thimble " THIMBLE_VERSION),
        natsOptions_SetTimeout(options, CONNECT_TIMEOUT_MS),
        natsOptions_SetMaxReconnect(options, INT32_MAX),
        natsOptions_SetReconnectWait(options, RECONNECT_PAUSE_MS),
        natsOptions_SetReconnectBufSize(options, MAX_BYTES_WHILE_AWAY),
        natsOptions_SetFailRequestsOnDisconnect(options, true),
        natsOptions_SetPingInterval(options, PING_EVERY_MS),
        natsOptions_SetMaxPingsOut(options, MAX_PINGS_UNANSWERED),
        natsOptions_SetWriteDeadline(options, WRITE_TIMEOUT_MS),
        natsOptions_SetSendAsap(options, true),
        natsOptions_SetDisconnectedCB(options, on_disconnected, NULL),
        natsOptions_SetReconnectedCB(options, on_reconnected, NULL),
        natsOptions_SetErrorHandler(options, on_error, NULL),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(statuses); i++)
        if (!bus_succeeded(statuses[i], "preparing to connect to NATS", error))
            return false;
    return !endpoint->tls || !endpoint->ca_file ||
           bus_succeeded(natsOptions_LoadCATrustedCertificates(options, endpoint->ca_file),
                         "reading THIMBLE_NATS_CA_FILE", error);
}

static bool open_connection(Bus *bus, const Endpoint *endpoint, GError **error)
{
    g_autoptr(natsOptions) options = NULL;
    handshake_limit_begin();
    bool is_ready =
        bus_succeeded(natsOptions_Create(&options), "starting libnats", error) && set_options(options, endpoint, error);
    natsStatus status = is_ready ? natsConnection_Connect(&bus->connection, options) : NATS_ERR;
    if (handshake_limit_end() && (status == NATS_SSL_ERROR || status == NATS_TIMEOUT))
        return fail(error, ERROR_UNAVAILABLE,
                    "connecting to NATS: the server was silent for %d s during the TLS handshake" NEXT_STEP
                    "Check that the servers of THIMBLE_NATS_URL run, and restart one that has frozen.",
                    HANDSHAKE_TIMEOUT_S);
    return is_ready && bus_succeeded(status, "connecting to NATS", error);
}

Bus *bus_connect(const Endpoint *endpoint, GError **error)
{
    g_autoptr(Bus) bus = g_new0(Bus, 1);
    jsOptions jetstream;
    jsOptions_Init(&jetstream);
    jetstream.Wait = API_TIMEOUT_MS;
    bool connected =
        open_connection(bus, endpoint, error) &&
        bus_succeeded(natsConnection_JetStream(&bus->jetstream, bus->connection, &jetstream), "using JetStream", error);
    return connected ? g_steal_pointer(&bus) : NULL;
}

void bus_free(Bus *bus)
{
    if (!bus)
        return;
    jsCtx_Destroy(bus->jetstream);
    natsConnection_Destroy(bus->connection);
    g_free(bus);
}

bool bus_is_closed(Bus *bus)
{
    return natsConnection_IsClosed(bus->connection);
}

bool bus_check(Bus *bus, GError **error)
{
    return natsConnection_Status(bus->connection) == NATS_CONN_STATUS_CONNECTED ||
           bus_succeeded(NATS_CONNECTION_DISCONNECTED, "reconnecting to NATS", error);
}

natsSubscription *bus_listen(Bus *bus, const char *subject, GError **error)
{
    natsSubscription *subscription = NULL;
    bus_succeeded(natsConnection_SubscribeSync(&subscription, bus->connection, subject), "subscribing", error);
    return subscription;
}

natsMsg *bus_next(natsSubscription *subscription, double seconds)
{
    natsMsg *message = NULL;
    natsSubscription_NextMsg(&message, subscription, (int64_t)(seconds * 1000));
    return message;
}

json_t *bus_json(const natsMsg *message)
{
    int size = message ? natsMsg_GetDataLength(message) : 0;
    return size > 0 ? json_parse(natsMsg_GetData(message), (size_t)size, NULL) : NULL;
}

void bus_acknowledge(Bus *bus, const natsMsg *message)
{
    const char *reply = natsMsg_GetReply(message);
    if (reply && g_str_has_prefix(reply, "$JS.ACK."))
        natsConnection_PublishString(bus->connection, reply, "+ACK");
}

bool bus_store(Bus *bus, const char *subject, const void *data, size_t size, double seconds, GError **error)
{
    jsPubOptions options;
    jsPubOptions_Init(&options);
    options.MaxWait = (int64_t)(seconds * 1000);
    return bus_check(bus, error) &&
           bus_succeeded(js_Publish(NULL, bus->jetstream, subject, data, (int)size, &options, NULL),
                         "writing to JetStream", error);
}

bool bus_store_json(Bus *bus, const char *subject, const json_t *value, double seconds, GError **error)
{
    g_autofree char *text = json_format(value);
    return bus_store(bus, subject, text, strlen(text), seconds, error);
}

void bus_tell_take(Bus *bus, const char *subject, json_t *value)
{
    g_autofree char *text = json_format(value);
    json_decref(value);
    natsConnection_PublishString(bus->connection, subject, text);
}
