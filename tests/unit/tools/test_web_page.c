#include <string.h>

#include "base/error.h"
#include "bot/tools/document/extract.h"

#define HTML "text/html"

static char *read_page(const char *bytes, size_t size, const char *type, size_t max_bytes, GError **error)
{
    g_auto(Extract) extract = extract_begin();
    extract.max_bytes = max_bytes;
    g_autoptr(GBytes) content = g_bytes_new(bytes, size);
    bool is_read = extract_web_text(content, "https://docs.test/a/b.html", type, &extract, error);
    g_assert_true(!is_read || extract.text->len < max_bytes / 2 || strstr(extract.summary->str, "too large"));
    return is_read ? g_strchomp(g_strdup(extract.text->str)) : NULL;
}

typedef struct {
    const char *name, *type, *sent, *text;
} Row;

static const Row rows[] = {
    {"headings", HTML, "<title>T &amp; U</title><h1>One<a href=#x>¶</a></h1><p>a\n  b<p>c<br>d<h3>Two</h3>",
     "Title: T & U\n\n# One\n\na b\n\nc\nd\n\n### Two"},
    {"lists", HTML, "<ul><li><p>a<ol start=9><li>b<li>c<br>d</ol><li><li>e</ul>f",
     "- a\n  9. b\n  10. c\n      d\n- e\n\nf"},
    {"code", HTML, "Use<code> x </code>.<pre>\nif a &lt; b:\n\n    <b>```</b>\n</pre>",
     "Use `x` .\n\n````\nif a < b:\n\n    ```\n````"},
    {"code-in-an-item", HTML, "<ul><li>a<pre><div>b</div><div> c</div></pre></ul>", "- a\n\n  ```\n  b\n   c\n  ```"},
    {"quotation", HTML, "<blockquote>a<br>b</blockquote>c", "> a\n> b\nc"},
    {"table", HTML, "<table><tr><th>a<th colspan=2>b<tr><td rowspan=2>1<td>x|y<td><p>2<p>3<tr><td>4<td></table>",
     "| a | b | |\n|---|---|---|\n| 1 | x\\|y | 2 3 |\n| | 4 | |"},
    {"layout-table", HTML, "<table><tr><td>a<td>b<tr><td><pre>c\nd</pre></table>", "a | b\n\n```\nc\nd\n```"},
    {"links", HTML,
     "<a href='../c d?e=1&amp;f'>one</a> <a href='javascript:x()'>two</a> <a href=//x.test><img alt=three></a>",
     "[one](https://docs.test/c%20d?e=1&f) two [three](https://x.test)"},
    {"base", HTML, "<base href=/v2/><a href=c>c</a>", "[c](https://docs.test/v2/c)"},
    {"forwarding", HTML, "<meta http-equiv=Refresh content='0; URL=c'>", "Forwards to: https://docs.test/a/c"},
    {"what-is-not-shown", HTML,
     "a<script>'</p>'</script><style>b{}</style><!--c--><p hidden>d</p><i style='display: "
     "none'>e</i><svg><title>f</title></svg>",
     "a"},
    {"content-first", HTML, "<nav>menu</nav><main>text</main>", "text\n\n[Around the main content:]\n\nmenu"},
    {"marks", HTML, "10<sup>2</sup> <del>5</del> &check;", "10^2 ~~5~~ ✓"},
    {"charset-in-header", "text/html; charset=\"ISO-8859-1\"", "<meta charset=utf-8>\x80 \xe9", "€ é"},
    {"charset-in-page", HTML,
     "<!--<meta charset=koi8-r>--><meta http-equiv=content-type content='text/html; "
     "charset=Shift_JIS'>\x93\x8c\x8b\x9e",
     "東京"},
    {"mark-before-charset", "text/html; charset=latin1", "\xef\xbb\xbfé", "é"},
    {"undeclared-utf-8", HTML, "é é \xff", "é é \uFFFD"},
    {"undeclared-other", "text/plain", "caf\xe9", "café"},
    {"unknown-charset", "text/plain; charset=nonsense", "é", "é"},
    {"plain-text-about-html", "text/plain", "<html><p>a\r\n  b", "<html><p>a\n  b"},
    {"html-with-no-type", "", " <!DOCTYPE html><p>a", "a"},
    {"json", "application/json", "{\"a\":1.10}", "{\"a\":1.10}"},
    {"empty", HTML, "", ""},
};

