/* What a web server sent, by its type and its content. */
#include <string.h>

#include "base/error.h"
#include "base/regex.h"
#include "base/text.h"
#include "bot/tools/document/charset.h"
#include "bot/tools/document/extract.h"

enum { SNIFFED_BYTES = 1024 };

static bool type_matches(const GRegex *pattern, const char *content_type)
{
    return g_regex_match(pattern, content_type, 0, NULL);
}

/* Plain text that is about HTML stays as it is. */
static bool is_html(GBytes *content, const char *content_type)
{
    size_t size = 0;
    const char *data = g_bytes_get_data(content, &size) ?: "";
    if (type_matches(REGEX("(?i)\\A(?:text/html|application/xhtml\\+xml)\\b", G_REGEX_RAW), content_type))
        return true;
    return type_matches(REGEX("(?i)\\A(?:\\z|application/octet-stream)", G_REGEX_RAW), content_type) &&
           g_regex_match_full(
               REGEX("(?i)\\A(?:\\xEF\\xBB\\xBF)?\\s*<(?:!doctype html|html|head|body|title|h1|p|div)[\\s>]",
                     G_REGEX_RAW),
               data, (gssize)MIN(size, SNIFFED_BYTES), 0, 0, NULL, NULL);
}

bool extract_web_text(GBytes *content, const char *url, const char *content_type, Extract *extract, GError **error)
{
    bool is_page = is_html(content, content_type);
    bool is_media = type_matches(REGEX("(?i)\\A(?:image/(?!svg)|audio/|video/|font/)", G_REGEX_RAW), content_type);
    if (is_media || (!is_page && content_is_binary(content) && !charset_is_wide(content, content_type)))
        return fail(error, ERROR_INVALID,
                    "it is not a page, text, a PDF or a workbook" NEXT_STEP
                    "Ask for it to be attached, or download it in the workspace if its host is allowed.");
    bool is_json = type_matches(REGEX("(?i)\\A[^;]*json", G_REGEX_RAW), content_type);
    bool is_xml = type_matches(REGEX("(?i)\\A[^;]*xml", G_REGEX_RAW), content_type);
    g_string_assign(extract->summary, is_page ? "a web page, shown as text." : is_json ? "JSON." : "plain text.");
    g_autoptr(GString) text = charset_decode(content, content_type, is_page || is_xml, extract->summary);
    if (is_page)
        return extract_html(text, url, extract, error);
    if (text->len > extract->max_bytes) {
        g_string_truncate(text, text_complete_length(text->str, extract->max_bytes));
        extract_note_cut(extract, "that size");
    }
    extract_add_line(extract, text->str);
    return true;
}
