/* Descriptors and whole files. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Closes `*fd` unless it is negative, and sets it to -1. Keeps errno. */
void fd_close(int *fd);
#define auto_fd __attribute__((cleanup(fd_close)))

static inline int fd_steal(int *fd)
{
    int stolen = *fd;
    *fd = -1;
    return stolen;
}

/* For files and other descriptors that block. */
bool fd_write_all(int fd, const void *data, size_t size, GError **error);

/* Reads to the end; fails with ERROR_TOO_LARGE past `limit`. A NUL follows the data, uncounted. */
GBytes *fd_read_all(int fd, size_t limit, GError **error);
GBytes *file_read(const char *path, size_t limit, GError **error);

/* Up to `length` bytes from the start of a regular file, whatever its offset. `*size` is that of the whole file. */
GBytes *fd_read_head(int fd, size_t length, size_t *size, GError **error);

/* Replaces the file atomically and durably. */
bool file_write(const char *path, const void *data, size_t size, mode_t mode, GError **error);

/* The same for content that is written a piece at a time, to `fd`. Unless it is committed, nothing stays. */
typedef struct {
    int fd;
    const char *path; /* borrowed */
    char *temporary;
} NewFile;

G_GNUC_WARN_UNUSED_RESULT bool new_file_open(NewFile *file, const char *path, mode_t mode, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool new_file_commit(NewFile *file, GError **error);
void new_file_clear(NewFile *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NewFile, new_file_clear)

/* Removes a file or folder tree of any depth, following no link. A missing one is no error. */
bool file_remove_tree(int parent_fd, const char *name, GError **error);
