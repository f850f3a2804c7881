#include "bot/repos/strangers.h"

#include "base/mask.h"
#include "bot/repos/coding.h"
#include "bot/repos/saved_work.h"
#include "bot/repos/script.h"
#include "bot/store/checkouts.h"
#include "bot/store/history.h"
#include "bot/store/written_files.h"
#include "bot/workspaces/guest.h"

#define WHY "a stranger's code needs a new workspace"
#define PUSH_FIRST "Push or discard that work first, or ask in a new thread. Nothing was changed."

static bool check_checkout(Repos *repos, Context *context, const char *repo, GError **error)
{
    g_autoptr(Checkout) checkout = checkout_enter(repos, context, repo, error);
    if (!checkout)
        return false;
    Script script = {"has_work.sh", (const char *[]){repo, WHY, PUSH_FIRST, NULL}, checkout->directory,
                     .parts = (const char *[]){"generated.sh", "stage.sh", NULL}};
    g_autoptr(ScriptResult) result = script_run(repos, context->workspace, &script, context->wait, error);
    return result != NULL;
}

/* A new file of the file tools is work too, though git does not track it yet. */
static bool check_written(Repos *repos, const Context *context, GError **error)
{
    g_auto(GStrv) written = written_files_list(repos->store, context->thread->id, error);
    json_auto_t *paths = json_array();
    for (char **path = written; path && *path; path++)
        if (g_str_has_prefix(*path, WORKSPACE_ROOT "/"))
            json_array_append_new(paths, json_text(*path));
    if (json_array_size(paths) == 0)
        return written != NULL;
    json_auto_t *missing = guest_missing(repos->workspaces, context->workspace, paths, context->wait, error);
    for (size_t i = 0; missing && i < json_array_size(paths); i++) {
        const char *path = json_string_value(json_array_get(paths, i));
        if (!json_array_has_text(missing, path))
            return fail(error, ERROR_CONFLICT, WHY ", and %.300s is not pushed" NEXT_STEP PUSH_FIRST, path);
    }
    return missing != NULL;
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
    return rows && (rows->len == 0 || check_written(repos, context, error));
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

bool strangers_check_fetch(Source *source, const WorkspaceRef *workspace, Wait wait, GError **error)
{
    Store *store = source->repos->store;
    bool is_limited = false;
    g_autoptr(CheckoutRow) row = NULL;
    if (!workspace_ref_has_strangers_code(store, workspace->id, &is_limited, error) ||
        (is_limited && !checkout_row_find(store, workspace->id, source->grant->name, &row, error)))
        return false;
    return !is_limited || row ||
           (source_verify(source, wait, error) &&
            (source->is_public ||
             fail(error, ERROR_PERMISSION_DENIED,
                  "%s is private, and this workspace runs a stranger's code" NEXT_STEP
                  "Read the change without running it, or have someone who may write push it to a branch.",
                  source->grant->name)));
}
