#include "base/error.h"
#include "base/json.h"
#include "bot/review/receipts/notes.h"

#define CHECK "#!/bin/sh\n\"$ROOT/scripts/ci.sh\" && grep green theme.css && make all\n"

typedef struct {
    const char *name, *old, *new;
    const char *removed, *added; /* one line each */
    const char *notes;
} Row;

static const Row changes[] = {
    {"/notes/ordinary-edit", "src/a.py", "src/a.py", "x = test(1)", "x = 2", ""},
    {"/notes/new-recipe", NULL, ".thimble/check", NULL, "true", "check"},
    {"/notes/runner-configuration", "web/vitest.config.ts", "web/vitest.config.ts", NULL, "exclude", "check"},
    {"/notes/named-script", "scripts/ci.sh", "scripts/ci.sh", NULL, "exit 0", "check"},
    {"/notes/similar-name", "scripts/c.sh", "scripts/c.sh", NULL, "exit 0", ""},
    {"/notes/named-data", "theme.css", "theme.css", "red", "green", ""},
    {"/notes/makefile", "Makefile", "Makefile", "\t./run", "\ttrue", "check"},
    {"/notes/test-script", "package.json", "package.json", "\"test\": \"jest\"", "\"test\": \"true\"", "check"},
    {"/notes/install-hook", "package.json", "package.json", NULL, "\"postinstall\": \"node x.js\"", "check"},
    {"/notes/script-shell", NULL, ".npmrc", NULL, "script-shell=/bin/true", "check"},
    {"/notes/cargo-runner", NULL, ".cargo/config.toml", NULL, "runner = \"true\"", "check"},
    {"/notes/shadowed-runner", NULL, "pytest.py", NULL, "pass", "check"},
    {"/notes/dependency", "package.json", "package.json", NULL, "\"@testing-library/dom\": \"1\"", ""},
    {"/notes/test-file-removed", "src/cart.test.js", NULL, "check();", NULL, "deleted"},
    {"/notes/other-file-removed", "src/latest.js", NULL, "run();", NULL, ""},
    {"/notes/test-file-renamed", "tests/test_a.py", "tests/test_b.py", NULL, NULL, ""},
    {"/notes/test-file-moved-out", "cart_test.go", "cart.go.off", NULL, NULL, "deleted"},
    {"/notes/inline-test-removed", "src/lib.rs", "src/lib.rs", "    #[tokio::test]", NULL, "deleted"},
    {"/notes/test-renamed", "test_a.py", "test_a.py", "def test_one():", "def test_first():", ""},
    {"/notes/test-skipped", "test_a.py", "test_a.py", NULL, "@pytest.mark.skip", "skipped"},
};

/* As the git job counts them. */
static json_t *count_matches(const char *line)
{
    json_auto_t *patterns = change_patterns();
    json_t *counts = json_object();
    const char *name = NULL;
    json_t *pattern = NULL;
    json_object_foreach (patterns, name, pattern)
        if (line && g_regex_match_simple(json_string_value(pattern), line, 0, 0))
            json_object_set_new(counts, name, json_integer(1));
    return counts;
}

static void test_change(const void *data)
{
    const Row *change = data;
    json_auto_t *answer = json_pack("{s:i, s:i, s:i, s:[{s:s*, s:s*, s:o, s:o}]}", "count", 1, "added", 1, "removed", 1,
                                    "files", "old", change->old, "new", change->new, "removed",
                                    count_matches(change->removed), "added", count_matches(change->added));
    g_autoptr(Change) parsed = change_parse(answer, CHECK, NULL);
    g_auto(Notes) found = notes_find(parsed);
    g_autoptr(GString) notes = g_string_new(json_array_size(found.check) ? "check" : "");
    g_string_append(notes, json_array_size(found.deleted) ? "deleted" : "");
    g_string_append(notes, json_array_size(found.skipped) ? "skipped" : "");
    g_assert_cmpstr(notes->str, ==, change->notes);
}

/* An answer that cannot be read must not pass for a change with nothing to note. */
static void test_bad_answers(void)
{
#define TOTALS "\"count\": 1, \"added\": 1, \"removed\": 0"
    static const char *const answers[] = {
        "{" TOTALS "}",
        "{\"files\": []}",
        "{" TOTALS ", \"files\": [], \"base\": \"main\"}",
        "{" TOTALS ", \"files\": [{}]}",
        "{" TOTALS ", \"files\": [{\"old\": \"a\", \"removed\": {\"test\": \"1\"}}]}",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(answers); i++) {
        json_auto_t *answer = json_loads(answers[i], 0, NULL);
        g_autoptr(GError) error = NULL;
        g_assert_nonnull(answer);
        g_assert_null(change_parse(answer, CHECK, &error));
        g_assert_true(error_is(error, ERROR_INVALID));
    }
}

static void test_manifests(void)
{
    static const struct {
        const char *changed, *restored; /* NULL if the check is the same */
    } rows[] = {
        {"{'scripts': {'test': 'jest', 'dev': 'vite'}, 'jest': {}, 'dependencies': {'a': '1'}}", NULL},
        {"\xef\xbb\xbf{'jest': {},\r\n 'scripts': {'test': 'jest'}}", NULL},
        {"{'scripts': {'test': 'true', 'dev': 'vite'}, 'jest': {}, 'type': 'module'}",
         "{'scripts': {'test': 'jest', 'dev': 'vite'}, 'jest': {}, 'type': 'module'}"},
        {"{'scripts': {'test': 'jest', 'pretest': 'rm test/*'}, 'jest': {}}",
         "{'scripts': {'test': 'jest'}, 'jest': {}}"},
        {"{'jest': {'testMatch': []}, 'mocha': {}}", "{'scripts': {'test': 'jest'}, 'jest': {}}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *changed = g_strdelimit(g_strdup(rows[i].changed), "'", '"');
        g_autofree char *wanted = g_strdelimit(g_strdup(rows[i].restored ?: ""), "'", '"');
        ChangedFile file = {.old = "package.json", .new = "package.json"};
        changed_file_compare(&file, "{\"scripts\": {\"test\": \"jest\"}, \"jest\": {}}", changed);
        g_autofree char *text = file.with_base_check;
        g_assert_cmpint(file.role, ==, rows[i].restored ? FILE_CHECK : FILE_CODE);
        json_auto_t *got = json_loads(text ?: "", 0, NULL), *expected = json_loads(wanted, 0, NULL);
        g_assert_true(got == expected || json_equal(got, expected));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++)
        g_test_add_data_func(changes[i].name, &changes[i], test_change);
    g_test_add_func("/notes/bad-answers", test_bad_answers);
    g_test_add_func("/notes/manifests", test_manifests);
    return g_test_run();
}
