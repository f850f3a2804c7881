#include "screenshots/world.h"

#include "base/error.h"
#include "base/json.h"
#include "screenshots/loading.h"

enum { RUN_ATTEMPTS = 3, MAX_FRAMES = 30 };
static const double RETRY_S = 0.05;

static json_t *evaluation(int64_t world, const char *expression, bool by_value)
{
    return json_pack("{ss sI sb sb}", "expression", expression, "contextId", (json_int_t)world, "awaitPromise", true,
                     "returnByValue", by_value);
}

static const char *frame_text(const Page *page, const char *frame, const char *key, const char *fallback)
{
    return json_get_text(frame ? json_object_get(page->tab->frames, frame) : NULL, key, fallback);
}

static const char *session_of(const Page *page, const char *frame)
{
    return frame_text(page, frame, "session", page->tab->session);
}

json_t *world_call(Page *page, const char *frame, const char *method, json_t *params, Wait wait, GError **error)
{
    return page_call_session(page, session_of(page, frame), method, params, wait, error);
}

/* Returns 0 on failure. */
static int64_t enter_world(Page *page, const char *frame, Wait wait, GError **error)
{
    json_auto_t *worlds = json_incref(page->tab->worlds);
    g_autofree char *id = g_strdup(frame ?: page->tab->target);
    int64_t world = json_get_int(worlds, id, 0);
    if (world)
        return world;
    json_t *params = json_pack("{ss ss}", "frameId", id, "worldName", "thimble");
    json_auto_t *made = world_call(page, frame, "Page.createIsolatedWorld", params, wait, error);
    if (!made)
        return 0;
    world = json_get_int(made, "executionContextId", -1);
    json_object_set_new(worlds, id, json_integer(world));
    static const char *const scripts[] = {"in_page.js", "in_page_steps.js", "in_page_picture.js", "in_page_text.js"};
    g_autoptr(GString) source = g_string_new("if (!globalThis.thimble?.run) {\n");
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++)
        g_string_append(source, embedded_find(screenshot_assets, scripts[i])->data);
    devtools_post(page->devtools, session_of(page, frame), "Runtime.evaluate",
                  evaluation(world, g_string_append_c(source, '}')->str, false));
    return world;
}

static json_t *evaluate(Page *page, const char *frame, const char *expression, bool by_value, Wait wait, GError **error)
{
    int64_t world = enter_world(page, frame, wait, error);
    json_t *reply =
        world ? world_call(page, frame, "Runtime.evaluate", evaluation(world, expression, by_value), wait, error)
              : NULL;
    if (!reply)
        json_object_del(page->tab->worlds, frame ?: page->tab->target);
    return reply;
}

json_t *world_run(Page *page, const char *frame, const char *function, json_t *argument, Wait wait, GError **error)
{
    json_auto_t *taken = argument ?: json_null();
    g_autofree char *literal = json_format(taken);
    g_autofree char *expression = g_strdup_printf("thimble.run(thimble.%s, %s)", function, literal);
    json_auto_t *reply = evaluate(page, frame, expression, true, wait, error);
    if (!reply)
        return NULL;
    json_t *value = json_object_get(json_object_get(reply, "result"), "value");
    if (!json_object_get(reply, "exceptionDetails"))
        return value ? json_incref(value) : json_null();
    if (json_is_string(value))
        return or_null(fail(error, ERROR_INVALID, "%.500s", json_string_value(value)));
    json_object_del(page->tab->worlds, frame ?: page->tab->target);
    return or_null(fail(error, ERROR_FAILED, "the page changed while it was being looked at"));
}

json_t *page_run(Page *page, const char *function, json_t *argument, Wait wait, GError **error)
{
    json_auto_t *taken = argument;
    for (int attempt = 1;; attempt++) {
        g_autoptr(GError) cause = NULL;
        json_t *value = world_run(page, NULL, function, json_incref(taken), wait, &cause);
        if (value)
            return value;
        /* Chromium gives up a script whose page navigates, as one does when its dev server reloads it. */
        if (!error_is(cause, ERROR_FAILED) || attempt == RUN_ATTEMPTS)
            return or_null(fail_take(error, &cause));
        if (!page_settle(page, wait, error))
            return NULL;
    }
}

