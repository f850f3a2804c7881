/* SIGTERM, SIGINT and, unless it is ignored, SIGHUP, as cancels. */
#pragma once
#include "base/wait.h"

typedef struct {
    Cancel *first, *second;
} Signals;

/* Call it once, before any thread exists. The result lasts as long as the process. */
const Signals *signals_watch(GError **error);
