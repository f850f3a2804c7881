#include "bot/review/proofs/proof.h"

#include <string.h>

#include "base/log.h"
#include "base/mask.h"
#include "bot/repos/found_files.h"
#include "bot/repos/recipes/declared.h"
#include "bot/repos/recipes/report.h"
#include "bot/repos/recipes/setup.h"
#include "bot/repos/recipes/toolchains.h"
#include "bot/repos/tree.h"

enum { MAX_OUTPUT = 4000, MAX_COMMAND = 160, MAX_SCRIPT = 1 << 20, DELETE_TIMEOUT_S = 120 };

#define PASSED "passed"
#define FAILED "failed"
#define SUPPLIED "supplied"
#define NOT_RUN "not run"

Proof *proof_new(const Source *source, const char *commit, const json_t *overrides, Wait wait, GError **error)
{
    g_autoptr(Recipe) declared = declared_recipe(source, commit, wait, error);
    if (!declared)
        return NULL;
    Proof *proof = g_new(Proof, 1);
    *proof = (Proof){
        .commit = g_strdup(commit),
        .steps = steps_resolve(overrides ?: source->grant->recipe, declared, (const char *const *)declared->files),
        .results = json_object(),
        .log = g_string_new(NULL)};
    proof->facts.has_check = proof->steps->parts[STEP_CHECK]->len > 0;
    return proof;
}

void proof_free(Proof *proof)
{
    g_free(proof->commit);
    steps_free(proof->steps);
    json_decref(proof->results);
    g_string_free(proof->log, TRUE);
    g_clear_error(&proof->problem);
    g_free(proof);
}

static char *key_of(const char *group, const char *name)
{
    return g_strjoin(" ", group, name, NULL);
}

/* `output` is NULL unless something went wrong. */
static void add_result(Proof *proof, const char *group, const char *name, const char *result, const char *output)
{
    g_autofree char *key = key_of(group, name);
    g_autofree char *shown = output ? text_head_tail(output, MAX_OUTPUT) : NULL;
    json_object_set_new(proof->results, key, json_pack("{s:s, s:o}", "result", result, "output", json_text(shown)));
}

static void add_step(Proof *proof, const json_t *env, RecipeStep step, const StepPart *part, const char *result,
                     const char *output)
{
    add_result(proof, step_name(step), part->name, result, output);
    g_autofree char *masked = mask_text(env, part->command);
    g_autofree char *command = text_one_line(masked, MAX_COMMAND);
    g_autofree char *shown = output ? text_head_tail(output, MAX_OUTPUT) : NULL;
    g_string_append_printf(proof->log, "%s %s: %s\n", step_name(step), result, command);
    report_text(proof->log, env, shown ?: "");
}

/* The first is kept. */
static void take_problem(Proof *proof, GError **problem)
{
    if (*problem && !proof->problem)
        proof->problem = g_steal_pointer(problem);
    proof->facts.has_problem = proof->problem != NULL;
}

static void add_supply(Proof *proof, const char *group, const char *name, const char *version, const GError *problem)
{
    g_autofree char *output = problem ? error_describe(problem) : NULL;
    g_autofree char *supplied = g_strchomp(g_strjoin(" ", SUPPLIED, version, NULL));
    add_result(proof, group, name, problem ? FAILED : supplied, output);
}

/* Only the first service that fails is known, and only that some packages are missing. */
static void observe_supplies(Proof *proof, const Checkout *checkout)
{
    const Toolchains *toolchains = checkout->toolchains;
    for (guint i = 0; i < toolchains->chosen->len; i++) {
        const ChosenToolchain *chosen = toolchains->chosen->pdata[i];
        add_supply(proof, "tool", chosen->tool, chosen->version, chosen->problem);
    }
    const Recipe *declared = checkout->steps->declared;
    for (guint i = 0; i < declared->services->len; i++) {
        const char *kind = ((const RecipeService *)declared->services->pdata[i])->kind;
        const GError *problem = checkout->services_problem;
        g_autofree char *output = problem && strstr(problem->message, kind) ? error_describe(problem) : NULL;
        add_result(proof, "service", kind, !problem ? "started" : output ? FAILED : "not known", output);
    }
    for (guint i = 0; i < declared->packages->len; i++) {
        const char *name = ((const RecipePackage *)declared->packages->pdata[i])->name;
        const GError *problem = toolchains->packages_problem;
        add_supply(proof, "package", name, "", problem && strstr(problem->message, name) ? problem : NULL);
    }
    g_autoptr(GError) unmet = NULL;
    if (!recipe_check_supplied(checkout, &unmet))
        take_problem(proof, &unmet);
}

