#include "bot/config/headers.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/regex.h"

#define FORM "Write each as `Name: value`, with a semicolon between two."

void headers_append(json_t *headers, const char *name, const char *value)
{
    const char *before = json_get_text(headers, name, NULL);
    json_object_set_new(headers, name, before ? json_sprintf("%s,%s", before, value) : json_string(value));
}

static bool add_header(json_t *headers, const char *line, size_t number, GError **error)
{
    static const char *const own[] = {"host",       "content-type", "content-length",    "content-encoding",
                                      "connection", "expect",       "transfer-encoding", "accept-encoding",
                                      NULL};
    size_t length = strspn(line, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_.");
    if (length == 0 || line[length] != ':')
        return fail(error, ERROR_INVALID, "header %zu does not begin with a name and a colon" NEXT_STEP FORM, number);
    g_autofree char *name = g_ascii_strdown(line, (gssize)length);
    g_autoptr(Secret) value = g_strstrip(g_strdup(line + length + 1));
    if (!*value)
        return fail(error, ERROR_INVALID, "header %zu has no value" NEXT_STEP FORM, number);
    for (const char *c = value; *c; c++)
        if (!g_ascii_isprint(*c))
            return fail(error, ERROR_INVALID, "the value of header %zu has an unusual character at position %td",
                        number, c - value + 1);
    if (g_strv_contains(own, name))
        return fail(error, ERROR_INVALID, "the header %s is Thimble's own to set" NEXT_STEP "Leave it out.", name);
    headers_append(headers, name, value);
    return true;
}

json_t *headers_parse(const char *text, GError **error)
{
    /* A value may hold semicolons and commas, so they separate only where a name follows. */
    const GRegex *separator = REGEX("[\r\n]|\\\\n|;(?= *(?:[\\w.-]+:(?!//)|$))|,(?= *[\\w.-]+: )", G_REGEX_RAW);
    g_auto(GStrv) lines = g_regex_split(separator, text, 0);
    json_auto_t *headers = json_object();
    size_t number = 0;
    for (char **line = lines; *line; line++)
        if (*g_strstrip(*line) && !add_header(headers, *line, ++number, error))
            return NULL;
    return json_steal(&headers);
}
