#include <string.h>

#include "base/error.h"
#include "bot/config/settings.h"
#include "bot/repos/ruleset_verdict.h"
#include "bot/repos/ssh_signature.h"

typedef struct {
    const char *name;
    ForgeRule rule;
    const char *words; /* in the problem's reason or next step; NULL if there is none */
    bool on_base, unverified;
} Case;

static const Case cases[] = {
    {"name/begins",
     {FORGE_RULE_BRANCH_NAME, "starts_with", "feature/", .negate = false},
     .words = "branch_prefix feature/thimble/"},
    {"name/kept", {FORGE_RULE_BRANCH_NAME, "starts_with", "thimble/", .negate = false}, .words = NULL},
    {"name/negated", {FORGE_RULE_BRANCH_NAME, "starts_with", "thimble/", .negate = true}, .words = "must not begin"},
    {"name/negated-and-kept", {FORGE_RULE_BRANCH_NAME, "contains", "wip", .negate = true}, .words = NULL},
    {"name/ends", {FORGE_RULE_BRANCH_NAME, "ends_with", "-pr", .negate = false}, .words = "end with `-pr`"},
    {"name/regex", {FORGE_RULE_BRANCH_NAME, "regex", "^(feat|fix)/", .negate = false}, .words = "branch_prefix PREFIX"},
    {"name/regex-kept", {FORGE_RULE_BRANCH_NAME, "regex", "^[a-z]+/", .negate = false}, .words = NULL},
    {"name/unreadable-regex", {FORGE_RULE_BRANCH_NAME, "regex", "(", .negate = false}, .words = NULL},
    {"name/no-command-from-a-pattern",
     {FORGE_RULE_BRANCH_NAME, "starts_with", "$(x)", .negate = false},
     .words = "branch_prefix PREFIX"},
    {"name/of-the-base", {FORGE_RULE_BRANCH_NAME, "starts_with", "x", .negate = false}, NULL, .on_base = true},
    {"creation", {FORGE_RULE_CREATION, "", "", .negate = false}, .words = "creations"},
    {"update", {FORGE_RULE_UPDATE, "", "", .negate = false}, .words = "updates"},
    {"pull-request", {FORGE_RULE_PULL_REQUEST, "", "", .negate = false}, .words = "only through pull requests"},
    {"pull-request/of-the-base",
     {FORGE_RULE_PULL_REQUEST, "", "", .negate = false},
     NULL,
     .on_base = true,
     .unverified = true},
    {"protected", {FORGE_RULE_PROTECTED, "", "thimble/*", .negate = false}, .words = "the pattern `thimble/*`"},
    {"push-rule", {FORGE_RULE_BRANCH_NAME, "regex", "^fix/", .is_push_rule = true}, .words = "a push rule says"},
    {"author", {FORGE_RULE_AUTHOR, "ends_with", "@acme.test", .negate = false}, .words = "bot@forge.test"},
    {"committer", {FORGE_RULE_COMMITTER, "ends_with", "@acme.test", .negate = false}, .words = NULL},
    {"signatures/verified", {FORGE_RULE_SIGNATURES, "", "", .negate = false}, .words = NULL},
    {"signatures/unverified", {FORGE_RULE_SIGNATURES, "", "", .negate = false}, "Add the key", .unverified = true},
    {"signatures/of-the-base", {FORGE_RULE_SIGNATURES, "", "", .negate = false}, "merged into `main`", true, true},
};

static void test_case(const void *data)
{
    const Case *row = data;
    g_autoptr(GPtrArray) none = g_ptr_array_new(), twice = g_ptr_array_new();
    g_ptr_array_add(twice, (void *)&row->rule);
    g_ptr_array_add(twice, (void *)&row->rule);
    g_autoptr(GError) unverified = NULL;
    if (row->unverified)
        fail(&unverified, ERROR_NOT_CONFIGURED, "no key" NEXT_STEP "Add the key.");
    RulesetFacts facts = {"thimble/fix",
                          "main",
                          "thimble/",
                          "bot@forge.test",
                          "machine@acme.test",
                          row->on_base ? none : twice,
                          row->on_base ? twice : none,
                          unverified};
    g_autoptr(GPtrArray) problems = g_ptr_array_new_with_free_func((GDestroyNotify)g_error_free);
    g_autoptr(GString) advice = g_string_new(NULL);
    rulesets_judge(&facts, problems, advice);
    g_assert_cmpuint(problems->len, ==, row->words != NULL);
    g_autofree char *text = row->words ? error_describe(problems->pdata[0]) : NULL;
    g_assert_true(!text || strstr(text, row->words));
}

static void test_prefixes(void)
{
    static const char *const good[] = {"thimble/", "feature/thimble/", "bot-", "a_", "v1.2/"};
    static const char *const bad[] = {"",      " ",           "/",       "-",    "m",    "main",  "a//",
                                      "../",   "a/../",       "/a/",     "-a/",  "a b/", "a*/",   "a.lock/",
                                      "a/.b/", "refs/heads/", "origin/", "a:b/", "é/",   "a/\nb/"};
    for (size_t i = 0; i < G_N_ELEMENTS(good) + G_N_ELEMENTS(bad); i++) {
        bool is_good = i < G_N_ELEMENTS(good);
        json_auto_t *typed = json_string(is_good ? good[i] : bad[i - G_N_ELEMENTS(good)]);
        json_auto_t *parsed = setting_parse("branch_prefix", typed, NULL);
        g_assert_cmpint(parsed != NULL, ==, is_good);
    }
}

#define ID "0123456789012345678901234567890123456789"
#define START "tree " ID "\nparent " ID "\nauthor A <a@x.test> 1 +0000\n"
#define OWN "committer T <1+t[bot]@x.test> 1 +0000\n"
#define OTHER "committer A <a@x.test> 1 +0000\n"

static void test_what_may_be_signed(void)
{
    static const struct {
        const char *text;
        bool may;
    } rows[] = {
        {START OWN "\nFix\n", true},
        {START OWN "encoding ISO-8859-1\nmergetag object x\n type commit\n \n\nCaf\xe9\n", true},
        {START OTHER "\n" OWN "\n", false},
        {START OWN OTHER "\nFix\n", false},
        {START OTHER OWN "\nFix\n", false},
        {START "committer A <a@x.test> <1+t[bot]@x.test> 1 +0000\n\nFix\n", false},
        {"object " ID "\ntype commit\ntag v1\n" OWN "\nv1\n", false},
        {"", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(GBytes) commit = g_bytes_new_static(rows[i].text, strlen(rows[i].text));
        g_assert_cmpint(commit_has_committer(commit, "1+t[bot]@x.test"), ==, rows[i].may);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = g_strconcat("/rulesets/", cases[i].name, NULL);
        g_test_add_data_func(name, &cases[i], test_case);
    }
    g_test_add_func("/rulesets/prefixes", test_prefixes);
    g_test_add_func("/rulesets/what-may-be-signed", test_what_may_be_signed);
    return g_test_run();
}
