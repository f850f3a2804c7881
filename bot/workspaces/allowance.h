/* What the rules allow a workspace, in the host protocol's terms. */
#pragma once
#include <jansson.h>

#include "bot/config/config.h"

#include "workspace/protocol/host_messages.h"

Limits allowance_limits(Config *config);

/* Today's. The caller owns its `hosts`. */
WorkspaceConfig allowance_config(Config *config, const json_t *installation);

/* The rules' own hosts, then the installation's for each lane that the rules switch on. */
json_t *allowance_hosts(const Rules *rules, const json_t *installation);
