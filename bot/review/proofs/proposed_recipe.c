#include "bot/review/proofs/proposed_recipe.h"

#include <string.h>

#include "base/mask.h"
#include "base/regex.h"
#include "base/secret.h"
#include "base/token.h"
#include "bot/config/edits.h"
#include "bot/conversation/imitation.h"
#include "bot/conversation/proposals.h"
#include "bot/policy/authorize.h"
#include "bot/review/proofs/proof.h"

enum { MAX_COMMAND = 2000 };

typedef struct {
    const char *id, *repo;
    json_t *commands; /* {STEP: COMMAND} */
    json_t *replaces; /* the overrides beside which they were proved */
} Proposed;

/* An admin saves what the post shows, so the post must be able to show all of it. */
static bool check_command(const Grant *grant, const char *step, const char *command, GError **error)
{
    if (strlen(command) > MAX_COMMAND)
        return fail(error, ERROR_TOO_LARGE,
                    "the %s command is longer than %d bytes" NEXT_STEP
                    "Shorten it, or propose it as .thimble/%s in a pull request.",
                    step, MAX_COMMAND, step);
    if (g_regex_match(REGEX("(?![\\n\\t ])[\\p{C}\\p{Z}]", 0), command, 0, NULL))
        return fail(error, ERROR_INVALID,
                    "the %s command holds a character that people cannot see" NEXT_STEP "Write it as an escape.", step);
    g_autofree char *labelled = imitation_label(command);
    if (!g_str_equal(labelled, command))
        return fail(error, ERROR_INVALID, "a line of the %s command reads like a receipt" NEXT_STEP "Leave it out.",
                    step);
    g_autofree char *without_variables = mask_variables(grant->variables, command);
    g_autofree char *masked = secret_mask(without_variables);
    if (!g_str_equal(masked, command) || token_find_marker(command) ||
        g_regex_match(REGEX("\\[(masked|encrypted):", 0), command, 0, NULL))
        return fail(error, ERROR_INVALID,
                    "the %s command holds a credential or the value of a variable" NEXT_STEP
                    "Use $NAME in its place. An admin sets it with `thimble repo variable`.",
                    step);
    return true;
}

static json_t *read_commands(const Grant *grant, const json_t *asked, GError **error)
{
    json_auto_t *commands = json_object();
    for (RecipeStep step = STEP_SETUP; step <= STEP_CHECK; step++) {
        g_autoptr(GString) typed = g_string_new(json_get_text(asked, step_name(step), ""));
        text_replace(typed, "\r\n", "\n");
        const char *command = g_strstrip(typed->str);
        if (!check_command(grant, step_name(step), command, error))
            return NULL;
        if (*command)
            json_object_set_new(commands, step_name(step), json_text(command));
    }
    if (json_object_size(commands) == 0)
        return or_null(fail(error, ERROR_INVALID, "no step is proposed" NEXT_STEP "Give setup, start or check."));
    return json_steal(&commands);
}

/* The overrides that a proof runs, as the rules document has them: with variables' values encrypted. */
static json_t *stored_overrides(const json_t *document, const char *repo)
{
    const json_t *repositories = json_object_get(document, "repositories");
    const json_t *overrides =
        json_object_get(json_object_get(repositories, grant_key(repositories, repo) ?: repo), "recipe");
    json_t *proved = json_object();
    for (RecipeStep step = STEP_SETUP; step <= STEP_CHECK; step++) {
        const char *command = json_get_text(overrides, step_name(step), NULL);
        if (command)
            json_object_set_new(proved, step_name(step), json_text(command));
    }
    return proved;
}

/* `overrides` may be NULL. */
static json_t *with_commands(const json_t *overrides, const Proposed *row)
{
    json_t *both = json_deep_copy(overrides) ?: json_object();
    json_object_update(both, row->commands);
    return both;
}

static char *describe(const Proposed *row, const Proof *proof)
{
    g_autofree char *remark = proof_remark(&proof->facts);
    GString *text = g_string_new(NULL);
    g_string_printf(
        text,
        "**A proposed recipe for %s.** It worked in a clean workspace, on commit `%.7s` of the default branch. %s\n",
        row->repo, proof->commit ?: "", remark);
    for (RecipeStep step = STEP_SETUP; step <= STEP_CHECK; step++) {
        const char *command = json_get_text(row->commands, step_name(step), NULL);
        g_autofree char *block = command ? text_code_block(command) : NULL;
        if (block)
            g_string_append_printf(
                text, "\n`%s`%s:\n%s\n", step_name(step),
                json_object_get(row->replaces, step_name(step)) ? ", in the place of the present override" : "", block);
    }
    g_string_append(text, "\nAn admin can save these commands for every thread and receipt.");
    return g_string_free(text, FALSE);
}

static bool offer(Repos *repos, const Thread *thread, const Proposed *row, const Proof *proof, const char *key,
                  GError **error)
{
    g_autofree char *text = describe(row, proof);
    json_auto_t *content =
        json_pack("{s:s, s:O, s:O}", "repo", row->repo, "commands", row->commands, "replaces", row->replaces);
    const ProposalOffer offered = {"recipe", key, content, text, .label = "Save recipe (admins)"};
    g_autofree char *id = proposal_offer(repos->conversations, repos->store, thread, &offered, error);
    return id != NULL;
}

