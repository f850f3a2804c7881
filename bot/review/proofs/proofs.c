#include "bot/review/proofs/proofs.h"

#include "base/log.h"
#include "base/secret.h"
#include "base/work_queue.h"
#include "bot/policy/authorize.h"
#include "bot/repos/coding.h"
#include "bot/repos/recipes/describe.h"
#include "bot/review/proofs/proof.h"
#include "bot/store/checkouts.h"
#include "bot/store/history.h"
#include "bot/store/proofs.h"

enum { PROOF_TIMEOUT_S = 2 * 3600, DELETE_TIMEOUT_S = 600, RECENT_FETCH_S = 600, MAX_ASKED = 2, MAX_TRIES = 3 };
#define POLL_S 0.05

/* The last that was heard of one of a repository's bases. */
typedef struct {
    char *agent, *host, *tip;
} KnownBase;

/* Keys of queues and tables are repositories' names in lower case. */
struct Proofs {
    Repos *repos;
    WorkQueue *background, *asked;
    WorkQueue *deleting; /* by workspace: those that a crash has left */
    KeyedLock *running;  /* so that an earlier proof never replaces a later one */

    pthread_mutex_t lock;
    GHashTable *bases;   /* of KnownBase */
    GHashTable *seen;    /* by repository, agent and host: the base and overrides that were last queued */
    char *in_background; /* the key that runs there, or NULL */
};

static void known_base_free(KnownBase *base)
{
    g_free(base->agent);
    g_free(base->host);
    g_free(base->tip);
    g_free(base);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KnownBase, known_base_free)

static KnownBase *known_base_new(const char *agent, const char *host, const char *tip)
{
    return g_memdup2(&(KnownBase){g_strdup(agent), g_strdup(host), g_strdup(tip)}, sizeof(KnownBase));
}

static bool keep(Repos *repos, Source *source, const Proof *proof, bool is_final, Wait wait, GError **error)
{
    g_autofree char *digest = proof_digest(proof, source, wait, error);
    json_auto_t *summary = proof_summarise(proof);
    json_auto_t *masked_summary = secret_mask_json(summary), *masked_results = secret_mask_json(proof->results);
    const ProofRow row = {source->grant->name, digest, is_final, masked_summary, masked_results};
    return digest && proof_row_put(repos->store, &row, error);
}

static bool may_run(Repos *repos, const char *agent, const char *repo, Wait wait, GError **error)
{
    g_autoptr(Grant) grant = authorize_repo(repos->config, (Grantee){.agent = agent}, repo, false, error);
    return grant && coding_check_on(repos, wait, error);
}

static bool is_worth_repeating(const Proof *proof)
{
    return proof->facts.has_problem && (error_is(proof->problem, ERROR_WORKSPACE_LOST) ||
                                        (error_may_pass(proof->problem) && !error_is(proof->problem, ERROR_TIMED_OUT)));
}

/* A change of the rules ends the workspace under a proof, which then says nothing about the recipe. */
static bool run_and_keep(Repos *repos, Source *source, Proof *proof, const ProofRequest *request, Wait wait,
                         GError **error)
{
    proof_run(proof, repos, request, wait_within(wait, PROOF_TIMEOUT_S));
    if (!wait_check(wait, error) || !may_run(repos, request->agent, request->repo, wait, error))
        return false;
    json_auto_t *detail =
        json_pack("{s:s?, s:s}", "commit", proof->commit, "outcome", proof_outcome_name(proof_judge(&proof->facts)));
    history_record(repos->store, &(HistoryEntry){0, THIMBLE, "recipe.prove", source->grant->name, .detail = detail});
    return keep(repos, source, proof, !is_worth_repeating(proof), wait, error);
}

