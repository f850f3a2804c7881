/* What the file tools do and say in both tiers, once a file's bytes are in hand. Each reads the call's arguments. */
#pragma once
#include "bot/conversation/turn.h"
#include "bot/tools/files_text.h"
#include "bot/tools/tool.h"

enum { FILE_SHOWN_BYTES = 25000 };

/* For read_file: a picture, or numbered lines with the variables of `env` (optional) masked. */
bool file_report_content(ToolCall *call, GBytes *content, const json_t *env, GError **error);

/* For write_file. `old` is NULL for a new file. */
GBytes *file_new_content(const ToolCall *call, GBytes *old);
void file_report_written(ToolCall *call, GBytes *content, bool created);

/* For edit_file. */
GBytes *file_edited_content(const ToolCall *call, GBytes *old, Replacement *replacement, GError **error);
void file_report_edited(ToolCall *call, const Replacement *replacement);

/* For post_file. */
bool file_post(ToolCall *call, GBytes *content, GError **error);
