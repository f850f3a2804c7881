#include "bot/tools/document/html.h"

#include <stdlib.h>
#include <string.h>

#include "base/regex.h"
#include "base/text.h"
#include "bot/tools/document/extract.h"

enum { MAX_LINK_BYTES = 2000 };

#define URI_FLAGS (G_URI_FLAGS_ENCODED | G_URI_FLAGS_PARSE_RELAXED)

typedef void (*Write)(HtmlWriter *writer, const GumboNode *node, Prose *prose);

static void write_node(HtmlWriter *writer, const GumboNode *node, Prose *prose);

bool html_take_room(HtmlWriter *writer, size_t bytes)
{
    writer->room -= MIN(writer->room, bytes);
    return writer->room > 0;
}

static bool is_hidden(const GumboNode *node)
{
    const char *style = html_attribute(node, "style"), *hidden = html_attribute(node, "hidden");
    if (!hidden && !(style && g_regex_match(REGEX("(?i)display\\s*+:\\s*+none", G_REGEX_RAW), style, 0, NULL)))
        return false;
    /* These are hidden only until a script has run: a whole page, another tab, and a part that React streams. */
    return html_tag(node) != GUMBO_TAG_BODY && g_strcmp0(html_attribute(node, "role"), "tabpanel") != 0 &&
           g_strcmp0(hidden, "until-found") != 0 && !g_str_has_prefix(html_attribute(node, "id") ?: "", "S:");
}

bool html_is_shown(const GumboNode *node)
{
    static const bool holds_no_prose[GUMBO_TAG_LAST + 1] = {
        [GUMBO_TAG_HEAD] = true,     [GUMBO_TAG_SCRIPT] = true,        [GUMBO_TAG_STYLE] = true,
        [GUMBO_TAG_TEMPLATE] = true, [GUMBO_TAG_SVG] = true,           [GUMBO_TAG_TITLE] = true,
        [GUMBO_TAG_IFRAME] = true,   [GUMBO_TAG_NOFRAMES] = true,      [GUMBO_TAG_NOEMBED] = true,
        [GUMBO_TAG_DATALIST] = true, [GUMBO_TAG_ANNOTATION_XML] = true};
    return !holds_no_prose[html_tag(node)] && !is_hidden(node);
}

void html_write_children(HtmlWriter *writer, const GumboNode *node, Prose *prose)
{
    for (unsigned i = 0; writer->room > 0 && html_child(node, i); i++)
        write_node(writer, html_child(node, i), prose);
}

/* Puts the children's text between the two, and the spaces around it outside them. */
static void add_enclosed(HtmlWriter *writer, Prose *prose, const Prose *inner, const char *before, const char *after)
{
    g_autofree char *whole = inner->text->len ? g_strconcat(before, inner->text->str, after, NULL) : g_strdup("");
    prose->space |= inner->began_with_space;
    html_take_room(writer, strlen(before) + strlen(after));
    prose_add_verbatim(prose, whole);
    prose->space |= inner->space;
}

static void write_enclosed(HtmlWriter *writer, const GumboNode *node, Prose *prose, const char *before,
                           const char *after)
{
    g_auto(Prose) inner = prose_begin(true);
    html_write_children(writer, node, &inner);
    add_enclosed(writer, prose, &inner, before, after);
}

static void write_line(HtmlWriter *writer, const GumboNode *node, Prose *prose)
{
    prose_break(prose, 1);
    html_write_children(writer, node, prose);
    prose_break(prose, 1);
}

static void write_paragraph(HtmlWriter *writer, const GumboNode *node, Prose *prose)
{
    prose_break(prose, writer->in_item ? 1 : 2);
    html_write_children(writer, node, prose);
    prose_break(prose, writer->in_item ? 1 : 2);
}

static void write_heading(HtmlWriter *writer, const GumboNode *node, Prose *prose)
{
    const char *marks = &"###### "[GUMBO_TAG_H6 - html_tag(node)];
    prose_break(prose, 2);
    write_enclosed(writer, node, prose, prose->is_one_line ? "" : marks, "");
    prose_break(prose, 2);
}

