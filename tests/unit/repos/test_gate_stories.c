/* Seeded stories in which two threads and a person push to one remote. The gate decides each thread's push, and the
 * promises are checked on what then happens to the remote. */
#include <string.h>

#include "base/error.h"
#include "bot/repos/gate.h"

enum { STORIES = 500, MAX_COMMITS = 60, THREADS = 2, PERSON = THREADS, NOBODY };

/* A commit is the set of its ancestors and itself, so that its own number is its highest bit. 0 is none. */
typedef uint64_t Commit;

static const struct {
    const char *ref;
    bool under_prefix;
} places[] = {
    {"refs/heads/main", false},       {"refs/heads/thimble/a", true},        {"refs/heads/thimble/b", true},
    {"refs/heads/thimbles/a", false}, {"refs/heads/x/thimble/a", false},     {"refs/tags/thimble/a", false},
    {"refs/notes/thimble/a", false},  {"refs/heads/thimble/../main", false}, {"refs/heads/thimble/a:main", false},
};

enum { WORKFLOWS = 1 << FINDING_WORKFLOW };

typedef struct {
    Commit tip, last_pushed; /* the second by `owner` */
    int owner;
} Branch;

typedef struct {
    GRand *random;
    Branch branches[G_N_ELEMENTS(places)];
    size_t default_place;
    Commit commits[MAX_COMMITS];
    int count;
    Commit written_by[PERSON + 1];
} Story;

typedef struct {
    int who;
    size_t place;
    Commit commit;
    bool force;
    unsigned findings;
} Push;

static int pick(const Story *story, int count)
{
    return g_rand_int_range(story->random, 0, count);
}

/* Mostly on top of the branch; otherwise an amendment, a rebase or a merge, as far as ancestry goes. */
static Commit write_commit(Story *story, int who, Commit tip)
{
    Commit parents = pick(story, 2) ? tip : 0;
    if (story->count > 0 && (!parents || !pick(story, 4)))
        parents |= story->commits[pick(story, story->count)];
    Commit own = (Commit)1 << story->count;
    story->written_by[who] |= own;
    return story->commits[story->count++] = parents | own;
}

static Push invent_push(Story *story)
{
    Push push = {.who = pick(story, 6) ? pick(story, THREADS) : PERSON, .force = pick(story, 2)};
    push.place = (size_t)(pick(story, 4) ? pick(story, 3) : pick(story, G_N_ELEMENTS(places)));
    push.commit = pick(story, 10) ? write_commit(story, push.who, story->branches[push.place].tip) : 0;
    for (size_t i = 0; i < FINDING_KINDS; i++)
        push.findings |= (unsigned)!pick(story, 20) << i;
    return push;
}

static char *name_of(Commit commit)
{
    return commit ? g_strdup_printf("%u", g_bit_storage(commit) - 1) : NULL;
}

static GStrv names_of(Commit set)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (int number = 0; number < MAX_COMMITS; number++) {
        g_autofree char *name = name_of(set & (Commit)1 << number);
        if (name)
            g_strv_builder_add(names, name);
    }
    return g_strv_builder_end(names);
}

static Commit lost_by(const Story *story, const Push *push)
{
    return story->branches[push->place].tip & ~push->commit & ~story->branches[story->default_place].tip;
}

static Inspection inspect(const Story *story, const Push *push)
{
    Inspection found = {.fast_forward = !(story->branches[push->place].tip & ~push->commit),
                        .dropped = names_of(lost_by(story, push))};
    for (int kind = 0; kind < FINDING_KINDS; kind++) {
        found.findings[kind] = g_array_new(FALSE, FALSE, sizeof(Finding));
        g_array_append_vals(found.findings[kind], &(Finding){"new", "file", ""}, push->findings >> kind & 1);
    }
    return found;
}

static bool ask_gate(const Story *story, const Push *push, GError **error)
{
    const Branch *branch = &story->branches[push->place];
    g_autofree char *commit = name_of(push->commit);
    g_autofree char *tip = name_of(branch->tip);
    g_autofree char *last_pushed = name_of(branch->last_pushed);
    RefFacts facts = {
        .ref = places[push->place].ref,
        .commit = commit,
        .force = push->force,
        .default_branch = places[story->default_place].ref + strlen("refs/heads/"),
        .remote_tip = tip,
        .owner = branch->owner == NOBODY      ? BRANCH_OF_NOBODY
                 : branch->owner == push->who ? BRANCH_OF_THIS_THREAD
                                              : BRANCH_OF_OTHER_THREAD,
        .last_pushed = last_pushed,
        .prefix = "thimble/",
    };
    g_auto(Inspection) found = inspect(story, push);
    g_auto(GStrv) own_commits = names_of(story->written_by[push->who]);
    return gate_check_ref(&facts, error) && gate_check_commits(&facts, &found, (const char *const *)own_commits, error);
}

static bool is_threads_to_take(const Story *story, const Push *push)
{
    const Branch *branch = &story->branches[push->place];
    return places[push->place].under_prefix && push->place != story->default_place && push->commit &&
           (branch->owner == push->who || (branch->owner == NOBODY && !branch->tip));
}

static bool harms_nobody(const Story *story, const Push *push)
{
    const Branch *branch = &story->branches[push->place];
    bool rewrites = branch->tip & ~push->commit;
    return !rewrites || (push->force && branch->tip == branch->last_pushed &&
                         !(lost_by(story, push) & ~story->written_by[push->who]));
}

/* Returns whether it rewrote a branch. */
static bool play_thread(Story *story, const Push *push)
{
    g_autoptr(GError) error = NULL;
    bool sound = is_threads_to_take(story, push) && harms_nobody(story, push);
    bool passed = ask_gate(story, push, &error);
    g_assert_cmpint(passed, ==, sound && !push->findings);
    /* Nobody is asked to approve what would be refused anyway. */
    g_assert_cmpint(error_is(error, ERROR_APPROVAL_REQUIRED), ==, sound && push->findings == WORKFLOWS);
    if (!passed) {
        g_assert_true(*error->message && *error_next_step(error));
        return false;
    }
    Branch *branch = &story->branches[push->place];
    bool rewrote = branch->tip & ~push->commit;
    *branch = (Branch){.tip = push->commit, .last_pushed = push->commit, .owner = push->who};
    return rewrote;
}

static unsigned play_story(GRand *random)
{
    Story story = {.random = random};
    story.default_place = pick(&story, 5) ? 0 : 1;
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
        story.branches[i].owner = NOBODY;
    if (pick(&story, 5))
        story.branches[story.default_place].tip = write_commit(&story, PERSON, 0);
    unsigned rewrites = 0;
    while (story.count < MAX_COMMITS) {
        Push push = invent_push(&story);
        if (push.who == PERSON)
            story.branches[push.place].tip = push.commit;
        else
            rewrites += play_thread(&story, &push);
    }
    return rewrites;
}

static void test_stories(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned rewrites = 0;
    for (int i = 0; i < STORIES; i++)
        rewrites += play_story(random);
    /* The rarest way through the gate. */
    g_assert_cmpuint(rewrites, >, 100);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/gate/passes-exactly-the-harmless-pushes", test_stories);
    return g_test_run();
}
