/* GitLab's merge requests and issues. Each kind has its own numbers, which the API calls `iid`. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/regex.h"
#include "git/forge/feeds.h"
#include "git/forge/gitlab.h"
#include "git/forge/read.h"

static const ForgeCall CALL_LIST = {"GET", GITLAB_PROJECT "/merge_requests", .doing = "listing merge requests"};
static const ForgeCall CALL_CREATE = {"POST", GITLAB_PROJECT "/merge_requests", .doing = "opening a merge request"};
static const ForgeCall CALL_READ = {"GET", GITLAB_MERGE_REQUEST, .doing = "reading a merge request"};
static const ForgeCall CALL_EDIT = {"PUT", GITLAB_MERGE_REQUEST, .doing = "editing a merge request"};
static const ForgeCall CALL_DIFFS = {"GET", GITLAB_MERGE_REQUEST "/diffs", .doing = "listing a merge request's files"};
static const ForgeCall CALL_LIST_ISSUES = {"GET", GITLAB_PROJECT "/issues", .doing = "listing issues"};
static const ForgeCall CALL_ISSUE = {"GET", GITLAB_ISSUE, .doing = "reading an issue"};

enum { MAX_OPEN = 1000, DIFFS_PAGE_SIZE = 30 /* GitLab makes no larger one */ };

const char *gitlab_author(const json_t *object)
{
    return json_get_text(json_object_get(object, "author"), "username", "ghost");
}

json_t *gitlab_write_take(ForgeItem item, const ForgeCall *call, json_t *body, Wait wait, GError **error)
{
    ForgeRequest request = rest_request(item, call);
    request.body = body;
    json_t *answer = rest_write(item.forge, request, SCOPE_PULLS, wait, error);
    json_decref(body);
    return answer;
}

static bool is_merge_request(const json_t *json)
{
    return json_object_get(json, "source_branch") != NULL;
}

static void *parse_issue(const json_t *json)
{
    const json_t *labels = json_object_get(json, "labels");
    const char *state = json_get_text(json, "state", "");
    ForgeIssue issue = {.number = json_get_int(json, "iid", 0),
                        .url = rest_text(json, "web_url"),
                        .title = rest_text(json, "title"),
                        .body = rest_text(json, "description"),
                        .author = g_strdup(gitlab_author(json)),
                        .state = g_str_equal(state, "merged")   ? FORGE_MERGED
                                 : g_str_equal(state, "closed") ? FORGE_CLOSED
                                                                : FORGE_OPEN,
                        .labels = g_new0(char *, json_array_size(labels) + 1),
                        .is_pull = is_merge_request(json)};
    for (size_t i = 0; i < json_array_size(labels); i++)
        issue.labels[i] = g_strdup(json_string_value(json_array_get(labels, i)) ?: "");
    return g_memdup2(&issue, sizeof issue);
}

/* `has_conflicts` is also set where there is nothing to merge. */
static ForgeMerge parse_merge(const json_t *json)
{
    const json_t *refs = json_object_get(json, "diff_refs");
    if (json_get_bool(json, "has_conflicts", false))
        return json_equal(json_object_get(refs, "base_sha"), json_object_get(refs, "head_sha")) ? FORGE_MERGE_CLEAN
                                                                                                : FORGE_MERGE_CONFLICTS;
    return strstr(json_get_text(json, "merge_status", ""), "check") ? FORGE_MERGE_PENDING : FORGE_MERGE_CLEAN;
}

static bool is_from_fork(const json_t *json)
{
    return json_get_int(json, "source_project_id", 0) != json_get_int(json, "target_project_id", 0);
}

/* A project's id follows it anywhere, so the caller must learn where it is now. */
static char *present_name(const json_t *json, ForgeRepo repo)
{
    const char *full = json_get_text(json_object_get(json, "references"), "full", repo.name);
    return g_strndup(full, strcspn(full, "!#"));
}

static ForgePullRequest *parse_pull(const json_t *json, ForgeRepo repo)
{
    ForgePullRequest pull = {.issue = parse_issue(json),
                             .draft = json_get_bool(json, "draft", false),
                             .merge = parse_merge(json),
                             .head = rest_text(json, "source_branch"),
                             .commit = rest_text(json, "sha"),
                             .base = rest_text(json, "target_branch"),
                             .base_commit = rest_text(json_object_get(json, "diff_refs"), "start_sha"),
                             .from_fork = is_from_fork(json),
                             .ref =
                                 g_strdup_printf("refs/merge-requests/%" PRId64 "/head", json_get_int(json, "iid", 0)),
                             .repo = present_name(json, repo),
                             .global_id = g_strdup("")};
    return g_memdup2(&pull, sizeof pull);
}

