#include <glib.h>

#include "bot/repos/spares/plan.h"

#define BASE(size, count) \
    { \
        .exists = true, .size_mb = (size), .spares = (count) \
    }
#define AMPLE \
    { \
        .spares = 2, .budget_mb = 1000, .room_mb = 1000 \
    }

typedef struct {
    const char *name;
    BaseState bases[2];
    SpareLimits limits;
    SpareAction action;
    size_t which;
    SpareLoad load;
} Row;

static const Row rows[] = {
    {"/spares/plan/rests-when-full", {BASE(10, 2), BASE(10, 2)}, AMPLE, SPARE_REST, .which = 0},
    {"/spares/plan/copies-for-the-emptiest", {BASE(10, 1), BASE(10, 0)}, AMPLE, SPARE_COPY, .which = 1},
    {"/spares/plan/copies-before-a-long-build", {{.needs_build = true}, BASE(10, 0)}, AMPLE, SPARE_COPY, .which = 1},
    {"/spares/plan/skips-what-cannot-be-copied",
     {{.exists = true, .cannot_copy = true}, BASE(10, 1)},
     AMPLE,
     SPARE_COPY,
     .which = 1},
    {"/spares/plan/builds-a-missing-base-first",
     {{.exists = true, .needs_build = true, .spares = 2}, {.needs_build = true}},
     AMPLE,
     SPARE_BUILD,
     .which = 1},
    {"/spares/plan/fills-the-budget-exactly", {BASE(400, 0), BASE(200, 0)}, AMPLE, SPARE_COPY, .which = 0},
    {"/spares/plan/copies-only-what-fits", {BASE(500, 0), BASE(100, 1)}, AMPLE, SPARE_COPY, .which = 1},
    {"/spares/plan/leaves-the-machine-room", {BASE(10, 0)}, {2, 1000, 9}, SPARE_REST, .which = 0},
    {"/spares/plan/drops-spares-before-bases", {BASE(900, 0), BASE(100, 1)}, AMPLE, SPARE_DROP_SPARE, .which = 1},
    {"/spares/plan/drops-spares-beyond-the-count", {BASE(10, 2), BASE(10, 3)}, AMPLE, SPARE_DROP_SPARE, .which = 1},
    {"/spares/plan/drops-the-largest-base-on-a-full-disk",
     {BASE(10, 0), BASE(20, 0)},
     {2, 1000, -1},
     SPARE_DROP_BASE,
     .which = 1},
    {"/spares/plan/builds-nothing-on-a-full-disk", {{.needs_build = true}}, {2, 1000, -1}, SPARE_REST, .which = 0},
    {"/spares/plan/fetches-the-longest-unchecked",
     {{.needs_fetch = true, .checked_ms = 2}, {.needs_fetch = true, .checked_ms = 1}},
     AMPLE,
     SPARE_FETCH,
     .which = 1},
    {"/spares/plan/copies-one-at-a-time", {BASE(10, 0)}, AMPLE, SPARE_REST, .load = {.copies = 1}},
    {"/spares/plan/copies-during-a-build-and-a-fetch",
     {BASE(10, 0)},
     AMPLE,
     SPARE_COPY,
     .load = {.builds = 1, .fetches = 4}},
    {"/spares/plan/builds-one-at-a-time", {{.needs_build = true}}, AMPLE, SPARE_REST, .load = {.builds = 1}},
    {"/spares/plan/builds-beside-a-stalled-build",
     {{.needs_build = true}},
     AMPLE,
     SPARE_BUILD,
     .load = {.builds = 1, .stalled_builds = 1}},
    {"/spares/plan/bounds-stalled-builds",
     {{.needs_build = true}},
     AMPLE,
     SPARE_REST,
     .load = {.builds = 3, .stalled_builds = 3}},
    {"/spares/plan/fetches-only-a-few-ahead",
     {{.needs_fetch = true}, {.needs_build = true}},
     AMPLE,
     SPARE_REST,
     .load = {.fetches = 3, .builds = 1}},
    {"/spares/plan/fetches-beside-stalled-fetches",
     {{.needs_fetch = true}},
     AMPLE,
     SPARE_FETCH,
     .load = {.fetches = 20, .stalled_fetches = 20}},
    {"/spares/plan/bounds-stalled-fetches",
     {{.needs_fetch = true}},
     AMPLE,
     SPARE_REST,
     .load = {.fetches = 64, .stalled_fetches = 64}},
};

static void test_plan(const void *data)
{
    const Row *row = data;
    size_t which = 0;
    g_assert_cmpint(plan_next(row->bases, G_N_ELEMENTS(row->bases), row->limits, row->load, &which), ==, row->action);
    g_assert_cmpuint(which, ==, row->which);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_test_add_data_func(rows[i].name, &rows[i], test_plan);
    return g_test_run();
}
