#include "base/error.h"
#include "screenshots/keys.h"

static void test_chords(void)
{
    static const struct {
        const char *written;
        int count;
        const char *key, *code, *text;
    } rows[] = {
        {"Enter", 1, "Enter", "Enter", "\r"}, {"space", 1, " ", "Space", " "},
        {"K", 1, "K", "KeyK", "K"},           {"Ctrl+K", 2, "k", "KeyK", ""},
        {"Shift+k", 2, "K", "KeyK", "K"},     {"Control+Shift+Enter", 3, "Enter", "Enter", ""},
        {"Control++", 2, "+", "", ""},        {"+", 1, "+", "", "+"},
        {"F12", 1, "F12", "F12", ""},         {"é", 1, "é", "", "é"},
        {"Alt+7", 2, "7", "Digit7", ""},      {"Shift", 1, "Shift", "ShiftLeft", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        Chord chord;
        g_assert_true(chord_parse(rows[i].written, &chord, NULL));
        g_assert_cmpint(chord.count, ==, rows[i].count);
        g_assert_cmpstr(chord.keys[chord.count - 1].key, ==, rows[i].key);
        g_assert_cmpstr(chord.keys[chord.count - 1].code, ==, rows[i].code);
        g_assert_cmpstr(chord.keys[chord.count - 1].text, ==, rows[i].text);
    }
}

static void test_refusals(void)
{
    static const char *const rows[] = {"", "Any", "a+b", "Control+", "F13", "\n", "\xff", "Alt+Alt+Alt+Alt+Alt+a"};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        Chord chord;
        g_autoptr(GError) error = NULL;
        g_assert_false(chord_parse(rows[i], &chord, &error));
        g_assert_error(error, THIMBLE_ERROR, ERROR_INVALID);
    }
}

static void test_only_modifiers_come_before_the_key(void)
{
    static const char *const pieces[] = {"Control", "Shift", "+", "+", "+", "a", "F", "1", "é", "\xc3", "Tab"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 20000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int left = g_rand_int_range(random, 0, 8); left > 0; left--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        Chord chord;
        if (!chord_parse(text->str, &chord, NULL))
            continue;
        for (int i = 0; i < chord.count; i++)
            g_assert_true(g_utf8_validate(chord.keys[i].key, -1, NULL) &&
                          (chord.keys[i].modifier || i == chord.count - 1));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/keys/chords", test_chords);
    g_test_add_func("/keys/refusals", test_refusals);
    g_test_add_func("/keys/only-modifiers-come-before-the-key", test_only_modifiers_come_before_the_key);
    return g_test_run();
}
