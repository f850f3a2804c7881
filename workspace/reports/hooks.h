/* Makes test runners write reports, through the environment alone, so that a command's text stays as it is. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* In the folder, where the hooks write. */
#define HOOKS_RUNS "runs"

/* Empties the folder, writes the files of hooks/ into it, and then changes this process's environment. */
bool hooks_install(const char *folder, GError **error);
