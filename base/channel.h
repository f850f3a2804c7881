/* Pairs of connected descriptors, close-on-exec. Both ends are set only on success. */
#pragma once

#include <glib.h>
#include <stdbool.h>

bool socket_pair_open(int *ours, int *theirs, GError **error);
/* `flags` is 0, or O_NONBLOCK for both ends. */
bool pipe_open(int *read_end, int *write_end, int flags, GError **error);
