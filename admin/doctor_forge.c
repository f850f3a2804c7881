#include "admin/doctor_forge.h"

#include <string.h>

#include "admin/doctor.h"
#include "base/error.h"
#include "base/json.h"
#include "base/task.h"
#include "bot/repos/examine.h"
#include "bot/repos/expiry.h"
#include "bot/store/checkouts.h"
#include "git/forge/rules.h"

enum { GRANTS_AT_ONCE = 8, RECENT_REPOS = 200 };

static bool grants_only_urls(const Bot *bot)
{
    g_autoptr(Rules) rules = rules_get(bot->config);
    const GPtrArray *grants = rules->grants;
    for (size_t i = 0; i < grants->len; i++)
        if (!grant_at(grants, i)->url)
            return false;
    return grants->len > 0;
}

/* An installation that has no grant yet is taken to. */
static bool needs_to_write(const Bot *bot)
{
    g_autoptr(Rules) rules = rules_get(bot->config);
    for (size_t i = 0; i < rules->grants->len; i++)
        if (grant_at(rules->grants, i)->write && !grant_at(rules->grants, i)->url)
            return true;
    return rules->grants->len == 0;
}

char *doctor_check_forge(ApiCall *call, Wait wait, GError **error)
{
    g_autoptr(GError) absence = NULL;
    g_autoptr(Forge) forge = repos_connect_forge(call->bot->repos, &absence);
    if (error_is(absence, ERROR_NOT_CONFIGURED) && grants_only_urls(call->bot))
        return g_strdup("none is connected, and none is needed: every grant has its own URL");
    if (!forge)
        return or_null(fail_take(error, &absence));
    json_auto_t *who = forge_identity(forge, wait, error);
    g_auto(Expiry) expiry = {0};
    if (!who || !forge_check_scopes(forge, needs_to_write(call->bot), wait, error) ||
        !expiry_read(forge, &expiry, wait, error))
        return NULL;
    return g_strdup_printf("%s at %s%s%s", json_get_text(who, "login", ""), forge_url(forge), expiry.text ? ". " : "",
                           expiry.text ?: "");
}

typedef struct {
    Repos *repos;
    Grant *grant;
    Wait wait;
    Task *task;
    Examined found;
    GError *failure;
} Trial;

static void trial_free(void *data)
{
    Trial *trial = data;
    grant_free(trial->grant);
    examined_clear(&trial->found);
    g_clear_error(&trial->failure);
    g_free(trial);
}

static void try_grant(void *data)
{
    Trial *trial = data;
    const Grant *grant = trial->grant;
    if (grant->url) {
        repos_check_url(trial->repos, grant->url, trial->wait, &trial->failure);
        return;
    }
    g_autoptr(Forge) forge = repos_connect_forge(trial->repos, &trial->failure);
    Examination asked = {forge, {grant->name, grant->forge_id}, grant->write, .thorough = true};
    if (forge && !repos_examine(trial->repos, &asked, &trial->found, trial->wait, &trial->failure))
        g_clear_pointer(&trial->found.problems, g_ptr_array_unref);
}

/* A grant of a whole owner names no repository, so the one that was last used under it stands in. */
static Grant *choose_repo(const Rules *rules, const GrantRule *rule, const GPtrArray *used)
{
    if (!grant_is_whole_owner(rule->repo))
        return grant_find(rules, rule->agent, rule->repo);
    for (guint i = 0; i < used->len; i++) {
        const UsedRepo *row = used->pdata[i];
        if (grant_rule(rules, row->agent, row->repo) == rule)
            return grant_find(rules, row->agent, row->repo);
    }
    return NULL;
}

/* Takes the grant. Several agents may hold one repository. */
static void add_trial(GPtrArray *trials, Repos *repos, Grant *grant, Wait wait)
{
    for (guint i = 0; i < trials->len; i++) {
        Grant *other = ((Trial *)trials->pdata[i])->grant;
        if (g_ascii_strcasecmp(other->name, grant->name) != 0)
            continue;
        other->write |= grant->write;
        grant_free(grant);
        return;
    }
    g_ptr_array_add(trials, g_memdup2(&(Trial){repos, grant, .wait = wait}, sizeof(Trial)));
}

static void run_trials(GPtrArray *trials)
{
    for (guint i = 0; i < trials->len + GRANTS_AT_ONCE; i++) {
        if (i >= GRANTS_AT_ONCE)
            task_join(((Trial *)trials->pdata[i - GRANTS_AT_ONCE])->task);
        Trial *trial = i < trials->len ? trials->pdata[i] : NULL;
        if (trial && !(trial->task = task_start(try_grant, trial, NULL)))
            try_grant(trial);
    }
}

static bool sum_up(const GPtrArray *trials, GString *detail, GError **error)
{
    g_autoptr(GError) all = NULL;
    for (guint i = 0; i < trials->len; i++) {
        const Trial *trial = trials->pdata[i];
        const Examined *found = &trial->found;
        if (trial->failure)
            doctor_add_problem(&all, trial->grant->name, trial->failure);
        for (guint j = 0; found->problems && j < found->problems->len; j++)
            doctor_add_problem(&all, trial->grant->name, found->problems->pdata[j]);
        if (found->notes && found->notes->len > 0)
            g_string_append_printf(detail, "; %s: %s", trial->grant->name,
                                   g_strchomp(g_strdelimit(found->notes->str, "\n", ' ')));
    }
    return !all || fail_take(error, &all);
}

char *doctor_check_grants(ApiCall *call, Wait wait, GError **error)
{
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    if (rules->grants->len == 0)
        return or_null(fail(error, ERROR_NOT_CONFIGURED,
                            "no repository is granted" NEXT_STEP "Grant one: `thimble grant add OWNER/NAME`."));
    g_autoptr(GPtrArray) used = checkouts_used_since(call->bot->store, 0, RECENT_REPOS, error);
    if (!used)
        return NULL;
    g_autoptr(GPtrArray) trials = g_ptr_array_new_with_free_func(trial_free);
    g_autoptr(GString) remarks = g_string_new(NULL);
    for (guint i = 0; i < rules->grants->len; i++) {
        const GrantRule *rule = grant_at(rules->grants, i);
        Grant *grant = choose_repo(rules, rule, used);
        if (grant)
            add_trial(trials, call->bot->repos, grant, wait);
        else
            g_string_append_printf(remarks, "; %s is tried once a thread has opened one of its repositories",
                                   rule->repo);
    }
    run_trials(trials);
    if (!sum_up(trials, remarks, error))
        return NULL;
    return g_strdup_printf("%u granted, %u read just now%s", rules->grants->len, trials->len, remarks->str);
}
