/* content_replace on text in memory, for the table and the fuzzer. */
#pragma once
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/fd.h"
#include "bot/tools/files_text.h"

static inline GBytes *edit_text(const char *text, Replacement *replacement, GError **error)
{
    auto_fd int before = memfd_create("before", MFD_CLOEXEC);
    auto_fd int after = memfd_create("after", MFD_CLOEXEC);
    g_assert_true(fd_write_all(before, text, strlen(text), NULL));
    replacement->limit = READ_MAX_BYTES;
    if (!content_replace(before, strlen(text), after, replacement, error))
        return NULL;
    g_assert_cmpint(lseek(after, 0, SEEK_SET), ==, 0);
    return fd_read_all(after, G_MAXINT, error);
}
