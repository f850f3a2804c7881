#include <sqlite3.h>

#include <fcntl.h>
#include <string.h>

#include "base/fd.h"
#include "bot/store/purge.h"
#include "bot/store/search.h"
#include "bot/store/thread_view.h"

static void test_terms(void)
{
    static const char *const rows[][2] = {
        {"", ""},
        {"  ann   acme/shop ", "ann|acme/shop"},
        {"exit 3", "exit 3"},
        {"a bug in the cart", "a bug in|the|cart"},
        {"\"npm test\" failed", "npm test|failed"},
        {"say\"it \"open", "say\"it|\"open"},
        {"订单", "订单"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_auto(GStrv) terms = search_terms(rows[i][0]);
        g_autofree char *joined = g_strjoinv("|", terms);
        g_assert_cmpstr(joined, ==, rows[i][1]);
    }
}

static size_t count_found(Store *store, const char *words)
{
    json_auto_t *rows = thread_view_list(store, &(ThreadQuery){.search = words, .limit = 10}, NULL);
    g_assert_nonnull(rows);
    return json_array_size(rows);
}

static bool file_holds(const char *path, const char *text)
{
    g_autofree char *content = NULL;
    size_t size = 0;
    g_assert_true(g_file_get_contents(path, &content, &size, NULL));
    return memmem(content, size, text, strlen(text)) != NULL;
}

static void run(const char *path, const char *sql)
{
    sqlite3 *db = NULL;
    g_assert_cmpint(sqlite3_open(path, &db), ==, SQLITE_OK);
    g_assert_cmpint(sqlite3_exec(db, "PRAGMA secure_delete = ON", NULL, NULL, NULL), ==, SQLITE_OK);
    g_assert_cmpint(sqlite3_exec(db, sql, NULL, NULL, NULL), ==, SQLITE_OK);
    sqlite3_close(db);
}

/* The index holds three characters at a time, so the words that must go are one character repeated. */
static void test_what_is_deleted_leaves_the_index(void)
{
    g_autofree char *folder = g_dir_make_tmp("thimble-search-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(folder, "thimble.db", NULL);
    Store *store = store_open(path, NULL);
    run(path,
        "INSERT INTO threads (id, surface, address, channel, agent, requester, title, link, workspace, coding, "
        "created_ms,"
        " updated_ms) VALUES (1, 'slack', 'a', NULL, 'default', 'slack:U1', 'title жжж', NULL, 'w', 0, 0, 0);"
        "INSERT INTO messages (thread, key, kind, state, text, created_ms) VALUES (1, 'k', 'words', 'read', '订订订', "
        "0);"
        "INSERT INTO history VALUES (1, 0, 1, 'slack:U1', 'bash', 'ببب', NULL, 'done', NULL, NULL, 1)");
    g_assert_cmpuint(count_found(store, "title 订订订"), ==, 1);
    g_assert_true(purge_erase(store, wait_seconds(60, NULL), NULL) && file_holds(path, "订订"));

    run(path, "UPDATE messages SET text = 'edited'");
    g_assert_cmpuint(count_found(store, "订订订"), ==, 0);
    g_assert_cmpuint(count_found(store, "edited"), ==, 1);
    g_assert_true(purge_erase(store, wait_seconds(60, NULL), NULL) && !file_holds(path, "订订"));

    bool detached = false;
    g_assert_true(purge_detach_now(store, 1, &detached, NULL) && detached);
    g_assert_cmpuint(count_found(store, "title"), ==, 0);
    g_assert_true(purge_delete_rows(store, 1, wait_seconds(60, NULL), NULL) &&
                  purge_erase(store, wait_seconds(60, NULL), NULL));
    g_assert_false(file_holds(path, "жж") || file_holds(path, "بب"));
    store_close(store);
    g_assert_true(file_remove_tree(AT_FDCWD, folder, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/search/terms", test_terms);
    g_test_add_func("/search/what-is-deleted-leaves-the-index", test_what_is_deleted_leaves_the_index);
    return g_test_run();
}
