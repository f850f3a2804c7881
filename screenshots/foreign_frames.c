#include "screenshots/foreign_frames.h"

#include "base/error.h"
#include "base/json.h"
#include "screenshots/capture.h"
#include "screenshots/world.h"

enum { SMALLEST_PX = 4, FARTHEST_PX = 1 << 25 };

typedef struct {
    char id[64];
    Box box; /* in the page */
} ForeignFrame;

static bool run_for_screen(Page *page, const char *function, json_t *argument, Box *screen, Wait wait, GError **error)
{
    json_auto_t *box = page_run(page, function, argument, wait, error);
    return box && (json_unpack(box, "[iiii]", &screen->x, &screen->y, &screen->width, &screen->height) == 0 ||
                   fail(error, ERROR_FAILED, "the page gave no place for its screen"));
}

static int whole(double pixels)
{
    return (int)CLAMP(pixels + 0.5, -FARTHEST_PX, FARTHEST_PX);
}

GArray *foreign_frames_find(Page *page, Wait wait)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(ForeignFrame));
    json_auto_t *frames = world_frames(page, wait, NULL);
    Box screen = {0};
    if (json_array_size(frames) == 0 || !run_for_screen(page, "screenBox", NULL, &screen, wait, NULL))
        return found;
    for (size_t i = 0; i < json_array_size(frames) && !page->is_lost; i++) {
        ForeignFrame frame = {0};
        g_strlcpy(frame.id, json_get_text(json_array_get(frames, i), "id", ""), sizeof frame.id);
        json_auto_t *is_foreign = world_run(page, frame.id, "isForeign", NULL, wait, NULL);
        Bounds at = {0};
        if (!json_is_true(is_foreign) || !world_frame_bounds(page, frame.id, &at, wait, NULL))
            continue;
        frame.box = (Box){whole(at.x + screen.x), whole(at.y + screen.y), whole(at.width), whole(at.height)};
        if (MIN(at.width, at.height) >= SMALLEST_PX && (at.y < 0 || at.y + at.height > screen.height))
            g_array_append_val(found, frame);
    }
    return found;
}

static bool paste_frame(Page *page, const ForeignFrame *frame, Box area, Picture *picture, Wait wait, GError **error)
{
    int scale = page->emulation.device->scale;
    for (Box rest = box_overlap(frame->box, area); rest.width > 0 && rest.height > 0;) {
        Box screen = {0};
        if (!run_for_screen(page, "visitScreen", json_pack("[ii]", 0, rest.y), &screen, wait, error))
            return false;
        Box part = box_overlap(rest, (Box){rest.x, screen.y, rest.width, screen.height});
        if (part.y > rest.y || part.height <= 0)
            return true;
        /* Its own process draws at its own pace. A frame that forbids scripts cannot say when. */
        json_decref(world_run(page, frame->id, "drawnIfKnown", NULL, wait, NULL));
        g_autoptr(GBytes) png = capture_area(page, part, wait, error);
        g_autoptr(Picture) piece = png ? picture_decode(png, error) : NULL;
        if (!piece)
            return false;
        picture_paste(picture, piece, (part.x - area.x) * scale, (part.y - area.y) * scale);
        rest.y += part.height;
        rest.height -= part.height;
    }
    return true;
}

GBytes *foreign_frames_capture(Page *page, const GArray *frames, Box area, Wait wait, GError **error)
{
    g_autoptr(GBytes) png = capture_area(page, area, wait, error);
    if (!png || !frames || frames->len == 0)
        return g_steal_pointer(&png);
    g_autoptr(Picture) picture = picture_decode(png, error);
    Box start = {0};
    if (!picture || !run_for_screen(page, "beginTour", NULL, &start, wait, error))
        return NULL;
    bool pasted = true;
    for (unsigned i = 0; pasted && i < frames->len; i++)
        pasted = paste_frame(page, &g_array_index(frames, ForeignFrame, i), area, picture, wait, error);
    json_decref(page_run(page, "endTour", json_pack("[ii]", start.x, start.y), wait, NULL));
    return pasted ? picture_encode(picture, error) : NULL;
}
