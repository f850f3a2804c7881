/* Routes for signing in to an MCP server with OAuth. */
#include "admin/api.h"
#include "base/error.h"
#include "base/json.h"
#include "bot/mcp/sign_in.h"
#include "bot/mcp_servers/servers.h"
#include "bot/store/history.h"

enum { PROBE_S = 20 };

static bool check_may_sign_in(const McpServer *server, const McpSignIn *asked, GError **error)
{
    if (!server->url)
        return fail(error, ERROR_INVALID,
                    "%s is a command, and has no sign-in" NEXT_STEP "Give it credentials with `--variables-stdin`.",
                    server->name);
    if (server->token)
        return fail(error, ERROR_CONFLICT,
                    "%s has a bearer token, which would be used instead" NEXT_STEP
                    "Remove the server, and add it again without a token.",
                    server->name);
    return asked->client_id || !asked->client_secret ||
           fail(error, ERROR_INVALID, "a client's secret needs its id" NEXT_STEP "Give `--client-id` too.");
}

/* Its refusal says where to sign in, and for which scopes. One that refuses only calls has well-known addresses. */
static bool probe(ApiCall *call, const McpServer *server, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(McpTools) tools = mcp_list_tools(call->bot->mcp, server, wait_within(call->wait, PROBE_S), &cause);
    return wait_check(call->wait, error);
}

static json_t *begin_login(ApiCall *call, GError **error)
{
    const char *name = json_require_text(call->args, "name", error);
    g_autoptr(McpAddress) address = name ? mcp_address_find(call->bot->mcp_servers, name, error) : NULL;
    g_autoptr(Url) page = address ? url_parse(call->bot->page_url, error) : NULL;
    if (!page)
        return NULL;
    g_autofree char *redirect = g_strdup_printf("http://127.0.0.1:%d" MCP_REDIRECT_PATH, page->port);
    const McpSignIn asked = {.redirect_uri = redirect,
                             .client_id = json_get_text(call->args, "client_id", NULL),
                             .client_secret = json_get_text(call->args, "client_secret", NULL),
                             .scope = json_get_text(call->args, "scope", NULL),
                             .auth_host = json_get_text(call->args, "auth_host", NULL)};
    if (!check_may_sign_in(&address->server, &asked, error) || !probe(call, &address->server, error))
        return NULL;
    g_autofree char *link =
        mcp_sign_in_begin(mcp_client_logins(call->bot->mcp), &address->server, &asked, call->wait, error);
    return link ? json_pack("{s:s, s:s, s:s, s:i}", "name", name, "link", link, "redirect", redirect, "expires_s",
                            MCP_SIGN_IN_LIFE_S)
                : or_null(fail_prefix(error, "signing in to %s", name));
}

/* Anyone may ask, so a server that does not exist looks like one with no sign-in waiting. */
static bool finish(Bot *bot, const char *actor, const McpRedirect *redirect, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(McpAddress) address = mcp_address_find(bot->mcp_servers, redirect->server, NULL);
    bool finished =
        address && mcp_sign_in_finish(mcp_client_logins(bot->mcp), &address->server, redirect, wait, &cause);
    if (!address || error_is(cause, ERROR_NOT_FOUND))
        return fail(
            error, ERROR_NOT_FOUND,
            "no such sign-in is waiting: it has finished or expired, or a later one has replaced it" NEXT_STEP
            "See whether it worked with `thimble mcp show NAME`, or begin again with `thimble mcp login NAME`.");
    history_record(
        bot->store,
        &(HistoryEntry){.actor = actor, .action = "mcp.finish_login", .subject = redirect->server, .refusal = cause});
    return finished || fail_take(error, &cause) || fail_prefix(error, "signing in to %s", redirect->server);
}

json_t *api_finish_mcp_login(Bot *bot, const char *actor, const char *address, Wait wait, GError **error)
{
    g_autoptr(McpRedirect) redirect = mcp_redirect_parse(address, error);
    if (!redirect || !finish(bot, actor, redirect, wait, error))
        return NULL;
    g_autoptr(GError) problem = NULL;
    bool was_listed = mcp_servers_signed_in(bot->mcp_servers, redirect->server, wait, &problem);
    return json_pack("{s:s, s:o?}", "name", redirect->server, "problem", was_listed ? NULL : error_to_json(problem));
}

static json_t *finish_login(ApiCall *call, GError **error)
{
    const char *address = json_require_text(call->args, "address", error);
    return address ? api_finish_mcp_login(call->bot, call->actor, address, call->wait, error) : NULL;
}

const ApiRoute mcp_login_routes[] = {
    {"mcp.login", FOR_ADMINS, "name client_id scope auth_host", .run = begin_login,
     .about = "Begin to sign in to an MCP server with OAuth",
     .gives = "the `link` for a browser, the `redirect` on which that ends, and in `expires_s` how long it may take",
     .arguments =
         ARGUMENTS({"name", ARG_TEXT | ARG_REQUIRED, "the server's name"},
                   {"client_id", ARG_TEXT, "a client that is registered already; without one, Thimble registers"},
                   {"client_secret", ARG_TEXT, "that client's secret"},
                   {"scope", ARG_TEXT, "these scopes, separated by spaces, instead of those that the server asks for"},
                   {"auth_host", ARG_TEXT, "the authorization server's host, if it has a private address"})},
    {"mcp.finish_login", FOR_ADMINS, .run = finish_login, .about = "Finish a sign-in that an admin has begun",
     .gives = "the server's `name`, and the `problem` if it then did not list its tools",
     .arguments =
         ARGUMENTS({"address", ARG_TEXT | ARG_REQUIRED, "the address on which the browser ended, which works once"})},
    {0},
};
