#include "bot/repos/ruleset_verdict.h"

#include <string.h>

#include "base/dialect.h"
#include "base/error.h"
#include "base/text.h"

#define OR_BYPASS "let Thimble's App or account bypass the ruleset."

enum { MAX_PATTERN = 300 };

bool rules_want_signatures(const GPtrArray *rules)
{
    for (guint i = 0; i < rules->len; i++)
        if (((const ForgeRule *)rules->pdata[i])->kind == FORGE_RULE_SIGNATURES)
            return true;
    return false;
}

/* A pattern that cannot be read is taken to be kept: the forge has the last word. */
static bool is_kept(const ForgeRule *rule, const char *text)
{
    if (g_str_equal(rule->comparison, "starts_with"))
        return g_str_has_prefix(text, rule->pattern) != rule->negate;
    if (g_str_equal(rule->comparison, "ends_with"))
        return g_str_has_suffix(text, rule->pattern) != rule->negate;
    if (g_str_equal(rule->comparison, "contains"))
        return (strstr(text, rule->pattern) != NULL) != rule->negate;
    g_autoptr(GRegex) regex = g_str_equal(rule->comparison, "regex") ? g_regex_new(rule->pattern, 0, 0, NULL) : NULL;
    return !regex || g_regex_match(regex, text, 0, NULL) != rule->negate;
}

/* "must not begin with `x`" */
static char *describe_demand(const ForgeRule *rule)
{
    const char *verb = g_str_equal(rule->comparison, "starts_with") ? "begin with"
                       : g_str_equal(rule->comparison, "ends_with") ? "end with"
                       : g_str_equal(rule->comparison, "contains")  ? "contain"
                                                                    : "match";
    g_autofree char *pattern = g_strdelimit(text_one_line(rule->pattern, MAX_PATTERN), "`", '\'');
    return g_strdup_printf("must %s%s `%s`", rule->negate ? "not " : "", verb, pattern);
}

static const char *source_of(const ForgeRule *rule)
{
    return rule && rule->is_push_rule ? "push rule" : "ruleset";
}

static bool fail_protected(const RulesetFacts *facts, const ForgeRule *rule, GError **error)
{
    g_autofree char *pattern = g_strdelimit(text_one_line(rule->pattern, MAX_PATTERN), "`", '\'');
    return fail(
        error, ERROR_PUSH_REJECTED,
        "Thimble's account is not allowed to push to protected branches, and the pattern `%s` takes in those "
        "under `%s`" NEXT_STEP
        "An admin can narrow that pattern, or choose other names with `thimble config set branch_prefix PREFIX`.",
        pattern, facts->prefix);
}

static bool fail_name(const RulesetFacts *facts, const ForgeRule *rule, const char *demand, GError **error)
{
    bool gives_prefix = g_str_equal(rule->comparison, "starts_with") && !rule->negate &&
                        g_regex_match_simple("\\A\\w[\\w./-]{0,80}\\z", rule->pattern, G_REGEX_RAW, 0);
    return fail(error, ERROR_PUSH_REJECTED,
                "a %s says that a branch's name %s, which refuses `%s`" NEXT_STEP
                "An admin can change how Thimble's names begin: `thimble config set branch_prefix %s%s`.",
                source_of(rule), demand, facts->branch, gives_prefix ? rule->pattern : "PREFIX",
                gives_prefix ? "thimble/" : "");
}

static bool fail_restricted(const RulesetFacts *facts, const char *what, GError **error)
{
    return fail(error, ERROR_PUSH_REJECTED,
                "a ruleset %s for branches under `%s`" NEXT_STEP
                "An admin can leave those out of the ruleset, choose others with `thimble config set branch_prefix "
                "PREFIX`, or " OR_BYPASS,
                what, facts->prefix);
}

static bool fail_unverified(const RulesetFacts *facts, const ForgeRule *rule, const char *outcome, GError **error)
{
    return fail(error, ERROR_PUSH_REJECTED, "a %s wants signed commits %s, but %s" NEXT_STEP "%s", source_of(rule),
                outcome, facts->unverified->message, error_next_step(facts->unverified));
}

static bool check_rule(const RulesetFacts *facts, const ForgeRule *rule, GString *advice, GError **error)
{
    g_autofree char *demand = describe_demand(rule);
    bool is_author = rule->kind == FORGE_RULE_AUTHOR;
    const char *address = is_author ? facts->author : facts->committer;
    switch (rule->kind) {
    case FORGE_RULE_SIGNATURES:
        return !facts->unverified || fail_unverified(facts, rule, "on Thimble's branches", error);
    case FORGE_RULE_CREATION:
        return fail_restricted(facts, "restricts creations", error);
    case FORGE_RULE_UPDATE:
        return fail_restricted(facts, "restricts updates", error);
    case FORGE_RULE_PULL_REQUEST:
        return fail_restricted(facts, dialect_text("takes changes only through pull requests"), error);
    case FORGE_RULE_CHECKS:
        return fail_restricted(facts, "takes only commits whose checks have passed", error);
    case FORGE_RULE_PROTECTED:
        return fail_protected(facts, rule, error);
    case FORGE_RULE_BRANCH_NAME:
        return is_kept(rule, facts->branch) || fail_name(facts, rule, demand, error);
    case FORGE_RULE_MESSAGE:
        g_string_append_printf(advice, "A %s says that each commit's message %s.\n", source_of(rule), demand);
        return true;
    default:
        return is_kept(rule, address) || fail(error, ERROR_PUSH_REJECTED,
                                              "a %s says that the %s's address %s, which refuses `%s`" NEXT_STEP
                                              "An admin can allow that address in the %s",
                                              source_of(rule), is_author ? "author" : "committer", demand, address,
                                              rule->is_push_rule ? "push rule." : "ruleset, or " OR_BYPASS);
    }
}

/* Several rulesets often hold the same rule. */
static void add_once(GPtrArray *problems, GError *problem)
{
    for (guint i = 0; problem && i < problems->len; i++)
        if (g_str_equal(((const GError *)problems->pdata[i])->message, problem->message))
            g_clear_error(&problem);
    if (problem)
        g_ptr_array_add(problems, problem);
}

void rulesets_judge(const RulesetFacts *facts, GPtrArray *problems, GString *advice)
{
    for (guint i = 0; i < facts->of_branch->len; i++) {
        GError *problem = NULL;
        check_rule(facts, facts->of_branch->pdata[i], advice, &problem);
        add_once(problems, problem);
    }
    if (!facts->unverified || rules_want_signatures(facts->of_branch) || !rules_want_signatures(facts->of_base))
        return;
    GError *problem = NULL;
    g_autofree char *outcome = g_strdup_printf(dialect_text("before a pull request is merged into `%s`"), facts->base);
    fail_unverified(facts, NULL, outcome, &problem);
    add_once(problems, problem);
}
