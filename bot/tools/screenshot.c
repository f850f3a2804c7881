/* The screenshot and record tools. */
#include "base/error.h"
#include "base/json.h"
#include "bot/repos/screenshots/shot.h"
#include "bot/repos/screenshots/site.h"
#include "bot/tools/blocked.h"
#include "bot/tools/picture_delivery.h"
#include "bot/tools/screenshot_report.h"
#include "bot/tools/tool.h"

static json_t *build_request(ToolCall *call, GError **error)
{
    Repos *repos = call->tools->repos;
    g_autoptr(Checkout) checkout = checkout_enter(repos, call->context, call_repo(call), error);
    if (!checkout)
        return NULL;
    const char *url = json_get_text(call->args, "url", "");
    if (!*url && json_get_bool(call->args, "continue", false))
        return site_request_open_page(checkout, call->args);
    g_autoptr(Site) site = site_open(repos, call->context, checkout, url, error);
    return site ? site_request(site, call->args, site->port) : NULL;
}

static bool use_browser(ToolCall *call, bool record, GError **error)
{
    json_auto_t *request = build_request(call, error);
    if (!request)
        return false;
    json_object_set_new(request, "record", json_boolean(record));
    json_auto_t *reply = shot_take(call->tools->repos, call->context, request, error);
    if (!reply)
        return false;
    shot_report_heading(call, reply);
    Delivery delivery = {.name = "shot", .file_stem = record ? "recording" : "screenshot"};
    if (json_get_int(reply, "tiles", 0) == 0)
        blocked_note_page(call, reply);
    else if (!picture_deliver(call, reply, &delivery, error))
        return false;
    shot_report_findings(call, reply, "");
    return shot_check_steps(reply, error);
}

static bool run_screenshot(ToolCall *call, GError **error)
{
    return use_browser(call, false, error);
}

static bool run_record(ToolCall *call, GError **error)
{
    return use_browser(call, true, error);
}

#define JSON(...) #__VA_ARGS__

/* clang-format off */
const char screenshot_parameters[] = JSON({"type": "object", "properties": {
    "url": {"type": "string", "description": "A path on the dev server, or a URL. By default the main page."},
    "continue": {"type": "boolean", "description": "In place of url: go on with the open page as it stands."},
    "steps": {"type": "array", "description": "Up to 30 to take first. Each waits for its element.",
        "items": {"type": "object", "required": ["action"], "properties": {
            "action": {"type": "string", "enum":
                ["click", "type", "select", "press", "hover", "scroll", "wait", "upload", "drag", "tab"]},
            "selector": {"type": "string", "description": "CSS, text=Words or ref=N, in any frame."},
            "text": {"type": "string", "description":
                "What to type or select, keys to press (Control+Enter), or a tab's number."},
            "file": {"type": "string", "description": "To upload."},
            "to": {"type": "string", "description": "Selector to drag to."},
            "ms": {"type": "integer", "description": "For a wait with no selector."}}}},
    "look": {"type": "string", "enum": ["picture", "text", "none"], "description":
        "text is the accessibility tree, with refs: cheaper than a picture, and never posted."},
    "script": {"type": "string", "description": "JavaScript to run after the steps, for its value."},
    "selector": {"type": "string", "description": "Only this element."},
    "full_page": {"type": "boolean", "description": "False for one screen."},
    "device": {"type": "string", "enum": ["desktop", "tablet", "phone"]},
    "dark": {"type": "boolean"},
    "language": {"type": "string", "description": "As fr-FR."},
    "timezone": {"type": "string", "description": "As Europe/Paris."},
    "signed_out": {"type": "boolean"},
    "stubs": {"type": "array", "description": "Answer requests for a path or URL (* is anything) from a file.",
        "items": {"type": "object", "required": ["url", "file"], "properties": {
            "url": {"type": "string"}, "file": {"type": "string"}, "status": {"type": "integer"}}}},
    "caption": {"type": "string", "description": "One short line to post with the picture."},
    "post": {"type": "boolean", "description": "False shows it to you alone: use that while checking."},
    "repo": {"type": "string", "description": "OWNER/NAME, if not the repository opened last."}}});
/* clang-format on */

const Tool screenshot_tools[] = {
    {
        .name = "screenshot",
        .description =
            "Loads a page in the workspace's browser, shows you its picture and posts it. It finds or starts "
            "the dev server itself. The page stays open and cookies last. Console errors and failed "
            "requests since the last call are reported.",
        .parameters = screenshot_parameters,
        .step = "Taking a screenshot",
        .subject = "url",
        .needs = NEEDS_WORKSPACE,
        .run = run_screenshot,
    },
    {
        .name = "record",
        .description = "With screenshot's arguments, posts a video of the steps, of up to 60 s. You see its end.",
        .parameters = screenshot_parameters,
        .step = "Recording",
        .subject = "url",
        .needs = NEEDS_WORKSPACE,
        .run = run_record,
    },
    {0},
};
