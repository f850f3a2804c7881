/* GitLab, self-managed or hosted, reached with a personal, project or group access token. */
#include "git/forge/gitlab.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/http/url.h"
#include "base/json.h"
#include "base/text.h"
#include "git/forge/quick_actions.h"
#include "git/forge/read.h"

static const ForgeCall CALL_OWN_USER = {"GET", "/user", .doing = "reading the token's user"};
static const ForgeCall CALL_PROJECT = {"GET", GITLAB_PROJECT, .doing = "reading the project"};
static const ForgeCall CALL_BRANCH = {"GET", GITLAB_PROJECT "/repository/branches/{item}", .doing = "reading a branch"};
static const ForgeCall CALL_BRANCHES = {"GET", GITLAB_PROJECT "/repository/branches", .doing = "listing branches"};

/* A part that is one dash ends a project's path, and begins that of one of its pages. */
#define NAME_PART "[A-Za-z0-9_.][A-Za-z0-9._-]*"
#define NAME_PATTERN NAME_PART "(?:/" NAME_PART "){1,20}"
#define PAGE "/(" NAME_PATTERN ")/-/"

static const ForgeLinkForm links[] = {
    {PAGE "merge_requests/" FORGE_NUMBER_PATTERN, FORGE_LINK_NUMBER, .is_pull = true},
    {PAGE "(?:issues|work_items)/" FORGE_NUMBER_PATTERN, .kind = FORGE_LINK_ISSUE},
    {PAGE "commit/([0-9a-f]{7,64})", .kind = FORGE_LINK_COMMIT},
    {PAGE "jobs/" FORGE_NUMBER_PATTERN, .kind = FORGE_LINK_JOB},
    {PAGE "pipelines/" FORGE_NUMBER_PATTERN, .kind = FORGE_LINK_RUN},
    {0},
};

static const char *const template_paths[] = {".gitlab/merge_request_templates/default.md", NULL};

/* A message is a sentence, a list of them, or such lists by the name of a field. */
static void append_words(GString *words, const char *field, json_t *message)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (message, key, value)
        append_words(words, g_str_equal(key, "base") ? NULL : key, value);
    for (size_t i = 0; i < json_array_size(message); i++)
        append_words(words, field, json_array_get(message, i));
    if (json_is_string(message))
        g_string_append_printf(words, "%s%s%s%s", words->len ? ": " : "", field ?: "", field ? " " : "",
                               json_string_value(message));
}

static char *describe_failure(const json_t *json)
{
    GString *words = g_string_new(NULL);
    append_words(words, NULL, json_object_get(json, "message"));
    append_words(words, NULL, json_object_get(json, "error"));
    append_words(words, NULL, json_object_get(json, "error_description"));
    if (json_get_text(json, "scope", NULL))
        g_string_append_printf(words, " (scope: %s)", json_get_text(json, "scope", ""));
    return g_string_free(words->len ? words : g_string_append(words, "no explanation"), FALSE);
}

/* Push rules that check the committer accept only an address that the account has. */
static json_t *identity(Forge *forge, bool *cacheable, Wait wait, GError **error)
{
    ForgeRequest request = {.call = &CALL_OWN_USER};
    g_autoptr(ForgeReply) reply = forge_send(forge, &request, forge->token, wait, error);
    if (!reply)
        return NULL;
    const json_t *user = reply->json;
    const char *login = json_get_text(user, "username", NULL), *name = json_get_text(user, "name", NULL);
    int64_t id = json_get_int(user, "id", 0);
    if (reply->status == 404 || (forge_reply_ok(reply) && !(login && id)))
        return or_null(forge_fail_foreign(forge, &request, reply, error));
    if (!forge_reply_ok(reply))
        return or_null(forge_fail(forge, &request, reply, error));
    g_autoptr(Url) url = url_parse(forge->url, NULL);
    g_autofree char *no_reply = g_strdup_printf("%" PRId64 "-%s@users.noreply.%s", id, login, url->host);
    const char *email = json_get_text(user, "commit_email", json_get_text(user, "email", NULL));
    *cacheable = true;
    return json_pack("{s:s, s:s, s:s, s:I}", "login", login, "name", text_is_empty(name) ? login : name, "email",
                     text_is_empty(email) ? no_reply : email, "id", (json_int_t)id);
}

static char *project_key(int64_t id)
{
    return g_strdup_printf("project %" PRId64, id);
}

static json_t *read_project(Forge *forge, ForgeRepo repo, Wait wait, GError **error)
{
    ForgeRequest request = {.call = &CALL_PROJECT, .repo = repo};
    g_autoptr(ForgeReply) reply = forge_send(forge, &request, forge->token, wait, error);
    if (!reply)
        return NULL;
    if (reply->status == 404 && reply->json)
        return or_null(fail(error, ERROR_NOT_FOUND,
                            "GitLab has no project %s that Thimble's token can see: %s" NEXT_STEP "%s", repo.name,
                            reply->message,
                            repo.id ? "If it was deleted and made anew, an admin can grant it again."
                                    : "Check its whole path, and that the token's account is a member. A whole group "
                                      "is granted as GROUP/*."));
    if (!forge_reply_ok(reply))
        return or_null(forge_fail(forge, &request, reply, error));
    int64_t id = json_get_int(reply->json, "id", 0);
    if (id <= 0 || (repo.id && id != repo.id) ||
        !forge_name_is_valid(forge, json_get_text(reply->json, "path_with_namespace", NULL)))
        return or_null(forge_fail_foreign(forge, &request, reply, error));
    g_autofree char *key = project_key(id);
    forge_remember(forge, key, reply->json);
    return json_incref(reply->json);
}

