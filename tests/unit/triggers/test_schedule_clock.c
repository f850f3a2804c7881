#include "bot/triggers/schedules/clock.h"

#define HOUR_MS ((int64_t)3600 * 1000)
#define START_MS ((int64_t)1800057600 * 1000) /* a midnight, UTC */

/* Hours from the start, for a schedule that runs daily at 09:00. `run` is 0 for none. */
typedef struct {
    int now, run;
    bool held;
} Look;

typedef struct {
    const char *name;
    Look looks[6];
} Case;

static const Case cases[] = {
    {"on-time", {{.now = 8}, {9, .run = 9}, {.now = 9}, {.now = 32}, {33, .run = 33}}},
    {"downtime-gives-one", {{.now = 1}, {100, .run = 9}, {.now = 101}, {105, .run = 105}}},
    {"held-gives-one", {{10, .held = true}, {60, .held = true}, {61, .run = 9}, {.now = 62}}},
    {"set-back-repeats-none", {{9, .run = 9}, {.now = 7}, {.now = 9}, {33, .run = 33}}},
    {"set-back-from-a-wrong-year", {{9000, .run = 9}, {.now = 12}, {33, .run = 33}}},
};

static void test_case(const void *data)
{
    const Case *row = data;
    Timetable table;
    g_assert_true(timetable_parse("daily at 9", &table, NULL));
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    ScheduleClock clock = {.planned_ms = START_MS};
    for (const Look *look = row->looks; look->now; look++)
        g_assert_cmpint(schedule_clock_advance(&clock, &table, zone, START_MS + look->now * HOUR_MS, look->held), ==,
                        look->run ? START_MS + look->run * HOUR_MS : 0);
}

/* While the clock wanders, by less than a day backwards: no run comes twice or early, none stays overdue, and a look
 * that is called needless changes nothing. */
static void test_wandering(void)
{
    Timetable table;
    g_assert_true(timetable_parse("every 3 hours", &table, NULL));
    g_autoptr(GTimeZone) zone = timetable_zone("Europe/Berlin", NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    ScheduleClock clock = {.planned_ms = START_MS};
    int64_t latest_ms = START_MS, last_run_ms = 0, runs = 0;
    for (int step = 0; step < 3000; step++) {
        int64_t now_ms = latest_ms + g_rand_int_range(random, -23 * 60, 12 * 60) * (int64_t)60000;
        latest_ms = MAX(latest_ms, now_ms);
        bool held = g_rand_int_range(random, 0, 4) == 0, is_behind = schedule_clock_is_behind(clock, now_ms, held);
        ScheduleClock before = clock;
        int64_t run_ms = schedule_clock_advance(&clock, &table, zone, now_ms, held);
        g_assert_true(run_ms == 0 || (!held && run_ms > last_run_ms && run_ms <= now_ms));
        g_assert_true(held || clock.due_ms > now_ms);
        g_assert_cmpint(is_behind, ==, before.due_ms != clock.due_ms);
        last_run_ms = MAX(last_run_ms, run_ms);
        runs += run_ms != 0;
    }
    g_assert_cmpint(runs, >, 500);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/schedule-clock/", cases[i].name, NULL);
        g_test_add_data_func(path, &cases[i], test_case);
    }
    g_test_add_func("/schedule-clock/wandering", test_wandering);
    return g_test_run();
}
