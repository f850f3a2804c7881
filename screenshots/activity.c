#include "screenshots/activity.h"

#include <string.h>

#include "base/json.h"
#include "base/regex.h"
#include "base/text.h"
#include "screenshots/address.h"

enum { MAX_LINES = 20, MAX_LINE_BYTES = 500, MAX_HOSTS = 100, INTENT_US = 300000 };

static int compare_ids(const void *first, const void *second, void *data G_GNUC_UNUSED)
{
    return strcmp(first, second);
}

void findings_reset(Findings *findings)
{
    findings_clear(findings);
    *findings = (Findings){json_array(), json_array(), json_array(), json_array(), 0};
}

void findings_clear(Findings *findings)
{
    json_decref(findings->console);
    json_decref(findings->logs);
    json_decref(findings->failed);
    json_decref(findings->unreached);
}

void activity_init(Activity *activity, const char *frame, Findings *findings)
{
    *activity = (Activity){
        .frame = frame,
        .requests = g_tree_new_full(compare_ids, NULL, g_free, g_free),
        .visited = json_array(),
        .findings = findings,
    };
}

void activity_clear(Activity *activity)
{
    g_clear_pointer(&activity->requests, g_tree_unref);
    json_decref(activity->visited);
}

void activity_reset(Activity *activity)
{
    activity_clear(activity);
    activity_init(activity, activity->frame, activity->findings);
    activity->is_leaving = true;
}

static void add_line_take(json_t *lines, char *text)
{
    g_autofree char *line = text_one_line(text, MAX_LINE_BYTES);
    g_free(text);
    if (json_array_size(lines) <= MAX_LINES && !json_array_has_text(lines, line))
        json_array_append_new(lines, json_text(json_array_size(lines) < MAX_LINES ? line : "and more"));
}

static bool is_main_frame(const Activity *activity, const json_t *object, const char *key)
{
    return g_str_equal(json_get_text(object, key, ""), activity->frame);
}

static void visit(Activity *activity, const char *url)
{
    g_autofree char *line = text_one_line(url, MAX_LINE_BYTES);
    size_t count = json_array_size(activity->visited);
    if (count > 0 && g_str_equal(json_string_value(json_array_get(activity->visited, count - 1)), line))
        return;
    /* The last entry is always where the page is now. */
    if (count == MAX_LINES)
        json_array_remove(activity->visited, count - 1);
    json_array_append_new(activity->visited, json_text(line));
}

static void add_unreached(json_t *hosts, const char *url)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(REGEX("^(?:http|ws)(s?)://(?:[^/@]*@)?([\\w.-]{1,253})(:\\d+)?/", 0), url, 0, &match))
        return;
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    g_autofree char *host = g_strconcat(parts[2], parts[3] ?: *parts[1] ? ":443" : ":80", NULL);
    if (!address_is_local(url) && json_array_size(hosts) < MAX_HOSTS && !json_array_has_text(hosts, host))
        json_array_append_new(hosts, json_text(host));
}

static void on_request(Activity *activity, json_t *params)
{
    const char *type = json_get_text(params, "type", "");
    json_t *request = json_object_get(params, "request");
    const char *url = json_get_text(request, "url", "");
    if (g_str_equal(type, "Document") && is_main_frame(activity, params, "frameId")) {
        g_autofree char *whole = g_strconcat(url, json_get_text(request, "urlFragment", ""), NULL);
        visit(activity, whole);
        /* The page before is leaving, and says no more about its requests. */
        g_tree_remove_all(activity->requests);
    }
    g_tree_replace(activity->requests, g_strdup(json_get_text(params, "requestId", "")), g_strdup(url));
    activity->changes++;
}

static void on_request_end(Activity *activity, json_t *params)
{
    if (g_tree_remove(activity->requests, json_get_text(params, "requestId", "")))
        activity->changes++;
}

static bool is_for_back_end(const json_t *params, const char *url)
{
    const char *type = json_get_text(params, "type", "");
    return (g_str_equal(type, "Fetch") || g_str_equal(type, "XHR")) && address_is_local(url);
}

static void on_response(Activity *activity, json_t *params)
{
    const char *type = json_get_text(params, "type", "");
    json_t *response = json_object_get(params, "response");
    const char *url = json_get_text(response, "url", "");
    int64_t status = json_get_int(response, "status", 0);
    if (g_str_equal(type, "Document") && is_main_frame(activity, params, "frameId"))
        activity->status = status;
    /* Chromium asks for the icon unbidden. */
    else if (status >= 400 && !g_str_has_suffix(url, "/favicon.ico"))
        add_line_take(activity->findings->failed, g_strdup_printf("%d %s", (int)status, url));
    activity->findings->server_errors += status >= 500 && is_for_back_end(params, url);
    /* Streams never finish, and nor does an error whose body the page leaves unread. */
    if (status >= 400 || g_str_equal(type, "Media") ||
        g_str_equal(json_get_text(response, "mimeType", ""), "text/event-stream"))
        on_request_end(activity, params);
}

static void on_failure(Activity *activity, json_t *params)
{
    const char *url = g_tree_lookup(activity->requests, json_get_text(params, "requestId", ""));
    if (url && !json_get_bool(params, "canceled", false)) {
        const char *reason = json_get_text(params, "errorText", "failed");
        add_line_take(activity->findings->failed, g_strdup_printf("%s %s", reason, url));
        add_unreached(activity->findings->unreached, url);
        activity->findings->server_errors += is_for_back_end(params, url);
        activity->lacks_outside |= g_str_has_prefix(url, "http") && !address_is_local(url);
    }
    on_request_end(activity, params);
}

