#include "screenshots/page.h"

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "screenshots/address.h"
#include "screenshots/caching.h"
#include "screenshots/probe.h"

enum { ANSWER_S = 30, MAX_TABS = 8, MAX_SCOPES = 50, MAX_NOTES = 12, MAX_QUOTED_BYTES = 200 };

static void tab_free(void *data)
{
    Tab *tab = data;
    activity_clear(&tab->activity);
    json_decref(tab->remotes);
    json_decref(tab->workers);
    json_decref(tab->frames);
    json_decref(tab->worlds);
    g_free(tab->target);
    g_free(tab->session);
    g_free(tab);
}

/* By its own session, or that of one of its frames or workers. */
static Tab *find_tab(const Page *page, const char *session)
{
    for (unsigned i = 0; i < page->tabs->len; i++) {
        Tab *tab = page->tabs->pdata[i];
        if (g_str_equal(tab->session, session) || json_object_get(tab->remotes, session) ||
            json_object_get(tab->workers, session))
            return tab;
    }
    return NULL;
}

static void for_each_session(Page *page, void (*act)(Page *page, const char *session))
{
    for (unsigned i = 0; i < page->tabs->len; i++) {
        const Tab *tab = page->tabs->pdata[i];
        const char *session = NULL;
        json_t *unused = NULL;
        act(page, tab->session);
        json_object_foreach (tab->remotes, session, unused)
            act(page, session);
    }
}

static json_t *filter_of(const char *const *types)
{
    json_t *filter = json_array();
    for (; *types; types++)
        json_array_append_new(filter, json_pack("{ss}", "type", *types));
    return filter;
}
#define TARGETS(...) filter_of((const char *const[]){__VA_ARGS__, NULL})

/* Each new target that passes the filter then waits for us. */
static json_t *attach_to_every(json_t *filter)
{
    return json_pack("{sb sb sb so}", "autoAttach", true, "waitForDebuggerOnStart", true, "flatten", true, "filter",
                     filter);
}

static void close_target(Page *page, const char *target)
{
    devtools_post(page->devtools, NULL, "Target.closeTarget", json_pack("{ss}", "targetId", target));
}

static void apply_stubs(Page *page, const char *session)
{
    devtools_post(page->devtools, session, stubs_are_empty(page->stubs) ? "Fetch.disable" : "Fetch.enable", NULL);
}

static void apply_caching(Page *page, const char *session)
{
    if (page->skips_cache)
        devtools_post(page->devtools, session, "Network.setCacheDisabled", json_pack("{sb}", "cacheDisabled", true));
}

static void skip_cache(Page *page)
{
    if (page->skips_cache)
        return;
    page->skips_cache = true;
    for_each_session(page, apply_caching);
}

static void apply_emulation(Page *page, const char *session)
{
    emulation_apply(&page->emulation, page->devtools, session);
}