static bool prove_if_changed(Repos *repos, const char *repo, const KnownBase *base, Wait wait, GError **error)
{
    g_autoptr(Source) source = source_open(repos, (Grantee){.agent = base->agent}, repo, false, wait, error);
    g_autoptr(Proof) proof = source ? proof_new(source, base->tip, NULL, wait, error) : NULL;
    g_autofree char *digest = proof ? proof_digest(proof, source, wait, error) : NULL;
    g_autoptr(ProofRow) row = NULL;
    if (!digest || !proof_row_find(repos->store, repo, &row, error))
        return false;
    if (row && row->is_final && g_str_equal(row->digest, digest))
        return true;
    if (!proof->facts.has_check && proof->steps->declared->setup->len == 0) {
        proof_credit_base(proof);
        return keep(repos, source, proof, true, wait, error);
    }
    const ProofRequest request = {base->agent, repo, .host = base->host, .gives_way = true};
    return may_run(repos, base->agent, repo, wait, error) &&
           run_and_keep(repos, source, proof, &request, wait, error) &&
           (!is_worth_repeating(proof) || fail_take(error, &proof->problem));
}

static KnownBase *enter_background(Proofs *proofs, const char *repo)
{
    HOLD(&proofs->lock);
    proofs->in_background = g_strdup(repo);
    const KnownBase *base = g_hash_table_lookup(proofs->bases, repo);
    return known_base_new(base->agent, base->host, base->tip);
}

static gboolean is_of_repo(void *key, void *value G_GNUC_UNUSED, void *prefix)
{
    return g_str_has_prefix(key, prefix);
}

/* With `forgets`, the repository is queued again when its base is next heard of. */
static void leave_background(Proofs *proofs, const char *repo, bool forgets)
{
    g_autofree char *prefix = g_strconcat(repo, " ", NULL);
    HOLD(&proofs->lock);
    g_clear_pointer(&proofs->in_background, g_free);
    if (forgets)
        g_hash_table_foreach_remove(proofs->seen, is_of_repo, prefix);
}

static double prove_in_background(void *data, const WorkItem *item)
{
    Proofs *proofs = data;
    Repos *repos = proofs->repos;
    Wait wait = wait_forever(item->cancel);
    g_autoptr(KnownBase) base = enter_background(proofs, item->key);
    g_autoptr(GError) error = NULL;
    bool is_wanted = setting_switch(repos->config, SETTING_spares) && !work_queue_has(proofs->asked, item->key);
    g_autoptr(HeldKey) held = is_wanted ? keyed_lock_acquire(proofs->running, item->key, wait, &error) : NULL;
    bool is_done = held && prove_if_changed(repos, item->key, base, wait, &error);
    bool was_called_off =
        !is_done && (!is_wanted || !wait_check(wait, NULL) || !may_run(repos, base->agent, item->key, wait, NULL));
    leave_background(proofs, item->key, was_called_off);
    if (is_done || was_called_off)
        return WORK_DONE;
    log_warn("proving the recipe of %s: %s", item->key, error->message);
    return item->failures + 1 < MAX_TRIES ? WORK_FAILED : WORK_DONE;
}

static void on_base_ready(void *data, const BaseRow *base)
{
    Proofs *proofs = data;
    g_autoptr(Rules) rules = rules_get(proofs->repos->config);
    g_autoptr(Grant) grant = grant_find(rules, base->agent, base->repo);
    if (!grant)
        return;
    g_autofree char *repo = g_ascii_strdown(base->repo, -1);
    g_autofree char *key = g_strjoin(" ", repo, base->agent, base->host, NULL);
    json_auto_t *inputs =
        json_pack("[s, o?, o?]", base->name, json_deep_copy(grant->recipe), json_deep_copy(grant->excused_tests));
    g_autofree char *state = json_format(inputs);
    HOLD(&proofs->lock);
    if (g_strcmp0(g_hash_table_lookup(proofs->seen, key), state) == 0)
        return;
    g_hash_table_insert(proofs->seen, g_steal_pointer(&key), g_steal_pointer(&state));
    g_hash_table_insert(proofs->bases, g_strdup(repo), known_base_new(base->agent, base->host, base->tip));
    work_queue_add(proofs->background, repo);
}

/* The build's own set-up is the proof. */
static void on_base_failed(void *data, Context *context, const Checkout *checkout)
{
    Repos *repos = ((Proofs *)data)->repos;
    g_autoptr(GError) error = NULL;
    g_autoptr(CheckoutRow) row = NULL;
    g_autoptr(Source) source =
        checkout_row_find(repos->store, context->workspace->id, NULL, &row, &error) && row
            ? source_open(repos, context_grantee(context), row->repo, false, context->wait, &error)
            : NULL;
    g_autoptr(Proof) proof =
        source ? proof_new(source, row->recipe_commit, checkout->grant->recipe, context->wait, &error) : NULL;
    if (proof)
        proof_observe(proof, repos, context, checkout);
    if (proof && wait_check(context->wait, NULL))
        keep(repos, source, proof, false, context->wait, &error);
    if (error && wait_check(context->wait, NULL))
        log_warn("keeping the proof of %s: %s", checkout->grant->name, error->message);
}

