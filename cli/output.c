#include "cli/output.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/secret.h"
#include "base/text.h"

enum { MAX_CELL = 200 };

void output_line(FILE *stream, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *raw = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *text = g_utf8_make_valid(raw, -1);
    g_autoptr(GString) line = g_string_new(NULL);
    for (const char *c = text; *c; c = g_utf8_next_char(c)) {
        gunichar character = g_utf8_get_char(c);
        if (*c != '\r' || c[1] != '\n')
            g_string_append_unichar(line,
                                    g_unichar_iscntrl(character) && *c != '\n' && *c != '\t' ? U'\uFFFD' : character);
    }
    fprintf(stream, "%s\n", line->str);
    fflush(stream);
}

void output_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENCODE_ANY | JSON_REAL_PRECISION(12));
    putchar('\n');
}

void output_rules_version(const json_t *result)
{
    output_line(stdout, "Done. The rules are at version %" PRId64 ".", json_get_int(result, "version", 0));
}

void output_access(const json_t *result)
{
    const json_t *withheld = json_object_get(result, "withheld");
    const json_t *access = withheld ?: json_object_get(result, "brought_back");
    if (access)
        output_line(stdout, withheld ? "The rules no longer gave this access, so it is left out:"
                                     : "This access comes with it:");
    for (size_t i = 0; i < json_array_size(access); i++)
        output_line(stdout, "  %s", json_get_text(json_array_get(access, i), "what", ""));
    if (withheld)
        output_line(stdout, "To bring it back too, run this command with --with-access.");
}

void output_preview(const json_t *result)
{
    const json_t *access = json_object_get(result, "access");
    for (size_t i = 0; i < json_array_size(access); i++)
        output_line(stdout, "It would add %s.", json_get_text(json_array_get(access, i), "what", ""));
    output_table(json_object_get(result, "changes"), "path before after", "It would change nothing.");
    if (json_object_get(result, "withheld"))
        output_access(result);
    if (json_object_get(result, "version"))
        output_line(stdout, "Nothing was saved. The rules are at version %" PRId64 ".",
                    json_get_int(result, "version", 0));
}

void output_error(const GError *error)
{
    g_autofree char *described = error_describe(error);
    g_autofree char *masked = secret_mask(described);
    output_line(stderr, "thimble: %s", masked);
}

void output_problem(const char *subject, const json_t *problem)
{
    if (json_is_object(problem))
        output_line(stdout, "\n%s: %s: %s\nNext: %s", subject, json_get_text(problem, "code", ""),
                    json_get_text(problem, "reason", ""), json_get_text(problem, "next", ""));
}

char *output_plain(const json_t *value)
{
    if (!value || json_is_null(value) || json_is_string(value))
        return g_strdup(json_is_string(value) ? json_string_value(value) : "");
    if (json_is_real(value))
        return g_strdup_printf("%.15g", json_real_value(value));
    if (!json_is_array(value))
        return json_format(value);
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(value); i++) {
        g_autofree char *item = output_plain(json_array_get(value, i));
        g_string_append_printf(list, "%s%s", i ? ", " : "", item);
    }
    return g_string_free(list, FALSE);
}

static char *cell_text(const json_t *row, const char *column)
{
    bool is_time = g_str_has_suffix(column, "_ms");
    if (!row) {
        g_autofree char *heading = g_ascii_strup(column, (gssize)strlen(column) - (is_time ? 3 : 0));
        return g_strconcat(heading, is_time ? " (UTC)" : NULL, NULL);
    }
    const json_t *value = json_object_get(row, column);
    if (is_time)
        return text_time(json_integer_value(value));
    g_autofree char *plain =
        json_is_boolean(value) ? g_strdup(json_is_true(value) ? "yes" : "no") : output_plain(value);
    return text_one_line(plain, MAX_CELL);
}

void output_table(const json_t *rows, const char *columns, const char *if_empty)
{
    if (json_array_size(rows) == 0) {
        output_line(stdout, "%s", if_empty);
        return;
    }
    g_auto(GStrv) names = g_strsplit(columns, " ", -1);
    size_t count = g_strv_length(names);
    g_autofree long *widths = g_new0(long, count);
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < (json_array_size(rows) + 1) * count; i++) {
        g_ptr_array_add(cells, cell_text(i < count ? NULL : json_array_get(rows, i / count - 1), names[i % count]));
        widths[i % count] = MAX(widths[i % count], g_utf8_strlen(cells->pdata[i], -1));
    }
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < cells->len; i++) {
        const char *cell = cells->pdata[i];
        g_string_append_printf(line, "%s%*s", cell, (int)(widths[i % count] - g_utf8_strlen(cell, -1)) + 2, "");
        if (i % count + 1 < count)
            continue;
        output_line(stdout, "%s", g_strchomp(line->str));
        g_string_truncate(line, 0);
    }
}
