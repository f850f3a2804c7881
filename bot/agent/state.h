/* What the files of this folder share. */
#pragma once
#include <pthread.h>

#include "bot/agent/agent.h"

struct Agent {
    Store *store;
    Config *config;
    Connections *connections;
    Conversations *conversations;
    Workspaces *workspaces;
    Repos *repos;
    Spares *spares;
    Receipts *receipts;
    Skills *skills;
    Pulls *pulls;
    Tools *tools;
    const char *page_url;
    struct Line *model_line;

    pthread_mutex_t lock; /* taken before the store's */
    pthread_cond_t changed;
    GHashTable *queues; /* thread id to Queue */
    bool draining;
    int64_t drain_began_ms;
    Cancel *closing;
};
