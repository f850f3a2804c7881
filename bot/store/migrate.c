#include "bot/store/migrate.h"

#include <string.h>

#include "base/embed.h"
#include "base/error.h"
#include "bot/store/sql.h"

/* Thimble 0.1.0 reached the baseline's schema in thirteen steps, of which this was the last. */
#define BASELINE "013_baseline.sql"
#define LAST_OLD_STEP "013_hosts.sql"

extern const EmbeddedFile store_migrations[];

static bool has(GStrv applied, const char *name)
{
    return g_strv_contains((const char *const *)applied, name) ||
           (g_str_equal(name, BASELINE) && has(applied, LAST_OLD_STEP));
}

/* The rules are stored before anything else. */
static bool check_holds_nothing(Store *store, GError **error)
{
    bool has_table, has_rules = false;
    if (!store_exists(store, &has_table, error, "SELECT 1 FROM sqlite_master WHERE name = 'rules'") ||
        (has_table && !store_exists(store, &has_rules, error, "SELECT 1 FROM rules LIMIT 1")))
        return false;
    return !has_rules || fail(error, ERROR_INVALID,
                              "it has a format before 13, which this Thimble cannot migrate" NEXT_STEP
                              "Open it once with Thimble 0.1.0, then run this version. The store was not changed.");
}

GStrv migrations_applied(Store *store, GError **error)
{
    bool has_table;
    if (!store_exists(store, &has_table, error, "SELECT 1 FROM sqlite_master WHERE name = 'migrations'"))
        return NULL;
    g_auto(GStrv) names =
        has_table ? store_texts(store, error, "SELECT name AS value FROM migrations") : g_new0(char *, 1);
    if (!names)
        return NULL;
    for (char **name = names; *name; name++)
        if (strcmp(*name, LAST_OLD_STEP) > 0 && !embedded_find(store_migrations, *name))
            return or_null(fail(error, ERROR_INVALID,
                                "it was written by a newer Thimble (it has migration %s)" NEXT_STEP
                                "Run that version or a later one. The store was not changed.",
                                *name));
    return has(names, BASELINE) || check_holds_nothing(store, error) ? g_steal_pointer(&names) : NULL;
}

/* A first start of Thimble 0.1.0 that was cut short leaves some of the tables, all empty. */
static bool start_afresh(Store *store, GError **error)
{
    g_auto(GStrv) drops = store_texts(store, error,
                                      "SELECT format('DROP TABLE \"%w\"', name) AS value FROM sqlite_master"
                                      " WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY rowid DESC");
    for (char **drop = drops; drops && *drop; drop++)
        if (!store_script(store, *drop, error))
            return false;
    return drops != NULL;
}

bool migrations_apply(Store *store, GStrv applied, GError **error)
{
    g_autoptr(Transaction) transaction = NULL;
    for (const EmbeddedFile *migration = store_migrations; migration->name; migration++) {
        if (has(applied, migration->name))
            continue;
        if (!transaction && !(transaction = store_begin(store, error)))
            return false;
        if (g_str_equal(migration->name, BASELINE) && *applied && !start_afresh(store, error))
            return false;
        if (!store_script(store, "CREATE TABLE IF NOT EXISTS migrations (name TEXT PRIMARY KEY) WITHOUT ROWID",
                          error) ||
            !store_script(store, migration->data, error) ||
            !store_exec(store, error, "INSERT INTO migrations VALUES (?)", sql_text(migration->name)))
            return fail_prefix(error, "migration %s", migration->name);
    }
    return !transaction || store_commit(transaction, error);
}
