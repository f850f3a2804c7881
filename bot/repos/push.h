/* A push through the gate: gathers the facts, has them judged, and sends exactly that commit. */
#pragma once
#include "bot/repos/source.h"

typedef struct {
    const char *ref;
    const char *commit; /* NULL asks for a deletion */
    bool force;
    int file; /* a pack, then any LFS objects */
    int64_t pack_size;
    const json_t *lfs;  /* {OID: its offset in the file, or -1 if it is not there}; NULL if not asked for yet */
    bool untested;      /* made without a workspace */
    const char *parent; /* of an untested commit, if it has one */
    bool announce;      /* its arrival is posted in the thread, even if the caller learns of it */
} Push;

/* Applies the rules that need no pack. */
G_GNUC_WARN_UNUSED_RESULT
bool push_check_ref(Source *source, const Thread *thread, const Push *push, Wait wait, GError **error);

/* Exactly one member is set. */
typedef struct {
    char *said;       /* it arrived, with these words from the remote */
    GStrv lfs_wanted; /* nothing is wrong but that `lfs` is NULL: push again with these objects */
} PushResult;

void push_result_clear(PushResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PushResult, push_result_clear)

/* Records the outcome in the history. If that is not known when the call ends, it fails with ERROR_PUSH_UNKNOWN or the
 * reason why it stopped waiting, and the push is settled in the background. */
G_GNUC_WARN_UNUSED_RESULT
bool push_send(Source *source, const Thread *thread, const Push *push, PushResult *result, Wait wait, GError **error);
