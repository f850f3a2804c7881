#include "bot/chat/slack/quota.h"

typedef struct {
    const char *name;
    int64_t times_ms[4];
    size_t count;
    int64_t at_ms;
    bool room; /* under a limit of 3 */
} Row;

static const Row rows[] = {
    {"/quota/first", {0}, 0, 1000, true},
    {"/quota/last-that-fits", {0, 1000}, 2, 2000, true},
    {"/quota/one-too-many", {0, 1000, 2000}, 3, 59999, false},
    {"/quota/after-a-minute", {0, 1000, 2000}, 3, 60000, true},
    {"/quota/counted-after-later-ones", {1000, 2000, 3000}, 3, 0, false},
    {"/quota/between-two-quiet-minutes", {0, 10000, 90000, 100000}, 4, 50000, true},
    {"/quota/full-on-one-side", {0, 70000, 80000, 90000}, 4, 50000, false},
};

static void test_room(const void *data)
{
    const Row *row = data;
    g_assert_cmpint(quota_has_room(row->times_ms, row->count, row->at_ms, 3), ==, row->room);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_test_add_data_func(rows[i].name, &rows[i], test_room);
    return g_test_run();
}
