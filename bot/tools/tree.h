/* The standard tier's forms of the file and repository tools: they work on the mirror, and run nothing. */
#pragma once
#include "bot/conversation/turn.h"
#include "bot/tools/tool.h"

bool tree_read_file(ToolCall *call, GError **error);
bool tree_write_file(ToolCall *call, GError **error);
bool tree_edit_file(ToolCall *call, GError **error);
bool tree_remove_file(ToolCall *call, GError **error);
bool tree_search(ToolCall *call, GError **error);
bool tree_push(ToolCall *call, GError **error);

#define REF_PARAMETER \
    "\"ref\": {\"type\": \"string\", \"description\": \"A branch, tag, commit, #PULL, or HEAD for the default " \
    "branch: " \
    "read from the remote's copy, which needs no checkout and is quickest for questions.\"}"
#define GLOB_PARAMETER \
    "\"glob\": {\"type\": \"string\", \"description\": \"As for ripgrep: *.css, src/**/*.{ts,tsx} or !*.md.\"}"
#define OFFSET_PARAMETER "\"offset\": {\"type\": \"integer\", \"description\": \"To read on, as a cut result says.\"}"
