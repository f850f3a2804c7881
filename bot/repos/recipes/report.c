#include "bot/repos/recipes/report.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/mask.h"
#include "base/terminal.h"
#include "base/text.h"
#include "bot/repos/recipes/toolchains.h"

enum {
    MODEL_OUTPUT_LIMIT = 28000,
    PERSON_OUTPUT_LIMIT = 10000,
    MAX_LINE = 300,
    MAX_PORTS = 20,
    NOTICE_OUTPUT_LIMIT = 3000,
    MAX_COMMAND = 160,
    MAX_NOTES = 3,
    MAX_FAILED_TESTS = 20,
    MAX_NOT_RUN = 5
};

size_t report_output_limit(const Context *context)
{
    return context->direct ? PERSON_OUTPUT_LIMIT : MODEL_OUTPUT_LIMIT;
}

void report_how_to_propose(const Context *context, GString *out)
{
    if (out && !context->direct)
        g_string_append(out, "[If the recipe is wrong or missing, " REPORT_HOW_TO_PROPOSE "]\n");
}

void report_text(GString *out, const json_t *env, const char *text)
{
    g_autofree char *plain = terminal_strip_escapes(text);
    g_autofree char *masked = mask_text(env, plain);
    /* A progress line that a terminal would overwrite. */
    for (char *c = masked; (c = strchr(c, '\r')); c++)
        if (c[1] != '\n')
            *c = '\n';
    g_string_append(out, masked);
    if (*masked && !g_str_has_suffix(masked, "\n"))
        g_string_append_c(out, '\n');
}

