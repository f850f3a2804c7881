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

static void post_blocked(ToolCall *call, const char *target, const GError *refusal)
{
    g_autofree char *key = g_strdup_printf("turn-%" PRId64 "-blocked-%s", call->turn->id, target);
    g_autofree char *text = post_format_refusal(refusal);
    json_auto_t *buttons = error_is(refusal, ERROR_HOST_NOT_ALLOWED)
                               ? json_pack("[{s:s, s:s+}]", "label", "Allow (admins)", "command", "!allow ", target)
                               : NULL;
    g_autoptr(GError) error = NULL;
    if (!post_add(call->tools->conversations, call->context->thread,
                  &(Post){.key = key, .text = text, .buttons = buttons}, &error))
        log_error("reporting a blocked host: %s", error->message);
}

void blocked_report(ToolCall *call)
{
    json_auto_t *blocked = workspace_take_blocked(call->tools->workspaces, call->context->workspace);
    for (size_t i = 0; i < MIN(json_array_size(blocked), MAX_NOTICED); i++) {
        const json_t *row = json_array_get(blocked, i);
        const char *host = json_get_text(row, "host", "");
        int64_t port = json_get_int(row, "port", 0);
        g_autofree char *target =
            port == 0 || port == 443 ? g_strdup(host) : g_strdup_printf("%s:%" PRId64, host, port);
        g_autoptr(GError) refusal = NULL;
        fail_from_json(&refusal, row);
        history_record(call->tools->store, &(HistoryEntry){.thread = call->context->thread->id,
                                                           .actor = call->context->principal.id,
                                                           .action = "network.connect",
                                                           .subject = target,
                                                           .refusal = refusal});
        if (i < MAX_POSTED)
            post_blocked(call, target, refusal);
        g_autofree char *described = error_describe(refusal);
        if (!call->context->direct || i >= MAX_POSTED)
            context_notice(call->context, "%s", described);
    }
    if (json_array_size(blocked) > MAX_NOTICED)
        context_notice(call->context, "%zu more hosts were blocked.", json_array_size(blocked) - MAX_NOTICED);
}
