#include "workspace/sandbox/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "workspace/proc/table.h"
#include "workspace/sandbox/arguments.h"
#include "workspace/sandbox/diagnosis.h"
#include "workspace/sandbox/gateway_process.h"
#include "workspace/sandbox/launcher.h"

enum { REPORT_SECONDS = 2, END_SECONDS = 60, MAX_REPORT = 4096 };

struct Sandbox {
    const SandboxKit *kit;
    pid_t pid;
    GatewayProcess *gateway;
    int info;   /* bubblewrap's --info-fd */
    int errors; /* the standard error of the launcher, bubblewrap and the guest */

    pthread_mutex_t mutex;
    int guest_socket;
    GString *error_text;
};

static GStrv launcher_arguments(const SandboxKit *kit, const SandboxSpec *spec, GError **error)
{
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    g_autofree char *program = g_strdup_printf("/proc/self/fd/%d", LAUNCHER_FD_PROGRAM);
    g_autofree char *cgroup_count = g_strdup_printf("%zu", spec->cgroup_fd_count);
    ADD_ARGUMENTS(arguments, program, cgroup_count);
    return sandbox_add_arguments(arguments, kit, spec, error) ? g_strv_builder_end(arguments) : NULL;
}

static bool launch(Sandbox *sandbox, const SandboxSpec *spec, GError **error)
{
    if (spec->cgroup_fd_count > LAUNCHER_MAX_CGROUPS)
        return fail(error, ERROR_INVALID, "a workspace can join at most %d cgroups", LAUNCHER_MAX_CGROUPS);
    g_auto(GStrv) arguments = launcher_arguments(sandbox->kit, spec, error);
    if (!arguments)
        return false;
    g_autofree char *filter_path = kit_path(sandbox->kit, KIT_FILTER);
    auto_fd int filter = open(filter_path, O_RDONLY | O_CLOEXEC);
    if (filter < 0)
        return fail_errno(error, errno, "opening %s", filter_path);
    auto_fd int guest = -1, info = -1, errors = -1, gateway = -1;
    /* Neither pipe blocks, so a child that writes more than we read loses it and goes on. */
    if (!socket_pair_open(&sandbox->guest_socket, &guest, error) ||
        !pipe_open(&sandbox->info, &info, O_NONBLOCK, error) ||
        !pipe_open(&sandbox->errors, &errors, O_NONBLOCK, error))
        return false;
    if (spec->hosts && !(sandbox->gateway = gateway_process_start(sandbox->kit, spec, &gateway, error)))
        return false;

    int fds[LAUNCHER_FD_CGROUPS + LAUNCHER_MAX_CGROUPS] = {
        [STDIN_FILENO] = -1,
        [STDOUT_FILENO] = -1,
        [STDERR_FILENO] = errors,
        [LAUNCHER_FD_GUEST] = guest,
        [LAUNCHER_FD_FILTER] = filter,
        [LAUNCHER_FD_INFO] = info,
        [LAUNCHER_FD_GATEWAY] = gateway,
        [LAUNCHER_FD_PROGRAM] = sandbox->kit->launcher_fd,
    };
    for (size_t i = 0; i < spec->cgroup_fd_count; i++)
        fds[LAUNCHER_FD_CGROUPS + i] = spec->cgroup_fds[i];
    ProcessSpec process = {
        .argv = (const char *const *)arguments,
        .fds = fds,
        .fd_count = LAUNCHER_FD_CGROUPS + spec->cgroup_fd_count,
        .directory = "/",
    };
    sandbox->pid = process_spawn(&process, error);
    return sandbox->pid > 0;
}

Sandbox *sandbox_start(SandboxKit *kit, const SandboxSpec *spec, GError **error)
{
    Sandbox *sandbox = g_new(Sandbox, 1);
    *sandbox = (Sandbox){
        .kit = kit,
        .pid = -1,
        .info = -1,
        .errors = -1,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .guest_socket = -1,
        .error_text = g_string_new(NULL),
    };
    if (launch(sandbox, spec, error))
        return sandbox;
    sandbox_free(sandbox);
    return NULL;
}

int sandbox_take_guest_socket(Sandbox *sandbox)
{
    HOLD(&sandbox->mutex);
    return fd_steal(&sandbox->guest_socket);
}

pid_t sandbox_pid(const Sandbox *sandbox)
{
    return sandbox->pid;
}

/* Appends what has arrived. */
static void read_report(int fd, GString *text)
{
    char chunk[512];
    for (ssize_t count; text->len < MAX_REPORT && (count = read(fd, chunk, sizeof chunk)) > 0;)
        g_string_append_len(text, chunk, count);
}

bool sandbox_explain_failure(Sandbox *sandbox, GError **error)
{
    HOLD(&sandbox->mutex);
    /* Asking for no event waits for the hang-up, by when everything has been written. */
    wait_fd(sandbox->errors, 0, wait_seconds(REPORT_SECONDS, NULL), NULL);
    read_report(sandbox->errors, sandbox->error_text);
    g_autofree char *said = text_from_bytes(sandbox->error_text->str, sandbox->error_text->len);
    return sandbox_diagnose(said, machine_facts_read(), sandbox->kit->launcher_path, error);
}

json_t *sandbox_network_call(Sandbox *sandbox, const char *op, json_t *args, Wait wait, GError **error)
{
    if (!wait_check(wait, error))
        return NULL;
    if (sandbox->gateway)
        return gateway_process_call(sandbox->gateway, op, args, error);
    if (g_str_equal(op, "network.blocked"))
        return json_pack("{s:[]}", "blocked");
    return or_null(fail(error, ERROR_INVALID, "this workspace has no network"));
}

static long number_after(const char *text, const char *label)
{
    const char *found = text ? strstr(text, label) : NULL;
    return found ? strtol(found + strlen(label), NULL, 10) : -1;
}

static bool kill_guest(Sandbox *sandbox)
{
    g_autoptr(GString) info = g_string_new(NULL);
    wait_fd(sandbox->info, POLLIN, wait_seconds(REPORT_SECONDS, NULL), NULL);
    read_report(sandbox->info, info);
    long pid = number_after(info->str, "\"child-pid\":");
    auto_fd int pidfd = pid > 0 ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
    if (pidfd < 0)
        return false;
    /* If the guest has ended, its number may be another process's by now. */
    ProcEntry guest;
    return proc_read_entry((pid_t)pid, &guest) && guest.parent == sandbox->pid &&
           syscall(SYS_pidfd_send_signal, pidfd, SIGKILL, NULL, 0) == 0;
}

/* The kernel ends a namespace's processes before it lets PID 1 be reaped, and bubblewrap exits only after that.
 * Killing bubblewrap first would leave them dying behind our back. */
static void end_processes(Sandbox *sandbox)
{
    if (!kill_guest(sandbox))
        kill(-sandbox->pid, SIGKILL);
    /* A stopped bubblewrap would never reap the guest. */
    kill(sandbox->pid, SIGCONT);
    g_autoptr(GError) error = NULL;
    if (!process_wait(sandbox->pid, NULL, wait_seconds(END_SECONDS, NULL), &error))
        log_warn("ending a workspace's processes: %s", error->message);
}

void sandbox_free(Sandbox *sandbox)
{
    if (!sandbox)
        return;
    if (sandbox->pid > 0)
        end_processes(sandbox);
    gateway_process_free(sandbox->gateway);
    fd_close(&sandbox->guest_socket);
    fd_close(&sandbox->info);
    fd_close(&sandbox->errors);
    g_string_free(sandbox->error_text, TRUE);
    g_free(sandbox);
}
