#include "declared/document.h"

#include <yaml.h>

#include "base/error.h"
#include "base/json_escapes.h"

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_event_t, yaml_event_delete)

enum { MAX_EXPANDED_BYTES = 4 << 20 };

typedef struct {
    yaml_parser_t parser;
    Document *document;
    json_t *anchors; /* {NAME: [value, values, bytes, height]} */
    json_int_t values, bytes;
    int deepest; /* reached within the value that is being read */
    int line;
} Parse;

static bool next_event(Parse *parse, yaml_event_t *event, GError **error)
{
    bool parsed = yaml_parser_parse(&parse->parser, event);
    parse->line = (int)(parsed ? event->start_mark.line : parse->parser.problem_mark.line) + 1;
    return parsed || fail(error, ERROR_INVALID, "it is not YAML: %s", parse->parser.problem ?: "it cannot be read");
}

static bool count(Parse *parse, json_int_t values, json_int_t bytes, int depth, GError **error)
{
    parse->values += values;
    parse->bytes += bytes;
    parse->deepest = MAX(parse->deepest, depth);
    if (depth > DOCUMENT_MAX_DEPTH)
        return fail(error, ERROR_TOO_LARGE, "it is nested more than %d deep", DOCUMENT_MAX_DEPTH);
    if (parse->values > DOCUMENT_MAX_VALUES || parse->bytes > MAX_EXPANDED_BYTES)
        return fail(error, ERROR_TOO_LARGE, "it holds more than %d values or %d MiB once its aliases are expanded",
                    DOCUMENT_MAX_VALUES, MAX_EXPANDED_BYTES >> 20);
    return true;
}

static json_t *read_scalar(const yaml_event_t *event)
{
    const char *text = (const char *)event->data.scalar.value;
    if (event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        return json_text(text);
    if (!*text || g_str_equal(text, "~") || g_str_equal(text, "null"))
        return json_null();
    bool truth = g_ascii_strcasecmp(text, "true") == 0;
    return truth || g_ascii_strcasecmp(text, "false") == 0 ? json_boolean(truth) : json_text(text);
}

static json_t *read_alias(Parse *parse, const char *name, int depth, GError **error)
{
    json_t *value = NULL;
    json_int_t values = 0, bytes = 0;
    int height = 0;
    if (json_unpack(json_object_get(parse->anchors, name), "[oIIi]", &value, &values, &bytes, &height) != 0)
        return or_null(fail(error, ERROR_INVALID, "the alias *%.40s names no finished anchor", name));
    return count(parse, values, bytes, depth + height, error) ? json_incref(value) : NULL;
}

static void merge(json_t *mapping, json_t *others)
{
    json_object_update_missing(mapping, others);
    for (size_t i = 0; i < json_array_size(others); i++)
        json_object_update_missing(mapping, json_array_get(others, i));
}

static json_t *read_value(Parse *parse, const yaml_event_t *event, int depth, GError **error);

/* A mapping's keys and values arrive in turn. */
static json_t *read_collection(Parse *parse, bool is_mapping, int depth, GError **error)
{
    json_auto_t *collection = is_mapping ? json_object() : json_array();
    json_auto_t *key = NULL;
    for (int key_line = 0;;) {
        g_auto(yaml_event_t) event = {0};
        if (!next_event(parse, &event, error))
            return NULL;
        if (event.type == YAML_MAPPING_END_EVENT || event.type == YAML_SEQUENCE_END_EVENT)
            return json_steal(&collection);
        int line = key ? key_line : parse->line;
        json_auto_t *value = read_value(parse, &event, depth + 1, error);
        if (!value)
            return NULL;
        if (is_mapping && !key) {
            key = json_steal(&value);
            key_line = line;
            continue;
        }
        if (event.type != YAML_ALIAS_EVENT && !json_is_boolean(value) && !json_is_null(value))
            g_hash_table_insert(parse->document->lines, value, GINT_TO_POINTER(line));
        if (!is_mapping)
            json_array_append(collection, value);
        else if (g_strcmp0(scalar_text(key), "<<") == 0)
            merge(collection, value);
        else if (scalar_text(key))
            json_object_set(collection, scalar_text(key), value);
        json_decref(json_steal(&key));
    }
}

static json_t *read_value(Parse *parse, const yaml_event_t *event, int depth, GError **error)
{
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(parse, (const char *)event->data.alias.anchor, depth, error);
    bool is_scalar = event->type == YAML_SCALAR_EVENT, is_mapping = event->type == YAML_MAPPING_START_EVENT;
    if (!is_scalar && !is_mapping && event->type != YAML_SEQUENCE_START_EVENT)
        return json_null();
    json_int_t values = parse->values, bytes = parse->bytes;
    int deepest = parse->deepest;
    parse->deepest = 0;
    if (!count(parse, 1, is_scalar ? (json_int_t)event->data.scalar.length : 0, depth, error))
        return NULL;
    json_t *value = is_scalar ? read_scalar(event) : read_collection(parse, is_mapping, depth, error);
    if (value && event->type == YAML_SEQUENCE_START_EVENT &&
        g_strcmp0((const char *)event->data.sequence_start.tag, DOCUMENT_REFERENCE) == 0)
        value = json_pack("{s:o}", DOCUMENT_REFERENCE, value);
    const yaml_char_t *anchor = is_scalar    ? event->data.scalar.anchor
                                : is_mapping ? event->data.mapping_start.anchor
                                             : event->data.sequence_start.anchor;
    if (value && anchor)
        json_object_set_new(
            parse->anchors, (const char *)anchor,
            json_pack("[OIIi]", value, parse->values - values, parse->bytes - bytes, parse->deepest - depth));
    parse->deepest = MAX(parse->deepest, deepest);
    return value;
}

static json_t *read_root(Parse *parse, GError **error)
{
    for (;;) {
        g_auto(yaml_event_t) event = {0};
        if (!next_event(parse, &event, error))
            return NULL;
        if (event.type != YAML_STREAM_START_EVENT && event.type != YAML_DOCUMENT_START_EVENT)
            return read_value(parse, &event, 0, error);
    }
}

static Document *document_new(const char *file)
{
    Document *document = g_new(Document, 1);
    *document = (Document){g_strdup(file), .lines = g_hash_table_new(NULL, NULL)};
    return document;
}

Document *document_parse_yaml(const char *file, const char *text, int *line, GError **error)
{
    g_autoptr(Document) document = document_new(file);
    json_auto_t *anchors = json_object();
    Parse parse = {.document = document, .anchors = anchors};
    yaml_parser_initialize(&parse.parser);
    yaml_parser_set_input_string(&parse.parser, (const unsigned char *)text, strlen(text));
    document->root = read_root(&parse, error);
    yaml_parser_delete(&parse.parser);
    *line = parse.line;
    return document->root ? g_steal_pointer(&document) : NULL;
}

/* Blanks comments and trailing commas, and keeps every line where it is. */
static char *plain_json(const char *text)
{
    char *plain = g_strdup(text);
    char *comma = NULL;
    for (char *at = plain; *at; at++) {
        if (at[0] == '/' && (at[1] == '/' || at[1] == '*')) {
            const char *close = at[1] == '*' ? strstr(at + 2, "*/") : NULL;
            const char *end = close ? close + 2 : at + strcspn(at, at[1] == '*' ? "" : "\n");
            for (; at < end; at++)
                *at = *at == '\n' ? '\n' : ' ';
            at--;
            continue;
        }
        if (comma && (*at == '}' || *at == ']'))
            *comma = ' ';
        if (!g_ascii_isspace(*at))
            comma = *at == ',' ? at : NULL;
        if (*at == '"')
            for (at++; *at != '"'; at += *at == '\\' && at[1] ? 2 : 1)
                if (!*at)
                    return plain;
    }
    return plain;
}

/* jansson keeps no lines, but it keeps the order of keys, so one pass through the text finds them. */
static void find_lines(Document *document, json_t *object, const char **at, int *line, int depth)
{
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        g_autofree char *quoted = g_strconcat("\"", key, "\"", NULL);
        const char *found = strstr(*at, quoted) ?: *at + strlen(*at);
        for (; *at < found; ++*at)
            *line += **at == '\n';
        g_hash_table_insert(document->lines, value, GINT_TO_POINTER(*found ? *line : 0));
        if (depth < 2)
            find_lines(document, value, at, line, depth + 1);
    }
}

