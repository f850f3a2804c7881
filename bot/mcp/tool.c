#include "bot/mcp/tool.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/secret.h"
#include "base/text.h"
#include "bot/mcp/headers.h"
#include "bot/mcp/message.h"

static void tool_free(void *data)
{
    McpTool *tool = data;
    g_free(tool->name);
    g_free(tool->description);
    json_decref(tool->input_schema);
    g_free(tool);
}

McpTools *mcp_tools_new(void)
{
    McpTools *list = g_new(McpTools, 1);
    *list = (McpTools){g_ptr_array_new_with_free_func(tool_free), g_ptr_array_new_with_free_func(g_free)};
    return list;
}

void mcp_tools_free(McpTools *list)
{
    if (!list)
        return;
    g_ptr_array_unref(list->tools);
    g_ptr_array_unref(list->left_out);
    g_free(list);
}

static const char *name_problem(const McpTools *list, const char *name)
{
    if (!mcp_is_visible_ascii(name, MCP_MAX_NAME))
        return "its name is not 1 to 128 ASCII characters without spaces";
    g_autofree char *masked = secret_mask(name);
    if (!g_str_equal(masked, name))
        return "its name holds a credential";
    for (guint i = 0; i < list->tools->len; i++)
        if (g_str_equal(((const McpTool *)list->tools->pdata[i])->name, name))
            return "an earlier tool has the same name";
    return NULL;
}

static const char *schema_problem(const json_t *schema)
{
    if (!json_is_object(schema))
        return "it has no input schema";
    if (json_dumpb(schema, NULL, 0, JSON_COMPACT) > MCP_MAX_SCHEMA)
        return "its input schema is larger than 64 KiB";
    return mcp_param_headers_problem(schema);
}

static void add_tool(McpTools *list, const json_t *given)
{
    const char *name = json_get_text(given, "name", "");
    json_t *schema = json_object_get(given, "inputSchema");
    const char *problem = name_problem(list, name) ?: schema_problem(schema);
    if (problem) {
        g_autofree char *masked = secret_mask(name), *shown = text_one_line(masked, MCP_MAX_NAME);
        g_ptr_array_add(list->left_out, g_strdup_printf("%s: %s", *shown ? shown : "(no name)", problem));
        return;
    }
    McpTool *tool = g_new(McpTool, 1);
    *tool = (McpTool){.name = g_strdup(name),
                      .description = text_clip(json_get_text(given, "description", ""), MCP_MAX_DESCRIPTION),
                      .input_schema = json_incref(schema),
                      .read_only = json_get_bool(json_object_get(given, "annotations"), "readOnlyHint", false)};
    g_ptr_array_add(list->tools, tool);
}

bool mcp_tools_add_page(McpTools *list, const json_t *page, const char **cursor, GError **error)
{
    const json_t *tools = json_object_get(page, "tools"), *next = json_object_get(page, "nextCursor");
    if (!json_is_array(tools) || (next && !json_is_null(next) && !json_is_string(next)))
        return fail(error, ERROR_UNAVAILABLE, "its answer is not a list of tools" MCP_NONSENSE_STEP);
    if (list->tools->len + list->left_out->len + json_array_size(tools) > MCP_MAX_TOOLS)
        return fail(error, ERROR_TOO_LARGE, "it has more than %d tools" NEXT_STEP "Set the server up to offer fewer.",
                    MCP_MAX_TOOLS);
    for (size_t i = 0; i < json_array_size(tools); i++)
        add_tool(list, json_array_get(tools, i));
    *cursor = json_string_value(next);
    return true;
}
