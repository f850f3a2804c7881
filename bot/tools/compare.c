/* The compare tool. */
#include "bot/repos/screenshots/compare.h"

#include "base/error.h"
#include "base/json.h"
#include "bot/repos/screenshots/shot.h"
#include "bot/tools/blocked.h"
#include "bot/tools/picture_delivery.h"
#include "bot/tools/screenshot_report.h"

enum { MAX_REGIONS = 10 };

static char *join_caveats(const Comparison *comparison)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < comparison->caveats->len; i++)
        g_string_append_printf(text, "%s%s", i ? " " : "", (const char *)comparison->caveats->pdata[i]);
    return g_string_free(text, FALSE);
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

static void report_likeness(ToolCall *call, const Comparison *comparison, const char *caveats)
{
    if (*caveats)
        g_string_append_printf(call->output,
                               "The pictures match, but this comparison with `%s` may hide a change. %s\n",
                               comparison->commit, caveats);
    else
        g_string_append_printf(call->output, "Nothing changed: the page looks the same as at `%s`.\n",
                               comparison->commit);
    if (comparison->has_hand_made)
        g_string_append(call->output, "A server that does not reload by itself shows an edit only once restarted.\n");
}

/* The stubs that answered on either side. */
static json_t *list_stubs(const Comparison *comparison)
{
    json_t *stubs = json_array();
    json_array_extend(stubs, json_object_get(comparison->after, "stubbed"));
    const json_t *more = json_object_get(comparison->before, "stubbed");
    for (size_t i = 0; i < json_array_size(more); i++)
        if (!json_array_has_text(stubs, json_string_value(json_array_get(more, i)) ?: ""))
            json_array_append(stubs, json_array_get(more, i));
    return stubs;
}

static bool lacks_outside(const Comparison *comparison)
{
    return json_get_bool(comparison->before, "lacks_outside", false) ||
           json_get_bool(comparison->after, "lacks_outside", false);
}

static bool report_difference(ToolCall *call, const Comparison *comparison, GError **error)
{
    json_auto_t *stubs = list_stubs(comparison);
    g_autofree char *caveats = join_caveats(comparison);
    if (json_get_int(comparison->difference, "changed", 0) == 0) {
        g_autofree char *all =
            g_strconcat(json_array_size(stubs) ? "Both sides got the same stubbed answers. " : "", caveats, NULL);
        report_likeness(call, comparison, g_strchomp(all));
        return true;
    }
    report_regions(call, comparison->difference, comparison->commit);
    if (*caveats)
        g_string_append_printf(call->output, "%s\n", caveats);
    json_auto_t *sheet = json_pack("{sO* sO sb}", "tiles", json_object_get(comparison->difference, "tiles"), "stubbed",
                                   stubs, "lacks_outside", lacks_outside(comparison));
    return picture_deliver(call, sheet, &(Delivery){COMPARED_PICTURE, "before-and-after", .remark = caveats}, error);
}

static bool report_failed_after(ToolCall *call, const Comparison *comparison, GError **error)
{
    g_string_append(call->output, "Nothing was compared. This is the working tree's page as it stood.\n");
    call->failed = true;
    if (!picture_deliver(call, comparison->after, &(Delivery){AFTER_PICTURE, "after", .hold_back = true}, error))
        return false;
    shot_report_findings(call, comparison->after, "");
    return shot_check_steps(comparison->after, error);
}

static bool report_failed_before(ToolCall *call, const Comparison *comparison, GError **error)
{
    g_string_append_printf(call->output, "Nothing was compared. This is the page at `%s`.\n", comparison->commit);
    Delivery delivery = {BEFORE_PICTURE, "before", .fault = comparison->before_problem};
    if (!picture_deliver(call, comparison->before, &delivery, error))
        return false;
    shot_report_findings(call, comparison->before, "Before:\n");
    return fail(error, ERROR_FAILED,
                "the base commit's page did not work. %s" NEXT_STEP
                "Use screenshot, which shows the working tree alone.",
                comparison->before_problem);
}

static bool report(ToolCall *call, const Comparison *comparison, GError **error)
{
    if (!comparison->before)
        return report_failed_after(call, comparison, error);
    if (comparison->before_problem)
        return report_failed_before(call, comparison, error);
    if (!report_difference(call, comparison, error))
        return false;
    shot_report_findings(call, comparison->before, "Before:\n");
    shot_report_findings(call, comparison->after, "After:\n");
    return true;
}

static bool check_arguments(const ToolCall *call, GError **error)
{
    if (!json_get_bool(call->args, "continue", false) &&
        g_str_equal(json_get_text(call->args, "look", "picture"), "picture"))
        return true;
    return fail(error, ERROR_INVALID,
                "compare loads the page afresh on both sides, and compares pictures" NEXT_STEP
                "Leave out `continue` and `look`, and give `url` and all the steps.");
}

static bool run_compare(ToolCall *call, GError **error)
{
    Repos *repos = call->tools->repos;
    g_autoptr(Checkout) checkout =
        check_arguments(call, error) ? checkout_enter(repos, call->context, call_repo(call), error) : NULL;
    if (checkout && !checkout->grant)
        return fail(error, ERROR_REPO_NOT_CHOSEN, "a comparison needs a repository");
    g_autoptr(Site) site =
        checkout ? site_open(repos, call->context, checkout, json_get_text(call->args, "url", ""), error) : NULL;
    g_auto(Comparison) comparison = {0};
    bool compared = site && compare_with_base(repos, call->context, checkout, site, call->args, &comparison, error);
    blocked_note_page(call, comparison.after);
    blocked_note_page(call, comparison.before);
    call->blocked_elsewhere = g_steal_pointer(&comparison.blocked);
    compared = compared && report(call, &comparison, error);
    if (comparison.before_output)
        g_string_append_printf(call->output, "The base commit's servers:\n%s\n", comparison.before_output);
    return compared;
}

const Tool compare_tools[] = {
    {
        .name = "compare",
        .description = "With screenshot's arguments, pictures the base commit and the working tree, and posts them "
                       "side by side with the changes outlined, or says that nothing changed. The base gets a "
                       "workspace of its own, with the servers that run here and a copy of the data, so it is slow.",
        .parameters = screenshot_parameters,
        .step = "Comparing before and after",
        .subject = "url",
        .needs = NEEDS_WORKSPACE,
        .run = run_compare,
    },
    {0},
};
