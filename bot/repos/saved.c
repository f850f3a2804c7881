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

static char *archive_path(Repos *repos, const WorkspaceRef *workspace)
{
    return g_strdup_printf("%s/%s.tar", repos->saved_folder, workspace->name);
}

static char *offer_path(Repos *repos, const char *id)
{
    return g_strdup_printf("%s/offer-%s.tar", repos->saved_folder, id);
}

bool saved_exists(Repos *repos, const WorkspaceRef *workspace)
{
    g_autofree char *path = archive_path(repos, workspace);
    return access(path, F_OK) == 0;
}

int64_t saved_at_ms(Repos *repos, const WorkspaceRef *workspace)
{
    g_autofree char *path = archive_path(repos, workspace);
    struct stat status;
    return stat(path, &status) == 0 ? (int64_t)status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1000000 : 0;
}

bool saved_disk_is_dirty(Repos *repos, const WorkspaceRef *workspace)
{
    json_auto_t *row =
        store_row(repos->store, NULL, "SELECT 1 FROM dirty_disks WHERE workspace = ?", sql_int(workspace->id));
    return !json_is_null(row);
}

bool saved_mark_dirty(Repos *repos, const WorkspaceRef *workspace, GError **error)
{
    return store_exec(repos->store, error, "INSERT OR IGNORE INTO dirty_disks VALUES (?)", sql_int(workspace->id));
}

/* `mode` is "look" or "pack". The fact "clean" says that there is nothing to save. */
static json_t *run_survey(Repos *repos, const WorkspaceRef *workspace, const char *mode, Wait wait, GError **error)
{
    json_auto_t *rows =
        store_rows(repos->store, error, "SELECT folder FROM checkouts WHERE workspace = ?", sql_int(workspace->id));
    if (!rows)
        return NULL;
    g_autoptr(GPtrArray) args = g_ptr_array_new();
    g_ptr_array_add(args, (char *)mode);
    for (size_t i = 0; i < json_array_size(rows); i++)
        g_ptr_array_add(args, (char *)json_get_text(json_array_get(rows, i), "folder", ""));
    g_ptr_array_add(args, NULL);
    Script script = {"save.sh", .args = (const char *const *)args->pdata};
    return script_run(repos, workspace, &script, wait, error);
}

static json_t *survey(Repos *repos, const WorkspaceRef *workspace, const char *mode, Wait wait, GError **error)
{
    json_t *result = run_survey(repos, workspace, mode, wait, error);
    /* An archive may be left from a deletion that did not happen. The disk is newer, unless it never got the archive.
     */
    if (script_fact(result, "clean") && !script_fact(result, "unfurnished"))
        saved_discard(repos, workspace);
    return result;
}

void saved_look_at_disk(Repos *repos, const WorkspaceRef *workspace, Wait wait)
{
    g_autoptr(GError) error = NULL;
    json_auto_t *result = saved_disk_is_dirty(repos, workspace) ? survey(repos, workspace, "look", wait, &error) : NULL;
    if (script_fact(result, "clean"))
        store_exec(repos->store, &error, "DELETE FROM dirty_disks WHERE workspace = ?", sql_int(workspace->id));
    if (error)
        log_warn("thread %" PRId64 " is taken to have unpushed work: %s", workspace->thread, error->message);
}

static bool copy_out(Repos *repos, const WorkspaceRef *workspace, const char *path, Wait wait, GError **error)
{
    int64_t limit_mb = setting_number(repos->config, SETTING_max_saved_work_mb);
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) archive =
        guest_read_file(repos->workspaces, workspace, ARCHIVE, (size_t)limit_mb << 20, wait, &cause);
    if (archive)
        return file_write(path, g_bytes_get_data(archive, NULL), g_bytes_get_size(archive), 0600, error);
    if (!error_is(cause, ERROR_TOO_LARGE))
        return fail_take(error, &cause);
    return fail(error, ERROR_LIMIT_REACHED, "the unpushed work is over %" PRId64 " MiB (max_saved_work_mb)", limit_mb);
}

/* For each checkout, a line that changes when the thread pushes from it or takes another branch in it. */
static json_t *read_marks(Repos *repos, const WorkspaceRef *workspace, GError **error)
{
    json_auto_t *rows =
        store_rows(repos->store, error,
                   "SELECT repo || ' ' || branch || ' ' || (SELECT json_group_array(coalesce(sending, pushed))"
                   " FROM branches b WHERE b.mirror = c.mirror AND b.thread = ?) AS mark"
                   " FROM checkouts c WHERE workspace = ?",
                   sql_int(workspace->thread), sql_int(workspace->id));
    return rows_column(rows, "mark");
}

/* The marks follow the archive, so that a crash between the two never makes an old archive seem current. Nor may an
 * archive be left with none. */
static bool keep_archive(Repos *repos, const WorkspaceRef *workspace, const json_t *marks, Wait wait, GError **error)
{
    g_autofree char *path = archive_path(repos, workspace);
    return store_exec(repos->store, error, "INSERT OR IGNORE INTO saved_work VALUES (?, ?)", sql_int(workspace->id),
                      sql_json(marks)) &&
           copy_out(repos, workspace, path, wait, error) &&
           store_exec(repos->store, error, "UPDATE saved_work SET marks = ? WHERE workspace = ?", sql_json(marks),
                      sql_int(workspace->id));
}

bool saved_take(Repos *repos, const WorkspaceRef *workspace, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    json_auto_t *marks = read_marks(repos, workspace, &cause);
    json_auto_t *result = marks ? survey(repos, workspace, "pack", wait, &cause) : NULL;
    g_autofree char *path = archive_path(repos, workspace);
    if (script_fact(result, "clean") || (script_fact(result, "unfurnished") && access(path, F_OK) == 0))
        return true;
    bool saved = result && keep_archive(repos, workspace, marks, wait, &cause);
    history_record(repos->store,
                   &(HistoryEntry){workspace->thread, "thimble", "git.save", "unpushed work", .refusal = cause});
    return saved || fail_take(error, &cause);
}

