/* A server that is a command, in a sandbox of its own. There is no thread for it: of those who wait for a reply, one
 * reads for all. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/mask.h"
#include "bot/mcp/lines.h"
#include "bot/mcp/masking.h"
#include "bot/mcp/transport.h"
#include "bot/workspaces/guest.h"
#include "workspace/protocol/layout.h"

enum { DELETE_S = 60, SEND_S = 30, MAX_BLOCKED = 5 };

typedef struct {
    McpTransport base;
    Workspaces *workspaces;
    WorkspaceRef *sandbox;
    bool is_remote;
    KeyedLock *sending;
    McpLines lines; /* the reader's own */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    GPtrArray *waiting; /* of McpExchange, borrowed */
    bool has_reader, saw_noise;
    GError *end; /* why no more replies can come */
} Stdio;

static char *take_blocked(McpTransport *transport)
{
    Stdio *stdio = (Stdio *)transport;
    g_autoptr(GPtrArray) blocked = workspace_take_blocked(stdio->workspaces, stdio->sandbox);
    g_autoptr(GString) hosts = g_string_new(NULL);
    for (guint i = 0; i < MIN(blocked->len, MAX_BLOCKED); i++) {
        g_autofree char *target = blocked_host_target(blocked->pdata[i]);
        g_string_append_printf(hosts, "%s%s", i ? ", " : "", target);
    }
    g_autofree char *shown = mcp_quote(transport->server, hosts->str);
    return blocked->len
               ? g_strdup_printf("Its sandbox refused it %s. An admin can add the server again with `--host`.", shown)
               : NULL;
}

static bool fail_exited(Stdio *stdio, const json_t *report, GError **error)
{
    g_autofree char *words = mcp_quote(stdio->base.server, json_get_text(report, "output", ""));
    g_autofree char *blocked = take_blocked(&stdio->base);
    int64_t status = json_get_int(report, "status", -1);
    g_autofree char *how =
        status < 0 ? g_strdup("closed its input or output") : g_strdup_printf("exited with status %" PRId64, status);
    return fail(error, ERROR_UNAVAILABLE, "it %s%s%s" NEXT_STEP "%s", how, *words ? ": " : "", words,
                blocked
                    ?: "An admin can check its command. It sees the sandbox's programs, the files of `--file` and "
                       "the folders of `thimble sandbox install --bind`, but no other file of this machine.");
}

/* Fails if the server has exited, too. */
static bool call_guest(Stdio *stdio, const char *op, json_t *args, GBytes *bytes, GBytes **reply_bytes, Wait wait,
                       GError **error)
{
    json_auto_t *asked = args ? json_copy(args) : json_object();
    json_object_set_new(asked, "works_in_job", json_true());
    g_autoptr(GError) cause = NULL;
    json_auto_t *reply = workspace_call(stdio->workspaces, stdio->sandbox, op, asked, bytes, reply_bytes, wait, &cause);
    if (error_is(cause, ERROR_WORKSPACE_LOST))
        return fail(error, ERROR_UNAVAILABLE, "its sandbox has ended: %s", cause->message);
    if (!reply)
        return fail_take(error, &cause);
    if (json_object_get(reply, "limit"))
        return fail_from_json(error, json_object_get(reply, "limit"));
    return !json_object_get(reply, "ended") || fail_exited(stdio, json_object_get(reply, "ended"), error);
}

/* Half a line would spoil the next, so a stop does not cut it short, and any failure ends the server. */
static bool send_line(Stdio *stdio, const char *text, Wait wait, GError **error)
{
    g_autoptr(HeldKey) held = keyed_lock_acquire(stdio->sending, "", wait, error);
    if (!held || !wait_check(wait, error))
        return false;
    g_autoptr(GBytes) line = g_bytes_new_take(g_strconcat(text, "\n", NULL), strlen(text) + 1);
    Wait whole = wait_within((Wait){.deadline_us = wait.deadline_us}, SEND_S);
    if (call_guest(stdio, "guest.stdio.send", NULL, line, NULL, whole, error))
        return true;
    stdio->base.has_ended = true;
    return false;
}

