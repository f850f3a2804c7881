/* What Thimble says. A post is stored first, under a key that makes saying it twice harmless, and its surface
 * delivers it afterwards, in order within the thread. */
#pragma once
#include "base/wait.h"
#include "bot/conversation/thread.h"
#include "bot/store/posts.h"

/* What the thread's turn is doing. Strings are plain text. */
typedef struct {
    int64_t turn;
    int64_t started_ms;
    const char *step;    /* "Thinking", "Running code", "Waiting for a workspace: 2nd in line" */
    const char *detail;  /* one line, such as the command; may be NULL */
    const json_t *plan;  /* [{"title", "status": "pending", "in_progress" or "complete"}]; may be NULL */
    const char *outcome; /* NULL while it runs; at the end "done", "failed" or "stopped" */
} Progress;

/* A place where people talk to Thimble. Neither call may block or use the store: a transaction may be open. */
typedef struct {
    const char *name;
    void (*posted)(void *data, int64_t thread);
    void (*progress)(void *data, const Thread *thread, const Progress *progress);
    void *data;
} Surface;

typedef struct Conversations Conversations;

Conversations *conversations_new(Store *store);
void conversations_free(Conversations *conversations);

/* The surface is borrowed until it is detached; no call to it is running once detach returns. */
void surface_attach(Conversations *conversations, const Surface *surface);
void surface_detach(Conversations *conversations, const Surface *surface);
void surface_progress(Conversations *conversations, const Thread *thread, const Progress *progress);

/* {"turn", "started_ms", "step", "detail", "plan"} of the thread's running turn, or JSON null. */
json_t *conversation_progress(Conversations *conversations, int64_t thread);

/* For readers that follow the store: `conversations_await` returns once the count has moved on from `seen`. */
uint64_t conversations_changes(Conversations *conversations);
void conversations_changed(Conversations *conversations);
bool conversations_await(Conversations *conversations, uint64_t seen, Wait wait);

/* Registers, during start-up, a function to call at each such change. It may not block. `thread` is 0 unless the change
 * is a new post or the end of a turn. */
void conversations_watch(Conversations *conversations, void (*changed)(void *data, int64_t thread), void *data);

/* Secrets in the text are masked. */
bool post_add(Conversations *conversations, const Thread *thread, const Post *post, GError **error);

/* Anyone's words as a Markdown code span on one line, so that they cannot be a link or a mention. */
char *post_format_code(const char *words, size_t limit);

/* The code, the reason and the next step, as Markdown. */
char *post_format_refusal(const GError *refusal);

/* Posts the code, the reason and the next step. */
bool post_refusal(Conversations *conversations, const Thread *thread, const char *key, const GError *refusal,
                  GError **error);
