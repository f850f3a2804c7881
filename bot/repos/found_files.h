/* Files that people put in a repository for Thimble, read from its mirror: in any letter case, and through links. */
#pragma once
#include "bot/repos/tree.h"

/* It has content, or a problem such as "it is larger than 1 MiB". */
typedef struct {
    char *path, *problem;
    GBytes *content;
} FoundFile;

/* A FoundFile for each of the paths that exists, in their order, from one git job. */
GPtrArray *found_files_read(const Tree *tree, const char *const *paths, size_t limit, Wait wait, GError **error);

/* The text of one file, with U+FFFD for what is not UTF-8. Fails with ERROR_NOT_FOUND if there is none, and with
 * ERROR_INVALID if it cannot be read. */
char *found_file_text(const Tree *tree, const char *path, size_t limit, Wait wait, GError **error);
