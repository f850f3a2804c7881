/* Deleting stored files that nothing refers to. Every text of every table is searched for their ids, so that a new
 * column that names files needs no change here. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/lock.h"
#include "bot/store/files.h"
#include "bot/store/internal.h"
#include "bot/store/sql.h"

#define HEX "0123456789abcdef"
#define LOCK_POLL_S 0.05
/* A file's time comes from a coarser clock than now_ms. */
enum { CLOCK_SLACK_MS = 20 };

typedef struct {
    Store *store;
    int folder_fd;
    GTree *unreferenced; /* of ids */
    Wait wait;
} Sweep;

static int compare_ids(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    return strncmp(a, b, FILE_ID_LENGTH);
}

static bool list_files(Sweep *sweep, const char *folder, GError **error)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, error);
    for (const char *name; dir && (name = g_dir_read_name(dir));)
        if (strlen(name) == FILE_ID_LENGTH && strspn(name, HEX) == FILE_ID_LENGTH)
            g_tree_insert(sweep->unreferenced, g_strdup(name), NULL);
    return dir != NULL;
}

static void keep_files_named_in(Sweep *sweep, const char *text)
{
    while (text && *(text += strcspn(text, HEX))) {
        size_t length = strspn(text, HEX);
        if (length == FILE_ID_LENGTH)
            g_tree_remove(sweep->unreferenced, text);
        text += length;
    }
}

static bool search_row(sqlite3_stmt *statement, void *data, GError **error)
{
    Sweep *sweep = data;
    for (int i = 0; statement && i < sqlite3_column_count(statement); i++)
        if (sqlite3_column_type(statement, i) == SQLITE_TEXT)
            keep_files_named_in(sweep, (const char *)sqlite3_column_text(statement, i));
    return wait_check(sweep->wait, error);
}

/* In one transaction, or an id that moved from one table to another could be missed. The history and the search
 * indexes only mention files, and the copies of a picture do not keep it. */
static bool search_tables(Sweep *sweep, GError **error)
{
    g_auto(GStrv) selects = store_texts(sweep->store, error,
                                        "SELECT format('SELECT * FROM \"%w\"', name) AS value FROM sqlite_master"
                                        " WHERE type = 'table' AND name NOT GLOB '*_search*'"
                                        " AND name NOT IN ('history', 'picture_copies', 'removed_files')");
    if (!selects)
        return false;
    Database database = {0};
    g_autoptr(GError) cause = NULL;
    int code = database_open(&database, sweep->store->path, SQLITE_OPEN_READONLY);
    if (code == SQLITE_OK)
        code = sqlite3_exec(database.db, "BEGIN", NULL, NULL, NULL);
    for (char **select = selects; *select && code == SQLITE_OK; select++)
        code = database_run(&database, &(Query){*select, SQL_VALUES(), search_row, sweep}, &cause);
    database_close(&database);
    return code == SQLITE_OK ||
           (cause ? fail_take(error, &cause) : fail(error, ERROR_FAILED, "the store: %s", sqlite3_errstr(code)));
}

static bool forget_picture(Store *store, const char *id, GError **error)
{
    return store_exec(store, error,
                      "INSERT OR IGNORE INTO removed_files SELECT atom, removed_ms FROM removed_files"
                      " JOIN picture_copies USING (id), json_tree(copies) WHERE removed_files.id = ? AND key = 'id'",
                      sql_text(id)) &&
           store_exec(store, error, "DELETE FROM picture_copies WHERE id = ?", sql_text(id));
}

/* Copies last as long as their picture. */
static bool follow_pictures(Sweep *sweep, GError **error)
{
    g_auto(GStrv) pictures = store_texts(sweep->store, error, "SELECT id || copies AS value FROM picture_copies");
    for (char **picture = pictures; pictures && *picture; picture++) {
        g_autofree char *id = g_strndup(*picture, FILE_ID_LENGTH);
        if (!g_tree_lookup_node(sweep->unreferenced, id))
            keep_files_named_in(sweep, *picture);
        else if (!forget_picture(sweep->store, id, error))
            return false;
    }
    return pictures != NULL;
}

/* No work takes a day between adding a file and storing its row, and none outlasts the process. */
static bool delete_unless_recent(Sweep *sweep, const char *id)
{
    int64_t removed_ms = 0;
    if (!store_int(sweep->store, &removed_ms, NULL, "SELECT removed_ms AS value FROM removed_files WHERE id = ?",
                   sql_text(id)))
        return false;
    HOLD(&sweep->store->files_lock);
    struct stat status;
    if (fstatat(sweep->folder_fd, id, &status, 0) < 0)
        return errno == ENOENT;
    int64_t added_ms = (int64_t)status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1000000;
    return added_ms < MAX(MAX(sweep->store->opened_ms - CLOCK_SLACK_MS, now_ms() - DAY_MS), removed_ms) &&
           unlinkat(sweep->folder_fd, id, 0) == 0;
}

static bool open_folder(const char *folder, int *fd, GError **error)
{
    *fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return *fd >= 0 || errno == ENOENT || fail_errno(error, errno, "opening %s", folder);
}

/* Only those that were removed before the search: it may have seen the rows of a later one. */
static bool forget_removed(Store *store, const char *removed, GError **error)
{
    return store_exec(store, error,
                      "DELETE FROM removed_files WHERE (id, removed_ms) IN (SELECT key, value FROM json_each(?))",
                      sql_text(removed));
}

bool files_sweep(Store *store, bool *complete, Wait wait, GError **error)
{
    g_autofree char *folder = g_build_filename(store->folder, FILES_FOLDER, NULL);
    auto_fd int folder_fd = -1;
    *complete = true;
    if (!open_folder(folder, &folder_fd, error))
        return false;
    g_autofree char *removed = NULL;
    if (!store_text(store, &removed, error, "SELECT json_group_object(id, removed_ms) AS value FROM removed_files"))
        return false;
    if (folder_fd < 0)
        return forget_removed(store, removed, error);
    g_autoptr(GTree) unreferenced = g_tree_new_full(compare_ids, NULL, g_free, NULL);
    Sweep sweep = {store, folder_fd, unreferenced, wait};
    if (!list_files(&sweep, folder, error) || !search_tables(&sweep, error) || !follow_pictures(&sweep, error))
        return false;
    bool is_locked = *complete = flock(folder_fd, LOCK_EX | LOCK_NB) == 0;
    for (GTreeNode *node = g_tree_node_first(unreferenced); is_locked && node; node = g_tree_node_next(node))
        *complete &= delete_unless_recent(&sweep, g_tree_node_key(node));
    return !is_locked || forget_removed(store, removed, error);
}

bool files_hold(const char *store_folder, int *fd, Wait wait, GError **error)
{
    g_autofree char *folder = g_build_filename(store_folder, FILES_FOLDER, NULL);
    if (!open_folder(folder, fd, error))
        return false;
    while (*fd >= 0 && flock(*fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        if (!wait_sleep(LOCK_POLL_S, wait, error))
            return false;
    return true;
}
