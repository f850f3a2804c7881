/* Where the key may go. Opening a model sends nothing. */
#include <fcntl.h>

#include "base/error.h"
#include "base/fd.h"
#include "bot/agent/model/protocol.h"
#include "bot/app/bot.h"
#include "bot/config/config.h"
#include "bot/config/connections.h"
#include "bot/policy/authorize.h"

#define GATEWAY "http://127.0.0.1:1/v1"

typedef struct {
    const char *name;
    const char *shared, *url, *own;
    const char *goes_to; /* NULL if it is refused */
} Row;

static const Row rows[] = {
    {"/open/same-provider", "anthropic/a", NULL, "anthropic/b", "https://api.anthropic.com/v1"},
    {"/open/other-provider", "anthropic/a", NULL, "openai/b", NULL},
    {"/open/chat-has-no-default-server", "chat/a", NULL, "chat/b", NULL},
    {"/open/key-for-no-provider", NULL, NULL, "openai/b", NULL},
    {"/open/a-named-server-keeps-the-key", "chat/a", GATEWAY "/", "anthropic/b", GATEWAY},
};

static bool set_model(json_t *rules, const void *name, GError **error G_GNUC_UNUSED)
{
    json_t *agent = json_object_get(json_object_get(rules, "agents"), DEFAULT_AGENT);
    return json_object_set_new(agent, "model", json_string(name)) == 0;
}

static void test_row(const void *data)
{
    const Row *row = data;
    g_autoptr(GError) error = NULL;
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(folder, "store.db", NULL);
    json_auto_t *given = json_pack("{s:s*, s:s*, s:s}", "THIMBLE_MODEL", row->shared, "THIMBLE_MODEL_URL", row->url,
                                   "THIMBLE_MODEL_KEY", "key");
    Bot bot = {.state_dir = folder, .store = store_open(path, &error)};
    bot.connections = connections_open(bot.store, given, &error);
    bot.config = config_open(bot.store, authorize_rules_change, &error);
    g_assert_true(rules_change(bot.config, "operator", "Give the agent a model", set_model, row->own, &error));
    g_assert_no_error(error);

    g_autoptr(Model) model = model_open(bot.store, bot.config, bot.connections, DEFAULT_AGENT, &error);
    if (row->goes_to) {
        g_assert_no_error(error);
        g_assert_cmpstr(model->name, ==, row->own);
        g_assert_cmpstr(model->url, ==, row->goes_to);
    } else {
        g_assert_error(error, THIMBLE_ERROR, ERROR_NOT_CONFIGURED);
    }
    config_free(bot.config);
    connections_free(bot.connections);
    store_close(bot.store);
    file_remove_tree(AT_FDCWD, folder, NULL);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_test_add_data_func(rows[i].name, &rows[i], test_row);
    return g_test_run();
}
