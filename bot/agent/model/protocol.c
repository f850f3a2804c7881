#include "bot/agent/model/protocol.h"

#include <pthread.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "bot/store/files.h"

json_t *protocol_native(const Model *model, const json_t *item, const json_t *part)
{
    return g_str_equal(json_get_text(item, "model", ""), model->name) ? json_object_get(part, "native") : NULL;
}

const char *protocol_text(const json_t *item)
{
    const char *text = json_get_text(item, "text", "");
    return is_blank(text) ? "(no output)" : text;
}

/* jansson would check and escape a picture's base64 byte by byte, in every request. So its place holds this mark,
 * which no text can guess, and its file's id, until the JSON has been written. */
static char *mark_of_pictures;

static void choose_mark(void)
{
    mark_of_pictures = text_random_hex(16);
}

static const char *picture_mark(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_mark);
    return mark_of_pictures;
}

char *protocol_write_body(const Model *model, const ModelRequest *request)
{
    json_auto_t *written = model->protocol->write_request(model, request);
    g_autofree char *text = json_format(written);
    GString *body = g_string_new(NULL);
    const char *rest = text;
    for (const char *mark; (mark = strstr(rest, picture_mark()));) {
        g_string_append_len(body, rest, mark - rest);
        mark += strlen(picture_mark());
        g_autofree char *id = g_strndup(mark, strcspn(mark, "\""));
        g_autoptr(GBytes) bytes = files_read(model->store, id, NULL);
        g_autofree char *base64 =
            bytes ? g_base64_encode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : NULL;
        g_string_append(body, base64 ?: "");
        rest = mark + strlen(id);
    }
    return g_string_free(g_string_append(body, rest), FALSE);
}

size_t protocol_add_images(const Model *model, const json_t *item, const BlockWriter *writer, json_t *blocks)
{
    size_t index = 0;
    size_t shown = 0;
    json_t *file = NULL;
    json_array_foreach (json_object_get(item, "images"), index, file) {
        g_autoptr(GBytes) bytes =
            model->sees_images ? files_read(model->store, json_get_text(file, "id", ""), NULL) : NULL;
        if (!bytes) {
            json_array_append_new(blocks, writer->text("[A picture belongs here, but you cannot be shown it.]"));
            continue;
        }
        g_autofree char *place = g_strconcat(picture_mark(), json_get_text(file, "id", ""), NULL);
        json_array_append_new(blocks, writer->image(json_get_text(file, "type", "image/png"), place));
        shown++;
    }
    return shown;
}

size_t protocol_add_content(const Model *model, const json_t *item, const BlockWriter *writer, json_t *blocks)
{
    json_array_append_new(blocks, writer->text(protocol_text(item)));
    return protocol_add_images(model, item, writer, blocks);
}

json_t *protocol_arguments(const json_t *part)
{
    g_autofree char *text = json_format(json_object_get(part, "args"));
    return json_string(text);
}

void protocol_mark_cached(json_t *block, const char *ttl)
{
    json_object_set_new(block, "cache_control", json_pack("{s:s, s:s*}", "type", "ephemeral", "ttl", ttl));
}
