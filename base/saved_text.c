#include "base/saved_text.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

#define SAVE_AS_UTF8 NEXT_STEP "Save the file as UTF-8."

enum { PIECE_BYTES = 64 << 10, UTF16_MARK = 0xFEFF, MAX_CHARACTER_BYTES = 4 };

ByteOrderMark saved_text_mark(GBytes *content)
{
    size_t size = 0;
    const char *data = g_bytes_get_data(content, &size);
    if (size >= 2 && (memcmp(data, "\xFF\xFE", 2) == 0 || memcmp(data, "\xFE\xFF", 2) == 0))
        return MARK_UTF16;
    return size >= 3 && memcmp(data, "\uFEFF", 3) == 0 ? MARK_UTF8 : MARK_NONE;
}

/* Not g_convert: iconv loads a module for UTF-16, which neither a confined git job nor the static guest can do. */
static char *from_utf16(const char *data, size_t size, bool is_start, GError **error)
{
    size_t count = size / 2;
    g_autofree gunichar2 *units = g_memdup2(data, size);
    if (units[0] != UTF16_MARK)
        swab(data, units, (ssize_t)size);
    glong read = 0;
    g_autofree char *text = g_utf16_to_utf8(units, (glong)count, &read, NULL, NULL);
    if (text && (is_start ? (size_t)read + 1 >= count : (size_t)read * 2 == size))
        return g_steal_pointer(&text);
    return or_null(fail(error, ERROR_INVALID, "it begins as UTF-16 does, but is damaged or is UTF-32" SAVE_AS_UTF8));
}

GString *saved_text_decode(GBytes *content, bool is_start, GError **error)
{
    size_t size = 0;
    const char *data = g_bytes_get_data(content, &size);
    bool is_utf16 = saved_text_mark(content) == MARK_UTF16;
    g_autofree char *converted = is_utf16 ? from_utf16(data, size, is_start, error) : NULL;
    if (is_utf16 && !converted)
        return NULL;
    GString *text = converted ? g_string_new(converted) : g_string_new_len(data, (gssize)size);
    /* Converting a file that had a mark can give it a second. */
    size_t marks = 0;
    while (strncmp(text->str + marks, "\uFEFF", strlen("\uFEFF")) == 0)
        marks += strlen("\uFEFF");
    g_string_erase(text, 0, (gssize)marks);
    text_replace(text, "\r\n", "\n");
    /* Where LF ends the first line, a CR alone is part of the text, as in a script that looks for one. */
    if (text->str[strcspn(text->str, "\r\n")] == '\r')
        g_strdelimit(text->str, "\r", '\n');
    return text;
}

char *saved_text_shown(GBytes *content, char **flaw, GError **error)
{
    g_autoptr(GString) text = saved_text_decode(content, false, error);
    if (!text)
        return NULL;
    if (strlen(text->str) < text->len)
        return or_null(fail(error, ERROR_INVALID,
                            "it has zero bytes, so it is binary, or UTF-16 with no byte order mark" SAVE_AS_UTF8));
    *flaw = utf8_find_flaw(text->str, text->len);
    return *flaw ? text_from_bytes(text->str, text->len) : g_string_free(g_steal_pointer(&text), FALSE);
}

char *text_from_saved_file(GBytes *content, GError **error)
{
    g_autofree char *flaw = NULL;
    g_autofree char *text = saved_text_shown(content, &flaw, error);
    return flaw ? or_null(fail(error, ERROR_INVALID, "%s" SAVE_AS_UTF8, flaw)) : g_steal_pointer(&text);
}

static void note_bad_line(Utf8Check *check)
{
    size_t line = check->lines_ended + 1;
    if (line == check->last_bad)
        return;
    if (check->bad_count < UTF8_LINES_NAMED)
        check->bad_lines[check->bad_count] = line;
    check->bad_count++;
    check->last_bad = line;
}

static void check_whole_characters(Utf8Check *check, const char *data, size_t size)
{
    for (const char *end = data + size, *stop = NULL; data < end; data = stop + 1) {
        bool is_valid = g_utf8_validate_len(data, (size_t)(end - data), &stop);
        for (; (data = memchr(data, '\n', (size_t)(stop - data))); data++)
            check->lines_ended++;
        if (is_valid)
            return;
        if (*stop != '\0')
            note_bad_line(check);
    }
}

static void check_unfinished(Utf8Check *check)
{
    check_whole_characters(check, check->unfinished, check->unfinished_size);
    check->unfinished_size = 0;
}

void utf8_check_feed(Utf8Check *check, const char *data, size_t size)
{
    for (; size > 0 && check->unfinished_size > 0; data++, size--) {
        if (check->unfinished_size == MAX_CHARACTER_BYTES || (*data & 0xC0) != 0x80)
            break;
        check->unfinished[check->unfinished_size++] = *data;
    }
    if (size == 0)
        return;
    check_unfinished(check);
    size_t complete = text_complete_length(data, size);
    check_whole_characters(check, data, complete);
    check->unfinished_size = size - complete;
    memcpy(check->unfinished, data + complete, size - complete);
}

char *utf8_check_finish(Utf8Check *check)
{
    check_unfinished(check);
    if (check->bad_count == 0)
        return NULL;
    GString *flaw = g_string_new(check->bad_count == 1 ? "line" : "lines");
    for (size_t i = 0; i < MIN(check->bad_count, UTF8_LINES_NAMED); i++)
        g_string_append_printf(flaw, "%s %zu",
                               i == 0                      ? ""
                               : i + 1 == check->bad_count ? " and"
                                                           : ",",
                               check->bad_lines[i]);
    if (check->bad_count > UTF8_LINES_NAMED)
        g_string_append_printf(flaw, " and %zu more", check->bad_count - UTF8_LINES_NAMED);
    return g_string_free(g_string_append(flaw, check->bad_count == 1 ? " is not UTF-8" : " are not UTF-8"), FALSE);
}

char *utf8_find_flaw(const char *data, size_t size)
{
    Utf8Check check = {0};
    utf8_check_feed(&check, data, size);
    return utf8_check_finish(&check);
}

bool utf8_check_file(int fd, char **flaw, GError **error)
{
    Utf8Check check = {0};
    g_autofree char *piece = g_malloc(PIECE_BYTES);
    ssize_t count = 0;
    for (off_t at = 0; (count = pread(fd, piece, PIECE_BYTES, at)) > 0; at += count)
        utf8_check_feed(&check, piece, (size_t)count);
    if (count < 0)
        return fail_errno(error, errno, "reading the file");
    *flaw = utf8_check_finish(&check);
    return true;
}