static void test_row(const void *data)
{
    const Row *row = data;
    g_autofree char *text = read_page(row->sent, strlen(row->sent), row->type, 1 << 20, NULL);
    g_assert_cmpstr(text, ==, row->text);
}

static void test_zero_bytes(void)
{
    g_autofree char *wide = read_page("\xff\xfe"
                                      "a\0\xe9\0",
                                      6, "text/plain", 1 << 20, NULL);
    g_assert_cmpstr(wide, ==, "aé");
    g_autoptr(GError) error = NULL;
    g_assert_null(read_page("\x7f"
                            "ELF\0\0",
                            6, "application/octet-stream", 1 << 20, &error));
    g_assert_true(error_is(error, ERROR_INVALID));
}

static GString *repeated(const char *start, const char *piece, unsigned times)
{
    GString *text = g_string_new(start);
    while (times-- > 0)
        g_string_append(text, piece);
    return text;
}

static void test_limits(void)
{
    static const struct {
        const char *start, *piece;
        unsigned times;
        bool is_refused;
    } pages[] = {
        {"", "<div>a", 900, false},
        {"", "<div>a", 1100, true},
        {"", "<ul><li>", 30000, true},
        {"", "<a href=c>d</a>", 20000, false},
        {"<p>", "word ", 50000, false},
        {"<ul><li><pre>", "a\n", 90000, false},
        {"<table>", "<tr><td colspan=999>a<td>", 9000, false},
    };
    enum { MAX_BYTES = 50000 };
    for (size_t i = 0; i < G_N_ELEMENTS(pages); i++) {
        g_autoptr(GString) page = repeated(pages[i].start, pages[i].piece, pages[i].times);
        g_autoptr(GError) error = NULL;
        g_autofree char *text = read_page(page->str, page->len, HTML, MAX_BYTES, &error);
        g_assert_true(pages[i].is_refused ? error_is(error, ERROR_TOO_LARGE)
                                          : text && *text && strlen(text) < 2 * MAX_BYTES);
    }
}

/* However the tags are tangled, each word comes out once. */
static void test_no_word_is_lost(void)
{
    static const char *const tags[] = {"p",          "div", "ul",      "ol",  "li",   "table",    "tr",
                                       "td",         "th",  "caption", "pre", "code", "a href=x", "h2",
                                       "blockquote", "dd",  "main",    "b",   "sup",  "br"};
    g_autoptr(GRand) random = g_rand_new_with_seed(23);
    for (int round = 0; round < 500; round++) {
        g_autoptr(GString) page = g_string_new(NULL);
        for (int word = 0; word < 20; word++)
            g_string_append_printf(page, "<%s%s> w%dw ", g_rand_int_range(random, 0, 3) ? "" : "/",
                                   tags[g_rand_int_range(random, 0, G_N_ELEMENTS(tags))], word);
        g_autofree char *text = read_page(page->str, page->len, HTML, 1 << 20, NULL);
        for (int word = 0; word < 20; word++) {
            g_autofree char *wanted = g_strdup_printf("w%dw", word);
            if (!strstr(text, wanted) || strstr(text, wanted) != g_strrstr(text, wanted))
                g_error("%s is not once in the text of %s", wanted, page->str);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *name = g_strconcat("/web/page/", rows[i].name, NULL);
        g_test_add_data_func(name, &rows[i], test_row);
    }
    g_test_add_func("/web/page/zero-bytes-are-binary-unless-in-utf-16", test_zero_bytes);
    g_test_add_func("/web/page/depth-is-refused-and-size-is-cut", test_limits);
    g_test_add_func("/web/page/no-word-is-lost", test_no_word_is_lost);
    return g_test_run();
}
