#include "bot/chat/slack/outbox_machine.h"

#include <glib.h>
#include <string.h>

/* A trace names each action in turn. A suffix gives its result: ? absent, ~ uncertain, ! refused; none is success. */
static AttemptResult take_result(char *word)
{
    char *suffix = strpbrk(word, "?~!");
    if (!suffix)
        return ATTEMPT_OK;
    AttemptResult result = *suffix == '?' ? ATTEMPT_ABSENT : *suffix == '~' ? ATTEMPT_UNCERTAIN : ATTEMPT_REFUSED;
    *suffix = '\0';
    return result;
}

static const char *const delivery_actions[] = {
    [DELIVERY_SEARCH] = "search",     [DELIVERY_RECORD] = "record",   [DELIVERY_SEND] = "send",
    [DELIVERY_UPLOAD] = "upload",     [DELIVERY_SHARE] = "share",     [DELIVERY_SHARE_AGAIN] = "reshare",
    [DELIVERY_AWAIT_SHARE] = "await", [DELIVERY_SKIP_FILES] = "skip", [DELIVERY_GIVE_UP] = "give-up",
    [DELIVERY_FINISH] = "finish",     [DELIVERY_DONE] = "done",       [DELIVERY_RETRY] = "retry"};

typedef struct {
    const char *name;
    size_t parts, batches;
    const DeliveryRecord *record;
    const char *trace;
} DeliveryRow;

#define AT(step, uploads) (&(const DeliveryRecord){step, uploads})

static const DeliveryRow deliveries[] = {
    {"/delivery/first-try", 1, 0, NULL, "record send finish done"},
    {"/delivery/empty", 0, 0, NULL, "finish done"},
    {"/delivery/parts-then-files", 2, 1, NULL, "record send record send upload record share await finish done"},
    {"/delivery/uncertain", 1, 0, NULL, "record send~ retry"},
    {"/delivery/nothing-sent-unrecorded", 1, 0, NULL, "record! retry"},
    {"/delivery/found", 2, 0, AT(0, 0), "search record send finish done"},
    {"/delivery/not-found", 2, 0, AT(1, 0), "search? record send finish done"},
    {"/delivery/search-fails", 1, 0, AT(0, 0), "search~ retry"},
    {"/delivery/refused", 2, 1, NULL, "record send! give-up done"},
    {"/delivery/giving-up-is-stored", 1, 0, NULL, "record send! give-up~ retry"},
    {"/delivery/already-shared", 1, 1, AT(1, 1), "reshare! await finish done"},
    {"/delivery/share-lost", 0, 1, AT(0, 1), "reshare await? upload record share await finish done"},
    {"/delivery/share-lost-twice", 0, 1, AT(0, 2), "reshare await? skip finish done"},
    {"/delivery/batch-refused", 0, 2, NULL, "upload! skip upload record share! skip finish done"},
    {"/delivery/restored-files", 0, 1, AT(0, 0), "upload record share~ retry"},
};

static void test_delivery(const void *data)
{
    const DeliveryRow *row = data;
    g_auto(GStrv) words = g_strsplit(row->trace, " ", -1);
    DeliveryState state = delivery_start(row->parts, row->batches, row->record);
    for (char **word = words; *word; word++) {
        AttemptResult result = take_result(*word);
        g_assert_cmpstr(delivery_actions[state.action], ==, *word);
        g_assert_cmpint(delivery_is_final(state), ==, !word[1]);
        if (word[1])
            state = delivery_next(state, result);
    }
}

static const char *const progress_actions[] = {
    [PROGRESS_SEARCH] = "search", [PROGRESS_SAVE_TS] = "save", [PROGRESS_UPDATE] = "update",
    [PROGRESS_RECORD] = "record", [PROGRESS_POST] = "post",    [PROGRESS_ROLL_BACK] = "roll-back",
    [PROGRESS_FORGET] = "forget", [PROGRESS_DONE] = "done",    [PROGRESS_RETRY] = "retry"};

