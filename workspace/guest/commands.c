/* Running commands, and the list of those that go on in the background. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/lock.h"
#include "workspace/guest/job.h"
#include "workspace/guest/ops.h"
#include "workspace/protocol/guest_limits.h"
#include "workspace/protocol/layout.h"
#include "workspace/protocol/message.h"

enum { MAX_RUNNING_JOBS = 64, MAX_FINISHED_JOBS = 16, DEFAULT_MAX_OUTPUT = 64 << 20, MIN_OUTPUT_LIMIT = 64 };

typedef struct {
    Job *job;
    int64_t number;
} Entry;

typedef struct {
    const char *script, *directory, *title;
    json_t *args, *env;
    int64_t timeout_s; /* 0 leaves it to the request's deadline */
    int64_t output_limit, max_output;
    bool background, no_writes, shown;
} RunRequest;

static const Field run_fields[] = {
    FIELD(RunRequest, script, TEXT, REQUIRED),         FIELD(RunRequest, directory, TEXT, OPTIONAL),
    FIELD(RunRequest, title, TEXT, OPTIONAL),          FIELD(RunRequest, args, TEXTS, OPTIONAL),
    FIELD(RunRequest, env, OBJECT, OPTIONAL),          FIELD(RunRequest, timeout_s, NUMBER, OPTIONAL),
    FIELD(RunRequest, output_limit, NUMBER, OPTIONAL), FIELD(RunRequest, max_output, NUMBER, OPTIONAL),
    FIELD(RunRequest, background, BOOL, OPTIONAL),     FIELD(RunRequest, no_writes, BOOL, OPTIONAL),
    FIELD(RunRequest, shown, BOOL, OPTIONAL),          {0},
};

typedef struct {
    int64_t job, wait_s;
    bool stop, peek;
} JobRequest;

static const Field job_fields[] = {
    FIELD(JobRequest, job, NUMBER, REQUIRED),
    FIELD(JobRequest, wait_s, NUMBER, OPTIONAL),
    FIELD(JobRequest, stop, BOOL, OPTIONAL),
    FIELD(JobRequest, peek, BOOL, OPTIONAL),
    {0},
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GArray *entries; /* oldest first */
static int64_t last_number;
static GSList *shown; /* of Job, each borrowed while its request follows it */

static void entry_clear(void *entry)
{
    job_unref(((Entry *)entry)->job);
}

static GArray *entries_new(void)
{
    GArray *array = g_array_new(FALSE, FALSE, sizeof(Entry));
    g_array_set_clear_func(array, entry_clear);
    return array;
}

/* Returns the job's number. */
static int64_t add_job(Job *job)
{
    HOLD(&lock);
    if (!entries)
        entries = entries_new();
    unsigned finished = 0;
    for (guint i = entries->len; i-- > 0;)
        if (!job_is_running(g_array_index(entries, Entry, i).job) && ++finished > MAX_FINISHED_JOBS)
            g_array_remove_index(entries, i);
    Entry entry = {job_ref(job), ++last_number};
    g_array_append_val(entries, entry);
    return entry.number;
}

/* An array of Entry, to look through without holding the lock. */
static GArray *copy_entries(void)
{
    GArray *copy = entries_new();
    HOLD(&lock);
    for (guint i = 0; entries && i < entries->len; i++) {
        g_array_append_val(copy, g_array_index(entries, Entry, i));
        job_ref(g_array_index(copy, Entry, i).job);
    }
    return copy;
}

static bool check_room_for_job(GError **error)
{
    HOLD(&lock);
    unsigned running = 0;
    for (guint i = 0; entries && i < entries->len; i++)
        running += job_is_running(g_array_index(entries, Entry, i).job);
    if (running < MAX_RUNNING_JOBS)
        return true;
    return fail(error, ERROR_LIMIT_REACHED,
                "%d jobs are running, which is the most in one workspace" NEXT_STEP
                "Stop a job that is no longer needed.",
                MAX_RUNNING_JOBS);
}

static GStrv shell_arguments(const RunRequest *run, GError **error)
{
    if (strlen(run->script) > GUEST_MAX_SCRIPT_BYTES)
        return or_null(fail(error, ERROR_TOO_LARGE,
                            "a command may be at most %d bytes long" NEXT_STEP "Write it to a file and run that.",
                            GUEST_MAX_SCRIPT_BYTES));
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "/bin/bash", "-c", run->script, "bash", NULL);
    for (size_t i = 0; i < json_array_size(run->args); i++)
        g_strv_builder_add(builder, json_string_value(json_array_get(run->args, i)));
    return g_strv_builder_end(builder);
}

/* A file, not a pipe, so that nothing waits for the command to read it. */
static bool open_input(GBytes *input, int *fd, GError **error)
{
    size_t size;
    const void *data = g_bytes_get_data(input, &size);
    if (size == 0)
        return true;
    *fd = memfd_create("input", MFD_CLOEXEC);
    if (*fd < 0)
        return fail_errno(error, errno, "storing the command's input");
    return fd_write_all(*fd, data, size, error) && lseek(*fd, 0, SEEK_SET) == 0;
}

static Job *start_requested(const RunRequest *run, GBytes *input, GError **error)
{
    if (!g_file_test(run->directory, G_FILE_TEST_IS_DIR))
        return or_null(fail(error, ERROR_NOT_FOUND, "there is no folder %s to run the command in", run->directory));
    auto_fd int input_fd = -1;
    g_auto(GStrv) argv = shell_arguments(run, error);
    if (!argv || !open_input(input, &input_fd, error))
        return NULL;
    const JobSpec spec = {.argv = (const char *const *)argv,
                          .directory = run->directory,
                          .env = run->env,
                          .input_fd = input_fd,
                          .channel_fd = -1,
                          .title = run->title ?: run->script,
                          .output_limit = (size_t)CLAMP(run->output_limit, MIN_OUTPUT_LIMIT, GUEST_MAX_OUTPUT_LIMIT),
                          .max_output = MAX(run->max_output, 1),
                          .no_writes = run->no_writes};
    return job_start(&spec, error);
}

