#include "bot/conversation/context.h"

Context context_for_workspace(const WorkspaceRef *workspace, Wait wait)
{
    return (Context){.principal = PRINCIPAL_THIMBLE,
                     .agent = workspace->agent,
                     .workspace = workspace,
                     .began_ms = now_ms(),
                     .wait = wait};
}

void context_notice(Context *context, const char *format, ...)
{
    if (!context->notices)
        return;
    va_list args;
    va_start(args, format);
    g_string_append_vprintf(context->notices, format, args);
    va_end(args);
    if (!g_str_has_suffix(context->notices->str, "\n"))
        g_string_append_c(context->notices, '\n');
}

void context_progress(const Context *context, const char *step, const char *detail)
{
    if (context->show_progress)
        context->show_progress(context->progress_data, step, detail);
}

const char *context_channel(const Context *context)
{
    return context->thread ? context->thread->channel : NULL;
}

Grantee context_grantee(const Context *context)
{
    return (Grantee){context->agent, context->thread ? context->thread->scope : NULL};
}
