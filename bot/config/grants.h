/* Which repositories an agent may see. Names are compared without regard to letter case. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#include "bot/config/config.h"
#include "bot/store/threads.h"

/* Whose grants are meant: an agent's, as far as the scope of the thread at work reaches. */
typedef struct {
    const char *agent;
    const Scope *scope; /* NULL outside any thread, and in one that has none */
} Grantee;

static inline Grantee thread_grantee(const Thread *thread)
{
    return (Grantee){thread->agent, thread->scope};
}

/* Whether the scope, which may be NULL, takes in that name of a repository or of a whole owner. */
bool scope_covers(const Scope *scope, const char *repo);

/* An array of GrantRule: the agent's, narrowed by the scope. Its strings are borrowed from both. */
GPtrArray *grants_held(const Rules *rules, Grantee grantee);

typedef struct {
    char *name;       /* OWNER/NAME as granted */
    char *url;        /* set for a grant that names its own git remote and needs no forge */
    int64_t forge_id; /* 0 under a whole-owner grant, or with a URL */
    char *agent;      /* that holds it */
    bool write;
    json_t *recipe;        /* an admin's overrides, or NULL */
    json_t *variables;     /* test-only variables, or NULL */
    json_t *excused_tests; /* as in RepoRules */
} Grant;

/* The rule that covers OWNER/NAME, and a copy of all that goes with it; NULL if there is none. These only look it up:
 * whether the agent may use it now is for authorize_repo to say. */
const GrantRule *grant_rule(const Rules *rules, const char *agent, const char *repo);
Grant *grant_find(const Rules *rules, const char *agent, const char *repo);
void grant_free(Grant *grant);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grant, grant_free)

/* For the API: [{"agent", "repo", "write", "url"}] for one agent, or for all if it is NULL. */
json_t *grants_describe(const Rules *rules, Grantee grantee);

/* The channel's default, else the only grant, else ERROR_REPO_NOT_CHOSEN with the choices. */
char *grant_default_repo(Config *config, Grantee grantee, const char *channel, GError **error);
char *grant_default_in(const Rules *rules, Grantee grantee, const char *channel, GError **error);

/* The key of `object` that equals `name` but for letter case, or NULL. */
const char *grant_key(const json_t *object, const char *name);

/* Whether a name stands for all of an owner's repositories, or all of a group's and its subgroups'. */
bool grant_is_whole_owner(const char *name);

/* The name for the whole of the nearest owner or group that holds this repository or group; NULL at the top. */
char *grant_owner_above(const char *name);

/* The key in an agent's `grants` of the nearest whole owner above `name`, or NULL. */
const char *grant_owner_key(const json_t *grants, const char *name);

/* Whether what was typed, if it is a URL at all, is on the server of `forge`, a URL. */
bool grant_typed_is_on(const char *typed, const char *forge);

/* OWNER/NAME from that or from a web, clone or scp-style URL of it. OWNER may be a path of groups. */
char *grant_parse_name(const char *typed, GError **error);

/* Refuses a rules document that names one repository in two letter cases. Stored rules may, and there the first counts.
 */
G_GNUC_WARN_UNUSED_RESULT bool grants_check_spellings(json_t *document, GError **error);
