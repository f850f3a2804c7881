/* What a web server sends, and the addresses in a message. */
#include "bot/chat/slack/markup.h"
#include "bot/tools/document/extract.h"
#include "bot/tools/web/target.h"
#include "tests/fuzz/fuzz.h"

static void check_page(const uint8_t *data, size_t size, const char *type)
{
    g_auto(Extract) extract = extract_begin();
    extract.max_bytes = fuzz_choose(data, size, 1, 20000);
    g_autoptr(GBytes) content = g_bytes_new(data, size);
    g_autoptr(GError) error = NULL;
    bool is_read = extract_web_text(content, "https://docs.test/a/", type, &extract, &error);
    assert_explained(is_read, error);
    assert_utf8(extract.text->str);
    g_assert_cmpuint(strlen(extract.text->str), ==, extract.text->len);
}

/* What is checked must be what is requested. */
static void check_links(const char *markup)
{
    json_auto_t *links = markup_links(markup);
    for (size_t i = 0; i < json_array_size(links); i++) {
        g_autoptr(Url) url = web_url_parse(json_string_value(json_array_get(links, i)), NULL);
        g_autofree char *text = url ? web_url_text(url) : NULL;
        g_autoptr(Url) requested = text ? url_parse(text, NULL) : NULL;
        g_assert_true(!requested || (g_str_equal(requested->host, url->host) && requested->port == url->port));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = text_from_bytes(data, size);
    check_page(data, size, "text/html");
    check_page(data, size, "text/plain; charset=euc-kr");
    check_links(text);
    return 0;
}
