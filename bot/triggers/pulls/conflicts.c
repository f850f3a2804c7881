#include "bot/triggers/pulls/conflicts.h"

#include <inttypes.h>

#include "base/dialect.h"
#include "bot/repos/access.h"
#include "bot/store/history.h"
#include "bot/store/messages.h"
#include "git/repo/members.h"

/* Events of the pull request. The first two alternate, and are numbered. */
#define BEGAN "conflict-began "
#define ENDED "conflict-ended "
#define TRIED "merge-tried "

enum { MAX_NAME = 200, MAX_PATHS_SHOWN = 5 };

static unsigned count_events(char *const *events, const char *prefix)
{
    unsigned count = 0;
    for (char *const *event = events; *event; event++)
        count += g_str_has_prefix(*event, prefix);
    return count;
}

/* The files that conflict, by a merge in the mirror. */
static json_t *try_merge(const LockedPull *pull, GError **error)
{
    Source *source = pull->source;
    if (!source_refresh_again(source, 0, pull->wait, error))
        return NULL;
    json_auto_t *args = json_pack("{s:s, s:s}", "ours", pull->remote->commit, "theirs",
                                  source_tip(source, pull->remote->base) ?: pull->remote->base_commit);
    json_auto_t *answer = source_run(source, (RepoJob){.op = "conflicts", .args = args}, pull->wait, error);
    json_t *paths = NULL;
    return answer && members_parse(answer, MEMBERS({"paths", .array = &paths}), error) ? json_incref(paths) : NULL;
}

static char *describe(const LockedPull *pull, const json_t *paths)
{
    g_autofree char *base = post_format_code(pull->remote->base, MAX_NAME);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s now conflicts with %s", pull->link, base);
    for (size_t i = 0; i < MIN(json_array_size(paths), MAX_PATHS_SHOWN); i++) {
        g_autofree char *path = post_format_code(json_string_value(json_array_get(paths, i)) ?: "?", MAX_NAME);
        g_string_append_printf(text, "%s%s", i ? ", " : " in ", path);
    }
    g_string_append(text, json_array_size(paths) > MAX_PATHS_SHOWN ? " and more files." : ".");
    return g_string_free(text, FALSE);
}

static bool announce(const LockedPull *pull, const char *key, const json_t *paths, GError **error)
{
    Store *store = pull->pulls->store;
    const Pull *row = pull->row;
    g_autofree char *fact = describe(pull, paths);
    g_autofree char *text = g_strconcat(fact, " Ask here to have it brought up to date.", NULL);
    g_autofree char *note = g_strconcat(fact,
                                        " To bring it up to date: run `git pull`, merge the base from `origin` into "
                                        "the branch, resolve the conflicts, test, and push.",
                                        NULL);
    json_auto_t *buttons = json_pack("[{s:s, s:o}]", "label", "Bring up to date", "command",
                                     json_sprintf("Bring %s%c%" PRId64 " up to date with its base branch.", row->repo,
                                                  dialect_pull_sign(), row->number));
    history_record(store, &(HistoryEntry){row->thread, THIMBLE, "pull.conflict", .subject = row->url});
    return locked_pull_post(pull, (Post){.key = key, .text = text, .buttons = buttons}, error) &&
           message_add_note(store, row->thread, note, error);
}

/* `tried` is the event of a trial merge, or NULL. */
static bool record(const LockedPull *pull, char *const *events, bool conflicts, const json_t *paths, const char *tried,
                   GError **error)
{
    Store *store = pull->pulls->store;
    unsigned ended = count_events(events, ENDED);
    g_autofree char *key = g_strdup_printf("%s%u", conflicts ? BEGAN : ENDED, ended);
    bool is_news = conflicts != (count_events(events, BEGAN) > ended);
    if (is_news && conflicts) {
        /* Nobody may have spoken in the channel for days, and the post names files. */
        g_auto(Access) access = access_find(pull->pulls->repos, pull->thread, 0, pull->wait);
        if (access.refusal)
            return fail_take(error, &access.refusal);
    }
    g_autoptr(Transaction) transaction = store_begin(store, error);
    return transaction && (!tried || pull_event_add(store, pull->row->id, tried, error)) &&
           (!is_news ||
            (pull_event_add(store, pull->row->id, key, error) && (!conflicts || announce(pull, key, paths, error)))) &&
           store_commit(transaction, error);
}

bool conflicts_report(const LockedPull *pull, GError **error)
{
    const ForgePullRequest *remote = pull->remote;
    g_auto(GStrv) events = pull_events(pull->pulls->store, pull->row->id, error);
    if (!events)
        return false;
    bool is_known = count_events(events, BEGAN) > count_events(events, ENDED);
    if (remote->merge == FORGE_MERGE_PENDING || remote->merge == (is_known ? FORGE_MERGE_CONFLICTS : FORGE_MERGE_CLEAN))
        return true;
    if (remote->merge != FORGE_MERGE_UNTOLD) {
        /* The forge's word is enough, so the files are named only if they can be found. */
        bool conflicts = remote->merge == FORGE_MERGE_CONFLICTS;
        json_auto_t *paths = conflicts ? try_merge(pull, NULL) : NULL;
        return record(pull, events, conflicts, paths, NULL, error);
    }
    g_autofree char *tried = g_strconcat(TRIED, remote->commit, " ", remote->base_commit, NULL);
    if (g_strv_contains((const char *const *)events, tried))
        return true;
    json_auto_t *paths = try_merge(pull, error);
    return paths && record(pull, events, json_array_size(paths) > 0, paths, tried, error);
}
