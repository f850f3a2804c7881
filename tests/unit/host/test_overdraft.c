#include <glib.h>

#include "workspace/host/overdraft.h"

#define MB ((int64_t)1 << 20)
enum { MINIMUM_MB = 150, MAX_STEPS = 5 };

typedef enum { END, UNMEASURED, ALLOWED, OVERDRAWN } Outcome;

typedef struct {
    int64_t size_mb, usable_mb;
    Outcome outcome;
} Step;

typedef struct {
    const char *name;
    Step steps[MAX_STEPS];
} Row;

static const Row rows[] = {
    {"/overdraft/growth-above-the-minimum-is-free",
     {{0, 900, UNMEASURED}, {740, 160, UNMEASURED}, {760, 140, ALLOWED}}},
    {"/overdraft/small-amounts-add-up",
     {{0, 140, ALLOWED}, {10, 130, UNMEASURED}, {20, 120, UNMEASURED}, {30, 110, OVERDRAWN}}},
    {"/overdraft/what-others-take-does-not-count", {{5, 140, ALLOWED}, {5, 20, ALLOWED}, {5, 20, UNMEASURED}}},
    {"/overdraft/what-others-free-hides-no-growth", {{0, 20, ALLOWED}, {0, 140, UNMEASURED}, {40, 100, OVERDRAWN}}},
    {"/overdraft/deleting-ends-it", {{0, 100, ALLOWED}, {40, 60, OVERDRAWN}, {40, 60, OVERDRAWN}, {1, 99, ALLOWED}}},
    {"/overdraft/more-space-ends-it",
     {{0, 100, ALLOWED}, {40, 60, OVERDRAWN}, {40, 150, UNMEASURED}, {40, 60, ALLOWED}}},
};

static void test_steps(const void *data)
{
    const Row *row = data;
    Overdraft overdraft = {0};
    for (const Step *step = row->steps; step->outcome != END; step++) {
        Outcome outcome = UNMEASURED;
        if (overdraft_note_space(&overdraft, step->usable_mb * MB, MINIMUM_MB * MB))
            outcome = overdraft_note_size(&overdraft, step->size_mb * MB, step->usable_mb * MB) ? OVERDRAWN : ALLOWED;
        g_assert_cmpint(outcome, ==, step->outcome);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_test_add_data_func(rows[i].name, &rows[i], test_steps);
    return g_test_run();
}
