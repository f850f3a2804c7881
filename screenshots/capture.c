#include "screenshots/capture.h"

#include "base/error.h"
#include "base/json.h"
#include "screenshots/protocol.h"
#include "screenshots/steps.h"
#include "screenshots/tiles.h"

enum { ELEMENT_S = 5, BLANK_ATTEMPTS = 4, FARTHEST = 1 << 25 };
static const double BLANK_PAUSE_S = 0.5;

GBytes *capture_area(Page *page, Box area, bool beyond_screen, Wait wait, GError **error)
{
    json_t *params =
        json_pack("{sb sb s{si si si si si}}", "captureBeyondViewport", beyond_screen, "optimizeForSpeed", true, "clip",
                  "x", area.x, "y", area.y, "width", area.width, "height", area.height, "scale", 1);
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
    return capture->max_tiles * SHOT_TILE_HEIGHT / page->device->scale;
}

static json_t *measure(Page *page, const Capture *capture, Wait wait, GError **error)
{
    json_auto_t *revealed = NULL;
    if (capture->selector) {
        json_auto_t *selector = json_text(capture->selector);
        revealed = steps_await(page, "revealElement", selector, ELEMENT_S, wait, error);
    } else {
        revealed = capture->full_page
                       ? page_run(page, "revealAll", json_integer(height_limit(page, capture)), wait, error)
                       : json_null();
    }
    if (!revealed || !page_settle(page, wait, error))
        return NULL;
    json_auto_t *target = json_pack("{ss? sb}", "selector", capture->selector, "fullPage", capture->full_page);
    return steps_await(page, "measure", target, ELEMENT_S, wait, error);
}

static Box choose_area(Page *page, const Capture *capture, const json_t *measured)
{
    Box area = {pixels(measured, "x", 0), pixels(measured, "y", 0), pixels(measured, "width", 1),
                pixels(measured, "height", 1)};
    int widest = SHOT_MAX_WIDTH / page->device->scale;
    int tallest = height_limit(page, capture);
    if (area.height > tallest)
        page_note(page, "The picture is cut: it shows the first %d of %d px.", tallest, area.height);
    if (area.width > widest)
        page_note(page, "The picture is cut: it shows the left %d of %d px.", widest, area.width);
    return (Box){area.x, area.y, MIN(area.width, widest), MIN(area.height, tallest)};
}

static void note_findings(Page *page, const json_t *measured, bool blank)
{
    const char *overlay = json_get_text(measured, "overlay", NULL);
    if (overlay)
        page_note(page, "An error overlay covers the page: %s", overlay);
    if (blank)
        page_note(page, "The page is blank: the whole picture is one colour.");
    if (pixels(measured, "hidden", 0) > 0)
        page_note(page, "The picture is partial: a scrolling panel holds %d px more.", pixels(measured, "hidden", 0));
    if (pixels(measured, "overflow", 0) > 1)
        page_note(page, "The page is %d px wider than the screen.", pixels(measured, "overflow", 0));
}

/* Returns how many there are, or 0 on failure. */
static int save_tiles(Page *page, const char *name, Box area, bool beyond_screen, bool *blank, Wait wait,
                      GError **error)
{
    int tile_height = SHOT_TILE_HEIGHT / page->device->scale;
    int count = 0;
    *blank = true;
    if (!tiles_begin(name, error))
        return 0;
    for (int top = 0; top < area.height; top += tile_height) {
        Box tile = {area.x, area.y + top, area.width, MIN(tile_height, area.height - top)};
        g_autoptr(GBytes) png = capture_area(page, tile, beyond_screen, wait, error);
        if (!png || !tiles_save(name, ++count, png, error))
            return 0;
        *blank = *blank && picture_png_is_blank(png);
    }
    return count;
}

json_t *capture_page(Page *page, const Capture *capture, Wait wait, GError **error)
{
    for (int attempt = 1;; attempt++) {
        json_auto_t *measured = measure(page, capture, wait, error);
        if (!measured)
            return NULL;
        Box area = choose_area(page, capture, measured);
        bool blank = false;
        int tiles =
            save_tiles(page, capture->name, area, !json_get_bool(measured, "onScreen", false), &blank, wait, error);
        if (tiles == 0)
            return NULL;
        blank = blank && !capture->selector;
        if (!blank || attempt == BLANK_ATTEMPTS) {
            note_findings(page, measured, blank);
            return json_pack("{ss si si si}", "title", json_get_text(measured, "title", ""), "tiles", tiles, "width",
                             area.width * page->device->scale, "height", area.height * page->device->scale);
        }
        /* An app may draw on a timer, with nothing on the network to show that it will. */
        if (!wait_sleep(BLANK_PAUSE_S, wait, error))
            return NULL;
    }
}
