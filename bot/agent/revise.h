/* Following a message's edit or deletion in all that its thread keeps. Neither starts nor stops a turn. */
#pragma once
#include "bot/agent/agent.h"

/* An entry of Incoming's `context` and one of its `files` name their message by "key", and the file has its surface's
 * own id as "source". Version 0.1.0 wrote neither, so there the old text and the old names tell. */
typedef struct {
    const char *surface, *address, *key;
    const char *text;       /* as in Incoming; NULL if it was deleted */
    const char *remark;     /* as in an entry of `context`; NULL likewise */
    const char *old_remark; /* optional */
    const json_t *sources;  /* of the files that it still has */
    const json_t *removed_names;
    json_t *links; /* as in Incoming; empty if it was deleted */
} Revision;

/* The author of the entry of `context` that holds what came inside the message itself. */
#define CONTEXT_SHARED "Shared with the message"
/* The line before the rows of a pasted table. */
#define CONTEXT_TABLE "[Table]\n"
/* What comes between a remark's words and the name of each of its files. */
#define CONTEXT_ATTACHED "\n[attached "

/* The old text stays in the store's log and files until purge_erase. Doing this twice does no harm. */
G_GNUC_WARN_UNUSED_RESULT bool agent_revise(Agent *agent, const Revision *revision, Wait wait, GError **error);

/* For a direct command whose turn has ended. Call it in a transaction. */
G_GNUC_WARN_UNUSED_RESULT bool revise_erase_command(Store *store, int64_t turn, GError **error);