static void write_item(HtmlWriter *writer, const GumboNode *node, Prose *prose, const char *marker)
{
    g_autofree char *indent = g_strnfill(strlen(marker), ' ');
    bool was_in_item = writer->in_item;
    if (prose->is_one_line && prose->text->len > 0 && node->index_within_parent > 1)
        g_string_append_c(prose->text, ';');
    prose_break(prose, 1);
    size_t before = prose_indent(prose, marker, indent);
    writer->in_item = true;
    html_write_children(writer, node, prose);
    writer->in_item = was_in_item;
    prose_outdent(prose, before);
}

static int number_of(const GumboNode *node, const char *attribute, int otherwise)
{
    const char *text = html_attribute(node, attribute);
    long number = text ? strtol(text, NULL, 10) : otherwise;
    return (int)CLAMP(number, -99999999, 99999999);
}

static void write_list(HtmlWriter *writer, const GumboNode *node, Prose *prose)
{
    int number = number_of(node, "start", 1);
    const GumboNode *child;
    prose_break(prose, writer->in_item ? 1 : 2);
    for (unsigned i = 0; writer->room > 0 && (child = html_child(node, i)); i++) {
        if (html_tag(child) != GUMBO_TAG_LI || !html_is_shown(child)) {
            write_node(writer, child, prose);
            continue;
        }
        number = number_of(child, "value", number);
        g_autofree char *marker = html_tag(node) == GUMBO_TAG_OL ? g_strdup_printf("%d. ", number++) : g_strdup("- ");
        write_item(writer, child, prose, marker);
    }
    prose_break(prose, writer->in_item ? 1 : 2);
}

static void write_indented(HtmlWriter *writer, const GumboNode *node, Prose *prose)
{
    bool is_quote = html_tag(node) == GUMBO_TAG_BLOCKQUOTE;
    prose_break(prose, is_quote ? 2 : 1);
    size_t before = prose_indent(prose, is_quote ? "> " : "  ", is_quote ? "> " : "  ");
    html_write_children(writer, node, prose);
    prose_outdent(prose, before);
}

static bool is_text(const GumboNode *node)
{
    return node->type == GUMBO_NODE_TEXT || node->type == GUMBO_NODE_WHITESPACE || node->type == GUMBO_NODE_CDATA;
}

/* As rustdoc and Pygments mark them. */
static bool is_line_number(const GumboNode *node)
{
    return html_attribute(node, "data-nosnippet") || g_strcmp0(html_attribute(node, "class"), "linenos") == 0;
}

/* Some highlighters put each line of code in an element of its own. */
static void gather_code(const HtmlWriter *writer, const GumboNode *node, GString *code)
{
    if (is_text(node))
        g_string_append(code, node->v.text.text);
    for (unsigned i = 0; html_child(node, i); i++)
        if (html_child(node, i) != writer->moved && html_is_shown(html_child(node, i)) &&
            !is_line_number(html_child(node, i)))
            gather_code(writer, html_child(node, i), code);
    GumboTag tag = html_tag(node);
    bool ends_line = tag == GUMBO_TAG_DIV || tag == GUMBO_TAG_P || tag == GUMBO_TAG_LI || tag == GUMBO_TAG_TR;
    if (tag == GUMBO_TAG_BR || (ends_line && code->len > 0 && code->str[code->len - 1] != '\n'))
        g_string_append_c(code, '\n');
}

static void write_code(HtmlWriter *writer, const GumboNode *node, Prose *prose)
{
    bool was_in_code = writer->in_code;
    writer->in_code = true;
    write_enclosed(writer, node, prose, was_in_code ? "" : "`", was_in_code ? "" : "`");
    writer->in_code = was_in_code;
}