/* The recipe is the same for every agent, so any that holds the grant will do; a paused one comes last. Borrowed. */
static const char *choose_agent(const Rules *rules, const char *repo)
{
    const char *holder = NULL;
    for (guint i = 0; i < rules->agents->len; i++) {
        const AgentRules *agent = rules->agents->pdata[i];
        if (!grant_rule(rules, agent->name, repo))
            continue;
        if (!agent->paused)
            return agent->name;
        holder = agent->name;
    }
    return holder;
}

static char *agent_for(Repos *repos, const char *repo)
{
    g_autoptr(Rules) rules = rules_get(repos->config);
    return g_strdup(choose_agent(rules, repo) ?: DEFAULT_AGENT);
}

static bool forget_revoked(Repos *repos, GError **error)
{
    g_autoptr(Rules) rules = rules_get(repos->config);
    g_auto(GStrv) proved = proof_rows_repos(repos->store, error);
    for (char **repo = proved; proved && *repo; repo++)
        if (!choose_agent(rules, *repo) && !proof_row_delete(repos->store, *repo, error))
            return false;
    return proved != NULL;
}

static void on_rules_changed(void *data)
{
    Proofs *proofs = data;
    Repos *repos = proofs->repos;
    g_autoptr(GError) error = NULL;
    if (!forget_revoked(repos, &error))
        log_warn("forgetting the proofs of revoked grants: %s", error->message);
    HOLD(&proofs->lock);
    const KnownBase *base = proofs->in_background ? g_hash_table_lookup(proofs->bases, proofs->in_background) : NULL;
    if (base &&
        (!setting_switch(repos->config, SETTING_spares) ||
         !authorize(repos->config, NULL, ACTION_READ_REPO, .agent = base->agent, .repo = proofs->in_background)))
        work_queue_cancel(proofs->background, proofs->in_background, NULL);
}

static Proof *look_at_tip(Source *source, double max_age_s, Wait wait, GError **error)
{
    return source && source_refresh(source, max_age_s, wait, error)
               ? proof_new(source, source_tip(source, source->default_branch), NULL, wait, error)
               : NULL;
}

static double prove_as_asked(void *data, const WorkItem *item)
{
    Proofs *proofs = data;
    Repos *repos = proofs->repos;
    Wait wait = wait_forever(item->cancel);
    g_autofree char *agent = agent_for(repos, item->key);
    g_autoptr(GError) error = NULL;
    work_queue_cancel(proofs->background, item->key, NULL);
    g_autoptr(HeldKey) held = keyed_lock_acquire(proofs->running, item->key, wait, &error);
    g_autoptr(Source) source =
        held ? source_open(repos, (Grantee){.agent = agent}, item->key, false, wait, &error) : NULL;
    g_autoptr(Proof) proof = look_at_tip(source, RECENT_FETCH_S, wait, &error);
    if (proof && run_and_keep(repos, source, proof, &(ProofRequest){agent, .repo = item->key}, wait, &error))
        return WORK_DONE;
    /* The earlier proof must not pass for the one that was asked for. */
    if (wait_check(wait, NULL) && proof_row_delete(repos->store, item->key, NULL))
        log_warn("proving the recipe of %s: %s", item->key, error->message);
    return WORK_DONE;
}

static char *key_of(const char *typed, GError **error)
{
    g_autofree char *name = grant_parse_name(typed, error);
    return name ? g_ascii_strdown(name, -1) : NULL;
}