Document *document_parse_json(const char *file, const char *text, int *line, GError **error)
{
    g_autoptr(Document) document = document_new(file);
    g_autofree char *plain = plain_json(text);
    if (!json_check_count(plain, strlen(plain), error))
        return NULL;
    json_mend_escapes(plain);
    json_error_t problem;
    document->root = json_loads(plain, 0, &problem);
    *line = MAX(problem.line, 0);
    if (!document->root)
        return or_null(fail(error, ERROR_INVALID, "it is not JSON: %s", problem.text));
    find_lines(document, document->root, &(const char *){plain}, &(int){1}, 0);
    return g_steal_pointer(&document);
}

void document_free(Document *document)
{
    if (!document)
        return;
    g_free(document->file);
    json_decref(document->root);
    g_hash_table_unref(document->lines);
    g_free(document);
}

static const Document *read_once(Reader *reader, const char *key, const char *path, const char *text)
{
    void *known = NULL;
    if (!text || g_tree_lookup_extended(reader->documents, key, NULL, &known))
        return known;
    g_autoptr(GError) error = NULL;
    int line = 0;
    Document *document =
        (g_str_has_suffix(path, ".json") ? document_parse_json : document_parse_yaml)(path, text, &line, &error);
    /* A file that is all comments declares nothing. */
    if (!document || (!json_is_object(document->root) && !json_is_null(document->root)))
        note_add(reader->recipe->notes, (Place){path, line}, "", error ? error->message : "it is no mapping", false);
    if (document && (!json_is_object(document->root) || !reader_spend(reader, json_weight(document->root) / 4)))
        g_clear_pointer(&document, document_free);
    g_tree_insert(reader->documents, g_strdup(key), document);
    return document;
}

const Document *document_read(Reader *reader, const char *path)
{
    return read_once(reader, path, path, reader_text(reader, path));
}

const Document *document_read_text(Reader *reader, const char *path, const char *text)
{
    g_autofree char *key = g_strconcat(path, "\n", text, NULL);
    return reader_spend(reader, strlen(key)) ? read_once(reader, key, path, text) : NULL;
}

Place document_place(const Document *document, const json_t *value)
{
    return (Place){document->file, GPOINTER_TO_INT(g_hash_table_lookup(document->lines, value))};
}

json_t *document_dig(const json_t *value, const char *const *keys)
{
    for (; *keys; keys++)
        value = json_object_get(value, *keys);
    return (json_t *)value;
}

const char *scalar_text(const json_t *value)
{
    return json_is_boolean(value) ? (json_is_true(value) ? "true" : "false") : json_string_value(value);
}

static void flatten(json_t *list, json_t *value)
{
    if (value && !json_is_null(value) && !json_is_array(value))
        json_array_append(list, value);
    for (size_t i = 0; i < json_array_size(value); i++)
        flatten(list, json_array_get(value, i));
}

json_t *document_list(json_t *value)
{
    json_t *list = json_array();
    flatten(list, value);
    return list;
}
