#include "bot/mcp/masking.h"

#include <string.h>

#include "base/json.h"
#include "base/mask.h"
#include "base/secret.h"
#include "base/text.h"

enum { MAX_QUOTE = 1200 };

/* Servers often return JSON as text, where a value's quotes and line breaks are escaped. */
static json_t *escape(json_t *value, void *data G_GNUC_UNUSED)
{
    g_autofree char *quoted = json_is_string(value) ? json_format(value) : NULL;
    return quoted ? json_stringn(quoted + 1, strlen(quoted) - 2) : NULL;
}

char *mcp_mask(const McpServer *server, const char *text)
{
    json_auto_t *values = json_deep_copy(server->variables) ?: json_object();
    if (server->token)
        json_object_set_new(values, "token", json_text(server->token));
    json_auto_t *escaped = json_map(values, escape, NULL);
    g_autofree char *known = secret_mask_registered(text);
    g_autofree char *plain = mask_variables(values, known);
    g_autofree char *both = json_equal(values, escaped) ? NULL : mask_variables(escaped, plain);
    return secret_mask(both ?: plain);
}

char *mcp_quote(const McpServer *server, const char *text)
{
    g_autofree char *masked = mcp_mask(server, text);
    return text_one_line(masked, MAX_QUOTE);
}

static json_t *mask_string(json_t *value, void *server)
{
    g_autofree char *masked = json_is_string(value) ? mcp_mask(server, json_string_value(value)) : NULL;
    return masked ? json_text(masked) : NULL;
}

void mcp_mask_page(const McpServer *server, json_t *page)
{
    static const char *const members[] = {"description", "inputSchema"};
    size_t i;
    json_t *tool;
    json_array_foreach (json_object_get(page, "tools"), i, tool)
        for (size_t member = 0; member < G_N_ELEMENTS(members); member++) {
            json_t *value = json_object_get(tool, members[member]);
            if (value)
                json_object_set_new(tool, members[member], json_map(value, mask_string, (void *)server));
        }
}
