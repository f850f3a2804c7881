/* A repository's packs. A stem is the path of one without ".pack" or ".idx". */
#pragma once
#include "git/repo/job/job.h"

/* The stems of the files with that suffix. */
GPtrArray *pack_list(const char *repository, const char *suffix);

void pack_remove(const char *stem);

/* Whether `visit` returned 0 for each of the pack's objects. */
bool pack_foreach(const char *stem, git_odb_foreach_cb visit, void *data);

/* Stores the pack in the file, with an index, and returns its name. A thin one is completed from `bases`, if given. */
char *pack_index(const char *folder, git_odb *bases, int fd, int64_t size, GError **error);

/* Hands `take` a pack of all that `wants` reach and `haves` do not. Both hold git_oid. 0 threads is one for each
 * processor. */
G_GNUC_WARN_UNUSED_RESULT
bool pack_build(git_repository *repository, const GArray *wants, const GArray *haves, unsigned threads, JobSink take,
                void *data, GError **error);

/* Each fetch adds a pack, and every pack slows git. Past a number of them, this joins the smaller ones into one. It
 * keeps every object, reachable or not, since checkouts borrow them. A failure leaves them as they were. */
void pack_join_small(const Job *job, git_repository *mirror);
