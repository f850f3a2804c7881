/* All the parts of a running service. Only app/ and admin/ see them together. Each is safe to use from any thread. */
#pragma once
#include "bot/chat/chat.h"
#include "bot/repos/spares/spares.h"
#include "bot/review/receipts/receipts.h"
#include "bot/tools/tool.h"
#include "bot/triggers/triggers.h"

typedef struct {
    char *state_dir;
    char *page_url; /* the admin page, as seen from this machine */
    Store *store;
    Connections *connections;
    Config *config;
    Conversations *conversations;
    Workspaces *workspaces;
    Repos *repos;
    Spares *spares;
    Receipts *receipts;
    Skills *skills;
    Pulls *pulls;
    Tools *tools;
    Agent *agent;
    Triggers *triggers;
    Chat *chat;
} Bot;

/* Builds the parts on a state folder whose lock the caller holds. Starts nothing that outlasts one command.
 * `environment` is an object of variables. */
Bot *bot_open(const char *state_dir, const char *page_url, const json_t *environment, GError **error);

/* Suspends the turns and the receipts. Posts can still be delivered afterwards. */
void bot_suspend(Bot *bot);

void bot_close(Bot *bot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bot, bot_close)
