/* Pairs of connected descriptors, close-on-exec. */
#pragma once
#include <glib.h>
#include <stdbool.h>

bool socket_pair_open(int *ours, int *theirs, GError **error);

/* Neither end blocks, so a child that writes more than we read loses it and goes on. */
bool report_pipe_open(int *ours, int *theirs, GError **error);

/* Appends what has arrived, up to a few kilobytes in all. */
void report_pipe_read(int fd, GString *text);