/* What Thimble made of it would go to a branch and a merge request that people outside the project can read. */
static bool is_withheld(const json_t *issue, const json_t *project)
{
    return json_get_bool(issue, "confidential", false) && !gitlab_project_is(project, "private");
}

json_t *gitlab_read_item(ForgeItem item, bool is_pull, Wait wait, GError **error)
{
    ForgeRequest request = rest_request(item, is_pull ? &CALL_READ : &CALL_ISSUE);
    json_auto_t *json = forge_read(item.forge, request, SCOPE_READ_PULLS, wait, error);
    if (json && json_get_int(json, "iid", 0) != item.number)
        return or_null(forge_fail_foreign(item.forge, &request, &(ForgeReply){.status = 200}, error));
    if (!json_get_bool(json, "confidential", false))
        return json_steal(&json);
    json_auto_t *project = gitlab_known_project(item.forge, item.repo, wait, error);
    if (project && is_withheld(json, project))
        return or_null(fail(error, ERROR_NOT_FOUND,
                            "that issue is confidential, and people outside the project can read its code" NEXT_STEP
                            "Say in the thread as much of it as they may learn."));
    return project ? json_steal(&json) : NULL;
}

ForgePullRequest *gitlab_pull(ForgeItem item, Wait wait, GError **error)
{
    json_auto_t *json = gitlab_read_item(item, true, wait, error);
    if (!json)
        return NULL;
    /* It has the number of notes and the latest pipeline, so nearly all news shows in it. */
    g_autofree char *text = json_format(json);
    ForgePullRequest *pull = parse_pull(json, item.repo);
    pull->digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return pull;
}

ForgeIssue *gitlab_issue(ForgeItem item, Wait wait, GError **error)
{
    json_auto_t *json = gitlab_read_item(item, false, wait, error);
    return json ? parse_issue(json) : NULL;
}

/* `side` is "source_branch" or "target_branch". */
static json_t *list_open(Forge *forge, ForgeRepo repo, const char *side, const char *branch, Wait wait, GError **error)
{
    g_autofree char *escaped = g_uri_escape_string(branch, NULL, FALSE);
    g_autofree char *query = g_strdup_printf("state=opened&%s=%s", side, escaped);
    ForgeRequest request = {&CALL_LIST, .repo = repo, .query = query, .max_entries = MAX_OPEN};
    json_auto_t *list = forge_read_list(forge, request, NULL, SCOPE_READ_PULLS, wait, error);
    if (json_array_size(list) == MAX_OPEN)
        return or_null(fail(error, ERROR_TOO_LARGE, "the branch has %d open merge requests or more", MAX_OPEN));
    return json_steal(&list);
}

GPtrArray *gitlab_branch_pulls(Forge *forge, ForgeRepo repo, const char *branch, Wait wait, GError **error)
{
    json_auto_t *all = list_open(forge, repo, "source_branch", branch, wait, error);
    json_auto_t *aimed = all ? list_open(forge, repo, "target_branch", branch, wait, error) : NULL;
    if (!aimed)
        return NULL;
    for (size_t i = 0; i < json_array_size(aimed); i++)
        if (!g_str_equal(json_get_text(json_array_get(aimed, i), "source_branch", ""), branch))
            json_array_append(all, json_array_get(aimed, i));
    GPtrArray *pulls = driver_new_pulls();
    for (size_t i = 0; i < json_array_size(all); i++)
        g_ptr_array_add(pulls, parse_pull(json_array_get(all, i), repo));
    return pulls;
}

static ForgeOpenedPull *describe_opened(const json_t *json, bool existed)
{
    ForgeOpenedPull opened = {json_get_int(json, "iid", 0), rest_text(json, "web_url"),
                              json_get_bool(json, "draft", false), existed};
    return g_memdup2(&opened, sizeof opened);
}

