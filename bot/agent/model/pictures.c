#include "bot/agent/model/pictures.h"

#include "base/channel.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/frame.h"
#include "base/json.h"
#include "base/process.h"
#include "base/semaphore.h"
#include "bot/agent/model/picture/limits.h"
#include "bot/store/files.h"
#include "bot/store/store.h"
#include "bot/store/transcript.h"

enum { HELPER_DEADLINE_S = 120, HELPER_EXIT_S = 5, MAX_HELPERS = 2 };

/* A decoded picture can take hundreds of megabytes, so few helpers run at once. */
static Semaphore helpers = SEMAPHORE_INITIALIZER(MAX_HELPERS);

bool picture_is_supported(const json_t *file)
{
    static const char *const types[] = {"image/png", "image/jpeg", "image/gif", "image/webp", NULL};
    return g_strv_contains(types, json_get_text(file, "type", ""));
}

static json_t *receive_tile(Store *store, int socket_fd, const char *name, Wait wait, GError **error)
{
    g_autoptr(GBytes) bytes = NULL;
    json_auto_t *header = frame_receive(socket_fd, PICTURE_MAX_BYTES, &bytes, wait, error);
    return header ? files_add(store, name, bytes, error) : NULL;
}

/* {"images": [file], "width", "height", "shown_height"} */
static json_t *converse(Store *store, int socket_fd, const json_t *file, Wait wait, GError **error)
{
    g_autoptr(GBytes) original = files_read(store, json_get_text(file, "id", ""), error);
    json_auto_t *request = json_object();
    if (!original || !frame_send(socket_fd, request, original, wait, error))
        return NULL;
    g_autoptr(GBytes) nothing = NULL;
    json_auto_t *plan = frame_receive(socket_fd, 0, &nothing, wait, error);
    if (!plan)
        return NULL;
    if (json_object_get(plan, "error"))
        return or_null(fail_from_json(error, json_object_get(plan, "error")));
    int64_t tiles = MIN(json_get_int(plan, "tiles", 0), PICTURE_MAX_TILES);
    json_auto_t *images = tiles > 0 ? json_array() : json_pack("[o]", json_deep_copy(file));
    for (int64_t i = 0; i < tiles; i++)
        if (json_array_append_new(images, receive_tile(store, socket_fd, "copy", wait, error)) != 0)
            return NULL;
    return json_pack("{s:O, s:I, s:I, s:I}", "images", images, "width", (json_int_t)json_get_int(plan, "width", 0),
                     "height", (json_int_t)json_get_int(plan, "height", 0), "shown_height",
                     (json_int_t)json_get_int(plan, "shown_height", 0));
}

static json_t *run_helper(Store *store, const json_t *file, Wait wait, GError **error)
{
    auto_fd int ours = -1, theirs = -1;
    if (!socket_pair_open(&ours, &theirs, error))
        return NULL;
    g_autofree char *path = process_helper_path("thimble-picture");
    ProcessSpec spec = {.argv = (const char *[]){path, NULL}, .fds = (int[]){theirs, -1, -1}, .fd_count = 3};
    pid_t pid = process_spawn(&spec, error);
    if (pid < 0)
        return NULL;
    fd_close(&theirs);
    json_t *copies = converse(store, ours, file, wait, error);
    fd_close(&ours);
    process_wait(pid, NULL, wait_within(wait, HELPER_EXIT_S), NULL);
    return copies;
}

static json_t *copies_of(Store *store, const json_t *file, Wait wait, GError **error)
{
    const char *id = json_get_text(file, "id", "");
    json_t *stored = NULL;
    if (!picture_copies_find(store, id, &stored, error) || stored)
        return stored;
    if (!semaphore_acquire(&helpers, wait, error))
        return NULL;
    json_auto_t *copies = run_helper(store, file, wait_within(wait, HELPER_DEADLINE_S), error);
    semaphore_release(&helpers);
    return copies && picture_copies_set(store, id, copies, error) ? json_steal(&copies) : NULL;
}

char *picture_add(Store *store, const json_t *file, json_t *images, Wait wait)
{
    const char *name = json_get_text(file, "name", "The picture");
    g_autoptr(GError) error = NULL;
    json_auto_t *copies = copies_of(store, file, wait, &error);
    if (!copies)
        return g_strdup_printf("%s cannot be shown to you: %s.", name, error ? error->message : "its copy is damaged");
    json_array_extend(images, json_object_get(copies, "images"));
    size_t tiles = json_array_size(json_object_get(copies, "images"));
    int64_t height = json_get_int(copies, "height", 0);
    int64_t shown_height = json_get_int(copies, "shown_height", 0);
    if (tiles == 1)
        return NULL;
    GString *remark = g_string_new(NULL);
    g_string_printf(remark,
                    "%s is %" G_GINT64_FORMAT "x%" G_GINT64_FORMAT " px and comes as %zu tiles, from the top down.",
                    name, json_get_int(copies, "width", 0), height, tiles);
    if (shown_height < height)
        g_string_append_printf(remark, " They show only its first %" G_GINT64_FORMAT " px.", shown_height);
    return g_string_free(remark, FALSE);
}
