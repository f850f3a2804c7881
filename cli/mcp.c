#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/input.h"
#include "cli/output.h"

enum { MAX_FILE = 1 << 20, MAX_DESCRIPTION = 80 };

/* An option that may be repeated, and whose values may hold commas, as one text for the route. */
static void join_option(json_t *args, const char *option, const char *argument)
{
    g_autofree char *joined = json_object_get(args, option) ? output_plain(json_object_get(args, option)) : NULL;
    json_object_del(args, option);
    if (joined)
        json_object_set_new(args, argument, json_text(joined));
}

static bool join_lists(json_t *args, GError **error G_GNUC_UNUSED)
{
    join_option(args, "agent", "agent");
    join_option(args, "allow", "allow");
    join_option(args, "host", "hosts");
    return true;
}

/* The command reads them, with its user's own rights: the service opens no path that a caller names. */
static bool read_files(json_t *args, GError **error)
{
    const json_t *paths = json_object_get(args, "file");
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const char *path = json_string_value(json_array_get(paths, i));
        g_autoptr(GBytes) content = file_read(path, MAX_FILE, error);
        g_autofree char *text = content ? text_from_saved_file(content, error) : NULL,
                        *name = g_path_get_basename(path);
        if (!text)
            return fail_prefix(error, "--file %s", path);
        if (json_object_get(json_ensure_object(args, "files"), name))
            return fail(error, ERROR_INVALID, "two of the files are named %s", name);
        json_object_set_new(json_object_get(args, "files"), name, json_string(text));
    }
    return true;
}

static bool prepare_add(json_t *args, GError **error)
{
    if (json_get_bool(args, "variables_stdin", false)) {
        json_t *variables = input_read_variables("Type NAME=VALUE lines, then Ctrl-D.", error);
        if (json_object_set_new(args, "variables", variables) != 0)
            return false;
    }
    return join_lists(args, error) && input_read_token(args, error) && read_files(args, error);
}

static void print_servers(const json_t *servers)
{
    json_auto_t *rows = json_deep_copy(servers);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        json_object_set_new(row, "address", json_text(json_get_text(row, "url", json_get_text(row, "command", ""))));
    }
    output_table(rows, "name agents ready waiting allow address", "No MCP server is added. Use `thimble mcp add`.");
}

static void print_changes(const json_t *tools)
{
    for (size_t i = 0; i < json_array_size(tools); i++) {
        const json_t *tool = json_array_get(tools, i);
        if (json_get_text(tool, "change", NULL))
            output_line(stdout, "\n%s (%s):\n%s", json_get_text(tool, "name", ""), json_get_text(tool, "state", ""),
                        json_get_text(tool, "change", ""));
    }
}

static void print_tools(const json_t *tools)
{
    json_auto_t *rows = json_deep_copy(tools);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        g_autofree char *description = text_one_line(json_get_text(row, "description", ""), MAX_DESCRIPTION);
        json_object_set_new(row, "description", json_text(description));
    }
    output_table(rows, "name state read_only click description", "No tool of it is known.");
}

static void print_settings(const json_t *server)
{
    static const char *const members[][2] = {
        {"url", "URL"}, {"command", "Command"}, {"agents", "Agents"}, {"variables", "Variables"}, {"files", "Files"}};
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
        g_autofree char *value = output_plain(json_object_get(server, members[i][0]));
        if (*value)
            output_line(stdout, "%s: %s", members[i][1], value);
    }
    if (json_get_bool(server, "token", false))
        output_line(stdout, "Token: saved");
    const json_t *hosts = json_object_get(server, "hosts");
    for (size_t i = 0; i < json_array_size(hosts); i++)
        output_line(stdout, "Host: %s:%d", json_get_text(json_array_get(hosts, i), "host", ""),
                    (int)json_get_int(json_array_get(hosts, i), "port", 0));
}

static void print_server(const json_t *server)
{
    const char *name = json_get_text(server, "name", "");
    const json_t *left_out = json_object_get(server, "left_out");
    print_settings(server);
    putchar('\n');
    print_tools(json_object_get(server, "tools"));
    for (size_t i = 0; i < json_array_size(left_out); i++)
        output_line(stdout, "Left out: %s", json_string_value(json_array_get(left_out, i)));
    print_changes(json_object_get(server, "tools"));
    if (json_get_int(server, "waiting", 0) > 0)
        output_line(stdout, "To accept exactly these changes: thimble mcp accept %s --digest %s", name,
                    json_get_text(server, "digest", ""));
    output_problem(name, json_object_get(server, "problem"));
}

static void print_added(const json_t *server)
{
    print_server(server);
    putchar('\n');
    output_rules_version(server);
}

static void print_accepted(const json_t *server)
{
    const json_t *accepted = json_object_get(server, "accepted");
    output_line(stdout, json_array_size(accepted) ? "Accepted:" : "Nothing was waiting.");
    print_changes(accepted);
}

/* clang-format off */
#define NAME_OPERAND OPERANDS({"name", OPERAND_REQUIRED, "NAME"})
#define ALLOW_OPTION {"allow", OPTION_LIST, "TOOL,", "these tools run without a click, though they are not read-only"}
/* clang-format on */

const CliCommand mcp_commands[] = {
    {"mcp add", NAME_OPERAND, "add an MCP server and accept its tools, or replace its settings",
     OPTIONS({"url", OPTION_TEXT, "URL", "its address, for Streamable HTTP"},
             {"token-stdin", OPTION_FLAG, NULL, "read its bearer token from standard input"},
             {"agent", OPTION_LIST, "NAME,", "for these agents, not the default one"}, ALLOW_OPTION,
             {"command", OPTION_TEXT, "COMMAND", "instead of --url: run this in a sandbox of its own"},
             {"host", OPTION_LIST, "HOST[:PORT],", "the command may reach these hosts"},
             {"internal", OPTION_FLAG, NULL, "they may have private or loopback addresses"},
             {"address", OPTION_TEXT, "IP", "connect to this address instead of looking their names up"},
             {"variables-stdin", OPTION_FLAG, NULL, "read the command's secret NAME=VALUE lines from standard input"},
             {"file", OPTION_LIST, "FILE", "copy this text file to the folder in which the command runs"}),
     .route = "mcp.add", .writes_rules = true, .prepare = prepare_add, .print = print_added},
    {"mcp list", .summary = "list the MCP servers", .route = "mcp.list", .print = print_servers},
    {"mcp show", NAME_OPERAND, "ask a server for its tools, and show what has changed", .route = "mcp.show",
     .print = print_server},
    {"mcp accept", OPERANDS({"name", OPERAND_REQUIRED, "NAME"}, {"tools", OPERAND_OPTIONAL, "TOOL,..."}),
     "accept a server's new and changed tools, or only those named",
     OPTIONS({"digest", OPTION_TEXT, "DIGEST", "only if they are still those that `thimble mcp show` printed"}),
     .route = "mcp.accept", .print = print_accepted},
    {"mcp set", NAME_OPERAND, "replace a server's list of agents or of allowed tools",
     OPTIONS({"agent", OPTION_LIST, "NAME,", "the agents that have it"}, ALLOW_OPTION), .route = "mcp.set",
     .writes_rules = true, .prepare = join_lists},
    {"mcp remove", NAME_OPERAND, "remove a server and its secrets", .route = "mcp.remove", .writes_rules = true},
    {0},
};
