#include "bot/agent/model/attachments.h"

#include <string.h>

#include "base/secret.h"
#include "base/text.h"

enum { MAX_LINES = 20, MAX_LINE_BYTES = 400, MAX_PREVIEW_BYTES = 4000 };

static bool starts_with(const guint8 *data, size_t size, const char *mark)
{
    return size >= strlen(mark) && memcmp(data, mark, strlen(mark)) == 0;
}

/* Text has no NUL and hardly any control characters, but for white space and a terminal's colours. */
static bool looks_like_text(const char *text, size_t size)
{
    size_t controls = 0;
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '\0')
            return false;
        controls += (guint8)text[i] < ' ' && !strchr("\t\n\r\f\b\x1b", text[i]);
    }
    return controls <= size / 100;
}

/* Without a mark, UTF-16 shows in the zero byte that every Latin letter has. */
static const char *utf16_charset(const guint8 *data, size_t size)
{
    if (starts_with(data, size, "\xFF\xFE"))
        return "UTF-16LE";
    if (starts_with(data, size, "\xFE\xFF"))
        return "UTF-16BE";
    size_t zeros[2] = {0};
    for (size_t i = 0; i < size; i++)
        zeros[i % 2] += data[i] == 0;
    if (MAX(zeros[0], zeros[1]) <= size / 4 || MIN(zeros[0], zeros[1]) > size / 50)
        return NULL;
    return zeros[1] > zeros[0] ? "UTF-16LE" : "UTF-16BE";
}

/* NULL unless the result is text. A character that the sample cuts in two is left out. */
static char *decode(const guint8 *data, size_t size, const char *charset)
{
    gsize read = 0;
    gsize written = 0;
    g_autofree char *text = g_convert((const char *)data, (gssize)size, "UTF-8", charset, &read, &written, NULL);
    return text && looks_like_text(text, written) ? g_steal_pointer(&text) : NULL;
}

static char *first_lines(const char *text)
{
    /* Masked before it is cut, or half a secret could be left. */
    g_autofree char *masked = secret_mask(g_str_has_prefix(text, "\xEF\xBB\xBF") ? text + 3 : text);
    g_auto(GStrv) lines = g_strsplit(masked, strchr(masked, '\n') ? "\n" : "\r", MAX_LINES + 1);
    GString *shown = g_string_new(NULL);
    for (size_t i = 0; i < MAX_LINES && lines[i] && shown->len < MAX_PREVIEW_BYTES; i++) {
        if (g_str_has_suffix(lines[i], "\r"))
            lines[i][strlen(lines[i]) - 1] = '\0';
        g_autofree char *line = text_clip(lines[i], MAX_LINE_BYTES);
        g_string_append_printf(shown, "%s\n", line);
    }
    return g_strchomp(g_string_free(shown, FALSE));
}

static const char *name_utf16(const guint8 *data, const char *charset)
{
    if (data[0] >= 0xFE && data[1] >= 0xFE)
        return "UTF-16";
    return g_str_equal(charset, "UTF-16LE") ? "UTF-16 (little-endian, no byte order mark)"
                                            : "UTF-16 (big-endian, no byte order mark)";
}

AttachmentPreview attachment_preview(GBytes *head, size_t size, bool is_utf8)
{
    size_t sample = 0;
    const guint8 *data = g_bytes_get_data(head, &sample);
    if (sample == 0)
        return (AttachmentPreview){"UTF-8", g_strdup("")};
    const char *charset = size % 2 == 0 ? utf16_charset(data, sample) : NULL;
    const char *encoding = NULL;
    if (charset) {
        encoding = name_utf16(data, charset);
    } else if (is_utf8) {
        charset = "UTF-8";
        encoding = starts_with(data, sample, "\xEF\xBB\xBF") ? "UTF-8 (with a byte order mark)" : "UTF-8";
    } else {
        charset = encoding = "Windows-1252";
    }
    g_autofree char *text = starts_with(data, sample, "%PDF-") ? NULL : decode(data, sample, charset);
    return text ? (AttachmentPreview){encoding, first_lines(text)} : (AttachmentPreview){"binary", NULL};
}
