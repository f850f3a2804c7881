/* Cron expressions, for timetable_parse. Pure. */
#pragma once
#include "bot/config/timetable.h"

/* Whether a text is meant as one, rightly written or not. Both functions take one line in lower case. */
bool cron_is_meant(const char *line);

/* Five fields, or a name such as @daily. `table` starts zeroed. */
G_GNUC_WARN_UNUSED_RESULT
bool cron_parse(const char *line, Timetable *table, GError **error);