static const PartResult *find_result(const GPtrArray *results, const StepPart *part)
{
    for (guint i = 0; results && i < results->len; i++)
        if (g_str_equal(((const PartResult *)results->pdata[i])->part->name, part->name))
            return results->pdata[i];
    return NULL;
}

/* Where set-up did not run here, it did in the base, which exists only if it passed. */
static void observe_setup(Proof *proof, const Checkout *checkout, const SetupRecord *record)
{
    const GPtrArray *parts = checkout->steps->parts[STEP_SETUP];
    for (guint i = 0; i < parts->len; i++) {
        const StepPart *part = parts->pdata[i];
        const PartResult *result = find_result(checkout->setup.parts, part);
        bool failed = result && result->status != 0;
        const char *said = json_array_has_text(record->left_out, part->command) ? "left out"
                           : failed                                             ? FAILED
                           : result || !checkout->setup.failed                  ? PASSED
                                                                                : NOT_RUN;
        /* Only the whole of set-up's output names a limit that cut it short. */
        const char *output = !failed ? NULL : result->problem ? checkout->setup.output : result->output->str;
        add_step(proof, checkout->env, STEP_SETUP, part, said, output);
    }
    proof->facts.step_failed |= checkout->setup.failed;
}

static void observe_start(Proof *proof, const Checkout *checkout)
{
    const GPtrArray *parts = checkout->steps->parts[STEP_START];
    for (guint i = 0; i < parts->len; i++) {
        const StepPart *part = parts->pdata[i];
        const char *output = json_get_text(checkout->start_failures, part->name, NULL);
        add_step(proof, checkout->env, STEP_START, part, output ? FAILED : PASSED, output);
        proof->facts.step_failed |= output != NULL;
    }
}

void proof_observe(Proof *proof, Repos *repos, Context *context, const Checkout *checkout)
{
    g_autoptr(GError) problem = NULL;
    g_auto(SetupRecord) record = {0};
    if (!setup_record_read(repos, context, checkout, &record, &problem))
        take_problem(proof, &problem);
    observe_supplies(proof, checkout);
    observe_setup(proof, checkout, &record);
    if (context->workspace->owner != OWNER_BASE)
        observe_start(proof, checkout);
}

void proof_credit_base(Proof *proof)
{
    const GPtrArray *parts = proof->steps->parts[STEP_SETUP];
    for (guint i = 0; i < parts->len; i++)
        add_step(proof, NULL, STEP_SETUP, parts->pdata[i], PASSED, NULL);
}

static void add_check(Proof *proof, const Checkout *checkout, const PartResult *result)
{
    const unsigned *counts = result->report->counts;
    bool failed = part_result_failed(result);
    const char *said = result->problem ? "could not run" : failed ? FAILED : PASSED;
    if (!failed && result->part->kind == CHECK_TEST && part_result_tests_run(result) == TESTS_NONE_RAN)
        said = proof_outcome_name(PROOF_NO_TESTS);
    add_step(proof, checkout->env, STEP_CHECK, result->part, said, failed ? result->output->str : NULL);
    proof->facts.step_failed |= failed;
    proof->facts.passed += counts[TEST_PASSED];
    proof->facts.failed += counts[TEST_FAILED] + counts[TEST_BROKEN] - result->excused;
    g_autoptr(GError) problem = result->problem ? g_error_copy(result->problem) : NULL;
    take_problem(proof, &problem);
}

static bool run_check(Proof *proof, Repos *repos, Context *context, Checkout *checkout, GError **error)
{
    g_autoptr(Steps) steps = recipe_look(repos, context, checkout, error);
    if (!steps)
        return false;
    context_progress(context, "Running tests", checkout->grant->name);
    /* As for a receipt whose change is empty. */
    json_object_set_new(checkout->env, "THIMBLE_BASE_COMMIT", json_text(proof->commit));
    g_autoptr(GPtrArray) results = part_results_new();
    bool ran =
        step_run(repos, context, checkout, steps->parts[STEP_CHECK], &(RunOptions){.is_check = true}, results, error);
    proof->facts.has_check = results->len > 0;
    proof->facts.is_reported = part_results_tests_run(results) != TESTS_UNKNOWN;
    for (guint i = 0; i < results->len; i++)
        add_check(proof, checkout, results->pdata[i]);
    return ran;
}

static bool check_out_and_check(Proof *proof, Repos *repos, Context *context, const ProofRequest *request,
                                GError **error)
{
    g_autoptr(Checkout) checkout = checkout_try(repos, context, request->repo, request->overrides, error);
    g_autoptr(CheckoutRow) row = NULL;
    if (!checkout || !checkout_row_find(repos->store, context->workspace->id, NULL, &row, error))
        return false;
    g_free(proof->commit);
    proof->commit = g_strdup(row && !text_is_empty(row->recipe_commit) ? row->recipe_commit : NULL);
    proof_observe(proof, repos, context, checkout);
    bool ran = proof->problem || proof->facts.step_failed || run_check(proof, repos, context, checkout, error);
    steps_free(proof->steps);
    proof->steps = g_steal_pointer(&checkout->steps);
    return ran;
}