/* An error without an id can only be placed while one request is open. */
static bool hand_over(Stdio *stdio, McpMessage *reply)
{
    HOLD(&stdio->lock);
    for (guint i = 0; i < stdio->waiting->len; i++) {
        McpExchange *exchange = stdio->waiting->pdata[i];
        if (!exchange->reply && (reply->id == exchange->id || (reply->id == 0 && stdio->waiting->len == 1))) {
            exchange->reply = reply;
            stdio->lines.unclaimed = 0;
            return true;
        }
    }
    return false;
}

static void handle_take(Stdio *stdio, McpMessage *message, Wait wait)
{
    if (message->kind == MCP_REPLY && hand_over(stdio, message))
        return;
    g_autofree char *answer = message->kind == MCP_REQUEST ? mcp_format_answer(message) : NULL;
    if (answer)
        send_line(stdio, answer, wait, NULL);
    mcp_message_free(message);
}

/* A failure is the end of the server for everybody; the end of the reader's own wait is none. */
static bool read_piece(Stdio *stdio, Wait wait, GError **error)
{
    g_autoptr(GBytes) piece = NULL;
    g_autoptr(GError) cause = NULL;
    if (!call_guest(stdio, "guest.stdio.receive", NULL, NULL, &piece, wait, &cause))
        return error_is(cause, ERROR_TIMED_OUT) || cancel_is_triggered(wait.cancel) || fail_take(error, &cause);
    g_autoptr(GPtrArray) messages = g_ptr_array_new();
    size_t size = 0;
    const char *bytes = piece ? g_bytes_get_data(piece, &size) : NULL;
    bool was_read = mcp_lines_feed(&stdio->lines, bytes, size, messages, error);
    for (guint i = 0; i < messages->len; i++)
        handle_take(stdio, messages->pdata[i], wait);
    return was_read;
}

/* With the lock held, which it gives up meanwhile. */
static void read_for_all(Stdio *stdio, Wait wait)
{
    GError *end = NULL;
    stdio->has_reader = true;
    pthread_mutex_unlock(&stdio->lock);
    if (!read_piece(stdio, wait, &end))
        stdio->base.has_ended = true;
    pthread_mutex_lock(&stdio->lock);
    stdio->has_reader = false;
    stdio->saw_noise = stdio->lines.saw_noise;
    stdio->end = end;
    pthread_cond_broadcast(&stdio->changed);
}

static bool await_reply(Stdio *stdio, const McpExchange *exchange, Wait wait, GError **error)
{
    HOLD(&stdio->lock);
    while (!exchange->reply && !stdio->end && wait_check(wait, NULL)) {
        if (stdio->has_reader)
            wait_condition(&stdio->changed, &stdio->lock, wait, NULL);
        else
            read_for_all(stdio, wait);
    }
    if (exchange->reply)
        return true;
    if (stdio->end)
        return fail_take(error, &(GError *){g_error_copy(stdio->end)});
    wait_check(wait, error);
    return stdio->saw_noise && !cancel_is_triggered(wait.cancel) &&
           fail_prefix(error, "it gave no answer, and has printed lines that are not JSON-RPC");
}

static void set_waiting(Stdio *stdio, McpExchange *exchange, bool is_waiting)
{
    HOLD(&stdio->lock);
    if (is_waiting)
        g_ptr_array_add(stdio->waiting, exchange);
    else
        g_ptr_array_remove(stdio->waiting, exchange);
}

