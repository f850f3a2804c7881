/* Two changes made from one version. Documents are written with single quotes. */
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/config/edits.h"
#include "bot/config/grants.h"
#include "bot/config/principal.h"
#include "bot/config/shape.h"
#include "bot/config/write.h"
#include "bot/policy/authorize.h"

#define AGENT(members) "{'agents': {'default': {" members "}}}"
#define DOCS(members) "{'agents': {'default': {}, 'docs': {" members "}}}"
#define HOST(members) "{'host': 'a.test'" members "}"
#define SITE(own, other, url) \
    "{'agents': {'default': {'grants': {" own "}}, 'docs': {'grants': {" other "}}}, 'repositories': {" url "}}"
#define GRANT "'a/b': 'read'"
#define URL "'a/b': {'url': '/a.git'}"

typedef struct {
    const char *name, *base, *theirs, *mine;
    const char *merged; /* NULL for a conflict */
} Row;

static const Row rows[] = {
    {"different-members", AGENT(""), AGENT("'instructions': 'a'"), AGENT("'model': 'chat/b'"),
     AGENT("'instructions': 'a', 'model': 'chat/b'")},
    {"same-member", AGENT(""), AGENT("'instructions': 'a'"), AGENT("'instructions': 'b'"), NULL},
    {"same-change", AGENT(""), AGENT("'instructions': 'a'"), AGENT("'instructions': 'a'"),
     AGENT("'instructions': 'a'")},
    {"restated-and-put-back", AGENT(""), AGENT("'instructions': 'a'"), AGENT(""), NULL},
    {"list-items", AGENT("'channels': ['C1', 'C2']"), AGENT("'channels': ['C2', 'C3']"),
     AGENT("'channels': ['C1', 'C2', 'C4']"), AGENT("'channels': ['C2', 'C3', 'C4']")},
    {"revoked-grant", AGENT("'grants': {'a/b': 'write'}"), AGENT(""), AGENT("'grants': {" GRANT "}"), NULL},
    {"deleted-agent", DOCS(""), AGENT(""), DOCS("'grants': {" GRANT "}"), NULL},
    {"deleted-agent-restated", DOCS(""), AGENT(""), DOCS(""), NULL},
    {"deleting-a-changed-agent", DOCS(""), DOCS("'instructions': 'a'"), AGENT(""), NULL},
    {"two-hosts", "{}", "{'hosts': [" HOST("") "]}", "{'hosts': [" HOST(", 'port': 1") "]}",
     "{'hosts': [" HOST("") ", " HOST(", 'port': 1") "]}"},
    {"one-host", "{}", "{'hosts': [" HOST("") "]}", "{'hosts': [" HOST(", 'internal': true") "]}", NULL},
    {"a-tunnel-and-downloads", "{}", "{'hosts': [" HOST(", 'download_only': true") "]}", "{'hosts': [" HOST("") "]}",
     "{'hosts': [" HOST(", 'download_only': true") "]}"},
    {"address-of-their-grant", SITE(GRANT, "", URL), SITE(GRANT, GRANT, URL), SITE("", "", ""), NULL},
};

static json_t *parse(const char *quoted)
{
    g_autofree char *text = g_strdelimit(g_strdup(quoted), "'", '"');
    json_t *document = json_parse(text, strlen(text), NULL);
    g_assert_true(rules_complete(document, NULL));
    return document;
}

static bool replace(json_t *rules, const void *quoted, GError **error G_GNUC_UNUSED)
{
    json_auto_t *document = parse(quoted);
    return json_object_clear(rules) == 0 && json_object_update(rules, document) == 0;
}

static void test_merge(const void *data)
{
    const Row *row = data;
    Store *store = store_open(":memory:", NULL);
    Config *config = config_open(store, authorize_rules_change, NULL);
    g_assert_true(rules_change(config, OPERATOR, "the base", replace, row->base, NULL));
    RulesWrite write = {OPERATOR, "mine", .base_version = rules_version(config)};
    g_assert_true(rules_change(config, OPERATOR, "theirs", replace, row->theirs, NULL));

    g_autoptr(GError) error = NULL;
    g_assert_cmpint(rules_write(config, &write, replace, row->mine, &error), ==, row->merged != NULL);
    g_assert_true(row->merged || error_is(error, ERROR_CONFLICT));
    g_autoptr(Rules) rules = rules_get(config);
    json_auto_t *expected = parse(row->merged ?: row->theirs);
    g_assert_true(json_equal(rules->document, expected));
    config_free(config);
    store_close(store);
}

/* Any two edits of one version: the first's changes stand, and the second's too unless it is refused. */
static void test_no_change_is_lost(void)
{
    static const char *const keys[] = {"session_cap", "code_budget_min", "model_budget_usd"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Store *store = store_open(":memory:", NULL);
    Config *config = config_open(store, authorize_rules_change, NULL);
    for (int round = 0; round < 100; round++) {
        g_autoptr(Rules) base = rules_get(config);
        json_auto_t *expected = json_deep_copy(base->settings);
        RulesWrite write = {OPERATOR, "a test", .base_version = base->version};
        for (int admin = 0; admin < 3; admin++) {
            const char *key = keys[g_rand_int_range(random, 0, G_N_ELEMENTS(keys))];
            int64_t value = g_rand_int_range(random, 1, 4), now = json_get_int(expected, key, 0);
            bool is_free = now == json_get_int(base->settings, key, 0) || now == value;
            json_auto_t *args = json_pack("{s:s, s:I}", "key", key, "value", (json_int_t)value);
            g_assert_cmpint(rules_write(config, &write, edit_setting, args, NULL), ==, is_free);
            json_object_set_new(expected, key, is_free ? json_integer(value) : json_integer(now));
            g_autoptr(Rules) rules = rules_get(config);
            g_assert_true(json_equal(rules->settings, expected));
        }
    }
    config_free(config);
    store_close(store);
}

static void test_which_addresses_are_on_the_forge(void)
{
    static const char *const on[] = {"acme/shop",
                                     "my.org/shop",
                                     "https://FORGE.test/acme/shop",
                                     "http://www.forge.test/acme/shop",
                                     "git@forge.test:acme/shop.git",
                                     "ssh://git@forge.test:2222/acme/shop",
                                     "forge.test/acme/shop"};
    static const char *const off[] = {"https://other.test/acme/shop",      "https://forge.test:8443/acme/shop",
                                      "https://forge.test@other.test/a/b", "git@other.test:acme/shop.git",
                                      "ssh://other.test/acme/shop",        "other.test/acme/shop"};
    for (size_t i = 0; i < G_N_ELEMENTS(on); i++)
        g_assert_true(grant_typed_is_on(on[i], "https://forge.test"));
    for (size_t i = 0; i < G_N_ELEMENTS(off); i++)
        g_assert_false(grant_typed_is_on(off[i], "https://forge.test"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *name = g_strconcat("/merge/", rows[i].name, NULL);
        g_test_add_data_func(name, &rows[i], test_merge);
    }
    g_test_add_func("/merge/no-change-is-lost", test_no_change_is_lost);
    g_test_add_func("/grants/on-the-forge", test_which_addresses_are_on_the_forge);
    return g_test_run();
}
