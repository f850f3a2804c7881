#include "screenshots/steps.h"

#include "base/error.h"
#include "base/json.h"
#include "screenshots/protocol.h"

enum { ELEMENT_S = 5, AWAITED_S = 15, MAX_PAUSE_MS = 15000, MAX_TEXT_BYTES = 10000 };
static const double RETRY_S = 0.1;

static bool listen_for(Page *page, double seconds, Wait wait, GError **error)
{
    for (Wait pause = wait_within(wait, seconds); wait_remaining_ms(pause) > 0;)
        if (!devtools_listen(page->devtools, wait_remaining_ms(pause) / 1000.0, wait, error))
            return false;
    return true;
}

json_t *steps_await(Page *page, const char *function, const json_t *argument, double seconds, Wait wait, GError **error)
{
    for (Wait patience = wait_within(wait, seconds);;) {
        json_t *found = page_run(page, function, json_deep_copy(argument), wait, error);
        if (!json_is_null(found))
            return found;
        if (wait_remaining_ms(patience) == 0)
            break;
        if (!listen_for(page, RETRY_S, wait, error))
            return NULL;
    }
    const char *selector = json_get_text(argument, "selector", json_string_value(argument));
    return or_null(fail(error, ERROR_NOT_FOUND,
                        "nothing visible and usable matched '%.200s' within %g s" NEXT_STEP
                        "Check the selector, and that nothing covers or disables the element.",
                        selector, seconds));
}

static bool with_element(Page *page, const char *function, const json_t *argument, Wait wait, GError **error)
{
    json_auto_t *done = steps_await(page, function, argument, ELEMENT_S, wait, error);
    return done != NULL;
}

static bool send_mouse(Page *page, const char *type, const json_t *point, Wait wait, GError **error)
{
    json_t *event =
        json_pack("{ss sO? sO?}", "type", type, "x", json_object_get(point, "x"), "y", json_object_get(point, "y"));
    if (!g_str_equal(type, "mouseMoved"))
        json_object_update_new(event, json_pack("{ss si}", "button", "left", "clickCount", 1));
    return page_do(page, "Input.dispatchMouseEvent", event, wait, error);
}

static bool step_hover(Page *page, const json_t *step, Wait wait, GError **error)
{
    json_auto_t *point = steps_await(page, "pointAt", json_object_get(step, "selector"), ELEMENT_S, wait, error);
    return point && send_mouse(page, "mouseMoved", point, wait, error);
}

static bool step_click(Page *page, const json_t *step, Wait wait, GError **error)
{
    json_auto_t *point = steps_await(page, "pointAt", json_object_get(step, "selector"), ELEMENT_S, wait, error);
    return point && send_mouse(page, "mouseMoved", point, wait, error) &&
           send_mouse(page, "mousePressed", point, wait, error) &&
           send_mouse(page, "mouseReleased", point, wait, error);
}

static bool step_type(Page *page, const json_t *step, Wait wait, GError **error)
{
    return with_element(page, "focusField", json_object_get(step, "selector"), wait, error) &&
           page_do(page, "Input.insertText", json_pack("{sO}", "text", json_object_get(step, "text")), wait, error);
}

static bool step_select(Page *page, const json_t *step, Wait wait, GError **error)
{
    return with_element(page, "chooseOption", step, wait, error);
}

static bool step_scroll(Page *page, const json_t *step, Wait wait, GError **error)
{
    return with_element(page, "scrollToElement", json_object_get(step, "selector"), wait, error);
}

