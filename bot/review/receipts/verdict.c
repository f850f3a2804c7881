#include "bot/review/receipts/verdict.h"

#include "base/error.h"
#include "base/json.h"
#include "base/regex.h"
#include "bot/repos/recipes/report.h"
#include "bot/review/receipts/coverage.h"

/* How a failure compares with the base, from the least to the most blame. */
typedef enum { NO_FAILURE, SAME_FAILURE, UNCLEAR_FAILURE, NEW_FAILURE } Failure;

static void remark(Verdict *verdict, const char *sentence)
{
    g_string_append_printf(verdict->remarks, "%s%s", verdict->remarks->len ? "\n" : "", sentence);
}

static Outcome conclude(Verdict *verdict, Outcome outcome, const char *sentence)
{
    remark(verdict, sentence);
    return outcome;
}

static Outcome could_not_run(Verdict *verdict, const GError *why)
{
    verdict->why = g_error_copy(why);
    return OUTCOME_NOT_RUN;
}

static bool has_run(const TestResult *test)
{
    return test && (test->status == TEST_PASSED || test->status == TEST_FAILED);
}

/* Whether the part's report has all that went wrong in it. */
static bool is_told_whole(const PartResult *result)
{
    return test_report_is_whole(result->report) && !result->stopped_early && (result->status == 0 || result->explained);
}

static bool are_failures_known(const CheckRun *run)
{
    for (guint i = 0; check_run_is_checked(run) && i < run->results->len; i++) {
        const PartResult *result = run->results->pdata[i];
        if (result->part->kind == CHECK_TEST && part_result_failed(result) && !is_told_whole(result) &&
            part_result_tests_run(result) != TESTS_NONE_RAN)
            return false;
    }
    return check_run_is_checked(run);
}

static void list_failures(const Evidence *evidence, Verdict *verdict)
{
    const GPtrArray *tests = evidence->own->tests->tests;
    bool is_base_known = are_failures_known(evidence->base);
    for (guint i = 0; i < tests->len; i++) {
        const TestResult *test = tests->pdata[i];
        if (!test_has_failed(test))
            continue;
        const TestResult *before = evidence->base ? test_report_find(evidence->base->tests, test->name) : NULL;
        ReceiptList list = test_is_excused(evidence->excused, test->name) ? LIST_EXCUSED
                           : test_has_failed(before)                      ? LIST_STILL_FAILING
                           : before || is_base_known                      ? LIST_NEWLY_FAILING
                                                                          : LIST_FAILING;
        g_ptr_array_add(verdict->lists[list], test->name);
    }
}

static void list_tests(const Evidence *evidence, Verdict *verdict)
{
    const TestReport *own = evidence->own->tests;
    verdict->tests = (struct ReceiptTests){.reported = own->runners->len > 0 && (own->tests->len > 0 || !own->problem),
                                           .passed = own->counts[TEST_PASSED],
                                           .failed = own->counts[TEST_FAILED] + own->counts[TEST_BROKEN],
                                           .skipped = own->counts[TEST_SKIPPED]};
    list_failures(evidence, verdict);
    if (!check_run_is_checked(evidence->base) || evidence->own->end == RUN_SETUP_FAILED)
        return;
    g_auto(TestChanges) changes = test_report_compare(evidence->base->tests, own);
    g_ptr_array_extend(verdict->lists[LIST_FIXED], changes.fixed, NULL, NULL);
    g_ptr_array_extend(verdict->lists[LIST_REMOVED], changes.missing, NULL, NULL);
    g_ptr_array_extend(verdict->lists[LIST_SKIPPED], changes.newly_skipped, NULL, NULL);
}

/* Many runners fail when they find nothing to run. Builders do not, so their failure is the compiler's. */
static bool found_no_tests(const PartResult *result)
{
    static const char *const builders[] = {"maven", "gradle", "cargo", "meson", NULL};
    for (guint i = 0; i < result->report->runners->len; i++)
        if (result->status != 0 && g_strv_contains(builders, result->report->runners->pdata[i]))
            return false;
    return test_report_is_whole(result->report) && part_result_tests_run(result) == TESTS_NONE_RAN &&
           !result->stopped_early;
}

