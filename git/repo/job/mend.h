/* Mends a mirror that a power cut has damaged. Its folder of objects stays in place, since workspaces borrow it, and so
 * does every pack that can still be read, since the remote may have dropped what a checkout stands on.
 *
 * A mirror with packs and no refs is one whose history may have holes. That is how a mend that was cut short is known.
 */
#pragma once
#include "git/repo/job/job.h"

/* The folder in the mirror to which the whole history is downloaded again. */
#define MEND_FOLDER "mending"

typedef enum { PACKS_NONE, PACKS_LOOK_SOUND, PACKS_DAMAGED } PacksState;

/* Reads a few bytes of each pack. */
PacksState mend_glance(const Job *job);

/* Leaves a repository with no refs, whose packs have all been read through. Also makes a new mirror. */
G_GNUC_WARN_UNUSED_RESULT bool mend_reset(const Job *job, GError **error);

/* Moves the packs of `whole`, the repository in MEND_FOLDER, into the mirror. Removes those that they make needless. */
G_GNUC_WARN_UNUSED_RESULT bool mend_adopt(const Job *job, git_repository *whole, GError **error);
