#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"

/* Descriptors go by way of numbers above all sources and targets, so that no move overwrites a later one's source. */
static void arrange_descriptors(posix_spawn_file_actions_t *actions, const ProcessSpec *spec)
{
    int count = (int)spec->fd_count;
    int staging = count;
    for (int i = 0; i < count; i++)
        staging = MAX(staging, spec->fds[i] + 1);
    for (int i = 0; i < count; i++) {
        if (spec->fds[i] < 0)
            posix_spawn_file_actions_addopen(actions, staging + i, "/dev/null", O_RDWR, 0);
        else
            posix_spawn_file_actions_adddup2(actions, spec->fds[i], staging + i);
    }
    for (int i = 0; i < count; i++)
        posix_spawn_file_actions_adddup2(actions, staging + i, i);
    posix_spawn_file_actions_addclosefrom_np(actions, count);
}

static void reset_signals_and_group(posix_spawnattr_t *attributes)
{
    sigset_t none;
    sigset_t all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_setsigmask(attributes, &none);
    posix_spawnattr_setsigdefault(attributes, &all);
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
}

pid_t process_spawn(const ProcessSpec *spec, GError **error)
{
    static const char *const empty[] = {NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    arrange_descriptors(&actions, spec);
    reset_signals_and_group(&attributes);
    if (spec->directory)
        posix_spawn_file_actions_addchdir_np(&actions, spec->directory);

    pid_t pid = -1;
    int errnum = posix_spawn(&pid, spec->argv[0], &actions, &attributes, (char *const *)spec->argv,
                             (char *const *)(spec->envp ? spec->envp : empty));
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (errnum == 0)
        return pid;
    fail_errno(error, errnum, "starting %s", spec->argv[0]);
    return -1;
}

bool process_wait(pid_t pid, int *status, Wait wait, GError **error)
{
    auto_fd int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    bool ended = pidfd >= 0 ? wait_fd(pidfd, POLLIN, wait, error) : fail_errno(error, errno, "watching a process");
    if (!ended) {
        kill(-pid, SIGKILL);
        kill(pid, SIGKILL);
    }
    int raw = 0;
    while (waitpid(pid, &raw, 0) < 0 && errno == EINTR)
        continue;
    if (status)
        *status = WIFSIGNALED(raw) ? 128 + WTERMSIG(raw) : WEXITSTATUS(raw);
    return ended;
}

char *process_helper_path(const char *name)
{
    /* Beside the program in a build folder, above it once installed, and around a helper itself. */
    static const char *const places[] = {"libexec/thimble", "../libexec/thimble", "."};
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self ? self : "/");
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_build_filename(folder, places[i], name, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return g_canonicalize_filename(path, NULL);
    }
    return g_build_filename(folder, places[0], name, NULL);
}
