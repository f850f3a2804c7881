#include "bot/skills/front_matter.h"

#include <string.h>
#include <yaml.h>

#include "base/error.h"
#include "base/json.h"
#include "base/regex.h"
#include "base/text.h"

enum { MAX_YAML_BYTES = 8192, MAX_DESCRIPTION_CHARACTERS = 1024 };

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_parser_t, yaml_parser_delete)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_document_t, yaml_document_delete)

/* With the opening line, so that the parser counts lines as the file does. */
static char *find_yaml(const char *text, GError **error)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(REGEX("\\A(\\s*^---\\h*\\n.*?)^---\\h*$", G_REGEX_MULTILINE | G_REGEX_DOTALL), text, 0, &match))
        return or_null(fail(error, ERROR_INVALID, "it must begin with `name` and `description` between two --- lines"));
    g_autofree char *yaml = g_match_info_fetch(match, 1);
    if (strlen(yaml) > MAX_YAML_BYTES)
        return or_null(fail(error, ERROR_TOO_LARGE, "its front matter is longer than %d bytes", MAX_YAML_BYTES));
    return g_steal_pointer(&yaml);
}

/* Other programs' keys are written for parsers that allow more than YAML does, so their lines are emptied. Text that
 * was pasted brings no-break spaces. */
static char *keep_own_keys(const char *yaml)
{
    g_autoptr(GString) plain = g_string_new(yaml);
    text_replace(plain, "\u00a0", " ");
    g_auto(GStrv) lines = g_strsplit(plain->str, "\n", -1);
    bool is_other = false;
    for (char **line = lines; *line; line++) {
        if (g_regex_match(REGEX("^\\w[\\w.-]*\\h*:", 0), *line, 0, NULL))
            is_other = !g_regex_match(REGEX("^(name|description)\\h*:", G_REGEX_CASELESS), *line, 0, NULL);
        if (is_other || !g_strchomp(*line)[0])
            **line = '\0';
    }
    return g_strjoinv("\n", lines);
}

static bool parse(const char *yaml, yaml_document_t *document, GError **error)
{
    g_auto(yaml_parser_t) parser = {0};
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)yaml, strlen(yaml));
    if (yaml_parser_load(&parser, document))
        return true;
    if (parser.error == YAML_READER_ERROR)
        return fail(error, ERROR_INVALID, "its front matter holds a control character" NEXT_STEP "Take that out.");
    bool has_tab = strstr(yaml, "\n\t") != NULL;
    return fail(error, ERROR_INVALID, "line %zu is not valid YAML: %s" NEXT_STEP "%s", parser.problem_mark.line + 1,
                parser.problem,
                has_tab ? "Indent with spaces: YAML allows no tab there."
                        : "Put a space after the key's colon, and quotes around a value that holds \": \" or begins "
                          "with punctuation.");
}

static const char *text_of(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

static const yaml_node_t *find_value(yaml_document_t *document, const char *key)
{
    const yaml_node_t *root = yaml_document_get_root_node(document);
    if (!root || root->type != YAML_MAPPING_NODE)
        return NULL;
    for (const yaml_node_pair_t *pair = root->data.mapping.pairs.start; pair < root->data.mapping.pairs.top; pair++)
        if (g_ascii_strcasecmp(text_of(yaml_document_get_node(document, pair->key)) ?: "", key) == 0)
            return yaml_document_get_node(document, pair->value);
    return NULL;
}

static const char *field(yaml_document_t *document, const char *key, GError **error)
{
    const yaml_node_t *value = find_value(document, key);
    if (!value)
        return or_null(fail(error, ERROR_INVALID,
                            "its front matter has no `%s`" NEXT_STEP
                            "Add the line `%s: ...`, with a space after the colon.",
                            key, key));
    return text_of(value)
               ?: or_null(fail(error, ERROR_INVALID,
                               "YAML takes its `%s` for a list or a table" NEXT_STEP "Put it in quotes.", key));
}

/* "#releases" is more likely a channel than a comment, but only the author knows. */
static bool check_no_comment(const char *yaml, const yaml_node_t *value, GError **error)
{
    const char *rest = g_utf8_offset_to_pointer(yaml, (glong)value->end_mark.index);
    return value->data.scalar.style != YAML_PLAIN_SCALAR_STYLE || rest[strspn(rest, " \t")] != '#' ||
           fail(error, ERROR_INVALID,
                "in line %zu, YAML takes the rest of the description, from its #, for a comment" NEXT_STEP
                "Put the description in quotes to keep it whole, or move the comment to a line of its own.",
                value->end_mark.line + 1);
}

/* YAML takes a first word such as "!important" or "&co" for a tag or an anchor, and drops it. */
static bool check_first_word(const char *yaml, const yaml_node_t *value, GError **error)
{
    char first = *g_utf8_offset_to_pointer(yaml, (glong)value->start_mark.index);
    return (first != '!' && first != '&') ||
           fail(error, ERROR_INVALID,
                "YAML drops the description's first word, since it begins with %c" NEXT_STEP
                "Put the description in quotes.",
                first);
}

static bool check_no_twins(const char *yaml, GError **error)
{
    const GRegex *twice =
        REGEX("^(name|description)\\h*:.*^\\1\\h*:", G_REGEX_MULTILINE | G_REGEX_DOTALL | G_REGEX_CASELESS);
    return !g_regex_match(twice, yaml, 0, NULL) ||
           fail(error, ERROR_INVALID, "its front matter gives `name` or `description` twice" NEXT_STEP "Keep one.");
}

json_t *front_matter_read(const char *text, GError **error)
{
    g_auto(yaml_document_t) document = {0};
    g_autofree char *whole = find_yaml(text, error);
    g_autofree char *yaml = whole ? keep_own_keys(whole) : NULL;
    const char *name = yaml && parse(yaml, &document, error) ? field(&document, "name", error) : NULL;
    const char *written = name ? field(&document, "description", error) : NULL;
    const yaml_node_t *node = written ? find_value(&document, "description") : NULL;
    if (!node || !check_no_comment(yaml, node, error) || !check_first_word(yaml, node, error) ||
        !check_no_twins(yaml, error))
        return NULL;
    g_autofree char *description = text_one_line(written, G_MAXSIZE);
    if (!g_regex_match_simple("\\A(?=.{1,64}\\z)[a-z0-9]+(-[a-z0-9]+)*\\z", name, 0, 0))
        return or_null(fail(error, ERROR_INVALID,
                            "`name` must be 1 to 64 lower-case letters and digits, with single hyphens between them"));
    if (!*description || g_utf8_strlen(description, -1) > MAX_DESCRIPTION_CHARACTERS)
        return or_null(
            fail(error, ERROR_INVALID, "`description` must be text of 1 to %d characters", MAX_DESCRIPTION_CHARACTERS));
    return json_pack("{s:s, s:o}", "name", name, "description", json_text(description));
}
