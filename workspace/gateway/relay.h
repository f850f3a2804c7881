/* Moves bytes one way between two TCP sockets. They stay in the kernel until the receiver takes them, so a
 * connection needs no buffer of its own. */
#pragma once
#include <stdint.h>
#include <sys/types.h>

typedef enum {
    RELAY_WAITING, /* for an event on either socket */
    RELAY_MORE,    /* stopped to give other connections a turn */
    RELAY_ENDED,   /* the end of the stream was passed on; this and those below are final */
    RELAY_SENDER_GONE,
    RELAY_RECEIVER_GONE,
} RelayState;

RelayState relay_pump(int from, int to);

/* Like recv, but leaves the bytes queued. `*data` is valid until the next call here. */
ssize_t relay_peek(int fd, size_t limit, const uint8_t **data);

/* Drops up to `size` queued bytes. */
void relay_discard(int fd, size_t size);
