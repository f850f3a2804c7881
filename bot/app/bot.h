/* All the parts of a running service. Only app/ and admin/ see them together. Each is safe to use from any thread. */
#pragma once
#include "bot/chat/slack/directory.h"
#include "bot/chat/slack/slack.h"
#include "bot/mcp_servers/servers.h"
#include "bot/repos/spares/spares.h"
#include "bot/review/proofs/proofs.h"
#include "bot/review/receipts/receipts.h"
#include "bot/tools/tool.h"
#include "bot/triggers/mentions/mentions.h"
#include "bot/triggers/pulls/poller.h"
#include "bot/triggers/schedules/scheduler.h"

typedef struct Housekeeping Housekeeping;

typedef struct {
    char *state_dir;
    char *page_url; /* the admin page, as seen from this machine */
    Store *store;
    Connections *connections;
    Config *config;
    Conversations *conversations;
    Workspaces *workspaces;
    McpClient *mcp;
    McpServers *mcp_servers;
    Repos *repos;
    Spares *spares;
    Proofs *proofs;
    Receipts *receipts;
    Skills *skills;
    Pulls *pulls;
    Tools *tools;
    Agent *agent;
    Triggers *triggers;
    PullPoller *pull_poller;
    Scheduler *scheduler;
    Mentions *mentions;
    Chat *chat;
    Directory *directory;
    Housekeeping *housekeeping;
    /* NULL until the parts are started. */
    Slack *slack;
} Bot;

/* Builds the parts on a state folder whose lock the caller holds. Starts nothing that outlasts one command.
 * `environment` is an object of variables. */
Bot *bot_open(const char *state_dir, const char *page_url, const json_t *environment, GError **error);

/* For a command with no service running: lets the turns that it asks for run, and no others. */
G_GNUC_WARN_UNUSED_RESULT bool bot_allow_turns(Bot *bot, GError **error);

/* Connects to Slack, takes up unfinished work, and starts all that runs in the background. */
G_GNUC_WARN_UNUSED_RESULT bool bot_start(Bot *bot, GError **error);

/* For after agent_drain. Stops the triggers, and waits until the running ones have ended and Slack has their answers.
 */
void bot_drain(Bot *bot, Wait wait);

/* Unfinished turns and receipts go on at the next start. */
void bot_close(Bot *bot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bot, bot_close)
