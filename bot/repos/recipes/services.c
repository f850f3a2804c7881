#include "bot/repos/recipes/services.h"

#include "bot/repos/recipes/toolchains.h"
#include "bot/repos/state.h"
#include "bot/workspaces/guest_script.h"
#include "workspace/protocol/guest_limits.h"

enum { SERVICE_TIMEOUT_S = 180, MAX_OUTPUT = 3000, MAX_REASON = 600 };

extern const EmbeddedFile service_scripts[];

/* Empty if it is not known. */
static const char *version_of(const Checkout *checkout, const char *kind)
{
    const GPtrArray *chosen = checkout->toolchains->chosen;
    for (guint i = 0; i < chosen->len; i++)
        if (g_str_equal(((const ChosenToolchain *)chosen->pdata[i])->tool, kind))
            return ((const ChosenToolchain *)chosen->pdata[i])->version;
    return "";
}

/* The admin's and the recipe's variables are left out: they are for the server's clients. */
static bool run_script(Repos *repos, Context *context, const Checkout *checkout, const RecipeService *service,
                       const char *action, GError **error)
{
    g_autofree char *script = g_strconcat(service->kind, ".sh", NULL);
    g_autofree char *port = g_strdup_printf("%d", service->port);
    g_autofree char *title = g_strdup_printf("%s on port %s", service->kind, port);
    if (!embedded_find(service_scripts, script))
        return fail(error, ERROR_INVALID, "Thimble has no such server");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, action, version_of(checkout, service->kind), port, service->user,
                            service->password, service->database, service->root_password, NULL);
    g_strv_builder_addv(builder, (const char **)service->hosts);
    g_auto(GStrv) args = g_strv_builder_end(builder);
    json_auto_t *env = json_pack("{s:O*}", GUEST_PATH_FIRST, json_object_get(checkout->env, GUEST_PATH_FIRST));
    const Command command = {.script = script,
                             .args = (const char *const *)args,
                             .env = env,
                             .timeout_s = SERVICE_TIMEOUT_S,
                             .output_limit = MAX_OUTPUT,
                             .title = title};
    g_auto(CommandResult) result = {0};
    if (!guest_run_script(repos->workspaces, context->workspace, service_scripts, &command, &result, context->wait,
                          error))
        return false;
    g_autofree char *ends = text_head_tail(result.output, MAX_REASON);
    g_autofree char *output = text_one_line(ends, MAX_OUTPUT);
    return result.status == 0 ||
           fail(error, ERROR_FAILED,
                "%s" NEXT_STEP "`!setup` tries again. Its log is in ~/.local/state/thimble/services.", output);
}

static bool is_fatal(const Context *context, const GError *cause)
{
    return error_is(cause, ERROR_WORKSPACE_LOST) || !wait_check(context->wait, NULL);
}

bool services_start(Repos *repos, Context *context, const Checkout *checkout, const Recipe *recipe, GError **problem,
                    GError **error)
{
    for (guint i = 0; recipe && i < recipe->services->len; i++) {
        const RecipeService *service = recipe->services->pdata[i];
        g_autoptr(GError) cause = NULL;
        context_progress(context, "Starting services", service->kind);
        if (run_script(repos, context, checkout, service, "start", &cause))
            continue;
        if (is_fatal(context, cause))
            return fail_take(error, &cause);
        fail_prefix(&cause, "the service %s of %s did not start", service->kind, service->origin.file);
        g_autofree char *description = error_describe(cause);
        context_notice(context, "%s", description);
        if (problem && !*problem)
            *problem = g_steal_pointer(&cause);
    }
    return true;
}

static bool try_on_each(Repos *repos, Context *context, const Checkout *checkout, const Recipe *recipe,
                        const char *action, GError **error)
{
    for (guint i = 0; recipe && i < recipe->services->len; i++) {
        g_autoptr(GError) cause = NULL;
        if (!run_script(repos, context, checkout, recipe->services->pdata[i], action, &cause) &&
            is_fatal(context, cause))
            return fail_take(error, &cause);
    }
    return true;
}

bool services_launch(Repos *repos, Context *context, const Checkout *checkout, const Recipe *recipe, GError **error)
{
    return try_on_each(repos, context, checkout, recipe, "launch", error);
}

/* One that stays up is ended with the workspace, and recovers at its next start. */
bool services_stop(Repos *repos, Context *context, const Checkout *checkout, const Recipe *recipe, GError **error)
{
    return try_on_each(repos, context, checkout, recipe, "stop", error);
}
