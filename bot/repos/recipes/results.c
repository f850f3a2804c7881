#include "bot/repos/recipes/results.h"

#include <string.h>

#include "base/regex.h"

static void result_free(void *data)
{
    PartResult *result = data;
    step_part_unref(result->part);
    g_clear_error(&result->problem);
    g_string_free(result->output, TRUE);
    test_report_free(result->report);
    g_free(result);
}

GPtrArray *part_results_new(void)
{
    return g_ptr_array_new_with_free_func(result_free);
}

PartResult *part_results_add(GPtrArray *results, StepPart *part)
{
    PartResult *result = g_new(PartResult, 1);
    *result = (PartResult){step_part_ref(part), .output = g_string_new(NULL), .report = test_report_new()};
    g_ptr_array_add(results, result);
    return result;
}

bool test_has_failed(const TestResult *test)
{
    return test && (test->status == TEST_FAILED || test->status == TEST_BROKEN);
}

bool test_is_excused(const json_t *excused, const char *name)
{
    for (size_t i = 0; i < json_array_size(excused); i++)
        if (g_pattern_match_simple(json_string_value(json_array_get(excused, i)), name))
            return true;
    return false;
}

static unsigned count_failures(const TestReport *report)
{
    return report->counts[TEST_FAILED] + report->counts[TEST_BROKEN];
}

/* As pytest, Bun, TAP, Maven, Jest and Go say it. Their reports leave out what they did not get to. */
static bool has_bailed_out(const char *output)
{
    return g_regex_match(REGEX("! stopping after \\d+ failures|! Interrupted: |^Bail(ed)? out|"
                               "^\\[INFO\\] .* \\.+ ?SKIPPED$|^Test Suites: \\d+ failed, (\\d+ passed, )?\\d+ of |"
                               "^panic: .*(\\[recovered|test timed out)",
                               G_REGEX_MULTILINE),
                         output, 0, NULL);
}

#define RUNS_TESTS \
    "^(?!.*\\b(install|add|import)\\b).*(\\b(pytest|unittest|jest|vitest|mocha|rspec|phpunit|ctest|prove|tox)(\\s|$)|" \
    " --test\\b|\\b(p?npm|yarn|bun|deno|go|cargo|make|mvnw?|gradlew?|manage\\.py) (.* )?test\\b)"
#define CHECKS_NOTHING \
    "^\\s*(#|$|[})]|\\w+=\\S*\\s*$|\\.thimble/" \
    "check$|(exit|echo|printf|true|fi|done|else|esac|kill|rm|cd|popd|codecov|" \
    "if \\[|\\[|then (exit|echo))(\\W|$)|.*\\b(coverage|nyc|c8) (report|xml|html|combine))"

bool script_goes_on_after_tests(const char *script)
{
    bool stops = g_regex_match(REGEX("&&|\\b(set|sh|bash) -\\w*e", 0), script, 0, NULL);
    g_auto(GStrv) commands = g_regex_split(REGEX("(?<!\\\\)\\n|;|&&", 0), script, 0);
    bool has_tested = false, is_reached = true;
    for (char **command = commands; *command; command++) {
        if (g_regex_match(REGEX(CHECKS_NOTHING, 0), *command, 0, NULL))
            continue;
        bool runs_tests = g_regex_match(REGEX(RUNS_TESTS, G_REGEX_DOTALL), *command, 0, NULL);
        if (has_tested && !(runs_tests && is_reached))
            return true;
        has_tested |= runs_tests;
        is_reached = !stops || strstr(*command, "||");
    }
    return false;
}

/* npm, pnpm, Yarn and Bun print each script that they run. */
static bool may_hide_later_steps(const CheckedCommand *command)
{
    g_autoptr(GMatchInfo) echo = NULL;
    g_regex_match(REGEX("^[>$] (?=\\S.{0,1000}$)(.*(?:&&|;).*)$", G_REGEX_MULTILINE), command->output, 0, &echo);
    for (; g_match_info_matches(echo); g_match_info_next(echo, NULL)) {
        g_autofree char *script = g_match_info_fetch(echo, 1);
        if (script_goes_on_after_tests(script))
            return true;
    }
    return command->script && script_goes_on_after_tests(command->script);
}

void part_result_add_command(PartResult *result, const CheckedCommand *command, const json_t *excused)
{
    const TestReport *report = command->report;
    unsigned failures = count_failures(report), marked = 0;
    for (guint i = 0; i < report->tests->len; i++) {
        const TestResult *test = report->tests->pdata[i];
        marked += test_has_failed(test) && test_is_excused(excused, test->name);
    }
    test_report_merge(result->report, report);
    result->excused += marked;
    bool bailed_out =
        failures > 0 && (has_bailed_out(command->output) || (command->status != 0 && may_hide_later_steps(command)));
    result->explained = failures > 0 && test_report_is_whole(report);
    result->status = result->explained && !bailed_out && marked == failures ? 0 : command->status;
    result->status_excused |= result->status != command->status;
    result->stopped_early |= bailed_out || (result->status != 0 && !command->is_last);
}

bool part_result_failed(const PartResult *result)
{
    return result->status != 0 || count_failures(result->report) > result->excused;
}

bool part_results_failed(const GPtrArray *results)
{
    for (guint i = 0; i < results->len; i++)
        if (part_result_failed(results->pdata[i]))
            return true;
    return false;
}

TestsRun part_result_tests_run(const PartResult *result)
{
    const TestReport *report = result->report;
    if (report->counts[TEST_PASSED] > 0 || count_failures(report) > result->excused)
        return TESTS_RAN;
    bool is_meant_to = result->part->kind == CHECK_TEST || report->runners->len > 0;
    return is_meant_to && !test_report_is_whole(report) ? TESTS_UNKNOWN : TESTS_NONE_RAN;
}

TestsRun part_results_tests_run(const GPtrArray *results)
{
    TestsRun most = TESTS_NONE_RAN;
    for (guint i = 0; i < results->len; i++)
        most = MAX(most, part_result_tests_run(results->pdata[i]));
    return most;
}
