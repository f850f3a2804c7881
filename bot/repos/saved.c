#include "bot/repos/saved.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/log.h"
#include "bot/repos/script.h"
#include "bot/store/history.h"
#include "bot/workspaces/guest.h"

#define ARCHIVE HOME_STATE "/saved.tar"

static char *archive_path(Bot *bot, const Thread *thread)
{
    return g_strdup_printf("%s/%s.tar", bot->repos->saved_folder, thread->workspace);
}

bool saved_exists(Bot *bot, const Thread *thread)
{
    g_autofree char *path = archive_path(bot, thread);
    return access(path, F_OK) == 0;
}

int64_t saved_at_ms(Bot *bot, const Thread *thread)
{
    g_autofree char *path = archive_path(bot, thread);
    struct stat status;
    return stat(path, &status) == 0 ? (int64_t)status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1000000 : 0;
}

bool saved_disk_is_dirty(Bot *bot, const Thread *thread)
{
    json_auto_t *row = store_row(bot->store, NULL, "SELECT 1 FROM dirty_disks WHERE thread = ?", sql_int(thread->id));
    return !json_is_null(row);
}

bool saved_mark_dirty(Bot *bot, const Thread *thread, GError **error)
{
    return store_exec(bot->store, error, "INSERT OR IGNORE INTO dirty_disks VALUES (?)", sql_int(thread->id));
}

/* `mode` is "look" or "pack". The fact "clean" says that there is nothing to save. */
static json_t *survey(Bot *bot, const Thread *thread, const char *mode, Wait wait, GError **error)
{
    json_auto_t *rows =
        store_rows(bot->store, error, "SELECT folder FROM checkouts WHERE thread = ?", sql_int(thread->id));
    if (!rows)
        return NULL;
    g_autoptr(GPtrArray) args = g_ptr_array_new();
    g_ptr_array_add(args, (char *)mode);
    for (size_t i = 0; i < json_array_size(rows); i++)
        g_ptr_array_add(args, (char *)json_get_text(json_array_get(rows, i), "folder", ""));
    g_ptr_array_add(args, NULL);
    Script script = {"save.sh", .args = (const char *const *)args->pdata};
    json_t *result = script_run(bot, thread, &script, wait, error);
    /* An archive may be left from a deletion that did not happen. The disk is newer, unless it never got the archive.
     */
    if (script_fact(result, "clean") && !script_fact(result, "unfurnished"))
        saved_discard(bot, thread);
    return result;
}

void saved_look_at_disk(Bot *bot, const Thread *thread, Wait wait)
{
    g_autoptr(GError) error = NULL;
    json_auto_t *result = saved_disk_is_dirty(bot, thread) ? survey(bot, thread, "look", wait, &error) : NULL;
    if (script_fact(result, "clean"))
        store_exec(bot->store, &error, "DELETE FROM dirty_disks WHERE thread = ?", sql_int(thread->id));
    if (error)
        log_warn("thread %" PRId64 " is taken to have unpushed work: %s", thread->id, error->message);
}

static bool copy_out(Bot *bot, const Thread *thread, Wait wait, GError **error)
{
    int64_t limit_mb = setting_number(bot, SETTING_max_saved_work_mb);
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) archive = guest_read_file(bot, thread, ARCHIVE, (size_t)limit_mb << 20, wait, &cause);
    g_autofree char *path = archive_path(bot, thread);
    if (archive)
        return file_write(path, g_bytes_get_data(archive, NULL), g_bytes_get_size(archive), 0600, error);
    if (!error_is(cause, ERROR_TOO_LARGE))
        return fail_take(error, &cause);
    return fail(error, ERROR_LIMIT_REACHED, "the unpushed work is over %" PRId64 " MiB (max_saved_work_mb)", limit_mb);
}

bool saved_take(Bot *bot, const Thread *thread, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    json_auto_t *result = survey(bot, thread, "pack", wait, &cause);
    g_autofree char *path = archive_path(bot, thread);
    if (script_fact(result, "clean") || (script_fact(result, "unfurnished") && access(path, F_OK) == 0))
        return true;
    bool saved = result && copy_out(bot, thread, wait, &cause);
    history_record(bot, &(HistoryEntry){thread->id, "thimble", "git.save", "unpushed work", .refusal = cause});
    return saved || fail_take(error, &cause);
}

bool saved_unpack(ToolCall *call, bool *unpacked, GError **error)
{
    g_autofree char *path = archive_path(call->bot, call->thread);
    if (access(path, F_OK) < 0)
        return true;
    turn_progress(call->turn, "Restoring unpushed work", NULL);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
    g_autoptr(GBytes) archive = file ? g_mapped_file_get_bytes(file) : NULL;
    if (!archive || !guest_write_file(call->bot, call->thread, ARCHIVE, archive, call->wait, error))
        return false;
    json_auto_t *result = script_run(call->bot, call->thread, &(Script){.name = "unpack.sh"}, call->wait, error);
    if (!result)
        return fail_prefix(error, "restoring unpushed work");
    script_repeat(result, call->notices);
    history_record(call->bot, &(HistoryEntry){call->thread->id, "thimble", "git.restore", .subject = "unpushed work"});
    *unpacked = true;
    return true;
}

void saved_discard(Bot *bot, const Thread *thread)
{
    g_autofree char *path = archive_path(bot, thread);
    unlink(path);
}
