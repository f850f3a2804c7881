#include "workspace/guest/job.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/mask.h"
#include "base/process.h"
#include "base/task.h"
#include "base/terminal.h"
#include "base/text.h"
#include "workspace/guest/environment.h"
#include "workspace/guest/output.h"
#include "workspace/guest/ports.h"
#include "workspace/guest/process_tree.h"
#include "workspace/guest/servers.h"
#include "workspace/guest/supervisor.h"
#include "workspace/guest/writes.h"
#include "workspace/protocol/guest_limits.h"

/* Long enough for git to remove its lock files, and together within the time that a cancelled request is given. */
static const double TERMINATE_GRACE_S = 1, KILL_WAIT_S = 2;

enum { MAX_TITLE_BYTES = 200, STATUS_NONE = -1, STATUS_KILLED = 128 + SIGKILL };

struct Job {
    char *title, *directory;
    GStrv argv;
    json_t *env;
    pid_t supervisor;
    int64_t started_us, max_output;
    Cancel *ending;

    /* The follower's own. */
    int output_fd, report_fd;
    int64_t printed;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    Output *output;
    int status;
    int64_t gone_us; /* 0 while it runs */
    GError *refusal;
};

/* Any other child of the guest is an orphan of a supervisor that was killed. */
static GHashTable *supervisors;
static pthread_mutex_t supervisors_lock = PTHREAD_MUTEX_INITIALIZER;

static pid_t spawn_supervisor(const JobSpec *spec, int output_fd, int report_fd, GError **error)
{
    g_auto(GStrv) env = environment_with(spec->env, error);
    if (!env)
        return -1;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "/proc/self/exe", SUPERVISOR_NAME, spec->no_writes ? SUPERVISOR_NO_WRITES : NULL,
                            NULL);
    g_strv_builder_addv(builder, (const char **)spec->argv);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    const int fds[] = {spec->input_fd, spec->channel_is_output ? spec->channel_fd : output_fd, output_fd, report_fd,
                       spec->channel_fd};
    const ProcessSpec process = {.argv = (const char *const *)argv,
                                 .envp = (const char *const *)env,
                                 .fds = fds,
                                 .fd_count = G_N_ELEMENTS(fds) - (spec->channel_fd < 0 || spec->channel_is_output),
                                 .directory = spec->directory};
    HOLD(&supervisors_lock);
    if (!supervisors)
        supervisors = g_hash_table_new(NULL, NULL);
    pid_t pid = process_spawn(&process, error);
    if (pid > 0)
        g_hash_table_add(supervisors, GINT_TO_POINTER(pid));
    return pid;
}

static void forget_supervisor(pid_t pid, bool left_orphans)
{
    HOLD(&supervisors_lock);
    g_hash_table_remove(supervisors, GINT_TO_POINTER(pid));
    if (left_orphans)
        process_tree_kill(getpid(), supervisors);
}

/* The command's end blocks, as programs expect of their output. */
static bool open_pipe(int *ours, int *theirs, GError **error)
{
    if (!pipe_open(ours, theirs, 0, error))
        return false;
    fcntl(*ours, F_SETFL, O_NONBLOCK);
    return true;
}

static char *shown_line(const json_t *env, const char *text)
{
    g_autofree char *masked = mask_text(env, text);
    return text_one_line(masked, MAX_TITLE_BYTES);
}

Job *job_start(const JobSpec *spec, GError **error)
{
    g_autoptr(Job) job = g_atomic_rc_box_new(Job);
    *job = (Job){.title = shown_line(spec->env, spec->title),
                 .directory = g_strdup(spec->directory),
                 .argv = g_strdupv((GStrv)spec->argv),
                 .env = json_incref(spec->env),
                 .started_us = g_get_monotonic_time(),
                 .max_output = spec->max_output,
                 .ending = cancel_new(),
                 .output_fd = -1,
                 .report_fd = -1,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .changed = PTHREAD_COND_INITIALIZER,
                 .output = output_new(spec->output_limit, spec->env,
                                      spec->max_output && !spec->no_writes ? GUEST_OUTPUT_FOLDER : NULL),
                 .status = STATUS_NONE};
    auto_fd int output_fd = -1;
    auto_fd int report_fd = -1;
    if (!open_pipe(&job->output_fd, &output_fd, error) || !open_pipe(&job->report_fd, &report_fd, error))
        return NULL;
    job->supervisor = spawn_supervisor(spec, output_fd, report_fd, error);
    return job->supervisor > 0 ? g_steal_pointer(&job) : NULL;
}

