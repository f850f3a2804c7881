#include "bot/repos/branch_facts.h"

#include <string.h>

#include "base/browse/page.h"
#include "bot/repos/existing.h"
#include "bot/repos/gate.h"
#include "git/forge/branches.h"
#include "git/forge/rules.h"

enum { BRANCHES_PER_PAGE = 200 };

/* Rules for names, messages and signatures usually hold for every branch, and single none out. */
static bool has_guarding_rule(const Source *source, const char *branch, Wait wait)
{
    g_autoptr(GPtrArray) rules =
        forge_has_rulesets(source->forge)
            ? forge_branch_rules(source->forge, source_present_name(source), branch, wait, NULL)
            : NULL;
    for (guint i = 0; rules && i < rules->len; i++) {
        ForgeRuleKind kind = ((const ForgeRule *)rules->pdata[i])->kind;
        if (kind == FORGE_RULE_UPDATE || kind == FORGE_RULE_PULL_REQUEST || kind == FORGE_RULE_CHECKS)
            return true;
    }
    return false;
}

static bool ask_forge(const Source *source, const char *name, BranchFacts *facts, Wait wait, GError **error)
{
    ForgeRepo repo = source_present_name(source);
    g_autoptr(ForgeBranch) branch = forge_branch(source->forge, repo, name, wait, error);
    g_autoptr(GPtrArray) pulls = branch ? forge_branch_pulls(source->forge, repo, name, wait, error) : NULL;
    if (!pulls)
        return false;
    *facts =
        (BranchFacts){.is_known = true, .is_protected = branch->is_protected || has_guarding_rule(source, name, wait)};
    for (guint i = 0; i < pulls->len; i++) {
        bool aims_at_it = g_str_equal(((const ForgePullRequest *)pulls->pdata[i])->base, name);
        facts->is_aimed_at |= aims_at_it;
        facts->heads_open_pull |= !aims_at_it;
    }
    return true;
}

bool branch_facts_gather(Source *source, const Branch *row, BranchFacts *facts, Wait wait, GError **error)
{
    *facts = (BranchFacts){0};
    if (!source_verify(source, wait, error))
        return false;
    if (source->forge && row->pull_number) {
        ForgeItem item = {source->forge, source_present_name(source), row->pull_number};
        g_autoptr(ForgePullRequest) pull = forge_pull(item, wait, error);
        if (!pull || !existing_check_open(pull, error))
            return false;
    }
    if (!gate_check_not_deleted(row->branch, source_tip(source, row->branch), error))
        return false;
    g_autoptr(GError) cause = NULL;
    return !source->forge || ask_forge(source, row->branch, facts, wait, &cause) ||
           (!error_may_pass(cause) && wait_check(wait, NULL)) || fail_take(error, &cause);
}

/* As the keys of an object. */
static json_t *read_protected(Source *source, Wait wait, GError **error)
{
    if (!source->forge)
        return json_object();
    g_autoptr(GPtrArray) branches = source_verify(source, wait, error)
                                        ? forge_branches(source->forge, source_present_name(source), wait, error)
                                        : NULL;
    json_t *names = branches ? json_object() : NULL;
    for (guint i = 0; branches && i < branches->len; i++) {
        const ForgeBranch *branch = branches->pdata[i];
        json_object_set_new(names, branch->name, json_boolean(branch->is_protected));
    }
    return names;
}

static bool add_line(Page *page, const Source *source, const char *name, const json_t *protected)
{
    bool is_unknown = source->forge && !json_object_get(protected, name);
    return page_printf(page, "%.12s %s%s%s\n", source_tip(source, name), name,
                       g_str_equal(name, source->default_branch) ? " (default)" : "",
                       is_unknown                              ? " (protection not known)"
                       : json_get_bool(protected, name, false) ? " (protected)"
                                                               : "");
}

bool branch_facts_list(Source *source, const json_t *paging, GString *out, Wait wait, GError **error)
{
    json_auto_t *protected = read_protected(source, wait, error);
    if (!protected)
        return false;
    g_auto(Page) page = page_start(paging, BRANCHES_PER_PAGE, NULL);
    if (source_tip(source, source->default_branch))
        add_line(&page, source, source->default_branch, protected);
    const char *ref = NULL;
    json_t *id = NULL;
    json_object_foreach (source->refs, ref, id)
        if (g_str_has_prefix(ref, HEADS) && !g_str_equal(ref + strlen(HEADS), source->default_branch) &&
            !add_line(&page, source, ref + strlen(HEADS), protected))
            break;
    g_autofree char *text = page_text(&page, "There are no branches.");
    g_string_append(out, text);
    return true;
}