static void set_shown(Job *job, bool is_shown)
{
    HOLD(&lock);
    shown = is_shown ? g_slist_prepend(shown, job) : g_slist_remove(shown, job);
}

static void follow_requested(Job *job, const RunRequest *run, Wait wait)
{
    set_shown(job, run->shown);
    job_follow(job, run->timeout_s > 0 ? wait_within(wait, (double)MIN(run->timeout_s, G_MAXINT)) : wait);
    set_shown(job, false);
}

json_t *op_run(void *data G_GNUC_UNUSED, RpcRequest *request, GError **error)
{
    RunRequest run = {
        .directory = WORKSPACE_ROOT, .output_limit = GUEST_DEFAULT_OUTPUT_LIMIT, .max_output = DEFAULT_MAX_OUTPUT};
    if (!message_parse(request->args, run_fields, &run, error) || (run.background && !check_room_for_job(error)))
        return NULL;
    g_autoptr(Job) job = start_requested(&run, request->bytes, error);
    if (!job)
        return NULL;
    if (!run.background)
        follow_requested(job, &run, request->wait);

    bool goes_on = job_is_running(job) && job_detach(job, run.background ? error : NULL);
    if (run.background && !goes_on)
        return NULL;
    json_t *report = job_report(job, run.background ? OUTPUT_OMIT : OUTPUT_READ);
    if (goes_on)
        json_object_set_new(report, "job", json_integer(add_job(job)));
    return report;
}

static json_t *ports_to_json(const GArray *ports)
{
    json_t *list = json_array();
    for (guint i = 0; i < ports->len; i++)
        json_array_append_new(list, json_integer(g_array_index(ports, int, i)));
    return list;
}

static json_t *describe(const Entry *entry, OutputUse use)
{
    g_autoptr(GArray) ports = g_array_new(FALSE, FALSE, sizeof(int));
    job_add_ports(entry->job, ports);
    json_t *report = job_report(entry->job, use);
    json_object_set_new(report, "job", json_integer(entry->number));
    json_object_set_new(report, "ports", ports_to_json(ports));
    return report;
}

json_t *op_jobs(void *data G_GNUC_UNUSED, RpcRequest *request G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GArray) all = copy_entries();
    json_t *jobs = json_array();
    for (guint i = 0; i < all->len; i++)
        json_array_append_new(jobs, describe(&g_array_index(all, Entry, i), OUTPUT_OMIT));
    return json_pack("{s:o}", "jobs", jobs);
}

json_t *op_activity(void *data, RpcRequest *request, GError **error)
{
    json_t *activity = op_jobs(data, request, error);
    HOLD(&lock);
    if (shown)
        json_object_set_new(activity, "output", job_plain_output(shown->data));
    return activity;
}

json_t *op_job(void *data G_GNUC_UNUSED, RpcRequest *request, GError **error)
{
    JobRequest asked = {0};
    if (!message_parse(request->args, job_fields, &asked, error))
        return NULL;
    g_autoptr(GArray) all = copy_entries();
    for (guint i = 0; i < all->len; i++) {
        const Entry *entry = &g_array_index(all, Entry, i);
        if (entry->number != asked.job)
            continue;
        if (asked.stop) {
            job_end(entry->job, NULL);
            job_wait(entry->job, UNTIL_GONE, request->wait);
        }
        job_wait(entry->job, UNTIL_EXIT, wait_within(request->wait, (double)MIN(asked.wait_s, G_MAXINT)));
        return describe(entry, asked.peek ? OUTPUT_PEEK : OUTPUT_READ);
    }
    return or_null(fail(error, ERROR_NOT_FOUND,
                        "there is no job %" PRId64 NEXT_STEP "List the jobs. They end when the workspace sleeps.",
                        asked.job));
}

json_t *op_processes(void *data G_GNUC_UNUSED, RpcRequest *request G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GArray) all = copy_entries();
    json_t *processes = json_array();
    for (guint i = 0; i < all->len; i++)
        job_add_processes(g_array_index(all, Entry, i).job, processes);
    return json_pack("{s:o}", "processes", processes);
}

json_t *op_ports(void *data G_GNUC_UNUSED, RpcRequest *request G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GArray) all = copy_entries();
    g_autoptr(GArray) ports = g_array_new(FALSE, FALSE, sizeof(int));
    for (guint i = 0; i < all->len; i++)
        job_add_ports(g_array_index(all, Entry, i).job, ports);
    return json_pack("{s:o}", "ports", ports_to_json(ports));
}

json_t *op_servers(void *data G_GNUC_UNUSED, RpcRequest *request G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GArray) all = copy_entries();
    json_t *servers = json_array();
    for (guint i = 0; i < all->len; i++) {
        Job *job = g_array_index(all, Entry, i).job;
        g_autoptr(GArray) ports = g_array_new(FALSE, FALSE, sizeof(int));
        job_add_ports(job, ports);
        if (ports->len == 0)
            continue;
        json_t *server = job_describe_servers(job);
        json_object_set_new(server, "ports", ports_to_json(ports));
        json_array_append_new(servers, server);
    }
    return json_pack("{s:o}", "servers", servers);
}
