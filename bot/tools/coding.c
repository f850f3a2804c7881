#include "bot/tools/coding.h"

#include "base/error.h"
#include "base/json.h"
#include "bot/config/access.h"
#include "bot/config/budgets.h"
#include "bot/repos/draft.h"
#include "bot/store/store.h"

bool coding_check_grants(Tools *tools, const WorkspaceRef *workspace, GError **error)
{
    json_auto_t *repos =
        store_rows(tools->store, error, "SELECT repo FROM checkouts WHERE workspace = ?", sql_int(workspace->id));
    for (size_t i = 0; i < json_array_size(repos); i++) {
        const char *repo = json_get_text(json_array_get(repos, i), "repo", "");
        g_autoptr(Grant) grant = grant_find(tools->config, workspace->agent, repo, false, NULL);
        if (grant)
            continue;
        return fail(error, ERROR_REPO_NOT_GRANTED,
                    "this thread's workspace holds %s, which is no longer granted" NEXT_STEP
                    "Start a new thread, or ask an admin to grant it again. Its files are kept.",
                    repo);
    }
    return repos != NULL;
}

static bool check_all_but_the_cap(Tools *tools, const Turn *turn, GError **error)
{
    if (!access_check(tools->config, turn->requester.id, PERMISSION_RUN_CODE, error) ||
        !coding_check_grants(tools, &turn->thread->workspace, error) ||
        !coding_check_on(tools->repos, turn->wait, error) || !draft_check_none(tools->repos, turn->thread, error))
        return false;
    if (!turn->thread->coding)
        return fail(error, ERROR_SANDBOX_OFF,
                    "this thread began before the coding sandbox was switched on" NEXT_STEP "Start a new thread.");
    return budget_check(tools->config, BUDGET_CODE, error);
}

bool coding_admit(Tools *tools, const Turn *turn, GError **error)
{
    return check_all_but_the_cap(tools, turn, error) &&
           budget_reserve_session(tools->config, turn->thread->id, now_ms(), error);
}

bool coding_preview(Tools *tools, const Turn *turn, GError **error)
{
    /* Never committed, so the session is given back. */
    g_autoptr(Transaction) trial = check_all_but_the_cap(tools, turn, error) ? store_begin(tools->store, error) : NULL;
    return trial && budget_reserve_session(tools->config, turn->thread->id, now_ms(), error);
}
