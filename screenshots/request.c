#include "screenshots/request.h"

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "screenshots/protocol.h"
#include "screenshots/steps.h"

enum { MAX_SCRIPT_BYTES = 20000 };

static bool parse_look(Request *request, const char *name, GError **error)
{
    static const char *const names[] = {[LOOK_PICTURE] = "picture", [LOOK_TEXT] = "text", [LOOK_NONE] = "none"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_str_equal(names[i], name)) {
            request->look = (Look)i;
            return true;
        }
    return fail(error, ERROR_INVALID, "look must be picture, text or none");
}

static bool parse_recording(Request *request, GError **error)
{
    if (request->steps->len == 0)
        return fail(error, ERROR_INVALID, "a recording needs steps" NEXT_STEP "Give at least one, if only a wait.");
    if (steps_pause_s(request->steps) > SHOT_MAX_CLIP_S)
        return fail(error, ERROR_TOO_LARGE,
                    "the steps wait longer than the %d s that a recording may last" NEXT_STEP
                    "Shorten them, or make several recordings with `continue`.",
                    SHOT_MAX_CLIP_S);
    /* The model cannot watch it, and sees the screen as it ends. */
    request->look = LOOK_PICTURE;
    request->capture = (Capture){.name = request->capture.name, .max_tiles = 1};
    return clip_check_encoder(error);
}

static const char *text_if_any(const json_t *given, const char *key)
{
    const char *text = json_get_text(given, key, NULL);
    return text_is_empty(text) ? NULL : text;
}

bool request_parse(Request *request, json_t *given, GError **error)
{
    int64_t max_tiles = json_get_int(given, "max_tiles", SHOT_MAX_TILES);
    const char *directory = json_get_text(given, "directory", "/");
    const json_t *sign_in = json_object_get(given, "sign_in");
    const json_t *stubs = json_object_get(given, "stubs");
    *request = (Request){
        .sign_in_url = text_if_any(sign_in, "url"),
        .script = text_if_any(given, "script"),
        .signed_out = json_get_bool(given, "signed_out", false),
        .commands = json_get_int(given, "commands", 0),
        .record = json_get_bool(given, "record", false),
        .capture = {.name = json_get_text(given, "name", "shot"),
                    .selector = text_if_any(given, "selector"),
                    .full_page = json_get_bool(given, "full_page", true),
                    .max_tiles = (int)CLAMP(max_tiles, 1, SHOT_MAX_TILES)},
    };
    if (!json_get_bool(given, "continue", false) && !(request->url = json_require_text(given, "url", error)))
        return false;
    if (request->script && strlen(request->script) > MAX_SCRIPT_BYTES)
        return fail(error, ERROR_TOO_LARGE, "the script is over %d bytes", MAX_SCRIPT_BYTES);
    if (!(request->sign_in_steps = steps_parse(json_object_get(sign_in, "steps"), directory, error)))
        return fail_prefix(error, "the recipe's sign_in");
    return (request->steps = steps_parse(json_object_get(given, "steps"), directory, error)) &&
           (!stubs || (request->stubs = stubs_load(stubs, directory, error))) &&
           parse_look(request, json_get_text(given, "look", "picture"), error) &&
           (!request->record || parse_recording(request, error));
}

void request_clear(Request *request)
{
    g_clear_pointer(&request->sign_in_steps, g_array_unref);
    g_clear_pointer(&request->steps, g_array_unref);
    g_clear_pointer(&request->stubs, stubs_free);
}
