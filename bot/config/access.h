/* Who may do what. A person's id is "slack:USER", or OPERATOR for whoever can open the control socket. */
#pragma once
#include <glib.h>
#include <stdbool.h>

#include "bot/config/principal.h"
#include "bot/config/rules.h"

#define PERMISSION_CONFIGURE "admin.configure"
#define PERMISSION_RUN_CODE "run_code"

/* "owner", "admin" or "member"; not to be freed. */
const char *access_role(Config *config, const char *person);

/* Fails with ERROR_PERMISSION_DENIED. */
bool access_check(Config *config, const char *person, const char *permission, GError **error);

/* Fails with ERROR_PAUSED if this agent, or every agent, is paused. */
bool access_check_unpaused(Config *config, const char *agent, GError **error);

/* The agent that answers in a channel. `channel` may be NULL. */
char *access_agent_for(Config *config, const char *channel);
