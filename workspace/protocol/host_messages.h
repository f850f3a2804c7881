/* The arguments and results of the host protocol (docs/reference/protocols.md), for both ends.
 *
 * A parsed struct borrows from its JSON, so keep that alive. A missing or mistyped member is ERROR_INVALID. */
#pragma once
#include "workspace/protocol/message.h"

#define MIB ((int64_t)1 << 20)

/* What one workspace may use. The first four are above 0, or LIMIT_NONE. */
typedef struct {
    int64_t memory_mb;
    int64_t max_processes; /* threads count */
    int64_t cpu_percent;   /* 100 is one core */
    int64_t disk_mb;
    int64_t min_free_disk_mb; /* what it must leave free on the file system of its disk */
} Limits;

#define LIMITS_NONE ((Limits){LIMIT_NONE, LIMIT_NONE, LIMIT_NONE, LIMIT_NONE, 0})

/* The arguments of workspace.configure: what can change while a workspace is awake. */
typedef struct {
    int64_t version; /* of the rules behind the other two; a lower one than the last is ignored */
    json_t *hosts;   /* as workspace/gateway/allowlist.h reads them; NULL means no gateway */
    Limits limits;
} WorkspaceConfig;

/* The arguments of workspace.start. */
typedef struct {
    WorkspaceConfig config;
    const char *borrow;     /* a mirror whose objects it may read, or NULL */
    const char *base;       /* what a new disk begins as, or NULL */
    const char *cache;      /* the download cache that it shares with its agent's other workspaces, or NULL */
    int64_t memory_disk_mb; /* above 0, its folders are in memory and it has no disk */
    bool bare;              /* sees nothing of the installation */
    bool background;        /* has the lowest priority */
    bool leave_spares;      /* a new disk is copied from the base itself, at the lowest priority */
} StartRequest;

typedef struct {
    bool created;    /* the disk is new */
    bool started;    /* the sandbox is new */
    json_t *notices; /* sentences about limits that were passed between requests */
} StartResult;

/* The arguments of base.stock. */
typedef struct {
    const char *base;
    int64_t spares;
    Limits limits; /* for making a spare: the copy, and the sandbox that prepares it */
} StockRequest;

typedef struct {
    json_t *installation;        /* for installation_parse; NULL if nothing is installed */
    const char *limits;          /* "cgroup v2", "cgroup v1" or "watchdog" */
    const char *watchdog_reason; /* why there is no control group, or NULL */
    int64_t free_disk_mb;
    json_t *awake; /* the workspaces' names; NULL from a host that does not list them */
} HostStatus;

typedef struct {
    bool supported;
    json_t *problem; /* if it is not: an error, for fail_from_json */
} HostProbe;

/* The name in the "workspace" member, which the caller of an operation adds to its arguments. */
const char *workspace_name_parse(const json_t *args, GError **error);

/* The same for "base". */
const char *base_name_parse(const json_t *args, GError **error);

G_GNUC_WARN_UNUSED_RESULT bool workspace_config_parse(const json_t *json, WorkspaceConfig *out, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool start_request_parse(const json_t *json, StartRequest *out, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool start_result_parse(const json_t *json, StartResult *out, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool stock_request_parse(const json_t *json, StockRequest *out, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool host_status_parse(const json_t *json, HostStatus *out, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool host_probe_parse(const json_t *json, HostProbe *out, GError **error);

json_t *workspace_config_format(const WorkspaceConfig *config);
json_t *start_request_format(const StartRequest *request);
json_t *start_result_format(const StartResult *result);
json_t *stock_request_format(const StockRequest *request);
json_t *host_status_format(const HostStatus *status);
json_t *host_probe_format(const HostProbe *probe);
