#include "bot/tools/document/html_tree.h"

#include <setjmp.h>
#include <time.h>

#include "base/error.h"

enum { BLOCK_BYTES = 1 << 20, MAX_BYTES = 640 << 20, MAX_DEPTH = 1000, CALLS_BETWEEN_CLOCKS = 1024, ALIGNMENT = 8 };

/* Several times what ordinary pages take. Only deep nesting, which costs Gumbo the square of its size, needs more. */
#define PARSING_S 0.5
#define PARSING_S_PER_MIB 0.75

/* All that Gumbo allocates is freed together, which lets its allocator end a parse that goes on too long. */
struct HtmlTree {
    GumboOutput *output;
    GPtrArray *blocks;
    char *free_at;
    size_t free_bytes, bytes, calls;
    double deadline_s;
    jmp_buf give_up;
};

/* Processor time, so that a busy machine refuses no page. */
static double seconds_used(void)
{
    struct timespec used = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static void *allocate(void *data, size_t wanted)
{
    HtmlTree *tree = data;
    size_t size = (MAX(wanted, 1) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (++tree->calls % CALLS_BETWEEN_CLOCKS == 0 && seconds_used() > tree->deadline_s)
        longjmp(tree->give_up, 1);
    if (size > tree->free_bytes) {
        tree->free_bytes = MAX(size, BLOCK_BYTES);
        if ((tree->bytes += tree->free_bytes) > MAX_BYTES || !(tree->free_at = g_try_malloc(tree->free_bytes)))
            longjmp(tree->give_up, 1);
        g_ptr_array_add(tree->blocks, tree->free_at);
    }
    tree->free_bytes -= size;
    tree->free_at += size;
    return tree->free_at - size;
}

static void keep(void *data G_GNUC_UNUSED, void *memory G_GNUC_UNUSED)
{
}

static bool run_parser(HtmlTree *tree, const GString *html)
{
    if (setjmp(tree->give_up))
        return false;
    GumboOptions options = kGumboDefaultOptions;
    options.allocator = allocate;
    options.deallocator = keep;
    options.userdata = tree;
    options.max_errors = 0;
    tree->output = gumbo_parse_with_options(&options, html->str, html->len);
    return true;
}

static bool is_within(const GumboNode *node, unsigned levels)
{
    for (unsigned i = 0; html_child(node, i); i++)
        if (levels == 0 || !is_within(html_child(node, i), levels - 1))
            return false;
    return true;
}

HtmlTree *html_tree_parse(const GString *html, GError **error)
{
    g_autoptr(HtmlTree) tree = g_new0(HtmlTree, 1);
    tree->blocks = g_ptr_array_new_with_free_func(g_free);
    tree->deadline_s = seconds_used() + PARSING_S + PARSING_S_PER_MIB * (double)html->len / (1 << 20);
    if (run_parser(tree, html) && is_within(tree->output->root, MAX_DEPTH))
        return g_steal_pointer(&tree);
    return or_null(fail(error, ERROR_TOO_LARGE,
                        "its HTML is nested too deeply (over %d levels), or has too many elements" NEXT_STEP
                        "Look for a simpler page with the same content, or ask for it to be pasted.",
                        MAX_DEPTH));
}

void html_tree_free(HtmlTree *tree)
{
    g_ptr_array_unref(tree->blocks);
    g_free(tree);
}

const GumboNode *html_tree_root(const HtmlTree *tree)
{
    return tree->output->root;
}

const char *html_attribute(const GumboNode *node, const char *name)
{
    const GumboAttribute *found =
        html_tag(node) == GUMBO_TAG_LAST ? NULL : gumbo_get_attribute(&node->v.element.attributes, name);
    return found ? found->value : NULL;
}

const GumboNode *html_find(const GumboNode *node, bool (*test)(const GumboNode *node))
{
    const GumboNode *found = NULL, *child;
    for (unsigned i = 0; !found && (child = html_child(node, i)); i++)
        found = test(child) ? child : html_find(child, test);
    return found;
}
