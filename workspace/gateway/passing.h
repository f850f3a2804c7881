/* Passes descriptors over a Unix socket, with one byte. Neither call waits, and both set errno. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

bool passing_send(int socket_fd, const int *fds, size_t count);

/* Returns how many came, or -1. A closed peer is EPIPE. At most HANDOVER_COUNT fit. */
ssize_t passing_receive(int socket_fd, int *fds, size_t capacity);
