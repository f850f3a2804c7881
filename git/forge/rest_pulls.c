/* Issues, and pull requests once they are open. */
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "git/forge/read.h"
#include "git/forge/rest.h"

static const ForgeCall CALL_PULL = {"GET", "/repos/{repo}/pulls/{number}", .doing = "reading a pull request"};
static const ForgeCall CALL_PULLS = {"GET", "/repos/{repo}/pulls", .doing = "listing pull requests"};
static const ForgeCall CALL_EDIT_PULL = {"PATCH", "/repos/{repo}/pulls/{number}", .doing = "editing a pull request"};
static const ForgeCall CALL_PULL_FILES = {"GET", "/repos/{repo}/pulls/{number}/files",
                                          .doing = "listing a pull request's files"};
const ForgeCall REST_CALL_REVIEWS = {"GET", "/repos/{repo}/pulls/{number}/reviews", .doing = "reading reviews"};
static const ForgeCall CALL_REQUEST_REVIEW = {"POST", "/repos/{repo}/pulls/{number}/requested_reviewers",
                                              .doing = "requesting a review", .repeatable = true};
static const ForgeCall CALL_PERMISSION = {"GET", "/repos/{repo}/collaborators/{item}/permission",
                                          .doing = "reading a person's access"};
static const ForgeCall CALL_LIST_ISSUES = {"GET", "/repos/{repo}/issues", .doing = "listing issues"};
static const ForgeCall CALL_ISSUE = {"GET", "/repos/{repo}/issues/{number}", .doing = "reading an issue"};
const ForgeCall REST_CALL_COMMENTS = {"GET", "/repos/{repo}/issues/{number}/comments", .doing = "reading comments"};
const ForgeCall REST_CALL_ADD_COMMENT = {"POST", "/repos/{repo}/issues/{number}/comments", .doing = "adding a comment"};

enum { MAX_OPEN_PULLS = 2000 };

/* In any letter case. */
#define TEMPLATES_IN(folder) \
    folder "pull_request_template.md", folder "pull_request_template.txt", folder "pull_request_template"
const char *const rest_template_paths[] = {TEMPLATES_IN(".github/"), TEMPLATES_IN(""), TEMPLATES_IN("docs/"),
                                           TEMPLATES_IN(".gitea/"), NULL};

char *rest_text(const json_t *object, const char *key)
{
    return g_strdup(json_get_text(object, key, ""));
}

static const char *author_of(const json_t *object)
{
    return json_get_text(json_object_get(object, "user"), "login", "ghost");
}

ForgeRequest rest_request(ForgeItem item, const ForgeCall *call)
{
    return (ForgeRequest){.call = call, .repo = item.repo, .number = item.number};
}

GPtrArray *rest_parse_each(json_t *list, GPtrArray *parsed, void *(*parse)(const json_t *entry))
{
    if (!list)
        g_clear_pointer(&parsed, g_ptr_array_unref);
    for (size_t i = 0; list && i < json_array_size(list); i++) {
        void *entry = parse(json_array_get(list, i));
        if (entry)
            g_ptr_array_add(parsed, entry);
    }
    json_decref(list);
    return parsed;
}

static void *parse_issue(const json_t *json)
{
    const json_t *labels = json_object_get(json, "labels");
    ForgeIssue *issue = g_new(ForgeIssue, 1);
    *issue = (ForgeIssue){.number = json_get_int(json, "number", 0),
                          .url = rest_text(json, "html_url"),
                          .title = rest_text(json, "title"),
                          .body = rest_text(json, "body"),
                          .author = g_strdup(author_of(json)),
                          .state = g_str_equal(json_get_text(json, "state", ""), "closed") ? FORGE_CLOSED : FORGE_OPEN,
                          .labels = g_new0(char *, json_array_size(labels) + 1),
                          .is_pull = json_is_object(json_object_get(json, "pull_request"))};
    for (size_t i = 0; i < json_array_size(labels); i++)
        issue->labels[i] = rest_text(json_array_get(labels, i), "name");
    return issue;
}

