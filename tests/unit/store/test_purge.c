/* Fills every table that refers to a thread, whichever those are, so that a new one cannot be forgotten. */
#include <sqlite3.h>

#include <fcntl.h>

#include "base/fd.h"
#include "bot/store/purge.h"

enum { GOES = 7, STAYS = 8 };

static const char *const outlive_threads[] = {"history", "sessions", "usage_threads", "stranded_disks", NULL};

/* By a column's name or by foreign keys, however many lie between. */
#define REFERRING_TABLES \
    "WITH RECURSIVE referring (name) AS (VALUES ('threads'), ('workspaces') UNION SELECT t.name FROM sqlite_master t," \
    " pragma_table_info(t.name) c WHERE t.type = 'table' AND c.name IN ('thread', 'turn', 'workspace', 'pull')" \
    " UNION SELECT t.name FROM referring, sqlite_master t, pragma_foreign_key_list(t.name) k" \
    " WHERE k.\"table\" = referring.name) SELECT name FROM referring"

static GStrv texts(sqlite3 *db, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    g_assert_cmpint(sqlite3_prepare_v2(db, sql, -1, &statement, NULL), ==, SQLITE_OK);
    g_autoptr(GStrvBuilder) found = g_strv_builder_new();
    while (sqlite3_step(statement) == SQLITE_ROW)
        g_strv_builder_add(found, (const char *)sqlite3_column_text(statement, 0));
    g_assert_cmpint(sqlite3_finalize(statement), ==, SQLITE_OK);
    return g_strv_builder_end(found);
}

/* The same number in every column makes the rows refer to each other. */
static void add_row(sqlite3 *db, const char *table, int number)
{
    g_autofree char *making =
        g_strdup_printf("SELECT 'INSERT INTO %s VALUES (' || group_concat(iif(name = 'state', '''draft''', %d)) || ')'"
                        " FROM pragma_table_info('%s')",
                        table, number, table);
    g_auto(GStrv) insert = texts(db, making);
    g_strfreev(texts(db, insert[0]));
}

static void test_every_table_is_emptied(void)
{
    g_autofree char *folder = g_dir_make_tmp("thimble-purge-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(folder, "thimble.db", NULL);
    Store *store = store_open(path, NULL);
    sqlite3 *db = NULL;
    g_assert_cmpint(sqlite3_open(path, &db), ==, SQLITE_OK);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_exec(db, "PRAGMA ignore_check_constraints = ON; PRAGMA synchronous = OFF", NULL, NULL, NULL);
    g_auto(GStrv) tables = texts(db, REFERRING_TABLES);
    g_assert_true(g_strv_contains((const char *const *)tables, "pull_rounds"));
    for (char **table = tables; *table; table++) {
        add_row(db, *table, GOES);
        add_row(db, *table, STAYS);
    }

    g_autoptr(GError) error = NULL;
    bool deleted = purge_delete_rows(store, GOES, wait_seconds(60, NULL), &error);
    g_assert_no_error(error);
    g_assert_true(deleted);

    for (char **table = tables; *table; table++) {
        g_autofree char *counting = g_strdup_printf("SELECT '%s: ' || count(*) FROM %s", *table, *table);
        g_auto(GStrv) count = texts(db, counting);
        g_autofree char *expected = g_strdup_printf("%s: %d", *table, g_strv_contains(outlive_threads, *table) ? 2 : 1);
        g_assert_cmpstr(count[0], ==, expected);
    }
    sqlite3_close(db);
    store_close(store);
    g_assert_true(file_remove_tree(AT_FDCWD, folder, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/purge/every-table-is-emptied", test_every_table_is_emptied);
    return g_test_run();
}