Job *job_ref(Job *job)
{
    return g_atomic_rc_box_acquire(job);
}

static void job_clear(void *data)
{
    Job *job = data;
    g_free(job->title);
    g_free(job->directory);
    g_strfreev(job->argv);
    json_decref(job->env);
    cancel_unref(job->ending);
    fd_close(&job->output_fd);
    fd_close(&job->report_fd);
    output_free(job->output);
    g_clear_error(&job->refusal);
}

void job_unref(Job *job)
{
    g_atomic_rc_box_release_full(job, job_clear);
}

void job_end(Job *job, const GError *reason)
{
    cancel_trigger(job->ending, reason);
}

static void end_for_printing_too_much(Job *job)
{
    g_autofree char *size = text_size((uint64_t)job->max_output);
    g_autoptr(GError) reason = NULL;
    fail(&reason, ERROR_LIMIT_REACHED,
         "the command printed more than %s, the output limit (command_output_mb)" NEXT_STEP
         "Print less or write to a file, or ask an admin for `thimble config set command_output_mb N`.",
         size);
    job_end(job, reason);
}

static bool printed_too_much(const Job *job)
{
    return job->max_output > 0 && job->printed > job->max_output;
}

/* Reads what the pipe holds now and no more, since a process that the command left behind may never stop writing. */
static void gather_output(Job *job)
{
    int waiting = 0;
    ioctl(job->output_fd, FIONREAD, &waiting);
    char piece[16384];
    for (ssize_t count; waiting > 0 && (count = read(job->output_fd, piece, sizeof piece)) > 0; waiting -= count) {
        if (printed_too_much(job))
            continue;
        job->printed += count;
        if (printed_too_much(job))
            end_for_printing_too_much(job);
        HOLD(&job->lock);
        output_add(job->output, piece, (size_t)count);
    }
}

static void mark_gone(Job *job, int status, bool left_orphans)
{
    forget_supervisor(job->supervisor, left_orphans);
    gather_output(job);
    fd_close(&job->output_fd);
    fd_close(&job->report_fd);
    HOLD(&job->lock);
    output_finish(job->output);
    if (job->status == STATUS_NONE)
        job->status = status;
    if (!job->refusal)
        wait_check(wait_forever(job->ending), &job->refusal);
    job->gone_us = g_get_monotonic_time();
    pthread_cond_broadcast(&job->changed);
}

static void read_report(Job *job)
{
    SupervisorReport report;
    if (read(job->report_fd, &report, sizeof report) != sizeof report) {
        mark_gone(job, STATUS_KILLED, true);
        return;
    }
    if (!report.others_remain) {
        mark_gone(job, report.status & 0xFF, false);
        return;
    }
    gather_output(job);
    HOLD(&job->lock);
    job->status = report.status & 0xFF;
    pthread_cond_broadcast(&job->changed);
}

static bool has_reached(const Job *job, Until until)
{
    return until == UNTIL_GONE ? job->gone_us != 0 : job->status != STATUS_NONE;
}

/* Returns false if the wait ends, or `interrupt` is triggered, first. */
static bool pump(Job *job, Until until, Wait wait, Cancel *interrupt, GError **error)
{
    while (!has_reached(job, until)) {
        if (!wait_check(wait_forever(interrupt), error) || !wait_check(wait, error))
            return false;
        struct pollfd watched[] = {{.fd = job->output_fd, .events = POLLIN},
                                   {.fd = job->report_fd, .events = POLLIN},
                                   {.fd = cancel_fd(wait.cancel), .events = POLLIN},
                                   {.fd = cancel_fd(interrupt), .events = POLLIN}};
        poll(watched, G_N_ELEMENTS(watched), wait_remaining_ms(wait));
        if (watched[0].revents & POLLIN)
            gather_output(job);
        else if (watched[0].revents)
            fd_close(&job->output_fd);
        if (watched[1].revents)
            read_report(job);
    }
    return true;
}