/* Gitea also gives the merge base. A branch that has all of its base cannot conflict with it. */
static ForgeMerge parse_merge(const json_t *json)
{
    const json_t *mergeable = json_object_get(json, "mergeable");
    if (json_is_true(mergeable) ||
        json_equal(json_object_get(json, "merge_base"), json_object_get(json_object_get(json, "base"), "sha")))
        return FORGE_MERGE_CLEAN;
    return json_is_false(mergeable) ? FORGE_MERGE_CONFLICTS : FORGE_MERGE_PENDING;
}

static ForgePullRequest *parse_pull(const json_t *json, const char *repo)
{
    const json_t *head = json_object_get(json, "head");
    int64_t head_repo = json_get_int(json_object_get(head, "repo"), "id", 0);
    int64_t base_repo = json_get_int(json_object_get(json_object_get(json, "base"), "repo"), "id", 0);
    ForgePullRequest *pull = g_new(ForgePullRequest, 1);
    *pull = (ForgePullRequest){
        .issue = parse_issue(json),
        .draft = json_get_bool(json, "draft", false),
        .merge = parse_merge(json),
        .head = rest_text(head, "ref"),
        .commit = rest_text(head, "sha"),
        .base = rest_text(json_object_get(json, "base"), "ref"),
        .base_commit = rest_text(json_object_get(json, "base"), "sha"),
        .from_fork = !head_repo || head_repo != base_repo,
        .ref = g_strdup_printf("refs/pull/%" G_GINT64_FORMAT "/head", json_get_int(json, "number", 0)),
        .repo = g_strdup(repo),
        .global_id = rest_text(json, "node_id")};
    pull->issue->is_pull = true;
    if (json_get_bool(json, "merged", false))
        pull->issue->state = FORGE_MERGED;
    return pull;
}

ForgePullRequest *rest_pull(ForgeItem item, Wait wait, GError **error)
{
    json_auto_t *pull = forge_read(item.forge, rest_request(item, &CALL_PULL), SCOPE_READ_PULLS, wait, error);
    const json_t *repo = json_object_get(json_object_get(pull, "base"), "repo");
    if (pull && item.repo.id && json_get_int(repo, "id", 0) != item.repo.id)
        return or_null(fail(error, ERROR_NOT_FOUND, "%s is now the name of another repository", item.repo.name));
    return pull ? parse_pull(pull, json_get_text(repo, "full_name", item.repo.name)) : NULL;
}

GPtrArray *rest_open_pulls(Forge *forge, ForgeRepo repo, const char *filter, Wait wait, GError **error)
{
    ForgeRequest request = {.call = &CALL_PULLS, .repo = repo, .query = filter, .max_entries = MAX_OPEN_PULLS};
    json_auto_t *list = forge_read_list(forge, request, NULL, SCOPE_READ_PULLS, wait, error);
    if (json_array_size(list) == MAX_OPEN_PULLS)
        return or_null(fail(error, ERROR_TOO_LARGE, "%s has %d open pull requests or more", repo.name, MAX_OPEN_PULLS));
    GPtrArray *pulls = list ? driver_new_pulls() : NULL;
    for (size_t i = 0; i < json_array_size(list); i++)
        g_ptr_array_add(pulls, parse_pull(json_array_get(list, i), repo.name));
    return pulls;
}

json_t *rest_write(Forge *forge, ForgeRequest request, ForgeScope scope, Wait wait, GError **error)
{
    g_autoptr(ForgeReply) reply = forge_send_scoped(forge, &request, scope, wait, error);
    if (reply && !forge_reply_ok(reply))
        return or_null(forge_fail(forge, &request, reply, error));
    return reply ? json_incref(reply->json) : NULL;
}

