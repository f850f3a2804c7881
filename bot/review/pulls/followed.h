/* One pull request of the `pulls` table, for as long as something is being done about it. */
#pragma once
#include "bot/conversation/posts.h"
#include "bot/repos/source.h"
#include "bot/review/pulls/pulls.h"
#include "git/forge/follow.h"

typedef struct {
    Pulls *pulls;
    int64_t id;
    json_t *row;
    Thread *thread;
    Source *source;
    char *link; /* Markdown: [OWNER/NAME#NUMBER](URL) */
    Wait wait;
    HeldKey *lock;
    json_t *remote; /* from forge_pull; NULL until followed_fetch */
    ForgeItem item; /* usable after followed_fetch */
} Followed;

/* Waits for whoever else has it, and checks the rules. Asks the forge nothing about the pull request. */
Followed *followed_open(Pulls *pulls, int64_t id, Wait wait, GError **error);
void followed_free(Followed *pull);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Followed, followed_free)

/* Reads it from the forge, once, and records a new commit, a merge or a close. */
bool followed_fetch(Followed *pull, GError **error);

bool followed_is_open(const Followed *pull);

/* Fails unless the agent still holds a write grant. */
bool followed_check_writable(const Followed *pull, GError **error);

/* The post's key need only be unique for this pull request. */
bool followed_post(const Followed *pull, Post post, GError **error);

/* Thimble's own part of a description, from the store. `row` has mirror, branch, requester and footnote. */
char *followed_record(Pulls *pulls, const Thread *thread, const json_t *row, GError **error);

/* Brings the description up to date. Unless `always` or already fetched, it asks the forge only if the record has
 * changed. */
bool followed_describe(Followed *pull, bool always, GError **error);
