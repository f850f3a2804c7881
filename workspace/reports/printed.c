/* Results that a runner only prints. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/terminal.h"
#include "base/text.h"
#include "workspace/reports/formats.h"

/* Longer lines are no test's result, and a pattern would be slow on them. */
enum { MAX_LINE = 4096 };

bool next_line(const char **text, GString *line)
{
    if (!**text)
        return false;
    g_string_truncate(line, 0);
    const char *at = *text;
    while (*at && *at != '\n') {
        size_t plain = strcspn(at, "\033\r\n");
        g_string_append_len(line, at, (gssize)plain);
        at += plain;
        if (*at && *at != '\n')
            at += MAX(terminal_escape_length(at), 1);
    }
    *text = *at ? at + 1 : at;
    return true;
}

enum { MAX_GROUPS = 6 };

/* The line's groups, with "" for those that did not take part, or NULL. */
static GStrv match(const GRegex *pattern, const GString *line)
{
    g_autoptr(GMatchInfo) found = NULL;
    if (line->len > MAX_LINE || !g_regex_match(pattern, line->str, 0, &found))
        return NULL;
    g_autoptr(GStrvBuilder) groups = g_strv_builder_new();
    for (int i = 0; i < MAX_GROUPS; i++) {
        g_autofree char *group = g_match_info_fetch(found, i);
        g_strv_builder_add(groups, group ? group : "");
    }
    return g_strv_builder_end(groups);
}

static GRegex *pattern_new(const char *source)
{
    return g_regex_new(source, 0, 0, NULL);
}

static uint64_t number(const char *digits)
{
    return g_ascii_strtoull(digits, NULL, 10);
}

typedef struct {
    TestReport *report;
    char *name;
    bool has_harness, has_summary, failed;
    uint64_t announced, seen, seen_failing;
    bool miscounted;
} CargoTarget;

static void end_target(CargoTarget *target)
{
    if (target->name && target->failed && target->seen_failing == 0)
        test_report_add(target->report, target->name, TEST_BROKEN);
    else if (target->name && !target->has_harness)
        test_report_add(target->report, target->name, TEST_PASSED);
    bool miscounted = target->miscounted || (target->has_harness && !target->has_summary && !target->failed) ||
                      (target->has_summary && target->seen != target->announced);
    g_free(target->name);
    *target = (CargoTarget){.report = target->report, .miscounted = miscounted};
}

static void add_cargo_test(CargoTarget *target, GStrv groups)
{
    /* An example's line number is left out, since an edit above it would make it another test. */
    g_autofree char *name = g_strconcat(target->name, " > ", groups[1], groups[2], NULL);
    TestStatus status = *groups[3] == 'o' ? TEST_PASSED : *groups[3] == 'F' ? TEST_FAILED : TEST_SKIPPED;
    test_report_add(target->report, name, status);
    target->seen++;
    target->seen_failing += status == TEST_FAILED;
}

bool cargo_read(const char *text, TestReport *report, GError **error)
{
    g_autoptr(GRegex) begins = pattern_new("^ +(?:Running (?:[^`]*\\(|`)[^ ]*/deps/([^/ ]+)-[0-9a-f]{16}|"
                                           "Running [^`]*\\([^ ]*/([^/ ]+)-[0-9a-f]{16}|(Doc-tests .+))");
    g_autoptr(GRegex) announces = pattern_new("^running (\\d+) tests?$");
    g_autoptr(GRegex) result = pattern_new("^test (.+?)(?: \\(line \\d+\\)(.*?))? \\.\\.\\. (ok|FAILED|ignored)\\b");
    g_autoptr(GString) line = g_string_new(NULL);
    CargoTarget target = {.report = report};
    bool any = false;
    while (next_line(&text, line)) {
        g_auto(GStrv) groups = NULL;
        if ((groups = match(begins, line))) {
            end_target(&target);
            target.name = g_strconcat(groups[1], groups[2], groups[3], NULL);
            any = true;
        } else if (target.name && (groups = match(result, line))) {
            add_cargo_test(&target, groups);
        } else if ((groups = match(announces, line))) {
            target.has_harness = true;
            target.announced += number(groups[1]);
        }
        target.has_summary |= g_str_has_prefix(line->str, "test result: ");
        target.failed |=
            g_str_has_prefix(line->str, "error: test failed") || g_str_has_prefix(line->str, "error: doctest failed");
    }
    end_target(&target);
    if (!any)
        return fail(error, ERROR_INVALID, "the runner ended before its tests began");
    return !target.miscounted || fail(error, ERROR_INVALID, "not every test's result was printed on a line of its own");
}

