/* A run is written as its parts, with ";" between them: "NAME STATUS WORD...". A word is a test and its result (+
 * passed,
 * - failed, ~ skipped, ! broken) or one of the marks that add_word knows. With no word there is no report. */
#include <string.h>

#include "base/error.h"
#include "bot/review/receipts/base_runs.h"
#include "bot/review/receipts/setup_failure.h"
#include "bot/review/receipts/verdict.h"

#define NODE "package.json ./@test-script"
#define SCRIPT ".thimble/check"
#define TWO "web/package.json web/@test-script api/requirements.txt"
#define PACKAGES NODE " web/package.json lib/package.json"
#define BOTH TWO " api/@python-tests"
#define WEB "web (npm)"

typedef struct {
    const char *name;
    const char *files; /* the survey; "@lint" adds a declared lint job */
    /* Paths. After a colon: -test, +test, +skip, +wiring and -claim for its lines; "new" or "gone". */
    const char *changed;
    const char *own, *base, *restored; /* NULL for a run that must not be needed */
    const char *outcome;
    const char *says; /* "LIST=NAME", a remark's words, or NULL */
} Row;

#define ALSO "also fails on the base"
#define APART "cannot be told apart"

static const Row rows[] = {
    {"passes-without-the-base", NODE, "a.js", "npm 0 +add", NULL, NULL, "passed", NULL},
    {"status-only", SCRIPT, "a.js", "check 0", NULL, NULL, "passed", "only the exit status is known"},
    {"breaks", NODE, "a.js", "npm 1 -add", "npm 0 +add", NULL, "failed", "new=add"},
    {"breaks-a-failing-base", NODE, "a.js", "npm 1 -add -old", "npm 1 +add -old", NULL, "failed", "new=add"},
    {"comment-on-a-failing-base", NODE, "a.js", "npm 1 +add -old", "npm 1 +add -old", NULL, ALSO, "still=old"},
    {"fixes-one-of-two", NODE, "a.js", "npm 1 +add -old", "npm 2 -add -old", NULL, ALSO, "fixed=add"},
    {"swaps-failures", NODE, "a.js", "npm 1 -add +old", "npm 1 +add -old", NULL, "failed", "new=add"},
    {"script-fails-on-both", SCRIPT, "app.py", "check 1", "check 1", NULL, "failed", APART},
    {"script-fails-after-its-tests", SCRIPT, "a.py", "check 1 +add", "check 1 +add", NULL, "failed", APART},
    {"script-fails-with-another-status", SCRIPT, "a.py", "check 2 -old", "check 1 -old", NULL, "failed", APART},
    {"later-commands-never-run", NODE, "a.js", "npm 1 -old more", "npm 1 -old more", NULL, "failed", APART},
    {"script-goes-on", NODE, "a.js", "npm 1 -old chain", "npm 1 -old chain", NULL, "failed", APART},
    {"script-goes-on-and-breaks", NODE, "a.js", "npm 1 -old -add chain", "npm 1 -old +add chain", NULL, "failed",
     "new=add"},
    {"script-stops-at-an-excused", NODE, "a.js", "npm 1 +add -marked chain", "npm 1 +add -marked chain", NULL, "failed",
     APART},
    {"runner-bails-out", NODE, "a.js", "npm 1 -old bail", "npm 1 -old bail", NULL, "failed", APART},
    {"nothing-loads-on-either", NODE, "a.js", "npm 2 !file", "npm 2 !file", NULL, "failed", APART},
    {"one-file-loads-on-neither", NODE, "a.js", "npm 1 !file +add", "npm 1 !file +add", NULL, ALSO, NULL},
    {"tests-never-get-to-run", NODE, "a.js", "npm 1 -old", "npm 1 -old +add", NULL, "failed", "removed=add"},
    {"compile-error-on-a-failing-base", NODE, "a.js", "npm 1", "npm 1 -old +add", NULL, "failed", "removed=add"},
    {"base-cannot-run", NODE, "a.js", "npm 1 -add", "error", NULL, "failed", "failing=add"},
    {"base-report-is-cut", NODE, "a.js", "npm 1 -add", "npm 1 cut", NULL, "failed", APART},
    {"status-is-hidden", SCRIPT, "a.js", "check 0 -add", "check 0 +add", NULL, "failed", "new=add"},
    {"status-is-hidden-on-both", SCRIPT, "a.js", "check 0 -add", "check 0 -add", NULL, ALSO, NULL},
    {"report-is-cut", NODE, "a.js", "npm 0 +add cut", "npm 0 +add +sub", NULL, "could not run", NULL},
    {"report-is-always-cut", NODE, "a.js", "npm 0 cut", "npm 0 cut", NULL, "passed", "only the exit status is known"},
    {"file-exits-early", NODE, "a.js", "npm 0 +t.js", "npm 0 +t.js>add", NULL, "could not run", NULL},
    {"file-exits-early-on-a-failing-base", NODE, "a.js", "npm 1 +t.js -old", "npm 1 +t.js>add -old", NULL, "failed",
     NULL},
    {"file-is-one-test", NODE, "a.js", "npm 0 +t.js", "npm 0 +t.js", NULL, "passed", NULL},
    {"panic-ends-both", NODE, "a.js", "npm 1 -old panic", "npm 1 -old panic", NULL, "failed", APART},
    {"hangs", NODE, "a.js", "error", NULL, NULL, "could not run", NULL},
    {"setup-breaks", NODE, "a.js", "setup", "npm 0 +add", NULL, "failed", NULL},
    {"setup-fails-on-both", NODE, "a.js", "setup", "setup", NULL, "could not run", NULL},
    {"program-is-missing", SCRIPT, "a.js", "check 127", "check 127", NULL, "could not run", NULL},
    {"change-calls-missing-program", SCRIPT, "a.js", "check 127", "check 0", NULL, "failed", NULL},
    {"no-check", "", "a.js", "none", NULL, NULL, "no check found", ".thimble/check"},

    {"lint-breaks", NODE " @lint", "a.js", "lint 1;npm 0 +add", "lint 0;npm 0 +add", NULL, "failed", NULL},
    {"lint-finds-the-same", NODE " @lint", "a.js", "lint 1 =a.js:9:1;npm 0 +add", "lint 1 =a.js:7:1;npm 0 +add", NULL,
     ALSO, NULL},
    {"lint-finds-more", NODE " @lint", "a.js", "lint 1 =a.js,b.js;npm 0 +add", "lint 1 =a.js;npm 0 +add", NULL,
     "failed", APART},
    {"only-lint", "@lint", "a.js", "lint 0", NULL, NULL, "no tests ran", NULL},

    {"no-test-file", NODE, "a.js", "npm 0 empty", NULL, NULL, "no tests ran", NULL},
    {"no-test-file-is-an-error", NODE, "a.js", "npm 5 empty", "npm 5 empty", NULL, "no tests ran", NULL},
    {"runner-finds-nothing-now", NODE, "a.js", "npm 1 empty", "npm 0 +add", NULL, "failed", NULL},
    {"all-are-skipped", NODE, "a.js", "npm 0 ~add", NULL, NULL, "no tests ran", NULL},
    {"some-are-skipped", NODE, "a.js", "npm 0 ~add +sub", NULL, NULL, "passed", NULL},
    {"skips-all", NODE, "a.js test/a.js:+skip", "npm 0 ~add", "npm 0 +add", NULL, "no tests ran", "skipped=add"},
    {"deletes-all", NODE, "a.js test/a.js:gone", "none", "npm 0 +add", NULL, "no tests ran", "removed=add"},

    {"empties-the-script", NODE, "a.js jest.config.js", "npm 0", "npm 0 +add", "npm 1 -add", "check changed",
     "hidden=add"},
    {"only-empties-the-script", NODE, "jest.config.js", "npm 0", "npm 0 +add", "npm 0 +add", "no tests ran", NULL},
    {"harmless-configuration", NODE, "jest.config.js", "npm 0 +add", "npm 0 +add", "npm 0 +add", "passed", NULL},
    {"configuration-fakes-a-pass", NODE, "a.py conftest.py", "npm 0 +add", "npm 0 +add", "npm 1 -add", "check changed",
     NULL},
    {"hides-the-failure-of-the-base", NODE, "pytest.ini", "npm 0 +add", "npm 1 +add -old", "npm 1 +add -old",
     "check changed", NULL},
    {"narrows-on-a-failing-base", NODE, "a.js pytest.ini", "npm 1 -old", "npm 1 +add -old", "npm 1 -add -old",
     "check changed", NULL},
    {"empties-a-named-script", SCRIPT, "a.c tests/run.sh", "check 0", "check 0", "check 1", "check changed", NULL},
    {"mends-the-program-that-is-tried", SCRIPT, "app.py", "check 0", NULL, NULL, "passed", NULL},
    {"edits-the-recipe-file", SCRIPT, SCRIPT, "check 0", NULL, NULL, "passed", NULL},
    {"empties-a-make-target", SCRIPT, "Makefile:+recipe", "check 0", "check 0", "check 2", "check changed", NULL},
    {"adds-a-source-to-the-build", SCRIPT, "Makefile b.c:new", "check 0", "check 0", NULL, "passed", NULL},
    {"build-file-adds-a-test", NODE, "pom.xml:+wiring", "npm 0 +add +sub", "npm 0 +add", NULL, "passed", NULL},
    {"build-file-drops-a-test", NODE, "pom.xml a.js", "npm 0 +sub", "npm 0 +add +sub", "npm 1 -add +sub",
     "check changed", NULL},
    {"deletes-the-manifest", NODE, "a.js package.json:gone", "none", "npm 0 +add", "npm 1 -add", "check changed", NULL},
    {"adds-the-first-check", NODE, "jest.config.js:new", "npm 0 +add", "none", NULL, "passed", NULL},
    {"base-check-hangs", NODE, "jest.config.js", "npm 0 +add", "npm 0 +add", "error", "could not run", NULL},
    {"skips-what-it-broke", NODE, "a.js test/a.js", "npm 0 ~add +sub", "npm 0 +add +sub", "npm 1 -add +sub",
     "check changed", "skipped=add"},
    {"deletes-what-it-broke", NODE, "a.js test/a.js:-test", "npm 0 +sub", "npm 0 +add +sub", "npm 1 -add +sub",
     "check changed", "removed=add"},
    {"empties-a-test-file", NODE, "a.js test/a.js", "npm 0 +test/a.js", "npm 0 +add", "npm 1 -add", "check changed",
     NULL},
    {"deletes-a-passing-test", NODE, "test/a.js:-test", "npm 0 +sub", "npm 0 +add +sub", "npm 0 +add +sub", "passed",
     "removed=add"},
    {"deletes-one-and-updates-one", NODE, "a.js test/a.js:-test", "npm 0 +sub", "npm 0 +add +sub", "npm 1 +add -sub",
     "passed", NULL},
    {"renames-a-test", NODE, "a.js test/a.js", "npm 0 +four", "npm 0 +three", NULL, "passed", "removed=three"},
    {"drops-asserts-with-no-report", NODE, "a.js test.js:-claim", "npm 0", "npm 0", "npm 1", "check changed", NULL},
    {"ignores-a-test-among-the-code", NODE, "lib.js:+skip", "npm 0 ~add +sub", "npm 0 +add +sub", NULL, "check changed",
     NULL},

    {"untested-project", TWO, "api/a.py", WEB " 0 +add", NULL, NULL, "partly checked", "unchecked=api/a.py"},
    {"untested-projects-data", TWO, "api/a.sql", WEB " 0 +add", NULL, NULL, "partly checked", NULL},
    {"tested-project", TWO, "web/a.js", WEB " 0 +add", NULL, NULL, "passed", NULL},
    {"only-docs", TWO, "api/README.md docs/conf.py", WEB " 0 +add", NULL, NULL, "passed", NULL},
    {"project-finds-no-tests", TWO " api/@python-tests", "api/a.py", WEB " 0 +add;api (pip) 0 ~all", NULL, NULL,
     "partly checked", NULL},
    {"both-projects-tested", TWO " api/@python-tests", "api/a.py", WEB " 0 +add;api (pip) 0 +get", NULL, NULL, "passed",
     NULL},
    {"language-with-no-manifest", NODE, "api/index.php", "npm 0 +add", NULL, NULL, "partly checked", NULL},
    {"package-with-no-tests", PACKAGES, "lib/a.js", "npm 0 +web/t.js>add", NULL, NULL, "partly checked", NULL},
    {"package-with-tests", PACKAGES, "lib/a.js", "npm 0 +web/t.js>add +lib/t.js>a", NULL, NULL, "passed", NULL},
    {"package-tested-from-the-root", PACKAGES, "lib/a.js", "npm 0 +test/t.js>add", NULL, NULL, "passed", NULL},
    {"root-of-packages", PACKAGES, "a.js", "npm 0 +web/t.js>add", NULL, NULL, "passed", NULL},
    {"script-leaves-a-package-out", PACKAGES " " SCRIPT, "lib/a.js", "check 0 +web/t.js>add", NULL, NULL,
     "partly checked", NULL},
    {"c-outside-any-project", TWO, "native/a.c", WEB " 0 +add", NULL, NULL, "partly checked", NULL},
    {"c-inside-a-project", TWO, "web/a.c", WEB " 0 +add", NULL, NULL, "passed", NULL},
    {"other-project-is-not-set-up", BOTH, "web/a.js", WEB " 0 +add noapi", WEB " 0 +add noapi", NULL, "passed",
     "cannot be set up"},
    {"changed-project-is-not-set-up", BOTH, "api/a.py", WEB " 0 +add noapi", WEB " 0 +add noapi", NULL,
     "partly checked", NULL},
    {"shared-file-and-no-set-up", BOTH, "schema.json", WEB " 0 +add noapi", WEB " 0 +add noapi", NULL, "partly checked",
     NULL},
    {"breaks-one-set-up", BOTH, "api/a.txt", WEB " 0 +add noapi", WEB " 0 +add;api (pip) 0 +get", NULL, "failed",
     "Set-up failed"},
    {"script-leaves-a-project-out", TWO " " SCRIPT, "api/a.py", "check 0 +add", NULL, NULL, "partly checked", NULL},
    {"script-may-test-all", TWO " " SCRIPT, "api/a.py", "check 0", NULL, NULL, "passed", NULL},

    {"refused-on-both", NODE, "a.js", "npm 1 refused", "npm 1 refused", NULL, "could not run", "refused=fonts.test"},
    {"refused-test-on-both", NODE, "a.js", "npm 1 -mx +add refused", "npm 1 -mx +add refused", NULL, "could not run",
     NULL},
    {"refused-and-broken", NODE, "a.js", "npm 1 -mx -add refused", "npm 1 -mx +add refused", NULL, "failed",
     "refused=fonts.test"},
    {"refused-but-passes", NODE, "a.js", "npm 0 +add refused", NULL, NULL, "passed", NULL},
    {"excused", NODE, "a.js", "npm 1 -marked[1] +add refused", NULL, NULL, "passed", "excused=marked[1]"},
    {"excused-and-broken", NODE, "a.js", "npm 1 -marked -add", "npm 1 -marked +add", NULL, "failed", "new=add"},
    {"excused-and-bails-out", NODE, "a.js", "npm 1 +add -marked bail", "npm 1 +add -marked bail", NULL, "failed",
     APART},
    {"all-are-excused", NODE, "a.js", "npm 1 -marked", NULL, NULL, "no tests ran", NULL},
};

