#include <string.h>

#include "base/error.h"
#include "tests/unit/tools/edit.h"

typedef struct {
    const char *name, *before, *old, *new;
    const char *after; /* NULL if it is refused */
    ErrorCode code;
    bool everywhere;
} Edit;

static const Edit edits[] = {
    {"/edit/crlf", "a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", .after = "x\r\ny\r\nz\r\nc\r\n"},
    {"/edit/crlf-quoted-against-lf", "a\nb\n", "a\r\nb", "x\r\ny", .after = "x\ny\n"},
    {"/edit/mixed-keeps-context", "a\nb\r\nc\nd\r\n", "a\nb\nc\nd", "a\nb\nX\nd", .after = "a\nb\r\nX\nd\r\n"},
    {"/edit/mixed-keeps-each-line", "a\nb\r\nc\nd\r\n", "a\nb\nc\nd", "A\nb\nc\nD", .after = "A\nb\r\nc\nD\r\n"},
    {"/edit/new-line-follows-its-neighbour", "a\nb\r\nc\n", "b", "b\nnew", .after = "a\nb\r\nnew\r\nc\n"},
    {"/edit/last-line-without-ending", "a\r\nb", "b", "b\nc", .after = "a\r\nb\r\nc"},
    {"/edit/removes-a-line", "a\r\nb\r\nc\r\n", "b\n", "", .after = "a\r\nc\r\n"},
    {"/edit/keeps-other-encodings", "caf\xE9\rx\n", "x", "y", .after = "caf\xE9\ry\n"},
    {"/edit/everywhere", "a a\r\na", "a", "aa", .after = "aa aa\r\naa", .everywhere = true},
    {"/edit/refuses-two-matches", "aaa", "aa", "b", .code = ERROR_CONFLICT},
    {"/edit/refuses-no-match", "a\n\tb", "a\n  b", "c", .code = ERROR_NOT_FOUND},
    {"/edit/refuses-empty-file", "", "a", "b", .code = ERROR_NOT_FOUND},
    {"/edit/refuses-empty-old", "a", "", "b", .code = ERROR_INVALID},
};

static void assert_holds(GBytes *bytes, const char *text)
{
    g_assert_cmpmem(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), text, strlen(text));
}

static void check_edit(const Edit *edit, size_t indent)
{
    g_autofree char *filler = g_strnfill(indent, '.');
    g_autofree char *before = g_strconcat(filler, edit->before, NULL);
    g_autofree char *expected = g_strconcat(filler, edit->after, NULL);
    Replacement replacement = {.old = edit->old, .new = edit->new, .everywhere = edit->everywhere};
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) after = edit_text(before, &replacement, &error);
    if (edit->after)
        assert_holds(after, expected);
    else
        g_assert_error(error, THIMBLE_ERROR, (int)edit->code);
}

/* Also with the edge of the window at each of its bytes. */
static void test_edit(const void *data)
{
    const Edit *edit = data;
    check_edit(edit, 0);
    for (size_t inside = 0; inside <= strlen(edit->before); inside++)
        check_edit(edit, EDIT_WINDOW_BYTES - inside);
}

static void test_edit_longer_than_window(void)
{
    g_autofree char *line = g_strnfill((size_t)3 * EDIT_WINDOW_BYTES, 'x');
    g_autofree char *before = g_strconcat("a\nb\r\nc", line, "\r\nd", NULL);
    g_autofree char *old = g_strconcat("c", line, "\nd", NULL);
    g_autofree char *new = g_strconcat("c\n", line, "\nd", NULL);
    g_autofree char *expected = g_strconcat("a\nb\r\nc\r\n", line, "\r\nd", NULL);
    Replacement replacement = {.old = old, .new = new};
    g_autoptr(GBytes) after = edit_text(before, &replacement, NULL);
    assert_holds(after, expected);
    g_assert_cmpuint(replacement.first_line, ==, 3);
}

static void assert_styled(const char *old, const char *text, const char *expected)
{
    for (size_t split = MIN(strlen(old), 3); split <= strlen(old); split++) {
        TextStyle style = {0};
        if (text_style_feed(&style, old, split))
            text_style_feed(&style, old + split, strlen(old) - split);
        g_autoptr(GBytes) after = text_style_apply(&style, text);
        assert_holds(after, expected);
    }
}

static void test_style(void)
{
    assert_styled("\uFEFFa\r\n", "x\ny\n", "\uFEFFx\r\ny\r\n");
    assert_styled("a\r\nb\n", "x\n", "x\n");
    assert_styled("", "x\r\n", "x\r\n");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(edits); i++)
        g_test_add_data_func(edits[i].name, &edits[i], test_edit);
    g_test_add_func("/edit/longer-than-window", test_edit_longer_than_window);
    g_test_add_func("/write/keeps-style", test_style);
    return g_test_run();
}
