/* What comes back from thimble-browser, as words. All of it is untrusted. */
#pragma once
#include "bot/conversation/turn.h"
#include "bot/tools/tool.h"

/* The JSON Schema of the arguments that screenshot, record and compare share. */
extern const char screenshot_parameters[];

/* Adds a line that says which page was seen, and how. */
void shot_report_heading(ToolCall *call, const json_t *reply);

/* Adds what the page said and did, under `heading`, if there is anything: redirects, warnings, its console, failed
 * requests, a script's value and its text. */
void shot_report_findings(ToolCall *call, const json_t *reply, const char *heading);
