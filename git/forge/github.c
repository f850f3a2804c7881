/* GitHub and GitHub Enterprise, reached with a personal token or as an App. */
#include <string.h>

#include "base/error.h"
#include "base/http/url.h"
#include "base/json.h"
#include "base/text.h"
#include "git/forge/app.h"
#include "git/forge/pictures.h"
#include "git/forge/rest.h"

static const ForgeCall CALL_MARK_READY = {"POST", "/graphql", .doing = "marking a pull request as ready"};
static const ForgeCall CALL_LINE_COMMENTS = {"GET", "/repos/{repo}/pulls/{number}/comments",
                                             .doing = "reading reviews"};

#define READY_MUTATION \
    "mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { isDraft } } }"

enum { MAX_TOKEN_ATTEMPTS = 4 };

static char *default_api_url(const Forge *forge)
{
    g_autoptr(Url) url = url_parse(forge->url, NULL);
    if (g_str_equal(url->host, "github.com") || g_str_has_suffix(url->host, ".ghe.com"))
        return g_strconcat("https://api.", url->host, NULL);
    return driver_default_api_url(forge);
}

static bool set_credential(Forge *forge, const ForgeConfig *config, GError **error)
{
    bool has_id = !text_is_empty(config->app_id);
    bool has_key = !text_is_empty(config->app_key);
    /* Half an App is a mistake to report, not a reason to fall back on a wider token. */
    if (has_id != has_key)
        return fail(error, ERROR_NOT_CONFIGURED,
                    "%s is not set, and a GitHub App needs it" NEXT_STEP
                    "The App's page, under %s/settings/apps, has its ID and makes keys.",
                    has_id ? "THIMBLE_GITHUB_KEY_FILE" : "THIMBLE_GITHUB_APP_ID", forge->url);
    if (!has_id)
        return driver_set_token(forge, config, error) ||
               fail_next_step(error,
                              "Set THIMBLE_GITHUB_APP_ID and THIMBLE_GITHUB_KEY_FILE (from %s/settings/apps) or "
                              "THIMBLE_FORGE_TOKEN (from %s%s). A grant with --url needs neither.",
                              forge->url, forge->url, forge->driver->token_page);
    forge->credential_kind = "App";
    forge->limit_is_per_owner = true;
    forge->app = forge_app_new(config->app_id, config->app_key, error);
    return forge->app != NULL;
}

static void clear(Forge *forge)
{
    forge_app_free(forge->app);
}

static ForgeReply *send_scoped(Forge *forge, const ForgeRequest *request, ForgeScope scope, Wait wait, GError **error)
{
    if (!forge->app)
        return forge_send(forge, request, forge->token, wait, error);
    /* A cached token may have been revoked, and a new one may take a moment to be accepted. */
    for (int attempt = 1;; attempt++) {
        g_autoptr(Secret) token = forge_app_token(forge, request->repo, scope, attempt == 2, wait, error);
        g_autoptr(ForgeReply) reply = token ? forge_send(forge, request, token, wait, error) : NULL;
        if (!reply || reply->status != 401 || attempt == MAX_TOKEN_ATTEMPTS)
            return g_steal_pointer(&reply);
        if (!wait_sleep(attempt - 1, wait, error))
            return NULL;
    }
}

static bool fail_credential(const Forge *forge, const char *message, GError **error)
{
    if (!forge->app)
        return driver_fail_token(forge, message, error);
    return fail(error, ERROR_BAD_CREDENTIALS,
                "GitHub refused the App's credential: %s" NEXT_STEP
                "Check THIMBLE_GITHUB_APP_ID and THIMBLE_GITHUB_KEY_FILE against the App's page, under "
                "%s/settings/apps.",
                message, forge->url);
}

static Secret *git_token(Forge *forge, ForgeRepo repo, ForgeAccess access, bool fresh, Wait wait, GError **error)
{
    static const ForgeScope scopes[] = {
        [FORGE_READ] = SCOPE_READ, [FORGE_WRITE] = SCOPE_WRITE, [FORGE_WRITE_WORKFLOWS] = SCOPE_WRITE_WORKFLOWS};
    return forge->app ? forge_app_token(forge, repo, scopes[access], fresh, wait, error) : g_strdup(forge->token);
}

/* GitHub rejects pushes that show an address its owner keeps private, so commits always have the no-reply one. */
static json_t *identity(Forge *forge, bool *cacheable, Wait wait, GError **error)
{
    json_auto_t *user = forge->app ? forge_app_user(forge, wait, error) : rest_own_user(forge, wait, error);
    return user ? rest_identity(forge, user, json_get_text(user, "name", NULL), NULL, cacheable) : NULL;
}

static bool find_pull(Forge *forge, ForgeRepo repo, const char *branch, ForgeOpenedPull **found, Wait wait,
                      GError **error)
{
    g_autofree char *escaped = g_uri_escape_string(branch, NULL, FALSE);
    g_autofree char *filter =
        g_strdup_printf("state=open&head=%.*s:%s", (int)strcspn(repo.name, "/"), repo.name, escaped);
    return rest_find_pull(forge, repo, branch, filter, found, wait, error);
}

