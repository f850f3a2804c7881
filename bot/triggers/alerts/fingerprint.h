/* Reading an alert's post without understanding it. Pure. */
#pragma once
#include <stdbool.h>

/* A digest that is the same for posts which differ only in numbers, ids, addresses and times, or which Sentry
 * says are of one issue. */
char *alert_fingerprint(const char *text);

/* Whether the post begins by saying that something is over or in hand, as "Recovered: ..." and "[RESOLVED] ..." do. */
bool alert_is_recovery(const char *text);
