/* From a checkout to the remote: the push tool's work, and pull requests. What is reported comes from the store. */
#include <string.h>

#include "base/secret.h"
#include "bot/repos/access.h"
#include "bot/repos/approvals.h"
#include "bot/repos/branch_choice.h"
#include "bot/repos/checkout_steps.h"
#include "bot/repos/push_record.h"
#include "bot/repos/strangers.h"
#include "bot/store/history.h"
#include "bot/store/written_files.h"

enum { MAX_MESSAGE = 60000 };

static Source *open_for_writing(Repos *repos, const Context *context, const Checkout *checkout, GError **error)
{
    if (!access_check_push(repos, context->thread, error))
        return NULL;
    if (checkout->grant)
        return source_open(repos, context_grantee(context), checkout->grant->name, true, context->wait, error);
    /* Its refusal lists the choices. */
    g_autofree char *chosen =
        grant_default_repo(repos->config, context_grantee(context), context_channel(context), error);
    return or_null(chosen && fail(error, ERROR_REPO_NOT_CHOSEN, "no repository is open in this thread"));
}

static bool move_to_branch(Repos *repos, const Context *context, Checkout *checkout, const char *branch, GError **error)
{
    char *name = g_strdup(branch);
    g_free(checkout->branch);
    checkout->branch = name;
    return checkout_set_branch(repos->store, context->workspace->id, checkout->grant->name, checkout->base, name,
                               error);
}

/* A forge makes the first branch of an empty repository its default, and that puts it out of reach. */
static bool leave_default_branch(Context *context, const Source *source, Checkout *checkout, GString *out,
                                 GError **error)
{
    if (!g_str_equal(checkout->branch, source->default_branch))
        return true;
    g_autofree char *branch = checkout_new_branch(context, source);
    g_string_append_printf(out, "`%s` has become the default branch, so the work goes on in a new one.\n",
                           checkout->branch);
    g_free(checkout->base);
    checkout->base = g_strdup(source->default_branch);
    return move_to_branch(source->repos, context, checkout, branch, error);
}

/* Or one that is taken out of git later would be added again. */
static bool forget_committed(Store *store, const Context *context, GStrv written, const char *positions, GError **error)
{
    g_auto(GStrv) numbers = g_strsplit(positions ?: "", " ", -1);
    json_auto_t *paths = json_array();
    guint count = g_strv_length(written);
    guint64 position = 0;
    for (char **number = numbers; count > 0 && *number; number++)
        if (g_ascii_string_to_unsigned(*number, 10, 0, count - 1, &position, NULL))
            json_array_append_new(paths, json_string(written[position]));
    return written_files_forget(store, context->thread->id, paths, error);
}

static ScriptResult *run_push_script(Context *context, Source *source, const Checkout *checkout, const char *message,
                                     CommitPolicy policy, GString *out, GError **error)
{
    Store *store = source->repos->store;
    g_autoptr(Branch) row = NULL;
    g_auto(GStrv) written = written_files_list(store, context->thread->id, error);
    if (!written || !push_settled_branch(source, context->thread->id, checkout->branch, &row, context->wait, error))
        return NULL;
    const char *last_pushed = row ? row->pushed : NULL;
    g_autofree char *text = checkout_commit_message(context, message);
    bool is_in_use = last_pushed || (row && row->is_continued);
    /* The gate would refuse it for good. A restore leaves this, if the first push came after the backup. */
    bool is_taken = source_tip(source, checkout->branch) && !is_in_use;
    g_autofree char *instead = is_taken ? checkout_new_branch(context, source)
                                        : branch_rename_for_prefix(context, source, checkout->branch, is_in_use);
    g_autofree char *prefix = setting_text(source->repos->config, SETTING_branch_prefix);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, checkout->branch, checkout->base, source->default_branch, last_pushed ?: "",
                            policy == COMMIT_ALWAYS ? "always" : "if-empty", instead ?: "", row ? row->seen_tips : "",
                            prefix, NULL);
    g_strv_builder_addv(builder, (const char **)written);
    g_auto(GStrv) args = g_strv_builder_end(builder);
    Script script = {
        "push.sh",           (const char *const *)args,
        checkout->directory, checkout->env,
        .input = text,       .parts = (const char *[]){"generated.sh", "stage.sh", "join.sh", "sign.sh", NULL},
        .said = out};
    g_autoptr(ScriptResult) result = strangers_run_push(source->repos, context, &script, error);
    return result && forget_committed(store, context, written, result->committed, error) ? g_steal_pointer(&result)
                                                                                         : NULL;
}