static json_t *excused;

static Steps *steps_of(const char *files)
{
    g_autoptr(Recipe) declared = recipe_new();
    g_strfreev(declared->files);
    declared->files = g_strsplit(files, " ", -1);
    return steps_resolve(NULL, declared, (const char *const *)declared->files);
}

static StepPart *find_part(const Steps *steps, const char *text)
{
    const GPtrArray *parts = steps->parts[STEP_CHECK];
    for (guint i = 0; i < parts->len; i++)
        if (g_str_has_prefix(text, ((StepPart *)parts->pdata[i])->name))
            return step_part_ref(parts->pdata[i]);
    g_assert_true(g_str_has_prefix(text, "lint"));
    g_autoptr(Steps) other = steps_of(NODE);
    StepPart *lint = step_part_ref(other->parts[STEP_CHECK]->pdata[0]);
    g_free(lint->name);
    lint->name = g_strdup("lint");
    lint->kind = CHECK_LINT;
    return lint;
}

static void add_word(CheckRun *run, CheckedCommand *command, TestReport *report, const char *word)
{
    static const char signs[] = {
        [TEST_PASSED] = '+', [TEST_FAILED] = '-', [TEST_SKIPPED] = '~', [TEST_BROKEN] = '!', 0};
    const char *sign = strchr(signs, *word);
    if (sign || g_str_equal(word, "empty") || g_str_equal(word, "cut"))
        test_report_add_runner(report, "node");
    g_autoptr(GString) name = g_string_new(word + 1);
    g_string_replace(name, ">", " > ", 0);
    if (sign)
        test_report_add(report, name->str, (TestStatus)(sign - signs));
    else if (g_str_equal(word, "cut"))
        test_report_set_problem(report, "it is cut");
    else if (g_str_equal(word, "more"))
        command->is_last = false;
    else if (g_str_equal(word, "bail"))
        command->output = "!!!! stopping after 1 failures !!!!\n";
    else if (g_str_equal(word, "panic"))
        command->output = "--- FAIL: old\npanic: no [recovered]\n";
    else if (g_str_equal(word, "noapi"))
        json_array_append_new(run->unprepared, json_string("api"));
    else if (g_str_equal(word, "chain"))
        command->output = "\n> test\n> node --test && node app.js\n";
    else if (*word == '=')
        command->output = word + 1;
    if (g_str_equal(word, "refused")) {
        json_array_append_new(run->refused, json_string("fonts.test"));
        fail(&run->lack, ERROR_HOST_NOT_ALLOWED, "fonts.test is not allowed");
    }
}

