/* The seccomp filter that every process of a workspace runs under. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* Writes it as BPF, the form that bubblewrap loads. */
bool sandbox_filter_export(int fd, GError **error);
