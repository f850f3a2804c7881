#include "screenshots/input.h"

#include "base/error.h"
#include "base/json.h"
#include "screenshots/world.h"

enum { DRAG_MOVES = 10, NUDGE_PX = 8, MAX_TYPED_PIECES = 30, HAND_OVER_S = 5 };
static const double GLIDE_S = 0.5, KEY_S = 0.05;

/* The event may close its tab, which then never answers. */
static bool send_input(Page *page, const char *method, json_t *event, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    return page_do(page, method, event, wait, &cause) || error_is(cause, ERROR_FAILED) || fail_take(error, &cause);
}

static json_t *mouse_event(const char *type, Point point, bool with_button)
{
    return json_pack("{ss sf sf ss si}", "type", type, "x", point.x, "y", point.y, "button",
                     with_button ? "left" : "none", "clickCount", with_button && !g_str_equal(type, "mouseMoved"));
}

static bool send_mouse(Page *page, const char *type, Point point, bool with_button, Wait wait, GError **error)
{
    return send_input(page, "Input.dispatchMouseEvent", mouse_event(type, point, with_button), wait, error);
}

static bool glide(Page *page, Point point, double seconds, Wait wait, GError **error)
{
    if (!page->clip)
        return true;
    clip_move_pointer(page->clip, point, seconds);
    return devtools_pause(page->devtools, seconds, wait, error);
}

bool input_show_pointer(Page *page, Point point, Wait wait, GError **error)
{
    return glide(page, point, GLIDE_S, wait, error);
}

bool input_hover(Page *page, Point point, Wait wait, GError **error)
{
    return glide(page, point, GLIDE_S, wait, error) && send_mouse(page, "mouseMoved", point, false, wait, error);
}

/* Chromium holds a lone move back until its next frame, but not one that a press follows. So neither is awaited. */
static bool press_button(Page *page, Point point, Wait wait, GError **error)
{
    if (!glide(page, point, GLIDE_S, wait, error))
        return false;
    if (page->clip)
        clip_mark_click(page->clip);
    page_post(page, "Input.dispatchMouseEvent", mouse_event("mouseMoved", point, false));
    page_post(page, "Input.dispatchMouseEvent", mouse_event("mousePressed", point, true));
    return true;
}

bool input_click(Page *page, Point point, Wait wait, GError **error)
{
    return press_button(page, point, wait, error) && send_mouse(page, "mouseReleased", point, true, wait, error);
}

bool input_grab(Page *page, Point point, Wait wait, GError **error)
{
    g_clear_pointer(&page->dragged, json_decref);
    /* Nothing counts as dragged until the mouse has moved a little. */
    if (!press_button(page, point, wait, error) ||
        !send_mouse(page, "mouseMoved", (Point){point.x + NUDGE_PX, point.y}, true, wait, error))
        return false;
    /* A page either follows the mouse itself, or leaves the drag to the browser, which hands it to us. */
    json_auto_t *left_to_browser = world_search(page, "dragBegan", NULL, wait, error);
    Wait patience = wait_within(wait, json_is_object(left_to_browser) ? HAND_OVER_S : 0);
    while (!page->dragged && wait_remaining_ms(patience) > 0)
        if (!devtools_listen(page->devtools, KEY_S, wait, error))
            return false;
    return left_to_browser != NULL;
}

static bool send_drag(Page *page, const char *type, Point point, Wait wait, GError **error)
{
    json_t *event = json_pack("{ss sf sf sO}", "type", type, "x", point.x, "y", point.y, "data", page->dragged);
    return send_input(page, "Input.dispatchDragEvent", event, wait, error);
}

bool input_drop(Page *page, Point from, Point to, Wait wait, GError **error)
{
    bool native = page->dragged != NULL;
    if (native && !send_drag(page, "dragEnter", from, wait, error))
        return false;
    /* The last move is made twice, since a page accepts a drop only after the pointer has come in and then moved. */
    for (int move = 1; move <= DRAG_MOVES + 1; move++) {
        Point point = point_between(from, to, MIN((double)move / DRAG_MOVES, 1));
        if (!glide(page, point, GLIDE_S / DRAG_MOVES, wait, error) ||
            !(native ? send_drag(page, "dragOver", point, wait, error)
                     : send_mouse(page, "mouseMoved", point, true, wait, error)))
            return false;
    }
    return native ? send_drag(page, "drop", to, wait, error) : send_mouse(page, "mouseReleased", to, true, wait, error);
}

void input_park_mouse(Page *page)
{
    page_post(page, "Input.dispatchMouseEvent", mouse_event("mouseMoved", (Point){-1, -1}, false));
}

bool input_type(Page *page, const char *text, Wait wait, GError **error)
{
    long left = g_utf8_strlen(text, -1);
    long piece = page->clip ? left / MAX_TYPED_PIECES + 1 : left;
    do {
        const char *end = g_utf8_offset_to_pointer(text, MIN(piece, left));
        if (!send_input(page, "Input.insertText", json_pack("{ss#}", "text", text, (int)(end - text)), wait, error) ||
            (page->clip && !devtools_pause(page->devtools, KEY_S, wait, error)))
            return false;
        text = end;
        left -= piece;
    } while (left > 0);
    return true;
}

static json_t *key_event(const char *type, const Key *key, int held)
{
    return json_pack("{ss ss ss si ss si}", "type", type, "key", key->key, "code", key->code, "windowsVirtualKeyCode",
                     key->number, "text", key->text, "modifiers", held);
}

bool input_press(Page *page, const Chord *chord, Wait wait, GError **error)
{
    int held = 0;
    for (int i = 0; i < chord->count; i++) {
        held |= chord->keys[i].modifier;
        if (!send_input(page, "Input.dispatchKeyEvent", key_event("keyDown", &chord->keys[i], held), wait, error))
            return false;
    }
    for (int i = chord->count - 1; i >= 0; i--) {
        held &= ~chord->keys[i].modifier;
        if (!send_input(page, "Input.dispatchKeyEvent", key_event("keyUp", &chord->keys[i], held), wait, error))
            return false;
    }
    return true;
}
