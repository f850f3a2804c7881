#include "bot/mcp/headers.h"

#include <string.h>

#include "base/json.h"

#define MARK "x-mcp-header"
#define ENCODED_START "=?base64?"
#define ENCODED_END "?="
#define TOKEN_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "!#$%&'*+-.^_`|~"

bool mcp_is_visible_ascii(const char *text, size_t most)
{
    size_t length = 0;
    while (g_ascii_isgraph(text[length]))
        length++;
    return length > 0 && length <= most && !text[length];
}

static bool is_plain(const char *value)
{
    for (const char *at = value; *at; at++)
        if (!g_ascii_isprint(*at))
            return false;
    return *value != ' ' && !g_str_has_suffix(value, " ") &&
           !(g_str_has_prefix(value, ENCODED_START) && g_str_has_suffix(value, ENCODED_END));
}

char *mcp_header_line(const char *name, const char *value)
{
    /* To libcurl, "Name:" means that the header is to be left out. */
    if (!*value)
        return g_strconcat(name, ";", NULL);
    if (is_plain(value))
        return g_strconcat(name, ": ", value, NULL);
    g_autofree char *encoded = g_base64_encode((const guchar *)value, strlen(value));
    return g_strconcat(name, ": " ENCODED_START, encoded, ENCODED_END, NULL);
}

static bool is_primitive(const json_t *type)
{
    static const char *const primitives[] = {"string", "integer", "boolean", NULL};
    if (json_array_size(type) == 2 && json_array_has_text(type, "null"))
        return is_primitive(json_array_get(type, 0)) || is_primitive(json_array_get(type, 1));
    return json_is_string(type) && g_strv_contains(primitives, json_string_value(type));
}

static const char *mark_problem(const json_t *schema, json_t *seen)
{
    const char *name = json_get_text(schema, MARK, "");
    if (!*name || name[strspn(name, TOKEN_CHARACTERS)])
        return "an argument's " MARK " is not the name of a header";
    if (!is_primitive(json_object_get(schema, "type")))
        return "an argument with " MARK " is not a string, an integer or a boolean";
    g_autofree char *lower = g_ascii_strdown(name, -1);
    if (json_object_get(seen, lower))
        return "two arguments have the same " MARK;
    json_object_set_new(seen, lower, json_true());
    return NULL;
}

static const char *properties_problem(const json_t *schema, json_t *seen)
{
    const char *key;
    json_t *property;
    json_object_foreach (json_object_get(schema, "properties"), key, property) {
        const char *problem = json_object_get(property, MARK) ? mark_problem(property, seen) : NULL;
        if (problem || (problem = properties_problem(property, seen)))
            return problem;
    }
    return NULL;
}

const char *mcp_param_headers_problem(const json_t *schema)
{
    json_auto_t *seen = json_object();
    return properties_problem(schema, seen);
}

static char *value_text(const json_t *value)
{
    if (json_is_real(value))
        return g_strdup_printf("%.17g", json_real_value(value));
    if (json_is_integer(value) || json_is_boolean(value))
        return json_format(value);
    return g_strdup(json_string_value(value));
}

void mcp_param_headers_add(GStrvBuilder *lines, const json_t *schema, const json_t *arguments)
{
    const char *key;
    json_t *property;
    json_object_foreach (json_object_get(schema, "properties"), key, property) {
        const json_t *value = json_object_get(arguments, key);
        const char *mark = json_get_text(property, MARK, NULL);
        g_autofree char *text = mark ? value_text(value) : NULL;
        if (text) {
            g_autofree char *name = g_strconcat("Mcp-Param-", mark, NULL);
            g_autofree char *line = mcp_header_line(name, text);
            g_strv_builder_add(lines, line);
        } else if (json_is_object(value)) {
            mcp_param_headers_add(lines, property, value);
        }
    }
}

/* Reads a quoted string, or a bare value, in which servers put more than the standard allows. */
static char *read_value(const char **cursor)
{
    const char *at = *cursor;
    if (*at != '"') {
        *cursor += strcspn(at, ", \t");
        return g_strndup(at, (size_t)(*cursor - at));
    }
    GString *value = g_string_new(NULL);
    for (at++; *at && *at != '"'; at++) {
        at += *at == '\\' && at[1];
        g_string_append_c(value, *at);
    }
    *cursor = *at ? at + 1 : at;
    return g_string_free(value, FALSE);
}

char *mcp_challenge_get(const char *header, const char *name)
{
    bool is_bearer = false;
    for (const char *at = header; at && *at;) {
        size_t length = strspn(at, TOKEN_CHARACTERS);
        g_autofree char *word = g_strndup(at, length);
        at += MAX(length, 1);
        at += strspn(at, " \t");
        if (length == 0)
            continue;
        if (*at != '=') {
            is_bearer = g_ascii_strcasecmp(word, "Bearer") == 0;
            continue;
        }
        at += 1 + strspn(at + 1, " \t");
        g_autofree char *value = read_value(&at);
        if (is_bearer && g_ascii_strcasecmp(word, name) == 0)
            return g_utf8_make_valid(value, -1);
    }
    return NULL;
}
