#include "git/repo/job/ci_files.h"

#include <fnmatch.h>
#include <glib.h>
#include <string.h>

/* In lower case. `places` are files or folders, from the repository's root. `names` are of files in any folder, for
 * systems that are told in their own settings, or by an include, where to look. */
static const struct {
    const char *system;
    const char *places[5], *names[5];
} systems[] = {
    {"GitHub Actions", {".github/workflows", ".github/actions"}, {"action.yml", "action.yaml"}},
    {"Gitea Actions", .places = {".gitea/workflows", ".gitea/actions"}},
    {"Forgejo Actions", .places = {".forgejo/workflows", ".forgejo/actions"}},
    {"GitLab CI", {".gitlab/ci", ".gitlab-ci", ".gitlab-ci.d"}, {"*.gitlab-ci.y*ml", ".gitlab-ci*.y*ml"}},
    {"AppVeyor", .names = {"appveyor.y*ml", ".appveyor.y*ml"}},
    {"AWS CodeBuild", {".codebuild"}, {"buildspec*.y*ml"}},
    {"Azure Pipelines", {".azure-pipelines", ".azuredevops", ".pipelines"}, {"*azure-pipelines*.y*ml", ".vsts-ci.yml"}},
    {"Bamboo", .places = {"bamboo-specs"}},
    {"Bitbucket Pipelines", .names = {"bitbucket-pipelines.y*ml"}},
    {"Bitrise", .names = {"bitrise.y*ml"}},
    {"Buddy", {".buddy"}, {"buddy.yml"}},
    {"Buildkite", {".buildkite", "buildkite"}, {"buildkite.y*ml", "buildkite.json"}},
    {"CircleCI", .places = {".circleci"}},
    {"Cirrus CI", .names = {".cirrus.y*ml", ".cirrus.star"}},
    {"Codefresh", .names = {"codefresh.y*ml"}},
    {"Codemagic", .names = {"codemagic.y*ml"}},
    {"Drone", {".drone"}, {".drone.*"}},
    {"GoCD", .names = {"*.gocd.y*ml", "*.gopipeline.json"}},
    {"Google Cloud Build", .names = {"*cloudbuild*.y*ml", "*cloudbuild*.json"}},
    {"Harness", .places = {".harness"}},
    {"Jenkins", {".jenkins"}, {"jenkinsfile", "jenkinsfile[._-]*", "*.jenkinsfile"}},
    {"Prow", {".prow"}, {".prow.yaml"}},
    {"Screwdriver", .names = {"screwdriver.y*ml"}},
    {"Semaphore", .places = {".semaphore"}},
    {"SourceHut", .places = {".builds", ".build.yml"}},
    {"TeamCity", .places = {".teamcity"}},
    {"Tekton", .places = {".tekton"}},
    {"Travis CI", .names = {".travis.y*ml"}},
    {"Woodpecker", {".woodpecker"}, {".woodpecker.y*ml"}},
    {"Xcode Cloud", .names = {"ci_post_clone.sh", "ci_p*_xcodebuild.sh"}},
    {"Zuul", {"zuul.d", ".zuul.d"}, {"zuul.yaml", ".zuul.yaml"}},
};

static bool is_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return g_ascii_strncasecmp(path, folder, length) == 0 && (path[length] == '/' || !path[length]);
}

static bool touches(const char *path, const char *place)
{
    return is_within(path, place) || is_within(place, path);
}

bool ci_file_is_configuration(const char *path)
{
    const char *slash = strrchr(path, '/');
    g_autofree char *name = g_ascii_strdown(slash ? slash + 1 : path, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(systems); i++) {
        for (const char *const *place = systems[i].places; *place; place++)
            if (touches(path, *place))
                return true;
        for (const char *const *pattern = systems[i].names; *pattern; pattern++)
            if (fnmatch(*pattern, name, 0) == 0)
                return true;
    }
    return false;
}

bool ci_file_is_github_workflow(const char *path)
{
    return touches(path, ".github/workflows");
}
