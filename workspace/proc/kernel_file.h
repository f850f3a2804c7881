/* The small text files of /proc and of control groups. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Empty if it cannot be read: such files vanish with what they describe. g_free it. */
char *kernel_file_read(const char *folder, const char *name);
bool kernel_file_write(const char *folder, const char *name, const char *text, GError **error);

/* The number on the line that starts with `key`, or -1. */
int64_t kernel_file_number(const char *text, const char *key);
