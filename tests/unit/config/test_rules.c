#include <string.h>

#include "base/dialect.h"
#include "base/error.h"
#include "base/json.h"
#include "bot/app/bot.h"
#include "bot/config/edits.h"
#include "bot/config/grants.h"
#include "bot/config/shape.h"
#include "bot/policy/authorize.h"
#include "bot/policy/budgets.h"
#include "bot/store/usage.h"

static void open_bot(Bot *bot, const void *unused G_GNUC_UNUSED)
{
    bot->store = store_open(":memory:", NULL);
    bot->config = config_open(bot->store, authorize_rules_change, NULL);
}

static void close_bot(Bot *bot, const void *unused G_GNUC_UNUSED)
{
    config_free(bot->config);
    store_close(bot->store);
}

static bool change(Bot *bot, const char *actor, RulesEdit edit, const char *args)
{
    json_auto_t *parsed = json_parse(args, strlen(args), NULL);
    return rules_change(bot->config, actor, "a test", edit, parsed, NULL);
}

static void test_spending_rolls_over_at_midnight_utc(Bot *bot, const void *unused G_GNUC_UNUSED)
{
    const int64_t new_year = 1798761600000; /* 2027-01-01 00:00 UTC */
    g_assert_true(change(bot, OPERATOR, edit_setting, "{\"key\": \"session_cap\", \"value\": 1}"));
    g_autofree char *december = budget_month(new_year - 1);
    g_assert_true(sessions_add(bot->store, december, 1, NULL));
    g_assert_true(sessions_add(bot->store, december, 1, NULL));
    g_autoptr(Rules) rules = rules_get(bot->config);
    Spending spending;
    g_assert_true(spending_read(bot->store, rules, new_year - 1, &spending, NULL));
    g_assert_cmpint(spending.sessions, ==, 1);
    g_assert_true(spending_read(bot->store, rules, new_year, &spending, NULL));
    g_assert_cmpint(spending.sessions, ==, 0);
}

static void test_recorded_usage_counts_against_its_budget(Bot *bot, const void *unused G_GNUC_UNUSED)
{
    g_assert_true(change(bot, OPERATOR, edit_setting, "{\"key\": \"model_budget_usd\", \"value\": 1}"));
    g_assert_true(usage_record(bot->store, 1, 1, &(Usage){.cost_micros = 999999, .code_ms = 60000}, NULL));
    g_assert_true(authorize_spending(bot->store, bot->config, NULL, ACTION_ASK_MODEL, .agent = DEFAULT_AGENT));
    g_assert_true(usage_record(bot->store, 1, 1, &(Usage){.cost_micros = 1}, NULL));
    g_assert_false(authorize_spending(bot->store, bot->config, NULL, ACTION_ASK_MODEL, .agent = DEFAULT_AGENT));
}

static void test_only_owners_make_owners(Bot *bot, const void *unused G_GNUC_UNUSED)
{
    g_assert_false(change(bot, "slack:U1", edit_person, "{\"person\": \"U1\", \"role\": \"admin\"}"));
    g_assert_true(change(bot, OPERATOR, edit_person, "{\"person\": \"U1\", \"role\": \"admin\"}"));
    g_assert_true(change(bot, "slack:U1", edit_person, "{\"person\": \"U2\", \"role\": \"admin\"}"));
    g_assert_false(change(bot, "slack:U1", edit_person, "{\"person\": \"U1\", \"role\": \"owner\"}"));
    g_assert_true(change(bot, OPERATOR, edit_person, "{\"person\": \"U2\", \"role\": \"owner\"}"));
    g_assert_false(change(bot, "slack:U1", edit_person, "{\"person\": \"U2\", \"role\": \"member\"}"));
    g_assert_cmpint(rules_version(bot->config), ==, 4);
}

static bool is_granted(const Bot *bot, const char *repo, bool write)
{
    g_autoptr(Grant) grant = authorize_repo(bot->config, (Grantee){.agent = DEFAULT_AGENT}, repo, write, NULL);
    return grant != NULL;
}

static void test_an_exact_grant_outranks_a_whole_owner(Bot *bot, const void *unused G_GNUC_UNUSED)
{
    g_assert_true(change(bot, OPERATOR, edit_add_grant, "{\"repo\": \"acme/*\"}"));
    g_assert_true(change(bot, OPERATOR, edit_add_grant, "{\"repo\": \"acme/Vault\", \"read_only\": true}"));
    g_assert_true(is_granted(bot, "ACME/shop", true));
    g_assert_true(is_granted(bot, "acme/vault", false));
    g_assert_false(is_granted(bot, "acme/vault", true));
    g_assert_false(is_granted(bot, "acme-evil/shop", false));
    g_assert_false(is_granted(bot, "acme/*", false));
    g_assert_false(is_granted(bot, "acme/../other/shop", false));
}