static bool send_message(McpTransport *transport, McpExchange *exchange, Wait wait, GError **error)
{
    Stdio *stdio = (Stdio *)transport;
    if (!exchange->id)
        return send_line(stdio, exchange->text, wait, error);
    g_autoptr(GError) cause = NULL;
    set_waiting(stdio, exchange, true);
    bool was_sent = send_line(stdio, exchange->text, wait, &cause);
    bool was_answered = was_sent && await_reply(stdio, exchange, wait, &cause);
    set_waiting(stdio, exchange, false);
    /* A server that had exited got nothing. But a host on another machine may be lost just after passing it on. */
    exchange->may_have_run =
        was_sent || !error_is(cause, ERROR_UNAVAILABLE) || (stdio->is_remote && stdio->base.has_ended);
    return was_answered || fail_take(error, &cause);
}

static bool start_command(McpTransport *transport, Wait wait, GError **error)
{
    Stdio *stdio = (Stdio *)transport;
    const McpServer *server = transport->server;
    mcp_lines_clear(&stdio->lines);
    g_clear_error(&stdio->end);
    transport->has_ended = false;
    json_auto_t *args =
        json_pack("{so so}", "script", json_text(server->command), "env", mask_environment(server->variables));
    return call_guest(stdio, "guest.stdio.start", args, NULL, NULL, wait, error);
}

void mcp_stdio_delete(Workspaces *workspaces, const WorkspaceRef *sandbox, Cancel *cancel)
{
    g_autoptr(GError) error = NULL;
    if (!workspace_delete(workspaces, sandbox, wait_seconds(DELETE_S, cancel), &error))
        log_warn("deleting the sandbox of an MCP server: %s", error->message);
    workspace_set_own_hosts(workspaces, sandbox, NULL);
}

static void close_server(McpTransport *transport, Wait wait)
{
    Stdio *stdio = (Stdio *)transport;
    call_guest(stdio, "guest.stdio.stop", NULL, NULL, NULL, wait, NULL);
    mcp_stdio_delete(stdio->workspaces, stdio->sandbox, NULL);
    mcp_lines_clear(&stdio->lines);
    g_clear_error(&stdio->end);
    g_ptr_array_unref(stdio->waiting);
    keyed_lock_free(stdio->sending);
    g_free(stdio->sandbox);
    g_free(stdio);
}

static bool prepare_sandbox(Stdio *stdio, Wait wait, GError **error)
{
    const McpServer *server = stdio->base.server;
    Context context = context_for_workspace(stdio->sandbox, wait);
    workspace_set_own_hosts(stdio->workspaces, stdio->sandbox, server->hosts);
    if (!workspace_wake(stdio->workspaces, &context, (WorkspaceSeed){0}, NULL, error))
        return false;
    stdio->is_remote = workspace_is_remote(stdio->workspaces, stdio->sandbox);
    const char *name;
    json_t *text;
    json_object_foreach ((json_t *)server->files, name, text) {
        g_autofree char *path = g_build_filename(WORKSPACE_ROOT, name, NULL);
        g_autoptr(GBytes) content = g_bytes_new(json_string_value(text), json_string_length(text));
        if (!guest_write_file(stdio->workspaces, stdio->sandbox, path, content, wait, error))
            return false;
    }
    return true;
}

McpTransport *mcp_stdio_open(const McpServer *server, Store *store, Workspaces *workspaces, Wait wait, GError **error)
{
    static const McpTransportType type = {send_message, start_command, take_blocked, close_server};
    WorkspaceRef *sandbox = workspace_ref_add(store, OWNER_MCP, server->agent ?: "", 0, error);
    if (!sandbox)
        return NULL;
    Stdio *stdio = g_new(Stdio, 1);
    *stdio = (Stdio){.base = {.type = &type, .server = server},
                     .workspaces = workspaces,
                     .sandbox = sandbox,
                     .sending = keyed_lock_new(),
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .changed = PTHREAD_COND_INITIALIZER,
                     .waiting = g_ptr_array_new()};
    if (prepare_sandbox(stdio, wait, error) && start_command(&stdio->base, wait, error))
        return &stdio->base;
    close_server(&stdio->base, wait);
    return NULL;
}
