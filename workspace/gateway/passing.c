#include "workspace/gateway/passing.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "workspace/gateway/handover.h"

typedef union {
    struct cmsghdr header;
    char space[CMSG_SPACE(HANDOVER_COUNT * sizeof(int))];
} Control;

bool passing_send(int socket_fd, const int *fds, size_t count)
{
    Control control = {
        .header = {.cmsg_len = CMSG_LEN(count * sizeof *fds), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), fds, count * sizeof *fds);
    struct msghdr message = {
        .msg_iov = &(struct iovec){"", 1},
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = CMSG_SPACE(count * sizeof *fds),
    };
    return sendmsg(socket_fd, &message, MSG_NOSIGNAL | MSG_DONTWAIT) == 1;
}

ssize_t passing_receive(int socket_fd, int *fds, size_t capacity)
{
    Control control = {0};
    struct msghdr message = {
        .msg_iov = &(struct iovec){&(char){0}, 1},
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = CMSG_LEN(capacity * sizeof *fds),
    };
    ssize_t size = recvmsg(socket_fd, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
    if (size == 0)
        errno = EPIPE;
    if (size <= 0)
        return -1;
    size_t bytes = control.header.cmsg_len ? control.header.cmsg_len - CMSG_LEN(0) : 0;
    memcpy(fds, CMSG_DATA(&control.header), bytes);
    return (ssize_t)(bytes / sizeof *fds);
}
