#include "bot/tools/enter.h"

#include "bot/skills/delivery.h"
#include "bot/workspaces/attachments.h"
#include "bot/workspaces/scratch.h"

static bool deliver_files(ToolCall *call, const WorkspaceRef *sandbox, GError **error)
{
    return attachments_deliver(call->tools->store, call->tools->workspaces, call->context, sandbox, error) &&
           skills_deliver(call->tools->skills, call->context, sandbox, error);
}

Checkout *enter_checkout(ToolCall *call, GError **error)
{
    g_autoptr(Checkout) checkout = (call->only_reads ? checkout_enter_to_read : checkout_enter)(
        call->tools->repos, call->context, call_repo(call), error);
    call->ran_no_code = call->only_reads && checkout && !checkout->steps;
    return checkout && deliver_files(call, call->context->workspace, error) ? g_steal_pointer(&checkout) : NULL;
}

Checkout *enter_checkout_to_check(ToolCall *call, GError **error)
{
    g_autoptr(Checkout) checkout = checkout_enter_to_check(call->tools->repos, call->context, call_repo(call), error);
    return checkout && deliver_files(call, call->context->workspace, error) ? g_steal_pointer(&checkout) : NULL;
}

WorkspaceRef *enter_scratch(ToolCall *call, GError **error)
{
    g_autoptr(WorkspaceRef) scratch = scratch_wake(call->tools->workspaces, call->context, error);
    return scratch && deliver_files(call, scratch, error) ? g_steal_pointer(&scratch) : NULL;
}
