/* What a chat surface may use. */
#pragma once
#include "bot/agent/agent.h"
#include "bot/config/config.h"
#include "bot/config/connections.h"
#include "bot/conversation/posts.h"
#include "bot/triggers/triggers.h"

typedef struct {
    Store *store;
    Config *config;
    Connections *connections;
    Conversations *conversations;
    Agent *agent;
    struct Channels *channels; /* Slack's */
    Triggers *triggers;
} Chat;