/* A refused host may be why it failed, and is then not the repository's fault. */
static void name_blocked_hosts(Proof *proof, Repos *repos, const WorkspaceRef *workspace)
{
    g_autoptr(GPtrArray) blocked = workspace_take_blocked(repos->workspaces, workspace);
    if (proof_judge(&proof->facts) != PROOF_FAILED || blocked->len == 0)
        return;
    proof->problem = g_error_copy(((const BlockedHost *)blocked->pdata[0])->refusal);
}

void proof_run(Proof *proof, Repos *repos, const ProofRequest *request, Wait wait)
{
    g_autoptr(GError) problem = NULL;
    int64_t works_for = request->asker && request->asker->thread ? request->asker->thread->id : 0;
    g_autoptr(WorkspaceRef) workspace =
        workspace_ref_add(repos->store, OWNER_PROOF, request->agent, works_for, &problem);
    if (!workspace) {
        take_problem(proof, &problem);
        return;
    }
    workspace->gives_way = request->gives_way;
    g_strlcpy(workspace->host, request->host ?: "", sizeof workspace->host);
    Context context = context_for_workspace(workspace, wait);
    if (request->asker) {
        context.show_progress = request->asker->show_progress;
        context.progress_data = request->asker->progress_data;
        context.step = request->asker->step;
    }
    if (!check_out_and_check(proof, repos, &context, request, &problem))
        take_problem(proof, &problem);
    name_blocked_hosts(proof, repos, workspace);
    g_autoptr(GError) kept = NULL;
    if (!workspace_delete(repos->workspaces, workspace, wait_seconds(DELETE_TIMEOUT_S, NULL), &kept))
        log_warn("a proof's workspace stays until the next start: %s", kept->message);
}

json_t *proof_summarise(const Proof *proof)
{
    g_autofree char *remark = proof_remark(&proof->facts);
    return json_pack("{s:s, s:s?, s:I, s:s, s:o?}", "outcome", proof_outcome_name(proof_judge(&proof->facts)), "commit",
                     proof->commit, "finished_ms", (json_int_t)now_ms(), "remark", remark, "problem",
                     proof->problem ? error_to_json(proof->problem) : NULL);
}

void proof_attach(const json_t *results, json_t *described)
{
    static const struct {
        const char *table, *name;
    } tables[] = {{"steps", "name"}, {"toolchains", "tool"}, {"services", "service"}, {"packages", "package"}};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        size_t at = 0;
        json_t *row = NULL;
        json_array_foreach (json_object_get(described, tables[i].table), at, row) {
            g_autofree char *key =
                key_of(json_get_text(row, "step", tables[i].name), json_get_text(row, tables[i].name, ""));
            const json_t *found = json_object_get(results, key);
            json_object_update_new(row, json_pack("{s:s?, s:s?}", "result",
                                                  results ? json_get_text(found, "result", NOT_RUN) : NULL, "output",
                                                  json_get_text(found, "output", NULL)));
        }
    }
}

/* One that cannot be read, for its size or as a broken link, counts by its name alone. */
static bool add_script(json_t *inputs, const Tree *tree, const char *path, Wait wait, GError **error)
{
    g_autoptr(GPtrArray) found = found_files_read(tree, (const char *[]){path, NULL}, MAX_SCRIPT, wait, error);
    GBytes *script = found && found->len > 0 ? ((FoundFile *)found->pdata[0])->content : NULL;
    g_autofree char *sum = script ? g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, script) : NULL;
    json_array_append_new(inputs, json_text(sum));
    return found != NULL;
}

char *proof_digest(const Proof *proof, Source *source, Wait wait, GError **error)
{
    json_t *declared = recipe_to_json(proof->steps->declared);
    json_object_del(declared, "files");
    json_auto_t *inputs =
        json_pack("[s, o, o?, o?]", source->mirror, declared, json_deep_copy(source->grant->variables),
                  json_deep_copy(source->grant->excused_tests));
    const Tree tree = {source, .commit = proof->commit};
    for (RecipeStep step = STEP_SETUP; step <= STEP_CHECK; step++)
        for (guint i = 0; i < proof->steps->parts[step]->len; i++) {
            const StepPart *part = proof->steps->parts[step]->pdata[i];
            json_array_append_new(inputs, json_pack("[i, o]", step, json_text(part->command)));
            if (part->origin == FROM_SCRIPT && !add_script(inputs, &tree, part->source, wait, error))
                return NULL;
        }
    g_autofree char *text = json_format(inputs);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}
