#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/config/headers.h"

typedef struct {
    const char *name, *text;
    const char *headers; /* as JSON with ' for "; NULL if it is refused */
} Row;

static const Row rows[] = {
    {"/headers/one", "X-Team:  a b ", "{'x-team':'a b'}"},
    {"/headers/any-separator", "A: 1; B:2\r\nC: 3\\nD: 4, E: 5;", "{'a':'1','b':'2','c':'3','d':'4','e':'5'}"},
    {"/headers/separators-in-a-value", "Cookie: a=1; b=2,c; https://x", "{'cookie':'a=1; b=2,c; https://x'}"},
    {"/headers/repeated", "A: 1; a: 2", "{'a':'1,2'}"},
    {"/headers/no-name", "hunter2", NULL},
    {"/headers/equals-sign", "A=hunter2", NULL},
    {"/headers/no-value", "A: ; B: hunter2", NULL},
    {"/headers/unusual-character", "A: hunter2\x01", NULL},
    {"/headers/not-the-operators", "Host: hunter2", NULL},
};

static void test_row(const void *data)
{
    const Row *row = data;
    g_autoptr(GError) error = NULL;
    json_auto_t *headers = headers_parse(row->text, &error);
    g_autofree char *got = headers ? g_strdelimit(json_format(headers), "\"", '\'') : NULL;
    g_assert_cmpstr(got, ==, row->headers);
    g_assert_true(headers || (error_is(error, ERROR_INVALID) && !strstr(error->message, "hunter2")));
}

/* Whatever is typed, no value that is accepted could begin another header. */
static void test_any_text(void)
{
    static const char *const pieces[] = {"A", "b-c", ":", ": ", " ", ";", ",", "\r", "\n", "\\n", "\xff", "//", "\t"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned accepted = 0;
    for (int run = 0; run < 3000; run++) {
        g_autoptr(GString) text = g_string_new("A: b");
        for (int count = g_rand_int_range(random, 0, 8); count > 0; count--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        json_auto_t *headers = headers_parse(text->str, NULL);
        const char *name = NULL;
        json_t *value = NULL;
        json_object_foreach (headers, name, value)
            g_assert_true(json_string_length(value) > 0 && !strpbrk(json_string_value(value), "\r\n"));
        accepted += headers != NULL;
    }
    g_assert_cmpuint(accepted, >, 500);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_test_add_data_func(rows[i].name, &rows[i], test_row);
    g_test_add_func("/headers/any-text", test_any_text);
    return g_test_run();
}
