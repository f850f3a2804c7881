#include "bot/review/pulls/followed.h"

#include <inttypes.h>

#include "bot/policy/authorize.h"
#include "bot/review/receipts/receipts.h"
#include "bot/store/history.h"

static bool open_source(Followed *pull, GError **error)
{
    const char *repo = json_get_text(pull->row, "repo", "");
    pull->source = source_open(pull->pulls->repos, pull->thread->agent, repo, false, pull->wait, error);
    if (!pull->source || !source_confirm_grant(pull->source, pull->wait, error))
        return false;
    pull->item = (ForgeItem){pull->source->forge, pull->source->forge_repo, json_get_int(pull->row, "number", 0)};
    return g_str_equal(pull->source->mirror, json_get_text(pull->row, "mirror", "")) ||
           fail(error, ERROR_REPO_NOT_GRANTED, "%s is now granted as another repository than the pull request's", repo);
}

Followed *followed_open(Pulls *pulls, int64_t id, Wait wait, GError **error)
{
    g_autoptr(Followed) pull = g_new(Followed, 1);
    g_autofree char *name = g_strdup_printf("pull %" PRId64, id);
    *pull = (Followed){
        .pulls = pulls, .id = id, .wait = wait, .lock = keyed_lock_acquire(pulls->repos->locks, name, wait, error)};
    pull->row = pull->lock ? store_row(pulls->store, error, "SELECT * FROM pulls WHERE id = ?", sql_int(id)) : NULL;
    pull->thread = pull->row ? thread_get(pulls->store, json_get_int(pull->row, "thread", 0), error) : NULL;
    if (!pull->thread || !open_source(pull, error))
        return NULL;
    pull->link = g_strdup_printf("[%s#%" PRId64 "](%s)", json_get_text(pull->row, "repo", ""), pull->item.number,
                                 json_get_text(pull->row, "url", ""));
    return g_steal_pointer(&pull);
}

void followed_free(Followed *pull)
{
    if (!pull)
        return;
    g_clear_pointer(&pull->lock, keyed_lock_release);
    g_clear_pointer(&pull->thread, row_free);
    source_free(pull->source);
    json_decref(pull->row);
    json_decref(pull->remote);
    g_free(pull->link);
    g_free(pull);
}

bool followed_is_open(const Followed *pull)
{
    return g_str_equal(json_get_text(pull->row, "state", ""), "open");
}

bool followed_check_writable(const Followed *pull, GError **error)
{
    g_autoptr(Grant) grant =
        authorize_repo(pull->pulls->config, pull->thread->agent, pull->source->grant->name, true, error);
    return grant != NULL;
}

bool followed_post(const Followed *pull, Post post, GError **error)
{
    g_autofree char *key = g_strdup_printf("pull-%" PRId64 "-%s", pull->id, post.key);
    post.key = key;
    return post_add(pull->pulls->conversations, pull->thread, &post, error);
}

/* A push can arrive between a merge and the poll that learns of it. Empty if none did. */
static char *describe_late_push(const Followed *pull, GError **error)
{
    json_auto_t *late = store_row(pull->pulls->store, error,
                                  "SELECT pushed, branch FROM pulls JOIN branches USING (thread, mirror, branch)"
                                  " JOIN pushed_commits AS own USING (thread, mirror)"
                                  " WHERE pulls.id = ? AND state = 'merged' AND own.id = head AND head != pushed",
                                  sql_int(pull->id));
    if (!json_is_object(late))
        return late ? g_strdup("") : NULL;
    return g_strdup_printf(" The merge lacks my later push, `%.12s` on `%s`.", json_get_text(late, "pushed", ""),
                           json_get_text(late, "branch", ""));
}

static bool announce_end(const Followed *pull, const char *state, GError **error)
{
    const char *how = g_str_equal(state, "merged") ? "merged" : "closed without being merged";
    g_autofree char *late = describe_late_push(pull, error);
    if (!late)
        return false;
    g_autofree char *text =
        g_strdup_printf("%s was %s.%s A later change here starts a new branch.", pull->link, how, late);
    g_autofree char *action = g_strconcat("pull.", state, NULL);
    history_record(pull->pulls->store, &(HistoryEntry){.thread = pull->thread->id,
                                                       .actor = "thimble",
                                                       .action = action,
                                                       .subject = json_get_text(pull->row, "url", "")});
    return followed_post(pull, (Post){.key = "end", .text = text}, error) &&
           thread_note(pull->pulls->store, pull->thread->id, text, error);
}

static bool record_changes(Followed *pull, GError **error)
{
    const char *state = json_get_text(pull->remote, "state", "");
    const char *commit = json_get_text(pull->remote, "commit", "");
    const char *base = json_get_text(pull->remote, "base", "");
    bool ended = !g_str_equal(state, "open");
    if (!ended && g_str_equal(commit, json_get_text(pull->row, "head", "")) &&
        g_str_equal(base, json_get_text(pull->row, "base", "")))
        return true;
    g_autoptr(Transaction) transaction = store_begin(pull->pulls->store, error);
    json_t *row =
        !transaction
            ? NULL
            : store_row(pull->pulls->store, error,
                        "UPDATE pulls SET state = ?, head = ?, base = ?, active_ms = ?, failing_ms = NULL"
                        " WHERE id = ? RETURNING *",
                        sql_text(state), sql_text(commit), sql_text(base), sql_int(now_ms()), sql_int(pull->id));
    if (!row)
        return false;
    json_object_update_new(pull->row, row);
    return (!ended || announce_end(pull, state, error)) && store_commit(transaction, error);
}

/* A forge's pull request can lag behind its branch, so until it has shown the last push, an earlier one proves nothing.
 */
static bool tell_receipts(const Followed *pull, int64_t asked_ms, GError **error)
{
    const char *commit = json_get_text(pull->remote, "commit", "");
    json_auto_t *lag = store_row(pull->pulls->store, error,
                                 "SELECT 1 FROM pulls JOIN branches USING (thread, mirror, branch)"
                                 " JOIN pushed_commits AS own USING (thread, mirror)"
                                 " WHERE pulls.id = ? AND own.id = ? AND head IS NOT pushed",
                                 sql_int(pull->id), sql_text(commit));
    if (!json_is_null(lag) || !*commit)
        return lag != NULL;
    return receipts_note_tip(pull->pulls->receipts, pull->source->mirror, json_get_text(pull->row, "branch", ""),
                             commit, asked_ms, error);
}

bool followed_fetch(Followed *pull, GError **error)
{
    if (pull->remote)
        return true;
    int64_t asked_ms = now_ms();
    pull->remote = forge_pull(pull->item, pull->wait, error);
    if (!pull->remote)
        return false;
    pull->item.repo.name = json_get_text(pull->remote, "repo", "");
    return !followed_is_open(pull) || (tell_receipts(pull, asked_ms, error) && record_changes(pull, error));
}
