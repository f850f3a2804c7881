/* Pixels, and the formats that they come in. Only thimble-picture links this: the bytes are anyone's. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/png/codec.h"

enum { RASTER_CHANNELS = 3, RASTER_MAX_MEGAPIXELS = 128 };

typedef RgbImage Raster;

/* Fails with ERROR_TOO_LARGE past RASTER_MAX_MEGAPIXELS. */
Raster *raster_new(uint32_t width, uint32_t height, GError **error);
void raster_free(Raster *raster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Raster, raster_free)

/* The rows from `top` up to `bottom`, averaged down to a size that is no larger. */
Raster *raster_shrink(const Raster *from, uint32_t top, uint32_t bottom, uint32_t width, uint32_t height,
                      GError **error);

/* Upright, given an Exif orientation from 1 to 8. */
Raster *raster_turn(const Raster *from, int orientation, GError **error);

Raster *raster_from_jpeg(GBytes *bytes, int *orientation, GError **error);
GBytes *raster_to_jpeg(const Raster *raster, int quality, GError **error);

/* The size that a GIF's or a WebP's header gives; false for anything else. */
bool raster_size_from_header(GBytes *bytes, uint32_t *width, uint32_t *height);
