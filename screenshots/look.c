#include "screenshots/look.h"

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "screenshots/world.h"

enum { MAX_TEXT = 20000, MAX_VALUE_BYTES = 10000, ELEMENT_S = 5, SCRIPT_S = 10, ANSWER_GRACE_S = 2 };

typedef struct {
    GString *text;
    bool cut;
} Outline;

static bool add_frame(Page *page, Outline *outline, const char *frame, const char *selector, const char *heading,
                      Wait wait, GError **error)
{
    static int64_t next_reference = 1;
    json_t *argument = json_pack("{ss? sI si}", "selector", selector, "next", (json_int_t)next_reference, "limit",
                                 MAX_TEXT - (int)outline->text->len);
    /* While DevTools holds the tree, Chromium does not build it anew for each element. */
    json_decref(world_call(page, frame, "Accessibility.enable", NULL, wait, NULL));
    json_decref(
        world_call(page, frame, "Accessibility.getRootAXNode", json_pack("{ss*}", "frameId", frame), wait, NULL));
    json_auto_t *part = frame ? world_run(page, frame, "outline", argument, wait, error)
                              : page_run(page, "outline", argument, wait, error);
    json_decref(world_call(page, frame, "Accessibility.disable", NULL, wait, NULL));
    next_reference = json_get_int(part, "next", next_reference);
    outline->cut = json_get_bool(part, "cut", false);
    if (*json_get_text(part, "text", ""))
        g_string_append_printf(outline->text, "%s%s\n", heading, json_get_text(part, "text", ""));
    return part != NULL;
}

static bool add_all_frames(Page *page, Outline *outline, Wait wait, GError **error)
{
    json_auto_t *frames =
        add_frame(page, outline, NULL, NULL, "", wait, error) ? world_frames(page, wait, error) : NULL;
    for (size_t i = 0; i < json_array_size(frames) && !outline->cut; i++) {
        const json_t *frame = json_array_get(frames, i);
        g_autofree char *url = text_one_line(json_get_text(frame, "url", ""), 200);
        g_autofree char *heading = g_strdup_printf("\nIn the frame %s:\n", url);
        /* A frame that has gone meanwhile is no longer part of the page. */
        add_frame(page, outline, json_get_text(frame, "id", ""), NULL, heading, wait, NULL);
    }
    return frames != NULL;
}

static bool add_element(Page *page, Outline *outline, const char *selector, Wait wait, GError **error)
{
    json_auto_t *found = world_await(page, "exists", json_text(selector), ELEMENT_S, wait, error);
    return found && add_frame(page, outline, json_get_text(found, "frame", NULL), selector, "", wait, error);
}

json_t *look_as_text(Page *page, const char *selector, Wait wait, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Outline outline = {.text = text};
    bool read =
        selector ? add_element(page, &outline, selector, wait, error) : add_all_frames(page, &outline, wait, error);
    if (outline.cut)
        page_note(page, "The text is cut. Give `selector` for one part of the page.");
    return read ? json_text(g_strchomp(text->str)) : NULL;
}

static json_t *ask_script(Page *page, const char *method, json_t *params, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    json_t *reply = devtools_call(page->devtools, page->tab->session, method, params,
                                  wait_within(wait, SCRIPT_S + ANSWER_GRACE_S), &cause);
    if (error_is(cause, ERROR_TIMED_OUT) || error_is(cause, ERROR_FAILED))
        return or_null(fail(error, ERROR_INVALID,
                            "the script gave no value: it ran for over %d s, or its page went away" NEXT_STEP
                            "Use steps to wait or to leave the page.",
                            SCRIPT_S));
    return reply ?: or_null(fail_take(error, &cause));
}

static json_t *describe_result(const json_t *reply)
{
    const json_t *result = json_object_get(reply, "result");
    const json_t *value = json_object_get(result, "value");
    g_autofree char *literal = value && !json_is_string(value) ? json_format(value) : NULL;
    const char *text = literal ?: json_string_value(value) ?: json_get_text(result, "description", "undefined");
    g_autofree char *clipped = text_clip(text, MAX_VALUE_BYTES);
    return json_sprintf("%s%s", json_object_get(reply, "exceptionDetails") ? "Uncaught " : "", clipped);
}

json_t *look_with_script(Page *page, const char *script, Wait wait, GError **error)
{
    /* As in a console: it may await, and declare a name again. */
    json_t *params = json_pack("{ss sb sb si}", "expression", script, "replMode", true, "awaitPromise", true, "timeout",
                               SCRIPT_S * 1000);
    json_auto_t *reply = ask_script(page, "Runtime.evaluate", params, wait, error);
    const char *object = json_get_text(json_object_get(reply, "result"), "objectId", NULL);
    if (!object || json_object_get(reply, "exceptionDetails"))
        return reply ? describe_result(reply) : NULL;
    const char *describe = embedded_find(screenshot_assets, "describe_value.js")->data;
    g_autofree char *function =
        g_strdup_printf("function () {\n%s\nreturn describe(this, %d) }", describe, MAX_VALUE_BYTES + 1);
    params = json_pack("{ss ss sb}", "objectId", object, "functionDeclaration", function, "awaitPromise", true);
    json_auto_t *described = ask_script(page, "Runtime.callFunctionOn", params, wait, error);
    return described ? describe_result(described) : NULL;
}
