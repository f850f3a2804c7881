/* Learning each lane's hosts: ask its client on the machine, then download through a workspace and allow what the
 * gateway had to refuse. Only the client runs there, so those hosts are the ones that its registry sends it to. */
#include <string.h>

#include "base/error.h"
#include "base/http/url.h"
#include "base/json.h"
#include "base/task.h"
#include "steps.sh.h"
#include "workspace/install/commands.h"
#include "workspace/lanes/lanes.h"

enum { ASK_TIMEOUT_S = 60, MAX_ROUNDS = 6, MAX_HOSTS = 16, HTTPS_PORT = 443, HTTP_PORT = 80 };

typedef struct {
    const Installer *installer;
    const LaneClient *client;
    Url *registry; /* NULL for the client's own default */
    json_t *hosts; /* as the gateway takes them */
    GError *problem;
} Lane;

static void lane_free(void *data)
{
    Lane *lane = data;
    url_free(lane->registry);
    json_decref(lane->hosts);
    g_clear_error(&lane->problem);
    g_free(lane);
}

static bool in_lane(const Lane *lane, const LaneClient *ecosystem)
{
    return g_strcmp0(ecosystem->lane, lane->client->lane) == 0;
}

static bool allow(Lane *lane, const char *host, int64_t port)
{
    json_auto_t *entry = json_pack("{s:s, s:I, s:b}", "host", host, "port", (json_int_t)port, "internal", true);
    for (size_t i = 0; i < json_array_size(lane->hosts); i++)
        if (json_equal(json_array_get(lane->hosts, i), entry))
            return false;
    return json_array_size(lane->hosts) < MAX_HOSTS && json_array_append(lane->hosts, entry) == 0;
}

static bool read_registry(Lane *lane, const char *answer, GError **error)
{
    g_autofree char *line = g_strndup(answer, strcspn(answer, "\n"));
    if (!*g_strstrip(line))
        return true;
    g_autoptr(Url) url = url_parse(line, error);
    if (!url)
        return fail_prefix(error, "the registry that %s names", lane->client->program);
    /* A query can hold a token. The rest goes into several kinds of file unescaped. */
    url->path[strcspn(url->path, "?")] = '\0';
    if (strpbrk(url->path, "\"'<>&\\ ,|$"))
        return fail(error, ERROR_INVALID, "the address of %s's registry holds a character that needs escaping",
                    lane->client->program);
    if (g_hostname_is_ip_address(url->host) || g_str_equal(url->host, "localhost"))
        return fail(error, ERROR_INVALID,
                    "workspaces reach hosts by name, and %s's registry is at %s" NEXT_STEP
                    "Give it another name, in /etc/hosts for example, and set the client to that.",
                    lane->client->program, url->host);
    allow(lane, url->host, url->port);
    lane->registry = g_steal_pointer(&url);
    return true;
}

/* In an empty folder, so that no project's settings answer. A client that only a --bind folder has is asked too. */
static void ask_client(void *data)
{
    Lane *lane = data;
    const Installer *installer = lane->installer;
    g_autoptr(GString) more_path = g_string_new(NULL);
    const json_t *folders = json_object_get(installer->record, "path");
    for (size_t i = 0; i < json_array_size(folders); i++)
        if (!g_str_has_prefix(json_string_value(json_array_get(folders, i)), WORKSPACE_HOME "/"))
            g_string_append_printf(more_path, ":%s", json_string_value(json_array_get(folders, i)));
    g_autofree char *script = g_strconcat(SH_ENTER_FOLDER_WITH_PATH "\n", lane->client->ask_registry, NULL);
    g_autofree char *folder = g_strconcat("ask-", lane->client->lane, NULL);
    g_auto(Outcome) answer = {0};
    if (machine_run(script, (const char *[]){folder, more_path->str, NULL}, installer->scratch, &answer,
                    wait_within(installer->wait, ASK_TIMEOUT_S), &lane->problem))
        read_registry(lane, answer.output, &lane->problem);
}

/* Made from its parts, which leaves out any login. */
static char *public_address(const Url *url)
{
    if (url->port == (url->secure ? HTTPS_PORT : HTTP_PORT))
        return g_strconcat(url->scheme, "://", url->host, url->path, NULL);
    return g_strconcat(url->origin, url->path, NULL);
}

static bool configure_clients(const Lane *lane, GError **error)
{
    for (const LaneClient *row = lane_clients; lane->registry && row < lane_clients + lane_client_count; row++) {
        if (!in_lane(lane, row) || !row->config_file)
            continue;
        g_autofree char *address = public_address(lane->registry);
        g_autoptr(GString) text = g_string_new(row->config_template);
        if (!lane->registry->secure && row->config_if_plain)
            g_string_append(text, row->config_if_plain);
        g_string_replace(text, "@HOST@", lane->registry->host, 0);
        g_string_replace(text, "@URL@", address, 0);
        if (!home_write(lane->installer, row->config_file, text->str, false, error))
            return false;
    }
    return true;
}

/* A name that was refused in DNS has no port yet. */
static bool allow_refused(Lane *lane, const json_t *refusals)
{
    bool any = false;
    for (size_t i = 0; i < json_array_size(refusals); i++) {
        const json_t *refusal = json_array_get(refusals, i);
        const char *host = json_get_text(refusal, "host", "");
        int64_t port = json_get_int(refusal, "port", 0);
        if (g_str_equal(json_get_text(refusal, "code", ""), error_code_name(ERROR_HOST_NOT_ALLOWED)) &&
            strchr(host, '.') && !g_hostname_is_ip_address(host))
            any |= allow(lane, host, port ? port : HTTPS_PORT);
    }
    return any;
}

