/* Joins the workspace's cgroups, makes its user and network namespaces, hands the gateway its sockets, and becomes
 * bubblewrap. It has one thread and uses libc alone. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <linux/filter.h>
#include <linux/ipv6.h>

#include "workspace/gateway/handover.h"
#include "workspace/gateway/passing.h"
#include "workspace/protocol/layout.h"
#include "workspace/sandbox/launcher.h"

enum { DNS_PORT = 53, OPEN_FILES = 65536, TCP_FLAGS_OFFSET = 13 };

static int must(long result, const char *step)
{
    if (result >= 0)
        return (int)result;
    fprintf(stderr, LAUNCHER_NAME ": %s: %s\n", step, strerror(errno));
    _exit(1);
}

static void write_and_close(int fd, const char *text, const char *step)
{
    must(write(must(fd, step), text, strlen(text)), step);
    close(fd);
}

static void map_id(const char *file, unsigned outside)
{
    char line[64];
    snprintf(line, sizeof line, "%d %u 1\n", WORKSPACE_UID, outside);
    write_and_close(open(file, O_WRONLY | O_CLOEXEC), line, LAUNCHER_STEP_USER);
}

/* We are not root inside, so the capabilities that set the network up end with the exec. */
static void enter_namespaces(void)
{
    uid_t uid = geteuid();
    gid_t gid = getegid();
    must(unshare(CLONE_NEWUSER | CLONE_NEWNET), LAUNCHER_STEP_NAMESPACES);
    write_and_close(open("/proc/self/setgroups", O_WRONLY | O_CLOEXEC), "deny", LAUNCHER_STEP_USER);
    map_id("/proc/self/uid_map", uid);
    map_id("/proc/self/gid_map", gid);
}

static struct sockaddr_in ipv4(const char *address, uint16_t port)
{
    return (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {inet_addr(address)}};
}

static void set_alias(int fd, unsigned long request, const char *address)
{
    struct ifreq alias = {.ifr_name = "lo:gateway"};
    struct sockaddr_in value = ipv4(address, 0);
    memcpy(&alias.ifr_addr, &value, sizeof value);
    must(ioctl(fd, request, &alias), LAUNCHER_STEP_LOOPBACK);
}

/* With only the usual loopback addresses, AI_ADDRCONFIG look-ups fail, even for localhost; with one more of a single
 * family, they fail for the other. */
static void set_up_loopback(void)
{
    int fd = must(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), LAUNCHER_STEP_LOOPBACK);
    struct ifreq up = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK};
    must(ioctl(fd, SIOCSIFFLAGS, &up), LAUNCHER_STEP_LOOPBACK);
    set_alias(fd, SIOCSIFADDR, GATEWAY_ADDRESS);
    set_alias(fd, SIOCSIFNETMASK, "255.255.255.255");

    /* A machine may have IPv6 switched off. */
    struct in6_ifreq address = {.ifr6_prefixlen = 128, .ifr6_ifindex = (int)if_nametoindex("lo")};
    inet_pton(AF_INET6, "fd00::1", &address.ifr6_addr);
    ioctl(socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0), SIOCSIFADDR, &address);
}

/* Lets the gateway name a port that it does not listen on. Only reports depend on it, so it may fail. */
static int open_knock_socket(void)
{
    struct sock_filter only_syn[] = {
        BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0),
        BPF_STMT(BPF_LD | BPF_B | BPF_IND, TCP_FLAGS_OFFSET),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, TH_SYN | TH_ACK),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, TH_SYN, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, UINT16_MAX),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    struct sock_fprog filter = {sizeof only_syn / sizeof *only_syn, only_syn};
    struct sockaddr_in address = ipv4(GATEWAY_ADDRESS, 0);
    int fd = socket(AF_INET, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, IPPROTO_TCP);
    bool ready = fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0 &&
                 bind(fd, (struct sockaddr *)&address, sizeof address) == 0;
    return ready ? fd : -1;
}

static void hand_over_sockets(void)
{
    const char *step = "handing the gateway its sockets";
    int fds[HANDOVER_COUNT];
    struct sockaddr_in dns = ipv4(GATEWAY_ADDRESS, DNS_PORT);
    fds[HANDOVER_DNS] = must(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), step);
    must(bind(fds[HANDOVER_DNS], (struct sockaddr *)&dns, sizeof dns), step);
    for (int i = 0; i < GATEWAY_MAX_PORTS; i++)
        fds[HANDOVER_TCP + i] = must(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), step);
    fds[HANDOVER_KNOCKS] = open_knock_socket();
    size_t count = fds[HANDOVER_KNOCKS] < 0 ? HANDOVER_KNOCKS : HANDOVER_COUNT;
    must(passing_send(LAUNCHER_FD_GATEWAY, fds, count) ? 0 : -1, step);
}

/* A core dump could be piped to a program outside, and installs want more than the usual 1,024 descriptors. */
static void set_resource_limits(void)
{
    const char *step = "setting resource limits";
    must(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}), step);
    struct rlimit files;
    must(getrlimit(RLIMIT_NOFILE, &files), step);
    files.rlim_cur = files.rlim_max = files.rlim_max < OPEN_FILES ? files.rlim_max : OPEN_FILES;
    must(setrlimit(RLIMIT_NOFILE, &files), step);
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs(LAUNCHER_NAME " is started by Thimble itself.\n", stderr);
        return 2;
    }
    long cgroups = strtol(argv[1], NULL, 10);
    for (int i = 0; i < cgroups; i++)
        write_and_close(LAUNCHER_FD_CGROUPS + i, "0", "joining the workspace's cgroup");
    set_resource_limits();
    umask(022);
    enter_namespaces();
    set_up_loopback();
    if (isfdtype(LAUNCHER_FD_GATEWAY, S_IFSOCK) == 1)
        hand_over_sockets();
    closefrom(LAUNCHER_FD_GATEWAY);
    return must(execv(argv[2], argv + 2), LAUNCHER_STEP_BUBBLEWRAP);
}
