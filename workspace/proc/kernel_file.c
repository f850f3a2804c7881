#include "workspace/proc/kernel_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"

char *kernel_file_read(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    GString *text = g_string_new(NULL);
    char chunk[1024];
    for (ssize_t count; fd >= 0 && (count = read(fd, chunk, sizeof chunk)) > 0;)
        g_string_append_len(text, chunk, count);
    return g_string_free(text, FALSE);
}

bool kernel_file_write(const char *folder, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    auto_fd int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || write(fd, text, strlen(text)) < 0)
        return fail_errno(error, errno, "writing '%s' to %s", text, path);
    return true;
}

int64_t kernel_file_number(const char *text, const char *key)
{
    for (const char *found = strstr(text, key); found; found = strstr(found + 1, key))
        if (found == text || found[-1] == '\n')
            return g_ascii_strtoll(found + strlen(key), NULL, 10);
    return -1;
}
