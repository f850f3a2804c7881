#include "base/error.h"
#include "base/json.h"
#include "cli/cli.h"
#include "cli/input.h"
#include "cli/output.h"

static bool prepare_login(json_t *args, GError **error)
{
    return input_read_secret(args, "client_secret", "secret", error);
}

static void print_link(const json_t *begun)
{
    output_line(stdout, "Open this in a browser within %d minutes, and sign in:\n\n  %s\n",
                (int)json_get_int(begun, "expires_s", 0) / 60, json_get_text(begun, "link", ""));
    output_line(stdout,
                "The browser ends on %s. If it cannot load that, as on another machine,\n"
                "copy the whole address from its address bar and run: thimble mcp finish-login 'ADDRESS'",
                json_get_text(begun, "redirect", ""));
}

static void print_finished(const json_t *finished)
{
    const char *name = json_get_text(finished, "name", "");
    output_line(stdout, "Signed in to %s. `thimble mcp show %s` lists its tools.", name, name);
    output_problem(name, json_object_get(finished, "problem"));
}

const CliCommand mcp_login_commands[] = {
    {"mcp login", OPERANDS({"name", OPERAND_REQUIRED, "NAME"}),
     "print a link that signs Thimble in to a server, with OAuth",
     OPTIONS({"client-id", OPTION_TEXT, "ID", "a client that you have registered; otherwise Thimble registers one"},
             {"client-secret-stdin", OPTION_FLAG, NULL, "read that client's secret from standard input"},
             {"scope", OPTION_TEXT, "SCOPES", "ask for these, instead of those that the server names"},
             {"auth-host", OPTION_TEXT, "HOST", "the authorization server's host, if it has a private address"}),
     .route = "mcp.login", .prepare = prepare_login, .print = print_link},
    {"mcp finish-login", OPERANDS({"address", OPERAND_REQUIRED, "ADDRESS"}),
     "finish a sign-in with the address on which the browser ended", .route = "mcp.finish_login",
     .print = print_finished},
    {0},
};