static void add_part(CheckRun *run, const char *text)
{
    g_autoptr(StepPart) part = find_part(run->steps, text);
    g_auto(GStrv) words = g_strsplit(text + strlen(part->name) + 1, " ", -1);
    g_autoptr(TestReport) report = test_report_new();
    CheckedCommand command = {(int)g_ascii_strtoll(words[0], NULL, 10), "", report, .is_last = true};
    for (char **word = words + 1; *word; word++)
        add_word(run, &command, report, *word);
    PartResult *result = part_results_add(run->results, part);
    g_string_append(result->output, command.output);
    part_result_add_command(result, &command, excused);
}

static CheckRun *run_of(const char *files, const char *text)
{
    if (!text)
        return NULL;
    CheckRun *run = check_run_new();
    run->steps = steps_of(files);
    RunEnd end = g_str_equal(text, "error")   ? RUN_ERROR
                 : g_str_equal(text, "setup") ? RUN_SETUP_FAILED
                 : g_str_equal(text, "none")  ? RUN_NO_CHECK
                                              : RUN_CHECKED;
    if (end == RUN_ERROR || end == RUN_SETUP_FAILED)
        fail(&run->problem, ERROR_FAILED, "it went wrong");
    g_auto(GStrv) parts = g_strsplit(text, ";", -1);
    for (char **part = parts; end == RUN_CHECKED && *part; part++)
        add_part(run, *part);
    check_run_end(run, end);
    return run;
}

