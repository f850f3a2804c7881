#include "bot/mcp/client.h"

#include "base/error.h"
#include "base/json.h"
#include "base/work_queue.h"
#include "bot/mcp/connections.h"
#include "bot/mcp/masking.h"

enum { MAX_PAGES = 200, MAX_LIST_WEIGHT = 64 << 20 };

struct McpClient {
    Store *store;
    Workspaces *workspaces;
    WorkQueue *leftovers; /* by id: sandboxes from before a crash */
    McpLogins *logins;
    McpConnections *connections;
};

static double delete_leftover(void *data, const WorkItem *item)
{
    McpClient *client = data;
    g_autoptr(WorkspaceRef) sandbox = workspace_ref_get(client->store, work_item_id(item), NULL);
    if (sandbox)
        mcp_stdio_delete(client->workspaces, sandbox, item->cancel);
    return WORK_DONE;
}

McpClient *mcp_client_new(Store *store, Workspaces *workspaces)
{
    McpClient *client = g_new(McpClient, 1);
    *client = (McpClient){.store = store,
                          .workspaces = workspaces,
                          .leftovers = work_queue_new(&(WorkQueueOptions){delete_leftover, client, .max_threads = 1}),
                          .logins = mcp_logins_new(store)};
    client->connections = mcp_connections_new(store, workspaces, client->logins);
    return client;
}

bool mcp_client_start(McpClient *client, GError **error)
{
    g_autoptr(GArray) ids = workspace_refs_owned_by(client->store, OWNER_MCP, error);
    for (guint i = 0; ids && i < ids->len; i++)
        work_queue_add(client->leftovers, WORK_KEY(g_array_index(ids, int64_t, i)));
    return ids && work_queue_start(client->leftovers, error);
}

void mcp_client_free(McpClient *client)
{
    work_queue_free(client->leftovers);
    mcp_connections_free(client->connections);
    mcp_logins_free(client->logins);
    g_free(client);
}

McpLogins *mcp_client_logins(McpClient *client)
{
    return client->logins;
}

/* A server sees only that a connection failed. */
static json_t *explain_failure(McpSession *session, json_t *result)
{
    g_autofree char *blocked = json_get_bool(result, "isError", false) ? mcp_session_take_blocked(session) : NULL;
    if (blocked)
        json_array_append_new(json_object_get(result, "content"),
                              json_pack("{ss ss}", "type", "text", "text", blocked));
    return result;
}

/* A request gets a second try if its session had ended before it ran, or if it only reads and its answer was lost. */
static json_t *send_request(McpClient *client, const McpServer *server, McpRequest *request, Wait wait, GError **error)
{
    for (bool is_last = false;; is_last = true) {
        g_autoptr(McpConnection) connection = mcp_connection_acquire(client->connections, server, wait, error);
        if (!connection)
            return NULL;
        McpSession *session = mcp_connection_session(connection);
        g_autoptr(GError) cause = NULL;
        json_t *result = mcp_session_request(session, request, wait, &cause);
        if (result)
            return explain_failure(session, result);
        bool only_reads = !request->tool || request->tool->read_only;
        bool may_repeat = request->may_have_run ? only_reads && !request->was_answered : mcp_session_has_ended(session);
        if (is_last || !may_repeat || !error_is(cause, ERROR_UNAVAILABLE))
            return or_null(fail_take(error, &cause));
    }
}

static bool blame(const McpServer *server, Wait wait, GError **error)
{
    return !cancel_is_triggered(wait.cancel) && fail_prefix(error, "the MCP server %s", server->name);
}

static bool list_pages(McpClient *client, const McpServer *server, McpTools *list, Wait wait, GError **error)
{
    json_auto_t *params = json_object();
    size_t weight = 0;
    for (int pages = 0; pages < MAX_PAGES && weight <= MAX_LIST_WEIGHT; pages++) {
        McpRequest request = {.method = "tools/list", .params = params};
        json_auto_t *page = send_request(client, server, &request, wait, error);
        const char *cursor = NULL;
        mcp_mask_page(server, page);
        if (!page || !mcp_tools_add_page(list, page, &cursor, error))
            return false;
        if (!cursor)
            return true;
        json_object_set_new(params, "cursor", json_string(cursor));
        weight += json_weight(page);
    }
    return fail(error, ERROR_TOO_LARGE, "its list of tools does not end" MCP_NONSENSE_STEP);
}

McpTools *mcp_list_tools(McpClient *client, const McpServer *server, Wait wait, GError **error)
{
    g_autoptr(McpTools) list = mcp_tools_new();
    return list_pages(client, server, list, wait, error) ? g_steal_pointer(&list) : or_null(blame(server, wait, error));
}

McpResult *mcp_call_tool(McpClient *client, const McpServer *server, const McpTool *tool, const json_t *arguments,
                         Wait wait, GError **error)
{
    json_auto_t *params = json_pack("{ss so}", "name", tool->name, "arguments",
                                    arguments ? json_incref((json_t *)arguments) : json_object());
    McpRequest request = {.method = "tools/call", .params = params, .tool = tool};
    json_auto_t *given = send_request(client, server, &request, wait, error);
    McpResult *result = given ? mcp_result_parse(given, error) : NULL;
    if (result) {
        g_autofree char *masked = mcp_mask(server, result->text->str);
        g_string_assign(result->text, masked);
        return result;
    }
    blame(server, wait, error);
    if (error && error_is(*error, ERROR_TOO_LARGE))
        fail_next_step(error, "Ask the server for less.");
    /* A server may also fail halfway, and say so. Only a refusal of the request itself means that nothing ran. */
    if (request.may_have_run && !tool->read_only && !(error && error_is(*error, ERROR_INVALID)))
        fail_next_step(error, "The call may have taken effect, and was not sent again. Check before you repeat it.");
    return NULL;
}

void mcp_close_unwanted(McpClient *client, McpServerTest is_unwanted, void *data)
{
    mcp_connections_retire(client->connections, is_unwanted, data);
}

static bool is_named(void *name, const McpServer *server)
{
    return g_str_equal(server->name, name);
}

bool mcp_forget(McpClient *client, const char *name, GError **error)
{
    mcp_close_unwanted(client, is_named, (void *)name);
    return mcp_login_forget(client->logins, name, error);
}
