/* The tools of MCP servers, as a thread has them. */
#pragma once
#include "bot/tools/tool.h"

/* A call by the name SERVER__TOOL becomes a call of this tool. */
#define MCP_CALL_TOOL "call_mcp_tool"

/* Whether a thread in which the grants hold may use any server. */
bool mcp_is_offered(const Rules *rules, const Thread *thread);

/* For such a thread. Both are made from what is stored, and ask no server. */
typedef struct {
    json_t *tools; /* as tools_describe gives them: those of as many whole servers as fit a small budget */
    char *fact;    /* what to tell the model about its servers */
} McpOffer;

McpOffer mcp_offer(Tools *tools, const Thread *thread);
void mcp_offer_clear(McpOffer *offer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(McpOffer, mcp_offer_clear)

/* For `!call ID`: accepts that proposal, and returns the arguments of the tool that runs it. */
json_t *mcp_claim_call(Tools *tools, Turn *turn, const char *id, GError **error);
