#include "bot/agent/model/attachments.h"

#include "base/document_kind.h"
#include "base/fd.h"
#include "base/saved_text.h"
#include "base/secret.h"
#include "base/text.h"

enum { SAMPLE_BYTES = 32768, MAX_LINES = 20, MAX_LINE_BYTES = 400, MAX_PREVIEW_BYTES = 4000 };

static char *first_lines(const GString *text, bool is_start)
{
    g_autofree char *valid =
        text_from_bytes(text->str, is_start ? text_complete_length(text->str, text->len) : text->len);
    /* Masked before it is cut, or half a secret could be left. */
    g_autofree char *masked = secret_mask(valid);
    g_auto(GStrv) lines = g_strsplit(masked, "\n", MAX_LINES + 1);
    GString *shown = g_string_new(NULL);
    for (size_t i = 0; i < MAX_LINES && lines[i] && shown->len < MAX_PREVIEW_BYTES; i++) {
        g_autofree char *line = text_clip(lines[i], MAX_LINE_BYTES);
        g_string_append_printf(shown, "%s\n", line);
    }
    return g_strchomp(g_string_free(shown, FALSE));
}

/* From the whole file, whose first accent may come late. */
static char *describe_encoding(int fd, ByteOrderMark mark, GError **error)
{
    g_autofree char *flaw = NULL;
    if (mark == MARK_UTF16)
        return g_strdup("UTF-16");
    if (!utf8_check_file(fd, &flaw, error))
        return NULL;
    if (flaw)
        return g_strdup_printf("unknown, as %s. It is shown as UTF-8, with \uFFFD for the bytes that are not.", flaw);
    return g_strdup(mark == MARK_UTF8 ? "UTF-8 (with a byte order mark)" : "UTF-8");
}

char *attachment_preview(int fd, GError **error)
{
    size_t size = 0;
    g_autoptr(GBytes) head = fd_read_head(fd, SAMPLE_BYTES, &size, error);
    if (!head)
        return NULL;
    if (document_kind(head) != DOCUMENT_NONE)
        return g_strdup("Encoding: binary\nIf it is a PDF or a workbook, read_file shows it.\n");
    if (saved_text_mark(head) != MARK_UTF16 && content_is_binary(head))
        return g_strdup("Encoding: unknown. It has zero bytes, as data does, and UTF-16 with no byte order mark.\n");
    bool is_start = size > SAMPLE_BYTES;
    g_autoptr(GString) text = saved_text_decode(head, is_start, error);
    g_autofree char *encoding = text ? describe_encoding(fd, saved_text_mark(head), error) : NULL;
    if (!encoding)
        return NULL;
    g_autofree char *lines = first_lines(text, is_start);
    return g_strdup_printf("Encoding: %s\n%s%s%s", encoding, *lines ? "First lines:\n" : "", lines, *lines ? "\n" : "");
}
