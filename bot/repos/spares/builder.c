#include "bot/repos/spares/builder.h"

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/repos/repos.h"
#include "bot/repos/spares/state.h"
#include "bot/store/store.h"
#include "bot/workspaces/bases.h"

enum { MAX_SHOWN_OUTPUT = 2000, CLEAR_TIMEOUT_S = 600 };

void built_clear(Built *built)
{
    g_free(built->name);
    g_free(built->commit);
}

bool builder_clear(Spares *spares, GError **error)
{
    return workspaces_delete_owned_by(spares->workspaces, OWNER_BASE, wait_seconds(CLEAR_TIMEOUT_S, NULL), error);
}

static void show_step(void *data, const char *step, const char *detail G_GNUC_UNUSED)
{
    Spares *spares = data;
    HOLD(&spares->lock);
    g_strlcpy(spares->step, step, sizeof spares->step);
}

static bool check_set_up(Spares *spares, const Context *context, const Checkout *checkout, GError **error)
{
    if (!checkout->setup.failed)
        return true;
    g_autofree char *output = text_head_tail(checkout->setup.output, MAX_SHOWN_OUTPUT);
    g_autoptr(GPtrArray) blocked = workspace_take_blocked(spares->workspaces, context->workspace);
    const BlockedHost *first = blocked->len ? blocked->pdata[0] : NULL;
    return fail(error, ERROR_FAILED, "set-up failed%s%s:\n%s" NEXT_STEP "%s", first ? ", and could not reach " : "",
                first ? first->host : "", output,
                first ? error_next_step(first->refusal)
                      : "Mend the set-up, trying it with `!setup` in a thread. `thimble spares "
                        "rebuild` then tries again at once.");
}

static bool build(Spares *spares, Context *context, const char *repo, Built *built, GError **error)
{
    context_progress(context, context->step, NULL);
    g_autoptr(Checkout) checkout = checkout_enter(spares->repos, context, repo, error);
    if (!checkout || !check_set_up(spares, context, checkout, error) ||
        !(built->commit = checkout_unbind(spares->repos, context, checkout, error)))
        return false;
    built->name = text_random_hex(8);
    context_progress(context, "Saving", NULL);
    return base_seal(spares->workspaces, context->workspace, built->name, &built->size_mb, context->wait, error);
}

bool builder_run(Spares *spares, const char *host, const char *agent, const char *repo, Built *built, Wait wait,
                 GError **error)
{
    g_autoptr(WorkspaceRef) workspace =
        builder_clear(spares, error) ? workspace_ref_add(spares->store, OWNER_BASE, agent, error) : NULL;
    if (!workspace)
        return false;
    g_strlcpy(workspace->host, host, sizeof workspace->host);
    Context context = context_for_workspace(workspace, wait);
    context.step = "Preparing";
    context.direct = true;
    context.show_progress = show_step;
    context.progress_data = spares;
    bool done = build(spares, &context, repo, built, error);
    return builder_clear(spares, done ? error : NULL) && done;
}
