#include "workspace/sandbox/filter.h"

#include <errno.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/error.h"

/* The kernel ignores the upper half of an int argument, so a comparison must too. */
#define INT_IS(argument, value) \
    { \
        argument, SCMP_CMP_MASKED_EQ, UINT32_MAX, value \
    }
#define HAS_FLAG(argument, flag) \
    { \
        argument, SCMP_CMP_MASKED_EQ, flag, flag \
    }
#define IS_SET(argument) \
    { \
        argument, SCMP_CMP_NE, 0, 0 \
    }

typedef struct {
    const char *calls; /* those that libseccomp or this architecture lacks are skipped */
    int error;
    const char *reason;
    struct scmp_arg_cmp when[2]; /* all must hold */
} Denial;

/* Workspaces run anyone's programs, so this lists what is denied. ENOSYS makes a caller fall back to an older call.
 * ptrace stays: debuggers and sanitizers need it, and it reaches only the workspace's own commands. */
static const Denial denials[] = {
    {"unshare clone", EPERM, .when = {HAS_FLAG(0, CLONE_NEWUSER)},
     .reason = "a user namespace gives capabilities, and with them much more of the kernel"},
    {"clone3", ENOSYS, .reason = "its flags lie in memory, which a filter cannot read"},
    {"setns", EPERM, .reason = "a workspace stays in its own namespaces"},
    {"mount umount2 pivot_root chroot", EPERM, .reason = "the view of the files is fixed"},
    {"fsopen fsconfig fsmount fspick move_mount open_tree mount_setattr", ENOSYS,
     .reason = "the newer ways to change that view"},
    {"open_by_handle_at", EPERM, .reason = "a handle reaches files outside a bind mount"},
    {"add_key keyctl request_key", ENOSYS,
     .reason = "keyrings have no namespace, and a request can start a program outside"},
    {"io_uring_setup io_uring_enter io_uring_register", ENOSYS,
     .reason = "its operations bypass this filter, and it has a long record of faults"},
    {"bpf", EPERM, .reason = "loads programs into the kernel"},
    {"perf_event_open", EPERM, .reason = "watches the whole machine, and has had faults (CVE-2013-2094)"},
    {"userfaultfd", EPERM, .reason = "pauses the kernel at will, which makes races easy to win"},
    {"syslog", EPERM, .reason = "the kernel's log tells of the machine and its other users"},
    {"init_module finit_module delete_module kexec_load kexec_file_load uselib", EPERM,
     .reason = "change the running kernel"},
    {"reboot swapon swapoff acct quotactl quotactl_fd iopl ioperm", EPERM, .reason = "administer the machine"},
    {"settimeofday clock_settime", EPERM, .reason = "the clock is the machine's"},
    {"modify_ldt", EPERM, .reason = "only 16-bit code needs it, and it has had faults (CVE-2015-5157)"},
    {"ioctl", EPERM, .when = {INT_IS(1, TIOCSTI)}, .reason = "types into a terminal (CVE-2017-5226)"},
    {"ioctl", EPERM, .when = {INT_IS(1, TIOCLINUX)}, .reason = "pastes into a console (CVE-2023-28100)"},
    {"prlimit64", EPERM, .when = {IS_SET(0), IS_SET(2)},
     .reason = "a command could starve the guest by lowering its limits"},
    {"fallocate", EOPNOTSUPP,
     .reason = "takes any amount of disk between two measurements; libc falls back to writing"},
};

/* Any other family is kernel code that no project needs, and AF_VSOCK would reach the hypervisor past the network
 * namespace. The last is the highest. */
static const unsigned socket_families[] = {AF_UNIX, AF_INET, AF_INET6, AF_NETLINK};

static bool add_denial(scmp_filter_ctx filter, const Denial *denial, GError **error)
{
    unsigned conditions = !!denial->when[0].op + !!denial->when[1].op;
    g_auto(GStrv) names = g_strsplit(denial->calls, " ", -1);
    for (char **name = names; *name; name++) {
        int call = seccomp_syscall_resolve_name(*name);
        int result =
            call < 0 ? 0
                     : seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(denial->error), call, conditions, denial->when);
        if (result < 0)
            return fail_errno(error, -result, "denying %s (%s)", *name, denial->reason);
    }
    return true;
}

static bool deny_other_families(scmp_filter_ctx filter, GError **error)
{
    Denial denial = {"socket socketpair", EAFNOSUPPORT, .reason = "an unusual socket family"};
    unsigned family = 0;
    for (size_t next = 0; next < G_N_ELEMENTS(socket_families); family++) {
        denial.when[0] = SCMP_A0(SCMP_CMP_EQ, family, 0);
        if (family == socket_families[next])
            next++;
        else if (!add_denial(filter, &denial, error))
            return false;
    }
    denial.when[0] = SCMP_A0(SCMP_CMP_GE, family, 0);
    return add_denial(filter, &denial, error);
}

static bool export_to(scmp_filter_ctx filter, int fd, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(denials); i++)
        if (!add_denial(filter, &denials[i], error))
            return false;
    if (!deny_other_families(filter, error))
        return false;
    int result = seccomp_export_bpf(filter, fd);
    return result == 0 || fail_errno(error, -result, "writing the seccomp filter");
}

bool sandbox_filter_export(int fd, GError **error)
{
    /* A call through another architecture's table, such as 32-bit x86's, ends the caller: libseccomp's default. */
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    bool ok = filter ? export_to(filter, fd, error) : fail(error, ERROR_FAILED, "libseccomp could not start a filter");
    seccomp_release(filter);
    return ok;
}
