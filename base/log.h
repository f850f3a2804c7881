/* One logfmt line per event on standard error, with secrets masked and control characters escaped. */
#pragma once
#include <glib.h>

/* Names this process in each line. The name must outlive it. */
void log_set_program(const char *name);

/* Drops info lines, for commands whose output a person reads. */
void log_set_quiet(void);

void log_write(const char *level, const char *format, ...) G_GNUC_PRINTF(2, 3);

#define log_info(...) log_write("info", __VA_ARGS__)
#define log_warn(...) log_write("warn", __VA_ARGS__)
#define log_error(...) log_write("error", __VA_ARGS__)
