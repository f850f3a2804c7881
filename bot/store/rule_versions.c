#include "bot/store/rule_versions.h"

#include "base/wait.h"
#include "bot/store/history.h"
#include "bot/store/sql.h"

ROW_TYPE(rules_row, StoredRules, COLUMN(StoredRules, version), COLUMN(StoredRules, document));
ROW_TYPE(change_row, RulesChange, COLUMN(RulesChange, version), COLUMN(RulesChange, actor),
         COLUMN(RulesChange, summary), COLUMN(RulesChange, created_ms));

bool rule_versions_latest(Store *store, StoredRules **rules, GError **error)
{
    return store_one(store, &rules_row, rules, error, "SELECT * FROM rules ORDER BY version DESC LIMIT 1");
}

bool rule_versions_get(Store *store, int64_t version, StoredRules **rules, GError **error)
{
    return store_one(store, &rules_row, rules, error, "SELECT * FROM rules WHERE version = ?", sql_int(version));
}

bool rule_versions_add(Store *store, int64_t version, const json_t *document, const char *actor, const char *summary,
                       GError **error)
{
    g_autofree char *masked = history_mask(summary);
    return store_exec(store, error, "INSERT INTO rules VALUES (?, ?, ?, ?, ?)", sql_int(version), sql_json(document),
                      sql_text(actor), sql_text(masked), sql_int(now_ms()));
}

bool rule_versions_rewrite(Store *store, int64_t version, const json_t *document, GError **error)
{
    return store_exec(store, error, "UPDATE rules SET document = ? WHERE version = ?", sql_json(document),
                      sql_int(version));
}

GPtrArray *rule_versions_list(Store *store, int64_t before, int64_t limit, GError **error)
{
    return store_all(
        store, &change_row, error,
        "SELECT version, actor, summary, created_ms FROM rules WHERE version < ? ORDER BY version DESC LIMIT ?",
        sql_int(before), sql_int(limit));
}
