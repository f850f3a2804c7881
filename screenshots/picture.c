#include "screenshots/picture.h"

#include <png.h>
#include <stdio.h>
#include <string.h>

#include "base/png/codec.h"

enum { MAX_SIDE = 16384, MAX_MEGAPIXELS = MAX_SIDE * MAX_SIDE / 1000000 + 1 };

Picture *picture_new(int width, int height, uint32_t colour)
{
    Picture *picture = g_new(Picture, 1);
    *picture = (Picture){width, height, g_malloc_n((size_t)width * (size_t)height, 3)};
    picture_fill(picture, (Box){0, 0, width, height}, colour);
    return picture;
}

void picture_free(Picture *picture)
{
    if (picture)
        g_free(picture->pixels);
    g_free(picture);
}

Picture *picture_decode(GBytes *png, GError **error)
{
    g_autofree RgbImage *rgb = rgb_from_png(png, MAX_SIDE, MAX_MEGAPIXELS, error);
    return rgb ? g_memdup2(&(Picture){(int)rgb->width, (int)rgb->height, rgb->pixels}, sizeof(Picture)) : NULL;
}

GBytes *picture_encode(const Picture *picture, GError **error)
{
    return rgb_to_png(&(RgbImage){(uint32_t)picture->width, (uint32_t)picture->height, .pixels = picture->pixels},
                      error);
}

/* libpng leaves by longjmp, so the caller owns everything that must be freed. */
static bool rows_have_one_colour(png_structp reader, png_infop info, uint8_t *row)
{
    if (setjmp(png_jmpbuf(reader)))
        return false;
    png_set_user_limits(reader, MAX_SIDE, MAX_SIDE);
    png_read_info(reader, info);
    png_set_expand(reader);
    png_set_strip_16(reader);
    png_set_strip_alpha(reader);
    png_set_gray_to_rgb(reader);
    png_read_update_info(reader, info);
    size_t size = png_get_rowbytes(reader, info);
    uint8_t first[3] = {0};
    for (uint32_t y = 0; y < png_get_image_height(reader, info); y++) {
        png_read_row(reader, row, NULL);
        if (y == 0)
            memcpy(first, row, 3);
        if (memcmp(row, first, 3) != 0 || memcmp(row, row + 3, size - 3) != 0)
            return false;
    }
    return true;
}

bool picture_png_is_blank(GBytes *png)
{
    FILE *file = fmemopen((void *)g_bytes_get_data(png, NULL), g_bytes_get_size(png), "r");
    if (!file)
        return false;
    g_autofree uint8_t *row = g_malloc_n(MAX_SIDE, 3);
    png_structp reader = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(reader);
    png_init_io(reader, file);
    bool blank = info && rows_have_one_colour(reader, info, row);
    png_destroy_read_struct(&reader, &info, NULL);
    (void)fclose(file);
    return blank;
}

Box box_overlap(Box first, Box second)
{
    int x = MAX(first.x, second.x);
    int y = MAX(first.y, second.y);
    return (Box){x, y, MIN(first.x + first.width, second.x + second.width) - x,
                 MIN(first.y + first.height, second.y + second.height) - y};
}

static Box clipped(const Picture *picture, Box box)
{
    return box_overlap(box, (Box){0, 0, picture->width, picture->height});
}

void picture_fill(Picture *picture, Box box, uint32_t colour)
{
    const uint8_t pixel[] = {(uint8_t)(colour >> 16), (uint8_t)(colour >> 8), (uint8_t)colour};
    box = clipped(picture, box);
    for (int y = box.y; y < box.y + box.height; y++)
        for (int x = box.x; x < box.x + box.width; x++)
            memcpy(picture_at(picture, x, y), pixel, 3);
}

void picture_paste(Picture *picture, const Picture *source, int x, int y)
{
    Box box = clipped(picture, (Box){x, y, source->width, source->height});
    for (int row = box.y; box.width > 0 && row < box.y + box.height; row++)
        memcpy(picture_at(picture, box.x, row), picture_at(source, box.x - x, row - y), (size_t)box.width * 3);
}
