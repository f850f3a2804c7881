#include "git/repo/job/offers.h"

#include <string.h>

/* A server answers each offer as it reads it. These fit in a pipe, so it has read them all before it can block. */
enum { MAX_OFFERS = 1000, MAX_TRACED_TIPS = 32, MAX_DEPTH = 512 };

typedef enum { UNCHANGED, MOVED, DEFAULT_BRANCH } Rank;

typedef struct {
    char *name;
    git_oid target, commit;
    int64_t time;
    Rank rank;
    bool has_moved;
} Tip;

static void tip_clear(void *tip)
{
    g_free(((Tip *)tip)->name);
}

/* Tells a damaged object from one that is no commit, or that libgit2 cannot parse. */
static bool can_read(git_repository *mirror, const git_oid *id)
{
    g_autoptr(git_odb) objects = NULL;
    git_odb_object *object = NULL;
    bool found = git_repository_odb(&objects, mirror) == 0 && git_odb_read(&object, objects, id) == 0;
    git_odb_object_free(object);
    return found;
}

static int add_tip(git_reference *taken, void *tips)
{
    g_autoptr(git_reference) ref = taken;
    g_autoptr(git_object) commit = NULL;
    const git_oid *target = git_reference_target(ref);
    job_heartbeat();
    if (!target)
        return 0;
    if (git_reference_peel(&commit, ref, GIT_OBJECT_COMMIT) < 0)
        return can_read(git_reference_owner(ref), target) ? 0 : GIT_EUSER;
    Tip tip = {g_strdup(git_reference_name(ref)), *target, *git_object_id(commit),
               .time = git_commit_time((git_commit *)commit)};
    g_array_append_val(tips, tip);
    return 0;
}

GArray *offers_read_tips(git_repository *mirror)
{
    g_autoptr(GArray) tips = g_array_new(FALSE, FALSE, sizeof(Tip));
    g_array_set_clear_func(tips, tip_clear);
    return git_reference_foreach(mirror, add_tip, tips) == 0 ? g_steal_pointer(&tips) : NULL;
}

static int most_useful_first(const void *one, const void *other)
{
    const Tip *a = one, *b = other;
    return a->rank != b->rank ? (int)b->rank - (int)a->rank : (a->time < b->time) - (a->time > b->time);
}

static void offer(GArray *offers, const git_oid *id)
{
    for (unsigned i = 0; i < offers->len; i++)
        if (memcmp(&g_array_index(offers, git_oid, i), id, sizeof *id) == 0)
            return;
    if (offers->len < MAX_OFFERS)
        g_array_append_vals(offers, id, 1);
}

/* After a forced push the remote may no longer know the old tip. It gets the ancestors 1, 2, 4, ... commits back. */
static void offer_ancestors(GArray *offers, git_repository *mirror, git_oid id)
{
    for (unsigned depth = 1; depth <= MAX_DEPTH; depth++, job_heartbeat()) {
        g_autoptr(git_commit) commit = NULL;
        if (git_commit_lookup(&commit, mirror, &id) < 0 || git_commit_parentcount(commit) == 0)
            break;
        id = *git_commit_parent_id(commit, 0);
        if ((depth & (depth - 1)) == 0)
            offer(offers, &id);
    }
    offer(offers, &id);
}

GArray *offers_choose(git_repository *mirror, GArray *tips, const json_t *remote_refs, const char *head)
{
    for (unsigned i = 0; i < tips->len; i++) {
        Tip *tip = &g_array_index(tips, Tip, i);
        tip->has_moved = !g_str_equal(json_get_text(remote_refs, tip->name, ""), git_oid_tostr_s(&tip->target));
        tip->rank = g_strcmp0(tip->name, head) == 0 ? DEFAULT_BRANCH : tip->has_moved ? MOVED : UNCHANGED;
    }
    g_array_sort(tips, most_useful_first);
    GArray *offers = g_array_new(FALSE, FALSE, sizeof(git_oid));
    for (unsigned i = 0; i < tips->len && offers->len < MAX_OFFERS; i++, job_heartbeat()) {
        const Tip *tip = &g_array_index(tips, Tip, i);
        offer(offers, &tip->commit);
        if (tip->has_moved && i < MAX_TRACED_TIPS)
            offer_ancestors(offers, mirror, tip->commit);
    }
    return offers;
}
