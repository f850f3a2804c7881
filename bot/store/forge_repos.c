#include "bot/store/forge_repos.h"

#include "bot/store/sql.h"

ROW_TYPE(known_row, KnownRepo, COLUMN(KnownRepo, id), COLUMN(KnownRepo, full_name), COLUMN(KnownRepo, clone_url),
         COLUMN(KnownRepo, default_branch));

bool known_repo_get(Store *store, const char *forge, const char *name, KnownRepo **row, GError **error)
{
    return store_one(store, &known_row, row, error, "SELECT * FROM forge_repos WHERE forge = ? AND name = ?",
                     sql_text(forge), sql_text(name));
}

bool known_repo_save(Store *store, const char *forge, const char *name, const KnownRepo *repo, GError **error)
{
    return store_exec(store, error,
                      "REPLACE INTO forge_repos (forge, name, id, full_name, clone_url, default_branch)"
                      " SELECT ?1, name, ?3, ?4, ?5, ?6"
                      " FROM (SELECT ?2 AS name UNION SELECT name FROM forge_repos WHERE forge = ?1 AND id = ?3)",
                      sql_text(forge), sql_text(name), sql_int(repo->id), sql_text(repo->full_name),
                      sql_text(repo->clone_url), sql_text(repo->default_branch));
}

bool renamed_repo_save(Store *store, const char *name, const char *granted_as, GError **error)
{
    return store_exec(store, error, "REPLACE INTO renamed_repos (name, granted_as) VALUES (?, ?)", sql_text(name),
                      sql_text(granted_as));
}

bool renamed_repo_get(Store *store, const char *name, char **granted_as, GError **error)
{
    return store_text(store, granted_as, error, "SELECT granted_as AS value FROM renamed_repos WHERE name = ?",
                      sql_text(name));
}

bool ci_path_get(Store *store, const char *mirror, char **path, GError **error)
{
    return store_text(store, path, error, "SELECT path AS value FROM ci_paths WHERE mirror = ?", sql_text(mirror));
}

bool ci_path_save(Store *store, const char *mirror, const char *path, GError **error)
{
    g_autofree char *before = NULL;
    return ci_path_get(store, mirror, &before, error) &&
           (g_strcmp0(before, path) == 0 ||
            store_exec(store, error, "REPLACE INTO ci_paths VALUES (?, ?)", sql_text(mirror), sql_text(path)));
}

GStrv known_repo_names(Store *store, GError **error)
{
    return store_texts(store, error, "SELECT min(name) AS value FROM forge_repos GROUP BY forge, id");
}
