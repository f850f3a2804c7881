#include "bot/tools/screenshot_compare.h"

#include "base/embed.h"
#include "base/error.h"
#include "base/json.h"
#include "bot/repos/recipes/dev_server.h"
#include "bot/repos/repos.h"
#include "bot/tools/screenshot_report.h"
#include "bot/tools/screenshot_site.h"
#include "bot/workspaces/guest.h"
#include "screenshots/protocol.h"
#include "workspace/protocol/layout.h"

/* On the checkout's own mount, where its dependencies can be linked and need not be copied. No repository can
 * have this name, and it has no leading dot, which makes some servers hide a folder. */
#define BASE_FOLDER WORKSPACE_ROOT "/@before"

enum { CLEAN_UP_S = 30, JOIN_S = 120, MAX_REGIONS = 10 };

extern const EmbeddedFile screenshot_scripts[];

/* Returns the commit's short name. */
static char *copy_base(ToolCall *call, const Checkout *checkout, GError **error)
{
    Command command = {.script = embedded_find(screenshot_scripts, "screenshot_base.sh")->data,
                       .args = (const char *[]){checkout->base, BASE_FOLDER, NULL},
                       .directory = checkout->directory,
                       .output_limit = 2000};
    g_auto(CommandResult) result = {0};
    if (!guest_run(call->tools->workspaces, call->context->workspace, &command, &result, call->context->wait, error))
        return NULL;
    if (result.status != 0)
        return or_null(fail(error, ERROR_FAILED, "the base commit could not be checked out: %s", result.output));
    if (strstr(result.output, "dependencies"))
        context_notice(call->context, "The dependencies have changed, and both pictures use the new ones.");
    return g_strndup(result.output, strspn(result.output, "0123456789abcdef"));
}

/* Tidying up outlasts a stop. */
static void stop_job(ToolCall *call, int64_t job)
{
    guest_job_free(
        guest_job_stop(call->tools->workspaces, call->context->workspace, job, wait_seconds(CLEAN_UP_S, NULL), NULL));
}

static void remove_base(ToolCall *call)
{
    g_auto(CommandResult) result = {0};
    guest_run(call->tools->workspaces, call->context->workspace, &(Command){.script = "rm -rf " BASE_FOLDER}, &result,
              wait_seconds(CLEAN_UP_S, NULL), NULL);
}

static json_t *shoot_side(ToolCall *call, const Site *site, int port, const char *name, GError **error)
{
    json_auto_t *request = site_request(site, call, port);
    json_object_update_new(request, json_pack("{ss si}", "name", name, "max_tiles", SHOT_MAX_COMPARED_TILES));
    json_t *reply = shot_take(call, request, error);
    return reply ? reply : or_null(fail_prefix(error, "the picture of the page %s the change", name));
}

/* `*served` is false if the server never came up. */
static json_t *serve_and_shoot_base(ToolCall *call, const Checkout *checkout, const Site *site, bool *served,
                                    GError **error)
{
    g_auto(DevServer) base = {0};
    *served = dev_server_start(call->tools->repos, call->context, checkout, BASE_FOLDER, &base, error) ||
              fail_prefix(error, "the base commit");
    json_t *reply = *served ? shoot_side(call, site, base.port, "before", error) : NULL;
    if (base.job)
        stop_job(call, base.job);
    return reply;
}

static json_t *shoot_base(ToolCall *call, const Checkout *checkout, const Site *site, GError **error)
{
    bool served = false;
    g_autoptr(GError) cause = NULL;
    json_t *reply = serve_and_shoot_base(call, checkout, site, &served, &cause);
    if (reply)
        return reply;
    if (served || !(error_is(cause, ERROR_FAILED) || error_is(cause, ERROR_TIMED_OUT)))
        return or_null(fail_take(error, &cause));

    /* The dev command may insist on one port: the working tree's server makes way, and then comes back. */
    g_auto(DevServer) current = {0};
    g_auto(DevServer) restarted = {0};
    if (!dev_server_start(call->tools->repos, call->context, checkout, NULL, &current, error))
        return NULL;
    stop_job(call, current.job);
    reply = serve_and_shoot_base(call, checkout, site, &served, error);
    if (dev_server_start(call->tools->repos, call->context, checkout, NULL, &restarted, NULL))
        context_notice(call->context, "The dev server was restarted: the base commit's could not run beside it.");
    return reply;
}

static void report_regions(ToolCall *call, const json_t *difference, const char *commit)
{
    int changed = (int)json_get_int(difference, "changed", 0);
    g_string_append_printf(call->output,
                           "Before (`%s`) is on the left and after is on the right. %d changed %s outlined.\n", commit,
                           changed, changed == 1 ? "region is" : "regions are");
    const json_t *regions = json_object_get(difference, "regions");
    for (size_t i = 0; !call->context->direct && i < MIN(json_array_size(regions), MAX_REGIONS); i++) {
        int box[4] = {0};
        if (json_unpack(json_array_get(regions, i), "[iiii]", &box[0], &box[1], &box[2], &box[3]) == 0)
            g_string_append_printf(call->output, "- %d × %d px at x %d, y %d\n", box[2], box[3], box[0], box[1]);
    }
}

static bool post_difference(ToolCall *call, const char *commit, GError **error)
{
    json_auto_t *difference = workspace_call(call->tools->workspaces, call->context->workspace, "browser.compare", NULL,
                                             NULL, NULL, wait_within(call->context->wait, JOIN_S), error);
    if (!difference)
        return false;
    if (json_get_int(difference, "changed", 0) == 0) {
        g_string_append_printf(call->output, "Nothing changed: the page looks the same as at `%s`.\n", commit);
        return true;
    }
    report_regions(call, difference, commit);
    Delivery delivery = {"compared", "before-and-after", json_get_bool(call->args, "post", true)};
    return shot_deliver(call, difference, &delivery, error);
}

bool screenshot_compare(ToolCall *call, GError **error)
{
    g_autoptr(Checkout) checkout = checkout_enter(call->tools->repos, call->context, call_repo(call), error);
    if (checkout && !checkout->grant)
        return fail(error, ERROR_REPO_NOT_CHOSEN, "a comparison needs a repository");
    g_autoptr(Site) site = checkout ? site_open(call, checkout, error) : NULL;
    if (!site)
        return false;
    if (!site->local)
        return fail(error, ERROR_INVALID, "only a page of the repository's dev server can be compared");
    json_auto_t *after = shoot_side(call, site, site->port, "after", error);
    if (!after || !shot_check_steps(after, error))
        return false;

    g_autofree char *commit = copy_base(call, checkout, error);
    json_auto_t *before = commit ? shoot_base(call, checkout, site, error) : NULL;
    remove_base(call);
    if (!before || !post_difference(call, commit, error))
        return false;
    /* The steps may well use something that the change added. */
    if (!shot_check_steps(before, NULL))
        g_string_append(call->output, "Not every step could be done on the page before the change.\n");
    shot_report_findings(call, before, "Before:\n");
    shot_report_findings(call, after, "After:\n");
    return true;
}
