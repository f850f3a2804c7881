/* An attached picture: the GIF and WebP headers and the Exif block that we read ourselves, and the turning and
 * scaling of whatever libpng and libjpeg decode. */
#include "bot/agent/model/picture/raster.h"
#include "tests/fuzz/fuzz.h"

enum { MAX_PIXELS = 1 << 12 };

/* A header may claim a size that is allowed, and takes seconds to decode. Such an allocation fails instead. */
void *g_try_malloc(gsize size)
{
    return size > (gsize)MAX_PIXELS * RASTER_CHANNELS ? NULL : g_malloc0(size);
}

static void assert_turns_back(const Raster *raster, int orientation)
{
    int opposite = orientation == 6 ? 8 : orientation == 8 ? 6 : orientation;
    g_autoptr(Raster) upright = raster_turn(raster, orientation, NULL);
    g_autoptr(Raster) back = raster_turn(upright, opposite, NULL);
    g_assert_true(back->width == raster->width && back->height == raster->height);
    g_assert_true(memcmp(back->pixels, raster->pixels, (size_t)raster->width * raster->height * RASTER_CHANNELS) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
    uint32_t width = 0;
    uint32_t height = 0;
    if (raster_size_from_header(bytes, &width, &height))
        g_assert_true(width <= 1 << 24 && height <= 1 << 24);

    g_autoptr(GError) error = NULL;
    int orientation = 1;
    g_autoptr(Raster) raster = size && data[0] == 0xFF ? raster_from_jpeg(bytes, &orientation, &error)
                                                       : rgb_from_png(bytes, UINT32_MAX, RASTER_MAX_MEGAPIXELS, &error);
    assert_explained(raster, error);
    if (!raster)
        return 0;
    g_assert_true(orientation >= 1 && orientation <= 8 && raster->width > 0 && raster->height > 0);
    assert_turns_back(raster, orientation);
    uint32_t top = (uint32_t)fuzz_choose(data, size, 0, raster->height - 1);
    width = (uint32_t)fuzz_choose(data, size, 1, raster->width);
    height = (uint32_t)fuzz_choose(data, size / 2, 1, raster->height - top);
    g_autoptr(Raster) tile = raster_shrink(raster, top, raster->height, width, height, NULL);
    g_assert_true(tile->width == width && tile->height == height);
    return 0;
}
