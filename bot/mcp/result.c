#include "bot/mcp/result.h"

#include "base/error.h"
#include "base/json.h"
#include "bot/mcp/message.h"

static void add_line(McpResult *result, const char *text)
{
    if (result->text->len > 0)
        g_string_append_c(result->text, '\n');
    g_string_append(result->text, text);
}

static bool add_image(McpResult *result, const char *base64)
{
    gsize size = 0;
    g_autofree guchar *data = result->images->len < MCP_MAX_IMAGES ? g_base64_decode(base64, &size) : NULL;
    if (size > 0)
        g_ptr_array_add(result->images, g_bytes_new_take(g_steal_pointer(&data), size));
    return size > 0;
}

static char *describe_block(McpResult *result, const json_t *block)
{
    const char *type = json_get_text(block, "type", "");
    const json_t *thing = json_object_get(block, "resource") ?: block;
    const char *form = json_get_text(thing, "mimeType", "unknown format"), *uri = json_get_text(thing, "uri", "");
    if (g_str_equal(type, "image") && add_image(result, json_get_text(block, "data", "")))
        return g_strdup_printf("[picture %u: %s]", result->images->len, form);
    if (g_str_equal(type, "resource_link"))
        return g_strdup_printf("[link: %s %s]", json_get_text(block, "name", ""), uri);
    return g_strdup_printf("[not shown: %s%s%s, %s]", *type ? type : "content", *uri ? " " : "", uri, form);
}

/* Returns whether the block was text. */
static bool add_block(McpResult *result, const json_t *block)
{
    const json_t *resource = json_object_get(block, "resource");
    const char *text = json_get_text(resource ?: block, "text", NULL);
    g_autofree char *label = !text      ? describe_block(result, block)
                             : resource ? g_strdup_printf("[resource: %s]", json_get_text(resource, "uri", ""))
                                        : NULL;
    if (label)
        add_line(result, label);
    if (text)
        add_line(result, text);
    return text && *text;
}

McpResult *mcp_result_parse(const json_t *given, GError **error)
{
    const json_t *content = json_object_get(given, "content");
    const json_t *structured = json_object_get(given, "structuredContent");
    if (content ? !json_is_array(content) : !structured)
        return or_null(fail(error, ERROR_UNAVAILABLE, "its answer is not the result of a tool" MCP_NONSENSE_STEP));
    McpResult *result = g_new(McpResult, 1);
    *result = (McpResult){g_string_new(NULL), g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                          json_get_bool(given, "isError", false)};
    bool has_text = false;
    for (size_t i = 0; i < json_array_size(content); i++)
        has_text |= add_block(result, json_array_get(content, i));
    if (structured && !has_text) {
        g_autofree char *text = json_format(structured);
        add_line(result, text);
    }
    return result;
}

void mcp_result_free(McpResult *result)
{
    if (!result)
        return;
    g_string_free(result->text, TRUE);
    g_ptr_array_unref(result->images);
    g_free(result);
}