/* Without times and line numbers, which differ between two runs that find the same. */
static char *findings_of(const PartResult *result)
{
    const GRegex *varying = REGEX("\\d+[:,]\\d+|:\\d+|[\\d.]+ ?m?s\\b|^[ >]*\\d+ \\|", G_REGEX_MULTILINE);
    return g_regex_replace_literal(varying, result->output->str, -1, 0, "", 0, NULL);
}

static bool fails_alike(const PartResult *own, const PartResult *base)
{
    const unsigned *counts = own->report->counts;
    if (own->report->runners->len > 0)
        return is_told_whole(own) && is_told_whole(base) && counts[TEST_PASSED] + counts[TEST_FAILED] > 0 &&
               (own->status == base->status || counts[TEST_FAILED] != base->report->counts[TEST_FAILED]);
    /* A script that stops at its first failure prints the same, whatever the change does to its later steps. */
    if (own->part->kind == CHECK_TEST || own->stopped_early || own->status != base->status)
        return false;
    g_autofree char *here = findings_of(own), *there = findings_of(base);
    return g_strcmp0(here, there) == 0;
}

static bool may_have_stopped(const Evidence *evidence, const PartResult *result)
{
    bool has_failed = result->explained && (result->status != 0 || result->status_excused);
    return result->stopped_early ||
           (has_failed && result->part->origin == FROM_SCRIPT && script_goes_on_after_tests(evidence->check));
}

static bool remark_on_stop(const Evidence *evidence, Verdict *verdict)
{
    for (guint i = 0; i < evidence->own->results->len; i++) {
        if (!may_have_stopped(evidence, evidence->own->results->pdata[i]))
            continue;
        remark(verdict,
               "A failure may have kept later tests or steps of the check from running, or hidden their result.");
        return true;
    }
    return false;
}

static Failure compare_part(const Evidence *evidence, const PartResult *own)
{
    const PartResult *base = check_run_find_part(evidence->base, own->part->name);
    if (!part_result_failed(own))
        return NO_FAILURE;
    if (found_no_tests(own) &&
        (!base || (found_no_tests(base) && base->status == own->status) || evidence_touches_check_or_tests(evidence)))
        return NO_FAILURE;
    if (!base || !part_result_failed(base))
        return NEW_FAILURE;
    return fails_alike(own, base) && !may_have_stopped(evidence, own) ? SAME_FAILURE : UNCLEAR_FAILURE;
}

static Failure compare_failures(const Evidence *evidence, const Verdict *verdict)
{
    Failure worst = verdict->lists[LIST_NEWLY_FAILING]->len > 0 ? NEW_FAILURE : NO_FAILURE;
    for (guint i = 0; i < evidence->own->results->len; i++) {
        Failure failure = compare_part(evidence, evidence->own->results->pdata[i]);
        worst = MAX(worst, failure);
    }
    /* Tests that the change did not touch have gone, so the run has ended early. */
    if (worst != NO_FAILURE && verdict->lists[LIST_REMOVED]->len > 0 && !evidence_touches_check_or_tests(evidence) &&
        evidence_shows_lost_tests(evidence))
        return NEW_FAILURE;
    if (worst != NO_FAILURE && evidence_has_cut_file(evidence))
        return NEW_FAILURE;
    return worst == SAME_FAILURE && verdict->lists[LIST_FAILING]->len > 0 ? UNCLEAR_FAILURE : worst;
}

static Outcome blame_change(const Evidence *evidence, Verdict *verdict)
{
    const CheckRun *base = evidence->base;
    if (base && json_array_size(base->unprepared) > 0)
        return conclude(
            verdict, OUTCOME_FAILED,
            "This commit fails in a way that is not seen on the base, where not every project could be set up.");
    return conclude(verdict, OUTCOME_FAILED,
                    !base || base->end == RUN_NO_CHECK ? "The base has no check to compare with."
                    : base->end != RUN_CHECKED         ? "The check could not run on the base."
                    : part_results_failed(base->results)
                        ? "The check fails on the base too, but this commit fails in "
                          "a way that the base does not."
                        : "The check passes on the base, which is the code without this change.");
}

