#include "bot/review/receipts/run.h"

CheckRun *check_run_new(void)
{
    CheckRun *run = g_atomic_rc_box_new(CheckRun);
    *run = (CheckRun){.end = RUN_ERROR,
                      .results = part_results_new(),
                      .tests = test_report_new(),
                      .unprepared = json_array(),
                      .refused = json_array(),
                      .command = g_string_new(NULL),
                      .parts = g_string_new(NULL),
                      .output = g_string_new(NULL)};
    return run;
}

CheckRun *check_run_ref(CheckRun *run)
{
    return g_atomic_rc_box_acquire(run);
}

static void run_clear(void *data)
{
    CheckRun *run = data;
    g_clear_error(&run->problem);
    steps_free(run->steps);
    g_ptr_array_unref(run->results);
    test_report_free(run->tests);
    json_decref(run->unprepared);
    json_decref(run->refused);
    g_clear_error(&run->lack);
    g_clear_error(&run->unsupplied);
    g_string_free(run->command, TRUE);
    g_string_free(run->parts, TRUE);
    g_string_free(run->output, TRUE);
}

void check_run_unref(CheckRun *run)
{
    g_atomic_rc_box_release_full(run, run_clear);
}

void check_run_end(CheckRun *run, RunEnd end)
{
    run->end = end;
    for (guint i = 0; i < run->results->len; i++)
        test_report_merge(run->tests, ((const PartResult *)run->results->pdata[i])->report);
}

bool check_run_is_checked(const CheckRun *run)
{
    return run && run->end == RUN_CHECKED;
}

const PartResult *check_run_find_part(const CheckRun *run, const char *name)
{
    for (guint i = 0; check_run_is_checked(run) && i < run->results->len; i++) {
        const PartResult *result = run->results->pdata[i];
        if (g_str_equal(result->part->name, name))
            return result;
    }
    return NULL;
}