static bool fail_download(const Lane *lane, const Outcome *outcome, const json_t *refusals, GError **error)
{
    if (g_regex_match_simple("\\bE40[13]\\b|\\b40[13] (Unauthorized|Forbidden|Client Error)|(got|code:?) 40[13]\\b|"
                             "HTTP/[0-9.]+\" 40[13] |authenticated registries",
                             outcome->output, 0, 0))
        return fail(error, ERROR_BAD_CREDENTIALS,
                    "the registry wants a password, and Thimble never copies one" NEXT_STEP
                    "Set %s to a mirror that can be read without one, then install again.",
                    lane->client->program);
    g_autofree char *tail = outcome_tail(outcome);
    return fail(error, ERROR_UNAVAILABLE,
                "%s" NEXT_STEP "Check that %s can download on this machine, then install again.",
                json_get_text(json_array_get(refusals, 0), "reason", tail), lane->client->program);
}

static bool download(Lane *lane, const LaneClient *ecosystem, GError **error)
{
    const char *workspace = lane->client->lane;
    g_autofree char *script = g_strconcat(SH_ENTER_EMPTY_FOLDER "\n", ecosystem->download, NULL);
    for (int round = 1;; round++) {
        g_auto(Outcome) outcome = {0};
        json_auto_t *allowed = trial_call_take(lane->installer, workspace, "network.allow",
                                               json_pack("{s:O}", "hosts", lane->hosts), error);
        if (!allowed || !trial_run(lane->installer, workspace, script, NULL, &outcome, error))
            return false;
        json_auto_t *reply = trial_call_take(lane->installer, workspace, "network.blocked", NULL, error);
        if (!reply || outcome.status == 0)
            return reply != NULL;
        const json_t *refusals = json_object_get(reply, "blocked");
        if (round == MAX_ROUNDS || !allow_refused(lane, refusals))
            return fail_download(lane, &outcome, refusals, error);
    }
}

/* The lane's other clients may need hosts of their own. If one cannot download, the lane goes without them. */
static void find_hosts(void *data)
{
    Lane *lane = data;
    if (lane->problem || !trial_start(lane->installer, lane->client->lane, &lane->problem) ||
        !download(lane, lane->client, &lane->problem))
        return;
    for (const LaneClient *row = lane_clients; row < lane_clients + lane_client_count; row++) {
        size_t proven = json_array_size(lane->hosts);
        if (row == lane->client || !in_lane(lane, row) || !row->download || download(lane, row, NULL))
            continue;
        while (json_array_size(lane->hosts) > proven)
            json_array_remove(lane->hosts, proven);
    }
}

static void for_all_at_once(GPtrArray *lanes, TaskFunction step)
{
    g_autoptr(GPtrArray) tasks = g_ptr_array_new();
    for (unsigned i = 0; i < lanes->len; i++) {
        Task *task = task_start(step, lanes->pdata[i], NULL);
        if (!task)
            step(lanes->pdata[i]);
        g_ptr_array_add(tasks, task);
    }
    for (unsigned i = 0; i < tasks->len; i++)
        task_join(tasks->pdata[i]);
}

static void record_lane(Installer *installer, const Lane *lane)
{
    const char *name = lane->client->lane;
    json_t *hosts = json_array();
    json_t *entry = json_pack("{s:o}", "hosts", hosts);
    json_object_set_new(json_object_get(installer->record, "lanes"), name, entry);
    if (lane->problem) {
        json_object_set_new(entry, "problem", error_to_json(lane->problem));
        installer_report(installer, "Lane %s does not work: %s\n  Next: %s", name, lane->problem->message,
                         error_next_step(lane->problem));
        return;
    }
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(lane->hosts); i++) {
        const json_t *host = json_array_get(lane->hosts, i);
        json_t *text = json_sprintf("%s:%d", json_get_text(host, "host", ""), (int)json_get_int(host, "port", 0));
        g_string_append_printf(list, " %s", json_string_value(text));
        json_array_append_new(hosts, text);
    }
    installer_report(installer, "Lane %s:%s", name, list->str);
}

bool registries_learn(Installer *installer, GError **error)
{
    g_autoptr(GPtrArray) lanes = g_ptr_array_new_with_free_func(lane_free);
    for (const LaneClient *row = lane_clients; row < lane_clients + lane_client_count; row++) {
        if (!row->toolchain || !toolchains_have(installer, row->toolchain) ||
            json_array_has_text(installer->absent, row->program))
            continue;
        Lane lane = {.installer = installer, .client = row, .hosts = json_array()};
        g_ptr_array_add(lanes, g_memdup2(&lane, sizeof lane));
    }
    for_all_at_once(lanes, ask_client);
    for (unsigned i = 0; i < lanes->len; i++)
        if (!configure_clients(lanes->pdata[i], error))
            return false;
    for_all_at_once(lanes, find_hosts);
    if (!wait_check(installer->wait, error))
        return false;
    for (unsigned i = 0; i < lanes->len; i++)
        record_lane(installer, lanes->pdata[i]);
    return true;
}
