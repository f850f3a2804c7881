#include "bot/store/time_zones.h"

#include "bot/store/sql.h"

enum { MAX_OFFSET_S = 18 * 3600 };

ROW_TYPE(zone_row, PersonZone, COLUMN(PersonZone, name), COLUMN(PersonZone, offset_s));

void time_zone_set(Store *store, const char *person, const char *name, int64_t offset_s)
{
    /* GLib would take any other name for the path of a file. */
    if (!g_regex_match_simple("\\A[A-Za-z][A-Za-z0-9/_+-]{0,63}\\z", name, 0, 0) || offset_s < -MAX_OFFSET_S ||
        offset_s > MAX_OFFSET_S)
        return;
    g_autoptr(PersonZone) known = time_zone_find(store, person);
    if (known && g_str_equal(known->name, name) && known->offset_s == offset_s)
        return;
    DEFER_FLUSH();
    store_exec(store, NULL, "REPLACE INTO time_zones VALUES (?, ?, ?)", sql_text(person), sql_text(name),
               sql_int(offset_s));
}

PersonZone *time_zone_find(Store *store, const char *person)
{
    PersonZone *zone = NULL;
    store_one(store, &zone_row, &zone, NULL, "SELECT * FROM time_zones WHERE person = ?", sql_text(person));
    return zone;
}
