/* Who may use the coding tier. */
#pragma once
#include "bot/conversation/turn.h"
#include "bot/repos/coding.h"
#include "bot/tools/tool.h"

/* Fails if the thread's disk holds a repository whose grant has since been taken away. */
bool coding_check_grants(Tools *tools, const WorkspaceRef *workspace, GError **error);

/* Everything that a call needs before it may touch a workspace. Reserves the month's session. */
bool coding_admit(Tools *tools, const Turn *turn, GError **error);

/* The same, but reserves nothing. */
bool coding_preview(Tools *tools, const Turn *turn, GError **error);