static char *describe_value(const json_t *remote)
{
    const json_t *value = json_object_get(remote, "value");
    if (json_is_string(value))
        return g_strdup(json_string_value(value));
    return value ? json_format(value) : g_strdup(json_get_text(remote, "description", "undefined"));
}

static void on_console(Activity *activity, json_t *params)
{
    const char *type = json_get_text(params, "type", "");
    bool is_error = g_str_equal(type, "error") || g_str_equal(type, "assert");
    /* Development servers' clients chatter at this level, which a person's console hides too. */
    if (g_str_equal(type, "debug"))
        return;
    GString *line = g_string_new(NULL);
    size_t i = 0;
    json_t *argument = NULL;
    json_array_foreach (json_object_get(params, "args"), i, argument) {
        g_autofree char *text = describe_value(argument);
        g_string_append_printf(line, "%s ", text);
    }
    json_t *lines = is_error ? activity->findings->console : activity->findings->logs;
    /* The first errors explain the others, but of other messages the newest matter most. */
    if (!is_error && json_array_size(lines) == MAX_LINES)
        json_array_remove(lines, 0);
    add_line_take(lines, g_string_free(line, FALSE));
}

static void on_exception(Activity *activity, json_t *params)
{
    json_t *details = json_object_get(params, "exceptionDetails");
    g_autofree char *thrown = describe_value(json_object_get(details, "exception"));
    add_line_take(activity->findings->console,
                  g_strdup_printf("%s %s", json_get_text(details, "text", "Uncaught"), thrown));
}

/* Chromium's own complaints, such as a module of the wrong type. Those about the network are in `failed` already. */
static void on_log(Activity *activity, json_t *params)
{
    json_t *entry = json_object_get(params, "entry");
    if (g_str_equal(json_get_text(entry, "level", ""), "error") &&
        !g_str_equal(json_get_text(entry, "source", ""), "network"))
        add_line_take(activity->findings->console, g_strdup(json_get_text(entry, "text", "")));
}

/* A router may rewrite its address as it leaves, to keep the scroll position. */
static void on_route_change(Activity *activity, json_t *params)
{
    if (!activity->is_leaving && is_main_frame(activity, params, "frameId"))
        visit(activity, json_get_text(params, "url", ""));
}

static void on_navigation(Activity *activity, json_t *params)
{
    const json_t *frame = json_object_get(params, "frame");
    if (!is_main_frame(activity, frame, "id"))
        return;
    const char *unreachable = json_get_text(frame, "unreachableUrl", NULL);
    g_autofree char *url =
        g_strconcat(unreachable ?: json_get_text(frame, "url", ""), json_get_text(frame, "urlFragment", ""), NULL);
    visit(activity, url);
    activity->is_error_page = unreachable != NULL;
    activity->lacks_outside = activity->is_leaving = false;
    activity->changes++;
    /* What the page before asked for while this one was on its way will not be heard of again. */
    const char *document = json_get_text(frame, "loaderId", "");
    bool is_arriving = g_tree_lookup(activity->requests, document) != NULL;
    g_tree_remove_all(activity->requests);
    if (is_arriving)
        g_tree_insert(activity->requests, g_strdup(document), g_steal_pointer(&url));
}

/* The page says at once that it will leave or open a tab, and the browser only later that it does. */
static void on_intent(Activity *activity, json_t *params G_GNUC_UNUSED)
{
    activity->expects_until_us = g_get_monotonic_time() + INTENT_US;
}

static void on_loading_start(Activity *activity, json_t *params)
{
    activity->expects_until_us = 0;
    if (is_main_frame(activity, params, "frameId"))
        activity->loading = true;
}

static void on_loading_stop(Activity *activity, json_t *params)
{
    if (is_main_frame(activity, params, "frameId"))
        activity->loading = false;
}

static const struct {
    const char *method;
    void (*record)(Activity *activity, json_t *params);
} events[] = {
    {"Network.requestWillBeSent", on_request},
    {"Network.responseReceived", on_response},
    {"Network.loadingFinished", on_request_end},
    {"Network.loadingFailed", on_failure},
    {"Runtime.consoleAPICalled", on_console},
    {"Runtime.exceptionThrown", on_exception},
    {"Log.entryAdded", on_log},
    {"Page.navigatedWithinDocument", on_route_change},
    {"Page.frameNavigated", on_navigation},
    {"Page.frameRequestedNavigation", on_intent},
    {"Page.windowOpen", on_intent},
    {"Page.frameStartedLoading", on_loading_start},
    {"Page.frameStoppedLoading", on_loading_stop},
};

void activity_record(Activity *activity, const char *method, json_t *params)
{
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
        if (g_str_equal(events[i].method, method))
            events[i].record(activity, params);
}

bool activity_is_idle(const Activity *activity)
{
    return !activity->loading && g_tree_nnodes(activity->requests) == 0 &&
           g_get_monotonic_time() >= activity->expects_until_us;
}

const char *activity_url(const Activity *activity)
{
    return json_string_value(json_array_get(activity->visited, json_array_size(activity->visited) - 1))
               ?: "about:blank";
}
