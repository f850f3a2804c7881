#include "bot/repos/rulesets.h"

#include "base/task.h"
#include "bot/conversation/posts.h"
#include "bot/repos/gitconfig.h"
#include "bot/repos/ruleset_verdict.h"
#include "bot/repos/signing.h"

/* A thread's first command waits no longer than this for them. */
enum { OPENING_WAIT_S = 10 };

typedef struct {
    const Rulesets *rulesets;
    char *branch;
    Task *task;
    GPtrArray *rules;
    GError *error;
} Reading;

struct Rulesets {
    Repos *repos;
    Forge *forge;
    char *name, *prefix;
    ForgeRepo repo;
    Wait wait;
    Reading own, base;
};

static void read_rules(void *data)
{
    Reading *reading = data;
    const Rulesets *all = reading->rulesets;
    reading->rules = forge_branch_rules(all->forge, all->repo, reading->branch, all->wait, &reading->error);
}

static void start_reading(Reading *reading, const Rulesets *rulesets, const char *branch)
{
    GError *failure = NULL;
    *reading = (Reading){rulesets, .branch = g_strdup(branch)};
    if (!(reading->task = task_start(read_rules, reading, &failure)))
        reading->error = failure;
}

static void finish_reading(Reading *reading)
{
    task_join(g_steal_pointer(&reading->task));
    reading->rules = reading->rules ?: g_ptr_array_new();
}

static void clear_reading(Reading *reading)
{
    finish_reading(reading);
    g_ptr_array_unref(reading->rules);
    g_clear_error(&reading->error);
    g_free(reading->branch);
}

Rulesets *rulesets_begin(Repos *repos, Forge *forge, ForgeRepo repo, const char *base, Wait wait)
{
    if (!forge_has_rulesets(forge))
        return NULL;
    Rulesets *rulesets = g_new(Rulesets, 1);
    *rulesets = (Rulesets){repos, forge_ref(forge), g_strdup(repo.name),
                           setting_text(repos->config, SETTING_branch_prefix), .wait = wait};
    rulesets->repo = (ForgeRepo){rulesets->name, repo.id};
    /* One name stands for all, so that an unchanged answer is free. */
    g_autofree char *sample = g_strconcat(rulesets->prefix, "work-a1b2c3", NULL);
    start_reading(&rulesets->own, rulesets, sample);
    if (forge_has_rules_for_base(forge))
        start_reading(&rulesets->base, rulesets, base);
    return rulesets;
}

Rulesets *rulesets_begin_for(const Context *context, const Source *source, const char *ref)
{
    const char *base = ref ?: source->default_branch;
    if (text_is_empty(base) || !source->forge || !source->grant->write || !context->thread ||
        context->workspace->owner != OWNER_THREAD)
        return NULL;
    ForgeRepo repo = {source->full_name ?: source->grant->name, source->forge_repo.id};
    return rulesets_begin(source->repos, source->forge, repo, base, wait_within(context->wait, OPENING_WAIT_S));
}

void rulesets_free(Rulesets *rulesets)
{
    if (!rulesets)
        return;
    clear_reading(&rulesets->own);
    clear_reading(&rulesets->base);
    forge_unref(rulesets->forge);
    g_free(rulesets->name);
    g_free(rulesets->prefix);
    g_free(rulesets);
}

const GError *rulesets_failure(const Rulesets *rulesets)
{
    return rulesets->own.error ?: rulesets->base.error;
}

bool rulesets_check(Rulesets *rulesets, const char *branch, GPtrArray *problems, GString *advice, GError **error)
{
    Repos *repos = rulesets->repos;
    finish_reading(&rulesets->own);
    finish_reading(&rulesets->base);
    bool wants_signatures = rules_want_signatures(rulesets->own.rules) || rules_want_signatures(rulesets->base.rules);
    if (rulesets->own.rules->len == 0 && !wants_signatures)
        return true;
    /* The rules may have taken all of their own time, and a checkout more. */
    Wait wait = wait_seconds(OPENING_WAIT_S, rulesets->wait.cancel);
    g_auto(CommitIdentity) identity = {0};
    g_autofree char *committer = NULL;
    if ((wants_signatures && !signing_note_required(repos, error)) || !gitconfig_learn_identity(repos, wait, error) ||
        !gitconfig_identity(repos, &identity, error) || !signing_committer(repos, &committer, error))
        return false;
    g_autoptr(GError) unverified = NULL;
    if (wants_signatures)
        signing_check_verified(repos, rulesets->forge, rulesets->repo, wait, &unverified);
    RulesetFacts facts = {.branch = branch ?: rulesets->own.branch,
                          .base = rulesets->base.branch,
                          .prefix = rulesets->prefix,
                          .author = identity.email,
                          .committer = committer ?: identity.email,
                          .of_branch = rulesets->own.rules,
                          .of_base = rulesets->base.rules,
                          .unverified = unverified};
    rulesets_judge(&facts, problems, advice);
    return true;
}

bool rulesets_tell(Rulesets *rulesets, Context *context, const char *branch, GError **error)
{
    g_autoptr(GPtrArray) problems = g_ptr_array_new_with_free_func((GDestroyNotify)g_error_free);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) advice = g_string_new(NULL);
    if (!rulesets_check(rulesets, branch, problems, advice, error))
        return false;
    for (guint i = 0; i < problems->len; i++) {
        const GError *problem = problems->pdata[i];
        g_string_append_printf(text, "In %s, %s. %s\n", rulesets->name, problem->message, error_next_step(problem));
    }
    if (context->notices)
        g_string_append_printf(context->notices, "%s%s", text->str, advice->str);
    /* Whoever gave a direct command reads its notices. The model may not pass them on. */
    g_autofree char *key = g_strconcat("rulesets:", rulesets->name, NULL);
    return context->direct || text->len == 0 ||
           post_add(rulesets->repos->conversations, context->thread, &(Post){.key = key, .text = text->str}, error);
}
