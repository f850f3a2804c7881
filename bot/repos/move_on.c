#include "bot/repos/move_on.h"

#include "bot/repos/script.h"
#include "bot/repos/working_copy.h"

static bool move_working_copy(Repos *repos, Context *context, const json_t *row, const json_t *ended, const char *base,
                              const char *branch, GError **error)
{
    g_autofree char *directory = g_build_filename(WORKSPACE_ROOT, json_get_text(row, "folder", ""), NULL);
    const char *args[] = {base, branch, json_get_text(ended, "head", ""), json_get_text(ended, "pushed", ""), NULL};
    Script script = {"move_on.sh", args, .directory = directory};
    json_auto_t *result = script_run(repos, context->workspace, &script, context->wait, error);
    script_notices(result, context);
    return result != NULL;
}

bool move_on_if_ended(Context *context, Source *source, json_t *row, bool on_disk, GError **error)
{
    json_auto_t *last = store_row(source->repos->store, error,
                                  "SELECT state, head, pushed FROM pulls JOIN branches USING (mirror, branch)"
                                  " WHERE mirror = ? AND branch = ? ORDER BY id DESC",
                                  sql_text(source->mirror), sql_text(json_get_text(row, "branch", "")));
    if (g_str_equal(json_get_text(last, "state", "open"), "open"))
        return last != NULL;
    if (!source_refresh(source, 0, context->wait, error))
        return false;
    const char *base = json_get_text(row, "base", "");
    if (!source_tip(source, base))
        base = source->default_branch;
    g_autofree char *branch = working_copy_new_branch(context, source);
    context_notice(context, "The pull request of `%s` was %s, so the work goes on in `%s`, from the latest `%s`.",
                   json_get_text(row, "branch", ""), json_get_text(last, "state", ""), branch, base);
    if (on_disk && !move_working_copy(source->repos, context, row, last, base, branch, error))
        return false;
    json_t *moved =
        store_row(source->repos->store, error,
                  "UPDATE checkouts SET state = 'new', base = ?, branch = ? WHERE workspace = ? AND repo = ?"
                  " RETURNING *",
                  sql_text(base), sql_text(branch), sql_int(context->workspace->id), sql_text(source->grant->name));
    return moved && json_object_update_new(row, moved) == 0;
}
