/* The two ways to carry a message to a server. A transport knows nothing of methods, and any thread may use it. */
#pragma once
#include <stdatomic.h>

#include "bot/mcp/logins.h"
#include "bot/mcp/message.h"
#include "bot/mcp/server.h"
#include "bot/mcp/tool.h"
#include "bot/workspaces/workspaces.h"

typedef struct {
    int64_t id; /* 0 for a message that has no reply */
    const char *method;
    const char *text;
    const char *version; /* NULL while it is being agreed */
    const McpTool *tool; /* of a call, with its arguments */
    const json_t *arguments;

    /* The transport sets these. */
    McpMessage *reply;
    bool may_have_run; /* it was sent, and the server did not turn it away */
    long status;       /* of HTTP; 0 without one */
} McpExchange;

typedef struct McpTransport McpTransport;

typedef struct {
    /* A reply that is an error is a success here. */
    bool (*send)(McpTransport *transport, McpExchange *exchange, Wait wait, GError **error);
    /* Only stdio has it: starts the server again after it has ended. Nothing else may be using the transport. */
    bool (*restart)(McpTransport *transport, Wait wait, GError **error);
    /* Only stdio has it: which hosts its sandbox has refused it since the last time, as a sentence; or NULL. */
    char *(*take_blocked)(McpTransport *transport);
    /* Ends the session or the process, and frees the transport. */
    void (*close)(McpTransport *transport, Wait wait);
} McpTransportType;

struct McpTransport {
    const McpTransportType *type;
    const McpServer *server; /* outlives the transport */
    atomic_bool has_ended;   /* the server has ended or forgotten us, so new requests need a new transport */
};

McpTransport *mcp_http_open(const McpServer *server, McpLogins *logins);
McpTransport *mcp_stdio_open(const McpServer *server, Store *store, Workspaces *workspaces, Wait wait, GError **error);
/* Ends a stdio server's sandbox and deletes it. A failure is logged, and the next start of the service tries again. */
void mcp_stdio_delete(Workspaces *workspaces, const WorkspaceRef *sandbox, Cancel *cancel);

static inline bool mcp_is_stateless(const char *version)
{
    return g_strcmp0(version, MCP_STATELESS_VERSION) == 0;
}

static inline bool mcp_is_repeatable(const McpExchange *exchange)
{
    return !exchange->tool || exchange->tool->read_only;
}
