/* What test runners write. Each name is one bounded line, and the service reads back what was gathered. */
#include "tests/fuzz/fuzz.h"
#include "workspace/reports/formats.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static ReportReader *const readers[] = {junit_read, events_read, go_read, cargo_read, tap_read, ctest_read};
    g_autofree char *text = text_from_bytes(data, size);
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++) {
        g_autoptr(TestReport) report = test_report_new();
        g_autoptr(GError) error = NULL;
        bool whole = readers[i](text, report, &error);
        g_assert_cmpint(whole, ==, error == NULL);
        for (unsigned n = 0; n < report->tests->len; n++) {
            const TestResult *test = report->tests->pdata[n];
            assert_utf8(test->name);
            g_assert_true(!strchr(test->name, '\n') && strlen(test->name) < REPORT_MAX_NAME + 16);
        }
        json_auto_t *json = test_report_to_json(report);
        g_autoptr(TestReport) read = test_report_from_json(json, NULL);
        g_assert_cmpmem(read->counts, sizeof read->counts, report->counts, sizeof report->counts);
    }
    return 0;
}
