/* The file tools, and the cutting of text for people. The input is "OLD|NEW|FILE". */
#include "bot/tools/line_range.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/tools/edit.h"

static GString *without_returns(const char *text)
{
    GString *plain = g_string_new(text);
    g_string_replace(plain, "\r", "", 0);
    return plain;
}

/* Line endings apart, an edit is a plain replacement. */
static void check_edit(const char *old, const char *new, const char *file)
{
    g_autoptr(GError) error = NULL;
    Replacement replacement = {.old = old, .new = new, .everywhere = true};
    g_autoptr(GBytes) after = edit_text(file, &replacement, &error);
    assert_explained(after, error);
    if (!after)
        return;
    g_autoptr(GString) expected = g_string_new(file);
    g_autoptr(GString) wanted = g_string_new(old);
    g_string_replace(expected, "\r\n", "\n", 0);
    g_string_replace(wanted, "\r\n", "\n", 0);
    g_assert_cmpuint(g_string_replace(expected, wanted->str, new, 0), ==, replacement.count);
    g_autofree char *edited = g_strndup(g_bytes_get_data(after, NULL) ?: "", g_bytes_get_size(after));
    assert_utf8(edited);
    g_autoptr(GString) left = without_returns(edited);
    g_autoptr(GString) right = without_returns(expected->str);
    g_assert_cmpstr(left->str, ==, right->str);
    if (!strchr(file, '\r') && !strchr(new, '\r'))
        g_assert_cmpstr(edited, ==, expected->str);
}

static void check_cuts(const char *text, size_t limit)
{
    g_autofree char *clipped = text_clip(text, limit);
    g_autofree char *line = text_one_line(text, limit);
    g_autofree char *ends = text_head_tail(text, limit);
    g_autoptr(GString) numbered = g_string_new(NULL);
    g_assert_true(content_show_lines(text, 1, 0, limit, numbered, NULL));
    assert_utf8(clipped);
    assert_utf8(line);
    assert_utf8(ends);
    assert_utf8(numbered->str);
    g_assert_true(strlen(clipped) <= limit && strlen(line) <= limit && !strpbrk(line, "\r\n\t\033"));

    g_autofree char *block = text_code_block(text);
    g_autofree char *fence = g_strndup(block, strspn(block, "`"));
    g_assert_true(g_str_has_suffix(block, fence) && !strstr(text, fence));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = text_from_bytes(data, size);
    assert_utf8(text);
    check_cuts(text, fuzz_choose(data, size, 4, 200));
    g_auto(GStrv) parts = g_strsplit(text, "|", 3);
    if (g_strv_length(parts) == 3)
        check_edit(parts[0], parts[1], parts[2]);
    return 0;
}
