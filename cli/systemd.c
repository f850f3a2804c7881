#include "cli/systemd.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/log.h"

/* One datagram is the whole protocol, which systemd documents so that a service need not link its library. */
static bool send_state(const char *path, const char *state)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    if (length >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return false;
    }
    if (*path == '@')
        address.sun_path[0] = '\0';
    auto_fd int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return fd >= 0 && sendto(fd, state, strlen(state), MSG_NOSIGNAL, (struct sockaddr *)&address,
                             (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length)) >= 0;
}

void systemd_notify(const char *format, ...)
{
    const char *path = g_getenv("NOTIFY_SOCKET");
    if (!path || !*path)
        return;
    va_list args;
    va_start(args, format);
    g_autofree char *state = g_strdup_vprintf(format, args);
    va_end(args);
    if (!send_state(path, state))
        log_warn("systemd was not told %s: %s", state, g_strerror(errno));
}

bool systemd_output_is_journal(void)
{
    /* A desktop's terminals inherit the variable. A pipe may still lead to the journal. */
    return g_getenv("JOURNAL_STREAM") && !isatty(STDOUT_FILENO);
}
