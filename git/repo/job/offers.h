/* What a fetch tells the remote that the mirror has, so that only what is new is sent. */
#pragma once
#include "git/repo/job/job.h"

/* The mirror's refs that lead to commits, for offers_choose. NULL if a ref or its object cannot be read. */
GArray *offers_read_tips(git_repository *mirror);

/* At most a thousand commits (git_oid), given the remote's {NAME: ID} and, if it has one, its default branch's ref. */
GArray *offers_choose(git_repository *mirror, GArray *tips, const json_t *remote_refs, const char *head);
