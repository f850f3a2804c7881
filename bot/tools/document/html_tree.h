/* HTML, parsed as a browser would by Gumbo, within limits of time, memory and depth. */
#pragma once
#include <glib.h>
#include <gumbo.h>
#include <stdbool.h>

typedef struct HtmlTree HtmlTree;

/* `html` is UTF-8, and must outlive the tree. Fails with ERROR_TOO_LARGE. A tree that is returned is shallow enough to
 * be walked by recursion. */
HtmlTree *html_tree_parse(const GString *html, GError **error);
void html_tree_free(HtmlTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HtmlTree, html_tree_free)

const GumboNode *html_tree_root(const HtmlTree *tree);

/* GUMBO_TAG_LAST for what is not an element. */
static inline GumboTag html_tag(const GumboNode *node)
{
    return node->type == GUMBO_NODE_ELEMENT || node->type == GUMBO_NODE_TEMPLATE ? node->v.element.tag : GUMBO_TAG_LAST;
}

/* NULL after the last. */
static inline const GumboNode *html_child(const GumboNode *node, unsigned index)
{
    return html_tag(node) != GUMBO_TAG_LAST && index < node->v.element.children.length
               ? node->v.element.children.data[index]
               : NULL;
}

/* NULL if the node lacks it. */
const char *html_attribute(const GumboNode *node, const char *name);

/* The first node below `node` that passes the test, or NULL. */
const GumboNode *html_find(const GumboNode *node, bool (*test)(const GumboNode *node));
