#include "bot/workspaces/guest_replies.h"

#include "base/error.h"
#include "workspace/protocol/message.h"

typedef struct {
    int64_t job, status, elapsed_ms;
    const char *title, *output;
    bool running, cut;
    json_t *ports, *refusal, *limit;
} Report;

static const Field report_fields[] = {
    FIELD(Report, title, TEXT, REQUIRED),        FIELD(Report, running, BOOL, REQUIRED),
    FIELD(Report, elapsed_ms, NUMBER, REQUIRED), FIELD(Report, job, NUMBER, OPTIONAL),
    FIELD(Report, status, AMOUNT, OPTIONAL),     FIELD(Report, refusal, OBJECT, OPTIONAL),
    FIELD(Report, limit, OBJECT, OPTIONAL),      {0},
};

#define OUTPUT_FIELDS FIELD(Report, output, TEXT, REQUIRED), FIELD(Report, cut, BOOL, REQUIRED)
#define JOB_FIELDS FIELD(Report, job, NUMBER, REQUIRED), FIELD(Report, ports, ARRAY, REQUIRED)

static const Field *const fields_by_kind[] = {
    [REPORT_COMMAND] = (const Field[]){OUTPUT_FIELDS, {0}},
    [REPORT_STARTED] = (const Field[]){FIELD(Report, job, NUMBER, REQUIRED), {0}},
    [REPORT_JOB] = (const Field[]){OUTPUT_FIELDS, JOB_FIELDS, {0}},
    [REPORT_LIST_ITEM] = (const Field[]){JOB_FIELDS, {0}},
};

void guest_job_free(GuestJob *job)
{
    if (!job)
        return;
    g_free(job->title);
    g_free(job->output);
    g_array_unref(job->ports);
    g_clear_error(&job->refusal);
    g_clear_error(&job->limit);
    g_free(job);
}

static bool add_ports(GArray *ports, const json_t *list, GError **error)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_int_t port = json_integer_value(json_array_get(list, i));
        if (port < 1 || port > G_MAXUINT16)
            return fail(error, ERROR_INVALID, "the workspace's report: 'ports' must hold port numbers");
        g_array_append_vals(ports, &(int){(int)port}, 1);
    }
    return true;
}

GuestJob *guest_job_parse(const json_t *json, ReportKind kind, GError **error)
{
    Report report = {.status = JOB_NO_STATUS, .output = ""};
    if (!message_parse(json, report_fields, &report, error) ||
        !message_parse(json, fields_by_kind[kind], &report, error))
        return or_null(fail_prefix(error, "the workspace's report"));
    g_autoptr(GuestJob) job = g_new(GuestJob, 1);
    *job = (GuestJob){.number = report.job,
                      .title = g_strdup(report.title),
                      .running = report.running,
                      .status = (int)report.status,
                      .elapsed_ms = report.elapsed_ms,
                      .output = g_strdup(report.output),
                      .cut = report.cut,
                      .ports = g_array_new(FALSE, FALSE, sizeof(int))};
    if (report.refusal)
        fail_from_json(&job->refusal, report.refusal);
    if (report.limit)
        fail_from_json(&job->limit, report.limit);
    return add_ports(job->ports, report.ports, error) ? g_steal_pointer(&job) : NULL;
}

static const json_t *parse_list(const json_t *reply, const char *member, GError **error)
{
    const Field fields[] = {{member, 0, FIELD_ARRAY, REQUIRED, NULL}, {0}};
    json_t *list = NULL;
    return message_parse(reply, fields, &list, error) ? list : or_null(fail_prefix(error, "the workspace's reply"));
}

GPtrArray *guest_jobs_parse(const json_t *reply, GError **error)
{
    const json_t *list = parse_list(reply, "jobs", error);
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func((GDestroyNotify)guest_job_free);
    for (size_t i = 0; i < json_array_size(list); i++) {
        GuestJob *job = guest_job_parse(json_array_get(list, i), REPORT_LIST_ITEM, error);
        if (!job)
            return NULL;
        g_ptr_array_add(jobs, job);
    }
    return list ? g_steal_pointer(&jobs) : NULL;
}

GStrv guest_processes_parse(const json_t *reply, GError **error)
{
    static const Field fields[] = {{"command", 0, FIELD_TEXT, REQUIRED, NULL}, {0}};
    const json_t *list = parse_list(reply, "processes", error);
    g_autoptr(GStrvBuilder) commands = g_strv_builder_new();
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *command = NULL;
        if (!message_parse(json_array_get(list, i), fields, &command, error))
            return or_null(fail_prefix(error, "the workspace's processes"));
        g_strv_builder_add(commands, command);
    }
    return list ? g_strv_builder_end(commands) : NULL;
}

static void blocked_host_free(void *data)
{
    BlockedHost *blocked = data;
    g_free(blocked->host);
    g_error_free(blocked->refusal);
    g_free(blocked);
}

char *blocked_host_target(const BlockedHost *blocked)
{
    int port = blocked->port;
    return port == 0 || port == 443 || port == BLOCKED_RECORD_PORT ? g_strdup(blocked->host)
                                                                   : g_strdup_printf("%s:%d", blocked->host, port);
}

bool blocked_host_can_be_allowed(const BlockedHost *blocked)
{
    return error_is(blocked->refusal, ERROR_HOST_NOT_ALLOWED) && blocked->port != BLOCKED_RECORD_PORT;
}

static BlockedHost *blocked_host_parse(const json_t *json, GError **error)
{
    typedef struct {
        const char *host, *code, *reason;
        int64_t port;
    } Row;
    static const Field fields[] = {FIELD(Row, host, TEXT, REQUIRED),
                                   FIELD(Row, port, AMOUNT, REQUIRED),
                                   FIELD(Row, code, TEXT, REQUIRED),
                                   FIELD(Row, reason, TEXT, REQUIRED),
                                   {0}};
    Row row = {0};
    if (!message_parse(json, fields, &row, error))
        return or_null(fail_prefix(error, "a blocked host"));
    BlockedHost *blocked = g_new(BlockedHost, 1);
    *blocked = (BlockedHost){.host = g_strdup(row.host), .port = (int)row.port};
    fail_from_json(&blocked->refusal, json);
    return blocked;
}

GPtrArray *blocked_hosts_new(void)
{
    return g_ptr_array_new_with_free_func(blocked_host_free);
}

GPtrArray *blocked_hosts_parse(const json_t *reply, GError **error)
{
    const json_t *list = parse_list(reply, "blocked", error);
    g_autoptr(GPtrArray) hosts = blocked_hosts_new();
    for (size_t i = 0; i < json_array_size(list); i++) {
        BlockedHost *blocked = blocked_host_parse(json_array_get(list, i), error);
        if (!blocked)
            return NULL;
        g_ptr_array_add(hosts, blocked);
    }
    return list ? g_steal_pointer(&hosts) : NULL;
}
