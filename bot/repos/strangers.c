#include "bot/repos/strangers.h"

#include "base/mask.h"
#include "bot/repos/coding.h"
#include "bot/repos/saved_work.h"
#include "bot/store/checkouts.h"
#include "bot/store/history.h"
#include "bot/store/written_files.h"

static bool check_checkout(Repos *repos, Context *context, const char *repo, GError **error)
{
    g_autoptr(Checkout) checkout = checkout_enter(repos, context, repo, error);
    g_auto(GStrv) written = checkout ? written_files_list(repos->store, context->thread->id, error) : NULL;
    if (!written)
        return false;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, repo);
    g_strv_builder_addv(builder, (const char **)written);
    g_auto(GStrv) args = g_strv_builder_end(builder);
    Script script = {"has_work.sh", (const char *const *)args, checkout->directory,
                     .parts = (const char *[]){"generated.sh", "stage.sh", NULL}};
    g_autoptr(ScriptResult) result = script_run(repos, context->workspace, &script, context->wait, error);
    return result != NULL;
}

static bool check_no_work(Repos *repos, Context *context, GError **error)
{
    if (!saved_disk_is_dirty(repos, context->workspace) && !saved_exists(repos, context->workspace))
        return true;
    g_autoptr(GPtrArray) rows =
        coding_admit(repos, context, error) ? checkout_rows(repos->store, context->workspace->id, error) : NULL;
    for (guint i = 0; rows && i < rows->len; i++)
        if (!check_checkout(repos, context, ((const CheckoutRow *)rows->pdata[i])->repo, error))
            return false;
    return rows != NULL;
}

typedef struct {
    Repos *repos;
    Context *context;
} Replacing;

/* What commands and set-up have left lying about may hold a variable or a private package. */
static bool set_leftovers_aside(void *data, GError **error)
{
    const Replacing *replacing = data;
    return saved_set_aside(replacing->repos, replacing->context, error);
}

bool strangers_admit(Repos *repos, Context *context, GError **error)
{
    bool is_admitted = false;
    if (!workspace_ref_has_strangers_code(repos->store, context->workspace->id, &is_admitted, error))
        return false;
    if (is_admitted)
        return true;
    if (!check_no_work(repos, context, error) ||
        !workspace_renew_for_stranger(repos->workspaces, context->workspace, set_leftovers_aside,
                                      &(Replacing){repos, context}, context->wait, error))
        return false;
    history_record(repos->store, &(HistoryEntry){context->thread->id, context->principal.id, "workspace.stranger",
                                                 .subject = "disk"});
    context_notice(context, "This is a stranger's code, so from now on this thread runs everything without the "
                            "repositories' variables and private registries.");
    return true;
}

bool strangers_withhold(Repos *repos, const WorkspaceRef *workspace, Grant *grant, GError **error)
{
    bool withholds = json_object_size(grant->variables) > 0;
    if (withholds && !workspace_ref_has_strangers_code(repos->store, workspace->id, &withholds, error))
        return false;
    if (!withholds)
        return true;
    /* An admin's command may spell a value out. */
    json_t *recipe = json_deep_copy(grant->recipe), *command = NULL;
    const char *step = NULL;
    json_object_foreach (recipe, step, command) {
        g_autofree char *masked = mask_variables(grant->variables, json_string_value(command) ?: "");
        json_string_set(command, masked);
    }
    json_decref(grant->recipe);
    json_decref(grant->variables);
    grant->recipe = recipe;
    grant->variables = json_object();
    return true;
}

ScriptResult *strangers_run_push(Repos *repos, const Context *context, const Script *script, GError **error)
{
    const char *name = context->workspace->name;
    {
        HOLD(&repos->lock);
        g_queue_push_tail(&repos->pushing, (char *)name);
    }
    ScriptResult *result = script_run(repos, context->workspace, script, context->wait, error);
    HOLD(&repos->lock);
    g_queue_remove(&repos->pushing, name);
    return result;
}

/* Or an install script could put itself on a branch, where the repository's CI would run it with secrets. */
static bool check_push(Repos *repos, const WorkspaceRef *workspace, GError **error)
{
    HOLD(&repos->lock);
    return g_queue_find_custom(&repos->pushing, workspace->name, (GCompareFunc)g_strcmp0) ||
           fail(error, ERROR_BRANCH_NOT_ALLOWED,
                "this workspace runs a stranger's code, so git cannot push from it by itself" NEXT_STEP
                "Use the `push` tool, or `!push`.");
}

static bool check_fetch(Source *source, const WorkspaceRef *workspace, Wait wait, GError **error)
{
    g_autoptr(CheckoutRow) row = NULL;
    if (!checkout_row_find(source->repos->store, workspace->id, source->grant->name, &row, error) || row)
        return row != NULL;
    return source_verify(source, wait, error) &&
           (source->is_public ||
            fail(error, ERROR_PERMISSION_DENIED,
                 "%s is private, and this workspace runs a stranger's code" NEXT_STEP
                 "Read the change without running it, or have someone who may write push it to a branch.",
                 source->grant->name));
}

bool strangers_check_git(Source *source, const WorkspaceRef *workspace, bool is_push, Wait wait, GError **error)
{
    bool is_limited = false;
    return workspace_ref_has_strangers_code(source->repos->store, workspace->id, &is_limited, error) &&
           (!is_limited ||
            (check_fetch(source, workspace, wait, error) && (!is_push || check_push(source->repos, workspace, error))));
}
