#include "bot/repos/saved.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/log.h"
#include "bot/repos/script.h"
#include "bot/store/history.h"
#include "bot/workspaces/guest.h"

#define ARCHIVE HOME_STATE "/saved.tar"
enum { OFFER_ID_BYTES = 5 };

static char *archive_path(Bot *bot, const Thread *thread)
{
    return g_strdup_printf("%s/%s.tar", bot->repos->saved_folder, thread->workspace);
}

static char *offer_path(Bot *bot, const char *id)
{
    return g_strdup_printf("%s/offer-%s.tar", bot->repos->saved_folder, id);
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
static json_t *run_survey(Bot *bot, const Thread *thread, const char *mode, Wait wait, GError **error)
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
    return script_run(bot, thread, &script, wait, error);
}

static json_t *survey(Bot *bot, const Thread *thread, const char *mode, Wait wait, GError **error)
{
    json_t *result = run_survey(bot, thread, mode, wait, error);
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

static bool copy_out(Bot *bot, const Thread *thread, const char *path, Wait wait, GError **error)
{
    int64_t limit_mb = setting_number(bot, SETTING_max_saved_work_mb);
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) archive = guest_read_file(bot, thread, ARCHIVE, (size_t)limit_mb << 20, wait, &cause);
    if (archive)
        return file_write(path, g_bytes_get_data(archive, NULL), g_bytes_get_size(archive), 0600, error);
    if (!error_is(cause, ERROR_TOO_LARGE))
        return fail_take(error, &cause);
    return fail(error, ERROR_LIMIT_REACHED, "the unpushed work is over %" PRId64 " MiB (max_saved_work_mb)", limit_mb);
}

/* For each checkout, a line that changes when the thread pushes from it or takes another branch in it. */
static json_t *read_marks(Bot *bot, const Thread *thread, GError **error)
{
    json_auto_t *rows =
        store_rows(bot->store, error,
                   "SELECT repo || ' ' || branch || ' ' || (SELECT json_group_array(coalesce(sending, pushed))"
                   " FROM branches b WHERE b.mirror = c.mirror AND b.thread = c.thread) AS mark"
                   " FROM checkouts c WHERE thread = ?",
                   sql_int(thread->id));
    return rows_column(rows, "mark");
}

/* The marks follow the archive, so that a crash between the two never makes an old archive seem current. Nor may an
 * archive be left with none. */
static bool keep_archive(Bot *bot, const Thread *thread, const json_t *marks, Wait wait, GError **error)
{
    g_autofree char *path = archive_path(bot, thread);
    return store_exec(bot->store, error, "INSERT OR IGNORE INTO saved_work VALUES (?, ?)", sql_int(thread->id),
                      sql_json(marks)) &&
           copy_out(bot, thread, path, wait, error) &&
           store_exec(bot->store, error, "UPDATE saved_work SET marks = ? WHERE thread = ?", sql_json(marks),
                      sql_int(thread->id));
}

bool saved_take(Bot *bot, const Thread *thread, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    json_auto_t *marks = read_marks(bot, thread, &cause);
    json_auto_t *result = marks ? survey(bot, thread, "pack", wait, &cause) : NULL;
    g_autofree char *path = archive_path(bot, thread);
    if (script_fact(result, "clean") || (script_fact(result, "unfurnished") && access(path, F_OK) == 0))
        return true;
    bool saved = result && keep_archive(bot, thread, marks, wait, &cause);
    history_record(bot, &(HistoryEntry){thread->id, "thimble", "git.save", "unpushed work", .refusal = cause});
    return saved || fail_take(error, &cause);
}

/* `host` is where the work was left, or NULL for an archive that was overtaken. */
static bool add_offer(Bot *bot, const Thread *thread, const char *id, const char *host, GError **error)
{
    return store_exec(bot->store, error, "INSERT INTO offered_work (thread, id, host) VALUES (?, ?, ?)",
                      sql_int(thread->id), sql_text(id), sql_text(host));
}

bool saved_recover(Bot *bot, const Thread *thread, const char *host, bool *found, Wait wait, GError **error)
{
    json_auto_t *result = run_survey(bot, thread, "pack", wait, error);
    g_autofree char *id = text_random_hex(OFFER_ID_BYTES);
    g_autofree char *path = offer_path(bot, id);
    *found = !script_fact(result, "clean");
    return result && (!*found || (copy_out(bot, thread, path, wait, error) && add_offer(bot, thread, id, host, error)));
}

