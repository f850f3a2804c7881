#include "admin/metrics.h"

#include <malloc.h>
#include <sys/statvfs.h>

#include "base/json.h"
#include "bot/chat/slack/slack.h"
#include "bot/config/config.h"
#include "bot/conversation/thread.h"
#include "bot/policy/budgets.h"
#include "bot/repos/coding.h"
#include "bot/store/outage.h"
#include "bot/store/usage.h"
#include "bot/workspaces/fleet.h"

static const struct {
    const char *name, *type, *help;
    const char *source, *member; /* where render finds it */
} metrics[] = {
    {"slack_connected", "gauge", "Whether the Slack socket is open", "own", "slack"},
    {"sandbox_on", "gauge", "Whether the coding sandbox's status is On", "own", "on"},
    {"store_writable", "gauge", "Whether the store can be written", "machine", "writable"},
    {"disk_free_bytes", "gauge", "Free space in the state folder", "machine", "free"},
    {"heap_bytes", "gauge", "Memory that the service has allocated and not freed", "machine", "heap"},
    {"rules_version", "gauge", "The current version of the rules", "own", "rules"},
    {"workspaces_awake", "gauge", "Workspaces that are awake", "sandbox", "awake"},
    {"workspaces_queued", "gauge", "Threads that wait for a workspace", "sandbox", "queued"},
    {"nats_connected", "gauge", "Whether NATS is configured and can be used", "own", "nats"},
    {"threads_total", "counter", "Threads begun", "store", "threads"},
    {"turns_total", "counter", "Turns begun", "store", "turns"},
    {"turns_running", "gauge", "Turns that have not ended", "store", "running"},
    {"messages_waiting", "gauge", "Messages that wait for a turn", "store", "waiting"},
    {"slack_posts_waiting", "gauge", "Posts that Slack has not taken yet", "store", "undelivered"},
    {"model_cost_dollars_total", "counter", "Model spend", "store", "dollars"},
    {"code_seconds_total", "counter", "Time spent running code", "store", "seconds"},
    {"sessions_this_month", "gauge", "Coding sessions in this UTC month", "sessions", "used"},
    {"session_cap", "gauge", "The monthly cap on sessions; 0 is none", "sessions", "limit"},
};

/* Each has the label `host`. A figure that a host has not given is left out. */
static const struct {
    const char *name, *help, *member;
} host_metrics[] = {
    {"host_up", "Whether the host is connected", "up"},
    {"host_ready", "Whether it takes new workspaces", "ready"},
    {"host_awake", "Its workspaces and scratch sandboxes that are awake", "awake"},
    {"host_capacity", "How many it takes", "capacity"},
    {"host_disks", "Threads whose disks are on it", "disks"},
    {"host_stranded_disks", "Disks left on it by threads that went on elsewhere", "stranded"},
    {"host_load_percent", "Its load average, where 100 is every core busy", "load_percent"},
    {"host_free_memory_mb", "Its available memory", "free_memory_mb"},
    {"host_free_disk_mb", "Its free disk space", "free_disk_mb"},
};

json_t *metrics_describe(void)
{
    json_t *all = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++)
        json_array_append_new(all, json_pack("{s:s+, s:s, s:s?}", "name", "thimble_", metrics[i].name, "type",
                                             metrics[i].type, "help", metrics[i].help));
    for (size_t i = 0; i < G_N_ELEMENTS(host_metrics); i++)
        json_array_append_new(all, json_pack("{s:s++, s:s, s:s?}", "name", "thimble_", host_metrics[i].name, "{host}",
                                             "type", "gauge", "help", host_metrics[i].help));
    return all;
}

static void render_hosts(GString *text, json_t *hosts)
{
    size_t index;
    json_t *host;
    json_array_foreach (hosts, index, host) {
        const char *state = json_get_text(host, "state", "");
        json_object_set_new(host, "up", json_integer(!g_str_equal(state, "away")));
        json_object_set_new(host, "ready", json_integer(g_str_equal(state, "ready")));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(host_metrics); i++) {
        const char *name = host_metrics[i].name;
        g_string_append_printf(text, "# HELP thimble_%s %s.\n# TYPE thimble_%s gauge\n", name, host_metrics[i].help,
                               name);
        json_array_foreach (hosts, index, host) {
            const json_t *value = json_object_get(host, host_metrics[i].member);
            if (json_is_number(value))
                g_string_append_printf(text, "thimble_%s{host=\"%s\"} %.15g\n", name, json_get_text(host, "name", ""),
                                       json_number_value(value));
        }
    }
}

static json_t *count_in_store(const Bot *bot, GError **error)
{
    ThreadCounts counts;
    Usage usage;
    if (!threads_count(bot->store, &counts, error) || !usage_of_all_time(bot->store, &usage, error))
        return NULL;
    return json_pack("{s:I, s:I, s:I, s:I, s:I, s:f, s:f}", "threads", (json_int_t)counts.threads, "turns",
                     (json_int_t)counts.turns, "running", (json_int_t)counts.running, "waiting",
                     (json_int_t)counts.waiting, "undelivered", (json_int_t)counts.undelivered, "dollars",
                     (double)usage.cost_micros / 1e6, "seconds", (double)usage.code_ms / 1e3);
}

static json_t *describe_machine(const Bot *bot)
{
    struct statvfs disk = {0};
    statvfs(bot->state_dir, &disk);
    struct mallinfo2 heap = mallinfo2();
    return json_pack("{s:i, s:f, s:f}", "writable", store_check_writable(bot->store, NULL), "free",
                     (double)disk.f_bavail * (double)disk.f_frsize, "heap", (double)(heap.uordblks + heap.hblkhd));
}

char *metrics_render(Service *service, Wait wait, GError **error)
{
    Bot *bot = service->bot;
    json_auto_t *stored = count_in_store(bot, error);
    json_auto_t *budgets = stored ? budgets_describe(bot->store, bot->config, now_ms(), error) : NULL;
    if (!budgets)
        return NULL;
    json_auto_t *sandbox = coding_describe(bot->repos, false, wait_within(wait, 5), NULL);
    json_auto_t *slack = slack_status(bot->slack);
    json_auto_t *sources = json_pack(
        "{s:O, s:O?, s:O, s:{s:i, s:i, s:i, s:I}}", "store", stored, "sandbox", sandbox, "sessions",
        json_object_get(budgets, "sessions"), "own", "nats", fleet_nats_state(bot->workspaces, NULL) == NATS_UP,
        "slack", g_str_equal(json_get_text(slack, "state", ""), "connected"), "on",
        g_str_equal(json_get_text(sandbox, "code", ""), "on"), "rules", (json_int_t)rules_version(bot->config));
    json_object_set_new(sources, "machine", describe_machine(bot));
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++) {
        const char *name = metrics[i].name;
        double value =
            json_number_value(json_object_get(json_object_get(sources, metrics[i].source), metrics[i].member));
        g_string_append_printf(text, "# HELP thimble_%s %s.\n# TYPE thimble_%s %s\nthimble_%s %.15g\n", name,
                               metrics[i].help, name, metrics[i].type, name, value);
    }
    json_auto_t *hosts = fleet_describe(bot->workspaces, wait_within(wait, 5), NULL);
    render_hosts(text, hosts);
    return g_string_free(text, FALSE);
}
