#include "bot/store/sign_ins.h"

#include "base/wait.h"
#include "bot/store/sql.h"

bool sign_ins_add(Store *store, SignInKind kind, const char *token, const char *person, int64_t expires_ms,
                  GError **error)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
    g_autoptr(Transaction) transaction = store_begin(store, error);
    return transaction &&
           store_exec(store, error, "DELETE FROM sign_ins WHERE expires_ms < ? OR (kind = ?2 AND ?2 = ?3)",
                      sql_int(now_ms()), sql_int(kind), sql_int(SIGN_IN_METRICS)) &&
           store_exec(store, error, "INSERT INTO sign_ins VALUES (?, ?, ?, ?)", sql_text(digest), sql_int(kind),
                      sql_text(person), sql_int(expires_ms)) &&
           store_commit(transaction, error);
}

bool sign_ins_use(Store *store, SignInKind kind, const char *token, char **person, GError **error)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
#define VALID " FROM sign_ins WHERE digest = ? AND kind = ? AND expires_ms > ?"
    return store_query_text(store, person,
                            kind == SIGN_IN_LINK ? "DELETE" VALID " RETURNING person AS value"
                                                 : "SELECT person AS value" VALID,
                            SQL_VALUES(sql_text(digest), sql_int(kind), sql_int(now_ms())), error);
#undef VALID
}

bool sign_ins_delete_of(Store *store, const char *person, GError **error)
{
    return store_exec(store, error, "DELETE FROM sign_ins WHERE person = ? AND kind != ?", sql_text(person),
                      sql_int(SIGN_IN_METRICS));
}
