/* The client of MCP servers, which docs/reference/mcp-client.md describes. It connects on demand, and keeps each
 * server's session or process between calls. Any thread may use it, and calls to one server run side by side.
 *
 * All that it returns is valid UTF-8, with the server's credentials and every known token masked. It fails with:
 *   ERROR_NOT_SIGNED_IN     the server wants a credential or a wider one, and signing in could give it
 *   ERROR_BAD_CREDENTIALS   the server refused its bearer token
 *   ERROR_INVALID           the server refused the request, as for an unknown tool
 *   ERROR_UNAVAILABLE       it cannot be reached, has ended, or answered nonsense
 *   ERROR_TIMED_OUT, ERROR_TOO_LARGE, ERROR_RATE_LIMITED, or why a sandbox cannot start */
#pragma once
#include "bot/mcp/result.h"
#include "bot/mcp/server.h"
#include "bot/mcp/tool.h"
#include "bot/workspaces/workspaces.h"

typedef struct McpClient McpClient;

/* Has no thread, connection or timer until it is used. */
McpClient *mcp_client_new(Store *store, Workspaces *workspaces);
/* Deletes the sandboxes that a crash left. Call it before any server is used. */
G_GNUC_WARN_UNUSED_RESULT bool mcp_client_start(McpClient *client, GError **error);
/* Ends every session and sandbox. No call may be running. */
void mcp_client_free(McpClient *client);

/* For signing in, with bot/mcp/sign_in.h. */
typedef struct McpLogins McpLogins;
McpLogins *mcp_client_logins(McpClient *client);

/* Asks the server now, through all of its pages. */
McpTools *mcp_list_tools(McpClient *client, const McpServer *server, Wait wait, GError **error);

/* Uses the tool's `name`, `input_schema` and `read_only`. A tool's own failure is a result. A call that is not
 * read-only is never sent twice: if it fails after it may have arrived, the error's next step says that its effect is
 * unknown. */
McpResult *mcp_call_tool(McpClient *client, const McpServer *server, const McpTool *tool, const json_t *arguments,
                         Wait wait, GError **error);

/* Ends the session or the sandbox of each server that `is_unwanted`, once its running calls have ended. That must not
 * block, or call the client. */
void mcp_close_unwanted(McpClient *client, McpServerTest is_unwanted, void *data);

/* For a server that is removed: ends its session or its sandbox, and deletes its sign-in. */
G_GNUC_WARN_UNUSED_RESULT bool mcp_forget(McpClient *client, const char *name, GError **error);
