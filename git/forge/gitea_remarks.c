#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "git/forge/feeds.h"
#include "git/forge/read.h"
#include "git/forge/rest.h"

const ForgeCall GITEA_CALL_REVIEW_COMMENTS = {"GET", "/repos/{repo}/pulls/{number}/reviews/{item}/comments",
                                              .doing = "reading a review"};
static const ForgeCall CALL_ASSIGNEES = {"GET", "/repos/{repo}/assignees", .doing = "reading who may write"};
static const ForgeCall CALL_TEAMS = {"GET", "/repos/{repo}/teams", .doing = "reading who may write"};
static const ForgeCall CALL_TEAM_MEMBERS = {"GET", "/teams/{number}/members", .doing = "reading who may write"};

GPtrArray *gitea_activity(Forge *forge, ForgeRepo repo, ForgeCursor *cursor, Wait wait, GError **error)
{
    static const ForgeFeed feeds[] = {
        {&REST_CALL_ALL_COMMENTS, "since=", SCOPE_READ_ISSUES, rest_parse_comment_activity},
        {&REST_CALL_ALL_ISSUES, "state=all&since=", SCOPE_READ_ISSUES, rest_parse_issue_activity},
    };
    return feeds_read(forge, repo, feeds, G_N_ELEMENTS(feeds), cursor, wait, error);
}

/* A discussion is all that was written on one line. Its name is the line, negative on the old side, and the path. */
static void add_line(GPtrArray *remarks, const json_t *json)
{
    ForgeRemark *remark = rest_add_remark(remarks, FORGE_LINE_COMMENT, json);
    int64_t line = json_get_int(json, "position", 0) ?: -json_get_int(json, "original_position", 0);
    remark->line = ABS(line);
    g_free(remark->discussion);
    remark->discussion = g_strdup_printf("%" PRId64 " %s", line, remark->path);
}

static bool add_lines(ForgeItem item, const json_t *reviews, GPtrArray *remarks, Wait wait, GError **error)
{
    for (size_t i = 0; i < json_array_size(reviews); i++) {
        const json_t *review = json_array_get(reviews, i);
        if (json_get_int(review, "comments_count", 1) == 0)
            continue;
        g_autofree char *id = g_strdup_printf("%" PRId64, json_get_int(review, "id", 0));
        ForgeRequest request = rest_request(item, &GITEA_CALL_REVIEW_COMMENTS);
        request.item = id;
        json_auto_t *all = forge_read(item.forge, request, SCOPE_READ_PULLS, wait, error);
        if (!all)
            return false;
        for (size_t j = 0; j < json_array_size(all); j++)
            add_line(remarks, json_array_get(all, j));
    }
    return true;
}

GPtrArray *gitea_remarks(ForgeItem item, bool is_pull G_GNUC_UNUSED, Wait wait, GError **error)
{
    return rest_remarks(item, add_lines, wait, error);
}

/* The API has no reply, but a review's comment on the same line joins the discussion. */
bool gitea_answer(ForgeItem item, bool is_pull G_GNUC_UNUSED, const char *discussion, const char *body, Wait wait,
                  GError **error)
{
    char *path = NULL;
    int64_t line = g_ascii_strtoll(discussion, &path, 10);
    if (line == 0 || *path != ' ')
        return rest_add_comment(item, body, wait, error);
    ForgeLineComment comment = {path + 1, path + 1, line, line, .body = (char *)body};
    return forge_post_review(item, NULL, &(ForgeNewReview){"", "", &comment, 1}, wait, error);
}

static bool has_login(const json_t *users, const char *login)
{
    for (size_t i = 0; i < json_array_size(users); i++)
        if (g_ascii_strcasecmp(json_get_text(json_array_get(users, i), "login", ""), login) == 0)
            return true;
    return false;
}

static bool team_may_write(const json_t *team)
{
    const char *level = json_get_text(team, "permission", "");
    return g_str_equal(level, "owner") || g_str_equal(level, "admin") ||
           rest_level_may_write(json_get_text(json_object_get(team, "units_map"), "repo.code", ""));
}

/* The whole list is read, since a question about one member gives 404 also if the team is hidden from the asker. */
static bool find_in_teams(Forge *forge, const json_t *teams, bool writing, const char *login, bool *found, Wait wait,
                          GError **error)
{
    for (size_t i = 0; i < json_array_size(teams) && !*found; i++) {
        const json_t *team = json_array_get(teams, i);
        if (team_may_write(team) != writing)
            continue;
        ForgeRequest request = {.call = &CALL_TEAM_MEMBERS, .number = json_get_int(team, "id", 0)};
        json_auto_t *members = rest_read_all(request, forge, SCOPE_METADATA, wait, error);
        if (!members)
            return false;
        *found = has_login(members, login);
    }
    return true;
}

/* Those who can be assigned are the writers, and the members of teams that may only read pull requests. */
static bool is_writing_assignee(Forge *forge, ForgeRepo repo, const char *login, bool *may, Wait wait, GError **error)
{
    json_auto_t *assignees =
        forge_read(forge, (ForgeRequest){.call = &CALL_ASSIGNEES, .repo = repo}, SCOPE_METADATA, wait, error);
    if (!has_login(assignees, login))
        return assignees != NULL;
    ForgeRequest request = {.call = &CALL_TEAMS, .repo = repo};
    g_autoptr(ForgeReply) teams = forge_send_scoped(forge, &request, SCOPE_METADATA, wait, error);
    /* A user's own repository has no teams. */
    if (!teams || (teams->status != 405 && !forge_reply_ok(teams)))
        return teams && forge_fail(forge, &request, teams, error);
    bool only_reads = false;
    if (!find_in_teams(forge, teams->json, false, login, &only_reads, wait, error))
        return false;
    *may = !only_reads;
    return *may || find_in_teams(forge, teams->json, true, login, may, wait, error);
}

/* Gitea tells a person's access only to the repository's admins. */
bool gitea_may_write(Forge *forge, ForgeRepo repo, const char *login, bool *may, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (rest_may_write(forge, repo, login, may, wait, &cause))
        return true;
    if (error_is(cause, ERROR_PERMISSION_DENIED)) {
        g_clear_error(&cause);
        if (is_writing_assignee(forge, repo, login, may, wait, &cause))
            return true;
    }
    if (error_may_pass(cause))
        return fail_take(error, &cause);
    return fail(error, ERROR_PERMISSION_DENIED,
                "Gitea does not tell Thimble's account whether %.64s may write to %s" NEXT_STEP
                "Make that account an administrator of the repository.",
                login, repo.name);
}
