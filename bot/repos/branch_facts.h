/* What the forge says of branches now: for approving a push to someone else's, and for listing them. */
#pragma once
#include "bot/policy/policy.h"
#include "bot/repos/source.h"
#include "bot/store/branches.h"

/* For a branch that a thread continues, with a refreshed source. Refuses if it has been deleted, or if the pull request
 * that it was opened for has ended. What the forge will not say counts against the requester's approval. */
G_GNUC_WARN_UNUSED_RESULT
bool branch_facts_gather(Source *source, const Branch *row, BranchFacts *facts, Wait wait, GError **error);

/* Appends a page of the branches, the default one first. `paging` is as for page_start. */
G_GNUC_WARN_UNUSED_RESULT
bool branch_facts_list(Source *source, const json_t *paging, GString *out, Wait wait, GError **error);
