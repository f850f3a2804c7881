#include "workspace/reports/report.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

enum { MAX_RUNNERS = 16, MAX_RUNNER_NAME = 32, MAX_PROBLEM = 300 };

static const char *const status_names[TEST_STATUS_COUNT] = {"passed", "failed", "skipped", "broken"};

typedef struct {
    TestResult result;
    unsigned repeats; /* how often its name has come again */
} Entry;

static void entry_free(void *data)
{
    Entry *entry = data;
    g_free(entry->result.name);
    g_free(entry);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

TestReport *test_report_new(void)
{
    TestReport *report = g_new0(TestReport, 1);
    report->tests = g_ptr_array_new_with_free_func(entry_free);
    report->runners = g_ptr_array_new_with_free_func(g_free);
    report->by_name = g_tree_new(compare_names);
    return report;
}

void test_report_free(TestReport *report)
{
    if (!report)
        return;
    g_tree_unref(report->by_name);
    g_ptr_array_unref(report->tests);
    g_ptr_array_unref(report->runners);
    g_free(report->problem);
    g_free(report);
}

/* Long names often differ only at their ends, so a digest stands for what is cut. */
static char *bounded_name(const char *name)
{
    g_autofree char *line = text_one_line(name, REPORT_MAX_NAME * 2);
    if (strlen(line) <= REPORT_MAX_NAME)
        return g_steal_pointer(&line);
    g_autofree char *head = text_clip(line, REPORT_MAX_NAME - 30);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    return g_strdup_printf("%s%.8s", head, digest);
}

void test_report_add(TestReport *report, const char *name, TestStatus status)
{
    if (report->tests->len >= REPORT_MAX_TESTS) {
        test_report_set_problem(report, "there are more than %d tests", REPORT_MAX_TESTS);
        return;
    }
    g_autofree char *plain = bounded_name(name);
    char *unique = g_strdup(plain);
    for (Entry *first = g_tree_lookup(report->by_name, plain); g_tree_lookup(report->by_name, unique);) {
        g_free(unique);
        unique = g_strdup_printf("%s (%u)", plain, ++first->repeats + 1);
    }
    Entry *entry = g_memdup2(&(Entry){.result = {unique, status}}, sizeof *entry);
    g_ptr_array_add(report->tests, entry);
    g_tree_insert(report->by_name, unique, entry);
    report->counts[status]++;
}

void test_report_add_runner(TestReport *report, const char *runner)
{
    g_autofree char *name = text_one_line(runner, MAX_RUNNER_NAME);
    if (report->runners->len < MAX_RUNNERS &&
        !g_ptr_array_find_with_equal_func(report->runners, name, g_str_equal, NULL))
        g_ptr_array_add(report->runners, g_steal_pointer(&name));
}

void test_report_set_problem(TestReport *report, const char *format, ...)
{
    if (report->problem)
        return;
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    report->problem = text_one_line(text, MAX_PROBLEM);
}

void test_report_merge(TestReport *report, const TestReport *other)
{
    for (unsigned i = 0; i < other->tests->len; i++) {
        const TestResult *test = other->tests->pdata[i];
        test_report_add(report, test->name, test->status);
    }
    for (unsigned i = 0; i < other->runners->len; i++)
        test_report_add_runner(report, other->runners->pdata[i]);
    if (other->problem)
        test_report_set_problem(report, "%s", other->problem);
}

const TestResult *test_report_find(const TestReport *report, const char *name)
{
    return g_tree_lookup(report->by_name, name);
}

bool test_report_is_whole(const TestReport *report)
{
    return report->runners->len > 0 && !report->problem;
}

bool test_status_parse(const char *name, TestStatus *status)
{
    for (*status = 0; *status < TEST_STATUS_COUNT; (*status)++)
        if (g_strcmp0(name, status_names[*status]) == 0)
            return true;
    return false;
}

/* Names are grouped by status, since a value for each test's status would pass JSON_MAX_VALUES. */
json_t *test_report_to_json(const TestReport *report)
{
    json_t *json = json_pack("{s:[],s:o}", "runners", "problem", json_text(report->problem));
    for (unsigned i = 0; i < report->runners->len; i++)
        json_array_append_new(json_object_get(json, "runners"), json_string(report->runners->pdata[i]));
    for (TestStatus status = 0; status < TEST_STATUS_COUNT; status++)
        json_object_set_new(json, status_names[status], json_array());
    for (unsigned i = 0; i < report->tests->len; i++) {
        const TestResult *test = report->tests->pdata[i];
        json_array_append_new(json_object_get(json, status_names[test->status]), json_string(test->name));
    }
    return json;
}

static const json_t *texts_of(const json_t *json, const char *key, GError **error)
{
    const json_t *array = json_object_get(json, key);
    bool valid = json_is_array(array);
    for (size_t i = 0; valid && i < json_array_size(array); i++)
        valid = json_is_string(json_array_get(array, i));
    return valid ? array : or_null(fail(error, ERROR_INVALID, "a test report's \"%s\" is not a list of names", key));
}

TestReport *test_report_from_json(const json_t *json, GError **error)
{
    g_autoptr(TestReport) report = test_report_new();
    const json_t *runners = texts_of(json, "runners", error), *problem = json_object_get(json, "problem");
    if (!runners)
        return NULL;
    if (json_is_string(problem))
        test_report_set_problem(report, "%s", json_string_value(problem));
    else if (!json_is_null(problem))
        return or_null(fail(error, ERROR_INVALID, "a test report does not say whether it is whole"));
    for (size_t i = 0; i < json_array_size(runners); i++)
        test_report_add_runner(report, json_string_value(json_array_get(runners, i)));
    for (TestStatus status = 0; status < TEST_STATUS_COUNT; status++) {
        const json_t *names = texts_of(json, status_names[status], error);
        if (!names)
            return NULL;
        for (size_t i = 0; i < json_array_size(names); i++)
            test_report_add(report, json_string_value(json_array_get(names, i)), status);
    }
    return g_steal_pointer(&report);
}

static bool fails(const TestResult *test)
{
    return test && (test->status == TEST_FAILED || test->status == TEST_BROKEN);
}

static bool ran(const TestResult *test)
{
    return test && (test->status == TEST_PASSED || test->status == TEST_FAILED);
}

TestChanges test_report_compare(const TestReport *base, const TestReport *changed)
{
    TestChanges changes = {g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new(),
                           g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new()};
    for (unsigned i = 0; i < changed->tests->len; i++) {
        const TestResult *now = changed->tests->pdata[i], *before = test_report_find(base, now->name);
        if (fails(now))
            g_ptr_array_add(fails(before) ? changes.still_failing : changes.newly_failing, now->name);
        else if (now->status == TEST_PASSED && fails(before))
            g_ptr_array_add(changes.fixed, now->name);
        else if (now->status == TEST_SKIPPED && ran(before))
            g_ptr_array_add(changes.newly_skipped, now->name);
        if (ran(now) && !before)
            g_ptr_array_add(changes.added, now->name);
    }
    for (unsigned i = 0; i < base->tests->len; i++) {
        const TestResult *before = base->tests->pdata[i];
        if (ran(before) && !test_report_find(changed, before->name))
            g_ptr_array_add(changes.missing, before->name);
    }
    return changes;
}

void test_changes_clear(TestChanges *changes)
{
    GPtrArray **lists[] = {&changes->newly_failing, &changes->still_failing, &changes->fixed,
                           &changes->newly_skipped, &changes->missing,       &changes->added};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_clear_pointer(lists[i], g_ptr_array_unref);
}
