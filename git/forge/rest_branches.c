/* Branches, and posting a review. */
#include "base/error.h"
#include "base/json.h"
#include "git/forge/read.h"
#include "git/forge/rest.h"

static const ForgeCall CALL_BRANCH = {"GET", "/repos/{repo}/branches/{path}", .doing = "reading a branch"};
static const ForgeCall CALL_BRANCHES = {"GET", "/repos/{repo}/branches", .doing = "listing branches"};
static const ForgeCall CALL_POST_REVIEW = {"POST", "/repos/{repo}/pulls/{number}/reviews", .doing = "posting a review"};

/* A branch counts as protected unless the forge says otherwise. Gitea calls the commit's "sha" its "id". */
static ForgeBranch *parse_branch(const json_t *json)
{
    const json_t *commit = json_object_get(json, "commit");
    ForgeBranch branch = {rest_text(json, "name"),
                          g_strdup(json_get_text(commit, "sha", json_get_text(commit, "id", ""))),
                          json_get_bool(json, "protected", true)};
    return g_memdup2(&branch, sizeof branch);
}

ForgeBranch *rest_branch(Forge *forge, ForgeRepo repo, const char *name, Wait wait, GError **error)
{
    ForgeRequest request = {.call = &CALL_BRANCH, .repo = repo, .item = name};
    json_auto_t *json = forge_read(forge, request, SCOPE_READ, wait, error);
    return json ? parse_branch(json) : NULL;
}

GPtrArray *rest_branches(Forge *forge, ForgeRepo repo, Wait wait, GError **error)
{
    ForgeRequest request = {.call = &CALL_BRANCHES, .repo = repo};
    json_auto_t *list = forge_read_list(forge, request, NULL, SCOPE_READ, wait, error);
    GPtrArray *branches = list ? driver_new_branches() : NULL;
    for (size_t i = 0; i < json_array_size(list); i++)
        g_ptr_array_add(branches, parse_branch(json_array_get(list, i)));
    return branches;
}

bool rest_post_review(ForgeItem item, const ForgeNewReview *review, json_t *comments, Wait wait, GError **error)
{
    /* The same call approves, so the event is fixed here. */
    json_auto_t *body = json_pack("{s:s, s:s, s:o, s:O}", "event", "COMMENT", "commit_id", review->commit, "body",
                                  json_text(review->body), "comments", comments);
    ForgeRequest request = rest_request(item, &CALL_POST_REVIEW);
    request.body = body;
    json_auto_t *posted = rest_write(item.forge, request, SCOPE_PULLS, wait, error);
    return posted != NULL;
}