/* The tab or frame waits for this, so that its first request and its first script are already heard. */
static void prepare_session(Page *page, const char *session)
{
    const char *hooks = embedded_find(screenshot_assets, "hooks.js")->data;
    const struct {
        const char *method;
        json_t *params;
    } commands[] = {
        {"Page.enable", NULL},
        {"Runtime.enable", NULL},
        {"Log.enable", NULL},
        {"ServiceWorker.enable", NULL},
        {"Network.enable", json_pack("{si}", "maxTotalBufferSize", 0)},
        {"Emulation.setFocusEmulationEnabled", json_pack("{sb}", "enabled", true)},
        {"Page.setInterceptFileChooserDialog", json_pack("{sb}", "enabled", true)},
        {"Input.setInterceptDrags", json_pack("{sb}", "enabled", true)},
        {"Page.addScriptToEvaluateOnNewDocument", json_pack("{ss}", "source", hooks)},
        /* Workers wait even if the filter leaves them out, and would then never start. */
        {"Target.setAutoAttach", attach_to_every(TARGETS("iframe", "worker", "worklet"))},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        devtools_post(page->devtools, session, commands[i].method, commands[i].params);
    apply_emulation(page, session);
    apply_stubs(page, session);
    apply_caching(page, session);
    devtools_post(page->devtools, session, "Runtime.runIfWaitingForDebugger", NULL);
}

void page_show_tab(Page *page, Tab *tab)
{
    page->tab = tab;
    page_post(page, "Page.bringToFront", NULL);
    if (page->clip)
        clip_watch(page->clip, tab->session);
}

static void on_new_tab(Page *page, const json_t *params)
{
    const json_t *info = json_object_get(params, "targetInfo");
    const char *context = json_get_text(info, "browserContextId", "");
    if (page->context ? !g_str_equal(page->context, context) : json_object_get(info, "openerId") != NULL)
        return;
    if (!page->context)
        page->context = g_strdup(context);
    if (page->tabs->len == MAX_TABS) {
        page_note(page, "The page opened more than %d tabs, and the others were closed.", MAX_TABS);
        devtools_post(page->devtools, json_get_text(params, "sessionId", ""), "Runtime.runIfWaitingForDebugger", NULL);
        close_target(page, json_get_text(info, "targetId", ""));
        return;
    }
    Tab *tab = g_new0(Tab, 1);
    tab->target = g_strdup(json_get_text(info, "targetId", ""));
    tab->session = g_strdup(json_get_text(params, "sessionId", ""));
    tab->remotes = json_object();
    tab->workers = json_object();
    tab->frames = json_object();
    tab->worlds = json_object();
    activity_init(&tab->activity, tab->target, &page->findings);
    /* It began to load before we could hear of that. */
    tab->activity.loading = page->tab && !page->opens_blank_tab;
    page->opens_blank_tab = false;
    if (page->tab)
        skip_cache(page);
    g_ptr_array_add(page->tabs, tab);
    prepare_session(page, tab->session);
    page_show_tab(page, tab);
}

static void on_tab_closed(Page *page, Tab *tab)
{
    if (page->tabs->len == 1) {
        page->is_lost = true;
        return;
    }
    bool was_in_front = tab == page->tab;
    g_ptr_array_remove(page->tabs, tab);
    if (was_in_front) {
        page_note(page, "A tab closed itself, and the one before it is in front again.");
        page_show_tab(page, page->tabs->pdata[page->tabs->len - 1]);
    }
}

static void on_dialog(Page *page, Tab *tab, const json_t *params)
{
    g_autofree char *message = text_one_line(json_get_text(params, "message", ""), MAX_QUOTED_BYTES);
    if (!tab->activity.is_leaving)
        page_note(page, "The page opened a dialog, which was accepted: %s", message);
    devtools_post(page->devtools, tab->session, "Page.handleJavaScriptDialog", json_pack("{sb}", "accept", true));
}

static void on_window_open(Page *page, Tab *tab, const json_t *params)
{
    page->opens_blank_tab = g_str_has_prefix(json_get_text(params, "url", ""), "about:");
    if (!json_get_bool(params, "userGesture", true) && !tab->activity.is_leaving)
        page_note(page, "The page tried to open a tab without a click, which a browser blocks.");
}

static void on_navigated(Page *page, Tab *tab, const json_t *params)
{
    const char *frame = json_get_text(json_object_get(params, "frame"), "id", "");
    json_object_del(tab->worlds, frame);
    if (!g_str_equal(frame, tab->target))
        return;
    json_object_clear(tab->worlds);
    tab->has_frames = false;
    /* Until now it was the page before that spoke. */
    if (tab->activity.is_leaving)
        findings_reset(&page->findings);
}

static void on_frame(Page *page G_GNUC_UNUSED, Tab *tab, const json_t *params G_GNUC_UNUSED)
{
    tab->has_frames = true;
}

/* A picture waits for a worker's requests as it does for the page's. */
static void start_worker(Page *page, Tab *tab, const char *session)
{
    json_object_set_new(tab->workers, session, json_true());
    devtools_post(page->devtools, session, "Network.enable", json_pack("{si}", "maxTotalBufferSize", 0));
    devtools_post(page->devtools, session, "Target.setAutoAttach", attach_to_every(TARGETS("worker")));
    devtools_post(page->devtools, session, "Runtime.runIfWaitingForDebugger", NULL);
}

static void on_attached(Page *page, Tab *tab, const json_t *params)
{
    const char *session = json_get_text(params, "sessionId", "");
    if (!g_str_equal(json_get_text(json_object_get(params, "targetInfo"), "type", ""), "iframe")) {
        start_worker(page, tab, session);
        return;
    }
    json_object_set_new(tab->remotes, session, json_true());
    json_object_del(tab->worlds, json_get_text(json_object_get(params, "targetInfo"), "targetId", ""));
    prepare_session(page, session);
}

/* The request for a shared worker's script has the worker's id, and only the worker hears of its end. */
static void on_new_worker(Page *page, const json_t *info)
{
    const char *id = json_get_text(info, "targetId", "");
    page->has_workers = true;
    if (!page->tab || !g_str_equal(json_get_text(info, "type", ""), "shared_worker"))
        return;
    if (json_array_size(page->shared_workers) == MAX_SCOPES)
        json_array_remove(page->shared_workers, 0);
    json_array_append_new(page->shared_workers, json_text(id));
    g_tree_remove(page->tab->activity.requests, id);
}

static void on_workers(Page *page, Tab *tab G_GNUC_UNUSED, const json_t *params)
{
    const json_t *registrations = json_object_get(params, "registrations");
    for (size_t i = 0; i < json_array_size(registrations); i++) {
        const json_t *registration = json_array_get(registrations, i);
        const char *scope = json_get_text(registration, "scopeURL", "");
        if (!json_get_bool(registration, "isDeleted", false) && json_array_size(page->worker_scopes) < MAX_SCOPES &&
            !json_array_has_text(page->worker_scopes, scope))
            json_array_append_new(page->worker_scopes, json_text(scope));
    }
}

static void on_file_chooser(Page *page, Tab *tab G_GNUC_UNUSED, const json_t *params)
{
    json_decref(page->file_chooser);
    page->file_chooser = json_deep_copy(params);
}

static void on_drag(Page *page, Tab *tab G_GNUC_UNUSED, const json_t *params)
{
    json_decref(page->dragged);
    page->dragged = json_incref(json_object_get(params, "data"));
}

static void on_response(Page *page, Tab *tab G_GNUC_UNUSED, const json_t *params)
{
    const json_t *response = json_object_get(params, "response") ?: json_object_get(params, "redirectResponse");
    if (!response || page->skips_cache)
        return;
    page->has_stamped |= response_is_stamped(response);
    int port = response_is_dependency(response) ? address_local_port(json_get_text(response, "url", "")) : 0;
    if (port && !page->bundler_port) {
        page->bundler_port = port;
        page->bundler_socket = probe_socket(port);
    }
    if (response_may_go_stale(response) || (port && port != page->bundler_port))
        skip_cache(page);
}

static const struct {
    const char *method;
    void (*handle)(Page *page, Tab *tab, const json_t *params);
} tab_events[] = {
    {"Page.javascriptDialogOpening", on_dialog}, {"Page.windowOpen", on_window_open},
    {"Page.frameNavigated", on_navigated},       {"Page.frameAttached", on_frame},
    {"Page.fileChooserOpened", on_file_chooser}, {"ServiceWorker.workerRegistrationUpdated", on_workers},
    {"Input.dragIntercepted", on_drag},          {"Target.attachedToTarget", on_attached},
    {"Network.responseReceived", on_response},   {"Network.requestWillBeSent", on_response},
};

static bool on_event(void *data, const char *session, const char *method, json_t *params, GError **error)
{
    Page *page = data;
    if (!*session && g_str_equal(method, "Target.attachedToTarget"))
        on_new_tab(page, params);
    if (g_str_equal(method, "Target.targetCreated"))
        on_new_worker(page, json_object_get(params, "targetInfo"));
    bool closed = g_str_equal(method, "Target.detachedFromTarget");
    Tab *tab = find_tab(page, closed ? json_get_text(params, "sessionId", "") : session);
    if (!tab)
        return true;
    if (closed) {
        const char *gone = json_get_text(params, "sessionId", "");
        if (json_object_del(tab->remotes, gone) < 0 && json_object_del(tab->workers, gone) < 0)
            on_tab_closed(page, tab);
        return true;
    }
    if (g_str_equal(method, "Fetch.requestPaused"))
        stubs_answer(page->stubs, page->devtools, session, params);
    if (g_str_equal(method, "Inspector.targetCrashed") && !json_object_get(tab->workers, session))
        return fail(error, ERROR_UNAVAILABLE,
                    "the page crashed the browser, perhaps for want of memory" NEXT_STEP
                    "Look for what grows without end. The next call with `url` starts a new browser.");
    for (size_t i = 0; i < G_N_ELEMENTS(tab_events); i++)
        if (g_str_equal(tab_events[i].method, method))
            tab_events[i].handle(page, tab, params);
    if (!json_array_has_text(page->shared_workers, json_get_text(params, "requestId", "")))
        activity_record(&tab->activity, method, params);
    return true;
}

static bool open_first_tab(Page *page, Wait wait, GError **error)
{
    DevTools *devtools = page->devtools;
    /* Awaited before we listen, since it reports the tabs that there are already. */
    json_auto_t *watching =
        devtools_call(devtools, NULL, "Target.setAutoAttach", attach_to_every(TARGETS("page")), wait, error);
    if (!watching)
        return false;
    if (page->is_private) {
        json_auto_t *made = devtools_call(devtools, NULL, "Target.createBrowserContext", NULL, wait, error);
        if (!made || !(page->context = g_strdup(json_require_text(made, "browserContextId", error))))
            return false;
    }
    devtools_add_handler(devtools, on_event, page);
    devtools_post(
        devtools, NULL, "Target.setDiscoverTargets",
        json_pack("{sb so}", "discover", true, "filter", TARGETS("worker", "shared_worker", "service_worker")));
    devtools_post(devtools, NULL, "Browser.setDownloadBehavior",
                  json_pack("{ss ss*}", "behavior", "deny", "browserContextId", page->context));
    devtools_post(devtools, NULL, "Target.createTarget",
                  json_pack("{ss ss*}", "url", "about:blank", "browserContextId", page->context));
    while (!page->tab)
        if (!devtools_listen(devtools, ANSWER_S, wait, error))
            return false;
    /* Nothing is known of what an earlier browser left there. */
    return page_do(page, "Network.clearBrowserCache", NULL, wait, error);
}

Page *page_open(DevTools *devtools, bool is_private, const Emulation *emulation, Wait wait, GError **error)
{
    g_autoptr(Page) page = g_new0(Page, 1);
    page->devtools = devtools;
    page->is_private = is_private;
    page->emulation = *emulation;
    page->tabs = g_ptr_array_new_with_free_func(tab_free);
    page->notes = json_array();
    page->worker_scopes = json_array();
    page->shared_workers = json_array();
    findings_reset(&page->findings);
    bool opened = open_first_tab(page, wait, error) &&
                  emulation_check_timezone(emulation, devtools, page->tab->session, wait, error);
    return opened ? g_steal_pointer(&page) : NULL;
}

void page_close(Page *page)
{
    if (!page)
        return;
    devtools_remove_handler(page->devtools, page);
    if (page->is_private && page->context)
        devtools_post(page->devtools, NULL, "Target.disposeBrowserContext",
                      json_pack("{ss}", "browserContextId", page->context));
    for (unsigned i = 0; !page->is_private && i < page->tabs->len; i++)
        close_target(page, ((Tab *)page->tabs->pdata[i])->target);
    g_ptr_array_unref(page->tabs);
    stubs_free(page->stubs);
    findings_clear(&page->findings);
    json_decref(page->notes);
    json_decref(page->worker_scopes);
    json_decref(page->shared_workers);
    json_decref(page->dragged);
    json_decref(page->file_chooser);
    g_free(page->bundler_socket);
    g_free(page->context);
    g_free(page);
}

bool page_emulate(Page *page, const Emulation *emulation, Wait wait, GError **error)
{
    if (emulation_equal(emulation, &page->emulation))
        return true;
    const Tab *first = page->tabs->pdata[0];
    if (!emulation_check_timezone(emulation, page->devtools, first->session, wait_within(wait, ANSWER_S), error))
        return false;
    bool ends_touch = page->emulation.device->user_agent && !emulation->device->user_agent;
    page->emulation = *emulation;
    for_each_session(page, apply_emulation);
    for (unsigned i = 0; ends_touch && i < page->tabs->len; i++)
        if (!emulation_end_touch(page->devtools, ((Tab *)page->tabs->pdata[i])->session, wait_within(wait, ANSWER_S),
                                 error))
            return false;
    return true;
}

void page_take_stubs(Page *page, Stubs *stubs)
{
    bool differs = stubs_are_empty(stubs) != stubs_are_empty(page->stubs);
    stubs_free(page->stubs);
    page->stubs = stubs;
    /* A stub can answer only what is asked for. */
    if (!stubs_are_empty(stubs))
        skip_cache(page);
    if (differs)
        for_each_session(page, apply_stubs);
}

bool page_note_commands(Page *page, int64_t count, Wait wait, GError **error)
{
    bool forgets = page->has_stamped && count != page->commands && !page->skips_cache;
    page->commands = count;
    if (!forgets)
        return true;
    page->has_stamped = false;
    /* Switching the cache off empties the page's own part of it. */
    page_post(page, "Network.setCacheDisabled", json_pack("{sb}", "cacheDisabled", true));
    page_post(page, "Network.setCacheDisabled", json_pack("{sb}", "cacheDisabled", false));
    return page_do(page, "Network.clearBrowserCache", NULL, wait, error);
}

bool page_forget_stale(Page *page, Wait wait, GError **error)
{
    g_autofree char *socket = page->bundler_port ? probe_socket(page->bundler_port) : NULL;
    if (page->has_workers || g_strcmp0(socket, page->bundler_socket) != 0)
        skip_cache(page);
    return !page->has_workers || page_do(page, "Network.clearBrowserCache", NULL, wait, error);
}

void page_close_other_tabs(Page *page)
{
    if (page->tabs->len == 1)
        return;
    for (unsigned i = 1; i < page->tabs->len; i++)
        close_target(page, ((Tab *)page->tabs->pdata[i])->target);
    g_ptr_array_set_size(page->tabs, 1);
    page_show_tab(page, page->tabs->pdata[0]);
}

json_t *page_call_session(Page *page, const char *session, const char *method, json_t *params, Wait wait,
                          GError **error)
{
    g_autoptr(GError) cause = NULL;
    json_t *result = devtools_call(page->devtools, session, method, params, wait_within(wait, ANSWER_S), &cause);
    if (!error_is(cause, ERROR_TIMED_OUT))
        return result ?: or_null(fail_take(error, &cause));
    page->is_lost = true;
    return or_null(fail(error, ERROR_TIMED_OUT,
                        "the page stopped responding" NEXT_STEP "Look for a script that never ends, then try again."));
}

json_t *page_call(Page *page, const char *method, json_t *params, Wait wait, GError **error)
{
    return page_call_session(page, page->tab->session, method, params, wait, error);
}

bool page_do(Page *page, const char *method, json_t *params, Wait wait, GError **error)
{
    json_auto_t *result = page_call(page, method, params, wait, error);
    return result != NULL;
}

void page_post(Page *page, const char *method, json_t *params)
{
    devtools_post(page->devtools, page->tab->session, method, params);
}

void page_note(Page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (json_array_has_text(page->notes, note))
        return;
    if (json_array_size(page->notes) == MAX_NOTES)
        json_array_remove(page->notes, 0);
    json_array_append_new(page->notes, json_text(note));
}