static void add_frames(json_t *frames, const json_t *tree, const char *session)
{
    json_t *frame = json_object_get(tree, "frame");
    if (json_object_get(frame, "parentId") && json_array_size(frames) < MAX_FRAMES) {
        json_object_set_new(frame, "session", json_string(session));
        json_array_append(frames, frame);
    }
    const json_t *children = json_object_get(tree, "childFrames");
    for (size_t i = 0; i < json_array_size(children); i++)
        add_frames(frames, json_array_get(children, i), session);
}

json_t *world_frames(Page *page, Wait wait, GError **error)
{
    json_auto_t *frames = json_array();
    if (!page->tab->has_frames)
        return json_steal(&frames);
    json_auto_t *sessions = json_pack("{sb}", page->tab->session, true);
    json_object_update(sessions, page->tab->remotes);
    const char *session = NULL;
    json_t *unused = NULL;
    json_object_foreach (sessions, session, unused) {
        g_autoptr(GError) cause = NULL;
        json_auto_t *reply = page_call_session(page, session, "Page.getFrameTree", NULL, wait, &cause);
        if (cause && !error_is(cause, ERROR_FAILED))
            return or_null(fail_take(error, &cause));
        add_frames(frames, json_object_get(reply, "frameTree"), session);
    }
    json_object_clear(page->tab->frames);
    for (size_t i = 0; i < json_array_size(frames); i++)
        json_object_set(page->tab->frames, json_get_text(json_array_get(frames, i), "id", ""),
                        json_array_get(frames, i));
    return json_steal(&frames);
}

json_t *world_search(Page *page, const char *function, json_t *argument, Wait wait, GError **error)
{
    json_auto_t *taken = argument;
    json_t *value = page_run(page, function, json_incref(taken), wait, error);
    if (!json_is_null(value))
        return value ? json_pack("{so}", "value", value) : NULL;
    json_auto_t *frames = world_frames(page, wait, error);
    for (size_t i = 0; i < json_array_size(frames); i++) {
        const char *frame = json_get_text(json_array_get(frames, i), "id", "");
        g_autoptr(GError) cause = NULL;
        value = world_run(page, frame, function, json_incref(taken), wait, &cause);
        if (cause && !error_is(cause, ERROR_FAILED))
            return or_null(fail_take(error, &cause));
        if (value && !json_is_null(value))
            return json_pack("{so ss}", "value", value, "frame", frame);
    }
    return frames ? json_null() : NULL;
}

json_t *world_await(Page *page, const char *function, json_t *argument, double seconds, Wait wait, GError **error)
{
    json_auto_t *taken = argument;
    for (Wait patience = wait_within(wait, seconds);;) {
        json_t *found = world_search(page, function, json_incref(taken), wait, error);
        if (!json_is_null(found))
            return found;
        if (wait_remaining_ms(patience) == 0)
            break;
        if (!devtools_pause(page->devtools, RETRY_S, wait, error))
            return NULL;
    }
    const char *selector = json_get_text(taken, "selector", json_string_value(taken));
    return or_null(fail(error, ERROR_NOT_FOUND,
                        "nothing visible and usable matched '%.200s' within %g s" NEXT_STEP "%s", selector, seconds,
                        g_str_has_prefix(selector, "ref=")
                            ? "Look at the page as text again: a reference ends with its element."
                            : "Check the selector, and that nothing covers or disables the element."));
}

json_t *world_found_element(Page *page, const json_t *found, Wait wait, GError **error)
{
    json_auto_t *reply = evaluate(page, json_get_text(found, "frame", NULL), "thimble.found", false, wait, error);
    return reply ? json_pack("{ss}", "objectId", json_get_text(json_object_get(reply, "result"), "objectId", ""))
                 : NULL;
}

