/* The table `usage_shares`: what each person, agent and repository cost in a month, and what came of it. Triggers keep
 * it, but for the time of spares. */
#pragma once
#include "bot/store/store.h"

/* A failure is not reported: no work depends on the figure. */
void usage_add_spare_time(Store *store, const char *agent, const char *repo, int64_t ms);

/* For the API: {"months": those that have any, newest first, "total", "people", "agents", "repos", "merged": the
 * latest merged pull requests, each with its part of its thread's cost}. */
json_t *usage_shares_describe(Store *store, const char *month, GError **error);
