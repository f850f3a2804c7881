#include "bot/agent/model/picture/raster.h"

#include <string.h>

#include "base/error.h"

enum { HEADER_BYTES = 30 };

Raster *raster_new(uint32_t width, uint32_t height, GError **error)
{
    uint64_t count = (uint64_t)width * height;
    uint8_t *pixels = count <= RASTER_MAX_MEGAPIXELS * UINT64_C(1000000) ? g_try_malloc(count * RASTER_CHANNELS) : NULL;
    if (!pixels)
        return or_null(fail(error, ERROR_TOO_LARGE, "it is %ux%u px, and at most %d million pixels can be scaled",
                            width, height, RASTER_MAX_MEGAPIXELS));
    return g_memdup2(&(Raster){width, height, .pixels = pixels}, sizeof(Raster));
}

void raster_free(Raster *raster)
{
    if (raster)
        g_free(raster->pixels);
    g_free(raster);
}

static uint8_t *pixel_at(const Raster *raster, uint64_t x, uint64_t y)
{
    return raster->pixels + (y * raster->width + x) * RASTER_CHANNELS;
}

/* A span of source pixels whose ends may fall inside one. */
typedef struct {
    double start, end;
} Span;

static double overlap(Span span, uint32_t position)
{
    return MIN(span.end, position + 1.0) - MAX(span.start, position);
}

/* Weighs each pixel by how much of it is covered, which keeps thin strokes of text even. */
static void average(const Raster *from, Span across, Span down, uint8_t *to)
{
    double sums[RASTER_CHANNELS] = {0};
    double total = 0;
    for (uint32_t y = (uint32_t)down.start; y < down.end && y < from->height; y++) {
        for (uint32_t x = (uint32_t)across.start; x < across.end && x < from->width; x++) {
            double weight = overlap(across, x) * overlap(down, y);
            for (int channel = 0; channel < RASTER_CHANNELS; channel++)
                sums[channel] += weight * pixel_at(from, x, y)[channel];
            total += weight;
        }
    }
    for (int channel = 0; channel < RASTER_CHANNELS; channel++)
        to[channel] = (uint8_t)(total > 0 ? MIN(255, sums[channel] / total + 0.5) : 0);
}

Raster *raster_shrink(const Raster *from, uint32_t top, uint32_t bottom, uint32_t width, uint32_t height,
                      GError **error)
{
    Raster *to = raster_new(width, height, error);
    double step_x = (double)from->width / width;
    double step_y = (double)(bottom - top) / height;
    for (uint32_t y = 0; to && y < height; y++)
        for (uint32_t x = 0; x < width; x++)
            average(from, (Span){x * step_x, (x + 1) * step_x}, (Span){top + y * step_y, top + (y + 1) * step_y},
                    pixel_at(to, x, y));
    return to;
}

Raster *raster_turn(const Raster *from, int orientation, GError **error)
{
    bool transposed = orientation >= 5;
    bool flip_x = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
    bool flip_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    Raster *to = raster_new(transposed ? from->height : from->width, transposed ? from->width : from->height, error);
    for (uint32_t y = 0; to && y < from->height; y++) {
        for (uint32_t x = 0; x < from->width; x++) {
            const uint8_t *pixel = pixel_at(from, flip_x ? from->width - 1 - x : x, flip_y ? from->height - 1 - y : y);
            memcpy(transposed ? pixel_at(to, y, x) : pixel_at(to, x, y), pixel, RASTER_CHANNELS);
        }
    }
    return to;
}

/* `count` bits from bit `first` of a little-endian number. */
static uint32_t bits_at(const uint8_t *data, int first, int count)
{
    uint32_t value = 0;
    for (int i = 0; i < count; i++)
        value |= (uint32_t)(data[(first + i) / 8] >> ((first + i) % 8) & 1) << i;
    return value;
}

bool raster_size_from_header(GBytes *bytes, uint32_t *width, uint32_t *height)
{
    static const struct {
        const char *magic;
        int magic_at, size_at, stride_bits, bits, bias;
    } formats[] = {
        {"GIF8", 0, 6, 16, 16, 0},
        {"WEBPVP8 ", 8, 26, 16, 14, 0},
        {"WEBPVP8L", 8, 21, 14, 14, 1},
        {"WEBPVP8X", 8, 24, 24, 24, 1},
    };
    size_t size = 0;
    const uint8_t *data = g_bytes_get_data(bytes, &size);
    for (size_t i = 0; size >= HEADER_BYTES && i < G_N_ELEMENTS(formats); i++) {
        if (memcmp(data + formats[i].magic_at, formats[i].magic, strlen(formats[i].magic)) != 0)
            continue;
        *width = bits_at(data + formats[i].size_at, 0, formats[i].bits) + formats[i].bias;
        *height = bits_at(data + formats[i].size_at, formats[i].stride_bits, formats[i].bits) + formats[i].bias;
        return true;
    }
    return false;
}
