#include "workspace/protocol/host_messages.h"

#include "base/error.h"

static const Field limits_fields[] = {
    FIELD(Limits, memory_mb, LIMIT, REQUIRED),         FIELD(Limits, max_processes, LIMIT, REQUIRED),
    FIELD(Limits, cpu_percent, LIMIT, REQUIRED),       FIELD(Limits, disk_mb, LIMIT, REQUIRED),
    FIELD(Limits, min_free_disk_mb, AMOUNT, REQUIRED), {0},
};

static const Field config_fields[] = {
    FIELD(WorkspaceConfig, version, NUMBER, REQUIRED),
    FIELD(WorkspaceConfig, hosts, ARRAY, NULLABLE),
    STRUCT_FIELD(WorkspaceConfig, limits, limits_fields),
    {0},
};

/* These stand beside the members of the config, in one object. */
static const Field start_fields[] = {
    FIELD(StartRequest, borrow, NAME, OPTIONAL),
    FIELD(StartRequest, base, NAME, OPTIONAL),
    FIELD(StartRequest, memory_disk_mb, AMOUNT, OPTIONAL),
    FIELD(StartRequest, bare, BOOL, OPTIONAL),
    FIELD(StartRequest, background, BOOL, OPTIONAL),
    FIELD(StartRequest, leave_spares, BOOL, OPTIONAL),
    FIELD(StartRequest, cache, NAME, OPTIONAL),
    {0},
};

static const Field start_result_fields[] = {
    FIELD(StartResult, created, BOOL, REQUIRED),
    FIELD(StartResult, started, BOOL, REQUIRED),
    FIELD(StartResult, notices, TEXTS, REQUIRED),
    {0},
};

static const Field stock_fields[] = {
    FIELD(StockRequest, base, NAME, REQUIRED),
    FIELD(StockRequest, spares, AMOUNT, REQUIRED),
    STRUCT_FIELD(StockRequest, limits, limits_fields),
    {0},
};

static const Field status_fields[] = {
    FIELD(HostStatus, installation, OBJECT, NULLABLE),  FIELD(HostStatus, limits, TEXT, REQUIRED),
    FIELD(HostStatus, watchdog_reason, TEXT, OPTIONAL), FIELD(HostStatus, free_disk_mb, NUMBER, REQUIRED),
    FIELD(HostStatus, awake, TEXTS, OPTIONAL),          {0},
};

static const Field probe_fields[] = {
    FIELD(HostProbe, supported, BOOL, REQUIRED),
    FIELD(HostProbe, problem, OBJECT, OPTIONAL),
    {0},
};

static const char *parse_name(const json_t *args, const char *member, GError **error)
{
    const Field fields[] = {{member, 0, FIELD_NAME, REQUIRED, NULL}, {0}};
    const char *name = NULL;
    return message_parse(args, fields, &name, error) ? name : NULL;
}

const char *workspace_name_parse(const json_t *args, GError **error)
{
    return parse_name(args, "workspace", error);
}

const char *base_name_parse(const json_t *args, GError **error)
{
    return parse_name(args, "base", error);
}

bool workspace_config_parse(const json_t *json, WorkspaceConfig *out, GError **error)
{
    *out = (WorkspaceConfig){0};
    return message_parse(json, config_fields, out, error) || fail_prefix(error, "a workspace's configuration");
}

json_t *workspace_config_format(const WorkspaceConfig *config)
{
    return message_format(config_fields, config);
}

bool start_request_parse(const json_t *json, StartRequest *out, GError **error)
{
    *out = (StartRequest){0};
    return (message_parse(json, config_fields, &out->config, error) && message_parse(json, start_fields, out, error)) ||
           fail_prefix(error, "the arguments of workspace.start");
}

json_t *start_request_format(const StartRequest *request)
{
    json_t *json = workspace_config_format(&request->config);
    json_object_update_new(json, message_format(start_fields, request));
    return json;
}

bool start_result_parse(const json_t *json, StartResult *out, GError **error)
{
    *out = (StartResult){0};
    return message_parse(json, start_result_fields, out, error) || fail_prefix(error, "the result of workspace.start");
}

json_t *start_result_format(const StartResult *result)
{
    return message_format(start_result_fields, result);
}

bool stock_request_parse(const json_t *json, StockRequest *out, GError **error)
{
    *out = (StockRequest){0};
    return message_parse(json, stock_fields, out, error) || fail_prefix(error, "the arguments of base.stock");
}

json_t *stock_request_format(const StockRequest *request)
{
    return message_format(stock_fields, request);
}

bool host_status_parse(const json_t *json, HostStatus *out, GError **error)
{
    *out = (HostStatus){0};
    return message_parse(json, status_fields, out, error) || fail_prefix(error, "the host's status");
}

json_t *host_status_format(const HostStatus *status)
{
    return message_format(status_fields, status);
}

bool host_probe_parse(const json_t *json, HostProbe *out, GError **error)
{
    *out = (HostProbe){0};
    return (message_parse(json, probe_fields, out, error) &&
            (out->supported || out->problem || fail(error, ERROR_INVALID, "'problem' is missing"))) ||
           fail_prefix(error, "the result of host.probe");
}

json_t *host_probe_format(const HostProbe *probe)
{
    return message_format(probe_fields, probe);
}
