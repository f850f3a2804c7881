#include "base/error.h"
#include "bot/mcp/transport.h"

McpTransport *mcp_stdio_open(const McpServer *server G_GNUC_UNUSED, Store *store G_GNUC_UNUSED,
                             Workspaces *workspaces G_GNUC_UNUSED, Wait wait G_GNUC_UNUSED, GError **error)
{
    return or_null(fail(error, ERROR_NOT_CONFIGURED, "servers that are commands cannot be started yet"));
}
