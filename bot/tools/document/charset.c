#include "bot/tools/document/charset.h"

#include <errno.h>
#include <string.h>

#include "base/regex.h"
#include "base/text.h"

enum { DECLARATION_BYTES = 8192, CHUNK_BYTES = 16384 };

#define LABEL "\\s*=\\s*[\"']?\\s*([A-Za-z0-9_.:-]{1,40})"

/* On the web these names stand for a larger encoding, or are unknown to iconv. */
static const struct {
    const char *labels, *encoding;
} aliases[] = {
    {" iso-8859-1 iso8859-1 iso_8859-1 latin1 l1 ascii us-ascii x-user-defined ", "CP1252"},
    {" iso-8859-9 latin5 ", "CP1254"},
    {" iso-8859-11 tis-620 windows-874 ", "CP874"},
    {" iso-8859-8-i ", "ISO-8859-8"},
    {" gb2312 gbk x-gbk chinese ", "GB18030"},
    {" shift_jis shift-jis sjis x-sjis ms_kanji ", "CP932"},
    {" euc-kr ks_c_5601-1987 korean windows-949 ", "CP949"},
    {" big5 ", "BIG5-HKSCS"},
    {" utf-16 unicode ucs-2 ", "UTF-16LE"},
};

static char *find_label(const GRegex *pattern, const char *text, size_t size)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match_full(pattern, text, (gssize)size, 0, 0, &match, NULL))
        return NULL;
    g_autofree char *label = g_match_info_fetch(match, 1);
    return g_ascii_strdown(label, -1);
}

static const char *encoding_of(const char *label)
{
    g_autofree char *word = g_strconcat(" ", label, " ", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++)
        if (strstr(aliases[i].labels, word))
            return aliases[i].encoding;
    return label;
}

static char *sent_label(const char *data, size_t size, const char *content_type)
{
    if (size >= 3 && memcmp(data, "\xEF\xBB\xBF", 3) == 0)
        return g_strdup("utf-8");
    if (size >= 2 && (memcmp(data, "\xFF\xFE", 2) == 0 || memcmp(data, "\xFE\xFF", 2) == 0))
        return g_strdup(data[0] == '\xFF' ? "utf-16le" : "utf-16be");
    return find_label(REGEX("(?i);\\s*charset" LABEL, G_REGEX_RAW), content_type, strlen(content_type));
}

static char *own_label(const char *data, size_t size)
{
    g_autofree char *label = find_label(
        REGEX("(?is)<!--.*?-->(*SKIP)(*FAIL)|<(?:meta\\s[^<>]*?charset|\\?xml\\s[^<>]*?encoding)" LABEL, G_REGEX_RAW),
        data, MIN(size, DECLARATION_BYTES));
    /* It has just been read as ASCII, so it is not in UTF-16, whatever it says. */
    return label && g_str_has_prefix(label, "utf-16") ? NULL : g_steal_pointer(&label);
}

bool charset_is_wide(GBytes *content, const char *content_type)
{
    size_t size = 0;
    const char *data = g_bytes_get_data(content, &size);
    g_autofree char *label = sent_label(data, size, content_type);
    return label && g_str_has_prefix(label, "utf-16");
}

/* NULL if iconv does not know the encoding. */
static GString *convert(const char *data, size_t size, const char *encoding)
{
    GIConv converter = g_iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return NULL;
    GString *text = g_string_sized_new(size);
    size_t unit = g_ascii_strncasecmp(encoding, "utf-16", 6) == 0 ? 2 : 1;
    /* The last round has no input, and gets out a letter that was held back for an accent. */
    for (bool is_last = false; !is_last;) {
        char chunk[CHUNK_BYTES], *end = chunk;
        size_t room = sizeof chunk;
        is_last = size == 0;
        bool is_bad =
            g_iconv(converter, is_last ? NULL : (char **)&data, &size, &end, &room) == (size_t)-1 && errno != E2BIG;
        g_string_append_len(text, chunk, end - chunk);
        if (is_bad) {
            g_string_append(text, "\uFFFD");
            data += MIN(unit, size);
            size -= MIN(unit, size);
        }
    }
    g_iconv_close(converter);
    return text;
}

/* A few bad bytes among good sequences are damage to UTF-8, and no sign of another encoding. */
static bool looks_like_utf8(const char *data, size_t size)
{
    size_t good = 0, bad = 0;
    for (size_t at = 0; at < size; at++) {
        if ((unsigned char)data[at] < 0x80)
            continue;
        bool is_good = g_unichar_validate(g_utf8_get_char_validated(data + at, (gssize)(size - at)));
        good += is_good;
        bad += !is_good;
        at += is_good ? (size_t)g_utf8_skip[(unsigned char)data[at]] - 1 : 0;
    }
    return good >= bad;
}

GString *charset_decode(GBytes *content, const char *content_type, bool is_markup, GString *summary)
{
    size_t size = 0;
    const char *data = g_bytes_get_data(content, &size) ?: "";
    g_autofree char *label = sent_label(data, size, content_type) ?: is_markup ? own_label(data, size) : NULL;
    bool is_utf8 = label ? g_str_equal(label, "utf-8") : looks_like_utf8(data, size);
    g_autoptr(GString) converted = is_utf8 ? NULL : convert(data, size, label ? encoding_of(label) : "CP1252");
    if (label && !is_utf8 && !converted) {
        g_string_append(summary, " It declares an encoding that is unknown, so some characters may be wrong.");
        converted = looks_like_utf8(data, size) ? NULL : convert(data, size, "CP1252");
    }
    g_autofree char *valid = converted ? text_from_bytes(converted->str, converted->len) : text_from_bytes(data, size);
    GString *text = g_string_new(valid + (g_str_has_prefix(valid, "\uFEFF") ? strlen("\uFEFF") : 0));
    text_replace(text, "\r\n", "\n");
    return text;
}