/* {"backendNodeId"} of the element that holds the frame, for its parent's session. */
static json_t *find_holder(Page *page, const char *frame, Wait wait, GError **error)
{
    json_auto_t *holder = world_call(page, frame_text(page, frame, "parentId", NULL), "DOM.getFrameOwner",
                                     json_pack("{ss}", "frameId", frame), wait, error);
    return holder ? json_pack("{sO?}", "backendNodeId", json_object_get(holder, "backendNodeId")) : NULL;
}

/* Takes `node`, an element of the frame. `edge` is "content" or "border". */
static bool find_bounds(Page *page, const char *frame, json_t *node, const char *edge, Bounds *bounds, Wait wait,
                        GError **error)
{
    json_auto_t *reply = node ? world_call(page, frame, "DOM.getBoxModel", node, wait, error) : NULL;
    if (!reply)
        return false;
    double left = 0, top = 0, right = 0, bottom = 0, unused = 0;
    json_unpack(reply, "{s{s[FFFFFF]}}", "model", edge, &left, &top, &unused, &unused, &right, &bottom);
    /* A process measures from the corner of its outermost frame. */
    const char *session = session_of(page, frame);
    while (frame_text(page, frame, "parentId", NULL) &&
           g_str_equal(session_of(page, frame_text(page, frame, "parentId", NULL)), session))
        frame = frame_text(page, frame, "parentId", NULL);
    Bounds outermost = {0};
    if (frame_text(page, frame, "parentId", NULL) && !world_frame_bounds(page, frame, &outermost, wait, error))
        return false;
    *bounds = (Bounds){outermost.x + left, outermost.y + top, right - left, bottom - top};
    return true;
}

bool world_found_bounds(Page *page, const json_t *found, Bounds *bounds, Wait wait, GError **error)
{
    json_t *element = world_found_element(page, found, wait, error);
    return find_bounds(page, json_get_text(found, "frame", NULL), element, "border", bounds, wait, error);
}

bool world_frame_bounds(Page *page, const char *frame, Bounds *bounds, Wait wait, GError **error)
{
    /* The tab may close meanwhile, and `frame` may be one of its strings. */
    json_auto_t *kept = json_incref(page->tab->frames);
    const char *parent = json_get_text(json_object_get(kept, frame), "parentId", NULL);
    return find_bounds(page, parent, find_holder(page, frame, wait, error), "content", bounds, wait, error);
}

bool world_run_on_holder(Page *page, const json_t *frame, const char *function, json_t *argument, Wait wait,
                         GError **error)
{
    json_auto_t *taken = argument;
    const char *parent = json_get_text(frame, "parentId", "");
    int64_t world = enter_world(page, parent, wait, error);
    json_t *holder = world ? find_holder(page, json_get_text(frame, "id", ""), wait, error) : NULL;
    if (!holder)
        return false;
    json_object_set_new(holder, "executionContextId", json_integer(world));
    json_auto_t *resolved = world_call(page, parent, "DOM.resolveNode", holder, wait, error);
    if (!resolved)
        return false;
    g_autofree char *call = g_strdup_printf("function (argument) { thimble.%s(this, argument) }", function);
    const char *object = json_get_text(json_object_get(resolved, "object"), "objectId", "");
    json_t *params =
        json_pack("{ss ss s[{sO}]}", "objectId", object, "functionDeclaration", call, "arguments", "value", taken);
    json_auto_t *done = world_call(page, parent, "Runtime.callFunctionOn", params, wait, error);
    return done != NULL;
}

void world_post_everywhere(Page *page, const char *function)
{
    g_autofree char *expression = g_strdup_printf("thimble.%s()", function);
    const char *frame = NULL;
    json_t *world = NULL;
    json_object_foreach (page->tab->worlds, frame, world)
        devtools_post(page->devtools, session_of(page, frame), "Runtime.evaluate",
                      evaluation(json_integer_value(world), expression, true));
}