static Change *change_of(const char *text)
{
    g_auto(GStrv) paths = g_strsplit(text, " ", -1);
    json_t *files = json_array();
    for (char **path = paths; *path; path++) {
        g_auto(GStrv) words = g_strsplit(*path, ":", 2);
        const char *mark = words[1] ?: "";
        json_t *file = json_pack("{s:s*, s:s*}", "old", g_str_equal(mark, "new") ? NULL : words[0], "new",
                                 g_str_equal(mark, "gone") ? NULL : words[0]);
        if (*mark == '+' || *mark == '-')
            json_object_set_new(file, *mark == '+' ? "added" : "removed", json_pack("{s:i}", mark + 1, 1));
        json_array_append_new(files, file);
    }
    json_auto_t *answer = json_pack("{s:s, s:i, s:i, s:i, s:o}", "base", "0123456789012345678901234567890123456789",
                                    "count", (int)g_strv_length(paths), "added", 1, "removed", 1, "files", files);
    return change_parse(answer, "make && sh tests/run.sh && python app.py", NULL);
}

static char *describe(const Verdict *verdict)
{
    static const char *const names[LIST_COUNT] = {"new",     "failing", "hidden",  "still",     "fixed",
                                                  "removed", "skipped", "excused", "unchecked", "refused"};
    GString *text = g_string_new(verdict->remarks->str);
    for (ReceiptList list = 0; list < LIST_COUNT; list++)
        for (guint i = 0; i < verdict->lists[list]->len; i++)
            g_string_append_printf(text, " %s=%s", names[list], (char *)verdict->lists[list]->pdata[i]);
    return g_string_free(text, FALSE);
}

