/* Finding a tool, and checking a call's arguments against its row. */
#pragma once
#include "bot/tools/tool.h"

/* The thread's OFFER_ bits. */
unsigned tools_offer(Tools *tools, const Thread *thread, bool grants_hold);

/* Those that a thread must have for the model to be offered the tool. */
unsigned tool_offered_with(const Tool *tool);

/* [{"name", "description", "parameters"}] for the model. Arguments that several tools describe in the same words are
 * described in the first alone. */
json_t *tools_describe(unsigned offer);

/* Every Tool. The rows are borrowed. */
GPtrArray *tools_list(void);

/* A name of the form SERVER__TOOL gives the tool that calls MCP servers. */
const Tool *tool_find(const char *name, GError **error);

/* Returns the arguments without their null members, which models send for "not given". */
json_t *tool_check_arguments(const Tool *tool, json_t *args, GError **error);
