#include "bot/agent/model/google.h"

#include <stdatomic.h>
#include <string.h>

#include "base/error.h"
#include "base/http/http.h"
#include "base/json.h"
#include "base/keyed_lock.h"
#include "bot/agent/model/faults.h"
#include "git/forge/jwt.h"

#define NEW_KEY "Check this machine's clock, or give THIMBLE_GOOGLE_KEY_FILE a new JSON key of the service account."
enum { LIFE_S = 3600, RENEW_EARLY_S = 300 };

static KeyedLock *lock; /* of `kept`; unlike a mutex, its waiters can be stopped */
static struct {
    char *account;            /* a hash of what the token was made from */
    Secret *token, *previous; /* the previous one stays masked, since requests may still be using it */
    _Atomic int64_t renew_ms;
} kept;

static void make_lock(void)
{
    lock = keyed_lock_new();
}

static Secret *sign_assertion(const GoogleKey *key, GError **error)
{
    EVP_PKEY *private_key = jwt_read_key(key->private_key, NULL);
    if (!private_key)
        return or_null(fail(error, ERROR_BAD_CREDENTIALS,
                            "the private_key in THIMBLE_GOOGLE_KEY is not an RSA key in PEM" NEXT_STEP
                            "Use the service account's JSON key file as Google made it."));
    json_int_t now_s = now_ms() / 1000;
    json_auto_t *claims = json_pack("{s:s, s:s, s:s, s:I, s:I}", "iss", key->email, "scope",
                                    "https://www.googleapis.com/auth/cloud-platform", "aud",
                                    "https://oauth2.googleapis.com/token", "iat", now_s, "exp", now_s + LIFE_S);
    Secret *assertion = jwt_sign_claims(private_key, claims, error);
    EVP_PKEY_free(private_key);
    return assertion;
}

static HttpResponse *ask_for_token(const GoogleKey *key, Wait wait, GError **error)
{
    g_autoptr(Secret) assertion = sign_assertion(key, error);
    if (!assertion)
        return NULL;
    g_autoptr(Secret) form =
        g_strconcat("grant_type=urn%3Aietf%3Aparams%3Aoauth%3Agrant-type%3Ajwt-bearer&assertion=", assertion, NULL);
    const char *headers[] = {"Content-Type: application/x-www-form-urlencoded", NULL};
    HttpRequest request = {.url = key->token_url, .headers = headers, .body = form, .body_size = strlen(form)};
    return http_send(&request, wait, error);
}

static bool explain_no_token(const HttpResponse *response, GError **error)
{
    long status = response->status;
    g_autofree char *said = fault_quote_text(response->body->str, response->body->len);
    if (status == 429 || status >= 500)
        return fail(error, ERROR_UNAVAILABLE, "Google gave no token (HTTP %ld: %s)", status, said);
    return fail(error, ERROR_BAD_CREDENTIALS,
                "Google gave no token for THIMBLE_GOOGLE_KEY (HTTP %ld: %s)" NEXT_STEP NEW_KEY, status, said);
}

static bool renew(const GoogleKey *key, const char *account, Wait wait, GError **error)
{
    g_autoptr(HttpResponse) response = ask_for_token(key, wait, error);
    if (!response)
        return false;
    json_auto_t *reply = http_json(response);
    const char *token = json_get_text(reply, "access_token", "");
    if (response->status != 200 || !*token)
        return explain_no_token(response, error);
    secret_forget(kept.previous);
    secret_free(kept.previous);
    kept.previous = kept.token;
    kept.token = g_strdup(token);
    secret_register(kept.previous);
    secret_register(kept.token);
    g_free(kept.account);
    kept.account = g_strdup(account);
    kept.renew_ms = now_ms() + 1000 * (CLAMP(json_get_int(reply, "expires_in", 0), 0, LIFE_S) - RENEW_EARLY_S);
    return true;
}

Secret *google_token(const GoogleKey *key, Wait wait, GError **error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_lock);
    g_autoptr(Secret) whole = g_strjoin(" ", key->email, key->token_url, key->private_key, NULL);
    g_autofree char *account = g_compute_checksum_for_string(G_CHECKSUM_SHA256, whole, -1);
    g_autoptr(HeldKey) held = keyed_lock_acquire(lock, "token", wait, error);
    if (!held)
        return NULL;
    bool is_good = g_strcmp0(account, kept.account) == 0 && now_ms() < kept.renew_ms;
    return is_good || renew(key, account, wait, error) ? g_strdup(kept.token) : NULL;
}

void google_token_discard(void)
{
    kept.renew_ms = 0;
}
