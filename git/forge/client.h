/* HTTP for the forge drivers: retries, rate limits and redirects. Everyone else uses forge.h. */
#pragma once
#include "base/http/http.h"
#include "git/forge/forge.h"

typedef struct ForgeApp ForgeApp;
typedef struct ForgeCache ForgeCache;
typedef struct ForgeDriver ForgeDriver;

struct Forge {
    gatomicrefcount references;
    const ForgeDriver *driver;
    char *url, *api_url;
    Secret *token;               /* a personal token, or */
    ForgeApp *app;               /* which only the GitHub driver uses */
    const char *credential_kind; /* "token" or "App", for messages */
    bool limit_is_per_owner;     /* the rate limit counts each owner of repositories apart */
    ForgeCache *cache;

    pthread_mutex_t lock; /* for the rest */
    json_t *identity;
    int64_t quiet_until_us; /* the forge asked for a pause */
};

/* Of a CI log only the end is kept. */
enum { FORGE_MAX_LOG_BYTES = 512 << 20, FORGE_KEPT_LOG_BYTES = 4 << 20 };

/* Every request made with a credential is a constant of this type. None merges, approves, dispatches or moves a
 * branch, other than the one that holds a pull request's pictures. */
typedef struct {
    const char *method, *path;
    const char *doing; /* for errors */
    bool repeatable;   /* a write that does no harm if it arrives twice */
    bool must_exist;   /* a 404 is no ordinary answer, and may come from a token that is too new */
} ForgeCall;

/* What a request needs, for a credential that can be narrowed to it. */
typedef enum {
    SCOPE_READ,
    SCOPE_WRITE,
    SCOPE_WRITE_WORKFLOWS,
    SCOPE_METADATA,
    SCOPE_PULLS,
    SCOPE_MARK_READY,
    SCOPE_READ_PULLS,
    SCOPE_READ_ISSUES,
    SCOPE_WRITE_ISSUES,
    SCOPE_READ_STATUSES,
    SCOPE_WRITE_STATUSES,
    SCOPE_READ_CHECKS,
    SCOPE_READ_ACTIONS,
} ForgeScope;

typedef struct {
    const ForgeCall *call;
    const char *api_url; /* optional: in place of the forge's */
    ForgeRepo repo;      /* for {repo} and {id} in the call's path, and {project}: the id, or else the name escaped */
    const char *item;    /* for {item}, and for {path}, which keeps its slashes; any text */
    int64_t number;      /* for {number} */
    const char *query;   /* already escaped; optional */
    const json_t *body;  /* optional */
    GBytes *bytes;       /* optional: sent as they are, in place of the body */
    const char *content_type; /* of those; NULL is JSON */
    const char *etag;         /* optional: asks for a 304 if nothing has changed */
    size_t max_entries;       /* of a list; 0 for the usual limit */
    bool read_once;           /* read.h is not to keep the answer */
    size_t page_size;         /* of a list; 0 for the driver's */
    bool download;            /* the body is text, or the reply points to it on another server */
} ForgeRequest;

typedef struct {
    long status;
    json_t *json;     /* NULL if the body is something else */
    char *message;    /* for a failure: the forge's own words, on one line */
    int64_t moved_to; /* the repository id that a redirect named, or 0 */
    int64_t clock_s;  /* the forge's own time, or 0 */
    char *etag;       /* may be NULL */
    bool has_next;    /* a list goes on, on another page */
    int64_t total;    /* the entries on all of a list's pages, or 0 if the forge does not say */
    char *text;       /* a download's body, or */
    char *elsewhere;  /* the signed address that has it */
} ForgeReply;

void forge_reply_free(ForgeReply *reply);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ForgeReply, forge_reply_free)

static inline bool forge_reply_ok(const ForgeReply *reply)
{
    return reply->status / 100 == 2 && reply->json;
}

/* Waits out short rate limits; a read also follows renames and is retried after a transient failure. Any final status
 * is a success here. `credential` may be NULL. */
ForgeReply *forge_send(Forge *forge, const ForgeRequest *request, const char *credential, Wait wait, GError **error);

/* The same with the driver's credential for the request's repository. */
ForgeReply *forge_send_scoped(Forge *forge, const ForgeRequest *request, ForgeScope scope, Wait wait, GError **error);

/* Sets the error for a reply that the caller has no better words for, and returns false. */
bool forge_fail(const Forge *forge, const ForgeRequest *request, const ForgeReply *reply, GError **error);

/* The same for a reply that cannot have come from the forge's API. */
bool forge_fail_foreign(const Forge *forge, const ForgeRequest *request, const ForgeReply *reply, GError **error);

bool forge_name_is_valid(const Forge *forge, const char *name);
