/* Issues, and pull requests once they are open. */
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "git/forge/read.h"
#include "git/forge/rest.h"

static const ForgeCall CALL_PULL = {"GET", "/repos/{repo}/pulls/{number}", .doing = "reading a pull request"};
static const ForgeCall CALL_EDIT_PULL = {"PATCH", "/repos/{repo}/pulls/{number}", .doing = "editing a pull request"};
static const ForgeCall CALL_PULL_FILES = {"GET", "/repos/{repo}/pulls/{number}/files",
                                          .doing = "listing a pull request's files"};
static const ForgeCall CALL_REVIEWS = {"GET", "/repos/{repo}/pulls/{number}/reviews", .doing = "reading reviews"};
static const ForgeCall CALL_PERMISSION = {"GET", "/repos/{repo}/collaborators/{item}/permission",
                                          .doing = "reading a reviewer's access"};
static const ForgeCall CALL_LIST_ISSUES = {"GET", "/repos/{repo}/issues", .doing = "listing issues"};
static const ForgeCall CALL_ISSUE = {"GET", "/repos/{repo}/issues/{number}", .doing = "reading an issue"};
static const ForgeCall CALL_COMMENTS = {"GET", "/repos/{repo}/issues/{number}/comments", .doing = "reading comments"};
static const ForgeCall CALL_ADD_COMMENT = {"POST", "/repos/{repo}/issues/{number}/comments",
                                           .doing = "answering on a pull request"};

static const char *author_of(const json_t *object)
{
    return json_get_text(json_object_get(object, "user"), "login", "ghost");
}

ForgeRequest rest_request(ForgeItem item, const ForgeCall *call)
{
    return (ForgeRequest){.call = call, .repo = item.repo, .number = item.number};
}

/* Takes the list. `describe` returns NULL for an entry to leave out. */
static json_t *describe_each(json_t *list, json_t *(*describe)(const json_t *entry))
{
    json_t *described = list ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *entry = describe(json_array_get(list, i));
        if (entry)
            json_array_append_new(described, entry);
    }
    json_decref(list);
    return described;
}

static json_t *describe_issue(const json_t *issue)
{
    const json_t *given = json_object_get(issue, "labels");
    json_t *labels = json_array();
    for (size_t i = 0; i < json_array_size(given); i++)
        json_array_append_new(labels, json_string(json_get_text(json_array_get(given, i), "name", "")));
    return json_pack("{s:I, s:s, s:s, s:s, s:s, s:s, s:o, s:b}", "number", (json_int_t)json_get_int(issue, "number", 0),
                     "url", json_get_text(issue, "html_url", ""), "title", json_get_text(issue, "title", ""), "body",
                     json_get_text(issue, "body", ""), "author", author_of(issue), "state",
                     json_get_text(issue, "state", "open"), "labels", labels, "is_pull",
                     json_is_object(json_object_get(issue, "pull_request")));
}

static json_t *describe_pull(const json_t *pull, const char *repo)
{
    const json_t *head = json_object_get(pull, "head");
    json_t *described = describe_issue(pull);
    if (json_get_bool(pull, "merged", false))
        json_object_set_new(described, "state", json_string("merged"));
    json_object_update_new(described,
                           json_pack("{s:b, s:b, s:s, s:s, s:s, s:s, s:s}", "is_pull", true, "draft",
                                     json_get_bool(pull, "draft", false), "head", json_get_text(head, "ref", ""),
                                     "commit", json_get_text(head, "sha", ""), "base",
                                     json_get_text(json_object_get(pull, "base"), "ref", ""), "node",
                                     json_get_text(pull, "node_id", ""), "repo", repo));
    return described;
}

json_t *rest_pull(ForgeItem item, Wait wait, GError **error)
{
    json_auto_t *pull = forge_read(item.forge, rest_request(item, &CALL_PULL), SCOPE_READ_PULLS, wait, error);
    const json_t *repo = json_object_get(json_object_get(pull, "base"), "repo");
    if (pull && item.repo.id && json_get_int(repo, "id", 0) != item.repo.id)
        return or_null(fail(error, ERROR_NOT_FOUND, "%s is now the name of another repository", item.repo.name));
    return pull ? describe_pull(pull, json_get_text(repo, "full_name", item.repo.name)) : NULL;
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
    return write_text(item, &CALL_ADD_COMMENT, "body", body, wait, error);
}

bool rest_edit_pull(ForgeItem item, const char *field, const char *text, Wait wait, GError **error)
{
    return write_text(item, &CALL_EDIT_PULL, field, text, wait, error);
}

static json_t *describe_file(const json_t *file)
{
    return json_pack("{s:s, s:I, s:I, s:s?}", "path", json_get_text(file, "filename", ""), "added",
                     (json_int_t)json_get_int(file, "additions", 0), "removed",
                     (json_int_t)json_get_int(file, "deletions", 0), "patch", json_get_text(file, "patch", NULL));
}

