#include "base/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"

enum { NOBODY = 65534 };

Worker worker_get(void)
{
    if (geteuid() != 0)
        return (Worker){geteuid(), getegid()};
    struct passwd entry;
    struct passwd *found = NULL;
    char buffer[4096];
    if (getpwnam_r("thimble", &entry, buffer, sizeof buffer, &found) == 0 && found && found->pw_uid != 0)
        return (Worker){found->pw_uid, found->pw_gid};
    return (Worker){NOBODY, NOBODY};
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
    Worker worker = worker_get();
    auto_fd int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || (geteuid() == 0 && fchown(fd, worker.uid, worker.gid) < 0))
        return fail_errno(error, errno, "handing %s to user %u", path, worker.uid);
    return worker_can_reach(path, error);
}

bool worker_become(GError **error)
{
    if (geteuid() != 0)
        return true;
    Worker worker = worker_get();
    if (setgroups(0, NULL) < 0 || setresgid(worker.gid, worker.gid, worker.gid) < 0 ||
        setresuid(worker.uid, worker.uid, worker.uid) < 0)
        return fail_errno(error, errno, "becoming user %u", worker.uid);
    return true;
}
