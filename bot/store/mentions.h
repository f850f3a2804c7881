/* The tables `mention_watches`, `mentions` and `mention_answers`: Thimble being addressed on the forge. */
#pragma once
#include "bot/store/store.h"

/* Begins the key of a mention's message. The mention's id follows. */
#define MENTION_MESSAGE_KEY "mention-"

/* Times are in seconds. */
typedef struct {
    int64_t began_s; /* what was written earlier starts nothing */
    int64_t seen_s;  /* as in ForgeCursor; 0 until the repository has had news */
} MentionWatch;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MentionWatch, row_free)

/* Begins a watch for each key of `repos` that has none, and ends all others. It writes only if that changes anything.
 */
G_GNUC_WARN_UNUSED_RESULT bool mention_watches_set(Store *store, const json_t *repos, int64_t now_s, GError **error);
/* Sets `*watch`, to NULL if there is none. */
G_GNUC_WARN_UNUSED_RESULT bool mention_watch_get(Store *store, const char *repo, MentionWatch **watch, GError **error);
/* Does nothing if the watch that began at `began_s` has ended. */
G_GNUC_WARN_UNUSED_RESULT
bool mention_watch_update(Store *store, const char *repo, int64_t began_s, const MentionWatch *watch, GError **error);

typedef enum {
    MENTION_NEW,     /* it has an address, where its message may not be yet */
    MENTION_TAKEN,   /* its message is stored */
    MENTION_REFUSED, /* it has no message */
    MENTION_REVOKED, /* it was taken, and then changed or deleted, or its author lost the right to write */
} MentionState;

/* An issue or a pull request. */
typedef struct {
    const char *mirror;
    bool is_pull;
    int64_t number;
} MentionPlace;

typedef struct {
    int64_t id;
    char *agent, *repo, *mirror;
    bool is_pull;
    int64_t number;
    char *remark; /* unique in its place */
    char *author, *url, *discussion;
    char *digest; /* of its text */
    int64_t said_s;
    MentionState state;
    char *surface, *address; /* of its thread; NULL if it was refused at once */
} Mention;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mention, row_free)

/* Returns the stored row. */
Mention *mention_add(Store *store, const Mention *fields, GError **error);
Mention *mention_get(Store *store, int64_t id, GError **error);
/* Arrays of Mention, oldest first. */
GPtrArray *mentions_at(Store *store, MentionPlace place, GError **error);
/* Those whose message waits for its turn, or has it now. */
GPtrArray *mentions_at_work(Store *store, const char *mirror, GError **error);

/* Sets `*moved` unless it was in another state than `from`. */
G_GNUC_WARN_UNUSED_RESULT
bool mention_move(Store *store, int64_t id, MentionState from, MentionState to, bool *moved, GError **error);

typedef struct {
    int64_t taken, taken_from_author, refused_to_author; /* in the last hour */
    bool author_is_known;                                /* one of theirs has been taken, at any time */
} MentionCounts;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MentionCounts, row_free)
MentionCounts *mentions_count(Store *store, const char *mirror, const char *author, GError **error);

/* Deletes a batch of those that are older, and have no thread. */
G_GNUC_WARN_UNUSED_RESULT bool mentions_delete_before(Store *store, int64_t before_ms, GError **error);

typedef struct {
    char *repo, *author, *url;
    int64_t at_ms, thread; /* the thread may be 0 */
    MentionState state;
} MentionSummary;
/* An array of MentionSummary, newest first. */
GPtrArray *mentions_latest(Store *store, int64_t limit, GError **error);

/* A comment that is still to be written: one of the thread's posts, or else a refusal. */
typedef struct {
    int64_t id, mention, thread;
    char *key, *text, *record; /* as in PostRow, or NULL */
    json_t *files, *buttons;   /* likewise */
    json_t *refusal;           /* as error_to_json, or NULL */
} MentionAnswer;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MentionAnswer, row_free)

/* Makes the post with that key an answer on the forge too, if it is one to what was asked there. */
G_GNUC_WARN_UNUSED_RESULT bool mention_answer_add_post(Store *store, int64_t thread, const char *key, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool mention_answer_add_refusal(Store *store, int64_t mention, const json_t *refusal, GError **error);
/* Sets `*answer` to the mention's oldest, or to NULL. */
G_GNUC_WARN_UNUSED_RESULT
bool mention_answer_next(Store *store, int64_t mention, MentionAnswer **answer, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool mention_answer_settle(Store *store, int64_t id, GError **error);
/* Settles the mention's answers unsent, and sets `*found` if there were any. */
G_GNUC_WARN_UNUSED_RESULT bool mention_answers_drop(Store *store, int64_t mention, bool *found, GError **error);
/* The ids (int64_t) of the mentions that are owed an answer. */
GArray *mentions_owed(Store *store, GError **error);

/* What people have said in the thread, other than on the forge. */
GStrv mentions_said_elsewhere(Store *store, int64_t thread, GError **error);

/* The thread that opened that pull request, or 0. */
G_GNUC_WARN_UNUSED_RESULT
bool mentions_thread_of_pull(Store *store, MentionPlace place, int64_t *thread, GError **error);

/* Whether the thread has been given anything of another repository, or of an MCP server. */
G_GNUC_WARN_UNUSED_RESULT
bool mentions_thread_knows_more(Store *store, int64_t thread, const char *mirror, bool *knows, GError **error);
