/* Takes messages from the surfaces and runs their turns, one at a time in each thread. */
#pragma once
#include "bot/conversation/turn.h"
#include "bot/repos/spares/spares.h"
#include "bot/tools/tool.h"

typedef struct Agent Agent;

/* The agent may use what its tools may, and these. All are borrowed. */
typedef struct {
    Tools *tools;
    Connections *connections;
    Spares *spares;
    Receipts *receipts;
    const char *page_url;
} AgentParts;

Agent *agent_new(const AgentParts *parts);
/* No turn runs before one of these. The second also takes up the turns and messages that the last run left. */
bool agent_start(Agent *agent, GError **error);
bool agent_resume(Agent *agent, GError **error);

/* Begins no more turns; the running ones go on. Returns when that was first asked, as now_ms. */
int64_t agent_drain(Agent *agent);
bool agent_is_draining(Agent *agent);

/* How many threads agent_is_busy would say yes for. */
unsigned agent_count_busy(Agent *agent);

/* Suspends the running turns and waits for them. Messages are still stored afterwards, for the next start. */
void agent_suspend(Agent *agent);
void agent_close(Agent *agent);

enum { MESSAGE_MAX_BYTES = 256 << 10, MESSAGE_MAX_FILES = 20 };

typedef struct {
    const char *surface, *address;
    const char *channel, *link; /* optional; kept from the thread's first message */
    const char *agent;          /* optional; for a new thread, instead of the channel's */
    const Scope *scope;         /* optional; for a new thread */
    const char *opening;        /* optional; a new thread's first post, as at a thread_opening_address */
    const char *key;            /* unique in the thread; a repeat is accepted and does nothing */
    /* When it was sent, by the surface's clock; optional. Messages can arrive out of order, and `stop` ends only what
     * was sent before it. */
    int64_t sent_us;
    Principal from;      /* whose authority its turn has */
    const char *text;    /* as the person typed it: no mention of the bot, no markup of the surface */
    const json_t *files; /* an array of descriptions from files_add; optional */
    /* Only for a member's own words: the addresses in them, which the model may then read. An entry of `context` has
     * "links" likewise. */
    const json_t *links;
    const json_t *context; /* [{"author"?, "text"}]: what was said since Thimble was last addressed; optional */
} Incoming;

/* Once this returns true the message is stored and will be answered, refusals included. It does not wait for a turn.
 * The surface has already decided that this person may talk to Thimble at all.
 * These are for the surface to pass on: ERROR_TOO_LARGE, ERROR_LIMIT_REACHED for a thread with too many waiting, and
 * ERROR_STOPPED for a message that a `stop` has overtaken. */
bool agent_submit(Agent *agent, const Incoming *incoming, GError **error);

/* Finds or makes the thread that agent_submit would, with its opening post, and stores no message. The text is only
 * its title. */
Thread *agent_open_thread(Agent *agent, const Incoming *incoming, GError **error);

/* For a surface that stores a message before it submits it: the text with its secrets masked. If it turns out to be a
 * direct command, it still runs with its tokens. */
char *agent_mask_message(Agent *agent, const char *address, const char *key, const char *text);

/* Whether the text is answered at once, outside any turn: stop, status, help and the buttons' commands. Such a
 * message needs no context or files, and should not queue behind others. */
bool agent_is_instant(const char *text);

/* Whether the text is one of those, or a direct command that exists. */
bool agent_is_command(const char *text);

typedef enum { WITHDRAWN_NOTHING, WITHDRAWN_MESSAGE, WITHDRAWN_TURN } Withdrawn;

/* Drops the message with that key if it still waits, or stops its turn, which then posts the reason. Call it in a
 * transaction. */
G_GNUC_WARN_UNUSED_RESULT
bool agent_withdraw(Agent *agent, int64_t thread, const char *key, const GError *reason, Withdrawn *withdrawn,
                    GError **error);

/* Whether a turn is running or a message is waiting. */
bool agent_is_busy(Agent *agent, int64_t thread);