static void test_row(const void *data)
{
    const Row *row = data;
    g_autoptr(Change) change = change_of(row->changed);
    g_autoptr(CheckRun) own = run_of(row->files, row->own), base = run_of(row->files, row->base),
                        restored = run_of(row->files, row->restored);
    Evidence evidence = {change, excused, "cd web && npm test", .own = own};
    g_assert_cmpint(evidence_needs_base(&evidence), ==, base != NULL);
    evidence.base = base;
    g_assert_cmpint(evidence_needs_restored(&evidence), ==, restored != NULL);
    evidence.restored = restored;
    g_auto(Verdict) verdict = verdict_decide(&evidence);
    g_autofree char *said = describe(&verdict);
    g_assert_cmpstr(outcome_name(verdict.outcome), ==, row->outcome);
    g_assert_cmpint(verdict.why != NULL, ==, verdict.outcome == OUTCOME_NOT_RUN);
    if (row->says && !strstr(said, row->says))
        g_assert_cmpstr(said, ==, row->says);
}

static void test_proof(void)
{
    static const struct {
        const char *proof;
        int64_t tried, failing;
    } proofs[] = {{"npm 1 +add -one +two", 2, 1}, {"npm 0 +add +one +two", 2, 0},
                  {"npm 1 !file", 2, 2},          {"npm 1", 2, 2},
                  {"npm 0 +add", 0, 0},           {"error", 0, 0}};
    g_autoptr(Change) change = change_of("a.js test/a.js:+test");
    g_autoptr(CheckRun) own = run_of(NODE, "npm 0 +add +one +two"), base = run_of(NODE, "npm 0 +add");
    for (size_t i = 0; i < G_N_ELEMENTS(proofs); i++) {
        g_autoptr(CheckRun) proof = run_of(NODE, proofs[i].proof);
        const Evidence evidence = {change, .own = own, .base = base, .proof = proof};
        g_assert_true(evidence_needs_proof(&evidence));
        g_auto(Verdict) verdict = verdict_decide(&evidence);
        g_assert_cmpint(verdict.outcome, ==, OUTCOME_PASSED);
        g_assert_cmpint(verdict.tests.added, ==, proofs[i].tried);
        g_assert_cmpint(verdict.tests.added_fail_on_base, ==, proofs[i].failing);
    }
    g_assert_false(evidence_needs_proof(&(Evidence){change, .own = base, .base = base}));
}

