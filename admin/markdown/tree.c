#include "admin/markdown/tree.h"

#include <cmark-gfm-core-extensions.h>
#include <cmark-gfm.h>

#include "base/json.h"

enum { MAX_DEPTH = 24 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cmark_parser, cmark_parser_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cmark_node, cmark_node_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cmark_iter, cmark_iter_free)

static json_t *convert_children(cmark_node *parent, int depth, bool in_link);

static bool is_break(cmark_node *node)
{
    return cmark_node_get_type(node) == CMARK_NODE_SOFTBREAK || cmark_node_get_type(node) == CMARK_NODE_LINEBREAK;
}

static json_t *flatten(cmark_node *root)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(cmark_iter) walk = cmark_iter_new(root);
    for (cmark_event_type event; (event = cmark_iter_next(walk)) != CMARK_EVENT_DONE;) {
        cmark_node *node = cmark_iter_get_node(walk);
        bool ends_line =
            is_break(node) || (event == CMARK_EVENT_EXIT && cmark_node_get_type(node) == CMARK_NODE_PARAGRAPH);
        g_string_append(text, ends_line ? "\n" : cmark_node_get_literal(node) ?: "");
    }
    return json_text(text->str);
}

static json_t *right_aligned(cmark_node *table)
{
    json_t *columns = json_array();
    const uint8_t *alignments = cmark_gfm_extensions_get_table_alignments(table);
    for (uint16_t i = 0; i < cmark_gfm_extensions_get_table_columns(table); i++)
        json_array_append_new(columns, json_boolean(alignments[i] == 'r'));
    return columns;
}

static json_t *convert(cmark_node *node, int depth, bool in_link)
{
    cmark_node_type type = cmark_node_get_type(node);
    bool is_link = type == CMARK_NODE_LINK || type == CMARK_NODE_IMAGE;
    if (type == CMARK_NODE_TEXT || type == CMARK_NODE_HTML_INLINE || is_break(node) || (is_link && in_link))
        return flatten(node);
    const char *name = is_link                         ? "link"
                       : type == CMARK_NODE_HTML_BLOCK ? "paragraph"
                                                       : cmark_node_get_type_string(node);
    /* A table's rows and a list's items must stay what they are. */
    bool may_flatten = type == CMARK_NODE_BLOCK_QUOTE || type == CMARK_NODE_ITEM ||
                       (type & CMARK_NODE_TYPE_MASK) == CMARK_NODE_TYPE_INLINE;
    json_t *children = cmark_node_get_literal(node) || (may_flatten && depth >= MAX_DEPTH)
                           ? json_pack("[o]", flatten(node))
                           : convert_children(node, depth + 1, in_link || is_link);
    json_t *converted = json_pack("{s:s, s:o}", "type", name, "children", children);
    if (is_link)
        json_object_set_new(converted, "url", json_text(cmark_node_get_url(node)));
    else if (type == CMARK_NODE_CODE_BLOCK)
        json_object_set_new(converted, "info", json_text(cmark_node_get_fence_info(node)));
    else if (cmark_node_get_list_type(node) == CMARK_ORDERED_LIST)
        json_object_set_new(converted, "start", json_integer(cmark_node_get_list_start(node)));
    else if (g_str_equal(name, "table"))
        json_object_set_new(converted, "right", right_aligned(node));
    return converted;
}

static json_t *convert_children(cmark_node *parent, int depth, bool in_link)
{
    json_t *children = json_array();
    for (cmark_node *child = cmark_node_first_child(parent); child; child = cmark_node_next(child))
        json_array_append_new(children, convert(child, depth, in_link));
    return children;
}

json_t *markdown_tree(const char *text, size_t size)
{
    static const char *const extensions[] = {"table", "strikethrough", "autolink"};
    cmark_gfm_core_extensions_ensure_registered();
    g_autoptr(cmark_parser) parser = cmark_parser_new(CMARK_OPT_STRIKETHROUGH_DOUBLE_TILDE);
    for (size_t i = 0; i < G_N_ELEMENTS(extensions); i++)
        cmark_parser_attach_syntax_extension(parser, cmark_find_syntax_extension(extensions[i]));
    cmark_parser_feed(parser, text, size);
    g_autoptr(cmark_node) document = cmark_parser_finish(parser);
    return convert_children(document, 0, false);
}
