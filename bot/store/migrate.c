#include "bot/store/migrate.h"

#include "base/embed.h"
#include "base/error.h"
#include "base/json.h"

extern const EmbeddedFile store_migrations[];

static bool apply_migration(Store *store, const EmbeddedFile *migration, GError **error)
{
    g_autoptr(Transaction) transaction = store_begin(store, error);
    if (transaction && store_script(store, migration->data, error) &&
        store_exec(store, error, "INSERT INTO migrations VALUES (?)", sql_text(migration->name)) &&
        store_commit(transaction, error))
        return true;
    return fail_prefix(error, "migration %s", migration->name);
}

json_t *migrations_applied(Store *store, GError **error)
{
    json_auto_t *table = store_row(store, error, "SELECT 1 FROM sqlite_master WHERE name = 'migrations'");
    if (!table)
        return NULL;
    json_auto_t *rows = json_is_null(table) ? json_array() : store_rows(store, error, "SELECT name FROM migrations");
    json_auto_t *names = rows ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *name = json_get_text(json_array_get(rows, i), "name", "");
        if (!embedded_find(store_migrations, name))
            return or_null(fail(error, ERROR_INVALID,
                                "it was written by a newer Thimble (it has migration %s)" NEXT_STEP
                                "Run that version or a later one. The store was not changed.",
                                name));
        json_array_append_new(names, json_text(name));
    }
    return json_steal(&names);
}

bool migrations_apply(Store *store, const json_t *applied, GError **error)
{
    if (!store_script(store, "CREATE TABLE IF NOT EXISTS migrations (name TEXT PRIMARY KEY) WITHOUT ROWID", error))
        return false;
    for (const EmbeddedFile *migration = store_migrations; migration->name; migration++)
        if (!json_array_has_text(applied, migration->name) && !apply_migration(store, migration, error))
            return false;
    return true;
}
