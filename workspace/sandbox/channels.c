#include "workspace/sandbox/channels.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"

enum { MAX_REPORT = 4096 };

bool socket_pair_open(int *ours, int *theirs, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, errno, "making a socket pair");
    *ours = ends[0];
    *theirs = ends[1];
    return true;
}

bool report_pipe_open(int *ours, int *theirs, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return fail_errno(error, errno, "making a pipe");
    *ours = ends[0];
    *theirs = ends[1];
    return true;
}

void report_pipe_read(int fd, GString *text)
{
    char chunk[512];
    for (ssize_t count; text->len < MAX_REPORT && (count = read(fd, chunk, sizeof chunk)) > 0;)
        g_string_append_len(text, chunk, count);
}
