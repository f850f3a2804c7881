#include "bot/store/replaced.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/store/facts.h"
#include "bot/store/sign_ins.h"
#include "bot/store/snapshot.h"
#include "bot/store/sql.h"

#define FOUNDED "SELECT created_ms AS value FROM rules ORDER BY version LIMIT 1"
#define FACT(name, fallback) "json(coalesce((SELECT value FROM facts WHERE name = '" name "'), '" fallback "'))"

bool replaced_read(const char *path, Replaced *replaced, Wait wait, GError **error)
{
    /* clang-format off */
    g_autofree char *text = store_peek(path,
        "SELECT json_array((" FOUNDED "), json((SELECT document FROM rules ORDER BY version DESC LIMIT 1)), "
        FACT(FACT_PAUSES, "{}") ", " FACT(FACT_SANDBOX_ENABLED, "false") ","
        " json((SELECT json_group_array(json_array(digest, kind, person, expires_ms)) FROM sign_ins)))",
        NULL, wait, error);
    /* clang-format on */
    json_auto_t *all = text ? json_parse_own(text, strlen(text), error) : NULL;
    Replaced read = {0};
    if (!all)
        return false;
    if (json_unpack(all, "[I, o, o, b, o]", &read.founded_ms, &read.rules, &read.pauses, &read.sandbox_enabled,
                    &read.sign_ins) < 0)
        return fail(error, ERROR_INVALID, "it has no rules");
    read.all = json_steal(&all);
    *replaced = read;
    return true;
}

void replaced_clear(Replaced *replaced)
{
    json_decref(replaced->all);
    *replaced = (Replaced){0};
}

bool replaced_is_related(Store *store, const Replaced *replaced, bool *related, GError **error)
{
    int64_t founded_ms = 0;
    bool read = store_int(store, &founded_ms, error, FOUNDED);
    *related = replaced->all && founded_ms == replaced->founded_ms;
    return read;
}

bool replaced_copy_sign_ins(Store *store, const Replaced *replaced, GError **error)
{
    return store_exec(store, error,
                      "DELETE FROM sign_ins WHERE kind != ?1 OR ?1 IN (SELECT value ->> 1 FROM json_each(?2))",
                      sql_int(SIGN_IN_METRICS), sql_json(replaced->sign_ins)) &&
           store_exec(
               store, error,
               "INSERT INTO sign_ins SELECT value ->> 0, value ->> 1, value ->> 2, value ->> 3 FROM json_each(?)",
               sql_json(replaced->sign_ins));
}
