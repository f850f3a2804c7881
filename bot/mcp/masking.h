/* Hides a server's token and variables, and every other known secret, in what it sends. Pure. */
#pragma once
#include "bot/mcp/server.h"

char *mcp_mask(const McpServer *server, const char *text);

/* A masked line of bounded length, for an error. */
char *mcp_quote(const McpServer *server, const char *text);

/* Masks the descriptions and schemas of a result of tools/list, in place. */
void mcp_mask_page(const McpServer *server, json_t *page);
