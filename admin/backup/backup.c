#include "admin/backup/backup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "admin/backup/archive.h"
#include "admin/backup/restore.h"
#include "admin/backup/stage.h"
#include "admin/service.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/store/files.h"
#include "bot/store/snapshot.h"
#include "workspace/protocol/layout.h"

enum { MAX_TRIES = 5 };

typedef struct {
    const BackupRequest *request;
    const char *service_folder, *stage;
} Backup;

static bool is_saved_work(const char *name)
{
    return g_str_has_suffix(name, ".tar");
}

static bool is_stored_file(const char *name)
{
    return name[strspn(name, "0123456789abcdef")] == '\0';
}

/* file_write makes NAME.XXXXXX, then renames it to NAME. */
static bool is_temporary_file(const char *name)
{
    const char *dot = strrchr(name, '.');
    if (!dot || dot == name || strlen(dot) != strlen(".XXXXXX"))
        return false;
    g_autofree char *final_name = g_strndup(name, (size_t)(dot - name));
    return is_saved_work(final_name) || is_stored_file(final_name);
}

void backup_remove_temporary_files(const char *state_dir)
{
    static const char *const folders[] = {BACKUP_SAVED, BACKUP_FILES};
    g_autofree char *service_folder = g_build_filename(state_dir, STATE_SERVICE, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autoptr(GPtrArray) names = archive_list(service_folder, folders[i], is_temporary_file, NULL);
        for (unsigned n = 0; names && n < names->len; n++) {
            g_autofree char *path = g_build_filename(service_folder, names->pdata[n], NULL);
            if (unlink(path) < 0)
                log_warn("the half-written file %s remains: %s", path, g_strerror(errno));
        }
    }
}

/* Copied, since the service replaces and deletes these. One that has just gone is left out. */
static bool copy_saved_work(const Backup *backup, GError **error)
{
    g_autofree char *folder = g_build_filename(backup->stage, BACKUP_SAVED, NULL);
    g_autoptr(GPtrArray) names = archive_list(backup->service_folder, BACKUP_SAVED, is_saved_work, error);
    if (!names || !file_remove_tree(AT_FDCWD, folder, error))
        return false;
    if (mkdir(folder, 0700) < 0)
        return fail_errno(error, errno, "making %s", folder);
    for (unsigned i = 0; i < names->len; i++) {
        g_autofree char *from = g_build_filename(backup->service_folder, names->pdata[i], NULL);
        g_autofree char *to = g_build_filename(backup->stage, names->pdata[i], NULL);
        g_autoptr(GError) cause = NULL;
        g_autoptr(GMappedFile) file = g_mapped_file_new(from, FALSE, &cause);
        if (!file && !g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT))
            return fail_take(error, &cause);
        if (file && !file_write(to, g_mapped_file_get_contents(file), g_mapped_file_get_length(file), 0600, error))
            return false;
    }
    return true;
}

static bool has_copies(const Backup *backup, const GPtrArray *names)
{
    for (unsigned i = 0; i < names->len; i++) {
        g_autofree char *copy = g_build_filename(backup->stage, names->pdata[i], NULL);
        if (access(copy, F_OK) < 0)
            return false;
    }
    return true;
}

static bool copy_store(const Backup *backup, json_t *unsaved, GError **error)
{
    g_autofree char *from = g_build_filename(backup->service_folder, BACKUP_STORE, NULL);
    g_autofree char *to = g_build_filename(backup->stage, BACKUP_STORE, NULL);
    g_autofree char *manifest_path = g_build_filename(backup->stage, BACKUP_MANIFEST, NULL);
    json_auto_t *manifest = json_pack("{s:i, s:s, s:I, s:O}", "format", BACKUP_FORMAT, "version", THIMBLE_VERSION,
                                      "created_ms", (json_int_t)now_ms(), "unsaved", unsaved);
    g_autofree char *text = json_format(manifest);
    return file_write(to, "", 0, 0600, error) && store_snapshot(from, to, backup->request->wait, error) &&
           store_verify(to, backup->request->wait, error) && file_write(manifest_path, text, strlen(text), 0600, error);
}

/* The store is copied first, so that no saved work is older than the store's record of it. A thread that wakes
 * meanwhile moves its saved work to a new disk, where the next try finds it. Returns the threads with unsaved work. */
