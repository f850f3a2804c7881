#include "bot/mcp/connections.h"

#include "base/error.h"
#include "base/json.h"
#include "base/keyed_lock.h"
#include "base/lock.h"
#include "base/work_queue.h"

enum { IDLE_S = 15 * 60, CLOSING_S = 10, SHUTDOWN_S = 2 };

struct McpConnection {
    McpConnections *owner;
    int64_t id;
    json_t *description; /* holds what `server` borrows */
    McpServer server;
    McpSession *session;
    /* Under the owner's lock. */
    unsigned users;
    bool is_retired;
    int64_t released_us;
};

struct McpConnections {
    Store *store;
    Workspaces *workspaces;
    McpLogins *logins;
    KeyedLock *connecting; /* by name */
    WorkQueue *tidying;    /* by id; started with the first connection */
    pthread_mutex_t lock;
    GPtrArray *all;
    int64_t last_id;
};

static json_t *describe(const McpServer *server)
{
    return json_pack("{so so so so so sO? sO? sO?}", "name", json_text(server->name), "url", json_text(server->url),
                     "token", json_text(server->token), "command", json_text(server->command), "agent",
                     json_text(server->agent), "hosts", server->hosts, "variables", server->variables, "files",
                     server->files);
}

static const json_t *optional(const json_t *description, const char *key)
{
    const json_t *value = json_object_get(description, key);
    return json_is_null(value) ? NULL : value;
}

static McpServer server_of(const json_t *description)
{
    return (McpServer){.name = json_get_text(description, "name", NULL),
                       .url = json_get_text(description, "url", NULL),
                       .token = json_get_text(description, "token", NULL),
                       .command = json_get_text(description, "command", NULL),
                       .agent = json_get_text(description, "agent", NULL),
                       .hosts = optional(description, "hosts"),
                       .variables = optional(description, "variables"),
                       .files = optional(description, "files")};
}

static void connection_close(McpConnection *connection, Wait wait)
{
    if (connection->session)
        mcp_session_close(connection->session, wait);
    json_decref(connection->description);
    g_free(connection);
}

static McpConnection *find_by_id(McpConnections *connections, int64_t id)
{
    HOLD(&connections->lock);
    for (guint i = 0; i < connections->all->len; i++)
        if (((McpConnection *)connections->all->pdata[i])->id == id)
            return connections->all->pdata[i];
    return NULL;
}

/* Returns WORK_DONE while it is in use, the seconds that it may yet be idle, or 0 once it is out of the list. */
static double remove_if_due(McpConnection *connection)
{
    HOLD(&connection->owner->lock);
    if (connection->users > 0)
        return WORK_DONE;
    double left_s = IDLE_S - (double)(g_get_monotonic_time() - connection->released_us) / G_USEC_PER_SEC;
    if (left_s > 0 && !connection->is_retired && !mcp_session_has_ended(connection->session))
        return left_s;
    g_ptr_array_remove(connection->owner->all, connection);
    return 0;
}

/* Only this frees a connection, and it never runs twice at once for one. */
static double tidy(void *data, const WorkItem *item)
{
    McpConnection *connection = find_by_id(data, work_item_id(item));
    if (!connection)
        return WORK_DONE;
    if (connection->session)
        mcp_session_send_cancels(connection->session, wait_seconds(CLOSING_S, item->cancel));
    double again_s = remove_if_due(connection);
    if (again_s != 0)
        return again_s;
    connection_close(connection, wait_seconds(CLOSING_S, item->cancel));
    return WORK_DONE;
}

McpConnections *mcp_connections_new(Store *store, Workspaces *workspaces, McpLogins *logins)
{
    McpConnections *connections = g_new(McpConnections, 1);
    *connections = (McpConnections){.store = store,
                                    .workspaces = workspaces,
                                    .logins = logins,
                                    .connecting = keyed_lock_new(),
                                    .tidying = work_queue_new(&(WorkQueueOptions){.work = tidy, .data = connections}),
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .all = g_ptr_array_new()};
    return connections;
}

void mcp_connections_free(McpConnections *connections)
{
    work_queue_free(connections->tidying);
    Wait wait = wait_seconds(SHUTDOWN_S, NULL);
    for (guint i = 0; i < connections->all->len; i++)
        connection_close(connections->all->pdata[i], wait);
    g_ptr_array_unref(connections->all);
    keyed_lock_free(connections->connecting);
    g_free(connections);
}

static void retire(McpConnection *connection)
{
    connection->is_retired = true;
    work_queue_add(connection->owner->tidying, WORK_KEY(connection->id));
}

/* Retires the server's connection unless it fits the description and has not ended. */
static McpConnection *use_or_retire(McpConnections *connections, const char *name, const json_t *description)
{
    HOLD(&connections->lock);
    for (guint i = 0; i < connections->all->len; i++) {
        McpConnection *connection = connections->all->pdata[i];
        if (connection->is_retired || !g_str_equal(connection->server.name, name))
            continue;
        if (json_equal(connection->description, description) && !mcp_session_has_ended(connection->session)) {
            connection->users++;
            return connection;
        }
        retire(connection);
    }
    return NULL;
}

static bool connect_to_server(McpConnection *connection, Wait wait, GError **error)
{
    McpConnections *owner = connection->owner;
    const McpServer *server = &connection->server;
    McpTransport *transport = server->url ? mcp_http_open(server, owner->logins)
                                          : mcp_stdio_open(server, owner->store, owner->workspaces, wait, error);
    connection->session = transport ? mcp_session_new_take(transport) : NULL;
    return transport && mcp_session_begin(connection->session, wait, error);
}

static void add(McpConnections *connections, McpConnection *connection)
{
    HOLD(&connections->lock);
    connection->id = ++connections->last_id;
    g_ptr_array_add(connections->all, connection);
}

McpConnection *mcp_connection_acquire(McpConnections *connections, const McpServer *server, Wait wait, GError **error)
{
    g_autoptr(HeldKey) held = keyed_lock_acquire(connections->connecting, server->name, wait, error);
    if (!held)
        return NULL;
    json_auto_t *description = describe(server);
    g_autoptr(McpConnection) connection = use_or_retire(connections, server->name, description);
    if (connection || !work_queue_start(connections->tidying, error))
        return g_steal_pointer(&connection);
    json_t *own = json_deep_copy(description);
    connection = g_new(McpConnection, 1);
    *connection = (McpConnection){.owner = connections, .description = own, .server = server_of(own), .users = 1};
    bool connected = connect_to_server(connection, wait, error);
    connection->is_retired = !connected;
    add(connections, connection);
    return connected ? g_steal_pointer(&connection) : NULL;
}

McpSession *mcp_connection_session(const McpConnection *connection)
{
    return connection->session;
}

void mcp_connection_release(McpConnection *connection)
{
    HOLD(&connection->owner->lock);
    connection->users--;
    connection->released_us = g_get_monotonic_time();
    bool is_due = connection->is_retired || mcp_session_has_ended(connection->session) ||
                  mcp_session_owes_cancels(connection->session);
    work_queue_add_after(connection->owner->tidying, WORK_KEY(connection->id), is_due ? 0 : IDLE_S);
}

void mcp_connections_retire(McpConnections *connections, McpServerTest is_unwanted, void *data)
{
    HOLD(&connections->lock);
    for (guint i = 0; i < connections->all->len; i++)
        if (is_unwanted(data, &((McpConnection *)connections->all->pdata[i])->server))
            retire(connections->all->pdata[i]);
}
