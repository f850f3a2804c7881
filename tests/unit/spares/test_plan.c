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
    Stock stocks[2];
    Allowance allowance;
    Chore chore;
    size_t which;
} Row;

static const Row rows[] = {
    {"/spares/plan/rests-when-full", {BASE(10, 2), BASE(10, 2)}, AMPLE, CHORE_NONE, 0},
    {"/spares/plan/copies-for-the-emptiest", {BASE(10, 1), BASE(10, 0)}, AMPLE, CHORE_COPY, 1},
    {"/spares/plan/copies-before-a-long-build", {{.is_due = true}, BASE(10, 0)}, AMPLE, CHORE_COPY, 1},
    {"/spares/plan/skips-what-cannot-be-copied",
     {{.exists = true, .is_stuck = true}, BASE(10, 1)},
     AMPLE,
     CHORE_COPY,
     1},
    {"/spares/plan/builds-a-missing-base-first",
     {{.exists = true, .is_due = true, .spares = 2}, {.is_due = true}},
     AMPLE,
     CHORE_BUILD,
     1},
    {"/spares/plan/fills-the-budget-exactly", {BASE(400, 0), BASE(200, 0)}, AMPLE, CHORE_COPY, 0},
    {"/spares/plan/copies-only-what-fits", {BASE(500, 0), BASE(100, 1)}, AMPLE, CHORE_COPY, 1},
    {"/spares/plan/leaves-the-machine-room", {BASE(10, 0)}, {2, 1000, 9}, CHORE_NONE, 0},
    {"/spares/plan/sheds-spares-before-bases", {BASE(900, 0), BASE(100, 1)}, AMPLE, CHORE_SHED_SPARE, 1},
    {"/spares/plan/sheds-spares-beyond-the-count", {BASE(10, 2), BASE(10, 3)}, AMPLE, CHORE_SHED_SPARE, 1},
    {"/spares/plan/sheds-the-largest-base-on-a-full-disk",
     {BASE(10, 0), BASE(20, 0)},
     {2, 1000, -1},
     CHORE_SHED_BASE,
     1},
    {"/spares/plan/builds-nothing-on-a-full-disk", {{.is_due = true}}, {2, 1000, -1}, CHORE_NONE, 0},
};

static void test_plan(const void *data)
{
    const Row *row = data;
    size_t which = 0;
    g_assert_cmpint(plan_next(row->stocks, G_N_ELEMENTS(row->stocks), row->allowance, &which), ==, row->chore);
    g_assert_cmpuint(which, ==, row->which);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_test_add_data_func(rows[i].name, &rows[i], test_plan);
    return g_test_run();
}
