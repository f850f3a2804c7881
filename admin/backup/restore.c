#include "admin/backup/restore.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "admin/backup/archive.h"
#include "admin/backup/authority.h"
#include "admin/backup/settle.h"
#include "admin/control.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "bot/config/store_setup.h"
#include "bot/store/encryption.h"
#include "bot/store/facts.h"
#include "bot/store/slack_restore.h"
#include "bot/store/snapshot.h"
#include "workspace/protocol/layout.h"

#define STAGE "restoring"
#define DISKS "disks"
#define POLL_INTERVAL_S 0.05
enum { CLOSE_TIMEOUT_S = 90, REOPEN_TIMEOUT_S = 60, WORKSPACE_NAME_DIGITS = 16 };

typedef struct {
    const RestoreRequest *request;
    const char *stage;  /* the temporary folder */
    const char *staged; /* in it, the new service folder */
    int64_t began_ms;
    bool was_running, was_stopping;
} Restore;

static bool check_room(int fd, const char *state_dir, GError **error)
{
    struct stat file;
    struct statvfs disk;
    if (fstat(fd, &file) < 0 || statvfs(state_dir, &disk) < 0)
        return fail_errno(error, errno, "measuring it");
    if (S_ISDIR(file.st_mode))
        return fail(error, ERROR_INVALID, "it is a folder");
    g_autofree char *size = text_size((uint64_t)file.st_size);
    return (uint64_t)file.st_size < (uint64_t)disk.f_bavail * disk.f_frsize ||
           fail(error, ERROR_DISK_FULL, "unpacking it takes %s, and %s has less free", size, state_dir);
}

static Store *open_with_key(const RestoreRequest *request, const char *path, GError **error)
{
    g_autofree char *key_path = store_key_path(request->state_dir, request->environment);
    return store_open_with_key(path, key_path, error);
}

static Store *open_staged_store(const Restore *restore, GError **error)
{
    g_autofree char *path = g_build_filename(restore->staged, BACKUP_STORE, NULL);
    return open_with_key(restore->request, path, error);
}

/* NULL on a new machine. */
static char *replaced_store_path(const Restore *restore)
{
    g_autofree char *path = g_build_filename(restore->request->state_dir, STATE_SERVICE, BACKUP_STORE, NULL);
    return access(path, F_OK) == 0 ? g_steal_pointer(&path) : NULL;
}

static bool settle_authority(const Restore *restore, Store *store, json_t *result, GError **error)
{
    const RestoreRequest *request = restore->request;
    g_autofree char *path = replaced_store_path(restore);
    g_autoptr(GError) unread = NULL;
    g_auto(Replaced) replaced = {0};
    if (path && !replaced_read(path, &replaced, request->wait, &unread)) {
        /* Only damage excuses it: after a passing failure, revoked access would come back unasked. */
        if (!error_is(unread, ERROR_INVALID))
            return fail_take(error, &unread);
        log_warn("what was revoked or paused since the backup is not known: %s", unread->message);
    }
    bool withheld = false;
    json_auto_t *access = authority_settle(store, &replaced, request->with_access, &withheld, error);
    if (json_array_size(access) > 0)
        json_object_set(result, withheld ? "withheld" : "brought_back", access);
    return access != NULL;
}

static bool note_locked_values(const Restore *restore, Store *store, json_t *result, GError **error)
{
    g_autoptr(GError) locked = NULL;
    if (!store_check_key(store, restore->request->environment, &locked))
        json_object_set_new(result, "locked", error_to_json(locked));
    return fact_set_switch(store, FACT_RESTORED_WITHOUT_KEY, locked != NULL, error);
}

/* Only the staged store is changed. */
static bool check_only(const Restore *restore, json_t *result, GError **error)
{
    g_autoptr(Store) store = open_staged_store(restore, error);
    return store && settle_authority(restore, store, result, error) &&
           note_locked_values(restore, store, result, error);
}

