#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jpeglib.h>

#include "base/error.h"
#include "bot/agent/model/picture/raster.h"

enum { MAX_SCANS = 100, MAX_CODEC_BYTES = 512 << 20, EXIF_MARKER = JPEG_APP0 + 1, ORIENTATION_TAG = 0x0112 };

/* libjpeg reports a fault by never returning, so all that must be freed afterwards lives here. */
typedef struct {
    struct jpeg_error_mgr faults;
    jmp_buf escape;
    char message[JMSG_LENGTH_MAX];
    struct jpeg_decompress_struct reader;
    struct jpeg_compress_struct writer;
    Raster *raster;
    unsigned char *written;
    unsigned long written_size;
} Codec;

static void on_fault(j_common_ptr info)
{
    Codec *codec = (Codec *)info->err;
    codec->faults.format_message(info, codec->message);
    longjmp(codec->escape, 1);
}

/* A small file of thousands of scans would take minutes. */
static void on_progress(j_common_ptr info)
{
    Codec *codec = (Codec *)info->err;
    if (codec->reader.input_scan_number <= MAX_SCANS)
        return;
    g_strlcpy(codec->message, "too many scans", sizeof codec->message);
    longjmp(codec->escape, 1);
}

static Codec *codec_new(void)
{
    Codec *codec = g_new0(Codec, 1);
    codec->reader.err = codec->writer.err = jpeg_std_error(&codec->faults);
    codec->faults.error_exit = on_fault;
    return codec;
}

static void codec_free(Codec *codec)
{
    jpeg_destroy_decompress(&codec->reader);
    jpeg_destroy_compress(&codec->writer);
    raster_free(codec->raster);
    free(codec->written);
    g_free(codec);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Codec, codec_free)

/* A number of an Exif block, or 0 past its end. */
static uint32_t exif_number(const uint8_t *tiff, size_t size, size_t at, size_t length)
{
    uint32_t value = 0;
    for (size_t i = 0; at + length <= size && i < length; i++)
        value = value << 8 | tiff[at + (tiff[0] == 'M' ? i : length - 1 - i)];
    return value;
}

/* Phones store a photograph on its side and say so here. */
static int orientation_of(const struct jpeg_decompress_struct *reader)
{
    static const char name[] = "Exif\0";
    const struct jpeg_marker_struct *marker = reader->marker_list;
    if (!marker || marker->data_length < sizeof name || memcmp(marker->data, name, sizeof name) != 0)
        return 1;
    const uint8_t *tiff = marker->data + sizeof name;
    size_t size = marker->data_length - sizeof name;
    size_t directory = exif_number(tiff, size, 4, 4);
    for (size_t i = 0; i < exif_number(tiff, size, directory, 2); i++) {
        size_t entry = directory + 2 + 12 * i;
        uint32_t value = exif_number(tiff, size, entry + 8, 2);
        if (exif_number(tiff, size, entry, 2) == ORIENTATION_TAG && value >= 1 && value <= 8)
            return (int)value;
    }
    return 1;
}

static bool decode(Codec *codec, GBytes *bytes, int *orientation, GError **error)
{
    struct jpeg_decompress_struct *reader = &codec->reader;
    static struct jpeg_progress_mgr progress = {.progress_monitor = on_progress};
    if (setjmp(codec->escape))
        return fail(error, ERROR_INVALID, "it is a JPEG that cannot be read (%s)", codec->message);
    jpeg_create_decompress(reader);
    reader->progress = &progress;
    reader->mem->max_memory_to_use = MAX_CODEC_BYTES;
    jpeg_mem_src(reader, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    jpeg_save_markers(reader, EXIF_MARKER, G_MAXUINT16);
    jpeg_read_header(reader, TRUE);
    *orientation = orientation_of(reader);
    codec->raster = raster_new(reader->image_width, reader->image_height, error);
    if (!codec->raster)
        return false;
    reader->out_color_space = JCS_RGB;
    jpeg_start_decompress(reader);
    while (reader->output_scanline < reader->output_height) {
        JSAMPROW row = codec->raster->pixels + (size_t)reader->output_scanline * reader->output_width * RASTER_CHANNELS;
        jpeg_read_scanlines(reader, &row, 1);
    }
    return true;
}

Raster *raster_from_jpeg(GBytes *bytes, int *orientation, GError **error)
{
    g_autoptr(Codec) codec = codec_new();
    return decode(codec, bytes, orientation, error) ? g_steal_pointer(&codec->raster) : NULL;
}

static bool encode(Codec *codec, const Raster *raster, int quality, GError **error)
{
    struct jpeg_compress_struct *writer = &codec->writer;
    if (setjmp(codec->escape))
        return fail(error, ERROR_FAILED, "writing a JPEG: %s", codec->message);
    jpeg_create_compress(writer);
    jpeg_mem_dest(writer, &codec->written, &codec->written_size);
    writer->image_width = raster->width;
    writer->image_height = raster->height;
    writer->input_components = RASTER_CHANNELS;
    writer->in_color_space = JCS_RGB;
    jpeg_set_defaults(writer);
    jpeg_set_quality(writer, quality, TRUE);
    jpeg_start_compress(writer, TRUE);
    while (writer->next_scanline < writer->image_height) {
        JSAMPROW row = raster->pixels + (size_t)writer->next_scanline * raster->width * RASTER_CHANNELS;
        jpeg_write_scanlines(writer, &row, 1);
    }
    jpeg_finish_compress(writer);
    return true;
}

GBytes *raster_to_jpeg(const Raster *raster, int quality, GError **error)
{
    g_autoptr(Codec) codec = codec_new();
    return encode(codec, raster, quality, error) ? g_bytes_new(codec->written, codec->written_size) : NULL;
}
