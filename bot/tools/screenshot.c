/* The screenshot and compare tools. */
#include "base/error.h"
#include "base/json.h"
#include "bot/conversation/posts.h"
#include "bot/repos/screenshots/compare.h"
#include "bot/repos/screenshots/shot.h"
#include "bot/tools/screenshot_report.h"
#include "bot/tools/tool.h"

enum { MAX_SHOWN_BYTES = 200, MAX_REGIONS = 10 };

static void describe_picture(ToolCall *call, const json_t *reply)
{
    g_autofree char *url = post_format_code(json_get_text(reply, "url", ""), MAX_SHOWN_BYTES);
    g_autofree char *title = post_format_code(json_get_text(reply, "title", ""), MAX_SHOWN_BYTES);
    g_string_append_printf(call->output, "Screenshot of %s", url);
    if (*json_get_text(reply, "title", "") && !call->context->direct)
        g_string_append_printf(call->output, ", titled %s", title);
    g_string_append_printf(call->output, " (%s%s, %d × %d px).\n", json_get_text(call->args, "device", "desktop"),
                           json_get_bool(call->args, "dark", false) ? ", dark" : "",
                           (int)json_get_int(reply, "width", 0), (int)json_get_int(reply, "height", 0));
}

static Site *open_site(ToolCall *call, const Checkout *checkout, GError **error)
{
    return site_open(call->tools->repos, call->context, checkout, json_get_text(call->args, "url", ""), error);
}

static bool run_screenshot(ToolCall *call, GError **error)
{
    g_autoptr(Checkout) checkout = checkout_enter(call->tools->repos, call->context, call_repo(call), error);
    g_autoptr(Site) site = checkout ? open_site(call, checkout, error) : NULL;
    if (!site)
        return false;
    json_auto_t *request = site_request(site, call->args, site->port);
    json_auto_t *reply = shot_take(call->tools->repos, call->context, request, error);
    if (!reply)
        return false;
    describe_picture(call, reply);
    /* After a step that failed, the picture is for the model to see why, and not what anyone asked for. */
    bool post = json_get_bool(call->args, "post", true) && shot_check_steps(reply, NULL);
    if (!shot_deliver(call, reply, &(Delivery){"shot", "screenshot", post}, error))
        return false;
    shot_report_findings(call, reply, "");
    return shot_check_steps(reply, error);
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

static bool report_difference(ToolCall *call, const Comparison *comparison, GError **error)
{
    if (json_get_int(comparison->difference, "changed", 0) == 0) {
        g_string_append_printf(call->output, "Nothing changed: the page looks the same as at `%s`.\n",
                               comparison->commit);
        return true;
    }
    report_regions(call, comparison->difference, comparison->commit);
    Delivery delivery = {COMPARED_PICTURE, "before-and-after", json_get_bool(call->args, "post", true)};
    return shot_deliver(call, comparison->difference, &delivery, error);
}

static bool run_compare(ToolCall *call, GError **error)
{
    g_autoptr(Checkout) checkout = checkout_enter(call->tools->repos, call->context, call_repo(call), error);
    if (checkout && !checkout->grant)
        return fail(error, ERROR_REPO_NOT_CHOSEN, "a comparison needs a repository");
    g_autoptr(Site) site = checkout ? open_site(call, checkout, error) : NULL;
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

#define JSON(...) #__VA_ARGS__

/* clang-format off */
static const char parameters[] = JSON({"type": "object", "properties": {
    "url": {"type": "string", "description":
        "A path on the dev server, such as /cart, or a whole URL. Leave it out for the app's main page."},
    "selector": {"type": "string", "description":
        "Capture only this element: a CSS selector, or text=Words for the element that shows those words."},
    "full_page": {"type": "boolean", "description": "True by default. False captures only what fits on the screen."},
    "device": {"type": "string", "enum": ["desktop", "tablet", "phone"], "description":
        "1280 (the default), 820 or 390 px wide."},
    "dark": {"type": "boolean", "description": "Prefer the dark colour scheme."},
    "steps": {"type": "array", "description":
        "What to do first, in order, after the page loads afresh. Each step waits for its element. At most 30.",
        "items": {"type": "object", "required": ["action"], "properties": {
            "action": {"type": "string", "enum": ["click", "type", "select", "press", "hover", "scroll", "wait"]},
            "selector": {"type": "string", "description": "A CSS selector, or text=Words. Not for press."},
            "text": {"type": "string", "description":
                "For type, the field's new content; for select, the option; for press, a key such as Enter."},
            "ms": {"type": "integer", "description": "For a wait with no selector; at most 15000."}}}},
    "signed_out": {"type": "boolean", "description": "Visit as a stranger, without this thread's cookies or sign-in."},
    "caption": {"type": "string", "description": "One short line to post with the picture."},
    "post": {"type": "boolean", "description": "True by default. False shows the picture to you alone."},
    "repo": {"type": "string", "description": "OWNER/NAME, if not the repository opened last."}}});
/* clang-format on */

const Tool screenshot_tools[] = {
    {
        .name = "screenshot",
        .description =
            "Takes a picture of a web page in the workspace, posts it in the thread and shows it to you. "
            "Use it after any visible change, and look at the result before you say that the work is done. "
            "It finds the running server or starts the dev server, and waits for it, so do neither yourself. "
            "Cookies last for the thread. Redirects, console errors, failed requests, a blank page and "
            "error overlays are reported. While you are still checking your work, set post to false.",
        .parameters = parameters,
        .step = "Taking a screenshot",
        .subject = "url",
        .needs = NEEDS_WORKSPACE,
        .run = run_screenshot,
    },
    {
        .name = "compare",
        .description = "Takes the same picture of the base commit and of the working tree, and posts them side by side "
                       "with the changed regions outlined, or says that nothing changed. Use it when asked for before "
                       "and after, or to check that a change touched nothing else on the page. It needs the "
                       "repository's dev command, and is slower than screenshot.",
        .parameters = parameters,
        .step = "Comparing before and after",
        .subject = "url",
        .needs = NEEDS_WORKSPACE,
        .run = run_compare,
    },
    {0},
};