static bool fail_unproved(Proof *proof, GString *out, GError **error)
{
    ProofOutcome outcome = proof_judge(&proof->facts);
    if (outcome == PROOF_NOT_RUN) {
        fail_take(error, &proof->problem);
        return fail_prefix(error, "the recipe could not be proved");
    }
    g_autofree char *refusal = proof->problem ? error_describe(proof->problem) : NULL;
    if (refusal)
        g_string_append_printf(out, "%s\n", refusal);
    g_autofree char *remark = proof_remark(&proof->facts);
    return fail(
        error, ERROR_FAILED,
        "the proof's outcome is \"%s\", so there is nothing to save%s%s" NEXT_STEP
        "Mend the commands and propose them again. The clean workspace has none of this thread's edits or installs.",
        proof_outcome_name(outcome), *remark ? ". " : "", remark);
}

static Proof *prove(Repos *repos, const Context *context, const Proposed *row, GError **error)
{
    g_autoptr(Source) source = source_open(repos, context_grantee(context), row->repo, false, context->wait, error);
    json_auto_t *overrides = source ? with_commands(source->grant->recipe, row) : NULL;
    Proof *proof = source && source_refresh(source, 0, context->wait, error)
                       ? proof_new(source, source_tip(source, source->default_branch), overrides, context->wait, error)
                       : NULL;
    if (!proof)
        return NULL;
    proof->facts.needs_report = json_object_get(row->commands, step_name(STEP_CHECK));
    proof_run(proof, repos, &(ProofRequest){context->agent, row->repo, overrides, .asker = context}, context->wait);
    return proof;
}

bool recipe_propose(Repos *repos, const Context *context, const Grant *grant, const json_t *asked, const char *key,
                    GString *out, GError **error)
{
    g_autoptr(Rules) rules = rules_get(repos->config);
    json_auto_t *commands = read_commands(grant, asked, error),
                *replaces = stored_overrides(rules->document, grant->name);
    Proposed row = {.repo = grant->name, .commands = commands, .replaces = replaces};
    g_autoptr(Proof) proof = commands ? prove(repos, context, &row, error) : NULL;
    if (!proof)
        return false;
    g_string_append(out, proof->log->str);
    if (proof_judge(&proof->facts) != PROOF_PASSED)
        return fail_unproved(proof, out, error);
    if (!offer(repos, context->thread, &row, proof, key, error))
        return false;
    g_string_append(out, "It is proved, and posted with a button. Until an admin saves it, `test` and receipts use the "
                         "old recipe, so run these commands with bash.\n");
    return true;
}

/* Inside the change of the rules, so that no other can come between the comparison and the edit. */
static bool edit_overrides(json_t *document, const void *data, GError **error)
{
    const Proposed *row = data;
    json_auto_t *present = stored_overrides(document, row->repo), *wanted = with_commands(row->replaces, row);
    if (json_equal(present, wanted))
        return fail(error, ERROR_CONFLICT,
                    "these commands are already saved" NEXT_STEP "`thimble repo recipe %s` shows them.", row->repo);
    if (!json_equal(present, row->replaces))
        return fail(error, ERROR_CONFLICT,
                    "the recipe of %s has changed since this was proved, so nothing was saved" NEXT_STEP
                    "Ask me to propose it again.",
                    row->repo);
    for (RecipeStep step = STEP_SETUP; step <= STEP_CHECK; step++) {
        json_auto_t *args = json_pack("{s:s, s:s, s:O*}", "repo", row->repo, "step", step_name(step), "command",
                                      json_object_get(wanted, step_name(step)));
        if (!edit_recipe(document, args, error))
            return false;
    }
    return true;
}

char *recipe_save_proposed(Repos *repos, const Thread *thread, const Message *message, const char *id, GError **error)
{
    g_autoptr(ProposalRow) stored = authorize(repos->config, error, ACTION_CONFIGURE, .principal = message->person)
                                        ? proposal_claim(repos->store, message, "recipe", id, error)
                                        : NULL;
    if (!stored)
        return NULL;
    Proposed row = {.id = stored->id};
    if (json_unpack(stored->content, "{s:s, s:o, s:o}", "repo", &row.repo, "commands", &row.commands, "replaces",
                    &row.replaces) != 0)
        return or_null(
            fail(error, ERROR_FAILED, "the stored proposal is damaged" NEXT_STEP "Ask me to propose it again."));
    g_autoptr(Grant) grant = authorize_repo(repos->config, thread_grantee(thread), row.repo, false, error);
    g_autofree char *summary = g_strdup_printf("repo.recipe %s: save the proposal %s", row.repo, row.id);
    return grant && rules_change(repos->config, message->person, summary, edit_overrides, &row, error)
               ? g_strdup(row.repo)
               : NULL;
}
