#include "cli/environment.h"

#include <string.h>

#include "base/json.h"

typedef struct {
    const char *name, *text;
    const char *value, *cause; /* of KEY, or of the refusal */
} Row;

static const Row rows[] = {
    {"/env/escaped-quote", "OTHER=\"a \\\"b\\\"\"\nKEY=\"c\\\"\\\\\\$d\"", .value = "c\"\\$d"},
    {"/env/two-lines", "OTHER='a\nKEY=no' # why\nKEY=\"b\nc\"\n", .value = "b\nc"},
    {"/env/quote-in-single-quotes", "KEY='it'\\''s \\n'", .value = "it's \\n"},
    {"/env/semicolon", "export KEY=a; # why\n", .value = "a"},
    {"/env/semicolon-after-quotes", "KEY=\"a;\";", .value = "a;"},
    {"/env/hash", "KEY=a#b # why", .value = "a#b"},
    {"/env/empty", "KEY= # none\nOTHER=b", .value = ""},
    {"/env/apostrophe", "KEY=it's\nOTHER=b's", .value = "it's"},
    {"/env/curly-quotes", "KEY =\u00a0“a\\b”", .value = "a\\b"},
    {"/env/never-closed", "A='a\nb'\n\nKEY=\"a\nOTHER=b", .cause = "line 4: KEY: its quote is never closed"},
    {"/env/closed-by-the-next", "KEY=\"a\nOTHER=\"b\"", .cause = "line 1: KEY: its quote is not closed"},
    {"/env/text-after", "KEY=\"a\" b", .cause = "after its closing quote"},
    {"/env/no-name", "# A note\nKEY: a", .cause = "line 2: expected NAME=VALUE"},
};

static void test_row(const void *data)
{
    const Row *row = data;
    g_autoptr(GBytes) content = g_bytes_new_static(row->text, strlen(row->text));
    g_autoptr(GError) error = NULL;
    json_auto_t *variables = environment_parse(content, &error);
    g_assert_cmpstr(json_get_text(variables, "KEY", NULL), ==, row->value);
    g_assert_true(row->cause ? strstr(error->message, row->cause) != NULL : !error);
}

static void test_what_a_shell_would_quote_reads_back(void)
{
    static const char *const parts[] = {"a", "'", "\"", "\\", "\n", " ", "#", ";", "$", "é", "”", "B=1"};
    g_autoptr(GRand) random = g_rand_new_with_seed(19);
    for (int round = 0; round < 1000; round++) {
        g_autoptr(GString) value = g_string_new(NULL);
        for (int count = g_rand_int_range(random, 0, 8); count > 0; count--)
            g_string_append(value, parts[g_rand_int_range(random, 0, G_N_ELEMENTS(parts))]);
        g_autofree char *quoted = g_shell_quote(value->str);
        g_autofree char *text = g_strdup_printf("OTHER=%s\nKEY=%s\n", quoted, quoted);
        test_row(&(Row){.text = text, .value = value->str});
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_test_add_data_func(rows[i].name, &rows[i], test_row);
    g_test_add_func("/env/what-a-shell-would-quote-reads-back", test_what_a_shell_would_quote_reads_back);
    return g_test_run();
}
