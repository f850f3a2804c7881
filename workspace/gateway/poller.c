#include "workspace/gateway/poller.h"

#include <errno.h>

static int epoll_fd = -1;

bool poller_open(GError **error)
{
    epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    return epoll_fd >= 0 || fail_errno(error, errno, "making an event loop");
}

bool poller_add(Watch *watch, uint32_t events, GError **error)
{
    struct epoll_event event = {events, {.ptr = watch}};
    return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, watch->fd, &event) == 0 || fail_errno(error, errno, "watching a socket");
}

void poller_remove(Watch *watch)
{
    epoll_ctl(epoll_fd, EPOLL_CTL_DEL, watch->fd, NULL);
}

void poller_requeue(Watch *watch, uint32_t events)
{
    struct epoll_event event = {events, {.ptr = watch}};
    epoll_ctl(epoll_fd, EPOLL_CTL_MOD, watch->fd, &event);
}

/* One at a time, so that no event in hand can point at a watch that an earlier handler freed. */
bool poller_step(int timeout_ms)
{
    struct epoll_event event;
    if (epoll_wait(epoll_fd, &event, 1, timeout_ms) != 1)
        return false;
    Watch *watch = event.data.ptr;
    watch->ready(watch->data);
    return true;
}

int poller_fd(void)
{
    return epoll_fd;
}
