#include "base/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pthread.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/process.h"

/* Debian and systemd give out none of the unnamed ids, and a container's 65,536 include them. */
enum { NOBODY = 65534, LAST_UNNAMED = 65529, ENTRY_BYTES = 4096, TAKE_OVER_TIMEOUT_S = 3600 };

/* A look-up that fails for want of room has found an entry. */
static bool is_given_out(uid_t id)
{
    char buffer[ENTRY_BYTES];
    struct passwd user, *found_user = NULL;
    struct group group, *found_group = NULL;
    return getpwuid_r(id, &user, buffer, sizeof buffer, &found_user) == ERANGE || found_user ||
           getgrgid_r(id, &group, buffer, sizeof buffer, &found_group) == ERANGE || found_group;
}

static Worker roots_worker;

static void find_roots_worker(void)
{
    struct passwd entry;
    struct passwd *found = NULL;
    char buffer[ENTRY_BYTES];
    if (getpwnam_r("thimble", &entry, buffer, sizeof buffer, &found) == 0 && found && found->pw_uid != 0) {
        roots_worker = (Worker){found->pw_uid, found->pw_gid, false};
        return;
    }
    uid_t id = LAST_UNNAMED;
    while (is_given_out(id))
        id--;
    roots_worker = (Worker){id, id, true};
}

/* Looked up once: the disks are handed to another user only at a start. */
Worker worker_get(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (geteuid() != 0)
        return (Worker){geteuid(), getegid(), false};
    pthread_once(&once, find_roots_worker);
    return roots_worker;
}

char *worker_describe(void)
{
    Worker worker = worker_get();
    return g_strdup_printf("user id %u (%s)", worker.uid,
                           worker.is_unnamed ? "Thimble's own, since the machine has no user `thimble`"
                           : geteuid() == 0  ? "thimble"
                                             : "the one that started Thimble");
}

Worker worker_for_repository(const char *path)
{
    Worker worker = worker_get();
    struct stat status;
    if (worker.is_unnamed && stat(path, &status) == 0 && status.st_uid == NOBODY)
        worker.uid = NOBODY;
    return worker;
}

/* chown follows no link and does the top folder last, so one that is cut short is run again. */
bool worker_take_over(const char *path, GError **error)
{
    struct stat status;
    if (geteuid() != 0 || lstat(path, &status) < 0 || status.st_uid == 0)
        return true;
    Worker worker = worker_get();
    if (status.st_uid == worker.uid)
        return true;
    g_autofree char *from = g_strdup_printf("--from=+%u", status.st_uid);
    g_autofree char *to = g_strdup_printf("+%u:+%u", worker.uid, worker.gid);
    const char *argv[] = {"/bin/chown", "--recursive", "--no-dereference", from, to, "--", path, NULL};
    pid_t pid = process_spawn(&(ProcessSpec){argv, .fds = (int[]){-1, -1, STDERR_FILENO}, .fd_count = 3}, error);
    int code = 0;
    if (pid < 0 || !process_wait(pid, &code, wait_seconds(TAKE_OVER_TIMEOUT_S, NULL), error))
        return fail_prefix(error, "handing %s to user %u", path, worker.uid);
    return code == 0 || fail(error, ERROR_FAILED,
                             "%s could not be handed from user %u to user %u" NEXT_STEP "Run `chown -hR %s %s %s`.",
                             path, status.st_uid, worker.uid, from, to, path);
}

static bool can_enter(Worker worker, const char *folder, GError **error)
{
    struct stat status;
    if (stat(folder, &status) < 0)
        return fail_errno(error, errno, "looking at %s", folder);
    mode_t needed = status.st_uid == worker.uid ? S_IXUSR : status.st_gid == worker.gid ? S_IXGRP : S_IXOTH;
    if (geteuid() != 0 || !S_ISDIR(status.st_mode) || (status.st_mode & needed))
        return true;
    return fail(error, ERROR_PERMISSION_DENIED,
                "workspaces run as user %u, who cannot enter %s" NEXT_STEP
                "Use a place outside that folder, or let others enter it: chmod o+x %s",
                worker.uid, folder, folder);
}

bool worker_can_reach(const char *path, GError **error)
{
    g_autofree char *real = realpath(path, NULL);
    if (!real)
        return fail_errno(error, errno, "looking at %s", path);
    Worker worker = worker_get();
    for (const char *slash = strchr(real + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        g_autofree char *parent = g_strndup(real, (size_t)(slash - real));
        if (!can_enter(worker, parent, error))
            return false;
    }
    return can_enter(worker, real, error);
}

bool worker_make_folder(const char *path, GError **error)
{
    if (mkdir(path, 0700) < 0 && errno != EEXIST)
        return fail_errno(error, errno, "making %s", path);
    if (!worker_take_over(path, error))
        return false;
    Worker worker = worker_get();
    auto_fd int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || (geteuid() == 0 && fchown(fd, worker.uid, worker.gid) < 0) ||
        (worker.is_unnamed && fchmod(fd, 0710) < 0))
        return fail_errno(error, errno, "handing %s to user %u", path, worker.uid);
    return worker_can_reach(path, error);
}

bool worker_become(GError **error)
{
    return worker_become_as(worker_get(), error);
}

bool worker_become_as(Worker worker, GError **error)
{
    if (geteuid() != 0)
        return true;
    if (setgroups(0, NULL) < 0 || setresgid(worker.gid, worker.gid, worker.gid) < 0 ||
        setresuid(worker.uid, worker.uid, worker.uid) < 0)
        return fail_errno(error, errno, "becoming user %u", worker.uid);
    return true;
}
