#include "bot/store/scrub.h"

#include "base/error.h"
#include "base/lock.h"
#include "bot/store/internal.h"
#include "bot/store/search.h"

bool scrub_history(Store *store, const char *value, const char *marker, GError **error)
{
    /* In JSON a value stands escaped. One that matches outside a string is no secret, and is left. */
#define ESCAPED "substr(json_quote(?1), 2, length(json_quote(?1)) - 2)"
#define DETAIL "replace(detail, " ESCAPED ", ?2)"
    return store_exec(store, error,
                      "UPDATE history SET subject = replace(subject, ?1, ?2), reason = replace(reason, ?1, ?2),"
                      " detail = iif(json_valid(" DETAIL "), " DETAIL ", detail)"
                      " WHERE instr(subject, ?1) OR instr(reason, ?1) OR instr(detail, " ESCAPED ")",
                      sql_text(value), sql_text(marker)) &&
           store_exec(store, error, "UPDATE rules SET summary = replace(summary, ?1, ?2) WHERE instr(summary, ?1)",
                      sql_text(value), sql_text(marker));
#undef DETAIL
#undef ESCAPED
}

bool scrub_files(Store *store, GError **error)
{
    if (!search_erase_deleted(store, wait_forever(NULL), error) || !store_script(store, "VACUUM", error))
        return false;
    HOLD(&store->lock);
    return sqlite3_wal_checkpoint_v2(store->writer.db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL) == SQLITE_OK ||
           fail(error, ERROR_FAILED, "emptying the store's log: %s", sqlite3_errmsg(store->writer.db));
}
