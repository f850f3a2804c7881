#include <glib.h>

#include "git/repo/job/ci_files.h"

static const char *const configuration[] = {
    ".github/workflows/ci.yml",
    ".GitHub/Workflows/ci.yml",
    ".github",
    ".github/actions/build/action.yml",
    ".github/actions/build/index.js",
    "tools/release/action.yaml",
    ".gitea/workflows/ci.yml",
    ".forgejo/workflows/ci.yml",
    ".gitlab-ci.yml",
    "web/.gitlab-ci.yml",
    "ci/deploy.gitlab-ci.yml",
    ".gitlab/ci/test.yml",
    ".circleci/config.yml",
    "Jenkinsfile",
    "ci/Jenkinsfile.release",
    "nightly.jenkinsfile",
    ".travis.yml",
    "azure-pipelines.yml",
    "bitbucket-pipelines.yml",
    ".buildkite/hooks/pre-command",
    ".drone.yml",
    ".woodpecker/test.yaml",
    ".woodpecker.yml",
    "appveyor.yml",
    "cloudbuild.yaml",
    "buildspec.yml",
    ".cirrus.yml",
    ".teamcity/settings.kts",
};

static const char *const others[] = {
    ".github/CODEOWNERS",
    ".github/workflows.md",
    "docs/.github/workflows/ci.yml",
    ".gitlab/issue_templates/bug.md",
    ".gitignore",
    "src/action.js",
    "transaction.yml",
    "src/JenkinsfileParser.java",
    ".circleci.md",
    "build.yml",
};

static void test_paths(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(configuration); i++)
        g_assert_cmpstr(ci_file_is_configuration(configuration[i]) ? NULL : configuration[i], ==, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        g_assert_cmpstr(ci_file_is_configuration(others[i]) ? others[i] : NULL, ==, NULL);
    g_assert_true(ci_file_is_github_workflow(".github/workflows/ci.yml"));
    g_assert_false(ci_file_is_github_workflow("Jenkinsfile"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/git/ci-files/paths", test_paths);
    return g_test_run();
}
