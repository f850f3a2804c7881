#include "bot/repos/screenshots/compare.h"

#include "base/error.h"
#include "base/json.h"
#include "bot/repos/recipes/dev_server.h"
#include "bot/repos/screenshots/shot.h"
#include "bot/repos/state.h"
#include "bot/workspaces/guest_script.h"
#include "screenshots/protocol.h"
#include "workspace/protocol/layout.h"

/* On the checkout's own mount, where its dependencies can be linked and need not be copied. No repository can
 * have this name, and it has no leading dot, which makes some servers hide a folder. */
#define BASE_FOLDER WORKSPACE_ROOT "/@before"

enum { CLEAN_UP_S = 30, JOIN_S = 120 };

extern const EmbeddedFile screenshot_scripts[];

/* Returns the commit's short name. */
static char *copy_base(Repos *repos, Context *context, const Checkout *checkout, GError **error)
{
    Command command = {.script = "copy_base.sh",
                       .args = (const char *[]){checkout->base, BASE_FOLDER, NULL},
                       .directory = checkout->directory,
                       .output_limit = 2000};
    g_auto(CommandResult) result = {0};
    if (!guest_run_script(repos->workspaces, context->workspace, screenshot_scripts, &command, &result, context->wait,
                          error))
        return NULL;
    if (result.status != 0)
        return or_null(fail(error, ERROR_FAILED, "the base commit could not be checked out: %s", result.output));
    if (strstr(result.output, "dependencies"))
        context_notice(context, "The dependencies have changed, and both pictures use the new ones.");
    return g_strndup(result.output, strspn(result.output, "0123456789abcdef"));
}

/* These two have their own deadline, so that they clean up after a stop too. */
static void stop_job(Repos *repos, Context *context, int64_t job)
{
    guest_job_free(guest_job_stop(repos->workspaces, context->workspace, job, wait_seconds(CLEAN_UP_S, NULL), NULL));
}

static void remove_base(Repos *repos, Context *context)
{
    g_auto(CommandResult) result = {0};
    const Command command = {.script = "remove_base.sh", .args = (const char *[]){BASE_FOLDER, NULL}};
    if (!guest_run_script(repos->workspaces, context->workspace, screenshot_scripts, &command, &result,
                          wait_seconds(CLEAN_UP_S, NULL), NULL))
        context_notice(context, "The copy of the base commit is left in " BASE_FOLDER ".");
}

static json_t *shoot_side(Repos *repos, Context *context, const Site *site, const json_t *options, int port,
                          const char *name, GError **error)
{
    json_auto_t *request = site_request(site, options, port);
    json_object_update_new(request, json_pack("{ss si}", "name", name, "max_tiles", SHOT_MAX_COMPARED_TILES));
    json_t *reply = shot_take(repos, context, request, error);
    return reply ? reply : or_null(fail_prefix(error, "the picture of the page %s the change", name));
}

/* `*served` is false if the server never came up. */
static json_t *serve_and_shoot_base(Repos *repos, Context *context, const Checkout *checkout, const Site *site,
                                    const json_t *options, bool *served, GError **error)
{
    g_auto(DevServer) base = {0};
    *served =
        dev_server_start(repos, context, checkout, BASE_FOLDER, &base, error) || fail_prefix(error, "the base commit");
    json_t *reply = *served ? shoot_side(repos, context, site, options, base.port, "before", error) : NULL;
    if (base.job)
        stop_job(repos, context, base.job);
    return reply;
}

static json_t *shoot_base(Repos *repos, Context *context, const Checkout *checkout, const Site *site,
                          const json_t *options, GError **error)
{
    bool served = false;
    g_autoptr(GError) cause = NULL;
    json_t *reply = serve_and_shoot_base(repos, context, checkout, site, options, &served, &cause);
    if (reply)
        return reply;
    if (served || !(error_is(cause, ERROR_FAILED) || error_is(cause, ERROR_TIMED_OUT)))
        return or_null(fail_take(error, &cause));

    /* The dev command may use a fixed port, so stop the working tree's server, try again, and restart it. */
    g_auto(DevServer) current = {0};
    g_auto(DevServer) restarted = {0};
    if (!dev_server_start(repos, context, checkout, NULL, &current, error))
        return NULL;
    stop_job(repos, context, current.job);
    reply = serve_and_shoot_base(repos, context, checkout, site, options, &served, error);
    if (dev_server_start(repos, context, checkout, NULL, &restarted, NULL))
        context_notice(context, "The dev server was restarted: the base commit's could not run beside it.");
    return reply;
}

bool compare_with_base(Repos *repos, Context *context, const Checkout *checkout, const Site *site,
                       const json_t *options, Comparison *comparison, GError **error)
{
    if (!site->local)
        return fail(error, ERROR_INVALID, "only a page of the repository's dev server can be compared");
    comparison->after = shoot_side(repos, context, site, options, site->port, "after", error);
    if (!comparison->after || !shot_check_steps(comparison->after, error))
        return false;
    comparison->commit = copy_base(repos, context, checkout, error);
    comparison->before = comparison->commit ? shoot_base(repos, context, checkout, site, options, error) : NULL;
    remove_base(repos, context);
    if (comparison->before)
        comparison->difference = workspace_call(repos->workspaces, context->workspace, "browser.compare", NULL, NULL,
                                                NULL, wait_within(context->wait, JOIN_S), error);
    return comparison->difference != NULL;
}

void comparison_clear(Comparison *comparison)
{
    g_free(comparison->commit);
    json_decref(comparison->before);
    json_decref(comparison->after);
    json_decref(comparison->difference);
}
