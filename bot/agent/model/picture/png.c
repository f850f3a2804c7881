#include <png.h>

#include "base/error.h"
#include "bot/agent/model/picture/raster.h"

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(png_image, png_image_free)

Raster *raster_from_png(GBytes *bytes, GError **error)
{
    g_auto(png_image) image = {.version = PNG_IMAGE_VERSION};
    if (!png_image_begin_read_from_memory(&image, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)))
        return or_null(fail(error, ERROR_INVALID, "it is a damaged PNG (%s)", image.message));
    g_autoptr(Raster) raster = raster_new(image.width, image.height, error);
    if (!raster)
        return NULL;
    image.format = PNG_FORMAT_RGB;
    image.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
    if (!png_image_finish_read(&image, &(png_color){255, 255, 255}, raster->pixels, 0, NULL))
        return or_null(fail(error, ERROR_INVALID, "it is a damaged PNG (%s)", image.message));
    return g_steal_pointer(&raster);
}

GBytes *raster_to_png(const Raster *raster, GError **error)
{
    g_auto(png_image) image = {.version = PNG_IMAGE_VERSION,
                               .width = raster->width,
                               .height = raster->height,
                               .format = PNG_FORMAT_RGB,
                               .flags = PNG_IMAGE_FLAG_FAST};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    g_autofree void *buffer = g_malloc(size);
    if (!png_image_write_to_memory(&image, buffer, &size, 0, raster->pixels, 0, NULL))
        return or_null(fail(error, ERROR_FAILED, "writing a PNG: %s", image.message));
    return g_bytes_new(buffer, size);
}