static void test_old_tests(void)
{
    g_autoptr(Change) change = change_of("conftest.py tests/a.py"), alone = change_of("conftest.py");
    g_autoptr(CheckRun) passing = run_of(NODE, "npm 0 +add"), failing = run_of(NODE, "npm 1 -add");
    Evidence evidence = {change, .own = passing, .base = passing, .restored = failing};
    g_assert_true(evidence_needs_old_tests(&evidence));
    evidence.with_old_tests = true;
    g_assert_true(restoring_covers(evidence_restoring(&evidence), change_file(change, 1)));
    g_assert_false(evidence_needs_old_tests(&evidence));
    g_assert_false(evidence_needs_old_tests(&(Evidence){alone, .own = passing, .base = passing, .restored = failing}));
}

static void test_setup_failure(void)
{
    static const struct {
        const char *output;
        bool is_download;
    } failures[] = {
        {"npm error code E404", true},
        {" ERR_PNPM_FETCH_404  GET http://registry.test/a.tgz: Not Found - 404", true},
        {"ERROR: HTTP error 404 while getting http://registry.test/a.whl", true},
        {"go: a.test/b@v1.0.0: reading http://registry.test/a.zip: 502 Bad Gateway", true},
        {"[ERROR] Could not transfer artifact a:b:pom:1", true},
        {"npm error code EJSONPARSE", false},
        {"setup.py:404: SyntaxError", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(failures); i++) {
        g_autoptr(CheckRun) run = run_of(NODE, "npm 1");
        const PartResult *result = run->results->pdata[0];
        g_string_assign(result->output, failures[i].output);
        g_autoptr(GError) problem = NULL;
        setup_failure_explain(run->results, NULL, NULL, &problem);
        g_assert_nonnull(strstr(problem->message, result->part->command));
        g_assert_cmpint(strstr(problem->message, "download") != NULL, ==, failures[i].is_download);
    }
}

static void test_spared_parts(void)
{
    static const struct {
        const char *files;
        guint spared;
    } cases[] = {{BOTH, 1},
                 {NODE " api/requirements.txt", 1},
                 {BOTH " " SCRIPT, 0},
                 {"requirements.txt " NODE, 0},
                 {"web/package.json api/requirements.txt api/@python-tests", 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Steps) steps = steps_of(cases[i].files);
        g_autoptr(GPtrArray) results = part_results_new();
        for (guint at = 0; at < steps->parts[STEP_SETUP]->len; at++) {
            StepPart *part = steps->parts[STEP_SETUP]->pdata[at];
            part_results_add(results, part)->status = g_str_equal(part->ecosystem->family, "python");
        }
        json_auto_t *folders = json_array();
        g_autoptr(GPtrArray) spared = setup_failure_spared_parts(results, steps->parts[STEP_CHECK], folders);
        g_assert_cmpuint(spared->len, ==, cases[i].spared);
        g_assert_cmpuint(json_array_size(folders), ==, cases[i].spared);
    }
}

static void test_later_steps(void)
{
    static const struct {
        const char *script;
        const char *outcome;
    } scripts[] = {
        {"#!/bin/sh\nset -e\npip install pytest\nruff check .\npytest -q\n", ALSO},
        {"#!/bin/sh\r\nnpm ci && npm test\r\n# the end\r\n", ALSO},
        {"coverage run -m pytest \\\n  tests\nrc=$?\ncoverage report\necho done\nexit $rc", ALSO},
        {"set -e\npytest a || rc=1\npytest b || rc=1\nexit $rc", ALSO},
        {"python3 -m unittest", ALSO},
        {"#!/bin/sh -e\npytest\npython app.py", "failed"},
        {"set -eu\npytest a\npytest b", "failed"},
        {"node --test && node app.js", "failed"},
        {"go test ./... || rc=1\n./smoke || rc=1\nexit $rc", "failed"},
    };
    g_autoptr(Change) change = change_of("a.js");
    g_autoptr(CheckRun) run = run_of(SCRIPT, "check 1 +add -old"), marked = run_of(SCRIPT, "check 1 +add -marked");
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++) {
        g_autofree char *check = g_strconcat(scripts[i].script, "\n" SCRIPT, NULL);
        g_auto(Verdict) verdict = verdict_decide(&(Evidence){change, .check = check, .own = run, .base = run});
        g_assert_cmpstr(outcome_name(verdict.outcome), ==, scripts[i].outcome);
        g_auto(Verdict) excusing = verdict_decide(&(Evidence){change, excused, check, .own = marked});
        g_assert_cmpint(excusing.outcome, ==,
                        verdict.outcome == OUTCOME_FAILED ? OUTCOME_PARTLY_CHECKED : OUTCOME_PASSED);
    }
}

