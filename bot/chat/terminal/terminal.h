/* The terminal and the admin page's playground. Nothing is delivered to these: their reader follows the store. */
#pragma once
#include "bot/chat/chat.h"

typedef struct {
    const char *surface; /* "terminal" or "playground" */
    const char *thread;  /* its name; NULL begins a thread with a made-up one */
    const char *agent;   /* optional */
    const char *key;     /* optional: the same when the message is sent again, which then does nothing more */
    Principal from;
    const char *text;
    const json_t *files; /* [{"id", "name"}] of stored files; optional */
} TerminalMessage;

/* {"thread", "name", "message", "after": the id that the answer's posts will follow} */
json_t *terminal_send(Chat *chat, const TerminalMessage *message, GError **error);

/* Says `stop` in a thread of any surface. */
bool terminal_stop(Chat *chat, const Thread *thread, Principal from, GError **error);

/* What the reader has seen. */
typedef struct {
    int64_t thread, message, after;
    const json_t *progress; /* NULL if it does not show progress */
} TerminalCursor;

/* Returns {"posts", "progress", "outcome"} once there is a post after `after`, other progress, or an outcome for
 * `message`; or once the wait ends. */
json_t *terminal_follow(Chat *chat, const TerminalCursor *seen, Wait wait, GError **error);