/* Restoring such an archive would put the branch back, and the next push would then drop what was pushed since. */
static bool check_overtaken(Bot *bot, const Thread *thread, bool *overtaken, GError **error)
{
    json_auto_t *row =
        store_row(bot->store, error, "SELECT marks FROM saved_work WHERE thread = ?", sql_int(thread->id));
    json_auto_t *now = row ? read_marks(bot, thread, error) : NULL;
    const json_t *then = json_object_get(row, "marks");
    for (size_t i = 0; i < json_array_size(then); i++)
        *overtaken |= !json_array_has_text(now, json_string_value(json_array_get(then, i)));
    return now != NULL;
}

static bool turn_into_offer(Bot *bot, const Thread *thread, const char *path, GError **error)
{
    g_autofree char *id = text_random_hex(OFFER_ID_BYTES);
    g_autofree char *offer = offer_path(bot, id);
    if (link(path, offer) < 0)
        return fail_errno(error, errno, "setting saved work aside");
    if (!add_offer(bot, thread, id, NULL, error))
        return false;
    saved_discard(bot, thread);
    return true;
}

static bool copy_in(ToolCall *call, const char *path, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
    g_autoptr(GBytes) archive = file ? g_mapped_file_get_bytes(file) : NULL;
    return archive && guest_write_file(call->bot, call->thread, ARCHIVE, archive, call->wait, error);
}

bool saved_unpack(ToolCall *call, bool *unpacked, GError **error)
{
    g_autofree char *path = archive_path(call->bot, call->thread);
    if (access(path, F_OK) < 0)
        return true;
    bool overtaken = false;
    if (!check_overtaken(call->bot, call->thread, &overtaken, error))
        return false;
    if (overtaken)
        return turn_into_offer(call->bot, call->thread, path, error);
    turn_progress(call->turn, "Restoring unpushed work", NULL);
    if (!copy_in(call, path, error))
        return false;
    json_auto_t *result = script_run(call->bot, call->thread, &(Script){.name = "unpack.sh"}, call->wait, error);
    if (!result)
        return fail_prefix(error, "restoring unpushed work");
    script_repeat(result, call->notices);
    history_record(call->bot, &(HistoryEntry){call->thread->id, "thimble", "git.restore", .subject = "unpushed work"});
    *unpacked = true;
    return true;
}

bool saved_has_offers(Bot *bot, const Thread *thread)
{
    json_auto_t *row = store_row(bot->store, NULL, "SELECT 1 FROM offered_work WHERE thread = ?", sql_int(thread->id));
    return json_is_object(row);
}

static bool hand_over(ToolCall *call, const char *id, const char *host, GError **error)
{
    g_autofree char *path = offer_path(call->bot, id);
    g_autofree char *origin =
        host ? g_strdup_printf("that was left on the host %s", host) : g_strdup("that was saved before the last push");
    Script script = {"offer.sh", .args = (const char *const[]){id, origin, NULL}};
    json_auto_t *result =
        copy_in(call, path, error) ? script_run(call->bot, call->thread, &script, call->wait, error) : NULL;
    if (!result || !store_exec(call->bot->store, error, "DELETE FROM offered_work WHERE thread = ? AND id = ?",
                               sql_int(call->thread->id), sql_text(id)))
        return false;
    script_repeat(result, call->notices);
    history_record(call->bot, &(HistoryEntry){call->thread->id, "thimble", "git.offer", .subject = "unpushed work"});
    unlink(path);
    return true;
}

/* Work that cannot be handed over, say to a full disk, stays on offer and must not lock the thread out. */
bool saved_offer(ToolCall *call, GError **error)
{
    json_auto_t *rows = store_rows(call->bot->store, error, "SELECT id, host FROM offered_work WHERE thread = ?",
                                   sql_int(call->thread->id));
    turn_progress(call->turn, "Recovering unpushed work", NULL);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        g_autoptr(GError) cause = NULL;
        if (!hand_over(call, json_get_text(row, "id", ""), json_get_text(row, "host", NULL), &cause))
            call_notice(call, "Recovered work is kept until it can be put in the workspace: %s", cause->message);
    }
    return rows && wait_check(call->wait, error);
}

void saved_discard(Bot *bot, const Thread *thread)
{
    g_autofree char *path = archive_path(bot, thread);
    unlink(path);
}
