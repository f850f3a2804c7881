#include "bot/repos/access.h"

#include <string.h>

#include "bot/policy/authorize.h"
#include "bot/store/checkouts.h"
#include "bot/store/thread_reads.h"
#include "bot/store/turns.h"

void access_set_reader(Repos *repos, AudienceReader reader, void *data)
{
    repos->read_audience = reader;
    repos->read_audience_data = data;
}

void access_clear(Access *access)
{
    g_clear_error(&access->refusal);
}

Access access_find(Repos *repos, const Thread *thread, double max_age_s, Wait wait)
{
    Access access = {0};
    g_autoptr(Rules) rules = rules_get(repos->config);
    if (!thread || !g_str_equal(thread->surface, "slack") || !agent_has_access(rules_agent(rules, thread->agent)))
        return access;
    g_auto(Audience) audience = {0};
    repos->read_audience(repos->read_audience_data, thread, max_age_s, wait, &audience);
    PolicyRequest request = {ACTION_USE_GRANTS, .agent = thread->agent, .audience = &audience};
    if (policy_decide(rules, &request, &access.refusal))
        return access;
    access.unnamed = audience_is_unnamed(rules_agent(rules, thread->agent), &audience);
    access.uncertain = audience.problem != NULL;
    if (cancel_is_triggered(wait.cancel)) {
        g_clear_error(&access.refusal);
        wait_check(wait, &access.refusal);
    }
    return access;
}

bool access_check(Repos *repos, const Thread *thread, Wait wait, GError **error)
{
    g_auto(Access) access = access_find(repos, thread, AUDIENCE_KNOWN, wait);
    return !access.refusal || fail_take(error, &access.refusal);
}

bool access_check_push(Repos *repos, const Thread *thread, GError **error)
{
    g_auto(GStrv) people = turn_people_at_work(repos->store, thread->id, error);
    for (char **person = people; people && *person; person++)
        if (!authorize(repos->config, error, ACTION_PUSH, .principal = *person))
            return false;
    return people != NULL;
}

bool access_note_read(const Source *source, int64_t thread, GError **error)
{
    return !thread || thread_read_add(source->repos->store, thread, source->mirror, source->grant->name, error);
}

static bool is_public(Repos *repos, const Thread *thread, const ThreadRead *read, Wait wait)
{
    g_autoptr(Source) source = source_open(repos, thread_grantee(thread), read->repo, false, wait, NULL);
    return source && source_verify(source, wait, NULL) && source->is_public &&
           g_str_equal(source->mirror, read->mirror);
}

bool access_find_disclosure(Source *target, const Thread *thread, char **private_repo, Wait wait, GError **error)
{
    *private_repo = NULL;
    g_autoptr(GPtrArray) reads = thread_reads_list(target->repos->store, thread->id, error);
    for (guint i = 0; reads && i < reads->len && !*private_repo; i++) {
        const ThreadRead *read = reads->pdata[i];
        if (g_str_equal(read->mirror, target->mirror))
            continue;
        if (!source_verify(target, wait, error))
            return false;
        if (target->is_public && !is_public(target->repos, thread, read, wait))
            *private_repo = g_strdup(read->repo);
    }
    return reads != NULL;
}

bool access_has_moved_with_forge(const Source *source, const char *origin)
{
    const char *id = strrchr(source->mirror, '-');
    return source->forge && g_str_has_prefix(origin, "forge-") && g_str_has_suffix(origin, id);
}

static bool fail_other_repository(const Source *source, GError **error)
{
    return fail(error, ERROR_CONFLICT,
                "the name %s now stands for another repository than the one that this checkout came from" NEXT_STEP
                "The work is kept, and can be pushed once an admin grants the first address again. To work in the "
                "other repository, start a new thread.",
                source->grant->name);
}

/* The forge has moved if one at another address has the name, the id and the history. Small ids are common, so the
 * first two prove little. Where no commit was noted, access_check_new_history is all that looks at the third. */
static bool check_moved_with_forge(const Source *source, const Thread *thread, const char *origin, Wait wait,
                                   GError **error)
{
    bool has_moved = access_has_moved_with_forge(source, origin);
    const char *tip = source_tip(source, source->default_branch);
    g_autofree char *commit = NULL;
    if (!has_moved || !tip)
        return fail_other_repository(source, error);
    return checkout_origin_commit(source->repos->store, thread->workspace.id, source->grant->name, &commit, error) &&
           (!commit || source_contains(source, tip, commit, &has_moved, wait, error)) &&
           (has_moved || fail_other_repository(source, error));
}

bool access_check_same_repo(const Source *source, const Thread *thread, Wait wait, GError **error)
{
    g_autofree char *origin = NULL;
    if (!checkout_origin(source->repos->store, thread->workspace.id, source->grant->name, &origin, error))
        return false;
    /* A mirror's name ends with the repository's id, and what comes before stands for the forge. */
    size_t forge_length = (size_t)(strrchr(source->mirror, '-') - source->mirror);
    bool follows_name = source->forge && !source->grant->forge_id;
    g_autoptr(GPtrArray) reads = thread_reads_list(source->repos->store, thread->id, error);
    for (guint i = 0; reads && i < reads->len; i++) {
        const ThreadRead *read = reads->pdata[i];
        if (g_ascii_strcasecmp(read->repo, source->grant->name) == 0 && !source_is_mirror(source, read->mirror) &&
            (!origin || (follows_name && strncmp(read->mirror, source->mirror, forge_length) == 0)))
            return fail(error, ERROR_CONFLICT,
                        "the name %s has passed to another repository since this thread opened it" NEXT_STEP
                        "Open the first one by its new name and bring the work over, or start a new thread for the "
                        "second.",
                        source->grant->name);
    }
    return reads &&
           (!origin || source_is_mirror(source, origin) || check_moved_with_forge(source, thread, origin, wait, error));
}

bool access_check_new_history(const Source *source, const Thread *thread, GError **error)
{
    g_autofree char *origin = NULL;
    return checkout_origin(source->repos->store, thread->workspace.id, source->grant->name, &origin, error) &&
           (!origin || source_is_mirror(source, origin) || fail_other_repository(source, error));
}