static void add_tap_test(TestReport *report, const char *heading, GStrv groups)
{
    g_autofree char *description = *groups[4] ? g_strdup(groups[4]) : g_strconcat("test ", groups[3], NULL);
    g_autofree char *name = heading ? g_strconcat(heading, " > ", description, NULL) : g_strdup(description);
    test_report_add(report, name, *groups[5] ? TEST_SKIPPED : *groups[2] ? TEST_FAILED : TEST_PASSED);
}

bool tap_read(const char *text, TestReport *report, GError **error)
{
    if (!g_str_has_prefix(text, "1..") && !strstr(text, "\n1..") && !strstr(text, "TAP version "))
        return true;
    g_autoptr(GRegex) result = pattern_new("^((?:    )*)(not )?ok(?: (\\d+))?(?: -)?(?: ([^#\\s].*?))??"
                                           "(?: +# (?:((?i:skip|todo))|time=).*)?$");
    g_autoptr(GRegex) plan = pattern_new("^1\\.\\.(\\d+)(?: +#.*)?$");
    g_autoptr(GString) line = g_string_new(NULL);
    /* tape names only assertions, under a comment with their test's name. */
    bool has_headings = strstr(text, "TAP version 13") && !strstr(text, "# Subtest"), bailed_out = false;
    g_autofree char *heading = NULL;
    uint64_t planned = 0, seen = 0, plans = 0;
    while (next_line(&text, line)) {
        g_auto(GStrv) groups = NULL;
        if ((groups = match(result, line))) {
            add_tap_test(report, heading, groups);
            seen += !*groups[1];
        } else if ((groups = match(plan, line))) {
            planned += number(groups[1]);
            plans++;
        } else if (has_headings && g_str_has_prefix(line->str, "# ")) {
            g_free(heading);
            heading = text_clip(line->str + 2, REPORT_MAX_NAME);
        }
        bailed_out |= g_str_has_prefix(line->str, "Bail out!");
    }
    if (plans > 0 || seen > 0)
        test_report_add_runner(report, "TAP");
    return (!bailed_out && seen == planned) ||
           fail(error, ERROR_INVALID, "it has %" G_GUINT64_FORMAT " results where %" G_GUINT64_FORMAT " were planned",
                seen, planned);
}

/* `make test` calls CTest by its full path, where it cannot be asked for XML. */
bool ctest_read(const char *text, TestReport *report, GError **error)
{
    if (!strstr(text, "Test project "))
        return true;
    g_autoptr(GRegex) result = pattern_new("^ *\\d+/\\d+ +Test +#\\d+: (.+?) \\.+ *(?:(Passed)|"
                                           "\\*\\*\\*(Skipped|Not Run \\(Disabled\\))?)");
    g_autoptr(GString) line = g_string_new(NULL);
    bool ended = true;
    while (next_line(&text, line)) {
        g_auto(GStrv) groups = match(result, line);
        if (groups) {
            test_report_add(report, groups[1], *groups[2] ? TEST_PASSED : *groups[3] ? TEST_SKIPPED : TEST_FAILED);
            test_report_add_runner(report, "ctest");
        }
        ended = !groups && (ended || g_str_has_prefix(line->str, "Total Test time"));
    }
    return ended || fail(error, ERROR_INVALID, "the runner ended before its tests did");
}

const char *runner_without_tests(const char *text)
{
    static const struct {
        const char *runner, *words;
    } signs[] = {
        {"npm", "\nError: no test specified"},
        {"jest", "No tests found, exiting with code"},
        {"vitest", "No test files found, exiting with code"},
        {"mocha", "Error: No test files found"},
        {"bun", "No tests found!"},
        {"bun", "error: 0 test files matching"},
        {"deno", "No test modules found"},
        {"go", "no packages to test"},
        {"ctest", "No tests were found!!!"},
        {"meson", "No tests defined."},
        {"maven", " No tests to run."},
        {"maven", " Tests are skipped."},
        {"maven", " Tests run: 0, Failures: 0"},
        {"gradle", ":test NO-SOURCE"},
        {"gradle", ":test SKIPPED"},
        {"phpunit", "No tests executed!"},
        {"prove", "Result: NOTESTS"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        if (strstr(text, signs[i].words))
            return signs[i].runner;
    return NULL;
}
