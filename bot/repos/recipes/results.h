/* What a part of a step came to, and what its tests' results say. Pure. */
#pragma once
#include "bot/repos/recipes/resolve.h"
#include "workspace/reports/report.h"

typedef struct {
    StepPart *part;  /* its name, kind, folder, command, source and origin */
    int status;      /* of the command that failed, else 0; JOB_NO_STATUS with a `problem` */
    GError *problem; /* why it has no status: a missing tool, a time-out, a limit or a stop */
    GString *output; /* each command and what it printed, masked */
    int64_t elapsed_ms;

    TestReport *report;  /* of all its commands, masked; it has no runners unless RunOptions.is_check */
    unsigned excused;    /* how many of its failures an admin has marked */
    bool stopped_early;  /* a failure kept later commands or tests from running */
    bool explained;      /* the command that failed gave a whole report, with a failure in it */
    bool status_excused; /* a command failed, and counts as having passed */
} PartResult;

/* An empty array of PartResult. */
GPtrArray *part_results_new(void);
/* The array owns the result. */
PartResult *part_results_add(GPtrArray *results, StepPart *part);

typedef struct {
    int status;
    const char *output;
    const TestReport *report;
    bool is_last;       /* of its part */
    const char *script; /* as people wrote it, or NULL */
} CheckedCommand;

/* Whether, going by the usual runners' names, a test's failure can keep a later check from running, or hide its status.
 */
bool script_goes_on_after_tests(const char *script);

/* Sets the status and all that follows `report`. A command whose only failures are excused counts as having passed.
 * `excused` is the grant's. */
void part_result_add_command(PartResult *result, const CheckedCommand *command, const json_t *excused);

bool test_has_failed(const TestResult *test);
bool test_is_excused(const json_t *excused, const char *name);

/* By its status or by its report, since a script may hide a runner's status. */
bool part_result_failed(const PartResult *result);
bool part_results_failed(const GPtrArray *results);

typedef enum {
    TESTS_NONE_RAN,
    TESTS_UNKNOWN, /* it is meant to run tests, but only its exit status is known */
    TESTS_RAN,
} TestsRun;

TestsRun part_result_tests_run(const PartResult *result);
/* The most that any of them did. */
TestsRun part_results_tests_run(const GPtrArray *results);
