#include "bot/store/names.h"

#include "bot/store/sql.h"

ROW_TYPE(name_row, Name, COLUMN(Name, id), COLUMN(Name, name), COLUMN(Name, note), COLUMN(Name, offered));

char *names_fold(const char *text)
{
    g_autofree char *normal = g_utf8_normalize(text, -1, G_NORMALIZE_ALL_COMPOSE);
    return g_utf8_casefold(normal ?: "", -1);
}

void name_set(Store *store, const Name *name)
{
    g_autofree char *words = names_fold(name->name);
    bool same = false;
    store_exists(store, &same, NULL, "SELECT 1 FROM names WHERE (id, name, note, words, offered) = (?, ?, ?, ?, ?)",
                 sql_text(name->id), sql_text(name->name), sql_text(name->note), sql_text(words),
                 sql_int(name->offered));
    if (same)
        return;
    DEFER_FLUSH();
    store_exec(store, NULL, "REPLACE INTO names VALUES (?, ?, ?, ?, ?)", sql_text(name->id), sql_text(name->name),
               sql_text(name->note), sql_text(words), sql_int(name->offered));
}

void names_keep_channels(Store *store, const json_t *joined)
{
    DEFER_FLUSH();
    store_exec(store, NULL,
               "UPDATE names SET offered = 0 WHERE id < 'a' AND offered AND id NOT IN (SELECT key FROM json_each(?))",
               sql_json(joined));
}

Name *name_find(Store *store, const char *id)
{
    Name *name = NULL;
    store_one(store, &name_row, &name, NULL, "SELECT * FROM names WHERE id = ?", sql_text(id));
    return name;
}

char *name_or_id(Store *store, const char *id)
{
    g_autoptr(Name) known = name_find(store, id);
    return g_strdup(known ? known->name : id);
}

GPtrArray *names_search(Store *store, bool people, const char *text, int64_t limit, GError **error)
{
    g_autofree char *words = names_fold(text);
    return store_all(store, &name_row, error,
                     "SELECT * FROM names WHERE (id GLOB 'slack:*') = ?1 AND offered"
                     " AND (instr(words, ?2) OR id IN (upper(?2), 'slack:' || upper(?2)))"
                     " ORDER BY instr(words, ?2) > 1, words LIMIT ?3",
                     sql_int(people), sql_text(words), sql_int(limit));
}
