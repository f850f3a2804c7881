/* Issues, and pull requests once they are open, in one form for every forge. Every text in a result is untrusted. */
#pragma once
#include "git/forge/forge.h"

/* Whether the rate limit is so nearly used up that polling should leave the rest to what people ask for. */
bool forge_is_short_of_requests(Forge *forge, ForgeRepo repo);

/* An issue or a pull request. */
typedef struct {
    Forge *forge;
    ForgeRepo repo;
    int64_t number;
} ForgeItem;

/* {"number", "url", "title", "body", "author", "state": "open", "merged" or "closed", "draft", "head", "commit",
 *  "base", "node", "repo": the repository's present name, which is the one to use in further calls} */
json_t *forge_pull(ForgeItem item, Wait wait, GError **error);

bool forge_set_pull_body(ForgeItem item, const char *body, Wait wait, GError **error);

/* `pull` is from forge_pull. */
bool forge_mark_ready(ForgeItem item, const json_t *pull, Wait wait, GError **error);

/* [{"path", "added", "removed", "patch": or null}] */
json_t *forge_pull_files(ForgeItem item, Wait wait, GError **error);

/* Those that were submitted and still stand: [{"id", "author", "body", "verdict": "approved", "requested changes" or
 * "commented", "official"}] */
json_t *forge_reviews(ForgeItem item, Wait wait, GError **error);

/* [{"path", "line": or 0, "body", "hunk"}] */
json_t *forge_review_comments(ForgeItem item, const json_t *review, Wait wait, GError **error);

bool forge_reviewer_may_write(ForgeItem item, const json_t *review, bool *may, Wait wait, GError **error);

/* {"number", "url", "title", "body", "author", "state", "labels": [NAME], "is_pull"} */
json_t *forge_issue(ForgeItem item, Wait wait, GError **error);

/* The newest 50 issues and pull requests in a state ("open", "closed" or "all"), as above. */
json_t *forge_issues(Forge *forge, ForgeRepo repo, const char *state, Wait wait, GError **error);

/* The conversation, oldest first: [{"author", "body"}] */
json_t *forge_comments(ForgeItem item, bool is_pull, Wait wait, GError **error);

/* On a pull request. It is sent once: after a failure, look for it before sending it again. */
bool forge_add_comment(ForgeItem item, const char *body, Wait wait, GError **error);
