/* A pause or a revoke also puts the workspace to sleep, so only here can a request be shown to meet the rules itself.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/fd.h"
#include "bot/app/bot.h"
#include "bot/config/edits.h"
#include "bot/policy/authorize.h"
#include "bot/repos/transfers.h"

#define ID "0123456789abcdef0123456789abcdef01234567"

static const struct {
    const char *name;
    const char *const *members; /* that it needs */
} operations[] = {
    {"list", (const char *[]){"repo", "for_push", NULL}},
    {"pack", (const char *[]){"repo", "wants", "haves", NULL}},
    {"lfs", (const char *[]){"repo", "oid", "size", NULL}},
    {"read", (const char *[]){"transfer", "offset", "size", NULL}},
    {"begin", (const char *[]){"repo", "ref", "commit", "force", NULL}},
    {"write", (const char *[]){"transfer", "offset", NULL}},
    {"push", (const char *[]){"repo", "ref", "commit", "force", "transfer", "pack_size", NULL}},
};

static void change(Bot *bot, RulesEdit edit)
{
    json_auto_t *args = json_pack("{s:s, s:s}", "repo", "acme/shop", "url", "/nowhere/shop.git");
    g_assert_true(rules_change(bot->config, OPERATOR, "a test", edit, args, NULL));
}

/* With valid arguments, but for the member `spoilt`, which gets `value` or is left out. */
static bool request(Bot *bot, const char *operation, const char *spoilt, json_t *value, GError **error)
{
    const Thread fields = {
        .surface = "terminal", .address = "a", .agent = DEFAULT_AGENT, .requester = OPERATOR, .title = ""};
    g_autoptr(Thread) thread = thread_create(bot->store, &fields, NULL);
    g_autoptr(Transfer) transfer = transfer_new(bot->repos, &thread->workspace, "acme/shop", NULL);
    g_autofree char *op = g_strconcat("service.git.", operation, NULL);
    g_autoptr(GBytes) bytes = g_bytes_new_static("x", 1);
    json_auto_t *args =
        json_pack("{s:s, s:s, s:i, s:i, s:i, s:b, s:b, s:[s], s:[], s:s, s:s, s:s+}", "repo", "acme/shop", "transfer",
                  transfer->id, "offset", 0, "size", 1, "pack_size", 1, "for_push", false, "force", false, "wants", ID,
                  "haves", "ref", "refs/heads/thimble/a", "commit", ID, "oid", ID, "0123456789abcdef01234567");
    if (spoilt)
        g_assert_no_errno(value ? json_object_set(args, spoilt, value) : json_object_del(args, spoilt));
    RpcRequest rpc = {.op = op, .args = args, .bytes = bytes, .wait = wait_seconds(60, NULL)};
    json_auto_t *result = repos_serve(bot->repos, &thread->workspace, &rpc, error);
    return result != NULL;
}

static void assert_all_refused(Bot *bot, ErrorCode code)
{
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_false(request(bot, operations[i].name, NULL, NULL, &error));
        g_assert_error(error, THIMBLE_ERROR, (int)code);
    }
}

static void assert_malformed_refused(Bot *bot)
{
    json_auto_t *mistyped = json_real(0.5);
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
        for (const char *const *member = operations[i].members; *member; member++) {
            for (int missing = 0; missing < 2; missing++) {
                g_autoptr(GError) error = NULL;
                g_assert_false(request(bot, operations[i].name, *member, missing ? NULL : mistyped, &error));
                g_assert_error(error, THIMBLE_ERROR, ERROR_INVALID);
                g_assert_nonnull(strstr(error->message, *member));
            }
        }
    }
}

static void assert_huge_fetch_refused(Bot *bot)
{
    json_auto_t *wants = json_array();
    for (int i = 0; i <= 50000; i++)
        json_array_append_new(wants, json_sprintf("%040x", i));
    g_autoptr(GError) error = NULL;
    g_assert_false(request(bot, "pack", "wants", wants, &error));
    g_assert_error(error, THIMBLE_ERROR, ERROR_LIMIT_REACHED);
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
    g_assert_true(request(&bot, "write", NULL, NULL, NULL));
    assert_malformed_refused(&bot);
    assert_huge_fetch_refused(&bot);

    g_assert_true(config_set_paused(bot.config, NULL, true, NULL));
    assert_all_refused(&bot, ERROR_PAUSED);
    g_assert_true(config_set_paused(bot.config, NULL, false, NULL));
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
