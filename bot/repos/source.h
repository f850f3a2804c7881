/* A granted repository as git sees it: its remote and its mirror. Opening one is the check of the rules. */
#pragma once
#include "bot/conversation/context.h"
#include "bot/repos/state.h"
#include "git/repo/repo.h"

typedef struct {
    Repos *repos;
    Grant *grant;
    char *mirror; /* its name: the same for every name and grant of one remote */
    char *folder;
    Forge *forge; /* NULL for a grant with a URL */
    ForgeRepo forge_repo;
    char *full_name;      /* the forge's name for it; NULL until the forge has been asked once */
    bool verified;        /* whether the forge was asked; if not, its id and URL are the remembered ones */
    bool is_public;       /* known only once it is verified */
    char *url;            /* NULL until the forge has been asked once */
    char *default_branch; /* these two are set by a refresh */
    json_t *refs;         /* {NAME: ID}; shared, so never changed */
} Source;

/* The grant for a name or URL as someone typed it; a renamed repository answers to both of its names. */
Grant *source_find_grant(Repos *repos, Grantee grantee, const char *typed, bool write, GError **error);

/* Refuses unless the agent is running and holds the grant now. It asks the forge only about a name that a grant of a
 * whole owner covers, and only if it has never seen the repository there. */
Source *source_open(Repos *repos, Grantee grantee, const char *typed, bool write, Wait wait, GError **error);
void source_free(Source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_free)

/* Asks the forge, once for each source, for the repository's present name and default branch. Fetches and pushes do it
 * themselves. With a grant of a whole owner it refuses a repository that has moved to another, and fails with
 * ERROR_CONFLICT if the name now belongs to another repository, which the source then stands for. */
G_GNUC_WARN_UNUSED_RESULT
bool source_verify(Source *source, Wait wait, GError **error);

/* Call this before using `forge_repo` with the forge's API: a grant of a whole owner is bound to no id, so it is
 * verified. */
G_GNUC_WARN_UNUSED_RESULT
bool source_confirm_grant(Source *source, Wait wait, GError **error);

/* The id and the name that the forge has just given. The source must be on a forge, and verified. */
ForgeRepo source_present_name(const Source *source);

/* Whether that mirror is of this repository: its own, or that of a grant with the URL that the forge gives for it. */
bool source_is_mirror(const Source *source, const char *mirror);

/* Runs a job on the mirror alone. */
json_t *source_run(const Source *source, RepoJob job, Wait wait, GError **error);

/* Sets `*has` if the commit is in the history of `tip`, in the mirror. */
G_GNUC_WARN_UNUSED_RESULT
bool source_contains(const Source *source, const char *tip, const char *commit, bool *has, Wait wait, GError **error);

/* Runs a job that reaches the remote, and once more with a new token if the remote refuses the first. */
json_t *source_run_remote(Source *source, RepoJob job, ForgeAccess access, Wait wait, GError **error);

/* Verifies the source and brings the mirror up to date, unless a refresh that began at most `max_age_s` ago has. One
 * that finds nothing new takes one round trip. If it waits behind a refresh that fails, it gets that failure. */
bool source_refresh(Source *source, double max_age_s, Wait wait, GError **error);

/* The same for a later step of work that has begun with source_refresh, such as a push or its receipt. The forge is
 * asked only if the remote has changed by more than Thimble's own pushes. */
bool source_refresh_again(Source *source, double max_age_s, Wait wait, GError **error);

/* Whether a fetch has succeeded since the service started. A first one that fails takes the mirror with it. */
bool source_was_fetched(const Source *source);

/* After a send, answered or not: the next refresh must ask the remote, and may find the branch at that commit. */
void source_note_send(const Source *source, const char *branch, const char *commit);

/* The commit at a branch's tip as of the last refresh, or NULL. */
const char *source_tip(const Source *source, const char *branch);

typedef struct {
    const char *base;   /* the branch that a pull request aims at */
    const char *commit; /* NULL in an empty repository */
} Start;

/* A ref may be a base, this, and a commit. No name that git accepts has it. */
#define START_SEPARATOR "..."

/* Where work from a branch, tag or commit begins, as of the last refresh. NULL means the default branch. */
bool source_find_start(const Source *source, const char *ref, Start *start, GError **error);

typedef struct RepoWatcher {
    /* A push has arrived. It is recorded only once this succeeds, so a crash can repeat the call but not lose it. */
    bool (*pushed)(void *data, const Source *source, int64_t thread, const char *branch, const char *commit,
                   GError **error);
    /* The source's refs are what the remote had at `asked_ms` or later. */
    void (*fetched)(void *data, const Source *source, int64_t asked_ms);
} RepoWatcher;

/* Sets the one watcher, during start-up. */
void repos_watch(Repos *repos, const RepoWatcher *watcher, void *data);