/* Opening the store migrates an older one and refuses a newer one, while the service is still undisturbed. */
static json_t *unpack(const Restore *restore, GError **error)
{
    const RestoreRequest *request = restore->request;
    auto_fd int fd = open(request->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return or_null(fail_errno(error, errno, "opening it"));
    if (!file_remove_tree(AT_FDCWD, restore->stage, error) || !check_room(fd, request->state_dir, error))
        return NULL;
    if (g_mkdir_with_parents(restore->staged, 0700) < 0)
        return or_null(fail_errno(error, errno, "making %s", restore->staged));
    json_auto_t *manifest = archive_extract(fd, restore->staged, request->wait, error);
    g_autofree char *path = g_build_filename(restore->staged, BACKUP_STORE, NULL);
    g_autoptr(Store) store =
        manifest && store_verify(path, request->wait, error) ? open_staged_store(restore, error) : NULL;
    json_object_del(manifest, "format");
    return store ? json_steal(&manifest) : NULL;
}

static void ask_service_to_close(Restore *restore, Wait *deadline)
{
    const RestoreRequest *request = restore->request;
    Rpc *rpc = control_connect(request->state_dir, NULL);
    if (!rpc)
        return;
    json_auto_t *reply = rpc_call(rpc, "service.reopen", NULL, NULL, NULL, *deadline, NULL);
    rpc_close(rpc);
    rpc_unref(rpc);
    if (!reply)
        return;
    restore->was_running = true;
    restore->was_stopping = json_get_bool(reply, "ending", false);
    restore->began_ms = json_get_int(reply, "began_ms", now_ms());
    int64_t drain_s = json_get_int(reply, "drain_s", 0);
    *deadline = wait_within(request->wait, (double)(drain_s + CLOSE_TIMEOUT_S));
    request->on_drain(drain_s);
}

static int lock_service_folder(Restore *restore, GError **error)
{
    Wait deadline = wait_within(restore->request->wait, CLOSE_TIMEOUT_S);
    for (;;) {
        g_autoptr(GError) cause = NULL;
        int fd = service_lock_folder(restore->request->state_dir, &cause);
        if (fd >= 0)
            return fd;
        if (!restore->was_running)
            ask_service_to_close(restore, &deadline);
        if (!error_is(cause, ERROR_CONFLICT) || !wait_sleep(POLL_INTERVAL_S, deadline, NULL)) {
            if (wait_check(restore->request->wait, error))
                fail_take(error, &cause);
            return -1;
        }
    }
}

static bool is_thread_disk(const char *name)
{
    return strspn(name, "0123456789abcdef") >= WORKSPACE_NAME_DIGITS;
}

static GStrv list_disks(const char *state_dir, GError **error)
{
    g_autofree char *host = g_build_filename(state_dir, STATE_HOST, NULL);
    g_autoptr(GPtrArray) paths = archive_list(host, DISKS, is_thread_disk, error);
    GStrv names = paths ? g_new0(char *, paths->len + 1) : NULL;
    for (unsigned i = 0; paths && i < paths->len; i++)
        names[i] = g_strdup((const char *)paths->pdata[i] + strlen(DISKS "/"));
    return names;
}

static int open_folder(int parent_fd, const char *name)
{
    return openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* Nothing would ever save or expire a disk that the store does not know. They stay within the host's folder, which
 * may be a file system of its own. Returns their new folder, or JSON null. */
static json_t *set_disks_aside(const char *state_dir, const char *name, GStrv disks, GStrv kept)
{
    g_autofree char *host = g_build_filename(state_dir, STATE_HOST, NULL);
    auto_fd int host_fd = open(host, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    auto_fd int from = open_folder(host_fd, DISKS);
    auto_fd int to = -1;
    for (size_t i = 0; disks[i]; i++) {
        const char *disk = disks[i];
        if (g_strv_contains((const char *const *)kept, disk))
            continue;
        if (to < 0 && mkdirat(host_fd, name, 0700) == 0)
            to = open_folder(host_fd, name);
        if (renameat(from, disk, to, disk) < 0)
            log_warn("the disk %s, which no thread uses now, stays in %s/" DISKS ": %s", disk, host, g_strerror(errno));
    }
    g_autofree char *path = g_build_filename(host, name, NULL);
    return json_text(to < 0 ? NULL : path);
}

/* The stage is renamed first, so that what it holds after the exchange is never taken for a leftover. */
static bool exchange(const Restore *restore, const char *replaced, GError **error)
{
    g_autofree char *ours = g_build_filename(replaced, STATE_SERVICE, NULL);
    g_autofree char *theirs = g_build_filename(restore->request->state_dir, STATE_SERVICE, NULL);
    auto_fd int state_fd = open(restore->request->state_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (syncfs(state_fd) < 0 || rename(restore->stage, replaced) < 0)
        return fail_errno(error, errno, "making %s", replaced);
    if (renameat2(AT_FDCWD, ours, AT_FDCWD, theirs, RENAME_EXCHANGE) < 0) {
        fail_errno(error, errno, "replacing %s", theirs);
        file_remove_tree(AT_FDCWD, replaced, NULL);
        return fail_next_step(error, "It must be a plain folder on a local file system, and not a mount point.");
    }
    syncfs(state_fd);
    /* On a new machine nothing was there. */
    if (rmdir(ours) == 0)
        rmdir(replaced);
    return true;
}

/* A failure is only logged: the restore may be meant to replace this very store because it is damaged. */
static json_t *find_forgotten(const Restore *restore)
{
    g_autofree char *path = replaced_store_path(restore);
    if (!path)
        return NULL;
    g_autoptr(GError) error = NULL;
    json_t *found = slack_restore_read_replaced(path, restore->began_ms, restore->request->wait, &error);
    if (!found)
        log_warn("threads that wait for an answer cannot be told of the restore: %s", error->message);
    return found;
}

/* Its rules can then be compared with the backup's, and it keeps no key in clear. A damaged one stays as it is. */
static void upgrade_replaced_store(const Restore *restore)
{
    g_autofree char *path = replaced_store_path(restore);
    if (path)
        store_close(open_with_key(restore->request, path, NULL));
}

static bool put_in_place(Restore *restore, json_t *result, GError **error)
{
    const char *state_dir = restore->request->state_dir;
    auto_fd int lock = lock_service_folder(restore, error);
    g_auto(GStrv) disks = lock >= 0 ? list_disks(state_dir, error) : NULL;
    Store *store = disks ? open_staged_store(restore, error) : NULL;
    if (store)
        upgrade_replaced_store(restore);
    json_auto_t *forgotten = store ? find_forgotten(restore) : NULL;
    Settlement settlement = {json_get_int(result, "created_ms", 0), restore->began_ms, disks, forgotten};
    Settled settled = {0};
    bool is_settled = store && settle_authority(restore, store, result, error) &&
                      note_locked_values(restore, store, result, error) &&
                      settle_restored_store(store, &settlement, &settled, error);
    g_auto(GStrv) kept = settled.kept;
    store_close(store);

    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *name = g_date_time_format(now, "replaced-%Y%m%d-%H%M%S-%f");
    g_autofree char *replaced = g_build_filename(state_dir, name, NULL);
    if (!is_settled || !wait_check(restore->request->wait, error) || !exchange(restore, replaced, error))
        return false;
    json_object_set_new(result, "stopped", json_integer(settled.stopped));
    json_object_set_new(result, "forgotten", json_integer(settled.forgotten));
    json_object_set_new(result, "replaced", json_text(access(replaced, F_OK) == 0 ? replaced : NULL));
    json_object_set_new(result, "disks", set_disks_aside(state_dir, name, disks, kept));
    return true;
}

static bool wait_for_service(const RestoreRequest *request)
{
    Wait wait = wait_within(request->wait, REOPEN_TIMEOUT_S);
    Rpc *rpc = NULL;
    while (!(rpc = control_connect(request->state_dir, NULL)))
        if (!wait_sleep(POLL_INTERVAL_S, wait, NULL))
            return false;
    rpc_close(rpc);
    rpc_unref(rpc);
    return true;
}

void restore_remove_leftovers(const char *state_dir)
{
    g_autofree char *stage = g_build_filename(state_dir, STAGE, NULL);
    /* A running restore holds this lock exclusively. */
    auto_fd int lock = access(stage, F_OK) == 0 ? service_lock_state(state_dir, LOCK_SH, NULL) : -1;
    g_autoptr(GError) error = NULL;
    if (lock >= 0 && !file_remove_tree(AT_FDCWD, stage, &error))
        log_warn("an unfinished restore's files remain: %s", error->message);
}

json_t *backup_restore(const RestoreRequest *request, GError **error)
{
    auto_fd int lock = service_make_state_folder(request->state_dir, error)
                           ? service_lock_state(request->state_dir, LOCK_EX, error)
                           : -1;
    if (lock < 0)
        return NULL;
    g_autofree char *stage = g_build_filename(request->state_dir, STAGE, NULL);
    g_autofree char *staged = g_build_filename(stage, STATE_SERVICE, NULL);
    Restore restore = {request, stage, staged, .began_ms = now_ms()};
    json_auto_t *result = unpack(&restore, error);
    bool done =
        result && (request->only_check ? check_only(&restore, result, error) : put_in_place(&restore, result, error));
    file_remove_tree(AT_FDCWD, stage, NULL);
    if (!done)
        return or_null(fail_prefix(error, "nothing was restored from %s", request->path));
    fd_close(&lock);
    if (!request->only_check)
        json_object_set_new(result, "service",
                            json_string(!restore.was_running || restore.was_stopping ? "absent"
                                        : wait_for_service(request)                  ? "running"
                                                                                     : "lost"));
    return json_steal(&result);
}