bool gitlab_find_pull(Forge *forge, ForgeRepo repo, const char *branch, ForgeOpenedPull **found, Wait wait,
                      GError **error)
{
    json_auto_t *list = list_open(forge, repo, "source_branch", branch, wait, error);
    for (size_t i = 0; i < json_array_size(list) && !*found; i++) {
        const json_t *json = json_array_get(list, i);
        if (!is_from_fork(json) && g_str_equal(json_get_text(json, "source_branch", ""), branch))
            *found = describe_opened(json, true);
    }
    return list != NULL;
}

ForgeOpenedPull *gitlab_create_pull(Forge *forge, ForgeRepo repo, const ForgePull *pull, Wait wait, GError **error)
{
    g_autofree char *title = g_strconcat(forge->driver->draft_prefix, pull->title, NULL);
    json_t *body = json_pack("{s:o, s:o, s:o, s:o}", "title", json_text(title), "source_branch", json_text(pull->head),
                             "target_branch", json_text(pull->base), "description", json_text(pull->body ?: ""));
    json_auto_t *made = gitlab_write_take((ForgeItem){forge, .repo = repo}, &CALL_CREATE, body, wait, error);
    if (made && json_get_int(made, "iid", 0) <= 0)
        return or_null(
            forge_fail_foreign(forge, &(ForgeRequest){.call = &CALL_CREATE}, &(ForgeReply){.status = 200}, error));
    return made ? describe_opened(made, false) : NULL;
}

static bool edit(ForgeItem item, const char *field, const char *text, Wait wait, GError **error)
{
    json_auto_t *edited = gitlab_write_take(item, &CALL_EDIT, json_pack("{s:o}", field, json_text(text)), wait, error);
    return edited != NULL;
}

bool gitlab_set_pull_body(ForgeItem item, const char *body, Wait wait, GError **error)
{
    return edit(item, "description", body, wait, error);
}

bool gitlab_set_pull_title(ForgeItem item, const char *title, Wait wait, GError **error)
{
    return edit(item, "title", title, wait, error);
}

bool gitlab_mark_ready(ForgeItem item, const ForgePullRequest *pull, Wait wait, GError **error)
{
    const GRegex *marks = REGEX("\\A(?:(?:\\[draft\\]|\\(draft\\)|draft:)\\s*)+", G_REGEX_CASELESS | G_REGEX_RAW);
    g_autofree char *title = g_regex_replace_literal(marks, pull->issue->title, -1, 0, "", 0, NULL);
    return edit(item, "title", title, wait, error);
}

static json_t *reviewer_ids(const json_t *pull, int64_t wanted, bool *has_it)
{
    const json_t *reviewers = json_object_get(pull, "reviewers");
    json_t *ids = json_array();
    for (size_t i = 0; i < json_array_size(reviewers); i++) {
        int64_t id = json_get_int(json_array_get(reviewers, i), "id", 0);
        json_array_append_new(ids, json_integer(id));
        *has_it |= id == wanted;
    }
    return ids;
}

/* The list replaces the present one, and GitLab drops from it in silence whom it will not take. */
bool gitlab_request_review(ForgeItem item, const char *reviewer, Wait wait, GError **error)
{
    int64_t user = 0;
    if (!gitlab_find_user(item.forge, reviewer, &user, wait, error))
        return false;
    if (!user)
        return fail(error, ERROR_NOT_FOUND, "GitLab has no account of that name");
    json_auto_t *before = gitlab_read_item(item, true, wait, error);
    bool is_asked = false;
    json_auto_t *ids = reviewer_ids(before, user, &is_asked);
    if (!before || is_asked)
        return is_asked;
    json_array_append_new(ids, json_integer(user));
    json_auto_t *after = gitlab_write_take(item, &CALL_EDIT, json_pack("{s:O}", "reviewer_ids", ids), wait, error);
    json_decref(reviewer_ids(after, user, &is_asked));
    return after && (is_asked || fail(error, ERROR_INVALID,
                                      "GitLab did not add them: they cannot read the project, or its plan allows only "
                                      "one reviewer"));
}

static int64_t count_lines(const char *patch, char sign)
{
    int64_t count = 0;
    for (const char *end = strchr(patch, '\n'); end; end = strchr(end + 1, '\n'))
        count += end[1] == sign;
    return count;
}