/* `reported` is the commit that git says it pushed. */
static bool confirm_push(Context *context, Source *source, const char *branch, const char *reported, GString *out,
                         GError **error)
{
    g_autofree char *tip_before = g_strdup(source_tip(source, branch));
    g_autoptr(Branch) row = NULL;
    if (!push_settled_branch(source, context->thread->id, branch, &row, context->wait, error))
        return false;
    const char *commit = row ? row->pushed : NULL;
    if (!commit && row && row->is_continued)
        commit = tip_before;
    if (!commit || row->thread != context->thread->id)
        return fail(error, ERROR_FAILED, "git reported a push, but none has passed the gate; check `git remote -v`");
    if (g_strcmp0(commit, reported) != 0 || g_strcmp0(commit, tip_before) == 0)
        g_string_append_printf(out, "Nothing new to push: `%s` of %s is up to date.\n", branch, source->grant->name);
    else
        g_string_append_printf(out, "Pushed `%.12s` to `%s` of %s.\n", commit, branch, source->grant->name);
    return true;
}

static Source *begin_push(Repos *repos, Context *context, Checkout *checkout, GError **error)
{
    if (checkout->cannot_push)
        return or_null(fail_take(error, &checkout->cannot_push));
    g_autoptr(Source) source = open_for_writing(repos, context, checkout, error);
    bool is_ready = source && source_refresh_again(source, 0, context->wait, error) &&
                    access_check_same_repo(source, context->thread, context->wait, error);
    return is_ready ? g_steal_pointer(&source) : NULL;
}

bool checkout_push(Repos *repos, Context *context, Checkout *checkout, const char *message, CommitPolicy policy,
                   GString *out, GError **error)
{
    if (message && strlen(message) > MAX_MESSAGE)
        return fail(error, ERROR_TOO_LARGE, "a commit message may have at most %d bytes", MAX_MESSAGE);
    g_autoptr(Source) source = begin_push(repos, context, checkout, error);
    if (!source || !leave_default_branch(context, source, checkout, out, error))
        return false;
    g_autoptr(ScriptResult) result = run_push_script(context, source, checkout, message, policy, out, error);
    if (!result)
        return false;
    const char *branch = result->branch ?: "";
    return confirm_push(context, source, branch, result->commit, out, error) &&
           (g_str_equal(branch, checkout->branch) || move_to_branch(repos, context, checkout, branch, error));
}

bool checkout_push_approved(Repos *repos, Context *context, Checkout *checkout, const WorkflowApproval *approval,
                            GString *out, GError **error)
{
    const char *branch = approval->branch ?: checkout->branch;
    g_autoptr(Source) source = begin_push(repos, context, checkout, error);
    bool is_there = false;
    if (!source || !approval_find_pushed(source, context, approval, branch, &is_there, out, error) || is_there)
        return is_there;
    const char *args[] = {branch, approval->id, source_tip(source, branch) ?: "", approval->replaces ?: "", NULL};
    Script script = {"push_approved.sh", args, checkout->directory, checkout->env, .said = out};
    g_autoptr(ScriptResult) result = strangers_run_push(repos, context, &script, error);
    return result && confirm_push(context, source, branch, approval->id, out, error);
}

static bool check_pull(const Source *source, const ForgePull *pull, GError **error)
{
    if (!source->forge)
        return fail(error, ERROR_NOT_CONFIGURED,
                    "%s is granted by its URL, so it has no forge to open a pull request on" NEXT_STEP
                    "Review the pushed branch %s with git, or have an admin grant it without --url.",
                    source->grant->name, pull->head);
    if (g_str_equal(pull->head, source->default_branch) || !source_tip(source, source->default_branch)) {
        return fail(error, ERROR_INVALID,
                    "%s was empty, so there is no other branch to aim a pull request at" NEXT_STEP
                    "Review the pushed branch %s itself.",
                    source->grant->name, pull->head);
    }
    if (source_tip(source, pull->base))
        return true;
    return fail(error, ERROR_NOT_FOUND, "%s has no branch named '%.200s'" NEXT_STEP "Give another base, such as %s.",
                source->grant->name, pull->base, source->default_branch);
}

ForgeOpenedPull *repos_open_pull(Repos *repos, Context *context, const char *repo, const ForgePull *pull,
                                 GError **error)
{
    g_autoptr(Source) source = source_open(repos, context_grantee(context), repo, true, context->wait, error);
    if (!source || !source_verify(source, context->wait, error) ||
        !source_refresh_again(source, 0, context->wait, error) || !check_pull(source, pull, error))
        return NULL;
    g_autofree char *title = secret_mask(pull->title);
    g_autofree char *body = secret_mask(pull->body);
    ForgePull masked = {.head = pull->head, .base = pull->base, .title = title, .body = body};
    g_autoptr(ForgeOpenedPull) opened =
        forge_open_pull(source->forge, source_present_name(source), &masked, context->wait, error);
    if (!opened || !branch_set_pull(repos->store, context->thread->id, source->mirror, pull->head, opened->number,
                                    opened->url, error))
        return NULL;
    json_auto_t *detail = json_pack("{s:I, s:s, s:b, s:b}", "number", (json_int_t)opened->number, "url", opened->url,
                                    "draft", opened->draft, "existed", opened->existed);
    if (!opened->existed)
        history_record(repos->store, &(HistoryEntry){context->thread->id, context->principal.id, "git.pull_request",
                                                     opened->url, .detail = detail});
    return g_steal_pointer(&opened);
}
