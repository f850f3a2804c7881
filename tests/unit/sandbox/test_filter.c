/* Each call has arguments that the kernel would turn down in another way, so only the filter gives this errno. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "workspace/sandbox/filter.h"

typedef struct {
    const char *test;
    long call, arguments[4];
    int error; /* 0 if the filter must not change the outcome */
} Case;

static const Case cases[] = {
    {"/filter/user-namespace", SYS_unshare, {CLONE_NEWUSER | 1}, EPERM},
    {"/filter/clone3", SYS_clone3, {0}, ENOSYS},
    {"/filter/setns", SYS_setns, {-1}, EPERM},
    {"/filter/fallocate", SYS_fallocate, {-1}, EOPNOTSUPP},
    {"/filter/typing", SYS_ioctl, {-1, TIOCSTI}, EPERM},
    {"/filter/typing-with-high-bits", SYS_ioctl, {-1, 1L << 32 | TIOCSTI}, EPERM},
    {"/filter/limits-of-another", SYS_prlimit64, {-1, 0, 1}, EPERM},
    {"/filter/vsock", SYS_socket, {AF_VSOCK, -1}, EAFNOSUPPORT},
    {"/filter/family-below-netlink", SYS_socket, {AF_KEY, -1}, EAFNOSUPPORT},
    {"/filter/family-above-netlink", SYS_socket, {AF_PACKET, -1}, EAFNOSUPPORT},
    {"/filter/family-with-high-bits", SYS_socket, {1L << 32 | AF_KEY, -1}, EAFNOSUPPORT},
    {"/filter/allows-ipv6", SYS_socket, {AF_INET6, -1}, 0},
    {"/filter/allows-netlink", SYS_socket, {AF_NETLINK, -1}, 0},
    {"/filter/allows-other-ioctls", SYS_ioctl, {-1, FIONREAD}, 0},
    {"/filter/allows-own-limits", SYS_prlimit64, {0, 0, 1}, 0},
    {"/filter/allows-debuggers", SYS_ptrace, {-1, -1}, 0},
};

static int errno_of(const Case *row)
{
    return syscall(row->call, row->arguments[0], row->arguments[1], row->arguments[2], row->arguments[3]) < 0 ? errno
                                                                                                              : 0;
}

static void test_case(const void *data)
{
    const Case *row = data;
    auto_fd int fd = memfd_create("filter", MFD_CLOEXEC);
    g_assert_true(sandbox_filter_export(fd, NULL));
    static struct sock_filter code[BPF_MAXINSNS];
    struct sock_fprog program = {(unsigned short)(pread(fd, code, sizeof code, 0) / (ssize_t)sizeof *code), code};
    pid_t child = fork();
    if (child == 0) {
        bool loaded =
            prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
        _exit(loaded ? errno_of(row) : 255);
    }
    int status = 0;
    g_assert_cmpint(waitpid(child, &status, 0), ==, child);
    g_assert_cmpint(WEXITSTATUS(status), ==, row->error ? row->error : errno_of(row));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].test, &cases[i], test_case);
    return g_test_run();
}