static bool step_press(Page *page, const json_t *step, Wait wait, GError **error)
{
    static const struct {
        const char *name;
        int code;
        const char *typed;
    } keys[] = {
        {"Enter", 13, "\r"}, {"Tab", 9, ""},        {"Escape", 27, ""},     {"Backspace", 8, ""},  {"Space", 32, " "},
        {"ArrowUp", 38, ""}, {"ArrowDown", 40, ""}, {"ArrowRight", 39, ""}, {"ArrowLeft", 37, ""},
    };
    const char *name = json_get_text(step, "text", "");
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (!g_str_equal(keys[i].name, name))
            continue;
        json_t *down = json_pack("{ss ss ss si ss}", "type", "keyDown", "key", keys[i].code == ' ' ? " " : name, "code",
                                 name, "windowsVirtualKeyCode", keys[i].code, "text", keys[i].typed);
        json_auto_t *up = json_copy(down);
        json_object_set_new(up, "type", json_string("keyUp"));
        return page_do(page, "Input.dispatchKeyEvent", down, wait, error) &&
               page_do(page, "Input.dispatchKeyEvent", json_steal(&up), wait, error);
    }
    return fail(error, ERROR_INVALID, "the key must be Enter, Tab, Escape, Backspace, Space or an arrow, as ArrowUp");
}

static bool step_wait(Page *page, const json_t *step, Wait wait, GError **error)
{
    const json_t *selector = json_object_get(step, "selector");
    if (!json_is_string(selector))
        return listen_for(page, (double)json_get_int(step, "ms", 0) / 1000, wait, error);
    json_auto_t *found = steps_await(page, "exists", selector, AWAITED_S, wait, error);
    return found != NULL;
}

typedef struct {
    const char *name;
    bool needs_selector, needs_text;
    bool (*run)(Page *page, const json_t *step, Wait wait, GError **error);
} Action;

static const Action actions[] = {
    {"click", true, false, step_click},   {"type", true, true, step_type},    {"select", true, true, step_select},
    {"press", false, true, step_press},   {"hover", true, false, step_hover}, {"wait", false, false, step_wait},
    {"scroll", true, false, step_scroll},
};

static const Action *action_of(const json_t *step)
{
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++)
        if (g_str_equal(actions[i].name, json_get_text(step, "action", "")))
            return &actions[i];
    return NULL;
}

static bool check_text(const json_t *step, const char *key, GError **error)
{
    const char *text = json_require_text(step, key, error);
    return text && (strlen(text) <= MAX_TEXT_BYTES ||
                    fail(error, ERROR_TOO_LARGE, "its %s is over %d bytes", key, MAX_TEXT_BYTES));
}

static bool check_step(const json_t *step, GError **error)
{
    const Action *action = action_of(step);
    if (!action)
        return fail(error, ERROR_INVALID, "its action must be click, type, select, press, hover, scroll or wait");
    bool has_selector = json_get_text(step, "selector", NULL) != NULL;
    if ((action->needs_selector || has_selector) && !check_text(step, "selector", error))
        return false;
    int64_t ms = json_get_int(step, "ms", -1);
    if (action->run == step_wait && !has_selector && (ms < 0 || ms > MAX_PAUSE_MS))
        return fail(error, ERROR_INVALID, "a wait needs a selector, or ms from 0 to %d", MAX_PAUSE_MS);
    return !action->needs_text || check_text(step, "text", error);
}

bool steps_check(const json_t *steps, GError **error)
{
    if (steps && (!json_is_array(steps) || json_array_size(steps) > SHOT_MAX_STEPS))
        return fail(error, ERROR_INVALID, "steps must be a list of at most %d", SHOT_MAX_STEPS);
    for (size_t i = 0; i < json_array_size(steps); i++)
        if (!check_step(json_array_get(steps, i), error))
            return fail_prefix(error, "step %zu", i + 1);
    return true;
}

bool steps_run(Page *page, const json_t *steps, Wait wait, GError **error)
{
    bool left_by_click = false;
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        const Action *action = action_of(step);
        if (!action->run(page, step, wait, error))
            return fail_prefix(error, "step %zu (%s)", i + 1, action->name);
        left_by_click = action->run == step_click || (left_by_click && action->run != step_hover);
        /* What the step set off may not have reached the network yet. */
        page->activity.changed_us = g_get_monotonic_time();
        if (!page_settle(page, wait, error))
            return false;
    }
    if (left_by_click)
        page_park_mouse(page);
    return true;
}
