#include "workspace/guest/text_filter.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/saved_text.h"
#include "base/text.h"

enum { MAX_INPUT_BYTES = 128 << 20 };

static GBytes *decode(GBytes *content, bool is_strict, GError **error)
{
    if (is_strict) {
        char *text = text_from_saved_file(content, error);
        return text ? g_bytes_new_take(text, strlen(text)) : NULL;
    }
    size_t size = 0;
    const char *data = g_bytes_get_data(content, &size);
    /* An installer may be a script with an archive at its end. */
    if (saved_text_mark(content) != MARK_UTF16 && size > 0 && memchr(data, '\0', size))
        return g_bytes_ref(content);
    GString *text = saved_text_decode(content, false, error);
    return text ? g_string_free_to_bytes(text) : NULL;
}

int text_filter_run(const char *mode)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) content = fd_read_all(STDIN_FILENO, MAX_INPUT_BYTES, &error);
    g_autoptr(GBytes) text = content ? decode(content, g_strcmp0(mode, "strict") == 0, &error) : NULL;
    if (text && fd_write_all(STDOUT_FILENO, g_bytes_get_data(text, NULL), g_bytes_get_size(text), &error))
        return 0;
    fprintf(stderr, "%s\n", error->message);
    return 1;
}
