/* Routes for MCP servers. */
#include <string.h>

#include "admin/api.h"
#include "base/error_field.h"
#include "base/json.h"
#include "base/regex.h"
#include "bot/config/edits.h"
#include "bot/mcp/sign_in.h"
#include "bot/mcp_servers/reveal.h"
#include "bot/mcp_servers/servers.h"
#include "bot/tools/line_diff.h"

enum { MAX_TOKEN = 16384, MAX_VALUES_BYTES = 1 << 20 };

/* As a person would compare it. `definition` may be NULL. */
static char *format_definition(const json_t *definition)
{
    if (!definition)
        return g_strdup("");
    g_autofree char *schema = json_dumps(json_object_get(definition, "input_schema"), JSON_INDENT(2) | JSON_SORT_KEYS);
    g_autofree char *text = g_strdup_printf("Read-only: %s\nDescription: %s\nArguments: %s\n",
                                            json_get_bool(definition, "read_only", false) ? "yes" : "no",
                                            json_get_text(definition, "description", ""), schema);
    return reveal_hidden(text);
}

static json_t *describe_tool(const McpRule *rule, const Catalog *catalog, const CatalogTool *each)
{
    const McpTool *tool = &each->tool;
    bool is_ready = each->state == TOOL_READY, is_allowed = json_array_has_text(rule->allow, tool->name);
    g_autofree char *before = format_definition(is_ready ? NULL : json_object_get(catalog->accepted, tool->name));
    g_autofree char *after = format_definition(is_ready ? NULL : json_object_get(catalog->listed, tool->name));
    g_autofree char *change = is_ready ? NULL : line_diff(before, after);
    return json_pack("{s:s, s:s, s:s, s:b, s:b, s:b, s:s, s:s?}", "name", tool->name, "model_name", each->model_name,
                     "state", tool_state_names[each->state], "read_only", tool->read_only, "allowed", is_allowed,
                     "click", !tool->read_only && !is_allowed, "description", tool->description, "change", change);
}

static json_t *summarise(const Rules *rules, const McpRule *rule, const Catalog *catalog)
{
    json_t *agents = json_array();
    for (guint i = 0; i < rules->agents->len; i++) {
        const char *agent = ((const AgentRules *)rules->agents->pdata[i])->name;
        if (mcp_rule_is_for(rules, rule, agent))
            json_array_append_new(agents, json_string(agent));
    }
    return json_pack("{s:s, s:s?, s:s?, s:o, s:O, s:O, s:I, s:I}", "name", rule->name, "url", rule->url, "command",
                     rule->command, "agents", agents, "hosts", rule->hosts, "allow", rule->allow, "ready",
                     (json_int_t)catalog_count(catalog, TOOL_READY), "waiting",
                     (json_int_t)catalog_count_waiting(catalog));
}

static json_t *names_in(const json_t *secrets, const char *member)
{
    json_t *names = json_array(), *values = json_object_get(secrets, member);
    for (void *each = json_object_iter(values); each; each = json_object_iter_next(values, each))
        json_array_append_new(names, json_string(json_object_iter_key(each)));
    return names;
}

/* `problem` is why the server did not answer just now, or NULL. */
static json_t *describe(ApiCall *call, const McpAddress *address, const Catalog *catalog, const GError *problem)
{
    json_t *tools = json_array();
    for (guint i = 0; i < catalog->tools->len; i++)
        json_array_append_new(tools, describe_tool(address->rule, catalog, catalog_at(catalog, i)));
    g_autofree char *digest = catalog_digest(catalog->listed);
    json_auto_t *server = summarise(address->rules, address->rule, catalog);
    json_object_update_new(
        server,
        json_pack("{s:b, s:o, s:o, s:o, s:O, s:s, s:o?, s:I}", "token", address->server.token != NULL, "variables",
                  names_in(address->secrets, "variables"), "files", names_in(address->secrets, "files"), "tools", tools,
                  "left_out", catalog->left_out, "digest", digest, "problem", problem ? error_to_json(problem) : NULL,
                  "version", (json_int_t)rules_version(call->bot->config)));
    return secret_mask_json(server);
}

static json_t *list_servers(ApiCall *call, GError **error)
{
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    json_auto_t *rows = json_array();
    for (guint i = 0; i < rules->mcp_servers->len; i++) {
        g_autoptr(Catalog) catalog = mcp_servers_catalog(call->bot->mcp_servers, mcp_rule_at(rules, i), error);
        if (!catalog)
            return NULL;
        json_array_append_new(rows, summarise(rules, mcp_rule_at(rules, i), catalog));
    }
    return json_steal(&rows);
}

