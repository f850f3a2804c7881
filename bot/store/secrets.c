#include "bot/store/secrets.h"

#include "base/error.h"
#include "bot/store/encryption.h"
#include "bot/store/sql.h"

typedef struct {
    char *name, *encrypted;
} SecretRow;
ROW_TYPE(secret_row, SecretRow, COLUMN(SecretRow, name), COLUMN(SecretRow, encrypted));

bool secrets_set(Store *store, const char *name, const char *value, GError **error)
{
    if (!value)
        return store_exec(store, error, "DELETE FROM secrets WHERE name = ?", sql_text(name));
    g_autofree char *encrypted = store_encrypt(store, name, value, error);
    return encrypted &&
           store_exec(store, error, "REPLACE INTO secrets VALUES (?, ?)", sql_text(name), sql_text(encrypted));
}

bool secrets_get(Store *store, const char *name, Secret **value, GError **error)
{
    g_autofree char *encrypted = NULL;
    *value = NULL;
    return store_text(store, &encrypted, error, "SELECT encrypted AS value FROM secrets WHERE name = ?",
                      sql_text(name)) &&
           (!encrypted || (*value = store_decrypt(store, name, encrypted, error)));
}

GStrv secrets_list_locked(Store *store, GError **error)
{
    g_autoptr(GPtrArray) rows = store_all(store, &secret_row, error, "SELECT * FROM secrets ORDER BY name");
    if (!rows)
        return NULL;
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (guint i = 0; i < rows->len; i++) {
        const SecretRow *row = rows->pdata[i];
        g_autoptr(Secret) value = store_decrypt(store, row->name, row->encrypted, NULL);
        if (!value)
            g_strv_builder_add(names, row->name);
    }
    return g_strv_builder_end(names);
}
