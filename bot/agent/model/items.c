/* Reading a conversation's items, and the embedded prompts. */
#include "base/embed.h"
#include "base/json.h"
#include "bot/agent/model/model.h"

extern const EmbeddedFile model_texts[];

bool item_is(const json_t *item, const char *role)
{
    return g_str_equal(json_get_text(item, "role", ""), role);
}

bool part_is(const json_t *part, const char *type)
{
    return g_str_equal(json_get_text(part, "type", ""), type);
}

bool parts_have(const json_t *parts, const char *type)
{
    for (size_t i = 0; i < json_array_size(parts); i++)
        if (part_is(json_array_get(parts, i), type))
            return true;
    return false;
}

char *parts_text(const json_t *parts)
{
    GString *text = g_string_new(NULL);
    size_t index = 0;
    json_t *part = NULL;
    json_array_foreach (parts, index, part) {
        if (!part_is(part, "text"))
            continue;
        g_string_append(text, text->len ? "\n\n" : "");
        g_string_append(text, json_get_text(part, "text", ""));
    }
    return g_string_free(text, FALSE);
}

const char *model_text(const char *name)
{
    return embedded_find(model_texts, name)->data;
}
