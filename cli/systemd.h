/* What a command tells systemd, and learns from it. Without systemd these do nothing. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* Sends lines of the sd_notify protocol, such as "READY=1". */
void systemd_notify(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Whether what is printed may end up in the journal, which other people read. */
bool systemd_output_is_journal(void);