/* As bash, dash and env report it. */
static char *program_not_found(const char *output)
{
    g_autoptr(GRegex) pattern =
        g_regex_new(": ['‘]?([\\w.+-]{1,64})(?:: (?:command )?not found|['’]: No such file or directory)$",
                    G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(pattern, output, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static void report_status(GString *out, const CommandResult *result)
{
    int signal = result->status - 128;
    const char *signal_name = signal > 0 && signal <= SIGSYS ? sigabbrev_np(signal) : NULL;
    if (signal_name)
        g_string_append_printf(out, "[exit status %d: SIG%s]\n", result->status, signal_name);
    else
        g_string_append_printf(out, "[exit status %d]\n", result->status);
    g_autofree char *program = result->status == STATUS_NOT_FOUND ? program_not_found(result->output) : NULL;
    if (program)
        g_string_append_printf(out, "[%s: the workspace has no %s. If a checkout depends on it, run set-up. %s]\n",
                               error_code_name(ERROR_TOOL_MISSING), program, REPORT_HOW_TO_ADD_TOOL);
}

void report_command(GString *out, const json_t *env, const CommandResult *result, bool completed)
{
    report_text(out, env, result->output);
    if (completed && result->status != 0)
        report_status(out, result);
    if (result->job)
        g_string_append_printf(out, "[what it left running is job %" PRId64 "]\n", result->job);
}

static void describe_state(GString *line, const GuestJob *job)
{
    g_autofree char *duration = text_duration(job->elapsed_ms / 1000);
    const GError *refusal = job->refusal;
    if (job->running)
        g_string_append_printf(line, "running for %s", duration);
    else if (error_is(refusal, ERROR_STOPPED))
        g_string_append_printf(line, "stopped after %s", duration);
    else if (refusal)
        g_string_append_printf(line, "ended after %s; %s: %.300s", duration, error_code_name(error_code(refusal)),
                               refusal->message);
    else
        g_string_append_printf(line, "exited with status %d after %s", MAX(job->status, 0), duration);
}

void report_job(GString *out, const json_t *env, const GuestJob *job)
{
    g_autofree char *title = text_one_line(job->title, MAX_LINE);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "Job %" PRId64 " (%s): ", job->number, title);
    describe_state(line, job);
    const GArray *ports = job->ports;
    const char *lead_in = ports->len > 1 ? ", listening on ports " : ", listening on port ";
    for (size_t i = 0; i < MIN(ports->len, MAX_PORTS); i++)
        g_string_append_printf(line, "%s%d", i ? ", " : lead_in, g_array_index(ports, int, i));
    g_autofree char *valid = text_from_bytes(line->str, line->len);
    report_text(out, env, valid);
}

void report_notice(Context *context, const char *sentence, const char *output)
{
    g_autofree char *shortened = text_head_tail(output, NOTICE_OUTPUT_LIMIT);
    g_autofree char *block = text_code_block(shortened);
    context_notice(context, "%s\n%s", sentence, block);
}

char *report_note(const RecipeNote *note)
{
    g_autofree char *origin = origin_text(&note->origin);
    g_autofree char *text = *note->subject ? g_strdup_printf("%s (%s): %s", note->subject, origin, note->reason)
                                           : g_strdup_printf("%s: %s", origin, note->reason);
    return text_one_line(text, MAX_LINE);
}

void report_notes(Context *context, const Steps *steps)
{
    const GPtrArray *notes = steps->declared->notes;
    bool is_used = !steps->own[STEP_SETUP] || !steps->own[STEP_CHECK];
    for (guint i = 0; is_used && i < MIN(notes->len, MAX_NOTES); i++) {
        g_autofree char *text = report_note(notes->pdata[i]);
        context_notice(context, "Not followed: %s", text);
    }
    if (is_used && notes->len > MAX_NOTES)
        context_notice(context, "`thimble repo recipe` lists %u more.", notes->len - MAX_NOTES);
    if (steps->truncated)
        context_notice(context,
                       "Only the first %d projects are covered. Add .thimble/setup and .thimble/check to choose.",
                       MAX_GUESSED_PARTS);
}

/* Checks get a line each, with the reason. Releases, labellers and the like are only named. */
void report_not_run(GString *out, const Recipe *declared)
{
    g_autoptr(GString) others = g_string_new(NULL);
    guint checks = 0;
    for (guint i = 0; i < declared->not_run->len; i++) {
        const RecipeNote *note = declared->not_run->pdata[i];
        if (note->is_check && checks++ < MAX_NOT_RUN) {
            g_autofree char *text = report_note(note);
            g_string_append_printf(out, "not run: %s\n", text);
        } else {
            g_string_append_printf(others, "%s%s", others->len ? ", " : "",
                                   *note->subject ? note->subject : note->origin.file);
        }
    }
    g_autofree char *names = text_one_line(others->str, MAX_LINE);
    if (*names)
        g_string_append_printf(out, "not run: %s\n", names);
}

void report_unknown_projects(GString *out, const Steps *steps, RecipeStep step)
{
    for (guint i = 0, shown = 0; i < steps->projects->len && shown < MAX_NOTES; i++) {
        const Project *project = steps->projects->pdata[i];
        if (!steps_lack(steps, project, step))
            continue;
        bool at_root = g_str_equal(project->folder, ".");
        g_string_append_printf(out, "Thimble does not know how to %s the %s project of %s%s%s.\n",
                               step == STEP_SETUP ? "set up" : "run", project->ecosystem->name,
                               at_root ? "" : project->folder, at_root ? "" : "/", project->marker);
        shown++;
    }
}

void report_guess(GString *out, const Checkout *checkout, const StepPart *part, RecipeStep step)
{
    g_autofree char *how = step_how_to_replace(checkout, step);
    g_string_append_printf(out, "[This command is Thimble's guess from %s. %s]\n", part->source, how);
}

static const char *part_outcome(const PartResult *result)
{
    if (result->problem)
        return "could not run";
    if (part_result_failed(result))
        return "failed";
    bool has_none = result->part->kind == CHECK_TEST && part_result_tests_run(result) == TESTS_NONE_RAN;
    return has_none ? "no tests ran" : "passed";
}

static void append_counts(GString *line, const PartResult *result)
{
    const unsigned *counts = result->report->counts;
    bool is_whole = test_report_is_whole(result->report);
    if (is_whole || result->report->tests->len > 0)
        g_string_append_printf(line, "; tests: %u passed, %u failed, %u skipped", counts[TEST_PASSED],
                               counts[TEST_FAILED] + counts[TEST_BROKEN], counts[TEST_SKIPPED]);
    if (!is_whole && !result->problem && part_result_tests_run(result) != TESTS_NONE_RAN)
        g_string_append(line, "; only the exit status is known");
}

void report_failed_tests(GString *out, const Checkout *checkout, const PartResult *result)
{
    const GPtrArray *tests = result->report->tests;
    guint failures = 0;
    for (guint i = 0; i < tests->len; i++) {
        const TestResult *test = tests->pdata[i];
        if (test_has_failed(test) && failures++ < MAX_FAILED_TESTS)
            g_string_append_printf(out, "  %s: %s\n",
                                   test_is_excused(checkout->grant->excused_tests, test->name)
                                       ? "marked by an admin as unable to pass here"
                                       : "failing",
                                   test->name);
    }
    if (failures > MAX_FAILED_TESTS)
        g_string_append_printf(out, "  and %u more\n", failures - MAX_FAILED_TESTS);
}

char *report_part(const json_t *env, const PartResult *result)
{
    const StepPart *part = result->part;
    g_autofree char *masked = mask_text(env, part->command);
    g_autofree char *command = text_one_line(masked, MAX_COMMAND);
    GString *line = g_string_new(part_outcome(result));
    g_string_append_printf(line, ": %s", part->name);
    if (part->origin == FROM_DECLARATION && !strstr(part->name, check_kind_name(part->kind)))
        g_string_append_printf(line, " [%s]", check_kind_name(part->kind));
    g_string_append_printf(line, ": %s (%s%s)", command, part->origin == FROM_GUESS ? "a guess from " : "",
                           part->source);
    append_counts(line, result);
    return g_string_free(line, FALSE);
}

void report_outputs(GString *out, const Checkout *checkout, const GPtrArray *results)
{
    bool any_failed = part_results_failed(results);
    const StepPart *guessed = NULL;
    for (guint i = 0; i < results->len; i++) {
        const PartResult *result = results->pdata[i];
        if (any_failed && !part_result_failed(result))
            continue;
        if (results->len > 1)
            g_string_append_printf(out, "\n--- %s\n", result->part->name);
        g_string_append(out, result->output->str);
        if (any_failed && !guessed && result->part->origin == FROM_GUESS)
            guessed = result->part;
    }
    if (guessed)
        report_guess(out, checkout, guessed, STEP_CHECK);
    if (any_failed && checkout->toolchains->packages_problem) {
        g_autofree char *problem = error_describe(checkout->toolchains->packages_problem);
        g_string_append_printf(out, "[%s]\n", problem);
    }
}
