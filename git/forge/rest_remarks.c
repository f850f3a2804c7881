/* What people write, as remarks. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "git/forge/feeds.h"
#include "git/forge/read.h"
#include "git/forge/rest.h"

const ForgeCall REST_CALL_ALL_COMMENTS = {"GET", "/repos/{repo}/issues/comments", .doing = "looking for mentions"};
const ForgeCall REST_CALL_ALL_ISSUES = {"GET", "/repos/{repo}/issues", .doing = "looking for mentions"};

enum { MAX_REMARKS = 5000, EDIT_MARGIN_S = 2 };

static bool has_at_sign(const json_t *entry, const char *member)
{
    return strchr(json_get_text(entry, member, ""), '@') != NULL;
}

void rest_parse_comment_activity(const json_t *entry, ForgeActivity *activity)
{
    const char *pull = json_get_text(entry, "pull_request_url", "");
    const char *number = strrchr(*pull ? pull : json_get_text(entry, "issue_url", ""), '/');
    activity->number = number ? g_ascii_strtoll(number + 1, NULL, 10) : 0;
    g_autofree char *place = g_strdup_printf("/pull/%" PRId64 "#", activity->number);
    activity->is_pull = *pull || strstr(json_get_text(entry, "html_url", ""), place);
    activity->may_mention = has_at_sign(entry, "body");
}

/* A review's summary is in no list, and shows only in that its pull request has changed. */
void rest_parse_issue_activity(const json_t *entry, ForgeActivity *activity)
{
    activity->number = json_get_int(entry, "number", 0);
    activity->is_pull = json_is_object(json_object_get(entry, "pull_request"));
    activity->may_mention = activity->is_pull || has_at_sign(entry, "title") || has_at_sign(entry, "body");
}

ForgeRemark *rest_add_remark(GPtrArray *remarks, ForgeRemarkKind kind, const json_t *json)
{
    const json_t *user = json_object_get(json, "user");
    const char *login = json_get_text(user, "login", "ghost");
    ForgeRemark *remark = g_new(ForgeRemark, 1);
    *remark = (ForgeRemark){
        .kind = kind,
        .id = kind == FORGE_DESCRIPTION ? 0 : json_get_int(json, "id", 0),
        .review = json_get_int(json, kind == FORGE_REVIEW_SUMMARY ? "id" : "pull_request_review_id", 0),
        .author = g_strdup(login),
        .url = rest_text(json, "html_url"),
        .body = kind == FORGE_DESCRIPTION
                    ? g_strconcat(json_get_text(json, "title", ""), "\n\n", json_get_text(json, "body", ""), NULL)
                    : rest_text(json, "body"),
        .from_bot = g_str_equal(json_get_text(user, "type", ""), "Bot") || g_str_has_suffix(login, "[bot]"),
        .created_s = feeds_time(json, kind == FORGE_REVIEW_SUMMARY ? "submitted_at" : "created_at"),
        .path = rest_text(json, "path"),
        .hunk = rest_text(json, "diff_hunk"),
        .discussion = g_strdup("")};
    remark->edited = kind == FORGE_COMMENT && feeds_time(json, "updated_at") > remark->created_s + EDIT_MARGIN_S;
    g_ptr_array_add(remarks, remark);
    return remark;
}

json_t *rest_read_all(ForgeRequest request, Forge *forge, ForgeScope scope, Wait wait, GError **error)
{
    request.max_entries = MAX_REMARKS;
    request.read_once = true;
    return forge_read_list(forge, request, NULL, scope, wait, error);
}

/* A line comment may have been a draft for long. It counts from when others could see it. */
static void date_by_review(ForgeRemark *remark, const json_t *reviews)
{
    for (size_t i = 0; i < json_array_size(reviews); i++)
        if (json_get_int(json_array_get(reviews, i), "id", 0) == remark->review)
            remark->created_s = MAX(remark->created_s, feeds_time(json_array_get(reviews, i), "submitted_at"));
}

static bool add_reviews(ForgeItem item, RestLineReader add_lines, GPtrArray *remarks, Wait wait, GError **error)
{
    json_auto_t *reviews =
        rest_read_all(rest_request(item, &REST_CALL_REVIEWS), item.forge, SCOPE_READ_ISSUES, wait, error);
    for (size_t i = json_array_size(reviews); i-- > 0;)
        if (g_str_equal(json_get_text(json_array_get(reviews, i), "state", ""), "PENDING"))
            json_array_remove(reviews, i);
    for (size_t i = 0; i < json_array_size(reviews); i++)
        if (*json_get_text(json_array_get(reviews, i), "body", ""))
            rest_add_remark(remarks, FORGE_REVIEW_SUMMARY, json_array_get(reviews, i));
    guint first = remarks->len;
    if (!reviews || !add_lines(item, reviews, remarks, wait, error))
        return false;
    for (guint i = first; i < remarks->len; i++)
        date_by_review(remarks->pdata[i], reviews);
    return true;
}

GPtrArray *rest_remarks(ForgeItem item, RestLineReader add_lines, Wait wait, GError **error)
{
    json_auto_t *issue = rest_read_issue(item, true, wait, error);
    json_auto_t *comments =
        issue ? rest_read_all(rest_request(item, &REST_CALL_COMMENTS), item.forge, SCOPE_READ_ISSUES, wait, error)
              : NULL;
    if (!comments)
        return NULL;
    g_autoptr(GPtrArray) remarks = driver_new_remarks();
    bool is_pull = json_is_object(json_object_get(issue, "pull_request"));
    rest_add_remark(remarks, FORGE_DESCRIPTION, issue)->describes_pull = is_pull;
    for (size_t i = 0; i < json_array_size(comments); i++)
        rest_add_remark(remarks, FORGE_COMMENT, json_array_get(comments, i));
    return !is_pull || add_reviews(item, add_lines, remarks, wait, error) ? g_steal_pointer(&remarks) : NULL;
}
