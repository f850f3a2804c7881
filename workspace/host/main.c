/* thimble-host HOST_FOLDER INSTALL_FOLDER MIRRORS_FOLDER, with its connection as descriptor 3.
 *
 * It runs as two processes. The keeper makes the control group, waits, and clears up however the host ends. Its child,
 * the host, gives up root and does everything else. If the keeper is killed the host dies too, and the next keeper
 * clears up. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/worker.h"
#include "workspace/host/host.h"
#include "workspace/proc/table.h"

enum { SOCKET_FD = 3, LOCK_TIMEOUT_S = 30, ORPHANS_TIMEOUT_S = 10, MAX_DESCRIPTORS = 65536 };

/* The host of a service that was just killed may still be clearing up. */
static int lock_folder(const char *folder, GError **error)
{
    auto_fd int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) {
        fail_errno(error, errno, "opening %s", folder);
        return -1;
    }
    Wait wait = wait_seconds(LOCK_TIMEOUT_S, NULL);
    while (flock(fd, LOCK_EX | LOCK_NB) < 0) {
        if (!wait_sleep(0.02, wait, NULL)) {
            fail(error, ERROR_CONFLICT, "another host is using %s", folder);
            return -1;
        }
    }
    return fd_steal(&fd);
}

/* Named after the folder, whose lock we hold, so that a group of this name can only be a dead host's. */
static Cgroup *make_cgroup(int folder_fd, GError **error)
{
    struct stat status = {0};
    fstat(folder_fd, &status);
    g_autofree char *name = g_strdup_printf("thimble-%jx-%jx", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return cgroup_make_top(name, getppid(), error);
}

static void allow_many_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return;
    limit.rlim_cur = MIN(limit.rlim_max, MAX_DESCRIPTORS);
    setrlimit(RLIMIT_NOFILE, &limit);
}

static int run_host(HostSetup setup, pid_t keeper)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(GError) error = NULL;
    allow_many_descriptors();
    if (!setup.problem && !((setup.kit = sandbox_kit_open(&problem)) && cgroup_enter_top(setup.top, &problem)))
        setup.problem = problem;
    bool served = worker_become(&error) && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == keeper &&
                  host_serve(&setup, SOCKET_FD, &error);
    if (error)
        log_error("%s", error->message);
    g_clear_pointer(&setup.kit, sandbox_kit_free);
    return served ? 0 : 1;
}

static int await_host(pid_t host)
{
    int status = 0;
    for (pid_t ended = 0; ended != host;)
        if ((ended = wait(&status)) < 0 && errno != EINTR)
            return 1;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* What a killed host leaves falls to the keeper, one generation at a time. */
static void end_orphans(void)
{
    Wait wait = wait_seconds(ORPHANS_TIMEOUT_S, NULL);
    for (pid_t ended; (ended = waitpid(-1, NULL, WNOHANG)) >= 0 && wait_check(wait, NULL);) {
        if (ended > 0)
            continue;
        g_autoptr(ProcTable) table = proc_table_read();
        const ProcEntry *keeper = proc_table_find(table, getpid());
        for (const ProcEntry *child = keeper ? keeper->first_child : NULL; child; child = child->next_sibling)
            kill(child->pid, SIGKILL);
        wait_sleep(0.01, wait, NULL);
    }
}

static int keep(pid_t host, const Cgroup *top)
{
    close(SOCKET_FD);
    prctl(PR_SET_NAME, "thimble-keeper");
    /* A service manager signals every process at once, and the keeper has to be the last to go. */
    signal(SIGTERM, SIG_IGN);
    int status = host > 0 ? await_host(host) : 1;
    end_orphans();
    cgroup_remove(top);
    return status;
}

int main(int argc, char **argv)
{
    log_set_program("thimble-host");
    if (argc != 4 || fcntl(SOCKET_FD, F_SETFD, FD_CLOEXEC) < 0) {
        fputs("thimble-host is a part of Thimble, which starts it by itself.\n", stderr);
        return 2;
    }
    signal(SIGPIPE, SIG_IGN);
    umask(022);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    g_autoptr(GError) problem = NULL;
    auto_fd int folder_fd = lock_folder(argv[1], &problem);
    g_autoptr(GError) no_cgroup = NULL;
    g_autoptr(Cgroup) top = problem ? NULL : make_cgroup(folder_fd, &no_cgroup);
    HostSetup setup = {.folder = argv[1],
                       .install_folder = argv[2],
                       .mirrors_folder = argv[3],
                       .top = top,
                       .no_cgroup = no_cgroup,
                       .problem = problem};
    pid_t keeper = getpid();
    pid_t host = fork();
    if (host < 0)
        log_error("starting the host: %s", g_strerror(errno));
    return host == 0 ? run_host(setup, keeper) : keep(host, top);
}
