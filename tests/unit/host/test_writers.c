#include "workspace/host/writers.h"

enum { GROWTH = 8000 };

/* Command N has the id N and started at time N. */
typedef struct {
    const char *name;
    CommandActivity before[3], now[3];
    bool may_guess;
    const char *ended;
} Row;

static const Row rows[] = {
    {"/writers/only-the-one-that-wrote", {{1, 1, 0, 0}, {2, 2, 0, 0}}, {{1, 1, 10, 900}, {2, 2, GROWTH, 1}}, true, "2"},
    {"/writers/several", {{0}}, {{1, 1, GROWTH / 2, 0}, {2, 2, GROWTH / 2, 0}, {3, 3, 0, 0}}, true, "12"},
    {"/writers/not-for-earlier-writes", {{1, 1, GROWTH * 9, 5}}, {{1, 1, GROWTH * 9, 5}, {2, 2, GROWTH, 1}}, true, "2"},
    {"/writers/a-reused-id-starts-from-nothing", {{1, 0, GROWTH, 5}}, {{1, 1, GROWTH, 0}}, false, "1"},
    {"/writers/else-the-busiest", {{1, 1, 0, 50}}, {{1, 1, 0, 51}, {2, 2, 0, 9}}, true, "2"},
    {"/writers/no-guess-if-the-writer-may-have-gone", {{0}}, {{1, 1, 0, 9}}, false, ""},
    {"/writers/never-one-that-slept", {{1, 1, 0, 5}}, {{1, 1, 0, 5}}, true, ""},
};

static GArray *to_array(const CommandActivity commands[3])
{
    GArray *array = g_array_new(FALSE, FALSE, sizeof(CommandActivity));
    for (int i = 0; i < 3 && commands[i].id; i++)
        g_array_append_val(array, commands[i]);
    return array;
}

static void test_row(const void *data)
{
    const Row *row = data;
    g_autoptr(GArray) before = to_array(row->before);
    g_autoptr(GArray) now = to_array(row->now);
    g_autoptr(GArray) writers = activity_find_writers(before, now, GROWTH, row->may_guess);
    g_autoptr(GString) ended = g_string_new(NULL);
    for (guint i = 0; i < writers->len; i++)
        g_string_append_printf(ended, "%d", g_array_index(writers, CommandActivity, i).id);
    g_assert_cmpstr(ended->str, ==, row->ended);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_test_add_data_func(rows[i].name, &rows[i], test_row);
    return g_test_run();
}