/* Some plans have no drafts in private repositories. */
static ForgeOpenedPull *create_pull(Forge *forge, ForgeRepo repo, const ForgePull *pull, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    ForgeOpenedPull *created = rest_create_pull(forge, repo, pull, true, wait, &cause);
    if (error_is(cause, ERROR_INVALID) && strstr(cause->message, "Draft pull requests are not supported"))
        return rest_create_pull(forge, repo, pull, false, wait, error);
    return created ?: or_null(fail_take(error, &cause));
}

static bool mark_ready(ForgeItem item, const ForgePullRequest *pull, Wait wait, GError **error)
{
    json_auto_t *body = json_pack("{s:s, s:{s:s}}", "query", READY_MUTATION, "variables", "id", pull->global_id);
    /* Enterprise Server has /api/graphql beside /api/v3. */
    g_autofree char *api_url = g_strdup(item.forge->api_url);
    if (g_str_has_suffix(api_url, "/api/v3"))
        *strrchr(api_url, '/') = '\0';
    ForgeRequest request = {.call = &CALL_MARK_READY, .api_url = api_url, .repo = item.repo, .body = body};
    json_auto_t *answer = rest_write(item.forge, request, SCOPE_MARK_READY, wait, error);
    /* GraphQL refuses with a 200. */
    const json_t *refusal = json_array_get(json_object_get(answer, "errors"), 0);
    if (!refusal)
        return answer != NULL;
    g_autofree char *words = text_one_line(json_get_text(refusal, "message", "no explanation"), 300);
    return fail(error, ERROR_FAILED,
                "GitHub did not mark the pull request as ready: %s" NEXT_STEP "Mark it as ready on its own page.",
                words);
}

/* GitHub's list for one review has places in the diff, not line numbers, so this reads the pull request's list. */
static GPtrArray *review_comments(ForgeItem item, const ForgeReview *review, Wait wait, GError **error)
{
    return rest_review_comments(item.forge, rest_request(item, &CALL_LINE_COMMENTS), review, "line", "original_line",
                                wait, error);
}

static GPtrArray *read_checks(Forge *forge, ForgeRepo repo, const char *commit, GError **unreadable, Wait wait,
                              GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GPtrArray) statuses = rest_statuses(forge, repo, commit, wait, &cause);
    if (!rest_tolerate_refusal(&cause, unreadable, error))
        return NULL;
    g_autoptr(GPtrArray) checks = rest_check_runs(forge, repo, commit, wait, &cause);
    /* A fine-grained personal token cannot read check runs, but can read Actions. */
    if (error_is(cause, ERROR_PERMISSION_DENIED)) {
        g_clear_error(&cause);
        checks = rest_jobs(forge, repo, commit, wait, &cause);
    }
    checks = checks ?: driver_new_checks();
    if (statuses)
        g_ptr_array_extend_and_steal(checks, g_steal_pointer(&statuses));
    return rest_tolerate_refusal(&cause, unreadable, error) ? g_steal_pointer(&checks) : NULL;
}

const ForgeDriver github_driver = {
    .name = "github",
    .title = "GitHub",
    .public_url = "https://github.com",
    .public_api_url = "https://api.github.com",
    .api_path = "/api/v3",
    .token_page = "/settings/personal-access-tokens",
    .has_apps = true,
    .name_pattern = REST_NAME_PATTERN,
    .links = rest_links,
    .template_paths = rest_template_paths,
    .limit_header = "x-ratelimit-limit",
    .remaining_header = "x-ratelimit-remaining",
    .reset_header = "x-ratelimit-reset",
    .authorization = "Authorization: Bearer ",
    .accept = "Accept: application/vnd.github+json",
    .version_header = "X-GitHub-Api-Version: 2022-11-28",
    .page_size_parameter = "per_page",
    .page_size = 100,
    .describe_failure = rest_describe_failure,
    .default_api_url = default_api_url,
    .set_credential = set_credential,
    .clear = clear,
    .send = send_scoped,
    .fail_credential = fail_credential,
    .git_token = git_token,
    .identity = identity,
    .repository = rest_repository,
    .find_pull = find_pull,
    .create_pull = create_pull,
    .pull = rest_pull,
    .set_pictures = github_set_pictures,
    .set_pull_body = rest_set_pull_body,
    .mark_ready = mark_ready,
    .pull_files = rest_pull_files,
    .reviews = rest_reviews,
    .review_comments = review_comments,
    .reviewer_may_write = rest_reviewer_may_write,
    .issue = rest_issue,
    .issues = rest_issues,
    .comments = rest_comments,
    .add_comment = rest_add_comment,
    .checks = read_checks,
    .run_checks = rest_run_checks,
    .check_log = rest_check_log,
    .set_status = rest_set_status,
};
