#include <string.h>

#include "base/error.h"
#include "bot/tools/files_text.h"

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

static void test_edit(const void *data)
{
    const Edit *edit = data;
    g_autoptr(GBytes) before = g_bytes_new(edit->before, strlen(edit->before));
    Replacement replacement = {.old = edit->old, .new = edit->new, .everywhere = edit->everywhere};
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) after = content_replace(before, &replacement, &error);
    if (edit->after)
        assert_holds(after, edit->after);
    else
        g_assert_error(error, THIMBLE_ERROR, (int)edit->code);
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
    g_test_add_func("/write/keeps-style", test_style);
    return g_test_run();
}