static void end_tree(Job *job, const GError *reason)
{
    pthread_mutex_lock(&job->lock);
    job->refusal = g_error_copy(reason);
    pthread_mutex_unlock(&job->lock);
    /* What has passed a limit gets no more time to go on passing it. */
    if (!error_is(reason, ERROR_LIMIT_REACHED)) {
        process_tree_signal(job->supervisor, SIGTERM);
        if (pump(job, UNTIL_GONE, wait_seconds(TERMINATE_GRACE_S, NULL), NULL, NULL))
            return;
    }
    process_tree_kill(job->supervisor, NULL);
    kill(job->supervisor, SIGCONT);
    if (!pump(job, UNTIL_GONE, wait_seconds(KILL_WAIT_S, NULL), NULL, NULL))
        mark_gone(job, STATUS_KILLED, true);
}

static void follow(Job *job, Until until, Wait wait)
{
    g_autoptr(GError) reason = NULL;
    if (!pump(job, until, wait, job->ending, &reason))
        end_tree(job, reason);
}

void job_follow(Job *job, Wait wait)
{
    follow(job, UNTIL_EXIT, wait);
}

static void follow_in_background(void *data)
{
    g_autoptr(Job) job = data;
    follow(job, UNTIL_GONE, wait_forever(NULL));
}

bool job_detach(Job *job, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (task_detach(follow_in_background, job_ref(job), &cause))
        return true;
    end_tree(job, cause);
    job_unref(job);
    return fail_take(error, &cause);
}

bool job_is_running(Job *job)
{
    HOLD(&job->lock);
    return !job->gone_us;
}

void job_wait(Job *job, Until until, Wait wait)
{
    HOLD(&job->lock);
    while (!has_reached(job, until) && wait_condition(&job->changed, &job->lock, wait, NULL))
        continue;
}

json_t *job_report(Job *job, OutputUse use)
{
    HOLD(&job->lock);
    int64_t elapsed_us = (job->gone_us ? job->gone_us : g_get_monotonic_time()) - job->started_us;
    json_t *report = json_pack("{s:s, s:b, s:I}", "title", job->title, "running", !job->gone_us, "elapsed_ms",
                               (json_int_t)(elapsed_us / 1000));
    if (job->status != STATUS_NONE)
        json_object_set_new(report, "status", json_integer(job->status));
    if (job->refusal)
        json_object_set_new(report, "refusal", error_to_json(job->refusal));
    if (use == OUTPUT_OMIT)
        return report;
    bool cut;
    g_autofree char *text = output_text(job->output, &cut);
    json_object_set_new(report, "output", json_string(text));
    json_object_set_new(report, "cut", json_boolean(cut));
    if (use == OUTPUT_READ)
        output_mark_read(job->output);
    return report;
}

/* Masked again, since an escape may have split a value. */
json_t *job_plain_output(Job *job)
{
    json_auto_t *report = job_report(job, OUTPUT_PEEK);
    g_autofree char *plain = terminal_strip_escapes(json_get_text(report, "output", ""));
    g_autofree char *masked = mask_text(job->env, plain);
    return json_text(masked);
}

void job_add_processes(Job *job, json_t *processes)
{
    if (!job_is_running(job))
        return;
    g_autoptr(GArray) tree = process_tree(job->supervisor, NULL);
    for (guint i = 0; i < tree->len; i++) {
        const ProcEntry *row = &g_array_index(tree, ProcEntry, i);
        g_autofree char *command = row->parent == job->supervisor ? proc_command_line(row->pid) : NULL;
        /* The watcher of a dev server has wiped its arguments. */
        bool is_watcher = command && strstr(command, " " WRITES_NAME);
        g_autofree char *line = command ? shown_line(job->env, is_watcher ? job->title : command) : NULL;
        if (line)
            json_array_append_new(processes, json_pack("{s:s}", "command", line));
    }
}

void job_add_ports(Job *job, GArray *ports)
{
    if (job_is_running(job))
        process_tree_ports(job->supervisor, ports);
}

json_t *job_describe_servers(Job *job)
{
    const char *const *argv = (const char *const *)job->argv;
    return json_pack("{s:s, s:o, s:{s:o, s:o, s:o}}", "title", job->title, "programs",
                     servers_describe(job->supervisor, argv), "command", "argv", servers_argv_json(argv), "directory",
                     json_text(job->directory), "env", job->env ? json_copy(job->env) : json_object());
}
