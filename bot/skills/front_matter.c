#include "bot/skills/front_matter.h"

#include <string.h>
#include <yaml.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

enum { MAX_YAML_BYTES = 8192, MAX_DESCRIPTION_CHARACTERS = 1024 };

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_parser_t, yaml_parser_delete)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_document_t, yaml_document_delete)

/* With the opening line, so that the parser counts lines as the file does. */
static char *find_yaml(const char *text, GError **error)
{
    g_autoptr(GRegex) pattern =
        g_regex_new("\\A(---[ \\t]*\\n.*?)^---[ \\t]*$", G_REGEX_MULTILINE | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, text, 0, &match))
        return or_null(fail(error, ERROR_INVALID, "it must begin with `name` and `description` between two --- lines"));
    g_autofree char *yaml = g_match_info_fetch(match, 1);
    if (strlen(yaml) > MAX_YAML_BYTES)
        return or_null(fail(error, ERROR_TOO_LARGE, "its front matter is longer than %d bytes", MAX_YAML_BYTES));
    return g_steal_pointer(&yaml);
}

static bool parse(const char *yaml, yaml_document_t *document, GError **error)
{
    g_auto(yaml_parser_t) parser = {0};
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)yaml, strlen(yaml));
    if (yaml_parser_load(&parser, document))
        return true;
    return fail(error, ERROR_INVALID,
                "line %zu is not valid YAML: %s" NEXT_STEP "Correct it; a value that holds \": \" needs quotes.",
                parser.problem_mark.line + 1, parser.problem);
}

static const char *scalar_at(yaml_document_t *document, int index)
{
    const yaml_node_t *node = yaml_document_get_node(document, index);
    return node && node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : "";
}

static const char *field(yaml_document_t *document, const char *key)
{
    const yaml_node_t *root = yaml_document_get_root_node(document);
    if (!root || root->type != YAML_MAPPING_NODE)
        return "";
    for (const yaml_node_pair_t *pair = root->data.mapping.pairs.start; pair < root->data.mapping.pairs.top; pair++)
        if (g_str_equal(scalar_at(document, pair->key), key))
            return scalar_at(document, pair->value);
    return "";
}

json_t *front_matter_read(const char *text, GError **error)
{
    g_auto(yaml_document_t) document = {0};
    g_autofree char *yaml = find_yaml(text, error);
    if (!yaml || !parse(yaml, &document, error))
        return NULL;
    const char *name = field(&document, "name");
    g_autofree char *description = text_one_line(field(&document, "description"), G_MAXSIZE);
    if (!g_regex_match_simple("\\A(?=.{1,64}\\z)[a-z0-9]+(-[a-z0-9]+)*\\z", name, 0, 0))
        return or_null(fail(error, ERROR_INVALID,
                            "`name` must be 1 to 64 lower-case letters and digits, with single hyphens between them"));
    if (!*description || g_utf8_strlen(description, -1) > MAX_DESCRIPTION_CHARACTERS)
        return or_null(
            fail(error, ERROR_INVALID, "`description` must be text of 1 to %d characters", MAX_DESCRIPTION_CHARACTERS));
    return json_pack("{s:s, s:o}", "name", name, "description", json_text(description));
}
