#include "base/log.h"

#include <stdbool.h>
#include <time.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/secret.h"
#include "base/text.h"

enum { MAX_MESSAGE = 3500 };

static const char *program = "thimble";
static bool quiet;

void log_set_program(const char *name)
{
    program = name;
}

void log_set_quiet(void)
{
    quiet = true;
}

static void append_time(GString *line)
{
    /* UTC through GLib opens no zone file, which a confined process could not do. */
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_string_append_printf(line, "time=%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", g_date_time_get_year(now),
                           g_date_time_get_month(now), g_date_time_get_day_of_month(now), g_date_time_get_hour(now),
                           g_date_time_get_minute(now), g_date_time_get_second(now),
                           g_date_time_get_microsecond(now) / 1000);
}

static void append_quoted(GString *line, const char *text)
{
    g_string_append_c(line, '"');
    for (const char *c = text; *c; c++) {
        if (*c == '"' || *c == '\\')
            g_string_append_printf(line, "\\%c", *c);
        else if (*c == '\n')
            g_string_append(line, "\\n");
        else if (g_ascii_iscntrl(*c))
            g_string_append_printf(line, "\\u%04x", (unsigned)*c);
        else
            g_string_append_c(line, *c);
    }
    g_string_append_c(line, '"');
}

void log_write(const char *level, const char *format, ...)
{
    if (quiet && g_str_equal(level, "info"))
        return;
    va_list args;
    va_start(args, format);
    g_autofree char *raw = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *masked = secret_mask(raw);
    g_autofree char *message = text_clip(masked, MAX_MESSAGE);

    g_autoptr(GString) line = g_string_new(NULL);
    append_time(line);
    g_string_append_printf(line, " level=%s program=%s msg=", level, program);
    append_quoted(line, message);
    g_string_append_c(line, '\n');
    fd_write_all(STDERR_FILENO, line->str, line->len, NULL);
}
