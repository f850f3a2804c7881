#include "bot/tools/picture_delivery.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/secret.h"
#include "base/text.h"
#include "bot/conversation/imitation.h"
#include "bot/conversation/posts.h"
#include "bot/repos/access.h"
#include "bot/repos/checkout_steps.h"
#include "bot/repos/screenshots/shot.h"
#include "bot/tools/blocked.h"

enum { MODEL_TILES = 4, MAX_CAPTION_BYTES = 300, MAX_STUBS = 10, MAX_STUB_BYTES = 100 };

bool picture_post(ToolCall *call, const PictureRow *picture, GError **error)
{
    if (picture->fault)
        return fail(error, ERROR_INVALID,
                    "that picture is not a true result, so it cannot be posted. %s" NEXT_STEP
                    "Fix the cause and take another, or say in words what is wrong.",
                    picture->fault);
    if (picture->withdrawn)
        return fail(error, ERROR_CONFLICT, "that picture has been withdrawn" NEXT_STEP "Take another.");
    if (!call->context->direct)
        g_string_append_printf(call->output, "It is %sposted in the thread.\n", picture->posted ? "already " : "");
    g_autofree char *line = text_one_line(json_get_text(call->args, "caption", ""), MAX_CAPTION_BYTES);
    g_autofree char *caption = imitation_label(line);
    g_autofree char *text = g_strconcat(caption, *caption && *picture->remark ? "\n" : "", picture->remark, NULL);
    return post_add(call->tools->conversations, call->context->thread,
                    &(Post){.key = picture->key, .text = text, .files = picture->files}, error);
}

static char *write_remark(const json_t *reply, const Delivery *delivery)
{
    g_autoptr(GString) remark = g_string_new(NULL);
    const json_t *stubs = json_object_get(reply, "stubbed");
    for (size_t i = 0; i < MIN(json_array_size(stubs), MAX_STUBS); i++) {
        g_autofree char *route = post_format_code(json_string_value(json_array_get(stubs, i)) ?: "", MAX_STUB_BYTES);
        g_string_append_printf(remark, "%s%s", i ? ", " : "Stubbed with a file: ", route);
    }
    if (remark->len > 0)
        g_string_append(remark, json_array_size(stubs) > MAX_STUBS ? " and more. " : ". ");
    if (json_get_bool(reply, "lacks_outside", false))
        g_string_append(remark, "What the page asked of outside hosts did not all arrive. ");
    g_string_append(remark, delivery->remark ?: "");
    return secret_mask(g_strchomp(remark->str));
}

/* A pull request shows only its own repository's pictures, and only those of people who may write to the forge. */
static char *repo_to_show_it(ToolCall *call)
{
    Repos *repos = call->tools->repos;
    g_autofree char *typed = access_check_push(repos, call->context->thread, NULL)
                                 ? checkout_choose_repo(repos, call->context, call_repo(call), NULL)
                                 : NULL;
    g_autoptr(Grant) grant =
        typed ? source_find_grant(repos, context_grantee(call->context), typed, false, NULL) : NULL;
    return grant ? g_strdup(grant->name) : NULL;
}

static char *find_fault(const json_t *reply, const Delivery *delivery)
{
    if (!shot_check_steps(reply, NULL))
        return g_strdup("A step failed.");
    g_autofree char *fault = delivery->fault ? g_strdup(delivery->fault) : shot_find_fault(reply);
    return fault ? secret_mask(fault) : NULL;
}

static PictureRow *keep(ToolCall *call, const json_t *reply, const Delivery *delivery, json_t *files, GError **error)
{
    g_autofree char *key = g_strconcat(call->key, "-", delivery->name, POST_PICTURE, NULL);
    g_autofree char *remark = write_remark(reply, delivery), *fault = find_fault(reply, delivery);
    g_autofree char *repo = repo_to_show_it(call);
    PictureRow row = {.key = key, .files = files, .remark = remark, .fault = fault, .repo = repo};
    return picture_row_add(call->tools->store, call->context->thread->id, &row, error);
}

static void show_model(ToolCall *call, const json_t *tiles)
{
    size_t count = json_array_size(tiles);
    for (size_t i = 0; i < MIN(count, MODEL_TILES); i++)
        json_array_append(call->images, json_array_get(tiles, i));
    if (count > 1)
        g_string_append_printf(call->output, "It is in %d tiles, from the top down.\n", (int)count);
    if (count > MODEL_TILES && !call->context->direct)
        g_string_append_printf(call->output, "You see the first %d; use `selector` for a part below.\n", MODEL_TILES);
}

bool picture_deliver(ToolCall *call, const json_t *reply, const Delivery *delivery, GError **error)
{
    Repos *repos = call->tools->repos;
    blocked_note_page(call, reply);
    json_auto_t *tiles = shot_fetch_tiles(repos, call->context, reply, delivery->name, delivery->file_stem, error);
    json_auto_t *files = tiles && json_object_get(reply, "clip")
                             ? shot_fetch_clip(repos, call->context, delivery->file_stem, error)
                             : json_incref(tiles);
    g_autoptr(PictureRow) picture = files ? keep(call, reply, delivery, files, error) : NULL;
    if (!picture)
        return false;
    show_model(call, tiles);
    if (!call->context->direct)
        g_string_append_printf(call->output, "Its id is `" PICTURE_ID_PREFIX "%" PRId64 "`.\n", picture->number);
    if (picture->fault) {
        g_string_append(call->output, "It is not posted, since it does not show a working page.\n");
        return true;
    }
    return delivery->hold_back || !json_get_bool(call->args, "post", true) || picture_post(call, picture, error);
}
