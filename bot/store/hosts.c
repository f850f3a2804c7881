#include "bot/store/hosts.h"

#include "base/wait.h"
#include "bot/store/sql.h"

ROW_TYPE(host_row, HostRow, COLUMN(HostRow, name), COLUMN(HostRow, draining), NULLABLE(HostRow, report),
         COLUMN(HostRow, seen_ms), COLUMN(HostRow, disks), COLUMN(HostRow, stranded));

GPtrArray *host_rows_list(Store *store, GError **error)
{
    return store_all(store, &host_row, error,
                     "SELECT *, (SELECT count(*) FROM disks WHERE host = name AND state != 'deleted') AS disks,"
                     " (SELECT count(*) FROM stranded_disks WHERE host = name) AS stranded FROM hosts");
}

bool host_row_put(Store *store, const char *name, const json_t *report, GError **error)
{
    return store_exec(store, error,
                      "INSERT INTO hosts (name, report, seen_ms) VALUES (?1, ?2, ?3)"
                      " ON CONFLICT DO UPDATE SET report = ?2, seen_ms = ?3",
                      sql_text(name), sql_json(report), sql_int(now_ms()));
}

bool host_row_set_draining(Store *store, const char *name, bool draining, GError **error)
{
    return store_exec(store, error, "UPDATE hosts SET draining = ? WHERE name = ?", sql_int(draining), sql_text(name));
}

bool host_row_delete(Store *store, const char *name, GError **error)
{
    return store_exec(store, error, "DELETE FROM hosts WHERE name = ?", sql_text(name));
}