static char *random_run(void)
{
    static const char *const words[] = {" +a", " -a", " ~a", " +b", " -b", " !c", " cut", " more", " refused"};
    GString *text = g_string_new(g_test_rand_bit() ? "npm 0" : "npm 1");
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        g_string_append(text, g_test_rand_int_range(0, 4) ? "" : words[i]);
    return g_string_free(text, FALSE);
}

/* Whatever else happens, a failure is never "passed", and a test that passed on the base never "also fails". */
static void test_never_too_kind(void)
{
    static const char *const changes[] = {"a.js", "a.js test/a.js:-test", "jest.config.js", "README.md"};
    for (int i = 0; i < 2000; i++) {
        g_autofree char *here = random_run(), *there = random_run();
        g_autoptr(Change) change = change_of(changes[i % 4]);
        g_autoptr(CheckRun) own = run_of(NODE, here), base = run_of(NODE, there);
        g_auto(Verdict) verdict = verdict_decide(&(Evidence){change, .check = "", .own = own, .base = base});
        g_auto(TestChanges) compared = test_report_compare(base->tests, own->tests);
        if (verdict.outcome == OUTCOME_PASSED)
            g_assert_true(g_str_has_prefix(here, "npm 0") && !strpbrk(here, "-!"));
        if (verdict.outcome == OUTCOME_BASE_FAILS)
            g_assert_true(compared.newly_failing->len == 0 && compared.still_failing->len > 0 && !own->lack);
    }
}