typedef struct {
    const char *name;
    ProgressRecord record;
    bool ended, replaced;
    const char *trace;
} ProgressCase;

static const ProgressCase progresses[] = {
    {"/progress/first", PROGRESS_NEVER_POSTED, .trace = "record post save done"},
    {"/progress/uncertain", PROGRESS_NEVER_POSTED, .trace = "record post~ retry"},
    {"/progress/no-room", PROGRESS_NEVER_POSTED, .trace = "record post? roll-back retry"},
    {"/progress/found", PROGRESS_MAYBE_POSTED, .trace = "search save update done"},
    {"/progress/not-found", PROGRESS_MAYBE_POSTED, .trace = "search? record post save done"},
    {"/progress/not-found-after-the-end", PROGRESS_MAYBE_POSTED, .ended = true, .trace = "search? forget done"},
    {"/progress/end", PROGRESS_POSTED, .ended = true, .trace = "update forget done"},
    {"/progress/end-is-retried", PROGRESS_POSTED, .ended = true, .trace = "update~ retry"},
    {"/progress/end-refused", PROGRESS_POSTED, true, true, "update! forget done"},
    {"/progress/replaced", PROGRESS_POSTED, .trace = "update! record post save done"},
    {"/progress/replaced-once-only", PROGRESS_POSTED, .replaced = true, .trace = "update! retry"},
};

static void test_progress(const void *data)
{
    const ProgressCase *row = data;
    g_auto(GStrv) words = g_strsplit(row->trace, " ", -1);
    ProgressState state = progress_start(row->record, row->ended, row->replaced);
    for (char **word = words; *word; word++) {
        AttemptResult result = take_result(*word);
        g_assert_cmpstr(progress_actions[state.action], ==, *word);
        g_assert_cmpint(progress_is_final(state), ==, !word[1]);
        if (word[1])
            state = progress_next(state, result);
    }
}

enum { SEEDS = 3000, POSTS = 4, MAX_STEPS = 6, MAX_RUNS = 10000 };

/* One post as the store and Slack see it. */
typedef struct {
    size_t parts, batches;
    bool recorded, delivered, given_up;
    DeliveryRecord record;
    int recorded_upload;
    int shown[MAX_STEPS];
    bool skipped[MAX_STEPS];
} SimulatedPost;

typedef struct {
    GRand *random;
    bool refusals;
    int last_shown; /* the place in the thread's order of the last step that appeared */
    int upload, uploads, shared_upload;
} World;

static bool one_in(World *world, int n)
{
    return g_rand_int_range(world->random, 0, n) == 0;
}

static void show(World *world, SimulatedPost *post, int index, size_t step)
{
    int place = index * MAX_STEPS + (int)step;
    g_assert_cmpint(place, >, world->last_shown);
    world->last_shown = place;
    post->shown[step]++;
}

static AttemptResult take_effect(World *world, SimulatedPost *post, int index, DeliveryState state)
{
    size_t step = state.at.step;
    switch (state.action) {
    case DELIVERY_SEARCH:
    case DELIVERY_AWAIT_SHARE:
        return post->shown[step] ? ATTEMPT_OK : ATTEMPT_ABSENT;
    case DELIVERY_RECORD:
        post->recorded = true;
        post->record = state.at;
        post->recorded_upload = world->upload;
        return ATTEMPT_OK;
    case DELIVERY_SEND:
        if (world->refusals && one_in(world, 10))
            return ATTEMPT_REFUSED;
        show(world, post, index, step);
        return ATTEMPT_OK;
    case DELIVERY_UPLOAD:
        world->upload = ++world->uploads;
        return world->refusals && one_in(world, 10) ? ATTEMPT_REFUSED : ATTEMPT_OK;
    case DELIVERY_SHARE:
    case DELIVERY_SHARE_AGAIN:
        /* Slack takes an upload once, and may take it and never show it. */
        if (world->upload == world->shared_upload)
            return ATTEMPT_REFUSED;
        world->shared_upload = world->upload;
        if (!world->refusals || !one_in(world, 3))
            show(world, post, index, step);
        return ATTEMPT_OK;
    case DELIVERY_SKIP_FILES:
        post->skipped[step] = true;
        return ATTEMPT_OK;
    default:
        post->given_up = state.action == DELIVERY_GIVE_UP;
        post->delivered = true;
        return ATTEMPT_OK;
    }
}

