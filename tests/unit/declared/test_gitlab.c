#include "declared/gitlab/conditions.h"
#include "declared/gitlab/configuration.h"
#include "tests/unit/declared/archive.h"

#define ROOT "== .gitlab-ci.yml\n"

static void test_conditions(void)
{
    static const struct {
        const char *text;
        Truth truth;
    } rows[] = {
        {"$CI_MERGE_REQUEST_IID", TRUTH_TRUE},
        {"$CI_COMMIT_BRANCH", TRUTH_FALSE},
        {"$CI_COMMIT_TAG == null", TRUTH_TRUE},
        {"$UNSET == \"\"", TRUTH_FALSE},
        {"'merge_request_event' == ${CI_PIPELINE_SOURCE}", TRUTH_TRUE},
        {"$CI_COMMIT_REF_NAME != $CI_DEFAULT_BRANCH", TRUTH_TRUE},
        {"$CI_PIPELINE_SOURCE =~ /^MERGE/i", TRUTH_TRUE},
        {"$CI_COMMIT_REF_NAME !~ /^thimble\\//", TRUTH_FALSE},
        {"$CI_COMMIT_TAG =~ /^v/", TRUTH_FALSE},
        {"$CI || $UNSET && $UNSET", TRUTH_TRUE},
        {"($CI || $UNSET) && $UNSET", TRUTH_FALSE},
        {"!$UNSET && !($CI == 'no')", TRUTH_TRUE},
        {"$CI_PROJECT_PATH == 'acme/shop'", TRUTH_UNKNOWN},
        {"$CI_PROJECT_PATH == 'acme/shop' && $CI_COMMIT_TAG", TRUTH_FALSE},
        {"$CI_PROJECT_PATH == 'acme/shop' || $CI", TRUTH_TRUE},
        {"$CI ==", TRUTH_UNKNOWN},
        {"$CI $CI", TRUTH_UNKNOWN},
        {"((((((((((((((((((((((((($CI)))))))))))))))))))))))))", TRUTH_UNKNOWN},
    };
    json_auto_t *variables = gitlab_variables_new(PIPELINE_MERGE_REQUEST);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        if (gitlab_condition(rows[i].text, variables) != rows[i].truth)
            g_test_fail_printf("%s", rows[i].text);
}

static bool append_condition(GString *out, GRand *random, int depth)
{
    bool truth = g_rand_boolean(random);
    if (depth == 0) {
        g_string_append(out, truth ? "$CI == 'true'" : "$CI_COMMIT_TAG =~ /\\)/");
        return truth;
    }
    bool left = append_condition(g_string_append(out, "("), random, depth - 1);
    bool right =
        append_condition(g_string_append(out, truth ? " && " : "||"), random, g_rand_int_range(random, 0, depth));
    g_string_append(out, ")");
    return truth ? left && right : left || right;
}

static void test_made_up_conditions(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(24);
    json_auto_t *variables = gitlab_variables_new(PIPELINE_BRANCH);
    for (int i = 0; i < 300; i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        bool truth = append_condition(text, random, i % 6);
        g_assert_cmpint(gitlab_condition(text->str, variables), ==, truth ? TRUTH_TRUE : TRUTH_FALSE);
    }
}

static bool is_configuration(const char *archive, const char *ci_path, const char *path)
{
    g_autoptr(GHashTable) files = archive_files(archive, false);
    g_autoptr(GPtrArray) patterns = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    gitlab_find_configuration(&(RepoFiles){files, archive_read, archive_list}, ci_path, patterns);
    bool found = false;
    for (guint i = 0; i < patterns->len; i++)
        found |= g_regex_match(patterns->pdata[i], path, 0, NULL);
    return found;
}

