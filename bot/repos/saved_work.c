#include "bot/repos/saved_work.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/log.h"
#include "bot/repos/save_script.h"
#include "bot/store/history.h"
#include "bot/store/saved_work.h"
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
    return access(path, F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

int64_t saved_at_ms(Repos *repos, const WorkspaceRef *workspace)
{
    g_autofree char *path = archive_path(repos, workspace);
    struct stat status;
    return stat(path, &status) == 0 ? (int64_t)status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1000000 : 0;
}

static void record(Repos *repos, const WorkspaceRef *workspace, const char *action, const GError *refusal)
{
    history_record(repos->store,
                   &(HistoryEntry){workspace->thread, THIMBLE, action, "unpushed work", .refusal = refusal});
}

bool saved_disk_is_dirty(Repos *repos, const WorkspaceRef *workspace)
{
    bool is_dirty = false;
    return !dirty_disk_find(repos->store, workspace->id, &is_dirty, NULL) || is_dirty;
}

/* Every tool call comes here, and a read does not wait for the store's writer. */
bool saved_mark_dirty(Repos *repos, const WorkspaceRef *workspace, GError **error)
{
    bool is_dirty = false;
    return dirty_disk_find(repos->store, workspace->id, &is_dirty, error) &&
           (is_dirty || dirty_disk_add(repos->store, workspace->id, error));
}

/* An archive may be left from a deletion that did not happen. A clean disk is newer, unless it never got the archive.
 */
static void discard_if_outdated(Repos *repos, const WorkspaceRef *workspace, const ScriptResult *found)
{
    if (found->clean && !found->unprepared)
        saved_discard(repos, workspace);
}

void saved_look_at_disk(Repos *repos, const WorkspaceRef *workspace, Wait wait)
{
    if (!saved_disk_is_dirty(repos, workspace))
        return;
    g_autoptr(GError) error = NULL;
    g_autoptr(ScriptResult) found = save_script_run(repos, workspace, NULL, wait, &error);
    if (found)
        discard_if_outdated(repos, workspace, found);
    if (!found || (found->clean && !dirty_disk_remove(repos->store, workspace->id, &error)))
        log_warn("thread %" PRId64 " is taken to have unpushed work: %s", workspace->thread, error->message);
}

/* An archive must always have marks. They are replaced after it, so that a crash between the two never makes an old
 * archive seem current. */
static bool take_archive(Repos *repos, const WorkspaceRef *workspace, GStrv marks, Wait wait, GError **error)
{
    g_autofree char *path = archive_path(repos, workspace);
    if (!saved_marks_put(repos->store, workspace->id, marks, !saved_exists(repos, workspace), error))
        return false;
    g_autoptr(ScriptResult) result = save_script_run(repos, workspace, path, wait, error);
    if (result)
        discard_if_outdated(repos, workspace, result);
    return result && (result->clean || saved_marks_put(repos->store, workspace->id, marks, true, error));
}

bool saved_take(Repos *repos, const WorkspaceRef *workspace, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_auto(GStrv) marks = saved_marks_now(repos->store, workspace, &cause);
    g_autoptr(ScriptResult) found = marks ? save_script_run(repos, workspace, NULL, wait, &cause) : NULL;
    if (found)
        discard_if_outdated(repos, workspace, found);
    if (found && (found->clean || (found->unprepared && saved_exists(repos, workspace))))
        return true;
    bool saved = found && take_archive(repos, workspace, marks, wait, &cause);
    record(repos, workspace, "git.save", cause);
    return saved || fail_take(error, &cause);
}

bool saved_recover(Repos *repos, const WorkspaceRef *workspace, const char *host, bool *found, Wait wait,
                   GError **error)
{
    g_autofree char *id = text_random_hex(OFFER_ID_BYTES);
    g_autofree char *path = offer_path(repos, id);
    g_autoptr(ScriptResult) result = save_script_run(repos, workspace, path, wait, error);
    *found = !result || !result->clean;
    return result && (result->clean || offer_add(repos->store, workspace->id, id, host, error));
}

/* Restoring such an archive would put the branch back, and the next push would then drop what was pushed since. */
static bool check_overtaken(Repos *repos, const WorkspaceRef *workspace, bool *overtaken, GError **error)
{
    g_auto(GStrv) then = saved_marks_get(repos->store, workspace->id, error);
    g_auto(GStrv) now = then ? saved_marks_now(repos->store, workspace, error) : NULL;
    for (size_t i = 0; now && then[i]; i++)
        *overtaken |= !g_strv_contains((const char *const *)now, then[i]);
    return now != NULL;
}

static bool turn_into_offer(Repos *repos, const WorkspaceRef *workspace, const char *id, GError **error)
{
    g_autofree char *path = archive_path(repos, workspace);
    g_autofree char *offer = offer_path(repos, id);
    if (link(path, offer) < 0)
        return fail_errno(error, errno, "setting saved work aside");
    if (!offer_add(repos->store, workspace->id, id, NULL, error))
        return false;
    saved_discard(repos, workspace);
    return true;
}

bool saved_set_aside(Repos *repos, Context *context, GError **error)
{
    if (!saved_exists(repos, context->workspace))
        return true;
    g_autofree char *id = text_random_hex(OFFER_ID_BYTES);
    if (!turn_into_offer(repos, context->workspace, id, error))
        return false;
    context_notice(context,
                   "Files that commands or set-up made, and that git does not track, have not come along. The operator "
                   "has them in `offer-%s.tar`, among the saved work.",
                   id);
    return true;
}

/* Copies an archive to the workspace, and runs the script that unpacks it. */
static bool deliver(Repos *repos, Context *context, const char *path, const Script *script, GError **error)
{
    auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(error, errno, "reading %s", path);
    if (!guest_copy_in(repos->workspaces, context->workspace, ARCHIVE, fd, context->wait, error))
        return false;
    g_autoptr(ScriptResult) result = script_run_with_notices(repos, context, script, error);
    return result != NULL;
}

bool saved_unpack(Repos *repos, Context *context, bool *unpacked, GError **error)
{
    if (!saved_exists(repos, context->workspace))
        return true;
    g_autofree char *path = archive_path(repos, context->workspace);
    bool overtaken = false;
    if (!check_overtaken(repos, context->workspace, &overtaken, error))
        return false;
    g_autofree char *id = overtaken ? text_random_hex(OFFER_ID_BYTES) : NULL;
    if (overtaken)
        return turn_into_offer(repos, context->workspace, id, error);
    context_progress(context, "Restoring unpushed work", NULL);
    if (!deliver(repos, context, path, &(Script){.name = "unpack.sh"}, error))
        return fail_prefix(error, "restoring unpushed work");
    record(repos, context->workspace, "git.restore", NULL);
    *unpacked = true;
    return true;
}

static bool hand_over(Repos *repos, Context *context, const Offer *offer, GError **error)
{
    g_autofree char *path = offer_path(repos, offer->id);
    g_autofree char *origin = offer->host ? g_strdup_printf("that was left on the host %s", offer->host)
                                          : g_strdup("that was saved before the last push");
    Script script = {"offer.sh", .args = (const char *const[]){offer->id, origin, NULL}};
    if (!deliver(repos, context, path, &script, error) ||
        !offer_delete(repos->store, context->workspace->id, offer->id, error))
        return false;
    record(repos, context->workspace, "git.offer", NULL);
    unlink(path);
    return true;
}

/* Work that cannot be handed over, say to a full disk, stays on offer and must not lock the thread out. */
bool saved_hand_over(Repos *repos, Context *context, const GPtrArray *offers, GError **error)
{
    context_progress(context, "Recovering unpushed work", NULL);
    for (guint i = 0; i < offers->len; i++) {
        g_autoptr(GError) cause = NULL;
        if (!hand_over(repos, context, offers->pdata[i], &cause))
            context_notice(context, "Recovered work is kept until it can be put in the workspace: %s", cause->message);
    }
    return wait_check(context->wait, error);
}

void saved_discard(Repos *repos, const WorkspaceRef *workspace)
{
    g_autofree char *path = archive_path(repos, workspace);
    unlink(path);
}

static bool delete_archive(const char *path, GError **error)
{
    return unlink(path) == 0 || errno == ENOENT || fail_errno(error, errno, "deleting %s", path);
}

bool saved_delete_all(Repos *repos, const WorkspaceRef *workspace, GError **error)
{
    g_autoptr(GPtrArray) offers = offers_list(repos->store, workspace->id, error);
    for (guint i = 0; offers && i < offers->len; i++) {
        g_autofree char *path = offer_path(repos, ((const Offer *)offers->pdata[i])->id);
        if (!delete_archive(path, error))
            return false;
    }
    g_autofree char *path = archive_path(repos, workspace);
    return offers && delete_archive(path, error);
}
