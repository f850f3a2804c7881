/* What the file tools do and say in both tiers, once the file is open. Each reads the call's arguments. */
#pragma once
#include "bot/conversation/turn.h"
#include "bot/tools/files_text.h"
#include "bot/tools/tool.h"
#include "bot/workspaces/file_reader.h"

enum { FILE_SHOWN_BYTES = 25000 };

/* For read_file: a picture, or numbered lines with the variables of `env` (optional) masked. */
bool file_report_content(ToolCall *call, FileReader *file, const json_t *env, GError **error);

/* For write_file. `old` is NULL for a new file. */
GBytes *file_new_content(const ToolCall *call, FileReader *old, GError **error);
/* Between that and writing: gives the call its `diff`, with the variables of `env` (optional) masked. */
void file_note_diff(ToolCall *call, FileReader *old, GBytes *content, const json_t *env);
void file_report_written(ToolCall *call, const FileReader *old, GBytes *content, bool created);

/* For edit_file: a temporary file with the edited form of the regular file `old`, at its start; or -1. If the text is
 * not there, the output has the nearest match, with the variables of `env` (optional) masked. */
int file_edit(const ToolCall *call, int old, const json_t *env, size_t limit, Replacement *replacement, GError **error);
void file_report_edited(ToolCall *call, const Replacement *replacement);

/* For post_file. A text file has the variables of `env` (optional) masked, since a log may hold them. */
bool file_post(ToolCall *call, FileReader *reader, const json_t *env, GError **error);