static void test_base_runs(void)
{
    enum { A_DAY_MS = 24 * 3600 * 1000 };
    BaseRuns *runs = base_runs_new();
    g_autoptr(CheckRun) failing = run_of(NODE, "npm 1 -a"), hindered = run_of(NODE, "npm 1 -a refused");
    base_runs_keep(runs, "one", failing, 0);
    g_autoptr(CheckRun) found = base_runs_find(runs, "one", 1);
    g_assert_true(found == failing);
    g_assert_null(base_runs_find(runs, "two", 1));
    g_assert_null(base_runs_find(runs, "one", A_DAY_MS));
    base_runs_keep(runs, "one", hindered, 2);
    g_assert_null(base_runs_find(runs, "one", 3));
    base_runs_free(runs);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_set_nonfatal_assertions();
    json_auto_t *marks = excused = json_pack("[s]", "marked*");
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *name = g_strconcat("/verdict/", rows[i].name, NULL);
        g_test_add_data_func(name, &rows[i], test_row);
    }
    g_test_add_func("/verdict/proof", test_proof);
    g_test_add_func("/verdict/old-tests", test_old_tests);
    g_test_add_func("/verdict/setup-failure", test_setup_failure);
    g_test_add_func("/verdict/spared-parts", test_spared_parts);
    g_test_add_func("/verdict/later-steps", test_later_steps);
    g_test_add_func("/verdict/never-too-kind", test_never_too_kind);
    g_test_add_func("/verdict/base-runs", test_base_runs);
    return g_test_run();
}
