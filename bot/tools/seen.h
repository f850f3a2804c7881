/* Keeps write_file from replacing a change that the model has not seen. A file that it has never read or written is
 * not guarded, and what a person's direct command shows does not count as seen. Paths are absolute. */
#pragma once
#include "bot/tools/tool.h"
#include "bot/workspaces/file_reader.h"

G_GNUC_WARN_UNUSED_RESULT bool seen_note_read(const ToolCall *call, const char *path, FileReader *file, GError **error);

/* Before `content` replaces `old`, which is NULL for a new file. Fails with ERROR_CONFLICT. */
G_GNUC_WARN_UNUSED_RESULT
bool seen_check_write(const ToolCall *call, const char *path, FileReader *old, GBytes *content, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool seen_note_write(const ToolCall *call, const char *path, GBytes *content, GError **error);

/* After an edit, given both regular files. A change that was unseen before it stays unseen. */
G_GNUC_WARN_UNUSED_RESULT bool seen_note_edit(const ToolCall *call, const char *path, int old, int edited,
                                              GError **error);
