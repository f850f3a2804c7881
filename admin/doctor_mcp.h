/* The doctor's check of the MCP servers, which asks them all at once. */
#pragma once
#include "admin/api.h"

char *doctor_check_mcp(ApiCall *call, Wait wait, GError **error);
bool doctor_has_mcp(ApiCall *call);
