#include <inttypes.h>

#include "base/json.h"
#include "git/forge/feeds.h"
#include "git/forge/rest.h"

static const ForgeCall CALL_ALL_LINE_COMMENTS = {"GET", "/repos/{repo}/pulls/comments",
                                                 .doing = "looking for mentions"};
static const ForgeCall CALL_REPLY = {"POST", "/repos/{repo}/pulls/{number}/comments/{item}/replies",
                                     .doing = "answering a line comment"};
const ForgeCall GITHUB_CALL_LINE_COMMENTS = {"GET", "/repos/{repo}/pulls/{number}/comments",
                                             .doing = "reading reviews"};

#define LATEST_FIRST "sort=updated&direction=desc&since="

/* One scope for all, so that an App needs one token for each repository. */
GPtrArray *github_activity(Forge *forge, ForgeRepo repo, ForgeCursor *cursor, Wait wait, GError **error)
{
    static const ForgeFeed feeds[] = {
        {&REST_CALL_ALL_COMMENTS, LATEST_FIRST, SCOPE_READ_ISSUES, rest_parse_comment_activity},
        {&CALL_ALL_LINE_COMMENTS, LATEST_FIRST, SCOPE_READ_ISSUES, rest_parse_comment_activity},
        {&REST_CALL_ALL_ISSUES, "state=all&" LATEST_FIRST, SCOPE_READ_ISSUES, rest_parse_issue_activity},
    };
    return feeds_read(forge, repo, feeds, G_N_ELEMENTS(feeds), cursor, wait, error);
}

/* A reply must name the first comment of its discussion. */
static bool add_lines(ForgeItem item, const json_t *reviews G_GNUC_UNUSED, GPtrArray *remarks, Wait wait,
                      GError **error)
{
    json_auto_t *all =
        rest_read_all(rest_request(item, &GITHUB_CALL_LINE_COMMENTS), item.forge, SCOPE_READ_ISSUES, wait, error);
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *json = json_array_get(all, i);
        ForgeRemark *remark = rest_add_remark(remarks, FORGE_LINE_COMMENT, json);
        remark->line = json_get_int(json, "line", 0) ?: json_get_int(json, "original_line", 0);
        g_free(remark->discussion);
        remark->discussion = g_strdup_printf("%" PRId64, json_get_int(json, "in_reply_to_id", 0) ?: remark->id);
    }
    return all != NULL;
}

GPtrArray *github_remarks(ForgeItem item, bool is_pull G_GNUC_UNUSED, Wait wait, GError **error)
{
    return rest_remarks(item, add_lines, wait, error);
}

bool github_answer(ForgeItem item, bool is_pull, const char *discussion, const char *body, Wait wait, GError **error)
{
    json_auto_t *json = json_pack("{s:o}", "body", json_text(body));
    ForgeRequest request = rest_request(item, *discussion ? &CALL_REPLY : &REST_CALL_ADD_COMMENT);
    request.item = discussion;
    request.body = json;
    json_auto_t *written = rest_write(item.forge, request, is_pull ? SCOPE_PULLS : SCOPE_WRITE_ISSUES, wait, error);
    return written != NULL;
}
