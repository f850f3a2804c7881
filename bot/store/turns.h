/* The tables `turns` and `steps`. A turn is the work that one message starts; a step is one tool call in it. */
#pragma once
#include "bot/store/store.h"

typedef enum { TURN_OPEN, TURN_DONE, TURN_FAILED, TURN_STOPPED } TurnOutcome;

/* "done", "failed" or "stopped"; NULL for TURN_OPEN. */
const char *turn_outcome_name(TurnOutcome outcome);

typedef struct {
    int64_t id, thread, message;
    json_t *plan; /* see Progress; may be NULL */
    json_t *stop; /* why it must end, as error_to_json; may be NULL */
    TurnOutcome outcome;
    int64_t started_ms, ended_ms;
    int64_t stalled_starts; /* how many times in a row it has been started without finishing a step */
} TurnRow;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TurnRow, row_free)

/* Each sets `*turn`, to NULL if there is none. */
G_GNUC_WARN_UNUSED_RESULT
bool turn_get(Store *store, int64_t id, TurnRow **turn, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool turn_find_open(Store *store, int64_t thread, TurnRow **turn, GError **error);
/* Opens a turn for the thread's oldest message that awaits one. That is its first start. */
G_GNUC_WARN_UNUSED_RESULT
bool turn_open_next(Store *store, int64_t thread, TurnRow **turn, GError **error);

G_GNUC_WARN_UNUSED_RESULT
bool turn_has_earlier(Store *store, int64_t thread, int64_t id, bool *has_earlier, GError **error);

/* When the thread's last finished turn ended, or 0. */
G_GNUC_WARN_UNUSED_RESULT
bool turn_last_ended_ms(Store *store, int64_t thread, int64_t *ended_ms, GError **error);

/* Whose work runs in the thread: the requester of its open turn; between turns, those of all its turns. */
GStrv turn_people_at_work(Store *store, int64_t thread, GError **error);

/* Whether any open turn has from `least` to `most` stalled starts. */
G_GNUC_WARN_UNUSED_RESULT
bool turns_any_stalled(Store *store, int64_t least, int64_t most, bool *any, GError **error);

G_GNUC_WARN_UNUSED_RESULT
bool turn_set_plan(Store *store, int64_t id, const json_t *plan, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool turn_set_stalled_starts(Store *store, int64_t id, int64_t count, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool turn_close(Store *store, int64_t id, TurnOutcome outcome, GError **error);

/* Records why the thread's open turn must end, and sets `*found` if there is one. Unless `before_message` is 0, only a
 * turn whose own message precedes that one counts. */
G_GNUC_WARN_UNUSED_RESULT
bool turn_request_stop(Store *store, int64_t thread, int64_t before_message, const json_t *why, bool *found,
                       GError **error);

/* For a restored store: drops all waiting messages, and leaves each thread that had work one open turn that must end
 * for that reason. Returns the ids (int64_t) of those threads. */
GArray *turns_stop_all(Store *store, const json_t *why, GError **error);

/* Whether the turn has pushed or tried to, or has edited files or run commands in a thread that has a checkout. */
G_GNUC_WARN_UNUSED_RESULT
bool turn_worked_on_repo(Store *store, int64_t id, bool *worked, GError **error);

/* For the statements of this folder. A turn that waits for receipts posts each of its answers under a longer key. */
#define LAST_ANSWER(thread, turn) \
    "(SELECT text FROM posts WHERE posts.thread = " thread " AND posts.key BETWEEN 'turn-' || " turn \
    " || '-answer' AND 'turn-' || " turn " || '-answer.' ORDER BY posts.id DESC LIMIT 1)"

/* What has come of a message. */
typedef struct {
    int64_t thread;
    /* Its turn's. A message that was dropped is TURN_STOPPED, and an instant one is open while a turn is stopping. */
    TurnOutcome outcome;
    char *answer;       /* its turn's; may be NULL */
    char *refusal_code; /* of its turn's first step; may be NULL */
} MessageOutcome;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MessageOutcome, row_free)

/* Sets `*outcome`, to NULL if there is no such message. */
G_GNUC_WARN_UNUSED_RESULT
bool message_outcome(Store *store, int64_t message, MessageOutcome **outcome, GError **error);

typedef struct {
    int64_t id;
    json_t *result; /* NULL for an intent, whose effect may or may not have happened */
} StepRow;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StepRow, row_free)

/* Sets `*step`, to NULL if there is none. */
G_GNUC_WARN_UNUSED_RESULT
bool step_find(Store *store, int64_t turn, const char *key, StepRow **step, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool step_add_intent(Store *store, int64_t turn, const char *key, const char *tool, const json_t *args, int64_t *id,
                     GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool step_set_result(Store *store, int64_t id, const json_t *result, GError **error);