static void write_code_block(HtmlWriter *writer, const GumboNode *node, Prose *prose)
{
    if (prose->is_one_line)
        return write_code(writer, node, prose);
    g_autoptr(GString) code = g_string_new(NULL);
    gather_code(writer, node, code);
    text_replace(code, "\u00A0", " ");
    const char *lines = g_strchomp(code->str + strspn(code->str, "\n"));
    g_autofree char *block = text_code_block(lines);
    if (!*lines)
        return;
    /* Each line gets the indent. */
    size_t size = strlen(block);
    for (const char *at = block; (at = strchr(at, '\n')); at++)
        size += prose->indent->len;
    if (size > writer->room)
        block[text_complete_length(block, MIN(strlen(block), writer->room / (prose->indent->len + 1)))] = '\0';
    html_take_room(writer, size);
    prose_break(prose, 2);
    prose_add_verbatim(prose, block);
    prose_break(prose, 2);
}

/* NULL for one that leads to no other page. */
static char *resolve(const HtmlWriter *writer, const char *reference)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(reference ?: ""));
    if (!*trimmed || *trimmed == '#' || strlen(trimmed) > MAX_LINK_BYTES)
        return NULL;
    g_autofree char *escaped = g_uri_escape_string(trimmed, "!#$%&'()*+,/:;=?@[]", FALSE);
    g_autoptr(GUri) base = g_uri_parse(writer->base, URI_FLAGS, NULL);
    g_autoptr(GUri) uri = g_uri_parse_relative(base, escaped, URI_FLAGS, NULL);
    /* GLib 2.74 can take a path's first slash away with its dots, and then complains of its own result. */
    bool is_whole = uri && (!g_uri_get_host(uri) || strchr("/", *g_uri_get_path(uri)));
    g_autofree char *url = is_whole ? g_uri_to_string(uri) : NULL;
    return url && g_regex_match(REGEX("\\A(?:https?|ftp|mailto):", G_REGEX_RAW), url, 0, NULL) ? g_steal_pointer(&url)
                                                                                               : NULL;
}

static bool is_large(const GumboNode *node)
{
    return html_tag(node) == GUMBO_TAG_PRE || html_tag(node) == GUMBO_TAG_TABLE || html_tag(node) == GUMBO_TAG_LI;
}

static void write_link(HtmlWriter *writer, const GumboNode *node, Prose *prose)
{
    const char *href = html_attribute(node, "href");
    if (!href || writer->in_link)
        return html_write_children(writer, node, prose);
    g_autofree char *url = resolve(writer, href);
    g_autofree char *after = url ? g_strdup_printf("](%s)", url) : NULL;
    g_auto(Prose) inner = prose_begin(true);
    /* A link that was never closed takes in whatever follows it. */
    bool keeps_lines = html_find(node, is_large);
    writer->in_link = true;
    html_write_children(writer, node, keeps_lines ? prose : &inner);
    writer->in_link = false;
    static const char *const permalinks[] = {"¶", "#", "§", "🔗", "\u200B", NULL};
    if (!url && g_strv_contains(permalinks, inner.text->str))
        return;
    bool is_plain = !url || g_str_equal(url, inner.text->str);
    add_enclosed(writer, prose, &inner, is_plain ? "" : "[", is_plain ? "" : after);
}

static void add_words(HtmlWriter *writer, Prose *prose, const char *words)
{
    size_t length = strlen(words);
    g_autofree char *start = length > writer->room ? g_strndup(words, text_complete_length(words, writer->room)) : NULL;
    html_take_room(writer, length + prose->indent->len);
    prose_add_words(prose, start ?: words);
}

static void write_image(HtmlWriter *writer, const GumboNode *node, Prose *prose)
{
    const char *alt = html_attribute(node, "alt");
    g_autofree char *words = text_is_empty(alt) ? NULL : g_strdup_printf(writer->in_link ? " %s " : "[image: %s]", alt);
    if (words)
        add_words(writer, prose, words);
}

static void write_frame(HtmlWriter *writer, const GumboNode *node, Prose *prose)
{
    g_autofree char *url = resolve(writer, html_attribute(node, "src"));
    g_autofree char *words = url ? g_strdup_printf(" [frame](%s) ", url) : NULL;
    if (words)
        add_words(writer, prose, words);
}

