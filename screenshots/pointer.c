#include "screenshots/pointer.h"

enum { OUTLINE = 0xffffff, BODY = 0x000000, RING = 0xff0080, RING_WIDTH = 4, RING_FIRST = 8, RING_GROWTH = 20 };
static const double RING_S = 0.4;

/* clang-format off */
static const char *const arrow[] = {
    "o",
    "oo",
    "o#o",
    "o##o",
    "o###o",
    "o####o",
    "o#####o",
    "o######o",
    "o#######o",
    "o########o",
    "o#########o",
    "o######ooooo",
    "o###o##o",
    "o##oo##o",
    "o#o  o##o",
    "oo   o##o",
    "      o##o",
    "      o##o",
    "       oo",
};
/* clang-format on */

/* At one and a half times the usual size, since players show a clip small. */
static void draw_arrow(Picture *frame, Point tip)
{
    for (int y = 0; y * 2 / 3 < (int)G_N_ELEMENTS(arrow); y++)
        for (int x = 0; arrow[y * 2 / 3][x * 2 / 3]; x++) {
            char ink = arrow[y * 2 / 3][x * 2 / 3];
            if (ink != ' ')
                picture_fill(frame, (Box){(int)tip.x + x, (int)tip.y + y, 1, 1}, ink == 'o' ? OUTLINE : BODY);
        }
}

static void draw_ring(Picture *frame, Point centre, int radius)
{
    int inner = radius - RING_WIDTH;
    for (int y = -radius; y <= radius; y++)
        for (int x = -radius; x <= radius; x++)
            if (x * x + y * y <= radius * radius && x * x + y * y > inner * inner)
                picture_fill(frame, (Box){(int)centre.x + x, (int)centre.y + y, 1, 1}, RING);
}

void pointer_draw(Picture *frame, const GArray *moves, double at_s)
{
    Point point = g_array_index(moves, PointerMove, 0).to;
    for (unsigned i = 1; i < moves->len && g_array_index(moves, PointerMove, i).start_s <= at_s; i++) {
        const PointerMove *move = &g_array_index(moves, PointerMove, i);
        double since_s = at_s - move->start_s;
        if (move->is_click && since_s < RING_S)
            draw_ring(frame, point, RING_FIRST + (int)(RING_GROWTH * since_s / RING_S));
        if (move->is_click)
            continue;
        double part = since_s < move->duration_s ? since_s / move->duration_s : 1;
        point = point_between(point, move->to, part * (2 - part));
    }
    draw_arrow(frame, point);
}