static void test_configuration(void)
{
    static const struct {
        const char *archive, *ci_path, *counts, *free;
    } rows[] = {
        {ROOT "include: /ops/a.yml", NULL, "ops/a.yml", "ops/b.yml"},
        {ROOT "include: ./ops/../a.yml", NULL, "a.yml", "ops/a.yml"},
        {ROOT "include: [a.yml]\n== a.yml\ninclude: {local: b.yml}\n== b.yml\ninclude: [c.yml, a.yml]", NULL, "c.yml",
         "d.yml"},
        {ROOT "include: ops/*.yml", NULL, "ops/new.yml", "ops/deep/new.yml"},
        {ROOT "include: ops/**.yml", NULL, "ops/deep/new.yml", "ops/run.sh"},
        {ROOT "include: {local: a.yml, rules: [{when: never}]}", NULL, "a.yml", "b.yml"},
        {ROOT "include: ops/$STAGE.yml", NULL, "ops/live.yml", "live.yml"},
        {ROOT "include: $FILE", NULL, "any/thing.yaml", "main.c"},
        {ROOT ".child:\n  trigger:\n    include: [{local: web/ci.yml}]", NULL, "web/ci.yml", "web/app.yml"},
        {ROOT "include: {project: $CI_PROJECT_PATH, file: [/a.yml]}", NULL, "a.yml", "b.yml"},
        {ROOT "include: {component: $HOST/$CI_PROJECT_PATH/lint@$SHA}", NULL, "templates/lint/template.yml",
         "templates/page.yml"},
        {ROOT "include: a.yml\n== a.yml\nspec:\n  inputs: {}\n---\ninclude: ops/$[[ inputs.x ]].yml", NULL, "ops/x.yml",
         "x.yml"},
        {ROOT "job: {trigger: {include: !reference [.a, files]}}", NULL, "any.yml", "main.c"},
        {ROOT "include: [unclosed", NULL, "any.yml", "main.c"},
        {"== ops/ci.txt\ninclude: a.yml", "ops/ci.txt", "a.yml", "ops/other.txt"},
        {ROOT "include: https://git.test/acme/shop/-/raw/main/ops/a.yml?inline=0", NULL, "ops/a.yml", "a.yml"},
        {ROOT "include: {remote: 'https://git.test/api/v4/projects/1/repository/files/ops%2Fa.yml/raw?x=.yml'}", NULL,
         "ops/a.yml", "a.yml"},
        {"== README.md\n", "https://git.test/acme/shop/-/raw/main/ci.yml", "ci.yml", "a.yml"},
        {"== README.md\n", "ops/missing.yml", "ops/missing.yml", "a.yml"},
        {"== README.md\n", "ci.yml@acme/shop:main", "ci.yml", "a.yml"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        if (!is_configuration(rows[i].archive, rows[i].ci_path, rows[i].counts) ||
            is_configuration(rows[i].archive, rows[i].ci_path, rows[i].free))
            g_test_fail_printf("row %zu", i);
}

static void test_endless_pipelines(void)
{
    static const char *const archives[] = {
        ROOT "test: {extends: [test, test, test, test], script: pytest}",
        ROOT ".a: {s: [!reference [.a, s], !reference [.a, s], !reference [.a, s], !reference [.a, s]]}\n"
             "test: {script: !reference [.a, s]}",
        ROOT "include: [{local: .gitlab-ci.yml, inputs: {a: b}}, {local: .gitlab-ci.yml, inputs: {a: c}}]",
        ROOT "a: {trigger: {include: .gitlab-ci.yml}}\nb: {trigger: {include: .gitlab-ci.yml}}",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(archives); i++) {
        g_autoptr(Recipe) recipe = archive_recipe(archives[i], false);
        g_assert_cmpuint(recipe->notes->len + recipe->not_run->len, >, 0);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/gitlab/conditions", test_conditions);
    g_test_add_func("/gitlab/made-up-conditions", test_made_up_conditions);
    g_test_add_func("/gitlab/configuration", test_configuration);
    g_test_add_func("/gitlab/endless-pipelines", test_endless_pipelines);
    return g_test_run();
}
