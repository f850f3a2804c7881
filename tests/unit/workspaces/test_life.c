#include <glib.h>

#include "bot/workspaces/life.h"

#define DISK .keeps_work = true, .has_disk = true
#define CLEAN DISK, .inspected = true
#define DIRTY CLEAN, .unpushed = true
#define OLD .unused_too_long = true

typedef struct {
    const char *name;
    LifeEvent event;
    Life life;
    LifeStep step;
} Case;

static const Case cases[] = {
    {"idle/sleeps", ON_IDLE, {DISK, .awake = true, .idle_too_long = true}, LIFE_SLEEP},
    {"idle/not-yet", ON_IDLE, {DISK, .awake = true}, LIFE_DONE},
    {"idle/held", ON_IDLE, {DISK, .awake = true, .idle_too_long = true, .held = true}, LIFE_IN_USE},
    {"idle/wanted", ON_IDLE, {DISK, .awake = true, .idle_too_long = true, .wanted = true}, LIFE_IN_USE},
    {"idle/asleep", ON_IDLE, {CLEAN, .idle_too_long = true}, LIFE_DONE},

    {"early/halts", ON_EARLY_UNUSED, {DIRTY, .awake = true, .early = EARLY_WOKEN}, LIFE_HALT},
    {"early/keeps-an-old-disk", ON_EARLY_UNUSED, {DIRTY, .early = EARLY_WOKEN}, LIFE_DONE},
    {"early/deletes-a-new-disk", ON_EARLY_UNUSED, {CLEAN, .early = EARLY_CREATED}, LIFE_DELETE},
    {"early/used", ON_EARLY_UNUSED, {DISK, .awake = true}, LIFE_DONE},

    {"backup/clean", ON_BACKUP, {CLEAN}, LIFE_DONE},
    {"backup/dirty", ON_BACKUP, {DIRTY}, LIFE_SAVE},
    {"backup/does-not-halt-a-turn", ON_BACKUP, {DISK, .awake = true, .held = true}, LIFE_SAVE},
    {"backup/saved-as-it-slept", ON_BACKUP, {DIRTY, .remote = true, .host = HOST_AWAY}, LIFE_DONE},
    {"backup/keeps-the-disk", ON_BACKUP, {DIRTY, .just_saved = true}, LIFE_DONE},

    {"expiry/clean", ON_EXPIRY, {CLEAN, OLD}, LIFE_DELETE},
    {"expiry/dirty", ON_EXPIRY, {DIRTY, OLD}, LIFE_SAVE},
    {"expiry/after-a-crash", ON_EXPIRY, {DISK, OLD}, LIFE_SAVE},
    {"expiry/saved", ON_EXPIRY, {DIRTY, OLD, .just_saved = true}, LIFE_DELETE},
    {"expiry/wanted-while-saving", ON_EXPIRY, {DIRTY, OLD, .just_saved = true, .wanted = true}, LIFE_IN_USE},
    {"expiry/young", ON_EXPIRY, {CLEAN}, LIFE_DONE},
    {"expiry/awake", ON_EXPIRY, {DISK, OLD, .awake = true}, LIFE_DONE},
    {"expiry/host-away", ON_EXPIRY, {CLEAN, OLD, .host = HOST_AWAY}, LIFE_POSTPONE},
    {"expiry/failed-lately", ON_EXPIRY, {DIRTY, OLD, .retry_pending = true}, LIFE_DONE},
    {"expiry/no-disk", ON_EXPIRY, {.keeps_work = true, OLD}, LIFE_DONE},
    {"expiry/of-a-receipt", ON_EXPIRY, {.has_disk = true, OLD}, LIFE_DELETE},

    {"low-disk/clean", ON_LOW_DISK, {CLEAN}, LIFE_DELETE},
    {"low-disk/dirty", ON_LOW_DISK, {DIRTY}, LIFE_DONE},
    {"low-disk/after-a-crash", ON_LOW_DISK, {DISK}, LIFE_DONE},
    {"low-disk/started-early", ON_LOW_DISK, {CLEAN, .awake = true, .early = EARLY_WOKEN}, LIFE_DONE},
    {"low-disk/wanted", ON_LOW_DISK, {CLEAN, .wanted = true}, LIFE_IN_USE},

    {"removal/idle", ON_REMOVAL, {DISK, .awake = true}, LIFE_HALT},
    {"removal/halted", ON_REMOVAL, {DISK}, LIFE_SAVE},
    {"removal/held", ON_REMOVAL, {DISK, .awake = true, .held = true}, LIFE_IN_USE},
    {"removal/wanted", ON_REMOVAL, {CLEAN, .wanted = true}, LIFE_IN_USE},

    {"drain/ready-host", ON_DRAIN, {CLEAN}, LIFE_DONE},
    {"drain/dirty", ON_DRAIN, {DIRTY, .host = HOST_DRAINING}, LIFE_SAVE},
    {"drain/held", ON_DRAIN, {DISK, .host = HOST_DRAINING, .awake = true, .held = true}, LIFE_IN_USE},
    {"drain/failed-lately", ON_DRAIN, {DIRTY, .host = HOST_OFF, .retry_pending = true}, LIFE_DONE},

    {"wake/leaves-a-draining-host", ON_WAKE, {CLEAN, .host = HOST_DRAINING}, LIFE_DELETE},
    {"wake/stays-for-the-turn", ON_WAKE, {DISK, .host = HOST_DRAINING, .awake = true, .held = true}, LIFE_IN_USE},
    {"wake/stays-if-it-cannot-move", ON_WAKE, {DIRTY, .host = HOST_DRAINING, .retry_pending = true}, LIFE_DONE},
    {"wake/never-stays-on-a-host-that-is-off", ON_WAKE, {DIRTY, .host = HOST_OFF, .retry_pending = true}, LIFE_SAVE},

    {"host-gone/strands", ON_HOST_GONE, {DISK, .remote = true, .host = HOST_AWAY}, LIFE_STRAND},
    {"host-gone/back-in-time", ON_HOST_GONE, {DISK, .remote = true}, LIFE_DONE},
};