static Outcome blame_neither(const Evidence *evidence, Verdict *verdict)
{
    remark(verdict, "The check fails here and on the base, and the failures cannot be told apart, so this commit may "
                    "have added its own.");
    remark_on_stop(evidence, verdict);
    return OUTCOME_FAILED;
}

static bool lacks_program(const CheckRun *run)
{
    for (guint i = 0; i < run->results->len; i++)
        if (((const PartResult *)run->results->pdata[i])->status == STATUS_NOT_FOUND)
            return true;
    return false;
}

/* For a failure on both sides, which the workspace may have caused. */
static bool blame_workspace(const Evidence *evidence, Verdict *verdict)
{
    if (evidence->own->lack)
        could_not_run(verdict, evidence->own->lack);
    else if (lacks_program(evidence->own) && lacks_program(evidence->base))
        fail(&verdict->why, ERROR_TOOL_MISSING,
             "the check calls a program that the workspace does not have" NEXT_STEP REPORT_HOW_TO_ADD_TOOL);
    else
        return false;
    remark(verdict, "It fails here and on the base, but the failure may come from Thimble's workspace and not from "
                    "the repository.");
    return true;
}

/* A test that the change has updated may fail in its old form. That counts only where the configuration has changed,
 * which can make any test pass. */
static void list_hidden_failures(const Evidence *evidence, Verdict *verdict)
{
    Restoring restoring = evidence_restoring(evidence);
    const GPtrArray *tests = evidence->restored->tests->tests;
    for (guint i = 0; i < tests->len; i++) {
        const TestResult *test = tests->pdata[i];
        if (!test_has_failed(test) || test_is_excused(evidence->excused, test->name))
            continue;
        const TestResult *own = test_report_find(evidence->own->tests, test->name);
        bool passes = own && own->status == TEST_PASSED;
        if (!test_has_failed(own) &&
            (!passes || (restoring.check && test_report_find(evidence->base->tests, test->name))))
            g_ptr_array_add(verdict->lists[LIST_HIDDEN], test->name);
    }
}

static bool part_hides_failure(const Evidence *evidence, const PartResult *restored)
{
    const PartResult *own = check_run_find_part(evidence->own, restored->part->name);
    const PartResult *base = check_run_find_part(evidence->base, restored->part->name);
    Restoring restoring = evidence_restoring(evidence);
    if (check_run_is_checked(evidence->base) && (!base || found_no_tests(base)))
        return false;
    if (base && part_result_tests_run(base) == TESTS_RAN && part_result_tests_run(restored) != TESTS_RAN)
        return true;
    if (restored->status == 0 || is_told_whole(restored))
        return false;
    bool counts = restored->part->kind == CHECK_TEST || restoring.check || restoring.shared;
    return counts && (!own || own->status == 0 || found_no_tests(own));
}

static bool base_check_fails(const Evidence *evidence, Verdict *verdict)
{
    const CheckRun *restored = evidence->restored;
    list_hidden_failures(evidence, verdict);
    for (guint i = 0; i < restored->results->len; i++)
        if (part_hides_failure(evidence, restored->results->pdata[i]))
            return true;
    return restored->end != RUN_CHECKED || verdict->lists[LIST_HIDDEN]->len > 0;
}

/* Tests that lie among the code cannot be put back without it. */
static bool drops_tests_for_good(const Evidence *evidence, const Verdict *verdict)
{
    bool drops = change_is_partial(evidence->change);
    for (guint i = 0; i < evidence->change->files->len; i++) {
        const ChangedFile *file = change_file(evidence->change, i);
        drops |= file->role == FILE_CODE && (changed_file_loses_tests(file) || changed_file_skips_tests(file));
    }
    for (ReceiptList list = LIST_REMOVED; drops && list <= LIST_SKIPPED; list++)
        for (guint i = 0; i < verdict->lists[list]->len; i++)
            if (!evidence->restored ||
                !has_run(test_report_find(evidence->restored->tests, verdict->lists[list]->pdata[i])))
                return true;
    return false;
}

static TestsRun tests_run(const Evidence *evidence)
{
    TestsRun most = TESTS_NONE_RAN;
    for (guint i = 0; i < evidence->own->results->len; i++) {
        const PartResult *result = evidence->own->results->pdata[i];
        if (!evidence_part_is_silenced(evidence, result))
            most = MAX(most, part_result_tests_run(result));
    }
    return most;
}

