/* The gateway's event loop. One thread uses it. */
#pragma once
#include <stdint.h>
#include <sys/epoll.h>

#include "base/error.h"

/* It must stay in place until its descriptor is closed. A handler may free any watch, its own too. */
typedef struct {
    int fd;
    void (*ready)(void *data);
    void *data;
} Watch;

bool poller_open(GError **error);
bool poller_add(Watch *watch, uint32_t events, GError **error);

/* Needed before closing a descriptor that another process holds too. */
void poller_remove(Watch *watch);

/* Makes an edge-triggered watch fire again if it is still ready, after the others have had their turn. */
void poller_requeue(Watch *watch, uint32_t events);

/* Handles at most one event, and says whether there was one. */
bool poller_step(int timeout_ms);

/* Readable while there is an event. */
int poller_fd(void);