static json_t *copy_state(const Backup *backup, GError **error)
{
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        g_autoptr(GPtrArray) before = archive_list(backup->service_folder, BACKUP_SAVED, is_saved_work, error);
        json_auto_t *unsaved = before ? backup->request->prepare(backup->request->data, error) : NULL;
        if (!unsaved || !copy_store(backup, unsaved, error) || !copy_saved_work(backup, error))
            return NULL;
        if (has_copies(backup, before))
            return json_steal(&unsaved);
    }
    return or_null(fail(error, ERROR_UNAVAILABLE, "threads kept waking while their saved work was copied"));
}

static bool rename_into_place(const char *from, const char *to, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(to);
    auto_fd int folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* Network file systems lack the flag. */
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) < 0 && (errno != EINVAL || rename(from, to) < 0))
        return fail_errno(error, errno, "naming it");
    fsync(folder_fd);
    return true;
}

/* Files are listed after the store is copied, so that each one that it names is there. */
static json_t *write_backup(const Backup *backup, const char *path, GError **error)
{
    json_auto_t *unsaved = copy_state(backup, error);
    if (!unsaved)
        return NULL;
    g_autofree char *partial = g_build_filename(backup->stage, STAGE_ARCHIVE, NULL);
    g_autoptr(GPtrArray) saved = archive_list(backup->stage, BACKUP_SAVED, NULL, error);
    g_autoptr(GPtrArray) files =
        saved ? archive_list(backup->service_folder, BACKUP_FILES, is_stored_file, error) : NULL;
    ArchiveSources sources = {backup->stage, backup->service_folder, saved, files};
    if (!files || !archive_create(partial, &sources, backup->request->wait, error) ||
        !rename_into_place(partial, path, error))
        return NULL;
    struct stat status = {0};
    stat(path, &status);
    return json_pack("{s:o, s:I, s:i, s:i, s:O}", "path", json_text(path), "bytes", (json_int_t)status.st_size, "files",
                     (int)files->len, "saved_work", (int)saved->len, "unsaved", unsaved);
}

static char *choose_path(const char *given, GError **error)
{
    /* An unset variable, or "-" meant as standard output, must not leave the store in the working directory. */
    if (!*given || g_str_equal(given, "-"))
        return or_null(fail(error, ERROR_INVALID,
                            "a backup cannot be written to '%s'" NEXT_STEP "Name a new file, or a folder.", given));
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *name = g_date_time_format(now, "thimble-%Y%m%d-%H%M%S.tar");
    g_autofree char *whole = g_canonicalize_filename(given, NULL);
    bool is_folder = g_str_has_suffix(given, "/") || g_file_test(whole, G_FILE_TEST_IS_DIR);
    g_autofree char *path = g_build_filename(whole, is_folder ? name : NULL, NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK))
        return g_steal_pointer(&path);
    return or_null(fail(error, ERROR_CONFLICT, "%s exists already" NEXT_STEP "Name a new file, or a folder.", path));
}

/* Without this, a mistyped state folder would be created, and its empty backup would look like a real one. */
static bool check_store_exists(const char *service_folder, GError **error)
{
    g_autofree char *path = g_build_filename(service_folder, BACKUP_STORE, NULL);
    if (access(path, R_OK) == 0)
        return true;
    fail_errno(error, errno, "reading the store %s", path);
    return fail_next_step(error, "Run this as the user that runs Thimble, with the same THIMBLE_STATE_DIR.");
}

json_t *backup_take(const BackupRequest *request, GError **error)
{
    g_autofree char *service_folder = g_build_filename(request->state_dir, STATE_SERVICE, NULL);
    g_autofree char *path = check_store_exists(service_folder, error) ? choose_path(request->path, error) : NULL;
    auto_fd int state_lock = path ? service_lock_state(request->state_dir, LOCK_SH, error) : -1;
    if (state_lock < 0)
        return NULL;
    restore_remove_leftovers(request->state_dir);
    auto_fd int files_lock = -1;
    if (!files_hold(service_folder, &files_lock, request->wait, error))
        return NULL;
    /* Beside the file and not in the state folder, whose disk may be the one that is full. */
    g_autoptr(Stage) stage = stage_new(path, error);
    if (!stage)
        return NULL;
    json_t *result = write_backup(&(Backup){request, service_folder, stage->path}, path, error);
    return result ? result : or_null(fail_prefix(error, "%s was not written", path));
}