static void *parse_file(const json_t *json)
{
    const char *patch = json_get_text(json, "diff", "");
    patch = g_str_has_prefix(patch, "@@") ? patch : "";
    ForgeFile file = {.path = rest_text(json, "new_path"),
                      .patch = g_strndup(patch, strlen(patch) - g_str_has_suffix(patch, "\n")),
                      .added = count_lines(patch, '+'),
                      .removed = count_lines(patch, '-')};
    return g_memdup2(&file, sizeof file);
}

GPtrArray *gitlab_pull_files(ForgeItem item, Wait wait, GError **error)
{
    ForgeRequest request = rest_request(item, &CALL_DIFFS);
    request.page_size = DIFFS_PAGE_SIZE;
    return rest_parse_each(forge_read_list(item.forge, request, NULL, SCOPE_READ_PULLS, wait, error),
                           driver_new_files(), parse_file);
}

static int compare_newest_first(const void *left, const void *right)
{
    return strcmp(json_get_text(*(json_t *const *)right, "created_at", ""),
                  json_get_text(*(json_t *const *)left, "created_at", ""));
}

/* What a project has switched off answers 403. */
GPtrArray *gitlab_issues(Forge *forge, ForgeRepo repo, const char *state, size_t count, Wait wait, GError **error)
{
    static const struct {
        const ForgeCall *call;
        const char *feature, *state, *query;
    } lists[] = {
        {&CALL_LIST_ISSUES, "issues_enabled", "open", "state=opened"},
        {&CALL_LIST_ISSUES, "issues_enabled", "closed", "state=closed"},
        {&CALL_LIST_ISSUES, "issues_enabled", "all", "state=all"},
        {&CALL_LIST, "merge_requests_enabled", "open", "state=opened"},
        {&CALL_LIST, "merge_requests_enabled", "closed", "state=closed"},
        {&CALL_LIST, "merge_requests_enabled", "closed", "state=merged"},
        {&CALL_LIST, "merge_requests_enabled", "all", "state=all"},
    };
    json_auto_t *project = gitlab_known_project(forge, repo, wait, error);
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func((GDestroyNotify)json_decref);
    for (size_t i = 0; project && i < G_N_ELEMENTS(lists); i++) {
        if (!g_str_equal(lists[i].state, state) || !json_get_bool(project, lists[i].feature, true))
            continue;
        ForgeRequest request = {lists[i].call, .repo = repo, .query = lists[i].query, .max_entries = count};
        json_auto_t *list = forge_read_list(forge, request, NULL, SCOPE_READ_ISSUES, wait, error);
        if (!list)
            return NULL;
        for (size_t at = 0; at < json_array_size(list); at++)
            if (!is_withheld(json_array_get(list, at), project))
                g_ptr_array_add(found, json_incref(json_array_get(list, at)));
    }
    g_ptr_array_sort(found, compare_newest_first);
    GPtrArray *issues = project ? driver_new_issues() : NULL;
    for (guint i = 0; i < MIN(found->len, count); i++)
        g_ptr_array_add(issues, parse_issue(found->pdata[i]));
    return issues;
}

static void parse_activity(const json_t *entry, ForgeActivity *activity)
{
    *activity = (ForgeActivity){json_get_int(entry, "iid", 0), is_merge_request(entry), .may_mention = true};
}

GPtrArray *gitlab_activity(Forge *forge, ForgeRepo repo, ForgeCursor *cursor, Wait wait, GError **error)
{
    static const ForgeFeed feeds[] = {
        {&CALL_LIST, "order_by=updated_at&updated_after=", SCOPE_READ_PULLS, parse_activity},
        {&CALL_LIST_ISSUES, "order_by=updated_at&updated_after=", SCOPE_READ_ISSUES, parse_activity},
    };
    json_auto_t *project = gitlab_known_project(forge, repo, wait, error);
    if (!project)
        return NULL;
    size_t has_pulls = json_get_bool(project, "merge_requests_enabled", true);
    size_t count = has_pulls + json_get_bool(project, "issues_enabled", true);
    g_autoptr(GError) cause = NULL;
    GPtrArray *found = feeds_read(forge, repo, feeds + !has_pulls, count, cursor, wait, &cause);
    /* One of the two may have been switched off since, which the next try then knows. */
    if (error_is(cause, ERROR_PERMISSION_DENIED))
        forge_repository_free(forge_repository(forge, repo, wait, NULL));
    return found ?: or_null(fail_take(error, &cause));
}
