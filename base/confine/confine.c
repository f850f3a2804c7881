#include "base/confine/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/confine/syscalls.h"
#include "base/error.h"
#include "base/fd.h"

/* Newer than Debian 12's headers. */
#ifndef LANDLOCK_ACCESS_FS_TRUNCATE
#define LANDLOCK_ACCESS_FS_TRUNCATE (1ULL << 14)
#endif

#define ACCESS_READ (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define ACCESS_WRITE \
    (ACCESS_READ | LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE | \
     LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_REFER | \
     LANDLOCK_ACCESS_FS_TRUNCATE)
#define ACCESS_OF_A_FILE (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_TRUNCATE)

/* The resolver's files and modules, and the certificate authorities. Other programs replace resolv.conf while we
 * run, and a rule on a file would not follow, hence the folders that it usually links into. */
static const char *const network_files[] = {
    "/etc/resolv.conf",
    "/etc/hosts",
    "/etc/host.conf",
    "/etc/nsswitch.conf",
    "/etc/gai.conf",
    "/etc/ld.so.cache",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
    "/run/systemd/resolve",
    "/run/resolvconf",
    "/run/NetworkManager/resolv.conf",
    "/usr/lib",
    "/usr/share/ca-certificates",
    "/usr/local/share/ca-certificates",
    "/dev/urandom",
    NULL,
};

static bool confined;

#ifdef __SANITIZE_ADDRESS__
/* The leak check stops the process with ptrace, which a confined one cannot use. */
#include <sanitizer/lsan_interface.h>
int __lsan_is_turned_off(void)
{
    return confined;
}
#endif

static long landlock_version(void)
{
    return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

/* The first version forbids every move between folders, which git's objects need. */
bool confine_has_landlock(void)
{
    return landlock_version() >= 2;
}

bool confine_check_landlock(GError **error)
{
    return confine_has_landlock() ||
           fail(error, ERROR_NOT_CONFIGURED,
                "%s, so a git job, a picture job or a gateway that was taken over could open any file that its user "
                "can, "
                "such as other repositories' mirrors; workspaces are isolated all the same" NEXT_STEP
                "Use Linux 5.19 or later, with `landlock` in the kernel's `lsm=` list.",
                landlock_version() == 1 ? "the kernel has only the first version of Landlock, which Thimble cannot use"
                                        : "Landlock is missing from this machine's kernel");
}

static bool allow_paths(int ruleset, const char *const *paths, uint64_t access, GError **error)
{
    for (; paths && *paths; paths++) {
        auto_fd int fd = open(*paths, O_PATH | O_CLOEXEC);
        if (fd < 0 && (errno == ENOENT || errno == ENOTDIR || errno == EACCES))
            continue;
        struct stat status;
        if (fd < 0 || fstat(fd, &status) < 0)
            return fail_errno(error, errno, "opening %s", *paths);
        struct landlock_path_beneath_attr rule = {
            .allowed_access = S_ISDIR(status.st_mode) ? access : access & ACCESS_OF_A_FILE,
            .parent_fd = fd,
        };
        if (syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0)
            return fail_errno(error, errno, "allowing %s", *paths);
    }
    return true;
}

static bool confine_files(const Confinement *confinement, GError **error)
{
    uint64_t last_known = landlock_version() >= 3 ? LANDLOCK_ACCESS_FS_TRUNCATE : LANDLOCK_ACCESS_FS_REFER;
    struct landlock_ruleset_attr rights = {.handled_access_fs = (last_known << 1) - 1};
    auto_fd int ruleset = (int)syscall(SYS_landlock_create_ruleset, &rights, sizeof rights, 0);
    if (ruleset < 0)
        return fail_errno(error, errno, "making a Landlock ruleset");
    uint64_t write = confinement->abilities & CONFINE_WRITE_FILES ? ACCESS_WRITE : ACCESS_READ;
    if (!allow_paths(ruleset, confinement->readable, ACCESS_READ, error) ||
        !allow_paths(ruleset, confinement->writable, write & rights.handled_access_fs, error) ||
        !allow_paths(ruleset, confinement->abilities & CONFINE_NETWORK ? network_files : NULL, ACCESS_READ, error))
        return false;
    return syscall(SYS_landlock_restrict_self, ruleset, 0) == 0 || fail_errno(error, errno, "applying Landlock");
}

bool confine_self(const Confinement *confinement, GError **error)
{
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return fail_errno(error, errno, "giving up new privileges");
    confined = (!confine_has_landlock() || confine_files(confinement, error)) &&
               confine_system_calls(confinement->abilities, error);
    return confined;
}
