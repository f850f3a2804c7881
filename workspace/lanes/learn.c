#include "workspace/lanes/learn.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "clients.sh.h"
#include "workspace/lanes/settings.h"
#include "workspace/protocol/guest_limits.h"

enum { MAX_ROUNDS = 6, MAX_HOSTS = 16, HTTPS_PORT = 443, TIMEOUT_S = 180, MAX_OUTPUT = 1 << 20, MAX_TAIL = 500 };
enum { STATUS_NO_PROGRAM = 127 };

const char lane_ask_netrc[] = SH_NETRC_ASK;

typedef struct {
    const Lane *lane;
    const LaneSandbox *sandbox;
    const char *registry; /* the lane's main one, or "" */
    json_t *hosts;        /* ["host:port"] */
} Learning;

typedef struct {
    int64_t status;
    const char *output;
} Report;

/* Returns what `report` borrows from. */
static json_t *run_take(const LaneSandbox *sandbox, json_t *command, Report *report, GError **error)
{
    static const Field fields[] = {FIELD(Report, status, AMOUNT, REQUIRED), FIELD(Report, output, TEXT, REQUIRED), {0}};
    json_object_update_new(command, json_pack("{s:{s:s*}, s:i, s:i}", "env", GUEST_PATH_FIRST, sandbox->path_first,
                                              "timeout_s", TIMEOUT_S, "output_limit", MAX_OUTPUT));
    json_auto_t *reply = sandbox->call_take(sandbox->data, "guest.run", command, error);
    if (json_object_get(reply, "refusal"))
        return or_null(fail_from_json(error, json_object_get(reply, "refusal")));
    return reply && message_parse(reply, fields, report, error) ? json_steal(&reply) : NULL;
}

static bool add_host(Learning *learning, const char *host)
{
    return !json_array_has_text(learning->hosts, host) && json_array_size(learning->hosts) < MAX_HOSTS &&
           json_array_append_new(learning->hosts, json_string(host)) == 0;
}

static bool allow_known(const Learning *learning, GError **error)
{
    const LaneSandbox *sandbox = learning->sandbox;
    json_t *allowed = json_array();
    for (size_t i = 0; i < json_array_size(learning->hosts); i++)
        gateway_hosts_add(allowed, json_string_value(json_array_get(learning->hosts, i)));
    for (guint i = 0; i < sandbox->registries->len; i++)
        if (lane_uses(learning->lane, registry_at(sandbox->registries, i)->lane))
            gateway_hosts_add_registry(allowed, registry_at(sandbox->registries, i));
    json_auto_t *done = sandbox->call_take(sandbox->data, "network.allow", json_pack("{s:o}", "hosts", allowed), error);
    return done != NULL;
}

/* A name that was refused in DNS has no port yet. */
static bool add_refused(Learning *learning, const json_t *refusals)
{
    bool any = false;
    for (size_t i = 0; i < json_array_size(refusals); i++) {
        const json_t *refusal = json_array_get(refusals, i);
        const char *name = json_get_text(refusal, "host", "");
        g_autofree char *host = g_strdup_printf("%s:%d", name, (int)json_get_int(refusal, "port", 0) ?: HTTPS_PORT);
        if (g_str_equal(json_get_text(refusal, "code", ""), error_code_name(ERROR_HOST_NOT_ALLOWED)) &&
            strchr(name, '.') && !g_hostname_is_ip_address(name))
            any |= add_host(learning, host);
    }
    return any;
}

static bool fail_download(const Lane *lane, const Report *report, const json_t *refusals, GError **error)
{
    if (report->status == STATUS_NO_PROGRAM)
        return fail(error, ERROR_TOOL_MISSING, "workspaces have no %s", lane->program);
    if (g_regex_match_simple("\\bE40[13]\\b|\\b40[13] (Unauthorized|Forbidden|Client Error)|(got|code:?) 40[13]\\b|"
                             "HTTP/[0-9.]+\" 40[13] |authenticated registries|token rejected",
                             report->output, 0, 0))
        return fail(error, ERROR_BAD_CREDENTIALS,
                    "the registry wants a password, and accepts none that %s has on this machine" NEXT_STEP
                    "Give %s the right one and install again, or add the registry with `thimble registry add`.",
                    lane->program, lane->program);
    size_t length = strlen(report->output);
    g_autofree char *end = g_utf8_make_valid(report->output + length - MIN(length, MAX_TAIL), -1);
    g_autofree char *tail = text_one_line(end, MAX_TAIL + 10);
    return fail(error, ERROR_UNAVAILABLE,
                "%s" NEXT_STEP "Check that %s can download on this machine, then run `thimble sandbox install` again.",
                json_get_text(json_array_get(refusals, 0), "reason", *tail ? tail : "its test download failed"),
                lane->program);
}

static bool download(Learning *learning, const char *body, GError **error)
{
    const LaneSandbox *sandbox = learning->sandbox;
    for (int round = 1;; round++) {
        if (!allow_known(learning, error))
            return false;
        Report report;
        json_t *command =
            json_pack("{s:s+, s:[s]}", "script", SH_ENTER_EMPTY_FOLDER "\n", body, "args", learning->registry);
        json_auto_t *ran = run_take(sandbox, command, &report, error);
        json_auto_t *reply = ran ? sandbox->call_take(sandbox->data, "network.blocked", NULL, error) : NULL;
        if (!reply || report.status == 0)
            return reply != NULL;
        const json_t *refusals = json_object_get(reply, "blocked");
        if (round == MAX_ROUNDS || !add_refused(learning, refusals))
            return fail_download(learning->lane, &report, refusals, error);
    }
}

json_t *lane_learn_hosts(const Lane *lane, const LaneSandbox *sandbox, GError **error)
{
    json_auto_t *hosts = json_array();
    Learning learning = {lane, sandbox, "", hosts};
    for (guint i = 0; i < sandbox->registries->len; i++) {
        const Registry *registry = registry_at(sandbox->registries, i);
        if (!lane_uses(lane, registry->lane) || registry->scope)
            continue;
        g_autofree char *host = registry_host(registry);
        add_host(&learning, host);
        learning.registry = registry->url;
    }
    json_auto_t *written = run_take(sandbox, client_settings_command(sandbox->registries), &(Report){0}, error);
    if (!written || !download(&learning, lane->downloads[0], error))
        return NULL;
    for (size_t i = 1; i < LANE_MAX_DOWNLOADS && lane->downloads[i]; i++) {
        size_t proven = json_array_size(hosts);
        if (!download(&learning, lane->downloads[i], NULL))
            while (json_array_size(hosts) > proven)
                json_array_remove(hosts, proven);
    }
    return json_steal(&hosts);
}

json_t *lane_learn_registries(const Lane *lane, const LaneSandbox *sandbox, GError **error)
{
    Report report;
    json_t *command = json_pack("{s:s+}", "script", SH_ENTER_QUIETLY "\n", lane->ask ?: "");
    json_auto_t *ran = run_take(sandbox, command, &report, error);
    if (!ran)
        return NULL;
    json_t *records = json_array();
    g_auto(GStrv) lines = g_strsplit(report.output, "\n", MAX_HOSTS);
    for (char **line = lines; *line; line++) {
        g_autoptr(Secret) login = NULL;
        json_array_append_new(records, registry_from_answer(lane, *line, &login, NULL));
    }
    return records;
}