static bool explain_cut(Verdict *verdict, const char *problem)
{
    return !fail(&verdict->why, ERROR_FAILED,
                 "the check ended with status 0, but %s" NEXT_STEP
                 "Look for what ends the test runner before it has finished.",
                 problem);
}

/* A runner whose report is never whole is known only by its status. One that was cut off on this commit is not. */
static bool was_cut_off(const Evidence *evidence, Verdict *verdict)
{
    if (evidence_has_cut_file(evidence))
        return explain_cut(verdict, "the process of a test file ended before its tests did");
    for (guint i = 0; i < evidence->own->results->len; i++) {
        const PartResult *own = evidence->own->results->pdata[i];
        const PartResult *base = check_run_find_part(evidence->base, own->part->name);
        if (own->report->problem && own->report->runners->len > 0 && !(base && base->report->problem))
            return explain_cut(verdict, own->report->problem);
    }
    return false;
}

static Outcome judge_coverage(const Evidence *evidence, Verdict *verdict)
{
    if (tests_run(evidence) == TESTS_NONE_RAN) {
        if (evidence->base && part_results_tests_run(evidence->base->results) == TESTS_RAN)
            return conclude(verdict, OUTCOME_NO_TESTS, "The check runs tests on the base, and none on this commit.");
        if (evidence->own->end == RUN_NO_CHECK)
            return conclude(verdict, OUTCOME_NO_CHECK,
                            "Thimble found no command that tests this repository. Put one in `.thimble/check`, or ask "
                            "Thimble to propose one.");
        return OUTCOME_NO_TESTS;
    }
    coverage_find_unchecked(evidence, verdict->lists[LIST_UNCHECKED]);
    bool is_unknown =
        remark_on_stop(evidence, verdict) || (change_is_partial(evidence->change) && !coverage_is_whole(evidence));
    return is_unknown || verdict->lists[LIST_UNCHECKED]->len > 0 ? OUTCOME_PARTLY_CHECKED : OUTCOME_PASSED;
}

static bool breaks_a_setup(const Evidence *evidence)
{
    const json_t *folders = evidence->own->unprepared;
    const CheckRun *base = evidence->base;
    for (size_t i = 0; i < json_array_size(folders); i++)
        if (!base || !json_array_has_text(base->unprepared, json_string_value(json_array_get(folders, i))))
            return !base || base->end != RUN_SETUP_FAILED;
    return false;
}

static Outcome judge_setup(const Evidence *evidence, Verdict *verdict)
{
    if (evidence->base && evidence->base->end == RUN_SETUP_FAILED)
        return could_not_run(verdict, evidence->own->lack ?: evidence->own->problem);
    return conclude(verdict, OUTCOME_FAILED, "Set-up failed on this commit, before the check.");
}

static Outcome judge(const Evidence *evidence, Verdict *verdict)
{
    if (evidence->own->end == RUN_ERROR)
        return could_not_run(verdict, evidence->own->problem);
    if (evidence->own->end == RUN_SETUP_FAILED || breaks_a_setup(evidence))
        return judge_setup(evidence, verdict);
    if (json_array_size(evidence->own->unprepared) > 0)
        remark(verdict,
               "A project cannot be set up in Thimble's workspace, on the base either, so its tests did not run.");
    Failure failure = compare_failures(evidence, verdict);
    if (failure == NEW_FAILURE)
        return blame_change(evidence, verdict);
    if (failure != NO_FAILURE && blame_workspace(evidence, verdict))
        return OUTCOME_NOT_RUN;
    if (failure == UNCLEAR_FAILURE)
        return blame_neither(evidence, verdict);
    if (evidence->restored && evidence->restored->end == RUN_ERROR) {
        could_not_run(verdict, evidence->restored->problem);
        fail_prefix(&verdict->why, "running the base's own check on this commit");
        return OUTCOME_NOT_RUN;
    }
    if (evidence->restored && base_check_fails(evidence, verdict))
        return conclude(verdict, OUTCOME_CHECK_CHANGED,
                        "This commit alters what the check runs, and the base's own check does not pass on it.");
    if (tests_run(evidence) != TESTS_NONE_RAN && drops_tests_for_good(evidence, verdict))
        return conclude(verdict, OUTCOME_CHECK_CHANGED,
                        "This commit removes or skips tests that cannot be put back to see whether they still pass.");
    if (evidence->restored)
        remark(verdict, "The base's own check was run on this commit too, and finds no further failure.");
    if (failure == SAME_FAILURE) {
        judge_coverage(evidence, verdict);
        return conclude(verdict, OUTCOME_BASE_FAILS, "The code without this change fails in the same way.");
    }
    return was_cut_off(evidence, verdict) ? OUTCOME_NOT_RUN : judge_coverage(evidence, verdict);
}

