/* A granted repository as git sees it: its remote and its mirror. Opening one is the check of the rules. */
#pragma once
#include "bot/repos/state.h"
#include "git/repo/repo.h"

typedef struct {
    Repos *repos;
    Grant *grant;
    char *mirror; /* its name: the same for every name and grant of one remote */
    char *folder;
    Forge *forge; /* NULL for a grant with a URL */
    ForgeRepo forge_repo;
    char *url;            /* a forge's is known once the forge has been asked */
    char *default_branch; /* these two are set by source_refresh */
    json_t *refs;         /* {NAME: ID} */
} Source;

/* The grant for a name or URL as someone typed it; a renamed repository answers to both of its names. */
Grant *source_find_grant(Repos *repos, const char *agent, const char *typed, bool write, GError **error);

/* Refuses unless the thread's agent is running and holds the grant now. */
Source *source_open(Repos *repos, const char *agent, const char *typed, bool write, Wait wait, GError **error);
void source_free(Source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_free)

/* Brings the mirror up to date, unless a fetch that began at most `max_age_s` ago has. */
bool source_refresh(Source *source, double max_age_s, Wait wait, GError **error);

/* Whether a fetch has succeeded since the service started. A first one that fails takes the mirror with it. */
bool source_was_fetched(const Source *source);

/* After a push: the next refresh must ask the remote. */
void source_forget_fetch(const Source *source);

/* The commit at a branch's tip as of the last refresh, or NULL. */
const char *source_tip(const Source *source, const char *branch);

typedef struct RepoWatcher {
    /* A push has arrived. It is recorded only once this succeeds, so a crash can repeat the call but not lose it. */
    bool (*pushed)(void *data, const Source *source, int64_t thread, const char *branch, const char *commit,
                   GError **error);
    /* The source's refs are what the remote had at `asked_ms` or later. */
    void (*fetched)(void *data, const Source *source, int64_t asked_ms);
} RepoWatcher;

/* Sets the one watcher, during start-up. */
void repos_watch(Repos *repos, const RepoWatcher *watcher, void *data);

/* Runs a job on the mirror alone. */
json_t *source_run(const Source *source, RepoJob job, Wait wait, GError **error);

/* Runs a job that reaches the remote, and once more with a new token if the remote refuses the first. */
json_t *source_run_remote(Source *source, RepoJob job, ForgeAccess access, Wait wait, GError **error);

typedef struct {
    const char *base;   /* the branch that a pull request aims at */
    const char *commit; /* NULL in an empty repository */
} Start;

/* Where work from a branch, tag or commit begins, as of the last refresh. NULL means the default branch. */
bool source_find_start(const Source *source, const char *ref, Start *start, GError **error);
