#include "base/png/codec.h"

#include <png.h>

#include "base/error.h"

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(png_image, png_image_free)

RgbImage *rgb_from_png(GBytes *png, uint32_t max_side, uint32_t max_megapixels, GError **error)
{
    g_auto(png_image) image = {.version = PNG_IMAGE_VERSION};
    if (!png_image_begin_read_from_memory(&image, g_bytes_get_data(png, NULL), g_bytes_get_size(png)))
        return or_null(fail(error, ERROR_INVALID, "it is a damaged PNG (%s)", image.message));
    if (MAX(image.width, image.height) > max_side)
        return or_null(fail(error, ERROR_TOO_LARGE, "a picture is over %u pixels on one side", max_side));
    uint64_t count = (uint64_t)image.width * image.height;
    g_autofree uint8_t *pixels = count <= max_megapixels * UINT64_C(1000000) ? g_try_malloc_n(count, 3) : NULL;
    if (!pixels)
        return or_null(fail(error, ERROR_TOO_LARGE, "it is %ux%u px, and at most %u million pixels can be scaled",
                            image.width, image.height, max_megapixels));
    image.format = PNG_FORMAT_RGB;
    image.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
    if (!png_image_finish_read(&image, &(png_color){255, 255, 255}, pixels, 0, NULL))
        return or_null(fail(error, ERROR_INVALID, "it is a damaged PNG (%s)", image.message));
    return g_memdup2(&(RgbImage){image.width, image.height, g_steal_pointer(&pixels), image.warning_or_error != 0},
                     sizeof(RgbImage));
}

GBytes *rgb_to_png(const RgbImage *rgb, GError **error)
{
    g_auto(png_image) image = {.version = PNG_IMAGE_VERSION,
                               .width = rgb->width,
                               .height = rgb->height,
                               .format = PNG_FORMAT_RGB,
                               .flags = PNG_IMAGE_FLAG_FAST};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    g_autofree void *buffer = g_malloc(size);
    if (!png_image_write_to_memory(&image, buffer, &size, 0, rgb->pixels, 0, NULL))
        return or_null(fail(error, ERROR_FAILED, "writing a PNG: %s", image.message));
    return g_bytes_new(buffer, size);
}
