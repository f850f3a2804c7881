/* The sessions that are open, one for each server. They are closed in the background: when idle, ended or replaced. */
#pragma once
#include "bot/mcp/session.h"

typedef struct McpConnections McpConnections;

McpConnections *mcp_connections_new(Store *store, Workspaces *workspaces, McpLogins *logins);
/* Closes them all. None may be in use. */
void mcp_connections_free(McpConnections *connections);

/* A session that stays open at least until it is released. */
typedef struct McpConnection McpConnection;
McpConnection *mcp_connection_acquire(McpConnections *connections, const McpServer *server, Wait wait, GError **error);
McpSession *mcp_connection_session(const McpConnection *connection);
void mcp_connection_release(McpConnection *connection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(McpConnection, mcp_connection_release)

/* No new request uses the session of such a server, and it is closed when the running ones have ended. */
void mcp_connections_retire(McpConnections *connections, McpServerTest is_unwanted, void *data);