static void test_the_nearest_group_counts(Bot *bot, const void *unused G_GNUC_UNUSED)
{
    g_assert_true(change(bot, OPERATOR, edit_add_grant, "{\"repo\": \"acme/web/*\", \"read_only\": true}"));
    g_assert_true(is_granted(bot, "acme/Web/deep/shop", false));
    g_assert_false(is_granted(bot, "acme/shop", false));
    g_assert_false(is_granted(bot, "acme/website/shop", false));
    g_assert_true(change(bot, OPERATOR, edit_add_grant, "{\"repo\": \"acme/*\"}"));
    g_assert_true(is_granted(bot, "acme/website/shop", true));
    g_assert_false(is_granted(bot, "acme/web/deep/shop", true));
    /* It would fall under the wider grant. */
    g_assert_false(change(bot, OPERATOR, edit_remove_grant, "{\"repo\": \"acme/web/*\"}"));
}

static void test_names_in_nested_groups(void)
{
    static const char *const rows[][2] = {
        {" acme/web/shop.js ", "acme/web/shop.js"},
        {"acme/web/src", "acme/web/src"},
        {"my.org/web/shop", "my.org/web/shop"},
        {"acme/web/*", "acme/web/*"},
        {"acme/web/shop!7", "acme/web/shop"},
        {"https://forge.test/lab/acme/web/shop.git", "acme/web/shop"},
        {"https://oauth2@forge.test/lab/acme/shop.git/", "acme/shop"},
        {"https://forge.test/lab/acme/web/shop/-/merge_requests/7?x=1", "acme/web/shop"},
        {"forge.test/lab/acme/shop/", "acme/shop"},
        {"git@forge.test:lab/inner/shop.git", "lab/inner/shop"},
        {"ssh://git@forge.test:2222/acme/web/shop.git", "acme/web/shop"},
        {"https://forge.test/lab/acme", NULL},
        {"acme/-/shop", NULL},
        {"acme/../shop", NULL},
        {"acme/web/..", NULL},
        {"acme/*/shop", NULL},
        {"acme//shop", NULL},
    };
    dialect_set((Dialect){.nested_at = "https://forge.test/lab"});
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *name = grant_parse_name(rows[i][0], NULL);
        g_assert_cmpstr(name, ==, rows[i][1]);
    }
    dialect_set((Dialect){0});
}

static void test_repository_names(void)
{
    static const char *const rows[][2] = {
        {" acme/shop.js ", "acme/shop.js"},
        {"https://forge.test:3000/acme/shop.git", "acme/shop"},
        {"https://forge.test/acme/shop/pull/7?x=1", "acme/shop"},
        {"git@forge.test:acme/shop.git", "acme/shop"},
        {"forge.test/acme/shop", "acme/shop"},
        {"my.org/shop", "my.org/shop"},
        {"https://forge.test/acme/shop/", "acme/shop"},
        {"https://github.com/acme/shop/graphs/traffic", "acme/shop"},
        {"https://git.example.test/gitea/acme/shop", NULL},
        {"git@forge.test:group/inner/shop.git", NULL},
        {"shop", NULL},
        {"../shop", NULL},
        {"acme/..", NULL},
        {"acme/...git", NULL},
        {"acme/sh op", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *name = grant_parse_name(rows[i][0], NULL);
        g_assert_cmpstr(name, ==, rows[i][1]);
    }
}

static void test_faults_are_named_by_place(void)
{
    static const char *const rows[][2] = {
        {"[]", "the document must be an object"},
        {"{\"agnets\": {}}", "the document has an unknown member 'agnets'"},
        {"{\"agents\": {}}", "there must be an agent named 'default'"},
        {"{\"agents\": {\"default\": {\"grants\": {\"a/b\": \"all\"}}}}",
         "agents.default.grants.a/b must be read or write"},
        {"{\"hosts\": [{\"port\": 80}]}", "hosts[0] needs 'host'"},
        {"{\"hosts\": [{\"host\": \"a.test\", \"port\": 0}]}", "hosts[0].port must be a port from 1 to 65535"},
        {"{\"lanes\": {\"cobol\": true}}", "in lanes, 'cobol' is not a package lane, such as npm"},
        {"{\"settings\": {\"allow_guests\": 3}}", "allow_guests must be true or false, not '3'"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(GError) error = NULL;
        json_auto_t *rules = json_parse(rows[i][0], strlen(rows[i][0]), NULL);
        g_assert_false(rules_complete(rules, &error));
        g_assert_cmpstr(error->message, ==, rows[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
#define ADD(path, test) g_test_add(path, Bot, NULL, open_bot, test, close_bot)
    ADD("/rules/spending-rolls-over-at-midnight-utc", test_spending_rolls_over_at_midnight_utc);
    ADD("/rules/recorded-usage-counts-against-its-budget", test_recorded_usage_counts_against_its_budget);
    ADD("/rules/only-owners-make-owners", test_only_owners_make_owners);
    ADD("/rules/an-exact-grant-outranks-a-whole-owner", test_an_exact_grant_outranks_a_whole_owner);
    ADD("/rules/the-nearest-group-counts", test_the_nearest_group_counts);
    g_test_add_func("/rules/names-in-nested-groups", test_names_in_nested_groups);
    g_test_add_func("/rules/repository-names", test_repository_names);
    g_test_add_func("/rules/faults-are-named-by-place", test_faults_are_named_by_place);
    return g_test_run();
}
