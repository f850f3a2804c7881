#include "screenshots/page.h"

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

enum { RESPONSE_S = 60, LOAD_S = 15, SETTLE_S = 3, ANSWER_S = 30, RUN_ATTEMPTS = 3 };
static const double QUIET_S = 0.1;

#define ANDROID(kind) \
    "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 " kind "Safari/537.36"

static const Device devices[] = {
    {"desktop", 1280, 800, 1, NULL},
    {"tablet", 820, 1180, 1, ANDROID("")},
    {"phone", 390, 844, 2, ANDROID("Mobile ")},
};

/* With only loopback Chromium believes that it is offline, and data-fetching libraries then pause. */
static const char always_online[] = "Object.defineProperty(Navigator.prototype, 'onLine', {get: () => true})";

const Device *device_find(const char *name, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(devices); i++)
        if (g_str_equal(devices[i].name, name))
            return &devices[i];
    return or_null(fail(error, ERROR_INVALID, "the device must be desktop, tablet or phone"));
}

static void post(Page *page, const char *method, json_t *params)
{
    devtools_post(page->devtools, page->session, method, params);
}

static bool on_event(void *data, const char *session, const char *method, json_t *params, GError **error)
{
    Page *page = data;
    if (!g_str_equal(session, page->session))
        return true;
    if (g_str_equal(method, "Inspector.targetCrashed"))
        return fail(error, ERROR_UNAVAILABLE, "the page crashed the browser, perhaps for want of memory");
    if (g_str_equal(method, "Page.javascriptDialogOpening")) {
        g_autofree char *message = text_one_line(json_get_text(params, "message", ""), 200);
        page_note(page, "The page opened a dialog, which was accepted: %s", message);
        post(page, "Page.handleJavaScriptDialog", json_pack("{sb}", "accept", true));
    }
    activity_record(&page->activity, method, params);
    return true;
}

/* Calls the browser itself for one string of the result. */
static char *call_for(Page *page, const char *key, const char *method, json_t *params, Wait wait, GError **error)
{
    json_auto_t *result = devtools_call(page->devtools, NULL, method, params, wait, error);
    return result ? g_strdup(json_require_text(result, key, error)) : NULL;
}

static bool attach(Page *page, bool is_private, Wait wait, GError **error)
{
    if (is_private) {
        page->context = call_for(page, "browserContextId", "Target.createBrowserContext", NULL, wait, error);
        if (!page->context)
            return false;
    }
    devtools_post(page->devtools, NULL, "Browser.setDownloadBehavior",
                  json_pack("{ss ss*}", "behavior", "deny", "browserContextId", page->context));
    json_t *blank = json_pack("{ss ss*}", "url", "about:blank", "browserContextId", page->context);
    page->target = call_for(page, "targetId", "Target.createTarget", blank, wait, error);
    if (!page->target)
        return false;
    json_t *target = json_pack("{ss sb}", "targetId", page->target, "flatten", true);
    page->session = call_for(page, "sessionId", "Target.attachToTarget", target, wait, error);
    return page->session != NULL;
}

Page *page_open(DevTools *devtools, bool is_private, Wait wait, GError **error)
{
    g_autoptr(Page) page = g_new0(Page, 1);
    page->devtools = devtools;
    page->device = &devices[0];
    page->notes = json_array();
    if (!attach(page, is_private, wait, error))
        return NULL;
    activity_init(&page->activity, page->target);
    post(page, "Page.enable", NULL);
    post(page, "Runtime.enable", NULL);
    post(page, "Log.enable", NULL);
    post(page, "Network.enable", json_pack("{si}", "maxTotalBufferSize", 0));
    /* A cached file would hide the very change that the picture is meant to show. */
    post(page, "Network.setCacheDisabled", json_pack("{sb}", "cacheDisabled", true));
    post(page, "Emulation.setFocusEmulationEnabled", json_pack("{sb}", "enabled", true));
    json_t *script = json_pack("{ss}", "source", always_online);
    return page_do(page, "Page.addScriptToEvaluateOnNewDocument", script, wait, error) ? g_steal_pointer(&page) : NULL;
}

void page_close(Page *page)
{
    if (!page)
        return;
    devtools_set_handler(page->devtools, NULL, NULL);
    if (page->context)
        devtools_post(page->devtools, NULL, "Target.disposeBrowserContext",
                      json_pack("{ss}", "browserContextId", page->context));
    else if (page->target)
        devtools_post(page->devtools, NULL, "Target.closeTarget", json_pack("{ss}", "targetId", page->target));
    activity_clear(&page->activity);
    json_decref(page->notes);
    g_free(page->context);
    g_free(page->target);
    g_free(page->session);
    g_free(page);
}

void page_emulate(Page *page, const Device *device, bool dark)
{
    bool mobile = device->user_agent != NULL;
    page->device = device;
    post(page, "Page.bringToFront", NULL);
    post(page, "Emulation.setDeviceMetricsOverride",
         json_pack("{si si si sb}", "width", device->width, "height", device->height, "deviceScaleFactor",
                   device->scale, "mobile", mobile));
    post(page, "Emulation.setTouchEmulationEnabled", json_pack("{sb}", "enabled", mobile));
    post(page, "Emulation.setUserAgentOverride", json_pack("{ss}", "userAgent", mobile ? device->user_agent : ""));
    post(page, "Emulation.setEmulatedMedia",
         json_pack("{s[{ss ss}]}", "features", "name", "prefers-color-scheme", "value", dark ? "dark" : "light"));
}

