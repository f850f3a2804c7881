#include "screenshots/loading.h"

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "screenshots/address.h"
#include "screenshots/input.h"
#include "screenshots/probe.h"
#include "screenshots/world.h"

enum { RESPONSE_S = 60, LOAD_S = 15, SETTLE_S = 3 };
/* How long after its start a server's errors may only mean that it is not ready: less if its main page is. */
enum { STARTING_S = 30, STARTING_IF_SERVING_S = 8, BACK_END_S = 12 };
static const double POLL_S = 0.05, RELOAD_S = 0.5;

static bool await_load(Page *page, Wait loading, Wait wait, GError **error)
{
    while (page->tab->activity.loading && wait_remaining_ms(loading) > 0)
        if (!devtools_listen(page->devtools, POLL_S, wait, error))
            return false;
    if (page->tab->activity.loading) {
        page_note(page, "The page was still loading after %d s, and was stopped.", LOAD_S);
        page_post(page, "Page.stopLoading", NULL);
        page->tab->activity.loading = false;
    }
    return true;
}

/* Whether the page's scripts came to rest without asking for anything more. */
static bool stays_idle(Page *page, bool *idle, Wait wait, GError **error)
{
    g_autofree char *session = g_strdup(page->tab->session);
    unsigned changes = page->tab->activity.changes;
    g_autoptr(GError) cause = NULL;
    json_decref(world_run(page, NULL, "comeToRest", json_boolean(page->tab->has_frames), wait, &cause));
    if (cause && !error_is(cause, ERROR_FAILED))
        return fail_take(error, &cause);
    const Tab *tab = page->tab;
    *idle = !cause && g_str_equal(session, tab->session) && tab->activity.changes == changes &&
            activity_is_idle(&tab->activity);
    return true;
}

static void give_up_on_requests(Page *page)
{
    GTree *requests = page->tab->activity.requests;
    GTreeNode *open = g_tree_node_first(requests);
    if (!open)
        return;
    g_autofree char *url = text_one_line(g_tree_node_value(open), 200);
    page_note(page, "A request was still open after %d s: %s", SETTLE_S, url);
    g_tree_remove_all(requests);
}

bool page_settle(Page *page, Wait wait, GError **error)
{
    Wait loading = wait_within(wait, LOAD_S);
    Wait settling = wait_within(wait, SETTLE_S);
    for (bool idle = false; !idle && !page->is_lost;) {
        if (page->tab->activity.loading) {
            if (!await_load(page, loading, wait, error))
                return false;
            /* A page that reloads itself for ever must not hold us for ever. */
            if (wait_remaining_ms(loading) == 0)
                break;
            settling = wait_within(wait, SETTLE_S);
        } else if (wait_remaining_ms(settling) == 0) {
            give_up_on_requests(page);
            break;
        } else if (activity_is_idle(&page->tab->activity) ? !stays_idle(page, &idle, wait, error)
                                                          : !devtools_listen(page->devtools, POLL_S, wait, error)) {
            return false;
        }
    }
    return !page->is_lost ||
           fail(error, ERROR_UNAVAILABLE, "the page closed its own tab" NEXT_STEP "Give `url` again.");
}

static bool fail_silent(Page *page, const char *url, GError **error)
{
    page_post(page, "Page.stopLoading", NULL);
    page->tab->activity.loading = false;
    return fail(error, ERROR_TIMED_OUT,
                "%.200s sent no answer within %d s" NEXT_STEP "Look at the server's output, then try again.", url,
                RESPONSE_S);
}

