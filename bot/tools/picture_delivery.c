#include "bot/tools/picture_delivery.h"

#include "base/json.h"
#include "base/text.h"
#include "bot/conversation/imitation.h"
#include "bot/conversation/posts.h"
#include "bot/repos/screenshots/shot.h"

enum { MODEL_TILES = 4, MAX_CAPTION_BYTES = 300 };

bool picture_deliver(ToolCall *call, const json_t *reply, const Delivery *delivery, GError **error)
{
    json_auto_t *files =
        shot_fetch_tiles(call->tools->repos, call->context, reply, delivery->name, delivery->file_stem, error);
    if (!files)
        return false;
    size_t count = json_array_size(files);
    for (size_t i = 0; i < MIN(count, MODEL_TILES); i++)
        json_array_append(call->images, json_array_get(files, i));
    if (count > 1)
        g_string_append_printf(call->output, "It is in %d tiles, from the top down.\n", (int)count);
    if (count > MODEL_TILES && !call->context->direct)
        g_string_append_printf(call->output, "You see the first %d; use `selector` for a part below.\n", MODEL_TILES);
    /* After a step that failed, the picture is for the model to see why, and not what anyone asked for. */
    if (!json_get_bool(call->args, "post", true) || !shot_check_steps(reply, NULL))
        return true;
    if (!call->context->direct)
        g_string_append(call->output, "It is posted in the thread.\n");
    g_autofree char *key = g_strconcat(call->key, POST_PICTURE, NULL);
    g_autofree char *line = text_one_line(json_get_text(call->args, "caption", ""), MAX_CAPTION_BYTES);
    g_autofree char *caption = imitation_label(line);
    return post_add(call->tools->conversations, call->context->thread,
                    &(Post){.key = key, .text = caption, .files = files}, error);
}
