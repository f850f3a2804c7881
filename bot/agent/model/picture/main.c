/* thimble-picture: makes copies of one picture that fit a model's limits. See limits.h. */
#include <math.h>
#include <unistd.h>

#include "base/confine/confine.h"
#include "base/error.h"
#include "base/frame.h"
#include "base/worker.h"
#include "bot/agent/model/picture/limits.h"
#include "bot/agent/model/picture/raster.h"

enum {
    MAX_INPUT_BYTES = 64 << 20,
    DEADLINE_S = 120,
    LEGIBLE_WIDTH = 800,                         /* a page is not shrunk below this to fit more of it in */
    TALLEST_WHOLE = PICTURE_MAX_SIDE * 3 / 2,    /* up to here, shrinking beats cutting */
    PREFERRED_BYTES = PICTURE_MAX_BYTES * 3 / 8, /* every later request carries the picture again */
};

typedef struct {
    double scale;
    uint32_t shown_height, tiles;
} Plan;

static Plan plan_for(uint32_t width, uint32_t height)
{
    double scale = fmin(1, (double)PICTURE_MAX_SIDE / width);
    if (height * scale <= TALLEST_WHOLE)
        return (Plan){fmin(scale, (double)PICTURE_MAX_SIDE / height), height, 1};
    double room = PICTURE_MAX_TILES * PICTURE_MAX_SIDE;
    scale = fmin(scale, fmax(room / height, (double)LEGIBLE_WIDTH / width));
    uint32_t shown_height = (uint32_t)fmin(height, round(room / scale));
    return (Plan){scale, shown_height,
                  (uint32_t)fmin(PICTURE_MAX_TILES, ceil(shown_height * scale / PICTURE_MAX_SIDE))};
}

static uint32_t scaled(uint32_t length, double scale)
{
    return (uint32_t)fmax(1, fmin(PICTURE_MAX_SIDE, round(length * scale)));
}

/* PNG keeps text sharp; a photograph is far smaller as JPEG. */
static GBytes *encode(const Raster *raster, GError **error)
{
    GBytes *bytes = rgb_to_png(raster, error);
    size_t limit = PREFERRED_BYTES;
    for (int quality = 85; bytes && g_bytes_get_size(bytes) > limit && quality > 0; quality -= 20) {
        g_bytes_unref(bytes);
        bytes = raster_to_jpeg(raster, quality, error);
        limit = PICTURE_MAX_BYTES;
    }
    return bytes;
}

static bool send_plan(uint32_t width, uint32_t height, Plan plan, Wait wait, GError **error)
{
    json_auto_t *message = json_pack("{s:I, s:I, s:I, s:I}", "width", (json_int_t)width, "height", (json_int_t)height,
                                     "shown_height", (json_int_t)plan.shown_height, "tiles", (json_int_t)plan.tiles);
    return frame_send(STDIN_FILENO, message, NULL, wait, error);
}

static bool send_tiles(const Raster *raster, Wait wait, GError **error)
{
    Plan plan = plan_for(raster->width, raster->height);
    json_auto_t *header = json_object();
    if (!send_plan(raster->width, raster->height, plan, wait, error))
        return false;
    for (uint64_t i = 0; i < plan.tiles; i++) {
        uint32_t top = (uint32_t)(plan.shown_height * i / plan.tiles);
        uint32_t bottom = (uint32_t)(plan.shown_height * (i + 1) / plan.tiles);
        g_autoptr(Raster) tile = raster_shrink(raster, top, bottom, scaled(raster->width, plan.scale),
                                               scaled(bottom - top, plan.scale), error);
        g_autoptr(GBytes) bytes = tile ? encode(tile, error) : NULL;
        if (!bytes || !frame_send(STDIN_FILENO, header, bytes, wait, error))
            return false;
    }
    return true;
}

static bool fits(uint32_t width, uint32_t height, GBytes *bytes, size_t limit)
{
    return width <= PICTURE_MAX_SIDE && height <= PICTURE_MAX_SIDE && g_bytes_get_size(bytes) <= limit;
}

static bool convert(GBytes *bytes, Wait wait, GError **error)
{
    uint32_t width = 0;
    uint32_t height = 0;
    if (raster_size_from_header(bytes, &width, &height)) {
        if (!fits(width, height, bytes, PICTURE_MAX_BYTES))
            return fail(error, ERROR_TOO_LARGE,
                        "it is over %d px a side or %d MiB, and only PNG and JPEG can be scaled", PICTURE_MAX_SIDE,
                        PICTURE_MAX_BYTES >> 20);
        return send_plan(width, height, (Plan){.shown_height = height}, wait, error);
    }
    int orientation = 1;
    const uint8_t *first = g_bytes_get_data(bytes, NULL);
    g_autoptr(Raster) raster = first && *first == 0xFF ? raster_from_jpeg(bytes, &orientation, error)
                                                       : rgb_from_png(bytes, UINT32_MAX, RASTER_MAX_MEGAPIXELS, error);
    if (!raster)
        return false;
    if (orientation != 1) {
        g_autoptr(Raster) upright = raster_turn(raster, orientation, error);
        return upright && send_tiles(upright, wait, error);
    }
    if (!raster->is_flawed && fits(raster->width, raster->height, bytes, PREFERRED_BYTES))
        return send_plan(raster->width, raster->height, (Plan){.shown_height = raster->height}, wait, error);
    return send_tiles(raster, wait, error);
}

static bool serve(Wait wait, GError **error)
{
    g_autoptr(GError) unconfined = NULL;
    bool confined = worker_become(&unconfined) && confine_self(&(Confinement){0}, &unconfined);
    g_autoptr(GBytes) bytes = NULL;
    json_auto_t *request = frame_receive(STDIN_FILENO, MAX_INPUT_BYTES, &bytes, wait, error);
    return request && (confined ? convert(bytes, wait, error) : fail_take(error, &unconfined));
}

int main(void)
{
    /* In case the service dies, and nobody is left to end a decoder that is stuck. */
    alarm(DEADLINE_S);
    Wait wait = wait_seconds(DEADLINE_S, NULL);
    g_autoptr(GError) error = NULL;
    if (!serve(wait, &error)) {
        json_auto_t *message = json_pack("{s:o}", "error", error_to_json(error));
        frame_send(STDIN_FILENO, message, NULL, wait, NULL);
    }
    /* Exit handlers, a sanitizer's among them, need calls that have been given up. */
    _exit(error ? 1 : 0);
}