static McpAddress *find_address(ApiCall *call, GError **error)
{
    const char *name = json_require_text(call->args, "name", error);
    return name ? mcp_address_find(call->bot->mcp_servers, name, error) : NULL;
}

static json_t *show_server(ApiCall *call, GError **error)
{
    McpServers *servers = call->bot->mcp_servers;
    g_autoptr(McpAddress) address = find_address(call, error);
    if (!address)
        return NULL;
    g_autoptr(GError) problem = NULL;
    bool asks = !json_get_bool(call->args, "stored", false);
    g_autoptr(Catalog) catalog = asks ? mcp_servers_check(servers, address, call->wait, &problem) : NULL;
    catalog = catalog ?: mcp_servers_catalog(servers, address->rule, error);
    return catalog ? describe(call, address, catalog, problem) : NULL;
}

static bool check_as_seen(const Catalog *catalog, const char *name, const char *seen, GError **error)
{
    g_autofree char *digest = catalog_digest(catalog->listed);
    return !seen || g_str_equal(seen, digest) ||
           fail(error, ERROR_CONFLICT,
                "the tools of %s are no longer those that you saw, so nothing was accepted" NEXT_STEP
                "Look again, with `thimble mcp show %s`.",
                name, name);
}

/* Also gives, as "accepted", the tools as they stood before. */
static json_t *accept_tools(ApiCall *call, GError **error)
{
    McpServers *servers = call->bot->mcp_servers;
    g_autoptr(McpAddress) address = find_address(call, error);
    g_autoptr(Catalog) seen = address ? mcp_servers_check(servers, address, call->wait, error) : NULL;
    if (!seen || !check_as_seen(seen, address->rule->name, json_get_text(call->args, "digest", NULL), error))
        return NULL;
    json_auto_t *names = edit_read_list(json_object_get(call->args, "tools"));
    g_autoptr(Catalog) catalog = mcp_servers_accept(servers, address->rule, seen, names, error);
    if (!catalog)
        return NULL;
    json_t *accepted = json_array(), *server = describe(call, address, catalog, NULL);
    for (guint i = 0; i < seen->tools->len; i++) {
        const CatalogTool *each = catalog_at(seen, i);
        if (each->state != TOOL_READY && (!names || json_array_has_text(names, each->tool.name)))
            json_array_append_new(accepted, describe_tool(address->rule, seen, each));
    }
    json_object_set_new(server, "accepted", accepted);
    return server;
}

/* {NAME: TEXT}, or NULL */
static bool check_values(const json_t *args, const char *member, const GRegex *name_form, GError **error)
{
    json_t *values = json_object_get(args, member), *value = NULL;
    if (values && !json_is_object(values))
        return fail(error, ERROR_INVALID, "%s must be an object of names and texts", member);
    if (values && json_dumpb(values, NULL, 0, JSON_COMPACT) > MAX_VALUES_BYTES)
        return fail(error, ERROR_TOO_LARGE, "the %s are larger than %d MiB", member, MAX_VALUES_BYTES >> 20);
    const char *name = NULL;
    json_object_foreach (values, name, value)
        if (!json_is_string(value) || !g_regex_match(name_form, name, 0, NULL))
            return fail(error, ERROR_INVALID, "among the %s, '%.64s' is no plain name, or its value is no text", member,
                        name) ||
                   fail_field(error, member);
    return true;
}

static bool check_token(const json_t *token, GError **error)
{
    return !token ||
           (json_is_string(token) && json_string_length(token) <= MAX_TOKEN &&
            g_regex_match(REGEX("\\A(Bearer )?[!-~]+\\z", 0), json_string_value(token), 0, NULL)) ||
           fail(error, ERROR_INVALID, "the token must be one word of up to %d ASCII characters", MAX_TOKEN) ||
           fail_field(error, "token");
}

static json_t *read_secrets(const json_t *args, GError **error)
{
    const json_t *token = json_object_get(args, "token");
    json_t *variables = json_object_get(args, "variables"), *files = json_object_get(args, "files");
    if (json_object_get(args, "url") ? variables || files : token != NULL)
        return or_null(fail(error, ERROR_INVALID,
                            "a token is for a server with a URL, and variables and files are for a command" NEXT_STEP
                            "Give --token-stdin with --url, and --variables-stdin or --file with --command."));
    if (!check_token(token, error) ||
        !check_values(args, "variables", REGEX("\\A(?!THIMBLE_)[A-Za-z_]\\w{0,127}\\z", G_REGEX_RAW), error) ||
        !check_values(args, "files", REGEX("\\A(?!\\.+\\z)[\\w.-]{1,128}\\z", G_REGEX_RAW), error))
        return NULL;
    const char *typed = json_string_value(token);
    return json_pack("{s:s*, s:O*, s:O*}", "token", typed && strchr(typed, ' ') ? strchr(typed, ' ') + 1 : typed,
                     "variables", variables, "files", files);
}

