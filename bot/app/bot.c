#include "bot/app/bot.h"

#include "base/json.h"
#include "bot/app/housekeeping.h"
#include "bot/app/retention.h"
#include "bot/chat/slack/audience.h"
#include "bot/config/store_setup.h"
#include "bot/policy/authorize.h"
#include "bot/policy/budgets.h"
#include "bot/repos/access.h"
#include "bot/store/encryption.h"
#include "bot/store/slack_outbox.h"
#include "workspace/protocol/layout.h"

#define DRAIN_POLL_S 0.02

/* A heap copy of a struct of handles. */
#define NEW(Type, ...) g_memdup2(&(Type){__VA_ARGS__}, sizeof(Type))

static bool open_config(Bot *bot, const json_t *environment, GError **error)
{
    g_autofree char *path = g_build_filename(bot->state_dir, STATE_SERVICE, "thimble.db", NULL);
    g_autofree char *key_path = store_key_path(bot->state_dir, environment);
    bot->store = store_open_with_key(path, key_path, error);
    if (!bot->store || !retention_set_default(bot->store, error) || !budgets_set_default(bot->store, error))
        return false;
    bot->connections = connections_open(bot->store, environment, error);
    bot->config = bot->connections ? config_open(bot->store, authorize_rules_change, error) : NULL;
    return bot->config != NULL;
}

static void build_upper_parts(Bot *bot)
{
    Store *store = bot->store;
    Config *config = bot->config;
    bot->mcp = mcp_client_new(store, bot->workspaces);
    bot->mcp_servers = mcp_servers_new(store, config, bot->repos, bot->mcp);
    bot->spares = spares_new(store, config, bot->workspaces, bot->repos);
    bot->proofs = proofs_new(bot->repos, bot->spares);
    bot->receipts = receipts_new(store, config, bot->conversations, bot->workspaces, bot->repos);
    bot->skills = NEW(Skills, store, config, bot->workspaces, bot->repos);
    bot->pulls = pulls_new(store, config, bot->conversations, bot->repos, bot->receipts);
    bot->tools = NEW(Tools, store, config, bot->conversations, bot->workspaces, bot->repos, bot->skills, bot->pulls,
                     bot->receipts, .mcp_servers = bot->mcp_servers);
    bot->agent = agent_new(&(AgentParts){bot->tools, bot->connections, bot->spares, bot->receipts, bot->page_url});
    bot->triggers = NEW(Triggers, store, config, bot->connections, bot->conversations, bot->workspaces, bot->repos,
                        bot->pulls, bot->agent);
    bot->pull_poller = pull_poller_new(bot->triggers);
    bot->mentions = mentions_new(bot->triggers);
    bot->scheduler = scheduler_new(bot->triggers);
    bot->chat = NEW(Chat, store, config, bot->connections, bot->conversations, bot->agent, channels_new(store, config),
                    bot->triggers);
    bot->directory = directory_new(bot->chat);
    access_set_reader(bot->repos, slack_read_audience, bot->chat->channels);
    bot->housekeeping = housekeeping_new(bot);
}

Bot *bot_open(const char *state_dir, const char *page_url, const json_t *environment, GError **error)
{
    g_autoptr(Bot) bot = NEW(Bot, .state_dir = g_strdup(state_dir), .page_url = g_strdup(page_url));
    if (!open_config(bot, environment, error))
        return NULL;
    bot->conversations = conversations_new(bot->store);
    bot->workspaces = workspaces_new(state_dir, bot->store, bot->config, bot->conversations);
    bot->repos =
        repos_open(state_dir, bot->store, bot->config, bot->connections, bot->conversations, bot->workspaces, error);
    if (!bot->repos)
        return NULL;
    build_upper_parts(bot);
    WorkspaceHooks hooks = repos_workspace_hooks(bot->repos);
    return workspaces_open(bot->workspaces, environment, &hooks, error) ? g_steal_pointer(&bot) : NULL;
}

bool bot_allow_turns(Bot *bot, GError **error)
{
    return receipts_allow(bot->receipts, error) && pulls_start(bot->pulls, error) && agent_start(bot->agent, error);
}

bool bot_start(Bot *bot, GError **error)
{
    return workspaces_start(bot->workspaces, error) && mcp_client_start(bot->mcp, error) &&
           (bot->slack = slack_start(bot->chat, error)) && repos_start(bot->repos, error) &&
           proofs_start(bot->proofs, error) && spares_start(bot->spares, error) &&
           receipts_start(bot->receipts, error) && pulls_start(bot->pulls, error) && agent_resume(bot->agent, error) &&
           pull_poller_start(bot->pull_poller, error) && mentions_start(bot->mentions, error) &&
           scheduler_start(bot->scheduler, error) && housekeeping_start(bot->housekeeping, error) &&
           directory_start(bot->directory, error);
}

static void stop_triggers(Bot *bot)
{
    if (bot->housekeeping)
        housekeeping_stop(bot->housekeeping);
    if (bot->scheduler)
        scheduler_stop(bot->scheduler);
    if (bot->pull_poller)
        pull_poller_stop(bot->pull_poller);
    if (bot->mentions)
        mentions_stop(bot->mentions);
}

static bool slack_is_owed(Bot *bot)
{
    json_auto_t *status = slack_status(bot->slack);
    g_autoptr(GArray) threads = json_get_text(status, "bot_user", NULL) ? slack_outbox_threads(bot->store, NULL) : NULL;
    return threads && threads->len > 0;
}

void bot_drain(Bot *bot, Wait wait)
{
    stop_triggers(bot);
    while ((agent_count_busy(bot->agent) > 0 || slack_is_owed(bot)) && wait_sleep(DRAIN_POLL_S, wait, NULL))
        continue;
}

/* Slack goes last, so that it can deliver what the others post as they stop. */
static void stop(Bot *bot)
{
    stop_triggers(bot);
    if (bot->agent)
        agent_suspend(bot->agent);
    if (bot->repos)
        repos_stop(bot->repos);
    if (bot->proofs)
        proofs_stop(bot->proofs);
    if (bot->receipts)
        receipts_stop(bot->receipts);
    if (bot->pulls)
        pulls_stop(bot->pulls);
    g_clear_pointer(&bot->slack, slack_stop);
}

void bot_close(Bot *bot)
{
    stop(bot);
    g_clear_pointer(&bot->directory, directory_free);
    g_clear_pointer(&bot->spares, spares_close);
    g_clear_pointer(&bot->mcp_servers, mcp_servers_free);
    g_clear_pointer(&bot->mcp, mcp_client_free);
    g_clear_pointer(&bot->workspaces, workspaces_close);
    g_clear_pointer(&bot->proofs, proofs_free);
    g_clear_pointer(&bot->receipts, receipts_close);
    g_clear_pointer(&bot->repos, repos_close);
    g_clear_pointer(&bot->agent, agent_close);
    g_clear_pointer(&bot->housekeeping, housekeeping_free);
    g_clear_pointer(&bot->pulls, pulls_free);
    g_clear_pointer(&bot->pull_poller, pull_poller_free);
    g_clear_pointer(&bot->mentions, mentions_free);
    g_clear_pointer(&bot->scheduler, scheduler_free);
    if (bot->chat)
        channels_free(bot->chat->channels);
    void *plain[] = {bot->chat, bot->triggers, bot->tools, bot->skills, bot->page_url, bot->state_dir};
    for (size_t i = 0; i < G_N_ELEMENTS(plain); i++)
        g_free(plain[i]);
    conversations_free(bot->conversations);
    config_free(bot->config);
    connections_free(bot->connections);
    store_close(bot->store);
    g_free(bot);
}