/* `host` is where the work was left, or NULL for an archive that was overtaken. */
static bool add_offer(Repos *repos, const WorkspaceRef *workspace, const char *id, const char *host, GError **error)
{
    return store_exec(repos->store, error, "INSERT INTO offered_work (workspace, id, host) VALUES (?, ?, ?)",
                      sql_int(workspace->id), sql_text(id), sql_text(host));
}

bool saved_recover(Repos *repos, const WorkspaceRef *workspace, const char *host, bool *found, Wait wait,
                   GError **error)
{
    json_auto_t *result = run_survey(repos, workspace, "pack", wait, error);
    g_autofree char *id = text_random_hex(OFFER_ID_BYTES);
    g_autofree char *path = offer_path(repos, id);
    *found = !script_fact(result, "clean");
    return result &&
           (!*found || (copy_out(repos, workspace, path, wait, error) && add_offer(repos, workspace, id, host, error)));
}

/* Restoring such an archive would put the branch back, and the next push would then drop what was pushed since. */
static bool check_overtaken(Repos *repos, const WorkspaceRef *workspace, bool *overtaken, GError **error)
{
    json_auto_t *row =
        store_row(repos->store, error, "SELECT marks FROM saved_work WHERE workspace = ?", sql_int(workspace->id));
    json_auto_t *now = row ? read_marks(repos, workspace, error) : NULL;
    const json_t *then = json_object_get(row, "marks");
    for (size_t i = 0; i < json_array_size(then); i++)
        *overtaken |= !json_array_has_text(now, json_string_value(json_array_get(then, i)));
    return now != NULL;
}

static bool turn_into_offer(Repos *repos, const WorkspaceRef *workspace, const char *path, GError **error)
{
    g_autofree char *id = text_random_hex(OFFER_ID_BYTES);
    g_autofree char *offer = offer_path(repos, id);
    if (link(path, offer) < 0)
        return fail_errno(error, errno, "setting saved work aside");
    if (!add_offer(repos, workspace, id, NULL, error))
        return false;
    saved_discard(repos, workspace);
    return true;
}

static bool copy_in(Repos *repos, Context *context, const char *path, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
    g_autoptr(GBytes) archive = file ? g_mapped_file_get_bytes(file) : NULL;
    return archive && guest_write_file(repos->workspaces, context->workspace, ARCHIVE, archive, context->wait, error);
}

bool saved_unpack(Repos *repos, Context *context, bool *unpacked, GError **error)
{
    g_autofree char *path = archive_path(repos, context->workspace);
    if (access(path, F_OK) < 0)
        return true;
    bool overtaken = false;
    if (!check_overtaken(repos, context->workspace, &overtaken, error))
        return false;
    if (overtaken)
        return turn_into_offer(repos, context->workspace, path, error);
    context_progress(context, "Restoring unpushed work", NULL);
    if (!copy_in(repos, context, path, error))
        return false;
    json_auto_t *result = script_run(repos, context->workspace, &(Script){.name = "unpack.sh"}, context->wait, error);
    if (!result)
        return fail_prefix(error, "restoring unpushed work");
    script_notices(result, context);
    history_record(repos->store,
                   &(HistoryEntry){context->workspace->thread, "thimble", "git.restore", .subject = "unpushed work"});
    *unpacked = true;
    return true;
}

bool saved_has_offers(Repos *repos, const WorkspaceRef *workspace)
{
    json_auto_t *row =
        store_row(repos->store, NULL, "SELECT 1 FROM offered_work WHERE workspace = ?", sql_int(workspace->id));
    return json_is_object(row);
}

static bool hand_over(Repos *repos, Context *context, const char *id, const char *host, GError **error)
{
    g_autofree char *path = offer_path(repos, id);
    g_autofree char *origin =
        host ? g_strdup_printf("that was left on the host %s", host) : g_strdup("that was saved before the last push");
    Script script = {"offer.sh", .args = (const char *const[]){id, origin, NULL}};
    json_auto_t *result = copy_in(repos, context, path, error)
                              ? script_run(repos, context->workspace, &script, context->wait, error)
                              : NULL;
    if (!result || !store_exec(repos->store, error, "DELETE FROM offered_work WHERE workspace = ? AND id = ?",
                               sql_int(context->workspace->id), sql_text(id)))
        return false;
    script_notices(result, context);
    history_record(repos->store,
                   &(HistoryEntry){context->workspace->thread, "thimble", "git.offer", .subject = "unpushed work"});
    unlink(path);
    return true;
}

/* Work that cannot be handed over, say to a full disk, stays on offer and must not lock the thread out. */
bool saved_offer(Repos *repos, Context *context, GError **error)
{
    json_auto_t *rows = store_rows(repos->store, error, "SELECT id, host FROM offered_work WHERE workspace = ?",
                                   sql_int(context->workspace->id));
    context_progress(context, "Recovering unpushed work", NULL);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        g_autoptr(GError) cause = NULL;
        if (!hand_over(repos, context, json_get_text(row, "id", ""), json_get_text(row, "host", NULL), &cause))
            context_notice(context, "Recovered work is kept until it can be put in the workspace: %s", cause->message);
    }
    return rows && wait_check(context->wait, error);
}

void saved_discard(Repos *repos, const WorkspaceRef *workspace)
{
    g_autofree char *path = archive_path(repos, workspace);
    unlink(path);
}
