#include "bot/repos/save_script.h"

#include <inttypes.h>

#include "base/fd.h"
#include "base/task.h"
#include "bot/store/checkouts.h"
#include "bot/store/messages.h"
#include "bot/workspaces/guest.h"

enum { PIECE_BYTES = 2 << 20, CLEAN_UP_S = 10 };

/* save.sh leaves the archive in numbered pieces in a spool folder in memory, and waits until each is asked for. */
typedef struct {
    Repos *repos;
    const WorkspaceRef *workspace;
    const char *spool;
    int64_t limit_mb;
    int fd;
    Wait wait;
    GError *error;
} Download;

static GBytes *next_piece(const Download *download, unsigned number, GError **error)
{
    g_autofree char *name = g_strdup_printf("%u", number);
    g_autofree char *path = g_build_filename(download->spool, name, NULL);
    Script script = {"save_piece.sh", .args = (const char *const[]){download->spool, name, NULL}};
    g_autoptr(ScriptResult) ready = script_run(download->repos, download->workspace, &script, download->wait, error);
    return ready ? guest_read_file(download->repos->workspaces, download->workspace, path, PIECE_BYTES, download->wait,
                                   error)
                 : NULL;
}

/* After a failure on this side it takes the remaining pieces all the same, so that the script ends. */
static void take_pieces(void *data)
{
    Download *download = data;
    size_t size = PIECE_BYTES;
    for (unsigned number = 0; size == PIECE_BYTES; number++) {
        g_autoptr(GBytes) piece = next_piece(download, number, download->error ? NULL : &download->error);
        if (!piece)
            return;
        const void *bytes = g_bytes_get_data(piece, &size);
        if (!download->error && (int64_t)number * PIECE_BYTES + (int64_t)size > download->limit_mb << 20)
            fail(&download->error, ERROR_LIMIT_REACHED, "the unpushed work is over %" PRId64 " MiB (max_saved_work_mb)",
                 download->limit_mb);
        if (!download->error)
            fd_write_all(download->fd, bytes, size, &download->error);
    }
}

/* A line "SHA256 NAME" for each file that the store can deliver again. */
static char *list_attachments(Store *store, const WorkspaceRef *workspace, GError **error)
{
    json_auto_t *files = messages_files(store, workspace->thread, error);
    if (!files)
        return NULL;
    GString *lines = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(files); i++) {
        const json_t *file = json_array_get(files, i);
        const char *id = json_get_text(file, "id", NULL), *name = json_get_text(file, "name", NULL);
        if (id && !text_is_empty(name) && !strchr(name, '\n'))
            g_string_append_printf(lines, "%s %s\n", id, name);
    }
    return g_string_free(lines, FALSE);
}

/* With an empty `spool`, it only looks. */
static ScriptResult *run(Repos *repos, const WorkspaceRef *workspace, const char *spool, int64_t limit_mb, Wait wait,
                         GError **error)
{
    g_autoptr(GPtrArray) rows = checkout_rows(repos->store, workspace->id, error);
    g_autofree char *attachments = rows ? list_attachments(repos->store, workspace, error) : NULL;
    if (!attachments)
        return NULL;
    g_autofree char *piece = g_strdup_printf("%d", PIECE_BYTES), *limit = g_strdup_printf("%" PRId64, limit_mb);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, spool, piece, limit, NULL);
    for (guint i = 0; i < rows->len; i++)
        g_strv_builder_add(builder, ((const CheckoutRow *)rows->pdata[i])->folder);
    g_auto(GStrv) args = g_strv_builder_end(builder);
    return script_run(repos, workspace,
                      &(Script){"save.sh", (const char *const *)args, .input = attachments, .memory_only = true}, wait,
                      error);
}

static void remove_spool(const Download *download)
{
    Script script = {"save_piece.sh", .args = (const char *const[]){download->spool, "end", NULL}};
    /* If this fails, the folder goes when the workspace sleeps. */
    g_autoptr(ScriptResult) removed G_GNUC_UNUSED =
        script_run(download->repos, download->workspace, &script, wait_seconds(CLEAN_UP_S, NULL), NULL);
}

static ScriptResult *download_archive(Repos *repos, const WorkspaceRef *workspace, int fd, Wait wait, GError **error)
{
    g_autofree char *id = text_random_hex(8);
    g_autofree char *spool = g_strconcat("/dev/shm/thimble-save-", id, NULL);
    g_autoptr(Cancel) abandon = cancel_new();
    Download download = {repos, workspace,
                         spool, setting_number(repos->config, SETTING_max_saved_work_mb),
                         fd,    .wait = {wait.deadline_us, abandon}};
    Task *task = task_start(take_pieces, &download, error);
    if (!task)
        return NULL;
    g_autoptr(ScriptResult) result = run(repos, workspace, spool, download.limit_mb, wait, error);
    bool was_sent = result && !result->clean;
    if (!was_sent)
        cancel_trigger(abandon, NULL);
    task_join(task);
    remove_spool(&download);
    g_autoptr(GError) cause = download.error;
    return was_sent && cause ? or_null(fail_take(error, &cause)) : g_steal_pointer(&result);
}

ScriptResult *save_script_run(Repos *repos, const WorkspaceRef *workspace, const char *path, Wait wait, GError **error)
{
    if (!path)
        return run(repos, workspace, "", 0, wait, error);
    g_auto(NewFile) file = {0};
    if (!new_file_open(&file, path, 0600, error))
        return NULL;
    g_autoptr(ScriptResult) result = download_archive(repos, workspace, file.fd, wait, error);
    return result && (result->clean || new_file_commit(&file, error)) ? g_steal_pointer(&result) : NULL;
}
