#include "workspace/guest/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* A compiler's helper or a process substitution often outlives the shell by a moment, and is not worth a job. */
enum { STRAGGLER_WAIT_NS = 50 * 1000 * 1000, STRAGGLER_ROUNDS = 4, STATUS_NOT_STARTED = 127 };

/* Runs in the child of vfork, so it makes system calls only. */
static void become_command(char **command, const sigset_t *no_signals)
{
    /* A group of its own, so that a script's `kill 0` stays inside it. */
    setpgid(0, 0);
    int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    G_GNUC_UNUSED ssize_t written = write(score, "1000", 4);
    close(score);
    close(SUPERVISOR_REPORT_FD);
    dup2(SUPERVISOR_CHANNEL_FD, 3);
    close(SUPERVISOR_CHANNEL_FD);
    sigprocmask(SIG_SETMASK, no_signals, NULL);
    execv(command[0], command);
}

static pid_t start_command(char **command)
{
    static volatile int exec_errno;
    sigset_t no_signals;
    sigemptyset(&no_signals);
    /* posix_spawn cannot set the child's score, and fork costs a tenth of a short command. */
    pid_t pid = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (pid == 0) {
        become_command(command, &no_signals); // NOLINT(clang-analyzer-unix.Vfork)
        exec_errno = errno;
        _exit(STATUS_NOT_STARTED);
    }
    if (pid < 0 || exec_errno)
        dprintf(STDERR_FILENO, "cannot start %s: %s\n", command[0], strerror(pid < 0 ? errno : exec_errno));
    return pid;
}

static int wait_for_command(pid_t command)
{
    int raw = 0;
    for (pid_t ended = 0; ended != command; ended = wait(&raw))
        if (ended < 0 && errno != EINTR)
            return STATUS_NOT_STARTED;
    return WIFSIGNALED(raw) ? 128 + WTERMSIG(raw) : WEXITSTATUS(raw);
}

static bool reap_and_look_for_others(void)
{
    pid_t ended;
    while ((ended = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return ended == 0;
}

/* A command that leaves a server on purpose says so with SIGUSR1, and is spared the wait. */
static bool others_remain(void)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGUSR1);
    for (int round = 0; round < STRAGGLER_ROUNDS && reap_and_look_for_others(); round++)
        if (sigtimedwait(&awaited, NULL, &(struct timespec){.tv_nsec = STRAGGLER_WAIT_NS}) != SIGCHLD)
            break;
    return reap_and_look_for_others();
}

static bool send_report(int status, bool remain)
{
    const SupervisorReport report = {status, remain};
    return write(SUPERVISOR_REPORT_FD, &report, sizeof report) == sizeof report;
}

int supervisor_run(char **command)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_NAME, SUPERVISOR_NAME);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    if (g_str_equal(command[0], SUPERVISOR_NO_WRITES)) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0});
        command++;
    }
    pid_t pid = start_command(command);
    close(SUPERVISOR_CHANNEL_FD);
    /* Or `pkill -f vite` would find the supervisor of `vite` too. */
    for (char **argument = command; *argument; argument++)
        memset(*argument, 0, strlen(*argument));

    int status = pid < 0 ? STATUS_NOT_STARTED : wait_for_command(pid);
    if (others_remain()) {
        send_report(status, true);
        while (wait(NULL) > 0 || errno == EINTR)
            continue;
    }
    return send_report(status, false) ? 0 : 1;
}
