#include "bot/tools/coding.h"

#include "base/error.h"
#include "base/json.h"
#include "bot/config/access.h"
#include "bot/config/budgets.h"
#include "bot/repos/draft.h"
#include "bot/store/store.h"

bool coding_check_grants(Bot *bot, const Thread *thread, GError **error)
{
    json_auto_t *repos = repos_of_thread(bot, thread, error);
    for (size_t i = 0; i < json_array_size(repos); i++) {
        const char *repo = json_get_text(json_array_get(repos, i), "repo", "");
        g_autoptr(Grant) grant = grant_find(bot, thread->agent, repo, false, NULL);
        if (grant)
            continue;
        return fail(error, ERROR_REPO_NOT_GRANTED,
                    "this thread's workspace holds %s, which is no longer granted" NEXT_STEP
                    "Start a new thread, or ask an admin to grant it again. Its files are kept.",
                    repo);
    }
    return repos != NULL;
}

static bool check_all_but_the_cap(const Turn *turn, GError **error)
{
    Bot *bot = turn->bot;
    if (!access_check(bot, turn->requester.id, PERMISSION_RUN_CODE, error) ||
        !coding_check_grants(bot, turn->thread, error) || !coding_check_on(bot, turn->wait, error) ||
        !draft_check_none(bot, turn->thread, error))
        return false;
    if (!turn->thread->coding)
        return fail(error, ERROR_SANDBOX_OFF,
                    "this thread began before the coding sandbox was switched on" NEXT_STEP "Start a new thread.");
    return budget_check(bot, BUDGET_CODE, error);
}

bool coding_admit(const Turn *turn, GError **error)
{
    return check_all_but_the_cap(turn, error) && budget_reserve_session(turn->bot, turn->thread->id, now_ms(), error);
}

bool coding_preview(const Turn *turn, GError **error)
{
    /* Never committed, so the session is given back. */
    g_autoptr(Transaction) trial = check_all_but_the_cap(turn, error) ? store_begin(turn->bot->store, error) : NULL;
    return trial && budget_reserve_session(turn->bot, turn->thread->id, now_ms(), error);
}