static void test_case(const void *data)
{
    const Case *row = data;
    g_assert_cmpint(life_next_step(&row->life, row->event), ==, row->step);
}

/* A workspace as it really is, beside the facts that the service has about it. */
typedef struct {
    GRand *random;
    Life life;
    bool has_work;   /* the disk holds something that no remote has */
    bool work_saved; /* and the service has a copy of all of it */
    unsigned steps_seen[LIFE_STRAND + 1];
} World;

static bool chance(World *world, int percent)
{
    return g_rand_int_range(world->random, 0, 100) < percent;
}

static void end_processes(Life *life)
{
    life->awake = life->held = false;
}

static void lose_disk(World *world)
{
    world->life = (Life){.keeps_work = true, .wanted = world->life.wanted, .remote = chance(world, 50)};
    world->has_work = false;
}

static void fall_asleep(World *world)
{
    Life *life = &world->life;
    life->unpushed = world->has_work;
    life->inspected = chance(world, 80);
    world->work_saved |= life->inspected && life->remote;
    end_processes(life);
}

/* Returns whether to go on. */
static bool take_step(World *world, LifeEvent event, LifeStep step)
{
    Life *life = &world->life;
    bool is_unsaved = world->has_work && !world->work_saved;
    bool turn_must_move = event == ON_WAKE && life->host == HOST_OFF;
    if (step == LIFE_SLEEP || step == LIFE_HALT || step == LIFE_DELETE)
        g_assert_true(!life->held || turn_must_move);
    switch (step) {
    case LIFE_SLEEP:
        fall_asleep(world);
        return true;
    case LIFE_HALT:
        end_processes(life);
        return true;
    case LIFE_SAVE:
        life->just_saved = chance(world, 70);
        life->retry_pending = !life->just_saved;
        life->wanted |= chance(world, 20);
        /* What is running may write again at once. */
        world->work_saved |= life->just_saved && !life->awake;
        return life->just_saved;
    case LIFE_DELETE:
        g_assert_false(is_unsaved);
        g_assert_false(life->awake);
        g_assert_true(!life->wanted || event == ON_DRAIN || event == ON_WAKE || event == ON_EARLY_UNUSED);
        lose_disk(world);
        return true;
    case LIFE_STRAND:
        g_assert_true(!is_unsaved || life_strands_work(life));
        lose_disk(world);
        return true;
    default:
        return false;
    }
}

static void handle(World *world, LifeEvent event)
{
    for (int steps = 0;; steps++) {
        g_assert_cmpint(steps, <=, 3);
        LifeStep step = life_next_step(&world->life, event);
        world->steps_seen[step]++;
        if (!take_step(world, event, step))
            break;
    }
    world->life.just_saved = false;
    if (!world->life.awake)
        world->life.early = EARLY_NO;
}

static void run_command(World *world)
{
    Life *life = &world->life;
    life->wanted = false;
    handle(world, ON_WAKE);
    if (life->host == HOST_AWAY || life->host == HOST_OFF)
        return;
    *life = (Life){DISK, .awake = true, .held = true, .host = life->host, .remote = life->remote};
    world->has_work = chance(world, 70);
    world->work_saved = false;
}

static void start_early(Life *life)
{
    if (life->awake || life->host != HOST_READY)
        return;
    life->early = life->has_disk ? EARLY_WOKEN : EARLY_CREATED;
    life->inspected |= !life->has_disk;
    life->awake = life->has_disk = true;
}

static void crash(Life *life)
{
    end_processes(life);
    life->early = EARLY_NO;
}

static void change_host(World *world)
{
    Life *life = &world->life;
    life->host = chance(world, 50)   ? HOST_READY
                 : chance(world, 50) ? HOST_DRAINING
                 : life->remote      ? HOST_AWAY
                                     : HOST_OFF;
    if (life->host == HOST_AWAY)
        crash(life);
}

static void let_something_happen(World *world)
{
    Life *life = &world->life;
    life->idle_too_long = chance(world, 50);
    life->unused_too_long = chance(world, 50);
    life->retry_pending &= chance(world, 50);
    life->wanted = chance(world, 10);
    life->held &= chance(world, 70);
    if (chance(world, 15))
        run_command(world);
    else if (chance(world, 10))
        start_early(life);
    else if (chance(world, 5))
        crash(life);
    else if (chance(world, 10))
        change_host(world);
    else
        handle(world, (LifeEvent)g_rand_int_range(world->random, ON_IDLE, ON_HOST_GONE + 1));
}

static void test_random_lives(void)
{
    for (guint32 seed = 1; seed <= 20; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        World world = {random, .life = {.keeps_work = true}};
        for (int i = 0; i < 20000; i++)
            let_something_happen(&world);
        for (size_t step = 0; step < G_N_ELEMENTS(world.steps_seen); step++)
            g_assert_cmpuint(world.steps_seen[step], >, 0);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = g_strconcat("/life/", cases[i].name, NULL);
        g_test_add_data_func(name, &cases[i], test_case);
    }
    g_test_add_func("/life/no-unsaved-work-is-deleted-and-no-turn-loses-its-workspace", test_random_lives);
    return g_test_run();
}