json_t *rest_pull_files(ForgeItem item, Wait wait, GError **error)
{
    return describe_each(
        forge_read_list(item.forge, rest_request(item, &CALL_PULL_FILES), NULL, SCOPE_READ_PULLS, wait, error),
        describe_file);
}

static json_t *describe_review(const json_t *review)
{
    static const char *const verdicts[][2] = {
        {"APPROVED", "approved"},
        {"CHANGES_REQUESTED", "requested changes"},
        {"REQUEST_CHANGES", "requested changes"},
        {"COMMENTED", "commented"},
        {"COMMENT", "commented"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(verdicts) && !json_get_bool(review, "dismissed", false); i++)
        if (g_str_equal(json_get_text(review, "state", ""), verdicts[i][0]))
            return json_pack("{s:I, s:s, s:s, s:s, s:b}", "id", (json_int_t)json_get_int(review, "id", 0), "author",
                             author_of(review), "body", json_get_text(review, "body", ""), "verdict", verdicts[i][1],
                             "official", json_get_bool(review, "official", false));
    return NULL;
}

json_t *rest_reviews(ForgeItem item, Wait wait, GError **error)
{
    return describe_each(
        forge_read_list(item.forge, rest_request(item, &CALL_REVIEWS), NULL, SCOPE_READ_PULLS, wait, error),
        describe_review);
}

json_t *rest_review_comments(Forge *forge, ForgeRequest request, const json_t *review, const char *line_member,
                             const char *original_line_member, Wait wait, GError **error)
{
    int64_t id = json_get_int(review, "id", 0);
    json_auto_t *all = forge_read_list(forge, request, NULL, SCOPE_READ_PULLS, wait, error);
    json_t *comments = all ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *comment = json_array_get(all, i);
        /* On Gitea anyone's reply joins the review that it answers. */
        if (json_get_int(comment, "pull_request_review_id", 0) != id ||
            !g_str_equal(author_of(comment), json_get_text(review, "author", "")))
            continue;
        json_int_t line = json_get_int(comment, line_member, 0) ?: json_get_int(comment, original_line_member, 0);
        json_array_append_new(comments, json_pack("{s:s, s:I, s:s, s:s}", "path", json_get_text(comment, "path", ""),
                                                  "line", line, "body", json_get_text(comment, "body", ""), "hunk",
                                                  json_get_text(comment, "diff_hunk", "")));
    }
    return comments;
}

bool rest_reviewer_may_write(ForgeItem item, const json_t *review, bool *may, Wait wait, GError **error)
{
    static const char *const writers[] = {"write", "admin", "owner", NULL};
    ForgeRequest request = {.call = &CALL_PERMISSION, .repo = item.repo, .item = json_get_text(review, "author", "")};
    g_autoptr(GError) cause = NULL;
    json_auto_t *access = forge_read(item.forge, request, SCOPE_METADATA, wait, &cause);
    *may = g_strv_contains(writers, json_get_text(access, "permission", ""));
    return access || error_is(cause, ERROR_NOT_FOUND) || fail_take(error, &cause);
}

json_t *rest_issue(ForgeItem item, Wait wait, GError **error)
{
    json_auto_t *issue = forge_read(item.forge, rest_request(item, &CALL_ISSUE), SCOPE_READ_ISSUES, wait, error);
    if (!issue)
        return NULL;
    /* A transferred issue is found by redirect, in a repository that may not be granted. */
    g_autofree char *url = g_ascii_strdown(json_get_text(issue, "html_url", ""), -1);
    g_autofree char *name = g_ascii_strdown(item.repo.name, -1);
    g_autofree char *place = g_strconcat("/", name, "/", NULL);
    if (!strstr(url, place))
        return or_null(fail(error, ERROR_NOT_FOUND, "that issue has been moved out of %s", item.repo.name));
    return describe_issue(issue);
}

json_t *rest_issues(Forge *forge, ForgeRepo repo, const char *state, Wait wait, GError **error)
{
    g_autofree char *escaped = g_uri_escape_string(state, NULL, FALSE);
    g_autofree char *query = g_strdup_printf("state=%s&%s=50", escaped, forge->driver->page_size_parameter);
    ForgeRequest request = {.call = &CALL_LIST_ISSUES, .repo = repo, .query = query};
    return describe_each(forge_read(forge, request, SCOPE_READ_ISSUES, wait, error), describe_issue);
}

static json_t *describe_comment(const json_t *comment)
{
    return json_pack("{s:s, s:s}", "author", author_of(comment), "body", json_get_text(comment, "body", ""));
}

json_t *rest_comments(ForgeItem item, bool is_pull, Wait wait, GError **error)
{
    ForgeScope scope = is_pull ? SCOPE_READ_PULLS : SCOPE_READ_ISSUES;
    return describe_each(forge_read_list(item.forge, rest_request(item, &CALL_COMMENTS), NULL, scope, wait, error),
                         describe_comment);
}
