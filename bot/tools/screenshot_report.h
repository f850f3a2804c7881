/* What comes back from thimble-browser, as words. All of it is untrusted. */
#pragma once
#include "bot/conversation/turn.h"
#include "bot/tools/tool.h"

/* The JSON Schema of the arguments that screenshot and compare share. */
extern const char screenshot_parameters[];

/* Adds redirects, warnings, console errors and failed requests to the output, under `heading`, if there are any. */
void shot_report_findings(ToolCall *call, const json_t *reply, const char *heading);
