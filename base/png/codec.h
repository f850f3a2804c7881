/* PNG to and from RGB: three bytes a pixel, row after row. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t width, height;
    uint8_t *pixels;
    bool is_flawed; /* it came from a PNG that stricter readers may refuse, as for a bad checksum */
} RgbImage;

/* What is transparent becomes white. A picture over either limit fails with ERROR_TOO_LARGE before it takes any memory,
 * and a damaged one with ERROR_INVALID. g_free the result and its pixels. */
RgbImage *rgb_from_png(GBytes *png, uint32_t max_side, uint32_t max_megapixels, GError **error);

GBytes *rgb_to_png(const RgbImage *rgb, GError **error);
