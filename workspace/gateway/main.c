/* thimble-gateway: one workspace's name server and its only way out. See handover.h for how it is started. */
#include <errno.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/confine/confine.h"
#include "base/frame.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "workspace/gateway/handover.h"
#include "workspace/gateway/listeners.h"
#include "workspace/gateway/poller.h"
#include "workspace/gateway/tunnel.h"
#include "workspace/protocol/message.h"

enum { FRAME_SECONDS = 60, SPARE_DESCRIPTORS = 128 };

static Gateway gateway;
static bool host_is_gone;

static json_t *receive(GError **error)
{
    g_autoptr(GBytes) bytes = NULL;
    return frame_receive(GATEWAY_FD_CONTROL, 0, &bytes, wait_seconds(FRAME_SECONDS, NULL), error);
}

static json_t *replace_hosts(const json_t *args, GError **error)
{
    bool ok = allowlist_replace(&gateway.allowed, json_object_get(args, "hosts"), error);
    tunnels_enforce_list();
    listeners_follow_list();
    return ok ? json_object() : NULL;
}

static json_t *take_blocked(void)
{
    listeners_catch_up();
    tunnels_catch_up();
    json_t *result = json_pack("{s:o}", "blocked", gateway.blocked);
    gateway.blocked = json_array();
    return result;
}

static json_t *perform(const char *op, const json_t *args, GError **error)
{
    if (g_str_equal(op, "network.allow"))
        return replace_hosts(args, error);
    if (g_str_equal(op, "network.blocked"))
        return take_blocked();
    return or_null(fail(error, ERROR_INVALID, "the gateway has no operation '%.64s'", op));
}

static void on_request(void *data G_GNUC_UNUSED)
{
    json_auto_t *request = receive(NULL);
    if (!request) {
        host_is_gone = true;
        return;
    }
    g_autoptr(GError) error = NULL;
    const char *op = json_require_text(request, "op", &error);
    json_t *result = op ? perform(op, json_object_get(request, "args"), &error) : NULL;
    json_auto_t *reply = json_pack("{s:o}", result ? "result" : "error", result ? result : error_to_json(error));
    host_is_gone = !frame_send(GATEWAY_FD_CONTROL, reply, NULL, wait_seconds(FRAME_SECONDS, NULL), NULL);
}

typedef struct {
    json_t *hosts;
    const char *proxy, *no_proxy;
} Settings;

static const Field settings_fields[] = {
    FIELD(Settings, hosts, ARRAY, REQUIRED),
    FIELD(Settings, proxy, TEXT, NULLABLE),
    FIELD(Settings, no_proxy, TEXT, NULLABLE),
    {0},
};

static bool read_settings(GError **error)
{
    json_auto_t *message = receive(error);
    Settings settings = {0};
    if (!message || !message_parse(message, settings_fields, &settings, error))
        return false;
    gateway.blocked = json_array();
    if (!text_is_empty(settings.proxy))
        gateway.proxy = proxy_parse(settings.proxy, settings.no_proxy, &gateway.proxy_fault);
    g_autoptr(GError) fault = NULL;
    if (!allowlist_replace(&gateway.allowed, settings.hosts, &fault))
        log_warn("leaving out an allowed host: %s", fault->message);
    return true;
}

/* Each tunnel takes two descriptors. Staying below the limit means that accept never fails for want of one. */
static bool make_room_for_tunnels(unsigned *count, GError **error)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) < 0)
        return fail_errno(error, errno, "reading the limit on descriptors");
    files.rlim_cur = MIN(files.rlim_max, 2 * TUNNEL_MAX_COUNT + SPARE_DESCRIPTORS);
    *count = (unsigned)(MAX(files.rlim_cur, SPARE_DESCRIPTORS) - SPARE_DESCRIPTORS) / 2;
    return setrlimit(RLIMIT_NOFILE, &files) == 0 || fail_errno(error, errno, "raising the limit on descriptors");
}

static bool start(GError **error)
{
    static Watch control = {GATEWAY_FD_CONTROL, on_request, NULL};
    const Confinement confinement = {.abilities = CONFINE_NETWORK | CONFINE_LISTEN | CONFINE_THREADS};
    unsigned tunnel_count = 0;
    return make_room_for_tunnels(&tunnel_count, error) && confine_self(&confinement, error) && read_settings(error) &&
           poller_open(error) && tunnels_open(tunnel_count, error) &&
           listeners_open(&gateway, GATEWAY_FD_LAUNCHER, error) && poller_add(&control, EPOLLIN, error);
}

int main(void)
{
    log_set_program("gateway");
    /* Each look-up thread would otherwise get a heap of its own. */
    mallopt(M_ARENA_MAX, 1);
    g_autoptr(GError) error = NULL;
    if (!start(&error)) {
        /* A launcher that failed has said why. */
        if (!error_is(error, ERROR_STOPPED))
            log_error("starting the gateway: %s", error->message);
        return 1;
    }
    close(GATEWAY_FD_LAUNCHER);
    malloc_trim(0);
    while (!host_is_gone)
        poller_step(tunnels_check_deadlines());
    return 0;
}