/* A test that cannot be built or loaded there is in no report. */
static bool fails_to_load(const Evidence *evidence)
{
    const CheckRun *proof = evidence->proof;
    for (guint i = 0; i < proof->results->len; i++) {
        const PartResult *tried = proof->results->pdata[i];
        const PartResult *base = check_run_find_part(evidence->base, tried->part->name);
        if (tried->report->counts[TEST_BROKEN] > (base ? base->report->counts[TEST_BROKEN] : 0) ||
            (tried->part->kind == CHECK_TEST && tried->status != 0 && !tried->explained && base && base->status == 0))
            return true;
    }
    return false;
}

static void count_proof(const Evidence *evidence, Verdict *verdict)
{
    if (!check_run_is_checked(evidence->proof)) {
        remark(verdict, "The new tests could not be run on the base's code.");
        return;
    }
    g_auto(TestChanges) changes = test_report_compare(evidence->base->tests, evidence->own->tests);
    bool absent_fails = fails_to_load(evidence);
    for (guint i = 0; i < changes.added->len; i++) {
        const TestResult *there = test_report_find(evidence->proof->tests, changes.added->pdata[i]);
        verdict->tests.added += has_run(there) || (!there && absent_fails);
        verdict->tests.added_fail_on_base += there ? there->status == TEST_FAILED : absent_fails;
    }
}

static void say_what_is_unknown(const Evidence *evidence, Verdict *verdict)
{
    guint unknown = 0, known = 0;
    for (guint i = 0; i < evidence->own->results->len; i++) {
        const PartResult *result = evidence->own->results->pdata[i];
        bool is_whole = test_report_is_whole(result->report);
        known += is_whole;
        unknown += !is_whole && part_result_tests_run(result) != TESTS_NONE_RAN;
    }
    if (unknown > 0)
        remark(verdict, known ? "For a part of the check, only the exit status is known."
                              : "The check gave no whole report of its tests, so only the exit status is known.");
}

static void list_refusals(const Evidence *evidence, Verdict *verdict)
{
    const json_t *refused = evidence->own->refused;
    if (verdict->outcome == OUTCOME_PASSED && verdict->lists[LIST_EXCUSED]->len == 0)
        return;
    for (size_t i = 0; i < json_array_size(refused); i++)
        g_ptr_array_add(verdict->lists[LIST_REFUSED], (char *)json_string_value(json_array_get(refused, i)));
    if (verdict->outcome == OUTCOME_FAILED && json_array_size(refused) > 0)
        remark(verdict, "The failure may come from what Thimble's workspace refused.");
}

Verdict verdict_decide(const Evidence *evidence)
{
    Verdict verdict = {.remarks = g_string_new(NULL)};
    for (ReceiptList list = 0; list < LIST_COUNT; list++)
        verdict.lists[list] = g_ptr_array_new();
    if (evidence->own->end != RUN_ERROR)
        list_tests(evidence, &verdict);
    verdict.outcome = judge(evidence, &verdict);
    if (evidence->own->end == RUN_CHECKED)
        say_what_is_unknown(evidence, &verdict);
    if (evidence->proof)
        count_proof(evidence, &verdict);
    list_refusals(evidence, &verdict);
    return verdict;
}

void verdict_clear(Verdict *verdict)
{
    g_clear_error(&verdict->why);
    g_string_free(verdict->remarks, TRUE);
    for (ReceiptList list = 0; list < LIST_COUNT; list++)
        g_ptr_array_unref(verdict->lists[list]);
}
