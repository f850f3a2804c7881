/* GitHub and GitHub Enterprise, reached with a personal token or as an App. */
#include <string.h>

#include "base/error.h"
#include "base/http/url.h"
#include "base/json.h"
#include "base/text.h"
#include "git/forge/app.h"
#include "git/forge/pictures.h"
#include "git/forge/read.h"
#include "git/forge/rest.h"

static const ForgeCall CALL_MARK_READY = {"POST", "/graphql", .doing = "marking a pull request as ready"};
static const ForgeCall CALL_BRANCH_RULES = {"GET", "/repos/{repo}/rules/branches/{item}", .doing = "reading rulesets"};
static const ForgeCall CALL_SIGNING_KEYS = {"GET", "/users/{item}/ssh_signing_keys", .doing = "reading signing keys"};

#define READY_MUTATION \
    "mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { isDraft } } }"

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

/* The App's id and key have just worked, so they are not to blame. */
static bool fail_issued_token(const ForgeReply *reply, GError **error)
{
    return fail(error, ERROR_BAD_CREDENTIALS,
                "GitHub refused a token that it had just issued: %s" NEXT_STEP
                "Try again in a minute. If it goes on, the operator can run `thimble doctor`.",
                reply->message);
}

static ForgeReply *send_scoped(Forge *forge, const ForgeRequest *request, ForgeScope scope, Wait wait, GError **error)
{
    if (!forge->app)
        return forge_send(forge, request, forge->token, wait, error);
    g_autoptr(Secret) token = NULL;
    for (ForgeRetry retry = FORGE_GIVE_UP;;) {
        if (!token && !(token = forge_app_token(forge, request->repo, scope, retry == FORGE_FRESH_TOKEN, wait, error)))
            return NULL;
        g_autoptr(ForgeReply) reply = forge_send(forge, request, token, wait, error);
        if (reply && reply->status < 400)
            forge_note_accepted(forge, token);
        if (!reply || (reply->status == 404 && !request->call->must_exist))
            return g_steal_pointer(&reply);
        /* A token that was asked for by name is kept, and that name may since have passed to another repository. */
        bool may_be_anothers = reply->status == 404 && !request->repo.id && retry == FORGE_GIVE_UP;
        retry = forge_app_after_refusal(forge, token, reply->status, retry, wait);
        if (retry == FORGE_GIVE_UP && may_be_anothers)
            retry = FORGE_FRESH_TOKEN;
        if (retry == FORGE_GIVE_UP)
            return reply->status == 401 ? or_null(fail_issued_token(reply, error)) : g_steal_pointer(&reply);
        if (retry == FORGE_FRESH_TOKEN)
            g_clear_pointer(&token, secret_free);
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

static void add_rule(GPtrArray *rules, const json_t *json)
{
    static const char *const types[] = {
        [FORGE_RULE_SIGNATURES] = "required_signatures",
        [FORGE_RULE_CREATION] = "creation",
        [FORGE_RULE_UPDATE] = "update",
        [FORGE_RULE_PULL_REQUEST] = "pull_request",
        [FORGE_RULE_CHECKS] = "required_status_checks",
        [FORGE_RULE_BRANCH_NAME] = "branch_name_pattern",
        [FORGE_RULE_MESSAGE] = "commit_message_pattern",
        [FORGE_RULE_AUTHOR] = "commit_author_email_pattern",
        [FORGE_RULE_COMMITTER] = "committer_email_pattern",
    };
    const json_t *parameters = json_object_get(json, "parameters");
    for (ForgeRuleKind kind = 0; kind < G_N_ELEMENTS(types); kind++) {
        if (!g_str_equal(json_get_text(json, "type", ""), types[kind]))
            continue;
        ForgeRule rule = {kind, rest_text(parameters, "operator"), rest_text(parameters, "pattern"),
                          .negate = json_get_bool(parameters, "negate", false)};
        g_ptr_array_add(rules, g_memdup2(&rule, sizeof rule));
    }
}

static GPtrArray *branch_rules(Forge *forge, ForgeRepo repo, const char *branch, Wait wait, GError **error)
{
    ForgeRequest request = {.call = &CALL_BRANCH_RULES, .repo = repo, .item = branch};
    json_auto_t *list = forge_read_optional_list(forge, request, NULL, SCOPE_METADATA, wait, error);
    GPtrArray *rules = list ? driver_new_rules() : NULL;
    for (size_t i = 0; i < json_array_size(list); i++)
        add_rule(rules, json_array_get(list, i));
    return rules;
}

static GStrv signing_keys(Forge *forge, ForgeRepo repo, const char *login, Wait wait, GError **error)
{
    ForgeRequest request = {.call = &CALL_SIGNING_KEYS, .repo = repo, .item = login};
    json_auto_t *list = forge_read_list(forge, request, NULL, SCOPE_METADATA, wait, error);
    if (!list)
        return NULL;
    GStrv keys = g_new0(char *, json_array_size(list) + 1);
    for (size_t i = 0; i < json_array_size(list); i++)
        keys[i] = rest_text(json_array_get(list, i), "key");
    return keys;
}

static char *head_filter(ForgeRepo repo, const char *branch)
{
    g_autofree char *escaped = g_uri_escape_string(branch, NULL, FALSE);
    return g_strdup_printf("state=open&head=%.*s:%s", (int)strcspn(repo.name, "/"), repo.name, escaped);
}

static bool find_pull(Forge *forge, ForgeRepo repo, const char *branch, ForgeOpenedPull **found, Wait wait,
                      GError **error)
{
    g_autofree char *filter = head_filter(repo, branch);
    return rest_find_pull(forge, repo, branch, filter, found, wait, error);
}

static GPtrArray *branch_pulls(Forge *forge, ForgeRepo repo, const char *branch, Wait wait, GError **error)
{
    g_autofree char *escaped = g_uri_escape_string(branch, NULL, FALSE);
    g_autofree char *from = head_filter(repo, branch), *to = g_strconcat("state=open&base=", escaped, NULL);
    g_autoptr(GPtrArray) pulls = rest_open_pulls(forge, repo, from, wait, error);
    GPtrArray *aimed = pulls ? rest_open_pulls(forge, repo, to, wait, error) : NULL;
    if (!aimed)
        return NULL;
    g_ptr_array_extend_and_steal(pulls, aimed);
    return g_steal_pointer(&pulls);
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

/* GitHub's list for one review has places in the diff, not line numbers, so this reads the pull request's list.
 * Copilot's comments have another login than its review. */
static GPtrArray *review_comments(ForgeItem item, const ForgeReview *review, Wait wait, GError **error)
{
    return rest_review_comments(item.forge, rest_request(item, &GITHUB_CALL_LINE_COMMENTS), review,
                                (RestCommentForm){"line", "original_line", false}, wait, error);
}

static bool post_review(ForgeItem item, const ForgePullRequest *pull G_GNUC_UNUSED, const ForgeNewReview *review,
                        Wait wait, GError **error)
{
    json_auto_t *comments = json_array();
    for (size_t i = 0; i < review->count; i++) {
        const ForgeLineComment *comment = &review->comments[i];
        g_autofree char *text = driver_comment_text(comment, "suggestion");
        json_t *json = json_pack("{s:o, s:I, s:s, s:o}", "path", json_text(comment->path), "line",
                                 (json_int_t)comment->line, "side", "RIGHT", "body", json_text(text));
        if (comment->first_line < comment->line)
            json_object_update_new(
                json, json_pack("{s:I, s:s}", "start_line", (json_int_t)comment->first_line, "start_side", "RIGHT"));
        json_array_append_new(comments, json);
    }
    return rest_post_review(item, review, comments, wait, error);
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
    .keys_page = "/settings/ssh/new",
    .has_apps = true,
    .has_rules_for_base = true,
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
    .branch_rules = branch_rules,
    .signing_keys = signing_keys,
    .branch = rest_branch,
    .branches = rest_branches,
    .branch_pulls = branch_pulls,
    .find_pull = find_pull,
    .create_pull = create_pull,
    .pull = rest_pull,
    .set_pictures = github_set_pictures,
    .set_pull_body = rest_set_pull_body,
    .set_pull_title = rest_set_pull_title,
    .request_review = rest_request_review,
    .mark_ready = mark_ready,
    .pull_files = rest_pull_files,
    .reviews = rest_reviews,
    .review_comments = review_comments,
    .post_review = post_review,
    .reviewer_may_write = rest_reviewer_may_write,
    .issue = rest_issue,
    .issues = rest_issues,
    .comments = rest_comments,
    .add_comment = rest_add_comment,
    .activity = github_activity,
    .remarks = github_remarks,
    .answer = github_answer,
    .may_write = rest_may_write,
    .checks = read_checks,
    .run_checks = rest_run_checks,
    .check_log = rest_check_log,
    .set_status = rest_set_status,
};
