#include "bot/tools/admit.h"

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/conversation/posts.h"
#include "bot/policy/authorize.h"
#include "bot/policy/budgets.h"
#include "bot/repos/coding.h"
#include "bot/store/history.h"

static bool allows_standard_tier(const GError *refusal)
{
    static const ErrorCode codes[] = {ERROR_SANDBOX_OFF,        ERROR_SANDBOX_UNSUPPORTED, ERROR_SESSION_CAP_REACHED,
                                      ERROR_BUDGET_EXHAUSTED,   ERROR_PERMISSION_DENIED,   ERROR_CONFLICT,
                                      ERROR_CHANNEL_NOT_ALLOWED};
    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++)
        if (error_is(refusal, codes[i]))
            return true;
    return false;
}

/* Says once in a turn why there is no workspace. A person who was told before hears only where their code ran. */
static bool announce_standard(ToolCall *call, const Tool *tool, const GError *refusal, GError **error)
{
    Turn *turn = call->turn;
    const char *code = error_code_name(error_code(refusal));
    /* The turn has told the thread, and a tool that needs a repository gets the refusal itself. */
    if (error_is(refusal, ERROR_CHANNEL_NOT_ALLOWED)) {
        if (tool->needs & NEEDS_SCRATCH) {
            g_autofree char *said = post_format_refusal(refusal);
            context_notice(call->context, "%s\nThis ran in the scratch sandbox, without the repository.", said);
        }
        return true;
    }
    bool told_before = false;
    if (!history_has_refusal(call->tools->store, call->context->thread->id, "coding.session", refusal->message,
                             &told_before, error))
        return false;
    bool is_reminder = call->context->direct && told_before;
    if (is_reminder && (tool->needs & NEEDS_SCRATCH))
        context_notice(call->context, "In the scratch sandbox, without the repository (`%s`).", code);
    if (is_reminder || turn->knows_standard)
        return true;
    turn->knows_standard = true;
    history_record(call->tools->store, &(HistoryEntry){.thread = call->context->thread->id,
                                                       .actor = turn->requester.id,
                                                       .action = "coding.session",
                                                       .refusal = refusal});
    g_autofree char *why = post_format_refusal(refusal);
    g_autofree char *text = g_strconcat(why,
                                        "\nGoing on in the standard tier, which can read and edit a repository, but "
                                        "cannot install or test it without a coding workspace.",
                                        NULL);
    g_autofree char *key = g_strconcat("standard-", code, NULL);
    context_notice(call->context, "%s", text);
    /* Where there has never been a sandbox, nobody is missing one. */
    bool is_news = !call->context->direct && call->context->thread->coding;
    return !is_news ||
           post_add(call->tools->conversations, call->context->thread, &(Post){.key = key, .text = text}, error);
}

static bool admit_standard(const ToolCall *call, const Tool *tool, GError **error)
{
    return !(tool->needs & NEEDS_SCRATCH) ||
           authorize_spending(call->tools->store, call->tools->config, error, ACTION_RUN_SCRATCH,
                              .agent = call->context->agent, .principal = call->context->principal.id);
}

Tier tool_admit(ToolCall *call, const Tool *tool, GError **error)
{
    if (!tool->needs) {
        fail(error, ERROR_PERMISSION_DENIED, "%s is not allowed here", tool->name);
        return TIER_REFUSED;
    }
    if (!wait_check(call->context->wait, error) ||
        !authorize(call->tools->config, error, ACTION_WORK, .agent = call->context->agent))
        return TIER_REFUSED;
    if (tool->standard_if && !text_is_empty(json_get_text(call->args, tool->standard_if, NULL)))
        return admit_standard(call, tool, error) ? TIER_STANDARD : TIER_REFUSED;

    g_autoptr(GError) refusal = NULL;
    if (!(tool->needs & NEEDS_WORKSPACE) || coding_admit(call->tools->repos, call->context, &refusal))
        return TIER_OWN;
    if (!tool->standard || !allows_standard_tier(refusal)) {
        fail_take(error, &refusal);
        return TIER_REFUSED;
    }
    return admit_standard(call, tool, error) && announce_standard(call, tool, refusal, error) ? TIER_STANDARD
                                                                                              : TIER_REFUSED;
}