/* One run from the stored record. Any action may fail before or after its effect, and a kill may follow any. */
static void run_delivery(World *world, SimulatedPost *post, int index)
{
    world->upload = post->recorded_upload;
    DeliveryState state = delivery_start(post->parts, post->batches, post->recorded ? &post->record : NULL);
    while (!delivery_is_final(state) && !one_in(world, 10)) {
        AttemptResult result = one_in(world, 10) ? ATTEMPT_UNCERTAIN : take_effect(world, post, index, state);
        state = delivery_next(state, one_in(world, 10) ? ATTEMPT_UNCERTAIN : result);
    }
}

static void test_each_post_arrives_once_and_in_order(void)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        World world = {.random = random, .refusals = seed % 2, .last_shown = -1};
        for (int index = 0; index < POSTS; index++) {
            SimulatedPost post = {.parts = (size_t)g_rand_int_range(random, 0, 4)};
            post.batches = (size_t)g_rand_int_range(random, 0, 3);
            for (int runs = 0; !post.delivered; runs++) {
                g_assert_cmpint(runs, <, MAX_RUNS);
                run_delivery(&world, &post, index);
            }
            for (size_t step = 0; step < post.parts + post.batches; step++)
                if (!world.refusals || (!post.given_up && !post.skipped[step]))
                    g_assert_cmpint(post.shown[step], ==, 1);
        }
    }
}

typedef struct {
    ProgressRecord record;
    int messages;
    bool shows_end;
} SimulatedProgress;

static AttemptResult progress_effect(World *world, SimulatedProgress *progress, ProgressState state)
{
    switch (state.action) {
    case PROGRESS_SEARCH:
        return progress->messages ? ATTEMPT_OK : ATTEMPT_ABSENT;
    case PROGRESS_POST:
        if (one_in(world, 4))
            return ATTEMPT_ABSENT;
        progress->messages++;
        return ATTEMPT_OK;
    case PROGRESS_UPDATE:
        progress->shows_end = state.ended;
        return ATTEMPT_OK;
    default:
        progress->record = state.action == PROGRESS_RECORD    ? PROGRESS_MAYBE_POSTED
                           : state.action == PROGRESS_SAVE_TS ? PROGRESS_POSTED
                                                              : PROGRESS_NEVER_POSTED;
        return ATTEMPT_OK;
    }
}

static void test_a_turn_has_one_message_which_shows_its_end(void)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        World world = {.random = random};
        SimulatedProgress progress = {0};
        int ticks = g_rand_int_range(random, 0, 8);
        for (int tick = 0; tick < ticks || progress.record != PROGRESS_NEVER_POSTED; tick++) {
            g_assert_cmpint(tick, <, MAX_RUNS);
            ProgressState state = progress_start(progress.record, tick >= ticks, false);
            while (!progress_is_final(state) && !one_in(&world, 8)) {
                AttemptResult result =
                    one_in(&world, 8) ? ATTEMPT_UNCERTAIN : progress_effect(&world, &progress, state);
                state = progress_next(state, one_in(&world, 8) ? ATTEMPT_UNCERTAIN : result);
            }
        }
        g_assert_cmpint(progress.messages, ==, progress.shows_end);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(deliveries); i++)
        g_test_add_data_func(deliveries[i].name, &deliveries[i], test_delivery);
    for (size_t i = 0; i < G_N_ELEMENTS(progresses); i++)
        g_test_add_data_func(progresses[i].name, &progresses[i], test_progress);
    g_test_add_func("/delivery/each-post-arrives-once-and-in-order", test_each_post_arrives_once_and_in_order);
    g_test_add_func("/progress/one-message-which-shows-the-end", test_a_turn_has_one_message_which_shows_its_end);
    return g_test_run();
}