/* A misspelt name would allow nothing, unnoticed. */
static bool check_allowed_exist(const json_t *names, const char *server, const Catalog *catalog, GError **error)
{
    for (size_t i = 0; json_object_size(catalog->listed) > 0 && i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i)) ?: "";
        if (!json_object_get(catalog->listed, name) && !json_object_get(catalog->accepted, name))
            return fail(error, ERROR_NOT_FOUND,
                        "%s has no tool named '%.128s' to allow" NEXT_STEP
                        "Give the server's own name for it. Without --allow, `thimble mcp add` lists them.",
                        server, name) ||
                   fail_field(error, "allow");
    }
    return true;
}

static McpAddress *propose(ApiCall *call, const Rules *before, GError **error)
{
    json_auto_t *secrets = read_secrets(call->args, error);
    json_auto_t *document = json_deep_copy(before->document);
    bool is_sound = secrets && api_try_rules(call, edit_add_mcp_server, call->args, error) &&
                    edit_add_mcp_server(document, call->args, error);
    g_autoptr(Rules) proposed = is_sound ? rules_parse(document, 0, error) : NULL;
    return proposed ? mcp_address_propose(call->bot->mcp_servers, proposed, json_get_text(call->args, "name", ""),
                                          secrets, error)
                    : NULL;
}

static bool has_same_address(const McpRule *earlier, const McpRule *now)
{
    return earlier && g_strcmp0(earlier->url, now->url) == 0 && g_strcmp0(earlier->command, now->command) == 0;
}

/* Sets `*problem`, and leaves `*seen` NULL, for a server that only wants a sign-in. */
static bool try_new(ApiCall *call, const McpAddress *address, Catalog **seen, GError **problem, GError **error)
{
    *seen = mcp_servers_try(call->bot->mcp_servers, address, call->wait, problem);
    if (*seen)
        return check_allowed_exist(address->rule->allow, address->rule->name, *seen, error);
    bool is_kept =
        error_is(*problem, ERROR_NOT_SIGNED_IN)
            ? mcp_sign_in_check_offered(mcp_client_logins(call->bot->mcp), &address->server, call->wait, error)
            : fail_take(error, problem);
    return is_kept || fail_prefix(error, "nothing was saved");
}

/* Nothing is saved for a server that does not answer, unless it only wants a sign-in. */
static json_t *add_server(ApiCall *call, GError **error)
{
    McpServers *servers = call->bot->mcp_servers;
    g_autoptr(Rules) before = rules_get(call->bot->config);
    g_autoptr(McpAddress) address = propose(call, before, error);
    if (!address)
        return NULL;
    const McpRule *rule = address->rule, *earlier = mcp_rule_find(before, rule->name);
    g_autoptr(GError) problem = NULL;
    g_autoptr(Catalog) seen = NULL;
    /* The secrets and the tools must be there before the rules that use them. */
    if (!try_new(call, address, &seen, &problem, error) || !mcp_address_save(servers, address, error))
        return NULL;
    bool stays = has_same_address(earlier, rule);
    g_autoptr(Catalog) catalog = !seen   ? mcp_servers_catalog(servers, rule, error)
                                 : stays ? mcp_servers_accept_if_first(servers, rule, seen, error)
                                         : mcp_servers_accept(servers, rule, seen, NULL, error);
    json_auto_t *changed = catalog ? api_change_rules(call, edit_add_mcp_server, call->args, error) : NULL;
    return changed && (!earlier || stays || mcp_servers_forget(servers, earlier, error))
               ? describe(call, address, catalog, problem)
               : NULL;
}

