#include "screenshots/shoot.h"

#include "base/error.h"
#include "base/json.h"
#include "screenshots/loading.h"
#include "screenshots/look.h"
#include "screenshots/protocol.h"
#include "screenshots/request.h"
#include "screenshots/steps.h"
#include "screenshots/world.h"

static Page *load_page(Visitor *visitor, Request *request, const json_t *arguments, Wait wait, GError **error)
{
    Emulation emulation = emulation_default();
    if (!emulation_parse(&emulation, arguments, error))
        return NULL;
    Page *page = visitor_new_page(visitor, request->signed_out, &emulation, wait, error);
    if (!page || !page_note_commands(page, request->commands, wait, error))
        return NULL;
    page_take_stubs(page, g_steal_pointer(&request->stubs));
    SignIn sign_in = {request->sign_in_url, request->sign_in_steps};
    return visitor_load(visitor, request->url, &sign_in, wait, error) ? page : NULL;
}

static Page *resume_page(Visitor *visitor, Request *request, const json_t *arguments, Wait wait, GError **error)
{
    Page *page = visitor_open_page(visitor, error);
    if (!page || !page_note_commands(page, request->commands, wait, error))
        return NULL;
    if (request->signed_out && !page->is_private)
        return or_null(fail(error, ERROR_INVALID,
                            "the open page has this thread's cookies" NEXT_STEP "Give `url` to visit signed out."));
    Emulation emulation = page->emulation;
    if (!emulation_parse(&emulation, arguments, error))
        return NULL;
    bool changes = !emulation_equal(&emulation, &page->emulation);
    world_post_everywhere(page, "undoPicture");
    if (!page_emulate(page, &emulation, wait, error))
        return NULL;
    if (request->stubs) {
        stubs_inherit_used(request->stubs, page->stubs);
        page_take_stubs(page, g_steal_pointer(&request->stubs));
    }
    bool at_rest = !changes && activity_is_idle(&page->tab->activity);
    return at_rest || page_settle(page, wait, error) ? page : NULL;
}

/* A step that the page does not allow is best explained by the page as it then stood, so that still gets its look. */
static bool take_steps(Page *page, const Request *request, json_t *report, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (steps_run(page, request->steps, wait, &cause))
        return true;
    if (!error_is(cause, ERROR_NOT_FOUND) && !error_is(cause, ERROR_INVALID))
        return fail_take(error, &cause);
    json_object_set_new(report, "failed_step", error_to_json(cause));
    return true;
}

static bool record_steps(Page *page, const Request *request, json_t *report, Wait wait, GError **error)
{
    g_autoptr(Clip) clip = clip_start(page->devtools, page->emulation.device, page->tab->session, wait, error);
    page->clip = clip;
    bool taken = clip && take_steps(page, request, report, wait, error);
    bool wanted = taken && !json_object_get(report, "failed_step");
    json_t *made = wanted ? clip_finish(clip, wait, error) : NULL;
    page->clip = NULL;
    if (json_get_bool(made, "cut", false))
        page_note(page, "The recording is cut: it shows the first %d s.", SHOT_MAX_CLIP_S);
    return wanted ? json_object_set_new(report, "clip", made) == 0 : taken;
}

static bool run_script(Page *page, const char *script, json_t *report, Wait wait, GError **error)
{
    return json_object_set_new(report, "value", look_with_script(page, script, wait, error)) == 0 &&
           page_settle(page, wait, error);
}

static bool look(Page *page, const Request *request, json_t *report, Wait wait, GError **error)
{
    Capture screen = {.name = request->capture.name, .max_tiles = 1};
    const Capture *capture = json_object_get(report, "failed_step") ? &screen : &request->capture;
    if (request->look == LOOK_TEXT &&
        json_object_set_new(report, "text", look_as_text(page, capture->selector, wait, error)) < 0)
        return false;
    json_auto_t *seen = request->look == LOOK_PICTURE ? capture_page(page, capture, wait, error)
                                                      : page_run(page, "summary", NULL, wait, error);
    json_object_update(report, seen);
    return seen != NULL;
}

/* Why what was seen is no result, or NULL. */
static json_t *why_broken(const Page *page, const json_t *report)
{
    const Activity *activity = &page->tab->activity;
    const char *overlay = json_get_text(report, "overlay", NULL);
    if (overlay)
        return json_sprintf("An error overlay covers the page: %s", overlay);
    if (activity->status >= 500)
        return json_sprintf("The server answered with status %d.", (int)activity->status);
    if (json_get_bool(report, "blank", false))
        return json_string("The page is blank: the whole picture is one colour.");
    if (activity->is_error_page)
        return json_string("The page did not load, and the browser shows its own error page.");
    return NULL;
}

static void note_tabs(Page *page)
{
    if (page->tabs->len == 1)
        return;
    g_autoptr(GString) list = g_string_new(NULL);
    for (unsigned i = 0; i < page->tabs->len; i++) {
        const Tab *tab = page->tabs->pdata[i];
        g_string_append_printf(list, "%s%u. %.100s%s", i > 0 ? ", " : "", i + 1, activity_url(&tab->activity),
                               tab == page->tab ? " (in front)" : "");
    }
    page_note(page, "Tabs: %s", list->str);
}

/* Each finding is told once, so the next look has only what is new. */
static void hand_over_findings(Page *page, json_t *report)
{
    note_tabs(page);
    const Activity *activity = &page->tab->activity;
    const Findings *findings = &page->findings;
    const Emulation *emulation = &page->emulation;
    json_object_update_new(report, json_pack("{so sI so* so}", "url", json_text(activity_url(activity)), "status",
                                             (json_int_t)activity->status, "broken", why_broken(page, report),
                                             "stubbed", stubs_used(page->stubs)));
    json_object_update_new(report,
                           json_pack("{ss sb ss ss}", "device", emulation->device->name, "dark", emulation->dark,
                                     "language", emulation->language, "timezone", emulation->timezone));
    json_object_update_new(report, json_pack("{sO sO sO sO so}", "console", findings->console, "logs", findings->logs,
                                             "failed", findings->failed, "unreached", findings->unreached, "notes",
                                             json_copy(page->notes)));
    json_object_update_new(report, json_pack("{si sb}", "server_errors", findings->server_errors, "lacks_outside",
                                             activity->lacks_outside));
    json_object_del(report, "overlay");
    json_object_del(report, "blank");
    findings_reset(&page->findings);
    json_array_clear(page->notes);
}

static json_t *act_and_look(Page *page, const Request *request, Wait wait, GError **error)
{
    json_auto_t *report = json_pack("{si so}", "tiles", 0, "redirects",
                                    request->url ? json_copy(page->tab->activity.visited) : json_array());
    if (!(request->record ? record_steps : take_steps)(page, request, report, wait, error))
        return NULL;
    bool scripted = request->script && !json_object_get(report, "failed_step");
    if ((scripted && !run_script(page, request->script, report, wait, error)) ||
        !look(page, request, report, wait, error))
        return NULL;
    hand_over_findings(page, report);
    return json_steal(&report);
}

json_t *shoot(Visitor *visitor, json_t *arguments, Wait wait, GError **error)
{
    g_auto(Request) request = {0};
    if (!request_parse(&request, arguments, error))
        return NULL;
    Page *page = (request.url ? load_page : resume_page)(visitor, &request, arguments, wait, error);
    json_t *report = page ? act_and_look(page, &request, wait, error) : NULL;
    visitor_rest(visitor);
    return report;
}