static bool write_text(ForgeItem item, const ForgeCall *call, const char *field, const char *text, Wait wait,
                       GError **error)
{
    json_auto_t *body = json_pack("{s:o}", field, json_text(text));
    ForgeRequest request = rest_request(item, call);
    request.body = body;
    json_auto_t *written = rest_write(item.forge, request, SCOPE_PULLS, wait, error);
    return written != NULL;
}

bool rest_set_pull_body(ForgeItem item, const char *body, Wait wait, GError **error)
{
    return write_text(item, &CALL_EDIT_PULL, "body", body, wait, error);
}

bool rest_add_comment(ForgeItem item, const char *body, Wait wait, GError **error)
{
    return write_text(item, &REST_CALL_ADD_COMMENT, "body", body, wait, error);
}

bool rest_set_pull_title(ForgeItem item, const char *title, Wait wait, GError **error)
{
    return write_text(item, &CALL_EDIT_PULL, "title", title, wait, error);
}

bool rest_request_review(ForgeItem item, const char *reviewer, Wait wait, GError **error)
{
    const char *slash = strchr(reviewer, '/');
    json_auto_t *body =
        json_pack("{s:[o]}", slash ? "team_reviewers" : "reviewers", json_text(slash ? slash + 1 : reviewer));
    ForgeRequest request = rest_request(item, &CALL_REQUEST_REVIEW);
    request.body = body;
    json_auto_t *answer = rest_write(item.forge, request, SCOPE_PULLS, wait, error);
    return answer != NULL;
}

static void *parse_file(const json_t *json)
{
    ForgeFile file = {rest_text(json, "filename"), rest_text(json, "patch"), json_get_int(json, "additions", 0),
                      json_get_int(json, "deletions", 0)};
    return g_memdup2(&file, sizeof file);
}

GPtrArray *rest_pull_files(ForgeItem item, Wait wait, GError **error)
{
    return rest_parse_each(
        forge_read_list(item.forge, rest_request(item, &CALL_PULL_FILES), NULL, SCOPE_READ_PULLS, wait, error),
        driver_new_files(), parse_file);
}

static void *parse_review(const json_t *json)
{
    static const struct {
        const char *state;
        ForgeVerdict verdict;
    } verdicts[] = {
        {"APPROVED", FORGE_APPROVED},
        {"CHANGES_REQUESTED", FORGE_REQUESTED_CHANGES},
        {"REQUEST_CHANGES", FORGE_REQUESTED_CHANGES},
        {"COMMENTED", FORGE_COMMENTED},
        {"COMMENT", FORGE_COMMENTED},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(verdicts) && !json_get_bool(json, "dismissed", false); i++) {
        if (!g_str_equal(json_get_text(json, "state", ""), verdicts[i].state))
            continue;
        ForgeReview review = {json_get_int(json, "id", 0), g_strdup(author_of(json)), rest_text(json, "body"),
                              verdicts[i].verdict, .official = json_get_bool(json, "official", false)};
        return g_memdup2(&review, sizeof review);
    }
    return NULL;
}

static void *parse_comment(const json_t *json)
{
    ForgeComment comment = {g_strdup(author_of(json)), rest_text(json, "body"), rest_text(json, "path"),
                            rest_text(json, "diff_hunk"), .line = 0};
    return g_memdup2(&comment, sizeof comment);
}

GPtrArray *rest_reviews(ForgeItem item, Wait wait, GError **error)
{
    return rest_parse_each(
        forge_read_list(item.forge, rest_request(item, &REST_CALL_REVIEWS), NULL, SCOPE_READ_PULLS, wait, error),
        driver_new_reviews(), parse_review);
}

bool rest_pending_review(ForgeItem item, const char *login, int64_t *id, Wait wait, GError **error)
{
    json_auto_t *all =
        forge_read_list(item.forge, rest_request(item, &REST_CALL_REVIEWS), NULL, SCOPE_READ_PULLS, wait, error);
    *id = 0;
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *json = json_array_get(all, i);
        if (g_str_equal(json_get_text(json, "state", ""), "PENDING") && g_str_equal(author_of(json), login))
            *id = json_get_int(json, "id", 0);
    }
    return all != NULL;
}

