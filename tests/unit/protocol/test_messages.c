#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "workspace/protocol/host_messages.h"
#include "workspace/protocol/installation.h"

/* A valid message, with ' for ", and a function that parses it and formats it again. */
typedef struct {
    const char *text;
    json_t *(*round_trip)(const json_t *json, GError **error);
} Sample;

#define ROUND_TRIP(Type, name) \
    static json_t *name##_round_trip(const json_t *json, GError **error) \
    { \
        Type message; \
        return name##_parse(json, &message, error) ? name##_format(&message) : NULL; \
    }
ROUND_TRIP(WorkspaceConfig, workspace_config)
ROUND_TRIP(StartRequest, start_request)
ROUND_TRIP(StartResult, start_result)
ROUND_TRIP(StockRequest, stock_request)
ROUND_TRIP(HostStatus, host_status)
ROUND_TRIP(HostProbe, host_probe)

static json_t *check_installation(const json_t *json, GError **error)
{
    Installation parsed;
    return installation_parse(json, &parsed, error) ? json_deep_copy(json) : NULL;
}

#define LIMITS \
    "'limits': {'memory_mb': 64, 'max_processes': 32, 'cpu_percent': 'none', 'disk_mb': 16, 'min_free_disk_mb': 0}"

static const Sample config = {"{'version': 3, 'hosts': null, " LIMITS "}", workspace_config_round_trip};
static const Sample start = {
    "{'version': 3, 'hosts': [], " LIMITS ", 'borrow': 'a-1', 'base': null, "
    "'memory_disk_mb': 0, 'bare': false, 'background': true, 'leave_spares': false, 'cache': 'agent'}",
    start_request_round_trip};
static const Sample started = {"{'created': true, 'started': false, 'notices': ['a']}", start_result_round_trip};
static const Sample stock = {"{'base': 'b', 'spares': 2, " LIMITS "}", stock_request_round_trip};
static const Sample status = {"{'installation': null, 'limits': 'watchdog', 'watchdog_reason': 'none mounted', "
                              "'free_disk_mb': 9, 'awake': ['w']}",
                              host_status_round_trip};
static const Sample probe = {"{'supported': false, 'problem': {'code': 'failed'}}", host_probe_round_trip};
/* As version 0.1.0 wrote it on a machine without a browser. */
static const Sample record = {
    "{'image': null, 'binds': ['/opt/kit'], 'path': ['/opt/kit/bin'], 'env': {'A': 'b'}, "
    "'lanes': {'npm': {'hosts': ['mirror.example:443']}, 'go': {'hosts': [], 'problem': {}}}, "
    "'toolchains': [{'tool': 'node', 'version': '18', 'bin': '/usr/bin', 'env': {}}], "
    "'proxy': null, 'no_proxy': null, 'ca_bundle': null}",
    check_installation};

/* The sample with `old` replaced by `new` is refused, and the reason names `member`. */
typedef struct {
    const char *name;
    const Sample *sample;
    const char *old, *new, *member;
} Refusal;

static const Refusal refusals[] = {
    {"no-limits", &start, "'limits'", "'limit'", "limits"},
    {"null-limits", &config, "'limits'", "'limits': null, 'other'", "limits"},
    {"misspelt-limit", &start, "'memory_mb'", "'memory'", "memory_mb"},
    {"limit-as-text", &start, "32", "'32'", "max_processes"},
    {"limit-as-fraction", &config, "64", "64.5", "memory_mb"},
    {"null-limit", &config, "16", "null", "disk_mb"},
    {"zero-limit", &config, "16", "0", "disk_mb"},
    {"negative-limit", &config, "16", "-1", "disk_mb"},
    {"huge-limit", &stock, "64", "9007199254740992", "memory_mb"},
    {"no-free-space-limit", &stock, "'min_free_disk_mb'", "'free'", "min_free_disk_mb"},
    {"no-hosts", &config, "'hosts'", "'host'", "hosts"},
    {"hosts-as-object", &start, "[]", "{}", "hosts"},
    {"no-version", &config, "'version'", "'v'", "version"},
    {"path-as-name", &start, "a-1", "../a", "borrow"},
    {"empty-name", &stock, "'b'", "''", "base"},
    {"flag-as-number", &start, "false", "1", "bare"},
    {"no-created", &started, "'created'", "'made'", "created"},
    {"notice-as-number", &started, "'a'", "1", "notices"},
    {"no-free-disk", &status, "'free_disk_mb'", "'free'", "free_disk_mb"},
    {"no-installation", &status, "'installation'", "'install'", "installation"},
    {"unsupported-without-reason", &probe, "'problem'", "'cause'", "problem"},
    {"no-proxy-member", &record, "'proxy'", "'proxies'", "proxy"},
    {"bind-as-null", &record, "'/opt/kit'", "null", "binds"},
    {"variable-as-number", &record, "'b'", "1", "env"},
    {"lane-without-hosts", &record, "'hosts': [], ", "", "hosts"},
    {"toolchain-without-folder", &record, "'bin':", "'folder':", "bin"},
};

static json_t *read_sample(const Sample *sample, const char *old, const char *new)
{
    g_autoptr(GString) text = g_string_new(sample->text);
    if (old)
        g_assert_cmpuint(g_string_replace(text, old, new, 1), ==, 1);
    json_t *json = json_parse(g_strdelimit(text->str, "'", '"'), text->len, NULL);
    g_assert_nonnull(json);
    return json;
}

static void test_round_trips(void)
{
    const Sample *samples[] = {&config, &start, &started, &stock, &status, &probe, &record};
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        g_autoptr(GError) error = NULL;
        json_auto_t *json = read_sample(samples[i], NULL, NULL);
        json_auto_t *again = samples[i]->round_trip(json, &error);
        g_assert_no_error(error);
        g_assert_true(json_equal(json, again));
    }
}

static void test_refuses(const void *data)
{
    const Refusal *row = data;
    g_autoptr(GError) error = NULL;
    json_auto_t *json = read_sample(row->sample, row->old, row->new);
    g_assert_null(row->sample->round_trip(json, &error));
    g_assert_error(error, THIMBLE_ERROR, ERROR_INVALID);
    g_autofree char *quoted = g_strdup_printf("'%s'", row->member);
    g_assert_nonnull(strstr(error->message, quoted));
}

static void test_a_forgotten_limit_is_not_none(void)
{
    WorkspaceConfig parsed;
    json_auto_t *forgotten = workspace_config_format(
        &(WorkspaceConfig){.limits = {.memory_mb = 64, .max_processes = 32, .cpu_percent = 100}});
    g_assert_false(workspace_config_parse(forgotten, &parsed, NULL));
    json_auto_t *meant = workspace_config_format(&(WorkspaceConfig){.limits = LIMITS_NONE});
    g_assert_true(workspace_config_parse(meant, &parsed, NULL));
    g_assert_cmpint(parsed.limits.disk_mb, ==, LIMIT_NONE);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/messages/round-trips", test_round_trips);
    g_test_add_func("/messages/a-forgotten-limit-is-not-none", test_a_forgotten_limit_is_not_none);
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        g_autofree char *path = g_strconcat("/messages/refuses/", refusals[i].name, NULL);
        g_test_add_data_func(path, &refusals[i], test_refuses);
    }
    return g_test_run();
}
