#include "base/error.h"
#include "workspace/reports/report.h"

enum { ABSENT = TEST_STATUS_COUNT };

static void test_each_pair_of_results(void)
{
    /* Rows are the base's result and columns the change's: passed, failed, skipped, broken, absent. The letters are
     * Newly failing, Still failing, Fixed, sKipped, Missing and Added. */
    static const char *const expected[][ABSENT + 1] = {
        {"", "N", "K", "N", "M"}, {"F", "S", "K", "S", "M"}, {"", "N", "", "N", ""},
        {"F", "S", "", "S", ""},  {"A", "NA", "", "N", ""},
    };
    for (int before = 0; before <= ABSENT; before++) {
        for (int now = 0; now <= ABSENT; now++) {
            g_autoptr(TestReport) base = test_report_new(), changed = test_report_new();
            if (before != ABSENT)
                test_report_add(base, "a", (TestStatus)before);
            if (now != ABSENT)
                test_report_add(changed, "a", (TestStatus)now);
            g_auto(TestChanges) changes = test_report_compare(base, changed);
            const GPtrArray *lists[] = {changes.newly_failing, changes.still_failing, changes.fixed,
                                        changes.newly_skipped, changes.missing,       changes.added};
            g_autoptr(GString) letters = g_string_new(NULL);
            for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
                g_string_append_len(letters, &"NSFKMA"[i], lists[i] -> len);
            g_assert_cmpstr(letters->str, ==, expected[before][now]);
        }
    }
}

static void test_no_result_hides_another(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(17);
    g_autofree char *stem = g_strnfill(REPORT_MAX_NAME * 3, 'x');
    g_autoptr(TestReport) report = test_report_new();
    for (int i = 0; i < 2000; i++) {
        g_autofree char *name = g_strdup_printf("%s (%d)", g_rand_boolean(random) ? stem : "a", i % 5);
        test_report_add(report, i % 7 ? name : "a", (TestStatus)g_rand_int_range(random, 0, TEST_STATUS_COUNT));
    }
    json_auto_t *json = test_report_to_json(report);
    g_autoptr(TestReport) read = test_report_from_json(json, NULL);
    g_assert_cmpint(g_tree_nnodes(read->by_name), ==, 2000);
    for (unsigned i = 0; i < report->tests->len; i++) {
        const TestResult *test = report->tests->pdata[i], *again = test_report_find(read, test->name);
        g_assert_true(again && again->status == test->status);
    }
}

static void test_too_many_tests_are_a_problem(void)
{
    g_autoptr(TestReport) report = test_report_new();
    test_report_add_runner(report, "pytest");
    for (int i = 0; i < REPORT_MAX_TESTS; i++)
        test_report_add(report, "a", TEST_PASSED);
    g_assert_true(test_report_is_whole(report));
    test_report_add(report, "b", TEST_FAILED);
    g_assert_false(test_report_is_whole(report));
}

static void test_a_missing_member_is_an_error(void)
{
    g_autoptr(TestReport) report = test_report_new();
    json_auto_t *whole = test_report_to_json(report);
    const char *key;
    json_t *value;
    json_object_foreach (whole, key, value) {
        json_auto_t *json = json_copy(whole);
        json_object_del(json, key);
        g_autoptr(GError) error = NULL;
        g_assert_null(test_report_from_json(json, &error));
        g_assert_error(error, THIMBLE_ERROR, ERROR_INVALID);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/report/each-pair-of-results", test_each_pair_of_results);
    g_test_add_func("/report/no-result-hides-another", test_no_result_hides_another);
    g_test_add_func("/report/too-many-tests-are-a-problem", test_too_many_tests_are_a_problem);
    g_test_add_func("/report/a-missing-member-is-an-error", test_a_missing_member_is_an_error);
    return g_test_run();
}
