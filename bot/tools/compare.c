/* The compare tool. */
#include "bot/repos/screenshots/compare.h"

#include "base/error.h"
#include "base/json.h"
#include "bot/repos/screenshots/shot.h"
#include "bot/tools/picture_delivery.h"
#include "bot/tools/screenshot_report.h"

enum { MAX_REGIONS = 10 };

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

static bool report_difference(ToolCall *call, const Comparison *comparison, GError **error)
{
    if (json_get_int(comparison->difference, "changed", 0) == 0) {
        g_string_append_printf(call->output, "Nothing changed: the page looks the same as at `%s`.\n",
                               comparison->commit);
        return true;
    }
    report_regions(call, comparison->difference, comparison->commit);
    Delivery delivery = {.name = COMPARED_PICTURE, .file_stem = "before-and-after"};
    return picture_deliver(call, comparison->difference, &delivery, error);
}

static bool run_compare(ToolCall *call, GError **error)
{
    g_autoptr(Checkout) checkout = checkout_enter(call->tools->repos, call->context, call_repo(call), error);
    if (checkout && !checkout->grant)
        return fail(error, ERROR_REPO_NOT_CHOSEN, "a comparison needs a repository");
    g_autoptr(Site) site =
        checkout ? site_open(call->tools->repos, call->context, checkout, json_get_text(call->args, "url", ""), error)
                 : NULL;
    g_auto(Comparison) comparison = {0};
    if (!site ||
        !compare_with_base(call->tools->repos, call->context, checkout, site, call->args, &comparison, error) ||
        !report_difference(call, &comparison, error))
        return false;
    /* The steps may well use something that the change added. */
    if (!shot_check_steps(comparison.before, NULL))
        g_string_append(call->output, "Not every step could be done on the page before the change.\n");
    shot_report_findings(call, comparison.before, "Before:\n");
    shot_report_findings(call, comparison.after, "After:\n");
    return true;
}

const Tool compare_tools[] = {
    {
        .name = "compare",
        .description = "With screenshot's arguments, takes the same picture of the base commit and of the working "
                       "tree, and posts them side by side "
                       "with the changed regions outlined, or says that nothing changed. Use it when asked for before "
                       "and after, or to check that a change touched nothing else on the page. It needs the "
                       "repository's dev command, and is slower than screenshot.",
        .parameters = screenshot_parameters,
        .step = "Comparing before and after",
        .subject = "url",
        .needs = NEEDS_WORKSPACE,
        .run = run_compare,
    },
    {0},
};