json_t *gitlab_known_project(Forge *forge, ForgeRepo repo, Wait wait, GError **error)
{
    g_autofree char *key = project_key(repo.id);
    return forge_recall(forge, key) ?: read_project(forge, repo, wait, error);
}

bool gitlab_project_is(const json_t *project, const char *visibility)
{
    return g_str_equal(json_get_text(project, "visibility", "private"), visibility);
}

static ForgeRepository *repository(Forge *forge, ForgeRepo repo, Wait wait, GError **error)
{
    json_auto_t *project = read_project(forge, repo, wait, error);
    if (!project)
        return NULL;
    const char *name = json_get_text(project, "path_with_namespace", "");
    const char *ci_file = json_get_text(project, "ci_config_path", "");
    /* A public project may keep its code for its members. */
    bool hides_code = g_str_equal(json_get_text(project, "repository_access_level", ""), "private");
    /* The address is made here, not taken from the reply, so that git's token can go to no other origin. */
    ForgeRepository found = {.id = json_get_int(project, "id", 0),
                             .full_name = g_strdup(name),
                             .default_branch = g_strdup(json_get_text(project, "default_branch", "main")),
                             .clone_url = g_strconcat(forge->url, "/", name, ".git", NULL),
                             .is_public = gitlab_project_is(project, "public") && !hides_code,
                             .is_archived = json_get_bool(project, "archived", false),
                             .ci_config_path = g_strdup(*ci_file ? ci_file : ".gitlab-ci.yml")};
    return g_memdup2(&found, sizeof found);
}

static char *pull_template(Forge *forge, ForgeRepo repo, Wait wait, GError **error)
{
    json_auto_t *project = gitlab_known_project(forge, repo, wait, error);
    return project ? rest_text(project, "merge_requests_template") : NULL;
}

static void *parse_branch(const json_t *json)
{
    ForgeBranch branch = {rest_text(json, "name"), rest_text(json_object_get(json, "commit"), "id"),
                          json_get_bool(json, "protected", true)};
    return g_memdup2(&branch, sizeof branch);
}

static ForgeBranch *branch(Forge *forge, ForgeRepo repo, const char *name, Wait wait, GError **error)
{
    json_auto_t *found =
        forge_read(forge, (ForgeRequest){&CALL_BRANCH, .repo = repo, .item = name}, SCOPE_READ, wait, error);
    return found ? parse_branch(found) : NULL;
}

static GPtrArray *branches(Forge *forge, ForgeRepo repo, Wait wait, GError **error)
{
    return rest_parse_each(
        forge_read_list(forge, (ForgeRequest){&CALL_BRANCHES, .repo = repo}, NULL, SCOPE_READ, wait, error),
        driver_new_branches(), parse_branch);
}

const ForgeDriver gitlab_driver = {
    .name = "gitlab",
    .title = "GitLab",
    .public_url = "https://gitlab.com",
    .public_api_url = "https://gitlab.com/api/v4",
    .api_path = "/api/v4",
    .token_page = "/-/user_settings/personal_access_tokens",
    .keys_page = "/-/user_settings/ssh_keys",
    .rights_advice = "Check that the project is not archived, and that Thimble's token has the scope `api` and the "
                     "role Developer there; `thimble doctor` says which is missing.",
    .draft_prefix = "Draft: ",
    .name_pattern = NAME_PATTERN,
    .links = links,
    .template_paths = template_paths,
    .has_merge_requests = true,
    .has_nested_groups = true,
    .limit_header = "ratelimit-limit",
    .remaining_header = "ratelimit-remaining",
    .reset_header = "ratelimit-reset",
    .authorization = "Authorization: Bearer ",
    .accept = "Accept: application/json",
    .page_size_parameter = "per_page",
    .page_size = 100,
    .update_lag_s = 60,
    .describe_failure = describe_failure,
    .stored_text = quick_actions_disarm,
    .default_api_url = driver_default_api_url,
    .set_credential = driver_set_token,
    .send = driver_send_with_token,
    .fail_credential = driver_fail_token,
    .git_token = driver_git_token,
    .identity = identity,
    .repository = repository,
    .token_expiry = gitlab_token_expiry,
    .check_scopes = gitlab_check_scopes,
    .check_rights = gitlab_check_rights,
    .branch_rules = gitlab_branch_rules,
    .signing_keys = gitlab_signing_keys,
    .branch = branch,
    .branches = branches,
    .branch_pulls = gitlab_branch_pulls,
    .pull_template = pull_template,
    .find_pull = gitlab_find_pull,
    .create_pull = gitlab_create_pull,
    .pull = gitlab_pull,
    .set_pictures = gitlab_set_pictures,
    .set_pull_body = gitlab_set_pull_body,
    .set_pull_title = gitlab_set_pull_title,
    .request_review = gitlab_request_review,
    .mark_ready = gitlab_mark_ready,
    .pull_files = gitlab_pull_files,
    .reviews = gitlab_reviews,
    .review_comments = gitlab_review_comments,
    .reviewer_may_write = gitlab_reviewer_may_write,
    .post_review = gitlab_post_review,
    .issue = gitlab_issue,
    .issues = gitlab_issues,
    .comments = gitlab_comments,
    .add_comment = gitlab_add_comment,
    .activity = gitlab_activity,
    .remarks = gitlab_remarks,
    .answer = gitlab_answer,
    .may_write = gitlab_may_write,
    .checks = gitlab_checks,
    .pull_checks = gitlab_pull_checks,
    .run_checks = gitlab_run_checks,
    .check_log = gitlab_check_log,
    .set_status = gitlab_set_status,
};
