/* What comes back from a workspace, as structs. It is untrusted: a missing or mistyped member is ERROR_INVALID. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* A command or a background job, as the guest reports it (docs/reference/protocols.md). */
typedef struct {
    int64_t number; /* 0 for a command that left nothing running */
    char *title;
    bool running; /* any of its processes is alive */
    int status;   /* of its shell, 128 + N for signal N; JOB_NO_STATUS until that exits */
    int64_t elapsed_ms;
    char *output; /* valid UTF-8; empty in a list of jobs */
    bool cut;
    GArray *ports;   /* of int: where it listens, lowest first */
    GError *refusal; /* the time-out, limit or stop that ended it, or NULL */
    GError *limit;   /* a limit that the host saw the request run into, or NULL */
} GuestJob;

enum { JOB_NO_STATUS = -1 };

typedef enum {
    REPORT_COMMAND,  /* guest.run */
    REPORT_STARTED,  /* guest.run in the background */
    REPORT_JOB,      /* guest.job */
    REPORT_LIST_ITEM /* an element of guest.jobs */
} ReportKind;

GuestJob *guest_job_parse(const json_t *json, ReportKind kind, GError **error);
/* Accepts NULL. */
void guest_job_free(GuestJob *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GuestJob, guest_job_free)

/* The result of guest.jobs, as an array of GuestJob. */
GPtrArray *guest_jobs_parse(const json_t *reply, GError **error);

/* The result of guest.processes, as their command lines. */
GStrv guest_processes_parse(const json_t *reply, GError **error);

/* A connection or a look-up that the gateway refused. */
typedef struct {
    char *host;
    int port; /* 0 for the look-up of an address, BLOCKED_RECORD_PORT for that of another record */
    GError *refusal;
    bool is_of_lane; /* the refusal names a lane that is off */
} BlockedHost;

enum { BLOCKED_RECORD_PORT = 53 };

/* HOST or HOST:PORT, as an admin would allow it. */
char *blocked_host_target(const BlockedHost *blocked);
bool blocked_host_can_be_allowed(const BlockedHost *blocked);

/* The result of network.blocked, as an array of BlockedHost. */
GPtrArray *blocked_hosts_parse(const json_t *reply, GError **error);

/* An empty one. */
GPtrArray *blocked_hosts_new(void);