static bool navigate(Page *page, const char *url, Wait wait, GError **error)
{
    activity_reset(&page->tab->activity);
    /* Of any other type, going to the address that is open would be a reload, which keeps fields and the scroll. */
    json_t *params = json_pack("{ss ss}", "url", url, "transitionType", "other");
    g_autoptr(GError) cause = NULL;
    json_auto_t *result = devtools_call(page->devtools, page->tab->session, "Page.navigate", params,
                                        wait_within(wait, RESPONSE_S), &cause);
    if (!result)
        return error_is(cause, ERROR_TIMED_OUT) ? fail_silent(page, url, error) : fail_take(error, &cause);
    if (json_get_bool(result, "isDownload", false))
        return fail(error, ERROR_INVALID, "%.200s is a download, not a page", url);
    const char *problem = json_get_text(result, "errorText", NULL);
    /* An error status with an empty body still makes a picture. */
    if (problem && page->tab->activity.status < 400)
        return fail(error, ERROR_UNAVAILABLE,
                    "%.200s did not load: %s" NEXT_STEP "Check the address and the server's output.", url, problem);
    return await_load(page, wait_within(wait, LOAD_S), wait, error);
}

/* A service worker may answer with the page as it was before an edit. Without them every visit is a first visit, and
 * an app that needs one registers it again. */
static bool forget_service_workers(Page *page, Wait wait, GError **error)
{
    json_auto_t *scopes = json_copy(page->worker_scopes);
    for (size_t i = 0; i < json_array_size(scopes); i++) {
        json_t *params =
            json_pack("{sO ss}", "origin", json_array_get(scopes, i), "storageTypes", "service_workers,cache_storage");
        if (!page_do(page, "Storage.clearDataForOrigin", params, wait, error))
            return false;
    }
    json_array_clear(page->worker_scopes);
    return true;
}

static bool load_once(Page *page, const char *url, Wait wait, GError **error)
{
    /* An address with a fragment might only scroll the open page, and that page's worker could fill its cache again,
     * or be shared with the next page. */
    bool leaves_first = strchr(url, '#') || page->has_workers || json_array_size(page->worker_scopes) > 0;
    if (leaves_first && !(navigate(page, "about:blank", wait, error) && forget_service_workers(page, wait, error)))
        return false;
    return page_forget_stale(page, wait, error) && navigate(page, url, wait, error);
}

/* Some dev servers listen at once, and answer with errors until they have generated their pages. The first
 * answer may be long in coming, so what counts is the server's age when it was asked. */
static bool may_be_starting(const Page *page, int64_t asked_us, Wait wait)
{
    const Activity *activity = &page->tab->activity;
    int port = address_local_port(activity_url(activity));
    if (!port || (activity->status != 404 && activity->status < 500))
        return false;
    double age_s = probe_server_age_s(port) - (double)(g_get_monotonic_time() - asked_us) / G_USEC_PER_SEC;
    return age_s < STARTING_IF_SERVING_S || (age_s < STARTING_S && probe_port(port, wait) != SERVES_PAGES);
}

/* One command often starts both, and the page's server is the first to listen. */
static bool back_end_may_be_starting(const Page *page)
{
    int port = address_local_port(activity_url(&page->tab->activity));
    return port && page->findings.server_errors > 0 && probe_server_age_s(port) < BACK_END_S;
}

bool page_load(Page *page, const char *url, Wait wait, GError **error)
{
    page_close_other_tabs(page);
    input_park_mouse(page);
    for (Wait patience = wait_within(wait, STARTING_S);;) {
        bool is_last = wait_remaining_ms(patience) == 0;
        int64_t asked_us = g_get_monotonic_time();
        if (!load_once(page, url, wait, error))
            return false;
        if (is_last || !may_be_starting(page, asked_us, wait)) {
            if (!page_settle(page, wait, error))
                return false;
            if (is_last || !back_end_may_be_starting(page))
                return true;
        }
        if (!devtools_pause(page->devtools, RELOAD_S, wait, error))
            return false;
    }
}

bool page_load_asset(Page *page, const char *name, Wait wait, GError **error)
{
    json_t *content =
        json_pack("{ss ss}", "frameId", page->tab->target, "html", embedded_find(screenshot_assets, name)->data);
    return page_do(page, "Page.setDocumentContent", content, wait, error);
}
