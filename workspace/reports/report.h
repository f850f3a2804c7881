/* Each test's result, as thimble-reports gathers it in a workspace and the service reads it.
 *
 *     thimble-reports ROOT FILE COMMAND...
 *
 * runs the command with its output and exit status unchanged, and writes FILE, which is a new name in REPORTS_FOLDER.
 * One runs at a time in a workspace. ROOT is the checkout. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#define REPORTS_PROGRAM "thimble-reports"
#define REPORTS_FOLDER "/tmp/thimble/reports"

enum { REPORT_MAX_TESTS = 100000, REPORT_MAX_NAME = 300, REPORT_MAX_BYTES = 64 << 20 };

typedef enum {
    TEST_PASSED,
    TEST_FAILED,
    TEST_SKIPPED,
    TEST_BROKEN, /* not a test, but a file, package or hook that failed, so that its tests may be missing */
    TEST_STATUS_COUNT,
} TestStatus;

typedef struct {
    char *name; /* one line, unique in its report */
    TestStatus status;
} TestResult;

typedef struct {
    GPtrArray *tests; /* of TestResult, in order */
    unsigned counts[TEST_STATUS_COUNT];
    GPtrArray *runners; /* the names of those that reported. With none, only the exit status is known. */
    char *problem;      /* why tests may be missing, such as a report that was cut short; NULL if it is whole */
    GTree *by_name;
} TestReport;

TestReport *test_report_new(void);
void test_report_free(TestReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TestReport, test_report_free)

/* A name that comes again is numbered, so that one result cannot hide another. */
void test_report_add(TestReport *report, const char *name, TestStatus status);
void test_report_add_runner(TestReport *report, const char *runner);
/* The first problem is kept. */
void test_report_set_problem(TestReport *report, const char *format, ...) G_GNUC_PRINTF(2, 3);
void test_report_merge(TestReport *report, const TestReport *other);

const TestResult *test_report_find(const TestReport *report, const char *name);

/* Whether a runner reported, and nothing is known to be missing. */
bool test_report_is_whole(const TestReport *report);

/* "passed", "failed", "skipped" or "broken" */
bool test_status_parse(const char *name, TestStatus *status);

json_t *test_report_to_json(const TestReport *report);
/* A missing or mistyped member is an error. The limits above hold for the result, whoever wrote the JSON. */
TestReport *test_report_from_json(const json_t *json, GError **error);

/* Arrays of names, borrowed from the two reports. */
typedef struct {
    GPtrArray *newly_failing; /* failed or broken here, and not on the base */
    GPtrArray *still_failing; /* on both */
    GPtrArray *fixed;         /* failed on the base, and pass here */
    GPtrArray *newly_skipped; /* ran on the base */
    GPtrArray *missing;       /* ran on the base, and are not reported here: removed, unless the run ended early */
    GPtrArray *added;         /* ran here, and are not reported on the base */
} TestChanges;

TestChanges test_report_compare(const TestReport *base, const TestReport *changed);
void test_changes_clear(TestChanges *changes);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TestChanges, test_changes_clear)
