#include "base/confine/syscalls.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"

enum {
    ALWAYS = 0,
    READING = CONFINE_READ_FILES | CONFINE_WRITE_FILES | CONFINE_NETWORK,
};

/* Names that this architecture lacks are skipped. */
static const struct {
    unsigned abilities; /* any of them */
    const char *names;
} plain_calls[] = {
    {ALWAYS, "brk mmap munmap mremap mprotect madvise exit exit_group restart_syscall futex sched_yield"},
    {ALWAYS, "rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack getrandom uname sysinfo sched_getaffinity"},
    {ALWAYS, "clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time getrusage"},
    {ALWAYS, "getpid gettid getuid geteuid getgid getegid"},
    {ALWAYS, "read readv pread64 write writev pwrite64 lseek close fcntl fstat newfstatat dup dup2 dup3 splice"},
    {ALWAYS, "poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2 pipe pipe2"},
    {ALWAYS, "recvfrom recvmsg sendto sendmsg shutdown getsockname getpeername getsockopt"},
    {CONFINE_THREADS, "set_robust_list rseq"},
    {READING, "stat lstat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat getdents64 getcwd"},
    {CONFINE_WRITE_FILES, "open openat mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 link linkat"},
    {CONFINE_WRITE_FILES, "chmod fchmod fchmodat utimensat utimes umask ftruncate fsync fdatasync flock"},
    {CONFINE_NETWORK, "connect setsockopt sendmmsg recvmmsg"},
    {CONFINE_LISTEN, "bind listen accept4 setsockopt"},
};

/* Calls that are allowed when (argument & mask) == value. */
static const struct {
    unsigned abilities;
    int call;
    unsigned argument;
    uint64_t mask, value;
} narrowed_calls[] = {
    {ALWAYS, SCMP_SYS(ioctl), 1, UINT32_MAX, FIONREAD},
    {ALWAYS, SCMP_SYS(ioctl), 1, UINT32_MAX, FIONBIO},
    {ALWAYS, SCMP_SYS(prlimit64), 2, UINT64_MAX, 0}, /* to read a limit only */
    {CONFINE_THREADS, SCMP_SYS(clone), 0, CLONE_THREAD, CLONE_THREAD},
    {CONFINE_THREADS, SCMP_SYS(prctl), 0, UINT32_MAX, PR_SET_NAME},
    {READING, SCMP_SYS(openat), 2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY},
    {CONFINE_NETWORK, SCMP_SYS(socket), 0, UINT32_MAX, AF_INET},
    {CONFINE_NETWORK, SCMP_SYS(socket), 0, UINT32_MAX, AF_INET6},
    /* libcurl wakes itself through a pair. A datagram pair could send to any Unix socket. */
    {CONFINE_NETWORK, SCMP_SYS(socketpair), 1, 0xf, SOCK_STREAM},
};

static bool applies(unsigned wanted, unsigned abilities)
{
    return wanted == ALWAYS || (wanted & abilities);
}

static int allow_names(scmp_filter_ctx filter, const char *text)
{
    g_auto(GStrv) names = g_strsplit(text, " ", -1);
    int result = 0;
    for (char **name = names; *name && result == 0; name++) {
        int call = seccomp_syscall_resolve_name(*name);
        if (call >= 0)
            result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0);
    }
    return result;
}

static int add_rules(scmp_filter_ctx filter, unsigned abilities)
{
    /* A filter cannot read clone3's flags; on ENOSYS libc falls back to clone. */
    int result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
    /* For abort(). */
    if (result == 0)
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(tgkill), 1, SCMP_A0(SCMP_CMP_EQ, getpid(), 0));
    for (size_t i = 0; i < G_N_ELEMENTS(plain_calls) && result == 0; i++)
        if (applies(plain_calls[i].abilities, abilities))
            result = allow_names(filter, plain_calls[i].names);
    for (size_t i = 0; i < G_N_ELEMENTS(narrowed_calls) && result == 0; i++)
        if (applies(narrowed_calls[i].abilities, abilities))
            result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, narrowed_calls[i].call, 1,
                                      SCMP_CMP(narrowed_calls[i].argument, SCMP_CMP_MASKED_EQ, narrowed_calls[i].mask,
                                               narrowed_calls[i].value));
    return result;
}

bool confine_system_calls(unsigned abilities, GError **error)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    int result = filter ? add_rules(filter, abilities) : -ENOMEM;
    if (result == 0)
        result = seccomp_load(filter);
    seccomp_release(filter);
    return result == 0 || fail_errno(error, -result, "applying a seccomp filter");
}