static json_t *set_server(ApiCall *call, GError **error)
{
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    const McpRule *rule = mcp_rule_get(rules, json_get_text(call->args, "name", ""), error);
    g_autoptr(Catalog) catalog = rule ? mcp_servers_catalog(call->bot->mcp_servers, rule, error) : NULL;
    json_auto_t *asked = edit_read_list(json_object_get(call->args, "allow"));
    json_auto_t *added = json_array();
    for (size_t i = 0; catalog && i < json_array_size(asked); i++)
        if (!json_array_has_text(rule->allow, json_string_value(json_array_get(asked, i)) ?: ""))
            json_array_append(added, json_array_get(asked, i));
    return catalog && check_allowed_exist(added, rule->name, catalog, error)
               ? api_change_rules(call, edit_set_mcp_server, call->args, error)
               : NULL;
}

static json_t *remove_server(ApiCall *call, GError **error)
{
    g_autoptr(Rules) before = rules_get(call->bot->config);
    json_auto_t *changed = api_change_rules(call, edit_remove_mcp_server, call->args, error);
    const McpRule *rule = mcp_rule_find(before, json_get_text(call->args, "name", ""));
    return changed && (!rule || mcp_servers_forget(call->bot->mcp_servers, rule, error)) ? json_steal(&changed) : NULL;
}

/* clang-format off */
#define NAME_ARGUMENT {"name", ARG_TEXT | ARG_REQUIRED, "the server's name"}
#define ALLOW_ARGUMENT {"allow", ARG_TEXT | ARG_TEXTS, "all the tools that run without a click, though they are not read-only"}
/* clang-format on */

const ApiRoute mcp_routes[] = {
    {"mcp.list", FOR_ADMINS, .run = list_servers, .about = "List the MCP servers, without asking them",
     .gives = "a list with each one's `name`, `url` or `command`, `agents`, `hosts` and `allow`, and how many of its "
              "tools are `ready` and `waiting`"},
    {"mcp.show", FOR_ADMINS, .run = show_server, .about = "Ask an MCP server for its tools",
     .gives = "its row of `mcp.list`; its `tools`, each with its `state` and any `change`; their `digest`; those "
              "`left_out`; and the `problem`, if it did not answer",
     .arguments = ARGUMENTS(NAME_ARGUMENT, {"stored", ARG_SWITCH, "do not ask it, but give what it last listed"})},
    /* The address is in the rules' version, and is not recorded as typed, since it may hold a token. */
    {"mcp.add", FOR_ADMINS, "name agent allow hosts", .run = add_server, .previews = true,
     .about = "Add an MCP server and accept its tools, or replace its settings",
     .gives = "what `mcp.show` does, and the new `version` of the rules",
     .arguments =
         ARGUMENTS(NAME_ARGUMENT, {"url", ARG_TEXT, "its address, for Streamable HTTP"},
                   {"token", ARG_TEXT, "its bearer token; without one, it keeps the one that it has at that address"},
                   {"command", ARG_TEXT, "instead of `url`: a command line, which runs in a sandbox of its own"},
                   {"hosts", ARG_TEXT | ARG_TEXTS, "what the command may reach, each as `HOST` or `HOST:PORT`"},
                   {"internal", ARG_SWITCH, "those hosts may have private or loopback addresses"},
                   {"address", ARG_TEXT, "an IP address to connect to, instead of looking their names up"},
                   {"variables", ARG_OBJECT, "the command's variables by name, which are stored encrypted"},
                   {"files", ARG_OBJECT, "texts by name, for the folder in which the command runs"},
                   {"agent", ARG_TEXT | ARG_TEXTS,
                    "the agents that have it; without this, those that had it, or the default one"},
                   ALLOW_ARGUMENT)},
    {"mcp.set", FOR_ADMINS, "name agent allow", .run = set_server, .previews = true,
     .about = "Change an MCP server's agents or allowed tools", .gives = "the new `version` of the rules",
     .arguments =
         ARGUMENTS(NAME_ARGUMENT, {"agent", ARG_TEXT | ARG_TEXTS, "all the agents that have it"}, ALLOW_ARGUMENT)},
    {"mcp.accept", FOR_ADMINS, "name tools digest", .run = accept_tools,
     .about = "Accept an MCP server's new and changed tools",
     .gives = "what `mcp.show` does, and the tools that were `accepted`, each with its `change`",
     .arguments = ARGUMENTS(NAME_ARGUMENT, {"tools", ARG_TEXT | ARG_TEXTS, "only these"},
                            {"digest", ARG_TEXT, "only if its tools are still those that `mcp.show` gave with this"})},
    {"mcp.remove", FOR_ADMINS, "name", .run = remove_server, .previews = true,
     .about = "Remove an MCP server and its secrets", .gives = "the new `version` of the rules",
     .arguments = ARGUMENTS(NAME_ARGUMENT)},
    {0},
};
