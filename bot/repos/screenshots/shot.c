#include "bot/repos/screenshots/shot.h"

#include "base/error.h"
#include "base/json.h"
#include "bot/repos/state.h"
#include "bot/store/files.h"
#include "bot/workspaces/file_reader.h"
#include "screenshots/protocol.h"

enum { SHOT_S = 240, MAX_FAULT = 300 };

json_t *shot_take(Repos *repos, Context *context, json_t *request, GError **error)
{
    Wait wait = wait_within(context->wait, SHOT_S);
    return workspace_call(repos->workspaces, context->workspace, "browser.shoot", request, NULL, NULL, wait, error);
}

json_t *shot_fetch_tiles(Repos *repos, Context *context, const json_t *reply, const char *name, const char *file_stem,
                         GError **error)
{
    int64_t count = json_get_int(reply, "tiles", 0);
    if (count < 1 || count > SHOT_MAX_TILES)
        return or_null(fail(error, ERROR_FAILED, "the browser returned no picture"));
    json_auto_t *files = json_array();
    for (int number = 1; number <= count; number++) {
        g_autofree char *path = g_strdup_printf(SHOT_TILE_PATH, name, number);
        g_autofree char *file_name = count == 1 ? g_strdup_printf("%s.png", file_stem)
                                                : g_strdup_printf("%s-%02d-of-%02d.png", file_stem, number, (int)count);
        g_autoptr(FileReader) png =
            file_reader_open(repos->workspaces, context->workspace, path, SHOT_MAX_TILE_BYTES, context->wait, error);
        json_t *file = png ? file_reader_store(png, repos->store, file_name, NULL, error) : NULL;
        if (!file)
            return NULL;
        json_array_append_new(files, file);
        if (!g_str_equal(json_get_text(file, "type", ""), "image/png"))
            return or_null(fail(error, ERROR_FAILED, "the browser's picture is not a PNG"));
    }
    return json_steal(&files);
}

bool shot_check_steps(const json_t *reply, GError **error)
{
    const json_t *failure = json_object_get(reply, "failed_step");
    return !failure || fail_from_json(error, failure);
}

char *shot_find_fault(const json_t *reply)
{
    const char *broken = json_get_text(reply, "broken", NULL);
    return broken ? text_one_line(broken, MAX_FAULT) : NULL;
}

json_t *shot_fetch_clip(Repos *repos, Context *context, const char *file_stem, GError **error)
{
    g_autofree char *name = g_strconcat(file_stem, ".mp4", NULL);
    g_autoptr(FileReader) clip = file_reader_open(repos->workspaces, context->workspace, SHOT_CLIP_PATH,
                                                  SHOT_MAX_CLIP_BYTES, context->wait, error);
    json_auto_t *file = clip ? file_reader_store(clip, repos->store, name, NULL, error) : NULL;
    if (file && !g_str_equal(json_get_text(file, "type", ""), "video/mp4"))
        return or_null(fail(error, ERROR_FAILED, "the browser's clip is not an MP4"));
    return file ? json_pack("[O]", file) : NULL;
}
