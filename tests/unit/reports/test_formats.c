#include "workspace/reports/formats.h"

typedef struct {
    const char *name;
    ReportReader *read;
    const char *text;
    bool whole;
    const char *tests; /* each as "+" for passed, "-" for failed, "~" for skipped or "!" for broken, its name and "|" */
} Row;

#define CARGO_LIB "     Running unittests src/lib.rs (target/debug/deps/shop-0123456789abcdef)\n"
#define GO(action, rest) "{\"Action\":\"" action "\",\"Package\":\"p\"" rest "}\n"

static const Row rows[] = {
    {"junit/marks", junit_read,
     "\xef\xbb\xbf<?xml version='1.0'?>\r\n<testsuites><testsuite name='s'><testcase name='a' classname='C'/>"
     "<testcase name='b &amp; c'><error>\033[31m</error></testcase><testcase name='d'><skipped/></testcase>"
     "<testcase name='e'><flakyFailure/></testcase></testsuite></testsuites>",
     true, "+C > a|-s > b & c|~s > d|+s > e|"},
    {"junit/one-name-twice", junit_read,
     "<testsuite><testcase name='a'/><testcase name='a'><failure/></testcase></testsuite>", true, "+a|-a (2)|"},
    {"junit/cut", junit_read, "<testsuite><testcase name='a'/><testcase name='b'>", false, "+a|"},
    {"junit/other-xml", junit_read, "<project><testcase name='a'/></project>", false, ""},
    {"junit/entity", junit_read, "<!DOCTYPE t [<!ENTITY a 'b'>]><testsuite><testcase name='&a;'/></testsuite>", false,
     ""},
    {"events/whole", events_read, "{\"name\":\"a\\nb\",\"status\":\"broken\"}\n{\"end\":true}\n", true, "!a b|"},
    {"events/no-end", events_read, "{\"name\":\"a\",\"status\":\"passed\"}\n", false, "+a|"},
    {"events/unknown-status", events_read, "{\"name\":\"a\",\"status\":\"fine\"}\n{\"end\":true}\n", false, ""},
    {"go/failed-test", go_read, GO("fail", ",\"Test\":\"A\"") GO("pass", ",\"Test\":\"B\"") GO("fail", ""), true,
     "-p.A|+p.B|"},
    {"go/timed-out", go_read, GO("run", ",\"Test\":\"A\"") GO("fail", ""), true, "!p|"},
    {"go/old-build-failure", go_read, "FAIL\tq [build failed]\n" GO("skip", ""), true, "!q|"},
    {"go/cut", go_read, GO("pass", ",\"Test\":\"A\""), false, "+p.A|"},
    {"cargo/colours-and-examples", cargo_read,
     CARGO_LIB "running 2 tests\ntest a ... \033[32mok\033[0m\ntest b ... ignored, slow\ntest result: ok.\n"
               "   Doc-tests shop\nrunning 1 test\ntest src/lib.rs - f (line 7) - compile ... FAILED\n"
               "test result: FAILED.\nerror: doctest failed\n",
     true, "+shop > a|~shop > b|-Doc-tests shop > src/lib.rs - f - compile|"},
    {"cargo/crash", cargo_read, CARGO_LIB "running 2 tests\ntest a ... ok\nerror: test failed, to rerun\n", true,
     "+shop > a|!shop|"},
    {"cargo/own-harness", cargo_read, "     Running `/t/deps/ui-0123456789abcdef`\nall good\n", true, "+ui|"},
    {"cargo/exit-in-a-test", cargo_read, CARGO_LIB "running 2 tests\ntest a ... ok\n", false, "+shop > a|"},
    {"cargo/mixed-lines", cargo_read, CARGO_LIB "running 1 test\ntest a ... hello\nok\ntest result: ok.\n", false, ""},
    {"cargo/no-build", cargo_read, "error: could not compile `shop`\n", false, ""},
    {"tap/subtests", tap_read,
     "# Subtest: s\r\n    not ok 1 - a\r\n    1..1\r\nnot ok 1 - s # time=3ms\r\nnot ok 2 b # TODO\r\nok\r\n1..3\r\n",
     true, "-a|-s|~b|+test|"},
    {"tap/tape", tap_read, "TAP version 13\n# adds\nok 1 is equal\n1..1\n", true, "+adds > is equal|"},
    {"tap/no-plan", tap_read, "TAP version 14\nok 1\n", false, "+test 1|"},
    {"tap/bail-out", tap_read, "1..1\nok 1 a\nBail out!\n", false, "+a|"},
    {"tap/other-output", tap_read, "ok 1 file copied\nok  \tshop\t0.1s\n", true, ""},
    {"ctest/cut", ctest_read, "Test project /b\n1/2 Test #1: a b ....***Timeout 9 sec\n", false, "-a b|"},
};

static void test_read(const void *data)
{
    const Row *row = data;
    g_autoptr(TestReport) report = test_report_new();
    g_autoptr(GError) error = NULL;
    g_assert_cmpint(row->read(row->text, report, &error), ==, row->whole);
    g_assert_cmpint(error == NULL, ==, row->whole);
    g_autoptr(GString) tests = g_string_new(NULL);
    for (unsigned i = 0; i < report->tests->len; i++) {
        const TestResult *test = report->tests->pdata[i];
        g_string_append_printf(tests, "%c%s|", "+-~!"[test->status], test -> name);
    }
    g_assert_cmpstr(tests->str, ==, row->tests);
}

static void test_a_cut_report_is_never_whole(void)
{
    const Row *whole[] = {&rows[0], &rows[5]};
    for (size_t i = 0; i < G_N_ELEMENTS(whole); i++) {
        for (size_t size = 0; size + 1 < strlen(whole[i]->text); size++) {
            g_autofree char *text = g_strndup(whole[i]->text, size);
            g_autofree char *valid = g_utf8_make_valid(text, -1);
            g_autoptr(TestReport) report = test_report_new();
            g_autoptr(GError) error = NULL;
            g_assert_false(whole[i]->read(valid, report, &error));
        }
    }
}

static void test_go_prints_only_failures(void)
{
    const char *lines[] = {GO("output", ",\"Test\":\"A\",\"Output\":\"=== RUN A\\n\""),
                           GO("output", ",\"Test\":\"A\",\"Output\":\"a\\n\""),
                           GO("output", ",\"Test\":\"B\",\"Output\":\"b\\n\""),
                           GO("output", ",\"Test\":\"C\",\"Output\":\"c\\n\""),
                           GO("pass", ",\"Test\":\"B\""),
                           GO("fail", ",\"Test\":\"A\""),
                           GO("output", ",\"Output\":\"FAIL\\tp\\n\""),
                           "plain\n"};
    g_autoptr(GoPrinter) printer = go_printer_new(false);
    g_autoptr(GString) out = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        go_printer_add(printer, lines[i], out);
    g_assert_cmpstr(out->str, ==, "a\nc\nFAIL\tp\nplain\n");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *path = g_strconcat("/formats/", rows[i].name, NULL);
        g_test_add_data_func(path, &rows[i], test_read);
    }
    g_test_add_func("/formats/a-cut-report-is-never-whole", test_a_cut_report_is_never_whole);
    g_test_add_func("/formats/go-prints-only-failures", test_go_prints_only_failures);
    return g_test_run();
}
