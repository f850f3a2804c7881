/* Reads a file a piece at a time, from a sandbox or a local descriptor, so that memory does not follow its size. */
#pragma once
#include "bot/workspaces/workspaces.h"

typedef struct FileReader FileReader;

/* Both fail with ERROR_TOO_LARGE for a file of more than `limit` bytes. `name` is for messages. */
FileReader *file_reader_open(Workspaces *workspaces, const WorkspaceRef *sandbox, const char *path, size_t limit,
                             Wait wait, GError **error);
/* Given -1, from a call that has set `error`, it returns NULL. */
FileReader *file_reader_take_fd(int fd, const char *name, size_t limit, Wait wait, GError **error);
void file_reader_free(FileReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileReader, file_reader_free)

/* The first 32 KiB, which are enough to tell its type; borrowed. */
GBytes *file_reader_head(const FileReader *reader);
size_t file_reader_size(const FileReader *reader);

/* The next piece, beginning with the head. It is empty at the end, and NULL after a failure. */
GBytes *file_reader_next(FileReader *reader, GError **error);

/* Reads what is left. The digest tells one content from another, and is no defence against forgery. */
G_GNUC_WARN_UNUSED_RESULT bool file_reader_digest(FileReader *reader, int64_t *digest, GError **error);
int64_t content_digest(GBytes *content);

/* Call it before reading on. Of a file of at most `limit` bytes, file_reader_kept then gives all; else NULL. */
void file_reader_keep(FileReader *reader, size_t limit);
GBytes *file_reader_kept(FileReader *reader);

/* The whole file as a temporary one on the store's disk, or -1. */
int file_reader_copy(FileReader *reader, Store *store, GError **error);

/* Stores it as files_add does. Unless it is binary, its tokens and the variables of `env` (optional) are masked. */
json_t *file_reader_store(FileReader *reader, Store *store, const char *name, const json_t *env, GError **error);
