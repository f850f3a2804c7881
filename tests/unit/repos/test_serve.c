/* A pause or a revoke also puts the workspace to sleep, so only here can a request be shown to meet the rules itself.
 */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/fd.h"
#include "bot/app/bot.h"
#include "bot/config/edits.h"
#include "bot/policy/authorize.h"
#include "bot/repos/transfers.h"

static const char *const operations[] = {"list", "pack", "lfs", "read", "begin", "write", "push"};

static void change(Bot *bot, RulesEdit edit)
{
    json_auto_t *args = json_pack("{s:s, s:s}", "repo", "acme/shop", "url", "/nowhere/shop.git");
    g_assert_true(rules_change(bot->config, OPERATOR, "a test", edit, args, NULL));
}

static bool request(Bot *bot, const char *operation, GError **error)
{
    const Thread fields = {
        .surface = "terminal", .address = "a", .agent = DEFAULT_AGENT, .requester = OPERATOR, .title = ""};
    g_autoptr(Thread) thread = thread_create(bot->store, &fields, NULL);
    g_autoptr(Transfer) transfer = transfer_new(bot->repos, &thread->workspace, "acme/shop", NULL);
    g_autofree char *op = g_strconcat("service.git.", operation, NULL);
    g_autoptr(GBytes) bytes = g_bytes_new_static("x", 1);
    json_auto_t *args = json_pack("{s:s, s:s, s:i}", "repo", "acme/shop", "transfer", transfer->id, "offset", 0);
    RpcRequest rpc = {.op = op, .args = args, .bytes = bytes, .wait = wait_seconds(60, NULL)};
    json_auto_t *result = repos_serve(bot->repos, &thread->workspace, &rpc, error);
    return result != NULL;
}

static void assert_all_refused(Bot *bot, ErrorCode code)
{
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_false(request(bot, operations[i], &error));
        g_assert_error(error, THIMBLE_ERROR, (int)code);
    }
}

static void test_every_request_meets_the_rules(void)
{
    g_autofree char *state = g_dir_make_tmp("thimble-serve-XXXXXX", NULL);
    g_assert_no_errno(chmod(state, 0755));
    Bot bot = {.state_dir = state, .store = store_open(":memory:", NULL)};
    bot.config = config_open(bot.store, authorize_rules_change, NULL);
    bot.repos = repos_open(state, bot.store, bot.config, NULL, NULL, NULL, NULL);
    g_assert_nonnull(bot.repos);
    change(&bot, edit_add_grant);
    g_assert_true(request(&bot, "write", NULL));

    change(&bot, edit_pause);
    assert_all_refused(&bot, ERROR_PAUSED);
    change(&bot, edit_resume);
    change(&bot, edit_remove_grant);
    assert_all_refused(&bot, ERROR_REPO_NOT_GRANTED);

    repos_close(bot.repos);
    config_free(bot.config);
    store_close(bot.store);
    g_assert_true(file_remove_tree(AT_FDCWD, state, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/serve/every-request-meets-the-rules", test_every_request_meets_the_rules);
    return g_test_run();
}
