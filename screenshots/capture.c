#include "screenshots/capture.h"

#include "base/error.h"
#include "base/json.h"
#include "screenshots/foreign_frames.h"
#include "screenshots/loading.h"
#include "screenshots/protocol.h"
#include "screenshots/tiles.h"
#include "screenshots/world.h"

enum { ELEMENT_S = 5, BLANK_ATTEMPTS = 4, FARTHEST = 1 << 25 };
static const double BLANK_PAUSE_S = 0.5;

GBytes *capture_area(Page *page, Box area, Wait wait, GError **error)
{
    json_t *params = json_pack("{sb s{si si si si si}}", "optimizeForSpeed", true, "clip", "x", area.x, "y", area.y,
                               "width", area.width, "height", area.height, "scale", 1);
    json_auto_t *result = page_call(page, "Page.captureScreenshot", params, wait, error);
    if (!result)
        return NULL;
    size_t size = 0;
    g_autofree uint8_t *png = g_base64_decode(json_get_text(result, "data", ""), &size);
    if (size == 0)
        return or_null(fail(error, ERROR_FAILED, "Chromium returned an empty picture"));
    return g_bytes_new_take(g_steal_pointer(&png), size);
}

/* The page's scripts can tamper with what we measure, so every figure is bounded. */
static int pixels(const json_t *measured, const char *key, int least)
{
    double value = json_number_value(json_object_get(measured, key)) + 0.5;
    return (int)CLAMP(value, least, FARTHEST);
}

static int height_limit(const Page *page, const Capture *capture)
{
    return capture->max_tiles * SHOT_TILE_HEIGHT / page->emulation.device->scale;
}

/* Innermost first, since a frame that grows makes its parent taller. A frame that has gone meanwhile is passed over. */
static void prepare_frames(Page *page, const json_t *frames, bool unfold, Wait wait)
{
    for (size_t i = json_array_size(frames); i-- > 0 && !page->is_lost;) {
        const json_t *frame = json_array_get(frames, i);
        const char *id = json_get_text(frame, "id", "");
        json_decref(world_run(page, id, "holdStill", NULL, wait, NULL));
        json_auto_t *height = unfold ? world_run(page, id, "unfoldDocument", NULL, wait, NULL) : NULL;
        if (json_is_number(height))
            world_run_on_holder(page, frame, "fitFrame", json_incref(height), wait, NULL);
    }
}

static json_t *measure_element(Page *page, const char *selector, Wait wait, GError **error)
{
    json_auto_t *found = world_await(page, "revealElement", json_text(selector), ELEMENT_S, wait, error);
    if (!found || !page_settle(page, wait, error))
        return NULL;
    Bounds box = {0};
    bool in_frame = json_object_get(found, "frame") != NULL;
    if (in_frame && !world_found_bounds(page, found, &box, wait, error))
        return NULL;
    json_t *target = in_frame ? json_pack("{s{sf sf sf sf}}", "box", "x", box.x, "y", box.y, "width", box.width,
                                          "height", box.height)
                              : json_pack("{ss}", "selector", selector);
    json_t *measured = page_run(page, "measure", target, wait, error);
    if (json_is_null(measured))
        return or_null(
            fail(error, ERROR_NOT_FOUND, "what matched '%.200s' went before it could be captured", selector));
    return measured;
}

static json_t *measure(Page *page, const Capture *capture, Wait wait, GError **error)
{
    json_auto_t *frames = world_frames(page, wait, error);
    if (!frames)
        return NULL;
    prepare_frames(page, frames, capture->full_page && !capture->selector, wait);
    if (capture->selector)
        return measure_element(page, capture->selector, wait, error);
    json_auto_t *moved = capture->full_page
                             ? page_run(page, "revealAll", json_integer(height_limit(page, capture)), wait, error)
                             : json_false();
    bool unsettled = json_is_true(moved) || !activity_is_idle(&page->tab->activity);
    if (!moved || (unsettled && !page_settle(page, wait, error)))
        return NULL;
    return page_run(page, "measure", json_pack("{sb}", "fullPage", capture->full_page), wait, error);
}

static Box choose_area(Page *page, const Capture *capture, const json_t *measured)
{
    Box area = {pixels(measured, "x", 0), pixels(measured, "y", 0), pixels(measured, "width", 1),
                pixels(measured, "height", 1)};
    int widest = SHOT_MAX_WIDTH / page->emulation.device->scale;
    int tallest = height_limit(page, capture);
    if (area.height > tallest)
        page_note(page, "The picture is cut: it shows the first %d of %d px.", tallest, area.height);
    if (area.width > widest)
        page_note(page, "The picture is cut: it shows the left %d of %d px.", widest, area.width);
    return (Box){area.x, area.y, MIN(area.width, widest), MIN(area.height, tallest)};
}

static void note_findings(Page *page, const json_t *measured)
{
    if (pixels(measured, "hidden", 0) > 0)
        page_note(page, "The picture is partial: a scrolling panel holds %d px more.", pixels(measured, "hidden", 0));
    if (*page->emulation.language && json_get_bool(measured, "hasDateFields", false))
        page_note(page, "The browser's own date and time fields keep their American form in every language.");
    if (pixels(measured, "overflow", 0) > 1)
        page_note(page, "The page is %d px wider than the screen.", pixels(measured, "overflow", 0));
}

/* Returns how many there are, or 0 on failure. */
static int save_tiles(Page *page, const char *name, Box area, const GArray *foreign, bool *blank, Wait wait,
                      GError **error)
{
    int tile_height = SHOT_TILE_HEIGHT / page->emulation.device->scale;
    int count = 0;
    *blank = true;
    if (!tiles_begin(name, error))
        return 0;
    for (int top = 0; top < area.height; top += tile_height) {
        Box tile = {area.x, area.y + top, area.width, MIN(tile_height, area.height - top)};
        g_autoptr(GBytes) png = foreign_frames_capture(page, foreign, tile, wait, error);
        if (!png || !tiles_save(name, ++count, png, error))
            return 0;
        *blank = *blank && picture_png_is_blank(png);
    }
    return count;
}

static json_t *capture_once(Page *page, const Capture *capture, Wait wait, GError **error)
{
    json_auto_t *measured = measure(page, capture, wait, error);
    if (!measured)
        return NULL;
    Box area = choose_area(page, capture, measured);
    bool blank = false;
    g_autoptr(GArray) foreign = json_get_bool(measured, "onScreen", false) ? NULL : foreign_frames_find(page, wait);
    int tiles = save_tiles(page, capture->name, area, foreign, &blank, wait, error);
    if (tiles == 0)
        return NULL;
    note_findings(page, measured);
    int scale = page->emulation.device->scale;
    return json_pack("{ss ss* sb si si si}", "title", json_get_text(measured, "title", ""), "overlay",
                     json_get_text(measured, "overlay", NULL), "blank", blank && !capture->selector, "tiles", tiles,
                     "width", area.width * scale, "height", area.height * scale);
}

json_t *capture_page(Page *page, const Capture *capture, Wait wait, GError **error)
{
    for (int attempt = 1;; attempt++) {
        json_auto_t *picture = capture_once(page, capture, wait, error);
        if (!json_get_bool(picture, "blank", false) || attempt == BLANK_ATTEMPTS)
            return json_steal(&picture);
        /* An app may draw on a timer, with nothing on the network to show that it will. */
        world_post_everywhere(page, "undoPicture");
        if (!devtools_pause(page->devtools, BLANK_PAUSE_S, wait, error) || !page_settle(page, wait, error))
            return NULL;
    }
}
