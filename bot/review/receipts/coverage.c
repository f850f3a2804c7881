#include "bot/review/receipts/coverage.h"

#include <string.h>

/* Each list has a space at both ends. C is left out, since projects of every language build it. */
typedef struct {
    const char *families, *extensions, *runners;
} Language;

static const Language languages[] = {
    {" node deno ", " js mjs cjs jsx ts mts cts tsx vue svelte ", " node jest vitest mocha bun deno "},
    {" python ", " py ", " pytest unittest "},
    {" go ", " go ", " go "},
    {" rust ", " rs ", " cargo "},
    {" java scala ", " java kt scala groovy ", " maven gradle "},
    {" ruby ", " rb ", " rspec "},
    {" php ", " php ", " phpunit "},
    {" elixir ", " ex exs ", " "},
    {" dotnet ", " cs fs ", " "},
    {" swift ", " swift ", " "},
    {" dart ", " dart ", " "},
};

/* Code of these kinds belongs to any project that encloses it. */
static const Language other_code = {" c ", " c h cc cpp cxx hpp m lua pl pm hs zig clj erl ml r jl nim ", " "};

static bool lists(const char *list, const char *word)
{
    g_autofree char *spaced = g_strconcat(" ", word, " ", NULL);
    return strstr(list, spaced);
}

static bool is_written_in(const char *path, const Language *language)
{
    const char *dot = strrchr(path, '.');
    return dot && lists(language->extensions, dot + 1);
}

static const Language *language_of(const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(languages); i++)
        if (is_written_in(path, &languages[i]))
            return &languages[i];
    return NULL;
}

const char *coverage_families_of(const char *path)
{
    const Language *language = language_of(path);
    return language ? language->families : NULL;
}

static const Language *language_of_project(const Project *project)
{
    for (size_t i = 0; i < G_N_ELEMENTS(languages); i++)
        if (lists(languages[i].families, project->ecosystem->family))
            return &languages[i];
    return NULL;
}

static TestsRun tests_run(const Evidence *evidence, const PartResult *result)
{
    return result && !evidence_part_is_silenced(evidence, result) ? part_result_tests_run(result) : TESTS_NONE_RAN;
}

static bool has_runner(const PartResult *result, const Language *language)
{
    for (guint i = 0; i < result->report->runners->len; i++)
        if (lists(language->runners, result->report->runners->pdata[i]))
            return true;
    return false;
}

/* TAP, JUnit XML and CTest do not say in which language their tests are. */
static bool may_test(const PartResult *result, const Language *language)
{
    if (!language || has_runner(result, language))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(languages); i++)
        if (has_runner(result, &languages[i]))
            return false;
    return true;
}

static bool lies_in_another(const GPtrArray *projects, const Project *project, const char *test)
{
    for (guint i = 0; i < projects->len; i++) {
        const char *folder = ((const Project *)projects->pdata[i])->folder;
        if (folder_encloses(folder, test) && !folder_encloses(folder, project->folder))
            return !folder_encloses(project->folder, test);
    }
    return false;
}

/* Most runners begin a test's name with its file. A workspace's command need not reach all its packages. */
static bool tests_only_others(const Evidence *evidence, const Project *project)
{
    const TestReport *report = evidence->own->tests;
    for (guint i = 0; i < report->tests->len; i++) {
        const TestResult *test = report->tests->pdata[i];
        if (test->status != TEST_SKIPPED && !lies_in_another(evidence->own->steps->projects, project, test->name))
            return false;
    }
    return true;
}

/* A team's own check stands for every project, unless its reports and its text show that it leaves one out. */
static bool is_tested(const Evidence *evidence, const Project *project)
{
    const PartResult *result = project->tested_by ? check_run_find_part(evidence->own, project->tested_by) : NULL;
    if (tests_run(evidence, result) == TESTS_NONE_RAN)
        return false;
    if (g_str_equal(project->folder, ".") || strstr(evidence->check, project->folder))
        return true;
    return (result->part->origin >= FROM_DECLARATION || may_test(result, language_of_project(project))) &&
           !(test_report_is_whole(result->report) && tests_only_others(evidence, project));
}

/* For code that no manifest of its language encloses. */
static bool is_language_tested(const Evidence *evidence, const Language *language)
{
    const CheckRun *own = evidence->own;
    for (guint i = 0; i < own->results->len; i++) {
        const PartResult *result = own->results->pdata[i];
        const RecipeCommand *last = result->part->commands->pdata[result->part->commands->len - 1];
        bool is_of_another =
            *last->family && !lists(language->families, last->family) && !g_str_equal(last->family, "c");
        if (tests_run(evidence, result) != TESTS_NONE_RAN &&
            (has_runner(result, language) || (!is_of_another && may_test(result, language)) ||
             (own->steps->own[STEP_CHECK] && own->steps->projects->len == 0)))
            return true;
    }
    return false;
}

/* A file belongs to the deepest projects that enclose it: those of its language, if it has one. */
static bool is_checked(const Evidence *evidence, const bool *are_tested, const char *path)
{
    const Language *language = language_of(path);
    const GPtrArray *projects = evidence->own->steps->projects;
    g_autofree char *folder = g_path_get_dirname(path);
    const char *deepest = NULL;
    bool tested = false;
    for (guint i = 0; i < projects->len; i++) {
        const Project *project = projects->pdata[i];
        if (!folder_encloses(project->folder, folder) || (language && language != language_of_project(project)) ||
            (deepest && !folder_encloses(deepest, project->folder)))
            continue;
        tested = are_tested[i] || (tested && g_strcmp0(deepest, project->folder) == 0);
        deepest = project->folder;
    }
    language = is_written_in(path, &other_code) ? &other_code : language;
    if (deepest)
        return tested;
    return json_array_size(evidence->own->unprepared) == 0 && (!language || is_language_tested(evidence, language));
}

void coverage_find_unchecked(const Evidence *evidence, GPtrArray *paths)
{
    const GPtrArray *projects = evidence->own->steps->projects;
    g_autofree bool *are_tested = g_new(bool, projects->len);
    for (guint i = 0; i < projects->len; i++)
        are_tested[i] = is_tested(evidence, projects->pdata[i]);
    for (guint i = 0; i < evidence->change->files->len; i++) {
        const ChangedFile *file = change_file(evidence->change, i);
        const char *path = file->new ?: file->old;
        if (file->role != FILE_PROSE && !is_checked(evidence, are_tested, path))
            g_ptr_array_add(paths, (char *)path);
    }
}

bool coverage_is_whole(const Evidence *evidence)
{
    const GPtrArray *projects = evidence->own->steps->projects;
    for (guint i = 0; i < projects->len; i++)
        if (!is_tested(evidence, projects->pdata[i]))
            return false;
    return true;
}
