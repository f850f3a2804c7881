/* Reading a conversation's items, and the embedded prompts. */
#include <string.h>

#include "base/embed.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/agent/model/model.h"

enum { MAX_CALL_ID_BYTES = 40 };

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

static bool id_is_used(const json_t *items, const char *id)
{
    for (size_t i = 0; i < json_array_size(items); i++)
        if (g_str_equal(json_get_text(json_array_get(items, i), "call", ""), id))
            return true;
    return false;
}

void parts_mend_call_ids(json_t *parts, const json_t *items)
{
    json_auto_t *seen = json_array();
    size_t index = 0;
    json_t *part = NULL;
    json_array_foreach (parts, index, part) {
        if (!part_is(part, "call"))
            continue;
        const char *id = json_get_text(part, "id", "");
        size_t length = strspn(id, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-");
        if (length == 0 || length > MAX_CALL_ID_BYTES || id[length] || json_array_has_text(seen, id) ||
            id_is_used(items, id)) {
            g_autofree char *random = text_random_hex(12);
            json_object_set_new(part, "id", json_sprintf("call_%s", random));
        }
        json_array_append(seen, json_object_get(part, "id"));
    }
}

const char *model_text(const char *name)
{
    return embedded_find(model_texts, name)->data;
}
