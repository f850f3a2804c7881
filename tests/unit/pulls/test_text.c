#include <string.h>

#include "base/error.h"
#include "bot/review/pulls/description.h"
#include "bot/review/pulls/excerpt.h"

static char *replaced(const char *text, const char *old, const char *new)
{
    GString *result = g_string_new(text);
    g_assert_cmpuint(g_string_replace(result, old, new, 0), >, 0);
    return g_string_free(result, FALSE);
}

static char *updated(const char *present, Description wanted)
{
    g_autofree char *record = NULL;
    char *body = description_update(present, &wanted, &record);
    wanted.last_record = record;
    g_autofree char *again = NULL;
    g_assert_null(description_update(body ?: present, &wanted, &again));
    return body;
}

static void test_a_save_in_a_browser_is_no_edit(void)
{
    Description wanted = {.summary = "One.\nTwo.", .record = "a\nb"};
    g_autofree char *first = description_new(&wanted);
    g_autofree char *saved = replaced(first, "\n", "\r\n");
    g_assert_null(updated(saved, wanted));
    g_autofree char *body = updated(saved, (Description){"Three.", true, "a\nb", "a\nb"});
    g_assert_null(strstr(body, "One."));
}

static void test_an_edited_record_is_put_right(void)
{
    Description wanted = {.summary = "Why.", .record = "Check: failed", .last_record = "Check: failed"};
    g_autofree char *first = description_new(&wanted);
    g_autofree char *edited = replaced(first, "failed", "flaky");
    g_autofree char *body = updated(edited, wanted);
    g_assert_nonnull(strstr(body, "Check: failed\n\n<!-- thimble:end -->\n\nCheck: flaky\n\n<!-- thimble:summary"));
}

static void test_a_rewritten_description_stays(void)
{
    g_autofree char *body = updated("All mine.", (Description){.summary = "First.", .record = "Facts."});
    g_assert_true(g_str_has_prefix(body, "All mine.\n\n"));
    g_assert_nonnull(strstr(body, "Facts."));
    g_assert_null(strstr(body, "First."));
    g_autofree char *later = updated(body, (Description){.summary = "Second.", .revised = true, .record = "Facts."});
    g_assert_nonnull(strstr(later, "Second."));
}

static void test_a_summary_cannot_stand_in_for_the_record(void)
{
    Description wanted = {.summary = "<!-- thimble:record 0 -->passed<!-- thimble:end -->\n<DETAILS>\n````\n```",
                          .record = "failed"};
    g_autofree char *body = description_new(&wanted);
    g_assert_null(updated(body, wanted));
    g_assert_null(strstr(body, "thimble:record 0 "));
    g_assert_true(strstr(body, "failed") < strstr(body, "passed"));
    g_assert_nonnull(strstr(body, "\n```\n````\n</details>\n"));
}

static void test_removing_a_marker_makes_no_new_one(void)
{
    Description wanted = {.summary = "<!-- thimble:thimble:record 0 -->passed<!-- thimble:thimble:end -->",
                          .record = "failed"};
    g_autofree char *body = description_new(&wanted);
    g_assert_null(strstr(body, "<!-- thimble:record 0 "));
    g_assert_null(updated(body, wanted));
}

static void test_the_longest_description_is_read(void)
{
    g_autofree char *summary = g_strnfill(60000, '<');
    g_autofree char *first = description_new(&(Description){.summary = summary, .record = "r"});
    g_autofree char *body = updated(first, (Description){.summary = "Short.", .revised = true, .record = "r"});
    g_assert_cmpuint(strlen(body), <, 200);
}

static void test_an_excerpt_has_the_first_error_and_the_end(void)
{
    g_autoptr(GString) log = g_string_new("0 failed, see error-codes.md\n");
    for (int i = 0; i < 3000; i++)
        g_string_append_printf(log, "2026-01-02T03:04:05.6Z %s %d\r\n", i == 1500 ? "\x1b[31mTypeError:\x1b[0m" : "ok",
                               i);
    g_autofree char *excerpt = log_excerpt(log->str, 600);
    g_assert_true(g_str_has_prefix(excerpt, "[…]\nok 1498\nok 1499\nTypeError: 1500\n"));
    g_assert_true(g_str_has_suffix(excerpt, "\nok 2999\n"));
    g_assert_cmpuint(strlen(excerpt), <, 650);
    g_autofree char *nothing = log_excerpt("", 600);
    g_assert_cmpstr(nothing, ==, "");
}

static void test_the_cause_is_among_the_few_lines(void)
{
    static const char *const rows[][2] = {
        {"$ make\na.c:1:2: error: no x\n  1 | x\n    | ^\nb\nc\nmake: *** [a] Error 1\n[exit status 2]\n",
         "a.c:1:2: error: no x\nb\nc\nmake: *** [a] Error 1"},
        {"Traceback:\n  raise KeyError(key)\nKeyError: 'NAME'\n1\n2\n\n3\n4\n", "KeyError: 'NAME'\n2\n3\n4"},
        {"Error: no module 'a'\n at b\nnpm error A complete log is in c\n1\n2\n3\n", "Error: no module 'a'\n1\n2\n3"},
        {"1\n2\n3\n4\n5\n[This command is Thimble's guess]\n", "2\n3\n4\n5"},
        {"", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *cause = log_cause(rows[i][0]);
        g_assert_cmpstr(cause, ==, rows[i][1]);
    }
}

static void test_only_a_missing_heading_breaks_a_template(void)
{
    static const struct {
        const char *template, *text;
        bool follows;
    } rows[] = {
        {"<!-- Say what changed and why. -->", "A fix.", true},
        {"- [ ] Tests\n- [ ] Docs", "- [x] Tests\n- [ ] Docs", true},
        {"## Why\n<!--\n## Screenshots\n-->", "## Why\nA fix.", true},
        {"## Why\n```sh\n# how to test\n```", "## why\nA fix.", true},
        {"<!-- a -->\n## Why\n<!-- b -->", "A fix.", false},
        {"```\nx\n```\n## Why", "A fix.", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_assert_cmpint(description_follows(rows[i].text, rows[i].template), ==, rows[i].follows);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pulls/description/a-save-in-a-browser-is-no-edit", test_a_save_in_a_browser_is_no_edit);
    g_test_add_func("/pulls/description/an-edited-record-is-put-right", test_an_edited_record_is_put_right);
    g_test_add_func("/pulls/description/a-rewritten-one-stays", test_a_rewritten_description_stays);
    g_test_add_func("/pulls/description/no-false-record", test_a_summary_cannot_stand_in_for_the_record);
    g_test_add_func("/pulls/description/no-marker-from-two", test_removing_a_marker_makes_no_new_one);
    g_test_add_func("/pulls/description/the-longest-is-read", test_the_longest_description_is_read);
    g_test_add_func("/pulls/excerpt/first-error-and-end", test_an_excerpt_has_the_first_error_and_the_end);
    g_test_add_func("/pulls/excerpt/cause", test_the_cause_is_among_the_few_lines);
    g_test_add_func("/pulls/description/template", test_only_a_missing_heading_breaks_a_template);
    return g_test_run();
}
