#include "screenshots/shoot.h"

#include "base/error.h"
#include "base/json.h"
#include "screenshots/capture.h"
#include "screenshots/protocol.h"
#include "screenshots/steps.h"

static json_t *capture_as_asked(Page *page, const json_t *request, Wait wait, GError **error)
{
    int64_t max_tiles = json_get_int(request, "max_tiles", SHOT_MAX_TILES);
    const char *selector = json_get_text(request, "selector", "");
    Capture capture = {
        .name = json_get_text(request, "name", "shot"),
        .selector = *selector ? selector : NULL,
        .full_page = json_get_bool(request, "full_page", true),
        .max_tiles = (int)CLAMP(max_tiles, 1, SHOT_MAX_TILES),
    };
    return capture_page(page, &capture, wait, error);
}

static json_t *act_and_capture(Page *page, const json_t *request, Wait wait, GError **error)
{
    json_auto_t *redirects = json_copy(page->activity.visited);
    g_autoptr(GError) failed_step = NULL;
    /* A step that finds nothing is best explained by the page as it then stood, so that still gets its picture. */
    if (!steps_run(page, json_object_get(request, "steps"), wait, &failed_step) &&
        !error_is(failed_step, ERROR_NOT_FOUND))
        return or_null(fail_take(error, &failed_step));
    json_auto_t *screen = json_pack("{sO* sb}", "name", json_object_get(request, "name"), "full_page", false);
    json_auto_t *report = capture_as_asked(page, failed_step ? screen : request, wait, error);
    if (!report)
        return NULL;
    const Activity *activity = &page->activity;
    json_t *url = json_array_get(activity->visited, json_array_size(activity->visited) - 1);
    json_object_update_new(report,
                           json_pack("{sO* sI sO so so so so*}", "url", url, "status", (json_int_t)activity->status,
                                     "redirects", redirects, "console", json_copy(activity->console), "failed",
                                     json_copy(activity->failed), "notes", json_copy(page->notes), "failed_step",
                                     failed_step ? error_to_json(failed_step) : NULL));
    return json_steal(&report);
}

json_t *shoot(Visitor *visitor, const json_t *request, Wait wait, GError **error)
{
    const char *url = json_require_text(request, "url", error);
    const Device *device = url ? device_find(json_get_text(request, "device", "desktop"), error) : NULL;
    const json_t *sign_in = json_object_get(request, "sign_in");
    if (!device || !steps_check(json_object_get(request, "steps"), error))
        return NULL;
    if (!steps_check(json_object_get(sign_in, "steps"), error))
        return or_null(fail_prefix(error, "the recipe's sign_in"));
    if (!visitor_wake(visitor, wait, error))
        return NULL;

    g_autoptr(Page) stranger = NULL;
    if (json_get_bool(request, "signed_out", false) && !(stranger = page_open(visitor->devtools, true, wait, error)))
        return NULL;
    Page *page = stranger ? stranger : visitor->page;
    /* Not sooner: the page before may have opened a dialog as it left. */
    json_array_clear(page->notes);
    page_emulate(page, device, json_get_bool(request, "dark", false));
    bool loaded = stranger ? page_load(page, url, wait, error) : visitor_load(visitor, url, sign_in, wait, error);
    json_t *report = loaded ? act_and_capture(page, request, wait, error) : NULL;
    visitor_rest(visitor);
    return report;
}
