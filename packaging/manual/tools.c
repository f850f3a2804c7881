/* The model's tools, in the words that the model gets. */
#include <string.h>

#include "base/json.h"
#include "bot/tools/table.h"
#include "packaging/manual/fillers.h"
#include "packaging/manual/format.h"

static void append_conditions(GString *out, const Tool *tool)
{
    static const char *const conditions[] = {"a workspace", "a granted repository", "a grant to push", "a forge",
                                             "a skill",     "an MCP server"};
    G_STATIC_ASSERT(OFFER_ALL == (1 << G_N_ELEMENTS(conditions)) - 1);
    unsigned left = tool_offered_with(tool);
    const char *before = left ? "Offered in a thread that has " : "Offered in every thread";
    for (unsigned i = 0; i < G_N_ELEMENTS(conditions); i++) {
        if (!(left & 1U << i))
            continue;
        left &= ~(1U << i);
        g_string_append_printf(out, "%s%s", before, conditions[i]);
        before = left & (left - 1) ? ", " : " and ";
    }
    g_string_append_printf(out, "%s.\n\n", tool_offered_with(tool) ? "" : before);
}

static char *format_type(const json_t *schema, bool required)
{
    const json_t *items = json_object_get(schema, "items"), *choices = json_object_get(items ?: schema, "enum");
    GString *type = g_string_new(json_get_text(schema, "type", "any"));
    if (items)
        g_string_append_printf(type, " of %ss", json_get_text(items, "type", "value"));
    if (required)
        g_string_append(type, ", required");
    for (size_t i = 0; i < json_array_size(choices); i++)
        g_string_append_printf(type, "%s`%s`", i ? ", " : ": ", json_string_value(json_array_get(choices, i)));
    return g_string_free(type, FALSE);
}

/* A member of an object is shown as "outer.inner", and one of a list's objects as "outer[].inner". */
static void append_members(GString *out, const char *prefix, const json_t *schema)
{
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach (json_object_get(schema, "properties"), key, member) {
        const json_t *items = json_object_get(member, "items");
        g_autofree char *name = g_strconcat(prefix, key, NULL), *inner = g_strconcat(name, items ? "[]." : ".", NULL);
        g_autofree char *type = format_type(member, json_array_has_text(json_object_get(schema, "required"), key));
        markdown_row(out, name, type, json_get_text(member, "description", ""), NULL);
        append_members(out, inner, items ?: member);
    }
}

static void append_arguments(GString *out, const Tool *tool)
{
    json_auto_t *schema = json_parse(tool->parameters, strlen(tool->parameters), NULL);
    if (json_object_size(json_object_get(schema, "properties")) == 0)
        return;
    markdown_header(out, "Argument | Type | Notes");
    append_members(out, "", schema);
    g_string_append_c(out, '\n');
}

void fill_tools(GString *out)
{
    g_autoptr(GPtrArray) tools = tools_list();
    for (unsigned i = 0; i < tools->len; i++) {
        const Tool *tool = tools->pdata[i];
        if (!tool->description)
            continue;
        g_string_append_printf(out, "## %s\n\n", tool->name);
        append_conditions(out, tool);
        g_string_append(out, "> ");
        markdown_paragraph(out, tool->description);
        append_arguments(out, tool);
    }
}
