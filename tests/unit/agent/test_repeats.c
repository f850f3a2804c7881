#include "bot/agent/repeats.h"

/* Each word is a reply and each sign a call. A letter fails, and a digit succeeds. */
typedef struct {
    const char *name, *replies;
    unsigned count;
} Row;

static const Row rows[] = {
    {"/repeats/one-failure", "a", 0},
    {"/repeats/the-same-failure", "a a a a", 3},
    {"/repeats/two-in-turn", "a b a b a", 3},
    {"/repeats/three-in-turn", "a b c a b c", 3},
    {"/repeats/several-in-a-reply", "ab ba ab", 2},
    {"/repeats/one-reply-counts-once", "aaaaaaaaaaaaaaaaaaaa", 0},
    {"/repeats/something-new", "a a a b", 0},
    {"/repeats/something-new-in-the-reply", "a a ba", 0},
    {"/repeats/edits-between-tests", "a 1 a 2 a 3 a", 0},
    {"/repeats/an-edit-with-each-test", "1a 2a 3a", 0},
    {"/repeats/successes", "1 1 1 1", 0},
    {"/repeats/the-same-success-between", "a 1 a 1 a 1 a", 2},
    {"/repeats/the-same-success-in-each-reply", "1a 1a a1", 2},
    {"/repeats/two-successes-in-turn", "1 2 a 1 a 2 a", 2},
    {"/repeats/successes-after-a-repeat", "1 a a 1 1 1 1", 1},
    {"/repeats/a-new-success", "1 a 1 a 1 a 2 a", 0},
};

static void test_count(const void *data)
{
    const Row *row = data;
    Repeats repeats = {0};
    int64_t reply = 1;
    for (const char *call = row->replies; *call; call++) {
        if (*call == ' ')
            reply++;
        else
            repeats_note(&repeats, reply, *call, g_ascii_isalpha(*call));
    }
    g_assert_cmpuint(repeats.count, ==, row->count);
}

static int64_t fingerprint(const char *tool, const char *text)
{
    json_auto_t *args = json_loads(text, 0, NULL);
    return repeats_fingerprint(tool, args, NULL);
}

static void test_fingerprint(void)
{
    int64_t usual = fingerprint("read", "{\"a\": 1, \"b\": {\"x\": 1, \"y\": 2}}");
    g_assert_cmpint(usual, ==, fingerprint("read", "{\"b\": {\"y\": 2, \"x\": 1}, \"c\": null, \"a\": 1}"));
    g_assert_cmpint(usual, !=, fingerprint("read", "{\"a\": 2, \"b\": {\"x\": 1, \"y\": 2}}"));
    g_assert_cmpint(repeats_fingerprint("list", NULL, "a"), !=, repeats_fingerprint("list", NULL, "a b"));
    g_assert_cmpint(usual, !=, fingerprint("edit", "{\"a\": 1, \"b\": {\"x\": 1, \"y\": 2}}"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_test_add_data_func(rows[i].name, &rows[i], test_count);
    g_test_add_func("/repeats/fingerprint", test_fingerprint);
    return g_test_run();
}