GPtrArray *rest_review_comments(Forge *forge, ForgeRequest request, const ForgeReview *review, RestCommentForm form,
                                Wait wait, GError **error)
{
    json_auto_t *all = forge_read_list(forge, request, NULL, SCOPE_READ_PULLS, wait, error);
    GPtrArray *comments = all ? driver_new_comments() : NULL;
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *json = json_array_get(all, i);
        if (json_get_int(json, "pull_request_review_id", 0) != review->id ||
            (form.has_replies && !g_str_equal(author_of(json), review->author)))
            continue;
        ForgeComment *comment = parse_comment(json);
        comment->line = json_get_int(json, form.line, 0) ?: json_get_int(json, form.original_line, 0);
        g_ptr_array_add(comments, comment);
    }
    return comments;
}

bool rest_level_may_write(const char *level)
{
    return g_strv_contains((const char *const[]){"write", "admin", "owner", NULL}, level);
}

bool rest_may_write(Forge *forge, ForgeRepo repo, const char *login, bool *may, Wait wait, GError **error)
{
    ForgeRequest request = {.call = &CALL_PERMISSION, .repo = repo, .item = login};
    g_autoptr(GError) cause = NULL;
    json_auto_t *access = forge_read(forge, request, SCOPE_METADATA, wait, &cause);
    *may = rest_level_may_write(json_get_text(access, "permission", ""));
    return access || error_is(cause, ERROR_NOT_FOUND) || fail_take(error, &cause);
}

bool rest_reviewer_may_write(ForgeItem item, const ForgeReview *review, bool *may, Wait wait, GError **error)
{
    return rest_may_write(item.forge, item.repo, review->author, may, wait, error);
}

json_t *rest_read_issue(ForgeItem item, bool once, Wait wait, GError **error)
{
    ForgeRequest request = rest_request(item, &CALL_ISSUE);
    request.read_once = once;
    json_auto_t *issue = forge_read(item.forge, request, SCOPE_READ_ISSUES, wait, error);
    if (!issue)
        return NULL;
    /* A transferred issue is found by redirect, in a repository that may not be granted. */
    g_autofree char *url = g_ascii_strdown(json_get_text(issue, "html_url", ""), -1);
    g_autofree char *name = g_ascii_strdown(item.repo.name, -1);
    g_autofree char *place = g_strconcat("/", name, "/", NULL);
    if (!strstr(url, place))
        return or_null(fail(error, ERROR_NOT_FOUND, "that issue has been moved out of %s", item.repo.name));
    return json_steal(&issue);
}

ForgeIssue *rest_issue(ForgeItem item, Wait wait, GError **error)
{
    json_auto_t *issue = rest_read_issue(item, false, wait, error);
    return issue ? parse_issue(issue) : NULL;
}

GPtrArray *rest_issues(Forge *forge, ForgeRepo repo, const char *state, size_t count, Wait wait, GError **error)
{
    g_autofree char *escaped = g_uri_escape_string(state, NULL, FALSE);
    g_autofree char *query = g_strconcat("state=", escaped, NULL);
    ForgeRequest request = {.call = &CALL_LIST_ISSUES, .repo = repo, .query = query, .max_entries = count};
    return rest_parse_each(forge_read_list(forge, request, NULL, SCOPE_READ_ISSUES, wait, error), driver_new_issues(),
                           parse_issue);
}

GPtrArray *rest_comments(ForgeItem item, bool is_pull, Wait wait, GError **error)
{
    ForgeScope scope = is_pull ? SCOPE_READ_PULLS : SCOPE_READ_ISSUES;
    return rest_parse_each(
        forge_read_list(item.forge, rest_request(item, &REST_CALL_COMMENTS), NULL, scope, wait, error),
        driver_new_comments(), parse_comment);
}
