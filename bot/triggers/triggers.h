/* What may be used by whatever starts a turn without a person's message. */
#pragma once
#include "bot/agent/agent.h"
#include "bot/config/connections.h"
#include "bot/review/pulls/pulls.h"

typedef struct {
    Store *store;
    Config *config;
    Connections *connections;
    Conversations *conversations;
    Workspaces *workspaces;
    Repos *repos;
    Pulls *pulls;
    Agent *agent;
} Triggers;
