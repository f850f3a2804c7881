#include "bot/tools/document/extract.h"

#include <string.h>

#include "base/text.h"
#include "bot/tools/document/limits.h"

enum { MAX_NAMED = 30, MAX_ITEM_BYTES = 100 };

Extract extract_begin(void)
{
    return (Extract){.text = g_string_new(NULL),
                     .summary = g_string_new(NULL),
                     .max_bytes = DOCUMENT_MAX_TEXT,
                     .deadline_us = g_get_monotonic_time() + (int64_t)DOCUMENT_READING_S * G_USEC_PER_SEC};
}

void extract_clear(Extract *extract)
{
    g_string_free(extract->text, TRUE);
    g_string_free(extract->summary, TRUE);
}

void extract_add_line(Extract *extract, const char *text)
{
    g_string_append_c(g_string_append(extract->text, text), '\n');
    for (extract->lines++; (text = strchr(text, '\n')); text++)
        extract->lines++;
}

bool extract_is_full(const Extract *extract)
{
    return extract->text->len >= extract->max_bytes || g_get_monotonic_time() >= extract->deadline_us;
}

void extract_note_cut(Extract *extract, const char *place)
{
    g_string_append_printf(
        extract->summary,
        " It is too large to read whole (%zu MiB of text or %d s): the text stops at %s, and nothing "
        "here covers the rest. Use a program for that, or ask for a smaller file.",
        extract->max_bytes >> 20, DOCUMENT_READING_S, place);
}

void short_list_add(ShortList *list, const char *format, ...)
{
    if (list->count++ >= MAX_NAMED)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *item = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = text_one_line(item, MAX_ITEM_BYTES);
    list->named = list->named ? g_string_append(g_string_append(list->named, ", "), line) : g_string_new(line);
}

void short_list_finish(ShortList *list, const char *heading, Extract *extract)
{
    g_autoptr(GString) named = g_steal_pointer(&list->named);
    if (!named)
        return;
    if (list->count > MAX_NAMED)
        g_string_append_printf(named, " and %zu more", list->count - MAX_NAMED);
    g_string_append_printf(extract->summary, " %s: %s.", heading, named->str);
}
