/* A push through the gate: gathers the facts, has them judged, and sends exactly that commit. */
#pragma once
#include "bot/repos/source.h"

typedef struct {
    const char *ref;
    const char *commit; /* NULL asks for a deletion */
    bool force;
    int file; /* a pack, then any LFS objects */
    int64_t pack_size;
    const json_t *lfs; /* {OID: its offset in the file, or -1 if it is not there}; NULL if not asked for yet */
} Push;

/* Applies the rules that need no pack. */
bool push_check_ref(Source *source, const Thread *thread, const Push *push, Wait wait, GError **error);

/* {"said": the remote's words}; or {"lfs_wanted": [OID]} if nothing is wrong but that `lfs` is NULL. */
json_t *push_send(Source *source, const Thread *thread, const Push *push, Wait wait, GError **error);

/* The branch's row, {"thread", "pushed"}, or JSON null. Settles a push that a restart cut off, by the remote's tip. */
json_t *push_branch_record(const Source *source, const char *branch, GError **error);
