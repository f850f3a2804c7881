/* The table `messages`: what people have said to Thimble, and its own notes for the model. */
#pragma once
#include "bot/store/store.h"

/* Words go to the model, a command is a turn of one tool call, and an instant command is answered outside any turn. */
typedef enum { MESSAGE_WORDS, MESSAGE_COMMAND, MESSAGE_INSTANT, MESSAGE_NOTE } MessageKind;

/* A message is assigned once it needs no turn of its own but the model has not seen it. */
typedef enum { MESSAGE_WAITING, MESSAGE_ASSIGNED, MESSAGE_READ } MessageState;

typedef struct {
    int64_t id, thread;
    char *key; /* unique in the thread */
    MessageKind kind;
    MessageState state;
    int64_t turn;                /* that took it, or 0 */
    char *person, *name, *email; /* each may be NULL; a note has none */
    char *text;
    json_t *files, *context; /* as in Incoming; each may be NULL */
    json_t *links;           /* likewise */
    int64_t sent_us;         /* 0 if its surface does not say */
} Message;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Message, row_free)

/* For the statements of this folder. The first test is there so that SQLite uses the index messages_unread. */
#define MESSAGE_IS_WAITING "state != 'read' AND state = 'waiting'"
#define MESSAGE_AWAITS_TURN MESSAGE_IS_WAITING " AND kind != 'instant'"
/* For a row that both arrived and was sent before the message whose id is ?2. */
#define MESSAGE_PRECEDES \
    "messages.id < ?2 AND NOT ifnull(messages.sent_us > (SELECT sent_us FROM messages AS later WHERE later.id = ?2), " \
    "0)"

/* Stores the fields as a waiting message, and returns it. Call it in a transaction. */
Message *message_add(Store *store, const Message *fields, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool message_add_note(Store *store, int64_t thread, const char *text, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool message_add_note_with_files(Store *store, int64_t thread, const char *text, const json_t *files, GError **error);

/* Each sets `*message`, to NULL if there is none. */
G_GNUC_WARN_UNUSED_RESULT
bool message_find(Store *store, int64_t thread, const char *key, Message **message, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool message_find_at(Store *store, const char *surface, const char *address, const char *key, Message **message,
                     GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool message_latest_from(Store *store, int64_t thread, const char *person, Message **message, GError **error);
/* The one that started the turn. */
G_GNUC_WARN_UNUSED_RESULT
bool message_of_turn(Store *store, int64_t turn, Message **message, GError **error);
/* The note that tells the model of that direct command. */
G_GNUC_WARN_UNUSED_RESULT
bool message_note_of_command(Store *store, int64_t turn, Message **message, GError **error);

/* Stores its kind, state, text, files, context and links. */
G_GNUC_WARN_UNUSED_RESULT bool message_replace(Store *store, const Message *message, GError **error);

/* Arrays of Message, oldest first. */
/* The one with that key, and those that came with context or files. */
GPtrArray *messages_that_may_hold(Store *store, int64_t thread, const char *key, GError **error);
GPtrArray *messages_unanswered_instants(Store *store, GError **error);
GPtrArray *messages_sent_after(Store *store, int64_t thread, int64_t sent_us, GError **error);
/* What the model has not seen: first what is only background to that turn, then its own and the waiting ones. */
GPtrArray *messages_unread(Store *store, int64_t thread, int64_t turn, GError **error);

/* One array of the addresses that members have typed in the thread, whether or not to Thimble. */
json_t *messages_links(Store *store, int64_t thread, GError **error);

/* One array of the descriptions of all files that were sent in the thread, oldest first. */
json_t *messages_files(Store *store, int64_t thread, GError **error);

G_GNUC_WARN_UNUSED_RESULT
bool messages_count_awaiting_turn(Store *store, int64_t thread, int64_t *count, GError **error);

/* `turn` is the one that read it, or 0. */
G_GNUC_WARN_UNUSED_RESULT
bool message_mark_read(Store *store, int64_t id, int64_t turn, GError **error);

/* Gives up the messages that await a turn and precede that one. The model still sees their words later. The
 * count includes those of an earlier call for the same message, so that a restart in between hides none. */
G_GNUC_WARN_UNUSED_RESULT
bool messages_drop_before(Store *store, int64_t thread, int64_t message, int64_t *count, GError **error);
/* The same for every waiting message of every thread. */
G_GNUC_WARN_UNUSED_RESULT
bool messages_drop_all(Store *store, GError **error);

typedef struct {
    char *person, *name;
} Writer;

/* An array of Writer: each person who sent a message, or whose remark came with one as context. */
GPtrArray *messages_writers(Store *store, int64_t thread, GError **error);
