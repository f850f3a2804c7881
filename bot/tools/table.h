/* Finding a tool, and checking a call's arguments against its row. */
#pragma once
#include "bot/tools/tool.h"

const Tool *tool_find(const char *name, GError **error);

/* Returns the arguments without their null members, which models send for "not given". */
json_t *tool_check_arguments(const Tool *tool, json_t *args, GError **error);
