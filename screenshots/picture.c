#include "screenshots/picture.h"

#include <png.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"

enum { MAX_SIDE = 16384 };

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
    png_image image = {.version = PNG_IMAGE_VERSION};
    if (!png_image_begin_read_from_memory(&image, g_bytes_get_data(png, NULL), g_bytes_get_size(png)))
        return or_null(fail(error, ERROR_INVALID, "reading a picture: %s", image.message));
    if (image.width > MAX_SIDE || image.height > MAX_SIDE) {
        png_image_free(&image);
        return or_null(fail(error, ERROR_TOO_LARGE, "a picture is over %d pixels on one side", MAX_SIDE));
    }
    image.format = PNG_FORMAT_RGB;
    g_autoptr(Picture) picture = picture_new((int)image.width, (int)image.height, 0xffffff);
    if (!png_image_finish_read(&image, NULL, picture->pixels, 0, NULL))
        return or_null(fail(error, ERROR_INVALID, "reading a picture: %s", image.message));
    return g_steal_pointer(&picture);
}

GBytes *picture_encode(const Picture *picture, GError **error)
{
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (uint32_t)picture->width,
                       .height = (uint32_t)picture->height,
                       .format = PNG_FORMAT_RGB,
                       .flags = PNG_IMAGE_FLAG_FAST};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    g_autofree void *data = g_malloc(size);
    if (!png_image_write_to_memory(&image, data, &size, 0, picture->pixels, 0, NULL))
        return or_null(fail(error, ERROR_FAILED, "writing a picture: %s", image.message));
    return g_bytes_new(data, size);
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

static Box clipped(const Picture *picture, Box box)
{
    int x = MAX(box.x, 0);
    int y = MAX(box.y, 0);
    return (Box){x, y, MIN(box.x + box.width, picture->width) - x, MIN(box.y + box.height, picture->height) - y};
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
