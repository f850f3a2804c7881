#include "workspace/gateway/downloader/headers.h"

#include <string.h>

GPtrArray *headers_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

void headers_add(GPtrArray *headers, const char *name, const char *value)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    g_ptr_array_add(headers, g_strconcat(lower, ": ", value, NULL));
}

static const char *value_of(const char *line, const char *name)
{
    size_t length = strlen(name);
    return strncmp(line, name, length) == 0 && g_str_has_prefix(line + length, ": ") ? line + length + 2 : NULL;
}

const char *headers_get(const GPtrArray *headers, const char *name)
{
    const char *value = NULL;
    for (unsigned i = 0; !value && i < headers->len; i++)
        value = value_of(headers->pdata[i], name);
    return value;
}

unsigned headers_count(const GPtrArray *headers, const char *name)
{
    unsigned count = 0;
    for (unsigned i = 0; i < headers->len; i++)
        count += value_of(headers->pdata[i], name) != NULL;
    return count;
}

gboolean headers_have_word(const GPtrArray *headers, const char *name, const char *word)
{
    for (unsigned i = 0; i < headers->len; i++) {
        g_auto(GStrv) words = g_strsplit(value_of(headers->pdata[i], name) ?: "", ",", -1);
        for (char **each = words; *each; each++)
            if (g_ascii_strcasecmp(g_strstrip(*each), word) == 0)
                return TRUE;
    }
    return FALSE;
}

void headers_write(const GPtrArray *headers, GString *out)
{
    for (unsigned i = 0; i < headers->len; i++)
        g_string_append(g_string_append(out, headers->pdata[i]), "\r\n");
}
