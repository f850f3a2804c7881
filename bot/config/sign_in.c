#include "bot/config/sign_in.h"

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "base/wait.h"
#include "bot/config/settings.h"
#include "bot/config/state.h"
#include "bot/store/store.h"

enum { TOKEN_BYTES = 24 };

static int64_t expiry(Config *config, SignInKind kind)
{
    if (kind == SIGN_IN_METRICS)
        return INT64_MAX;
    int64_t minutes = kind == SIGN_IN_LINK ? SIGN_IN_LINK_MINUTES : setting_number(config, SETTING_sign_in_hours) * 60;
    return now_ms() + minutes * 60000;
}

Secret *sign_in_issue(Config *config, SignInKind kind, const char *person, GError **error)
{
    g_autoptr(Secret) token = text_random_hex(TOKEN_BYTES);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
    g_autoptr(Transaction) transaction = store_begin(config->store, error);
    bool stored =
        transaction &&
        store_exec(config->store, error, "DELETE FROM sign_ins WHERE expires_ms < ? OR (kind = ?2 AND ?2 = ?3)",
                   sql_int(now_ms()), sql_int(kind), sql_int(SIGN_IN_METRICS)) &&
        store_exec(config->store, error, "INSERT INTO sign_ins VALUES (?, ?, ?, ?)", sql_text(digest), sql_int(kind),
                   sql_text(person), sql_int(expiry(config, kind))) &&
        store_commit(transaction, error);
    return stored ? g_steal_pointer(&token) : NULL;
}

Secret *sign_in_link(Config *config, const char *page_url, const char *person, GError **error)
{
    g_autoptr(Secret) token = sign_in_issue(config, SIGN_IN_LINK, person, error);
    g_autofree char *public = setting_text(config, SETTING_public_url);
    const char *base = *public ? public : page_url;
    return token ? g_strconcat(base, g_str_has_suffix(base, "/") ? "" : "/", "#login=", token, NULL) : NULL;
}

char *sign_in_person(Config *config, SignInKind kind, const char *token, GError **error)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
#define VALID " FROM sign_ins WHERE digest = ? AND kind = ? AND expires_ms > ?"
    json_auto_t *row = store_query_row(
        config->store, kind == SIGN_IN_LINK ? "DELETE" VALID " RETURNING person" : "SELECT person" VALID,
        SQL_VALUES(sql_text(digest), sql_int(kind), sql_int(now_ms())), error);
#undef VALID
    if (json_is_null(row))
        fail(error, ERROR_NOT_SIGNED_IN,
             kind == SIGN_IN_LINK ? "this link has been used, or has expired" : "you are not signed in");
    return g_strdup(json_get_text(row, "person", NULL));
}

bool sign_in_end(Config *config, const char *person, GError **error)
{
    return store_exec(config->store, error, "DELETE FROM sign_ins WHERE person = ? AND kind != ?", sql_text(person),
                      sql_int(SIGN_IN_METRICS));
}
