/* The screenshot tool. */
#include "base/error.h"
#include "base/json.h"
#include "bot/conversation/posts.h"
#include "bot/repos/screenshots/shot.h"
#include "bot/repos/screenshots/site.h"
#include "bot/tools/picture_delivery.h"
#include "bot/tools/screenshot_report.h"
#include "bot/tools/tool.h"

enum { MAX_SHOWN_BYTES = 200 };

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
    if (!picture_deliver(call, reply, &(Delivery){.name = "shot", .file_stem = "screenshot"}, error))
        return false;
    shot_report_findings(call, reply, "");
    return shot_check_steps(reply, error);
}

#define JSON(...) #__VA_ARGS__

/* clang-format off */
const char screenshot_parameters[] = JSON({"type": "object", "properties": {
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
        .parameters = screenshot_parameters,
        .step = "Taking a screenshot",
        .subject = "url",
        .needs = NEEDS_WORKSPACE,
        .run = run_screenshot,
    },
    {0},
};
