/* Whether a thread may use its agent's grants: who can read it, who is at work in it, and what it has read. */
#pragma once
#include "bot/policy/audience.h"
#include "bot/repos/source.h"

/* As `max_age_s`: what was last learnt, unless that is old or Slack has since told of a change. It seldom waits. */
#define AUDIENCE_KNOWN (-1.0)

/* Says who can read a Slack thread. Unless `max_age_s` is AUDIENCE_KNOWN, Slack was asked at most so long ago, and
 * after the last message to Thimble there. */
typedef void (*AudienceReader)(void *data, const Thread *thread, double max_age_s, Wait wait, Audience *audience);
/* Sets the one reader, during start-up. */
void access_set_reader(Repos *repos, AudienceReader reader, void *data);

typedef struct {
    GError *refusal; /* NULL if the grants hold */
    bool unnamed;    /* the thread's channel is not among the agent's */
    bool uncertain;  /* the refusal comes from Slack's silence, and may be gone at the next try */
} Access;

void access_clear(Access *access);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Access, access_clear)

/* `thread` may be NULL. The grants hold for it, as for the terminal and the playground, which only admins reach. */
Access access_find(Repos *repos, const Thread *thread, double max_age_s, Wait wait);

/* The same with AUDIENCE_KNOWN. Call it before a thread is shown a repository, or reaches one. */
G_GNUC_WARN_UNUSED_RESULT
bool access_check(Repos *repos, const Thread *thread, Wait wait, GError **error);

/* Fails unless those whose work runs in the thread hold the permission `push`. */
G_GNUC_WARN_UNUSED_RESULT
bool access_check_push(Repos *repos, const Thread *thread, GError **error);

/* Call it before a thread is given any of the repository's content. `thread` may be 0. */
G_GNUC_WARN_UNUSED_RESULT
bool access_note_read(const Source *source, int64_t thread, GError **error);

/* Sets `*private_repo` to the name of a private repository that the thread has read, if `target` is public; else to
 * NULL. It asks the forge only for a thread that has read several. A repository counts as private unless the forge
 * says otherwise. */
G_GNUC_WARN_UNUSED_RESULT
bool access_find_disclosure(Source *target, const Thread *thread, char **private_repo, Wait wait, GError **error);

/* Whether the mirror `origin`, known under this repository's name, has its id on a forge at another address. */
bool access_has_moved_with_forge(const Source *source, const char *origin);

/* A name can pass to another repository, on the forge or by a new grant. Fails if the thread's work under this one's
 * came from another. The source must have been refreshed. */
G_GNUC_WARN_UNUSED_RESULT
bool access_check_same_repo(const Source *source, const Thread *thread, Wait wait, GError **error);

/* For a push that brings a history which the remote does not share. Fails unless the thread's work came from this very
 * remote: a repository that has only moved with its forge has that history. */
G_GNUC_WARN_UNUSED_RESULT
bool access_check_new_history(const Source *source, const Thread *thread, GError **error);
