/* The pointer in a recording. Chromium draws none, so its path is noted and it is drawn onto the frames afterwards. */
#pragma once
#include "screenshots/picture.h"

typedef struct {
    double x, y;
} Point;

static inline Point point_between(Point from, Point to, double part)
{
    return (Point){from.x + (to.x - from.x) * part, from.y + (to.y - from.y) * part};
}

/* A click goes nowhere and takes no time. */
typedef struct {
    double start_s, duration_s;
    Point to;
    bool is_click;
} PointerMove;

/* Draws it as it is at that moment. `moves` are in order of time, and the first is where it starts. */
void pointer_draw(Picture *frame, const GArray *moves, double at_s);
