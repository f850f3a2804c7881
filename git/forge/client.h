/* What the files of the forge client share. Everyone else uses forge.h. */
#pragma once
#include "base/http/http.h"
#include "git/forge/forge.h"

#define GITEA_DRAFT_MARK "WIP: "
#define GITHUB_ACCEPT_HEADER "Accept: application/vnd.github+json"
#define GITHUB_VERSION_HEADER "X-GitHub-Api-Version: 2022-11-28"

typedef struct ForgeApp ForgeApp;
typedef struct ForgeCache ForgeCache;

struct Forge {
    gatomicrefcount references;
    bool gitea;
    const char *title; /* "GitHub" or "Gitea" */
    char *url, *api_url;
    Secret *token; /* a personal token, or */
    ForgeApp *app;
    ForgeCache *cache;

    pthread_mutex_t lock; /* for the rest */
    json_t *identity;
    int64_t quiet_until_us; /* the forge asked for a pause */
};

/* Of a CI log only the end is kept. */
enum { FORGE_MAX_LOG_BYTES = 512 << 20, FORGE_KEPT_LOG_BYTES = 4 << 20 };

/* Every request that Thimble can make with a credential. None merges, approves, dispatches or moves a branch. */
typedef enum {
    CALL_APP,
    CALL_INSTALLATION,
    CALL_INSTALLATION_BY_ID,
    CALL_MINT_TOKEN,
    CALL_REVOKE_TOKEN,
    CALL_OWN_USER,
    CALL_USER,
    CALL_REPOSITORY,
    CALL_REPOSITORY_BY_ID,
    CALL_LIST_PULLS,
    CALL_CREATE_PULL,
    CALL_PULL,
    CALL_EDIT_PULL,
    CALL_MARK_READY,
    CALL_PULL_REF,
    CALL_PULL_FILES,
    CALL_REVIEWS,
    CALL_LINE_COMMENTS,
    CALL_REVIEW_COMMENTS,
    CALL_PERMISSION,
    CALL_LIST_ISSUES,
    CALL_ISSUE,
    CALL_COMMENTS,
    CALL_ADD_COMMENT,
    CALL_STATUSES,
    CALL_CHECK_RUNS,
    CALL_ANNOTATIONS,
    CALL_RUNS,
    CALL_RUN_JOBS,
    CALL_JOB_LOG,
} ForgeCall;

/* What an App's token may do. */
typedef enum {
    SCOPE_READ,
    SCOPE_WRITE,
    SCOPE_WRITE_WORKFLOWS,
    SCOPE_METADATA,
    SCOPE_PULLS,
    SCOPE_MARK_READY,
    SCOPE_READ_PULLS,
    SCOPE_READ_ISSUES,
    SCOPE_READ_STATUSES,
    SCOPE_READ_CHECKS,
    SCOPE_READ_ACTIONS,
} ForgeScope;

typedef struct {
    ForgeCall call;
    ForgeRepo repo;     /* for {repo} and {id} in the call's path */
    const char *item;   /* for {item}; any text */
    int64_t number;     /* for {number} */
    const char *query;  /* already escaped; optional */
    const json_t *body; /* optional */
    const char *etag;   /* optional: asks for a 304 if nothing has changed */
    bool download;      /* the body is text, or the reply points to it on another server */
} ForgeRequest;

typedef struct {
    long status;
    json_t *json;     /* NULL if the body is something else */
    char *message;    /* for a failure: the forge's own words, on one line */
    int64_t moved_to; /* the repository id that a redirect named, or 0 */
    int64_t clock_s;  /* the forge's own time, or 0 */
    char *etag;       /* may be NULL */
    bool has_next;    /* a list goes on, on another page */
    char *text;       /* a download's body, or */
    char *elsewhere;  /* the signed address that has it */
} ForgeReply;

void forge_reply_free(ForgeReply *reply);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ForgeReply, forge_reply_free)

static inline bool forge_reply_ok(const ForgeReply *reply)
{
    return reply->status / 100 == 2 && reply->json;
}

/* Waits out short rate limits; a read also follows renames and survives a passing fault. Any final status is a
 * success here. `credential` may be NULL. */
ForgeReply *forge_send(Forge *forge, const ForgeRequest *request, const char *credential, Wait wait, GError **error);

/* The same with the personal token, or with an App's token for the request's repository. */
ForgeReply *forge_send_scoped(Forge *forge, const ForgeRequest *request, ForgeScope scope, Wait wait, GError **error);

/* Sets the error for a reply that the caller has no better words for, and returns false. */
bool forge_fail(const Forge *forge, const ForgeRequest *request, const ForgeReply *reply, GError **error);

bool forge_name_is_valid(const char *name);
