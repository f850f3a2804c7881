/* Pictures in memory: three bytes a pixel, row after row. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int x, y, width, height;
} Box;

/* If they have none, its width or its height is 0 or less. */
Box box_overlap(Box first, Box second);

typedef struct {
    int width, height;
    uint8_t *pixels;
} Picture;

/* Colours are 0xRRGGBB. */
Picture *picture_new(int width, int height, uint32_t colour);
void picture_free(Picture *picture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Picture, picture_free)

Picture *picture_decode(GBytes *png, GError **error);
GBytes *picture_encode(const Picture *picture, GError **error);

static inline uint8_t *picture_at(const Picture *picture, int x, int y)
{
    return picture->pixels + ((size_t)y * (size_t)picture->width + (size_t)x) * 3;
}

/* Whether the PNG has one colour only. Stops reading at the first pixel of another. */
bool picture_png_is_blank(GBytes *png);

/* Both leave out whatever falls outside the picture. */
void picture_fill(Picture *picture, Box box, uint32_t colour);
void picture_paste(Picture *picture, const Picture *source, int x, int y);
