#include "bot/chat/slack/extras.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "bot/agent/revise.h"

enum { MAX_DEPTH = 10 };

/* Cells hold plain text, which must neither turn into markup nor end its cell or row. */
static void append_plain(GString *out, const char *text)
{
    static const char *const escapes[][2] = {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"|", "\\|"}, {"\n", " "}};
    g_autoptr(GString) escaped = g_string_new(text);
    for (size_t i = 0; i < G_N_ELEMENTS(escapes); i++)
        text_replace(escaped, escapes[i][0], escapes[i][1]);
    g_string_append(out, escaped->str);
}

static void append_link(GString *out, const char *url, const char *label)
{
    bool labelled = *label && !g_str_equal(label, url);
    append_plain(out, labelled ? label : "");
    g_string_append(out, labelled ? " (" : "");
    append_plain(out, url);
    g_string_append(out, labelled ? ")" : "");
}

static void append_leaf(GString *out, const json_t *leaf)
{
    static const struct {
        const char *member, *before, *after;
    } kinds[] = {{"text", "", ""},   {"user_id", "<@", ">"},    {"channel_id", "<#", ">"}, {"name", ":", ":"},
                 {"range", "@", ""}, {"usergroup_id", "@", ""}, {"fallback", "", ""},      {"value", "", ""}};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        const json_t *value = json_object_get(leaf, kinds[i].member);
        if (json_string_length(value) == 0 && !json_is_number(value))
            continue;
        g_autofree char *text = json_is_string(value) ? g_strdup(json_string_value(value))
                                                      : g_strdup_printf("%.15g", json_number_value(value));
        g_string_append(out, kinds[i].before);
        append_plain(out, text);
        g_string_append(out, kinds[i].after);
        return;
    }
}

static void append_cell(GString *out, const json_t *element, int depth)
{
    const json_t *children = json_object_get(element, "elements");
    if (json_get_text(element, "url", NULL))
        append_link(out, json_get_text(element, "url", ""), json_get_text(element, "text", ""));
    else if (!children)
        append_leaf(out, element);
    for (size_t i = 0; depth < MAX_DEPTH && i < json_array_size(children); i++) {
        const json_t *child = json_array_get(children, i);
        if (i > 0 && json_object_get(child, "elements"))
            g_string_append_c(out, ' ');
        append_cell(out, child, depth + 1);
    }
}

static void append_table(GString *out, const json_t *rows)
{
    g_string_append(out, CONTEXT_TABLE);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        for (size_t j = 0; j < json_array_size(row); j++) {
            g_string_append(out, "| ");
            append_cell(out, json_array_get(row, j), 0);
            g_string_append_c(out, ' ');
        }
        g_string_append(out, "|\n");
    }
}

static void collect(GString *out, const json_t *value, int depth)
{
    static const char *const members[] = {"author_name", "pretext", "title",  "title_link",     "text",    "value",
                                          "elements",    "fields",  "blocks", "message_blocks", "message", "footer"};
    const char *type = json_get_text(value, "type", "");
    /* A rich_text block repeats the message's own text, and buttons say nothing. */
    if (depth > MAX_DEPTH || g_str_equal(type, "rich_text") || g_str_equal(type, "actions"))
        return;
    size_t before = out->len;
    if (json_is_array(json_object_get(value, "rows")))
        append_table(out, json_object_get(value, "rows"));
    if (json_string_length(value) > 0)
        g_string_append_printf(out, "%s\n", json_string_value(value));
    for (size_t i = 0; i < json_array_size(value); i++)
        collect(out, json_array_get(value, i), depth + 1);
    for (size_t i = 0; json_is_object(value) && i < G_N_ELEMENTS(members); i++)
        collect(out, json_object_get(value, members[i]), depth + 1);
    if (json_is_object(value) && out->len == before)
        collect(out, json_object_get(value, "fallback"), depth + 1);
}

/* An app's `text` is only what a notification shows, so its rich text may say more. */
static void collect_rich_text(GString *out, const json_t *blocks, const char *text)
{
    for (size_t i = 0; i < json_array_size(blocks); i++) {
        const json_t *block = json_array_get(blocks, i);
        g_autoptr(GString) line = g_string_new(NULL);
        if (g_str_equal(json_get_text(block, "type", ""), "rich_text"))
            append_cell(line, block, 0);
        if (line->len > strlen(text))
            g_string_append_printf(out, "%s\n", line->str);
    }
}

char *extras_markup(const json_t *message)
{
    GString *out = g_string_new(NULL);
    if (json_object_get(message, "bot_id"))
        collect_rich_text(out, json_object_get(message, "blocks"), json_get_text(message, "text", ""));
    collect(out, json_object_get(message, "blocks"), 0);
    collect(out, json_object_get(message, "attachments"), 0);
    return g_strchomp(g_string_free(out, FALSE));
}

bool extras_have_table(const char *markup)
{
    return strstr(markup, CONTEXT_TABLE) != NULL;
}

json_t *extras_files(const json_t *message)
{
    json_t *files = json_array();
    json_array_extend(files, json_object_get(message, "files"));
    /* An app writes its own attachments, and could name there a file that only Thimble may read. */
    const json_t *attachments = json_object_get(message, "bot_id") ? NULL : json_object_get(message, "attachments");
    for (size_t i = 0; i < json_array_size(attachments); i++)
        if (json_get_bool(json_array_get(attachments, i), "is_share", false))
            json_array_extend(files, json_object_get(json_array_get(attachments, i), "files"));
    return files;
}
