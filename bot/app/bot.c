#include "bot/app/bot.h"

#include "bot/policy/authorize.h"
#include "workspace/protocol/layout.h"

/* A heap copy of a struct of handles. */
#define NEW(Type, ...) g_memdup2(&(Type){__VA_ARGS__}, sizeof(Type))

static bool open_config(Bot *bot, const json_t *environment, GError **error)
{
    g_autofree char *path = g_build_filename(bot->state_dir, STATE_SERVICE, "thimble.db", NULL);
    bot->store = store_open(path, error);
    bot->connections = bot->store ? connections_open(bot->store, environment, error) : NULL;
    bot->config = bot->connections ? config_open(bot->store, authorize_rules_change, error) : NULL;
    return bot->config != NULL;
}

static void build_upper_parts(Bot *bot)
{
    Store *store = bot->store;
    Config *config = bot->config;
    bot->spares = spares_new(store, config, bot->workspaces, bot->repos);
    bot->receipts = receipts_new(store, config, bot->conversations, bot->workspaces, bot->repos);
    bot->skills = NEW(Skills, store, config, bot->workspaces, bot->repos);
    bot->pulls = NEW(Pulls, store, config, bot->conversations, bot->repos, bot->receipts);
    bot->tools = NEW(Tools, store, config, bot->conversations, bot->workspaces, bot->repos, bot->skills, bot->pulls);
    bot->agent = agent_new(&(AgentParts){bot->tools, bot->connections, bot->spares, bot->receipts, bot->page_url});
    bot->triggers = NEW(Triggers, store, config, bot->connections, bot->conversations, bot->workspaces, bot->repos,
                        bot->pulls, bot->agent);
    bot->chat = NEW(Chat, store, config, bot->connections, bot->conversations, bot->agent);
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

void bot_suspend(Bot *bot)
{
    if (bot->agent)
        agent_suspend(bot->agent);
    if (bot->receipts)
        receipts_stop(bot->receipts);
}

void bot_close(Bot *bot)
{
    bot_suspend(bot);
    g_clear_pointer(&bot->spares, spares_close);
    g_clear_pointer(&bot->workspaces, workspaces_close);
    g_clear_pointer(&bot->receipts, receipts_close);
    g_clear_pointer(&bot->repos, repos_close);
    g_clear_pointer(&bot->agent, agent_close);
    void *plain[] = {bot->chat, bot->triggers, bot->tools, bot->pulls, bot->skills, bot->page_url, bot->state_dir};
    for (size_t i = 0; i < G_N_ELEMENTS(plain); i++)
        g_free(plain[i]);
    conversations_free(bot->conversations);
    config_free(bot->config);
    connections_free(bot->connections);
    store_close(bot->store);
    g_free(bot);
}
