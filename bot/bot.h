/* The parts of a running service. Each is safe to use from any thread. */
#pragma once

typedef struct Bot {
    const char *state_dir;
    const char *page_url; /* the admin page, as seen from this machine */
    struct Store *store;
    struct Connections *connections;
    struct RuleBook *rules;
    struct Conversations *conversations;
    struct Workspaces *workspaces;
    struct Repos *repos;
    struct Spares *spares;
    struct Receipts *receipts;
    struct Agent *agent;
    struct Line *model_line;
} Bot;
