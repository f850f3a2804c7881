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

/* Makes an edge-triggered watch fire again if it is still ready, after the others have had their turn. */
void poller_requeue(Watch *watch, uint32_t events);

/* Handles at most one event. */
void poller_step(int timeout_ms);
