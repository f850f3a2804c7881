/* Which bases should exist, and deleting those that should not. */
#include "bot/config/grants.h"
#include "bot/policy/authorize.h"
#include "bot/repos/spares/state.h"

/* Under a grant of a whole owner, a repository is kept ready for so long after a thread has used it. */
enum { RECENT_DAYS = 7, MAX_RECENT = 20, MAX_RECENT_THREADS = 500 };

static bool is_same(const json_t *one, const json_t *other)
{
    return json_equal(json_object_get(one, "agent"), json_object_get(other, "agent")) &&
           g_ascii_strcasecmp(json_get_text(one, "repo", ""), json_get_text(other, "repo", "")) == 0;
}

static bool is_among(const json_t *row, const json_t *rows)
{
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (is_same(row, json_array_get(rows, i)))
            return true;
    return false;
}

/* [{"agent", "repo"}] */
static json_t *list_wanted(Spares *spares, GError **error)
{
    g_autoptr(Rules) rules = rules_get(spares->config);
    const GPtrArray *grants = rules->grants;
    json_auto_t *wanted = json_array();
    for (size_t i = 0; i < grants->len; i++)
        if (!grant_is_whole_owner(grant_at(grants, i)->repo))
            json_array_append_new(wanted, json_pack("{s:s, s:s}", "agent", grant_at(grants, i)->agent, "repo",
                                                    grant_at(grants, i)->repo));
    if (json_array_size(wanted) == grants->len)
        return json_steal(&wanted);
    json_auto_t *recent = store_rows(spares->store, error,
                                     "SELECT agent, repo FROM (SELECT workspace AS name, updated_ms FROM threads WHERE"
                                     " updated_ms > ? ORDER BY updated_ms DESC LIMIT ?) JOIN workspaces USING (name)"
                                     " JOIN checkouts ON workspace = id"
                                     " GROUP BY agent, repo ORDER BY max(updated_ms) DESC LIMIT ?",
                                     sql_int(now_ms() - RECENT_DAYS * (G_TIME_SPAN_DAY / 1000)),
                                     sql_int(MAX_RECENT_THREADS), sql_int(MAX_RECENT));
    for (size_t i = 0; i < json_array_size(recent); i++) {
        json_t *used = json_array_get(recent, i);
        const GrantRule *grant = grant_rule(rules, json_get_text(used, "agent", ""), json_get_text(used, "repo", ""));
        if (grant && !is_among(used, wanted))
            json_array_append(wanted, used);
    }
    return recent ? json_steal(&wanted) : NULL;
}

static bool settle_row(Spares *spares, json_t *row, const json_t *survey, GError **error)
{
    const char *agent = json_get_text(row, "agent", ""), *repo = json_get_text(row, "repo", "");
    const char *name = json_get_text(row, "name", NULL);
    g_autofree char *key = base_key(spares->workspaces, agent, repo, json_object_get(survey, "installation"));
    int64_t copies = name ? json_get_int(json_object_get(survey, "bases"), name, -1) : 0;
    json_object_set_new(row, "wanted_key", json_text(key));
    json_object_set_new(row, "spares", json_integer(MAX(copies, 0)));
    if (!name || (copies >= 0 && g_strcmp0(key, json_get_text(row, "key", "")) == 0))
        return true;
    json_object_del(row, "name");
    json_object_del(row, "tried");
    return store_exec(spares->store, error,
                      "UPDATE bases SET name = NULL, tried = NULL, updated_ms = ?"
                      " WHERE host = ? AND agent = ? AND repo = ?",
                      sql_int(now_ms()), sql_text(json_get_text(row, "host", "")), sql_text(agent), sql_text(repo));
}

/* Deletes the bases that no row names. */
static bool sweep(Spares *spares, const json_t *survey, const json_t *rows, Wait wait, GError **error)
{
    json_auto_t *unnamed = json_copy(json_object_get(survey, "bases"));
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_object_del(unnamed, json_get_text(json_array_get(rows, i), "name", ""));
    const char *name;
    json_t *copies;
    json_object_foreach (unnamed, name, copies)
        if (!base_drop(spares->workspaces, json_get_text(survey, "host", ""), name, wait, error))
            return false;
    return true;
}

json_t *ledger_settle(Spares *spares, const json_t *survey, Wait wait, GError **error)
{
    const char *host = json_get_text(survey, "host", "");
    json_auto_t *wanted = list_wanted(spares, error);
    for (size_t i = 0; i < json_array_size(wanted); i++)
        if (!store_exec(spares->store, error,
                        "INSERT OR IGNORE INTO bases (host, agent, repo, updated_ms) VALUES (?, ?, ?, ?)",
                        sql_text(host), sql_text(json_get_text(json_array_get(wanted, i), "agent", "")),
                        sql_text(json_get_text(json_array_get(wanted, i), "repo", "")), sql_int(now_ms())))
            return NULL;
    json_auto_t *rows = wanted ? store_rows(spares->store, error,
                                            "SELECT * FROM bases WHERE host = ? ORDER BY checked_ms", sql_text(host))
                               : NULL;
    json_auto_t *kept = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        if (is_among(row, wanted)
                ? !settle_row(spares, row, survey, error) || json_array_append(kept, row) < 0
                : !store_exec(spares->store, error, "DELETE FROM bases WHERE host = ? AND agent = ? AND repo = ?",
                              sql_text(host), sql_text(json_get_text(row, "agent", "")),
                              sql_text(json_get_text(row, "repo", ""))))
            return NULL;
    }
    return rows && sweep(spares, survey, kept, wait, error) ? json_steal(&kept) : NULL;
}

/* Rows go last: while there is one, the keeper knows that the shelf may need sweeping. */
bool ledger_clear(Spares *spares, const char *host, Wait wait, GError **error)
{
    json_auto_t *disowned =
        store_rows(spares->store, error, "UPDATE bases SET name = NULL WHERE host = ? RETURNING 1", sql_text(host));
    if (json_array_size(disowned) == 0)
        return disowned != NULL;
    json_auto_t *survey = bases_survey(spares->workspaces, host, wait, error);
    return survey && sweep(spares, survey, NULL, wait, error) &&
           store_exec(spares->store, error, "DELETE FROM bases WHERE host = ?", sql_text(host));
}