static void write_input(HtmlWriter *writer, const GumboNode *node, Prose *prose)
{
    if (g_strcmp0(html_attribute(node, "type"), "checkbox") == 0 && !html_attribute(node, "id"))
        add_words(writer, prose, html_attribute(node, "checked") ? "[x] " : "[ ] ");
}

/* Without marks, 10² would read as 102, and a price that is struck out as one that holds. */
static void write_marked(HtmlWriter *writer, const GumboNode *node, Prose *prose)
{
    GumboTag tag = html_tag(node);
    const char *mark = tag == GUMBO_TAG_SUP ? "^" : tag == GUMBO_TAG_SUB ? "_" : "~~";
    write_enclosed(writer, node, prose, mark, *mark == '~' ? mark : "");
}

static void write_spaced(HtmlWriter *writer, const GumboNode *node, Prose *prose)
{
    prose->space = true;
    html_write_children(writer, node, prose);
    prose->space = true;
}

/* Of a table that is not written as rows. */
static void write_cell(HtmlWriter *writer, const GumboNode *node, Prose *prose)
{
    prose->divider = prose->text->len > 0;
    write_spaced(writer, node, prose);
}

/* clang-format off */
static const Write writers[GUMBO_TAG_LAST + 1] = {
    [GUMBO_TAG_H1 ... GUMBO_TAG_H6] = write_heading,
    [GUMBO_TAG_P] = write_paragraph, [GUMBO_TAG_HR] = write_paragraph, [GUMBO_TAG_DL] = write_paragraph,
    [GUMBO_TAG_ARTICLE] = write_paragraph, [GUMBO_TAG_SECTION] = write_paragraph, [GUMBO_TAG_NAV] = write_paragraph,
    [GUMBO_TAG_ASIDE] = write_paragraph, [GUMBO_TAG_HEADER] = write_paragraph, [GUMBO_TAG_FOOTER] = write_paragraph,
    [GUMBO_TAG_MAIN] = write_paragraph, [GUMBO_TAG_FIGURE] = write_paragraph, [GUMBO_TAG_DETAILS] = write_paragraph,
    [GUMBO_TAG_DIV] = write_line, [GUMBO_TAG_BR] = write_line, [GUMBO_TAG_LI] = write_line, [GUMBO_TAG_DT] = write_line,
    [GUMBO_TAG_TR] = write_line, [GUMBO_TAG_CAPTION] = write_line, [GUMBO_TAG_FIGCAPTION] = write_line,
    [GUMBO_TAG_SUMMARY] = write_line, [GUMBO_TAG_ADDRESS] = write_line, [GUMBO_TAG_CENTER] = write_line,
    [GUMBO_TAG_FORM] = write_line, [GUMBO_TAG_FIELDSET] = write_line, [GUMBO_TAG_LEGEND] = write_line,
    [GUMBO_TAG_TD] = write_cell, [GUMBO_TAG_TH] = write_cell, [GUMBO_TAG_BUTTON] = write_spaced,
    [GUMBO_TAG_OPTION] = write_spaced, [GUMBO_TAG_LABEL] = write_spaced,
    [GUMBO_TAG_UL] = write_list, [GUMBO_TAG_OL] = write_list, [GUMBO_TAG_MENU] = write_list,
    [GUMBO_TAG_BLOCKQUOTE] = write_indented, [GUMBO_TAG_DD] = write_indented,
    [GUMBO_TAG_PRE] = write_code_block, [GUMBO_TAG_XMP] = write_code_block, [GUMBO_TAG_LISTING] = write_code_block,
    [GUMBO_TAG_PLAINTEXT] = write_code_block, [GUMBO_TAG_TEXTAREA] = write_code_block,
    [GUMBO_TAG_CODE] = write_code, [GUMBO_TAG_KBD] = write_code, [GUMBO_TAG_SAMP] = write_code, [GUMBO_TAG_TT] = write_code,
    [GUMBO_TAG_SUP] = write_marked, [GUMBO_TAG_SUB] = write_marked, [GUMBO_TAG_DEL] = write_marked,
    [GUMBO_TAG_S] = write_marked, [GUMBO_TAG_STRIKE] = write_marked,
    [GUMBO_TAG_A] = write_link, [GUMBO_TAG_IMG] = write_image, [GUMBO_TAG_FRAME] = write_frame,
    [GUMBO_TAG_INPUT] = write_input, [GUMBO_TAG_TABLE] = html_write_table,
};
/* clang-format on */

