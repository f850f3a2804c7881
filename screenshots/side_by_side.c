#include "screenshots/side_by_side.h"

#include "screenshots/capture.h"
#include "screenshots/changes.h"
#include "screenshots/loading.h"
#include "screenshots/protocol.h"
#include "screenshots/tiles.h"
#include "screenshots/world.h"

enum {
    BACKGROUND = 0x1f2328, /* as in labels.html */
    LABEL_HEIGHT = 64,
    MARK = 0xff0080,
    MARK_WIDTH = 4,
    MARK_GAP = 6,
    MARGIN = 24,
    NARROWEST_COLUMN = 120,
    MAX_LISTED = 10,
};

typedef struct {
    const Picture *before, *after, *labels;
    const GArray *changes;
    int after_x, width, height;
} Sheet;

static Picture *draw_labels(DevTools *devtools, const Sheet *sheet, Wait wait, GError **error)
{
    static const Device board = {"labels", 1280, LABEL_HEIGHT, 1, NULL};
    g_autoptr(Page) page = page_open(devtools, true, &(Emulation){.device = &board}, wait, error);
    if (!page || !page_load_asset(page, "labels.html", wait, error))
        return NULL;
    json_t *columns = json_pack("[ii]", MARGIN, sheet->after_x - MARGIN);
    json_auto_t *done = page_run(page, "setColumns", columns, wait, error);
    g_autoptr(GBytes) png = done ? capture_area(page, (Box){0, 0, sheet->width, LABEL_HEIGHT}, wait, error) : NULL;
    return png ? picture_decode(png, error) : NULL;
}

/* The outline stands clear of the region, so that it hides none of the change. */
static void outline(Picture *picture, Box region, int x, int y)
{
    int out = MARK_GAP + MARK_WIDTH;
    Box box = {x + region.x - out, y + region.y - out, region.width + 2 * out, region.height + 2 * out};
    picture_fill(picture, (Box){box.x, box.y, box.width, MARK_WIDTH}, MARK);
    picture_fill(picture, (Box){box.x, box.y + box.height - MARK_WIDTH, box.width, MARK_WIDTH}, MARK);
    picture_fill(picture, (Box){box.x, box.y, MARK_WIDTH, box.height}, MARK);
    picture_fill(picture, (Box){box.x + box.width - MARK_WIDTH, box.y, MARK_WIDTH, box.height}, MARK);
}

/* Every tile has the labels on top, and then the rows from `top` on. */
static bool save_tile(const Sheet *sheet, int number, GError **error)
{
    int top = (number - 1) * SHOT_TILE_HEIGHT;
    int rows = sheet->height - top > SHOT_TILE_HEIGHT ? SHOT_TILE_HEIGHT : sheet->height - top + MARGIN;
    g_autoptr(Picture) tile = picture_new(sheet->width, LABEL_HEIGHT + rows, BACKGROUND);
    int y = LABEL_HEIGHT - top;
    picture_paste(tile, sheet->before, MARGIN, y);
    picture_paste(tile, sheet->after, sheet->after_x, y);
    if (number == 1)
        picture_paste(tile, sheet->labels, 0, 0);
    for (unsigned i = 0; i < sheet->changes->len; i++) {
        const Change *change = &g_array_index(sheet->changes, Change, i);
        outline(tile, change->before, MARGIN, y);
        outline(tile, change->after, sheet->after_x, y);
    }
    /* On the first tile an outline may reach up between the labels; on the others they hide the rows above. */
    if (number > 1)
        picture_paste(tile, sheet->labels, 0, 0);
    g_autoptr(GBytes) png = picture_encode(tile, error);
    return png && tiles_save("compared", number, png, error);
}

static json_t *describe(const GArray *changes, int tiles)
{
    json_t *regions = json_array();
    for (unsigned i = 0; i < MIN(changes->len, MAX_LISTED); i++) {
        Box box = g_array_index(changes, Change, i).after;
        json_array_append_new(regions, json_pack("[iiii]", box.x, box.y, box.width, box.height));
    }
    return json_pack("{si so si}", "changed", (int)changes->len, "regions", regions, "tiles", tiles);
}

json_t *side_by_side(DevTools *devtools, int before_tiles, Wait wait, GError **error)
{
    g_autoptr(Picture) before = tiles_load("before", before_tiles, error);
    g_autoptr(Picture) after = before ? tiles_load("after", SHOT_MAX_COMPARED_TILES, error) : NULL;
    if (!after || !tiles_begin("compared", error))
        return NULL;
    g_autoptr(GArray) changes = changes_find(before, after);
    if (changes->len == 0)
        return describe(changes, 0);

    Sheet sheet = {.before = before, .after = after, .changes = changes, .height = MAX(before->height, after->height)};
    sheet.after_x = MAX(before->width, NARROWEST_COLUMN) + 2 * MARGIN;
    sheet.width = sheet.after_x + MAX(after->width, NARROWEST_COLUMN) + MARGIN;
    g_autoptr(Picture) labels = draw_labels(devtools, &sheet, wait, error);
    if (!labels)
        return NULL;
    sheet.labels = labels;
    int tiles = (sheet.height + SHOT_TILE_HEIGHT - 1) / SHOT_TILE_HEIGHT;
    for (int number = 1; number <= tiles; number++)
        if (!save_tile(&sheet, number, error))
            return NULL;
    return describe(changes, tiles);
}
