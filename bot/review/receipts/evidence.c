#include "bot/review/receipts/evidence.h"

#include <string.h>

#include "base/regex.h"

static bool any_file(const Change *change, bool (*holds)(const ChangedFile *file))
{
    for (guint i = 0; i < change->files->len; i++)
        if (holds(change_file(change, i)))
            return true;
    return false;
}

static bool is_check(const ChangedFile *file)
{
    return file->role == FILE_CHECK;
}

static bool is_shared(const ChangedFile *file)
{
    return file->role == FILE_SHARED;
}

static bool is_shared_and_about_check(const ChangedFile *file)
{
    return is_shared(file) && changed_file_is_about_check(file);
}

static bool is_old_test(const ChangedFile *file)
{
    return file->role == FILE_TEST && file->old;
}

static bool drops_tests(const ChangedFile *file)
{
    return is_old_test(file) && (changed_file_loses_tests(file) || changed_file_skips_tests(file));
}

static bool drops_tests_or_claims(const ChangedFile *file)
{
    return drops_tests(file) || (is_old_test(file) && file->removed.claim > file->added.claim);
}

/* Some languages keep tests among the code. */
static bool is_check_or_tests(const ChangedFile *file)
{
    return file->role >= FILE_TEST ||
           (file->role == FILE_CODE && file->added.test + file->removed.test + file->added.skip > 0);
}

bool evidence_touches_check_or_tests(const Evidence *evidence)
{
    return change_is_partial(evidence->change) || any_file(evidence->change, is_check_or_tests);
}

/* Node counts a file as one test that passed if it has none, or if its process ends with status 0 before they do. */
static bool is_bare_file(const TestResult *test)
{
    return test && test->status == TEST_PASSED &&
           g_regex_match(REGEX("^(?!.* > ).*\\.[cm]?[jt]s$", 0), test->name, 0, NULL);
}

static bool has_bare_file(const CheckRun *run)
{
    for (guint i = 0; i < run->results->len; i++) {
        const TestReport *report = ((const PartResult *)run->results->pdata[i])->report;
        bool is_node = g_ptr_array_find_with_equal_func(report->runners, "node", g_str_equal, NULL);
        for (guint at = 0; is_node && at < report->tests->len; at++)
            if (is_bare_file(report->tests->pdata[at]))
                return true;
    }
    return false;
}

bool evidence_needs_base(const Evidence *evidence)
{
    const CheckRun *own = evidence->own;
    if (!evidence->change->base || own->end == RUN_ERROR)
        return false;
    return own->end == RUN_SETUP_FAILED || part_results_failed(own->results) || own->tests->problem ||
           json_array_size(own->unprepared) > 0 || has_bare_file(own) || evidence_touches_check_or_tests(evidence);
}

static bool is_changed_file(const Change *change, const char *name)
{
    for (guint i = 0; i < change->files->len; i++)
        if (g_strcmp0(change_file(change, i)->new, name) == 0 && change_file(change, i)->old)
            return true;
    return false;
}

bool evidence_has_cut_file(const Evidence *evidence)
{
    if (!check_run_is_checked(evidence->base))
        return false;
    g_auto(TestChanges) changes = test_report_compare(evidence->base->tests, evidence->own->tests);
    for (guint i = 0; i < changes.missing->len; i++) {
        const char *name = changes.missing->pdata[i], *end = strstr(name, " > ");
        g_autofree char *path = g_strndup(name, end ? (size_t)(end - name) : 0);
        if (is_bare_file(test_report_find(evidence->own->tests, path)) && !is_changed_file(evidence->change, path))
            return true;
    }
    return false;
}

bool evidence_shows_lost_tests(const Evidence *evidence)
{
    if (!check_run_is_checked(evidence->base))
        return false;
    g_auto(TestChanges) changes = test_report_compare(evidence->base->tests, evidence->own->tests);
    guint added = 0;
    for (guint i = 0; i < changes.added->len && added < changes.missing->len; i++)
        added += !is_changed_file(evidence->change, changes.added->pdata[i]);
    return changes.newly_skipped->len > 0 || changes.missing->len > added;
}

static bool misses_tests(const Evidence *evidence)
{
    g_auto(TestChanges) changes = test_report_compare(evidence->base->tests, evidence->own->tests);
    return changes.missing->len > 0;
}

/* `only_tests` leaves out lint and the like, which never give a report. */
static bool has_unreported_part(const Evidence *evidence, bool only_tests)
{
    const CheckRun *base = evidence->base;
    for (guint i = 0; i < base->results->len; i++) {
        const PartResult *result = base->results->pdata[i];
        if (!test_report_is_whole(result->report) && (!only_tests || result->part->kind == CHECK_TEST))
            return true;
    }
    return !check_run_is_checked(base);
}

Restoring evidence_restoring(const Evidence *evidence)
{
    const Change *change = evidence->change;
    if (!evidence->base || evidence->base->end == RUN_NO_CHECK)
        return (Restoring){0};
    bool lost = evidence_shows_lost_tests(evidence), missing = misses_tests(evidence);
    return (Restoring){
        .check = any_file(change, is_check),
        .shared = (lost && any_file(change, is_shared)) ||
                  ((missing || has_unreported_part(evidence, false)) && any_file(change, is_shared_and_about_check)),
        .tests = evidence->with_old_tests || (lost && any_file(change, is_old_test)) ||
                 (missing && any_file(change, drops_tests)) ||
                 (has_unreported_part(evidence, true) && any_file(change, drops_tests_or_claims)),
    };
}

/* New tests are no part of the base's check, and may need the change's configuration. */
bool restoring_covers(Restoring restoring, const ChangedFile *file)
{
    if (file->role == FILE_TEST)
        return restoring.tests || (!file->old && file->added.test > 0);
    return (is_check(file) && restoring.check) || (is_shared(file) && restoring.shared);
}

bool evidence_needs_restored(const Evidence *evidence)
{
    Restoring restoring = evidence_restoring(evidence);
    /* A change that leaves no test to run has its outcome already. */
    bool tests_are_left = part_results_tests_run(evidence->own->results) != TESTS_NONE_RAN;
    return restoring.check || restoring.shared || (restoring.tests && tests_are_left);
}

bool evidence_needs_old_tests(const Evidence *evidence)
{
    return evidence->restored && !evidence_restoring(evidence).tests && any_file(evidence->change, is_old_test);
}

bool proof_covers(const ChangedFile *file)
{
    return file->role == FILE_TEST || (file->new &&g_str_has_suffix(file->new, "conftest.py"));
}

bool evidence_needs_proof(const Evidence *evidence)
{
    if (!check_run_is_checked(evidence->base) || !any_file(evidence->change, proof_covers))
        return false;
    g_auto(TestChanges) changes = test_report_compare(evidence->base->tests, evidence->own->tests);
    return changes.added->len > 0;
}

bool evidence_part_is_silenced(const Evidence *evidence, const PartResult *result)
{
    const PartResult *before = check_run_find_part(evidence->base, result->part->name);
    return before && before->report->tests->len > 0 && result->report->runners->len == 0 &&
           evidence_touches_check_or_tests(evidence);
}