static void write_node(HtmlWriter *writer, const GumboNode *node, Prose *prose)
{
    GumboTag tag = html_tag(node);
    /* Code is a span, unless it holds a block. */
    Write write = writers[tag] == write_code && !writer->in_code && html_find(node, is_large) ? NULL : writers[tag];
    if (is_text(node))
        add_words(writer, prose, node->v.text.text);
    else if (tag == GUMBO_TAG_IFRAME)
        write_frame(writer, node, prose);
    else if (node != writer->moved && html_is_shown(node))
        (write ?: html_write_children)(writer, node, prose);
}

static bool is_title(const GumboNode *node)
{
    return html_tag(node) == GUMBO_TAG_TITLE && node->v.element.tag_namespace == GUMBO_NAMESPACE_HTML;
}

static bool is_base(const GumboNode *node)
{
    return html_tag(node) == GUMBO_TAG_BASE && html_attribute(node, "href");
}

static bool is_main(const GumboNode *node)
{
    return (html_tag(node) == GUMBO_TAG_MAIN || g_strcmp0(html_attribute(node, "role"), "main") == 0) &&
           html_is_shown(node);
}

static bool is_forwarding(const GumboNode *node)
{
    return html_tag(node) == GUMBO_TAG_META &&
           g_ascii_strcasecmp(html_attribute(node, "http-equiv") ?: "", "refresh") == 0;
}

static void write_head(HtmlWriter *writer, const GumboNode *root, Prose *prose)
{
    const GumboNode *title = html_find(root, is_title), *forwarding = html_find(root, is_forwarding);
    if (title)
        write_enclosed(writer, title, prose, "Title: ", "");
    const char *content = forwarding ? html_attribute(forwarding, "content") : NULL;
    g_auto(GStrv) parts = g_regex_split(REGEX("(?i)url\\s*+=\\s*+['\"]?([^'\"]++)", G_REGEX_RAW), content ?: "", 0);
    g_autofree char *url = g_strv_length(parts) > 1 ? resolve(writer, parts[1]) : NULL;
    g_autofree char *words = url ? g_strconcat("Forwards to: ", url, NULL) : NULL;
    prose_break(prose, 1);
    prose_add_verbatim(prose, words ?: "");
    prose_break(prose, 2);
}

/* A site's menus can fill pages, so what the page marks as its content comes first. */
static void write_body(HtmlWriter *writer, const GumboNode *root, Prose *prose)
{
    g_auto(Prose) rest = prose_begin(false);
    writer->moved = html_find(root, is_main);
    if (writer->moved)
        html_write_children(writer, writer->moved, prose);
    html_write_children(writer, root, writer->moved ? &rest : prose);
    prose_break(prose, 2);
    add_enclosed(writer, prose, &rest, "[Around the main content:]\n\n", "");
}

bool extract_html(const GString *html, const char *url, Extract *extract, GError **error)
{
    g_autoptr(HtmlTree) tree = html_tree_parse(html, error);
    if (!tree)
        return false;
    const GumboNode *root = html_tree_root(tree), *base = html_find(root, is_base);
    HtmlWriter writer = {.base = url, .room = extract->max_bytes};
    g_autofree char *own_base = base ? resolve(&writer, html_attribute(base, "href")) : NULL;
    writer.base = own_base ?: url;
    g_auto(Prose) prose = prose_begin(false);
    write_head(&writer, root, &prose);
    write_body(&writer, root, &prose);
    /* A reference can name a character that no text may hold. */
    g_autofree char *valid = text_from_bytes(prose.text->str, prose.text->len);
    extract_add_line(extract, valid);
    if (writer.room == 0)
        extract_note_cut(extract, "that size");
    return true;
}