bool page_settle(Page *page, Wait wait, GError **error)
{
    Wait loading = wait_within(wait, LOAD_S);
    while (page->activity.loading && wait_remaining_ms(loading) > 0)
        if (!devtools_listen(page->devtools, QUIET_S, wait, error))
            return false;
    if (page->activity.loading) {
        page_note(page, "The page was still loading after %d s, and was stopped.", LOAD_S);
        post(page, "Page.stopLoading", NULL);
    }
    Wait settling = wait_within(wait, SETTLE_S);
    double quiet_s = 0;
    while ((quiet_s = activity_quiet_s(&page->activity)) < QUIET_S && wait_remaining_ms(settling) > 0)
        if (!devtools_listen(page->devtools, QUIET_S - quiet_s, wait, error))
            return false;
    GTreeNode *open = g_tree_node_first(page->activity.requests);
    if (open) {
        g_autofree char *url = text_one_line(g_tree_node_value(open), 200);
        page_note(page, "A request was still open after %d s: %s", SETTLE_S, url);
        g_tree_remove_all(page->activity.requests);
    }
    return true;
}

static json_t *navigate(Page *page, const char *url, Wait wait, GError **error)
{
    /* The round trip lets the last events of the page before go by. */
    devtools_set_handler(page->devtools, on_event, page);
    if (!page_do(page, "Page.getFrameTree", NULL, wait, error))
        return NULL;
    activity_reset(&page->activity);
    g_autoptr(GError) cause = NULL;
    json_t *result = devtools_call(page->devtools, page->session, "Page.navigate", json_pack("{ss}", "url", url),
                                   wait_within(wait, RESPONSE_S), &cause);
    if (error_is(cause, ERROR_TIMED_OUT))
        fail(error, ERROR_TIMED_OUT, "%.200s sent no answer within %d s", url, RESPONSE_S);
    else if (cause)
        fail_take(error, &cause);
    return result;
}

bool page_load(Page *page, const char *url, Wait wait, GError **error)
{
    json_auto_t *result = navigate(page, url, wait, error);
    if (!result)
        return false;
    if (json_get_bool(result, "isDownload", false))
        return fail(error, ERROR_INVALID, "%.200s is a download, not a page", url);
    const char *problem = json_get_text(result, "errorText", NULL);
    /* An error status with an empty body still makes a picture. */
    if (problem && page->activity.status < 400)
        return fail(error, ERROR_UNAVAILABLE,
                    "%.200s did not load: %s" NEXT_STEP "Check the address and the server's output.", url, problem);
    return page_settle(page, wait, error);
}

bool page_load_asset(Page *page, const char *name, Wait wait, GError **error)
{
    json_t *content =
        json_pack("{ss ss}", "frameId", page->target, "html", embedded_find(screenshot_assets, name)->data);
    return page_do(page, "Page.setDocumentContent", content, wait, error);
}

void page_park_mouse(Page *page)
{
    post(page, "Input.dispatchMouseEvent", json_pack("{ss si si}", "type", "mouseMoved", "x", -1, "y", -1));
}

void page_leave(Page *page)
{
    page_park_mouse(page);
    post(page, "Page.navigate", json_pack("{ss}", "url", "about:blank"));
}

json_t *page_call(Page *page, const char *method, json_t *params, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    json_t *result = devtools_call(page->devtools, page->session, method, params, wait_within(wait, ANSWER_S), &cause);
    if (error_is(cause, ERROR_TIMED_OUT)) {
        fail(error, ERROR_TIMED_OUT,
             "the page stopped responding" NEXT_STEP "Look for a script that never ends, then try again.");
    } else if (cause) {
        fail_take(error, &cause);
    }
    return result;
}

bool page_do(Page *page, const char *method, json_t *params, Wait wait, GError **error)
{
    json_auto_t *result = page_call(page, method, params, wait, error);
    return result != NULL;
}

static json_t *evaluate(Page *page, const char *expression, Wait wait, GError **error)
{
    json_t *params = json_pack("{ss sb sb}", "expression", expression, "awaitPromise", true, "returnByValue", true);
    json_auto_t *reply = page_call(page, "Runtime.evaluate", params, wait, error);
    if (!reply)
        return NULL;
    json_t *result = json_object_get(reply, "result");
    if (json_object_get(reply, "exceptionDetails"))
        return or_null(fail(error, ERROR_INVALID, "%.500s", json_get_text(result, "value", "a script failed")));
    json_t *value = json_object_get(result, "value");
    return value ? json_incref(value) : json_null();
}

json_t *page_run(Page *page, const char *function, json_t *argument, Wait wait, GError **error)
{
    json_auto_t *taken = argument ? argument : json_null();
    g_autofree char *literal = json_format(taken);
    g_autofree char *expression =
        g_strdup_printf("{%s\nrun(%s, %s)}", embedded_find(screenshot_assets, "in_page.js")->data, function, literal);
    for (int attempt = 1;; attempt++) {
        g_autoptr(GError) cause = NULL;
        json_t *value = evaluate(page, expression, wait, &cause);
        if (value)
            return value;
        /* Chromium gives up a script whose page navigates, as one does when its dev server reloads it. */
        if (!error_is(cause, ERROR_FAILED) || attempt == RUN_ATTEMPTS)
            return or_null(fail_take(error, &cause));
        if (!page_settle(page, wait, error))
            return NULL;
    }
}

void page_note(Page *page, const char *format, ...)
{
    enum { MAX_NOTES = 12 };
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (json_array_size(page->notes) == MAX_NOTES)
        json_array_remove(page->notes, 0);
    if (!json_array_has_text(page->notes, note))
        json_array_append_new(page->notes, json_text(note));
}
