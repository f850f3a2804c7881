#include "bot/store/usage_counts.h"

#include "bot/store/sql.h"

ROW_TYPE(counts_row, UsageCounts, COLUMN(UsageCounts, pages_read), COLUMN(UsageCounts, notes_saved));

bool usage_counts_add(Store *store, UsageCounts more, GError **error)
{
    return store_exec(store, error,
                      "INSERT INTO usage_counts VALUES (strftime('%Y-%m', ?1 / 1000, 'unixepoch'), ?2, ?3)"
                      " ON CONFLICT DO UPDATE SET pages_read = pages_read + ?2, notes_saved = notes_saved + ?3",
                      sql_int(now_ms()), sql_int(more.pages_read), sql_int(more.notes_saved));
}

UsageCounts *usage_counts_of_month(Store *store, const char *month, GError **error)
{
    UsageCounts *counts = NULL;
    bool read = store_one(store, &counts_row, &counts, error,
                          "SELECT ifnull(sum(pages_read), 0) AS pages_read, ifnull(sum(notes_saved), 0) AS notes_saved"
                          " FROM usage_counts WHERE month = ?",
                          sql_text(month));
    return read ? counts : NULL;
}