bool proofs_ask(Proofs *proofs, const char *repo, bool waits, Wait wait, GError **error)
{
    g_autofree char *key = key_of(repo, error);
    g_autofree char *agent = key ? agent_for(proofs->repos, key) : NULL;
    g_autoptr(Source) source = key && may_run(proofs->repos, agent, key, wait, error)
                                   ? source_open(proofs->repos, (Grantee){.agent = agent}, key, false, wait, error)
                                   : NULL;
    if (!source || !source_refresh(source, 0, wait, error) || !work_queue_start(proofs->asked, error))
        return false;
    if (!work_queue_has(proofs->asked, key))
        work_queue_add(proofs->asked, key);
    while (waits && work_queue_has(proofs->asked, key))
        if (!wait_sleep(POLL_S, wait, error))
            return false;
    return true;
}

json_t *proofs_describe(Proofs *proofs, const char *repo, bool fetches, Wait wait, GError **error)
{
    Repos *repos = proofs->repos;
    g_autofree char *key = key_of(repo, error);
    g_autofree char *agent = key ? agent_for(repos, key) : NULL;
    g_autoptr(Source) source = key ? source_open(repos, (Grantee){.agent = agent}, key, false, wait, error) : NULL;
    g_autoptr(Proof) now = look_at_tip(source, fetches ? 0 : RECENT_FETCH_S, wait, error);
    g_autofree char *digest = now ? proof_digest(now, source, wait, error) : NULL;
    /* Asked before the row is read, so that a proof which ends meanwhile is not missed. */
    bool is_proving = digest && (work_queue_has(proofs->asked, key) || work_queue_has(proofs->background, key));
    g_autoptr(ProofRow) row = NULL;
    if (!digest || !proof_row_find(repos->store, key, &row, error))
        return NULL;
    bool holds = row && g_str_equal(row->digest, digest);
    json_t *described = recipe_describe(now->steps, source->grant->variables);
    proof_attach(holds ? row->results : NULL, described);
    json_object_update_new(described,
                           json_pack("{s:s, s:s?, s:b, s:O?}", "repo", source->grant->name, "commit", now->commit,
                                     "proving", is_proving, "proof", holds ? row->summary : NULL));
    return described;
}

static double delete_leftover(void *data, const WorkItem *item)
{
    Repos *repos = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(WorkspaceRef) workspace = workspace_ref_get(repos->store, work_item_id(item), &error);
    if (workspace)
        workspace_delete(repos->workspaces, workspace, wait_seconds(DELETE_TIMEOUT_S, item->cancel), &error);
    return !error || error_is(error, ERROR_NOT_FOUND) ? WORK_DONE : WORK_FAILED;
}

Proofs *proofs_new(Repos *repos, Spares *spares)
{
    Proofs *proofs = g_new(Proofs, 1);
    *proofs = (Proofs){repos,
                       .background = work_queue_new(&(WorkQueueOptions){prove_in_background, proofs, .max_threads = 1}),
                       .asked = work_queue_new(&(WorkQueueOptions){prove_as_asked, proofs, .max_threads = MAX_ASKED}),
                       .deleting = work_queue_new(&(WorkQueueOptions){delete_leftover, repos, .max_threads = 1}),
                       .running = keyed_lock_new(),
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .bases = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)known_base_free),
                       .seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    spares_watch(spares, (BaseWatcher){on_base_ready, on_base_failed, proofs});
    rules_watch(repos->config, on_rules_changed, proofs);
    return proofs;
}

bool proofs_start(Proofs *proofs, GError **error)
{
    /* Listed before any proof starts, so that none of them is in use. */
    g_autoptr(GArray) leftovers = workspace_refs_owned_by(proofs->repos->store, OWNER_PROOF, error);
    for (guint i = 0; leftovers && i < leftovers->len; i++)
        work_queue_add(proofs->deleting, WORK_KEY(g_array_index(leftovers, int64_t, i)));
    return leftovers && work_queue_start(proofs->deleting, error) && work_queue_start(proofs->background, error);
}

void proofs_stop(Proofs *proofs)
{
    work_queue_stop(proofs->asked, NULL);
    work_queue_stop(proofs->background, NULL);
    work_queue_stop(proofs->deleting, NULL);
}

void proofs_free(Proofs *proofs)
{
    proofs_stop(proofs);
    work_queue_free(proofs->asked);
    work_queue_free(proofs->background);
    work_queue_free(proofs->deleting);
    keyed_lock_free(proofs->running);
    g_hash_table_unref(proofs->bases);
    g_hash_table_unref(proofs->seen);
    g_free(proofs);
}
