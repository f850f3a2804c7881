/* One pull request, held so that only one thread at a time works on it. */
#pragma once
#include "base/work_queue.h"
#include "bot/conversation/posts.h"
#include "bot/repos/source.h"
#include "bot/review/pulls/pulls.h"
#include "bot/store/pulls.h"
#include "git/forge/pulls.h"

struct Pulls {
    Store *store;
    Config *config;
    Conversations *conversations;
    Repos *repos;
    Receipts *receipts;
    KeyedLock *locks; /* by pull request */

    WorkQueue *looking;   /* by pull request; see look.c */
    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t looked;
    GHashTable *looks; /* a pull request's id to its Look, until the forge has answered */
};

typedef struct {
    Pulls *pulls;
    Pull *row;
    Thread *thread;
    Source *source;
    char *link; /* Markdown: [OWNER/NAME#NUMBER](URL) */
    Wait wait;
    HeldKey *lock;
    ForgePullRequest *remote; /* NULL until locked_pull_fetch */
    ForgeItem item;           /* usable after locked_pull_fetch */
} LockedPull;

/* Waits for whoever else has it, and checks the rules. Asks the forge nothing about the pull request. */
LockedPull *locked_pull_open(Pulls *pulls, int64_t id, Wait wait, GError **error);
void locked_pull_free(LockedPull *pull);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LockedPull, locked_pull_free)

/* Reads it from the forge, once, and records a new commit, a merge or a close. That may replace `row`. */
G_GNUC_WARN_UNUSED_RESULT
bool locked_pull_fetch(LockedPull *pull, GError **error);

/* Fails unless the agent still holds a write grant. */
bool locked_pull_check_writable(const LockedPull *pull, GError **error);

/* The post's key need only be unique for this pull request. */
G_GNUC_WARN_UNUSED_RESULT
bool locked_pull_post(const LockedPull *pull, Post post, GError **error);

/* Brings the description up to date. Unless `always` or already fetched, it asks the forge only if Thimble's own part
 * has changed. */
bool locked_pull_describe(LockedPull *pull, bool always, GError **error);

/* That part, from the store. `pull` needs only its id, which may be 0, mirror, branch, requester and footnote. */
char *pulls_write_record(Pulls *pulls, const Source *source, const Thread *thread, const Pull *pull, GError **error);

/* The text as the forge will hold it, so that its copy is not later taken for a person's edit. */
char *pulls_text_for(const Source *source, const char *text);
