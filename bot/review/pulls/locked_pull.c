#include "bot/review/pulls/locked_pull.h"

#include <inttypes.h>

#include "base/dialect.h"
#include "bot/policy/authorize.h"
#include "bot/repos/access.h"
#include "bot/store/history.h"
#include "bot/store/messages.h"

static bool open_source(LockedPull *pull, GError **error)
{
    const Pull *row = pull->row;
    pull->source = source_open(pull->pulls->repos, thread_grantee(pull->thread), row->repo, false, pull->wait, error);
    if (!pull->source)
        return false;
    pull->item = (ForgeItem){pull->source->forge, pull->source->forge_repo, row->number};
    return g_str_equal(pull->source->mirror, row->mirror) ||
           fail(error, ERROR_REPO_NOT_GRANTED, "%s is now granted as another repository than the pull request's",
                row->repo);
}

LockedPull *locked_pull_open(Pulls *pulls, int64_t id, Wait wait, GError **error)
{
    g_autoptr(LockedPull) pull = g_new(LockedPull, 1);
    *pull =
        (LockedPull){.pulls = pulls, .wait = wait, .lock = keyed_lock_acquire(pulls->locks, WORK_KEY(id), wait, error)};
    pull->row = pull->lock ? pull_get(pulls->store, id, error) : NULL;
    pull->thread = pull->row ? thread_get(pulls->store, pull->row->thread, error) : NULL;
    if (!pull->thread || !access_check(pulls->repos, pull->thread, wait, error) || !open_source(pull, error))
        return NULL;
    pull->link = g_strdup_printf("[%s%c%" PRId64 "](%s)", pull->row->repo, dialect_pull_sign(), pull->row->number,
                                 pull->row->url);
    return g_steal_pointer(&pull);
}

void locked_pull_free(LockedPull *pull)
{
    if (!pull)
        return;
    g_clear_pointer(&pull->lock, keyed_lock_release);
    row_free(pull->thread);
    row_free(pull->row);
    source_free(pull->source);
    forge_pull_request_free(pull->remote);
    g_free(pull->link);
    g_free(pull);
}

bool locked_pull_check_writable(const LockedPull *pull, GError **error)
{
    g_autoptr(Grant) grant =
        authorize_repo(pull->pulls->config, thread_grantee(pull->thread), pull->source->grant->name, true, error);
    return grant != NULL;
}

bool locked_pull_post(const LockedPull *pull, Post post, GError **error)
{
    g_autofree char *key = g_strdup_printf("pull-%" PRId64 "-%s", pull->row->id, post.key);
    post.key = key;
    return post_add(pull->pulls->conversations, pull->thread, &post, error);
}

/* A push can arrive between a merge and the poll that learns of it. Empty if none did. */
static char *describe_late_push(Store *store, const Pull *row, GError **error)
{
    bool late = row->state == PULL_MERGED && row->pushed && !g_str_equal(row->head, row->pushed);
    if (late && !pull_has_own_commit(store, row, row->head, &late, error))
        return NULL;
    return late ? g_strdup_printf(" The merge lacks my later push, `%.12s` on `%s`.", row->pushed, row->branch)
                : g_strdup("");
}

static bool announce_end(const LockedPull *pull, GError **error)
{
    Store *store = pull->pulls->store;
    const Pull *row = pull->row;
    g_autofree char *late = describe_late_push(store, row, error);
    if (!late)
        return false;
    g_autofree char *text = g_strdup_printf("%s was %s.%s A later change here starts a new branch.", pull->link,
                                            row->state == PULL_MERGED ? "merged" : "closed without being merged", late);
    g_autofree char *action = g_strconcat("pull.", pull_state_name(row->state), NULL);
    history_record(store, &(HistoryEntry){row->thread, THIMBLE, action, .subject = row->url});
    return locked_pull_post(pull, (Post){.key = "end", .text = text}, error) &&
           message_add_note(store, row->thread, text, error);
}

static bool record_changes(LockedPull *pull, GError **error)
{
    static const PullState states[] = {
        [FORGE_OPEN] = PULL_OPEN, [FORGE_MERGED] = PULL_MERGED, [FORGE_CLOSED] = PULL_CLOSED};
    Store *store = pull->pulls->store;
    const ForgePullRequest *remote = pull->remote;
    PullState state = states[remote->issue->state];
    if (state == PULL_OPEN && g_str_equal(remote->commit, pull->row->head ?: "") &&
        g_str_equal(remote->base, pull->row->base))
        return true;
    g_autoptr(Transaction) transaction = store_begin(store, error);
    if (!transaction || !pull_set_status(store, pull->row->id, state, remote->commit, remote->base, error))
        return false;
    Pull *row = pull_get(store, pull->row->id, error);
    if (!row)
        return false;
    row_free(pull->row);
    pull->row = row;
    return (state == PULL_OPEN || announce_end(pull, error)) && store_commit(transaction, error);
}

/* A pull request can lag behind its branch. Until it has shown the last push, an earlier push proves nothing. */
static bool tell_receipts(const LockedPull *pull, int64_t asked_ms, GError **error)
{
    const char *commit = pull->remote->commit;
    /* Read again, since a push may have arrived while the forge was asked. */
    g_autoptr(Pull) row = pull_get(pull->pulls->store, pull->row->id, error);
    bool lags = row && g_strcmp0(row->head, row->pushed) != 0;
    if (!row || (lags && !pull_has_own_commit(pull->pulls->store, row, commit, &lags, error)))
        return false;
    return lags || !*commit ||
           receipts_note_tip(pull->pulls->receipts, row->mirror, row->branch, commit, asked_ms, error);
}

bool locked_pull_fetch(LockedPull *pull, GError **error)
{
    if (pull->remote)
        return true;
    int64_t asked_ms = now_ms();
    g_autoptr(ForgePullRequest) remote = forge_pull(pull->item, pull->wait, error);
    /* The answer shows the repository's id and name. Only under another name may it have left the grant. */
    bool renamed = remote && g_ascii_strcasecmp(remote->repo, pull->source->grant->name) != 0;
    if (!remote || (renamed && !source_confirm_grant(pull->source, pull->wait, error)))
        return false;
    pull->remote = g_steal_pointer(&remote);
    pull->item.repo.name = pull->remote->repo;
    return pull->row->state != PULL_OPEN || (tell_receipts(pull, asked_ms, error) && record_changes(pull, error));
}
