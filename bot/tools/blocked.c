#include "bot/tools/blocked.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/conversation/posts.h"
#include "bot/store/history.h"
#include "bot/workspaces/workspaces.h"

/* A command can look up any number of names; the thread hears of the first few. */
enum { MAX_POSTED = 3, MAX_NOTICED = 20 };

static void post_blocked(ToolCall *call, const char *target, const BlockedHost *blocked)
{
    g_autofree char *key = g_strdup_printf("turn-%" PRId64 "-blocked-%s", call->turn->id, target);
    g_autofree char *text = post_format_refusal(blocked->refusal);
    json_auto_t *buttons = blocked_host_can_be_allowed(blocked)
                               ? json_pack("[{s:s, s:s+}]", "label", "Allow (admins)", "command", "!allow ", target)
                               : NULL;
    g_autoptr(GError) error = NULL;
    if (!post_add(call->tools->conversations, call->context->thread,
                  &(Post){.key = key, .text = text, .buttons = buttons}, &error))
        log_error("reporting a blocked host: %s", error->message);
}

void blocked_report(ToolCall *call)
{
    g_autoptr(GPtrArray) blocked = workspace_take_blocked(call->tools->workspaces, call->context->workspace);
    for (size_t i = 0; i < MIN(blocked->len, MAX_NOTICED); i++) {
        const BlockedHost *each = blocked->pdata[i];
        g_autofree char *target = blocked_host_target(each);
        const GError *refusal = each->refusal;
        history_record(call->tools->store, &(HistoryEntry){.thread = call->context->thread->id,
                                                           .actor = call->context->principal.id,
                                                           .action = "network.connect",
                                                           .subject = target,
                                                           .refusal = refusal});
        if (i < MAX_POSTED)
            post_blocked(call, target, each);
        g_autofree char *described = error_describe(refusal);
        if (!call->context->direct || i >= MAX_POSTED)
            context_notice(call->context, "%s", described);
    }
    if (blocked->len > MAX_NOTICED)
        context_notice(call->context, "%u more hosts were blocked.", blocked->len - MAX_NOTICED);
}
