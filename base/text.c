#include "base/text.h"

#include <inttypes.h>
#include <string.h>
#include <sys/random.h>

#include "base/token.h"

#define ELLIPSIS "…"

enum { BINARY_PROBE_BYTES = 8000 };

char *text_from_bytes(const void *data, size_t size)
{
    return size == 0 ? g_strdup("") : g_utf8_make_valid(data, (gssize)size);
}

bool content_is_binary(GBytes *content)
{
    size_t size;
    const char *data = g_bytes_get_data(content, &size);
    return size > 0 && memchr(data, '\0', MIN(size, BINARY_PROBE_BYTES));
}

size_t text_complete_length(const char *data, size_t size)
{
    for (size_t back = 1; back <= MIN(size, 3); back++)
        if ((unsigned char)data[size - back] >= 0xC0)
            return size - back;
    return size;
}

static size_t character_start(const char *text, size_t offset)
{
    while (offset > 0 && ((unsigned char)text[offset] & 0xC0) == 0x80)
        offset--;
    return offset;
}

static char *ready_to_cut(const char *text, size_t limit)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return strlen(valid) <= limit ? g_steal_pointer(&valid) : token_mask(valid);
}

char *text_clip(const char *text, size_t limit)
{
    g_autofree char *valid = ready_to_cut(text, limit);
    if (strlen(valid) <= limit)
        return g_steal_pointer(&valid);
    if (limit < strlen(ELLIPSIS))
        return g_strdup("");
    valid[character_start(valid, limit - strlen(ELLIPSIS))] = '\0';
    return g_strconcat(valid, ELLIPSIS, NULL);
}

char *text_head_tail(const char *text, size_t limit)
{
    g_autofree char *valid = ready_to_cut(text, limit);
    size_t length = strlen(valid);
    if (length <= limit)
        return g_steal_pointer(&valid);
    size_t head_end = character_start(valid, limit / 2);
    size_t tail_start = character_start(valid, length - limit / 2);
    return g_strdup_printf("%.*s\n[… %zu bytes left out …]\n%s", (int)head_end, valid, tail_start - head_end,
                           valid + tail_start);
}

char *text_one_line(const char *text, size_t limit)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (const char *c = text; *c; c++) {
        if (*c != ' ' && !g_ascii_iscntrl(*c))
            g_string_append_c(line, *c);
        else if (line->len > 0 && line->str[line->len - 1] != ' ')
            g_string_append_c(line, ' ');
    }
    return text_clip(g_strchomp(line->str), limit);
}

void text_replace(GString *text, const char *old, const char *replacement)
{
    size_t length = strlen(old);
    const char *end = text->str + text->len;
    const char *match = memmem(text->str, text->len, old, length);
    if (!match)
        return;

    g_autoptr(GString) replaced = g_string_sized_new(text->len);
    const char *done = text->str;
    for (; match; match = memmem(done, (size_t)(end - done), old, length)) {
        g_string_append(g_string_append_len(replaced, done, match - done), replacement);
        done = match + length;
    }
    g_string_append_len(replaced, done, end - done);
    g_string_append_len(g_string_truncate(text, 0), replaced->str, (gssize)replaced->len);
}

char *text_code_block(const char *text)
{
    g_autofree char *valid = g_strchomp(g_utf8_make_valid(text, -1));
    size_t longest = 2;
    for (const char *run = strchr(valid, '`'); run; run = strchr(run, '`')) {
        size_t length = strspn(run, "`");
        longest = MAX(longest, length);
        run += length;
    }
    g_autofree char *fence = g_strnfill(longest + 1, '`');
    return g_strdup_printf("%s\n%s\n%s", fence, valid, fence);
}

char *text_numbered_name(const char *name, int number)
{
    const char *dot = strrchr(name, '.');
    size_t stem = dot && dot != name ? (size_t)(dot - name) : strlen(name);
    return g_strdup_printf("%.*s-%d%s", (int)stem, name, number, name + stem);
}

char *text_size(uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    if (bytes < 1024)
        return g_strdup_printf("%" PRIu64 " %s", bytes, bytes == 1 ? "byte" : "bytes");
    size_t unit = 0;
    uint64_t scale = 1024;
    for (; unit + 1 < G_N_ELEMENTS(units) && bytes / scale >= 1024; unit++)
        scale *= 1024;
    return g_strdup_printf("%.*f %s", bytes % scale == 0 ? 0 : 1, (double)bytes / (double)scale, units[unit]);
}

static char *two_units(int64_t large, const char *large_unit, int64_t small, const char *small_unit)
{
    if (small == 0)
        return g_strdup_printf("%" PRId64 " %s", large, large_unit);
    return g_strdup_printf("%" PRId64 " %s %" PRId64 " %s", large, large_unit, small, small_unit);
}

char *text_duration(int64_t seconds)
{
    if (seconds < 60)
        return g_strdup_printf("%" PRId64 " s", seconds);
    if (seconds < 3600)
        return two_units(seconds / 60, "min", seconds % 60, "s");
    return two_units(seconds / 3600, "h", seconds % 3600 / 60, "min");
}

char *text_time(int64_t ms)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(ms / 1000);
    if (!time)
        return g_strdup("?");
    return g_strdup_printf("%04d-%02d-%02d %02d:%02d:%02d", g_date_time_get_year(time), g_date_time_get_month(time),
                           g_date_time_get_day_of_month(time), g_date_time_get_hour(time), g_date_time_get_minute(time),
                           g_date_time_get_second(time));
}

char *text_random_hex(size_t bytes)
{
    g_autofree unsigned char *random = g_malloc(bytes);
    if (getrandom(random, bytes, 0) != (ssize_t)bytes)
        g_error("the kernel gave no random bytes");
    GString *hex = g_string_new(NULL);
    for (size_t i = 0; i < bytes; i++)
        g_string_append_printf(hex, "%02x", random[i]);
    return g_string_free(hex, FALSE);
}
