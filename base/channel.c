#include "base/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"

bool socket_pair_open(int *ours, int *theirs, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, errno, "making a socket pair");
    *ours = ends[0];
    *theirs = ends[1];
    return true;
}

bool pipe_open(int *read_end, int *write_end, int flags, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | flags) < 0)
        return fail_errno(error, errno, "making a pipe");
    *read_end = ends[0];
    *write_end = ends[1];
    return true;
}
