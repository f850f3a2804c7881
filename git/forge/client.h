/* What the files of the forge client share. Everyone else uses forge.h. */
#pragma once
#include "base/http/http.h"
#include "git/forge/forge.h"

typedef struct ForgeApp ForgeApp;

struct Forge {
    gatomicrefcount references;
    bool gitea;
    const char *title; /* "GitHub" or "Gitea" */
    char *url, *api_url;
    Secret *token; /* a personal token, or */
    ForgeApp *app;

    pthread_mutex_t lock; /* for the rest */
    json_t *identity;
    int64_t quiet_until_us; /* the forge asked for a pause */
};

/* Every request that Thimble can make. None merges, approves, dispatches or moves a branch. */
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
} ForgeCall;

/* What an App's token may do. */
typedef enum { SCOPE_READ, SCOPE_WRITE, SCOPE_WRITE_WORKFLOWS, SCOPE_METADATA, SCOPE_PULLS } ForgeScope;

typedef struct {
    ForgeCall call;
    ForgeRepo repo;     /* for {repo} and {id} in the call's path */
    const char *item;   /* for {item}; any text */
    const char *query;  /* already escaped; optional */
    const json_t *body; /* optional */
} ForgeRequest;

typedef struct {
    long status;
    json_t *json;     /* NULL if the body is something else */
    char *message;    /* for a failure: the forge's own words, on one line */
    int64_t moved_to; /* the repository id that a redirect named, or 0 */
    int64_t clock_s;  /* the forge's own time, or 0 */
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
