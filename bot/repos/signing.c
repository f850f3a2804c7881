#include "bot/repos/signing.h"

#include "base/regex.h"
#include "bot/repos/gitconfig.h"
#include "bot/repos/ssh_signature.h"
#include "bot/store/facts.h"
#include "bot/store/secrets.h"
#include "git/forge/rules.h"

#define KEY_SECRET "signing-key"
#define REQUIRED_FACT "signatures_required"

static bool is_set_to(Repos *repos, const char *value)
{
    g_autofree char *mode = setting_text(repos->config, SETTING_sign_commits);
    return g_str_equal(mode, value);
}

/* A signature that the forge cannot verify looks worse there than none. */
static bool lacks_account(const Forge *forge, const char *email)
{
    return forge && forge_is_app(forge) && !*email;
}

bool signing_committer(Repos *repos, char **email, GError **error)
{
    bool always = is_set_to(repos, "always"), required = false;
    *email = NULL;
    if (is_set_to(repos, "auto") && !fact_get_switch(repos->store, REQUIRED_FACT, &required, error))
        return false;
    if (!always && !required)
        return true;
    g_autofree char *chosen = setting_text(repos->config, SETTING_signing_email);
    g_autoptr(Forge) forge = repos_forge(repos, NULL);
    g_auto(CommitIdentity) identity = {0};
    if (!gitconfig_identity(repos, &identity, error))
        return false;
    if (always || !lacks_account(forge, chosen))
        *email = g_strdup(*chosen ? chosen : identity.email);
    return true;
}

bool signing_note_required(Repos *repos, GError **error)
{
    bool known = false;
    return fact_get_switch(repos->store, REQUIRED_FACT, &known, error) &&
           (known || fact_set_switch(repos->store, REQUIRED_FACT, true, error));
}

static Secret *private_key(Store *store, bool replace, GError **error)
{
    g_autoptr(Secret) key = NULL;
    if (!replace && (!secrets_get(store, KEY_SECRET, &key, error) || key))
        return g_steal_pointer(&key);
    /* Another thread may be making one too. */
    g_autoptr(Transaction) transaction = store_begin(store, error);
    if (!transaction || (!replace && (!secrets_get(store, KEY_SECRET, &key, error) || key)))
        return g_steal_pointer(&key);
    key = text_random_hex(SSH_KEY_BYTES);
    return secrets_set(store, KEY_SECRET, key, error) && store_commit(transaction, error) ? g_steal_pointer(&key)
                                                                                          : NULL;
}

char *signing_public_key(Repos *repos, bool replace, GError **error)
{
    g_autoptr(Secret) key = private_key(repos->store, replace, error);
    return key ? ssh_public_key(key, error) : NULL;
}

char *signing_sign(Repos *repos, GBytes *commit, GError **error)
{
    g_autofree char *email = NULL;
    if (!signing_committer(repos, &email, error))
        return NULL;
    if (!email)
        return or_null(fail(error, ERROR_NOT_CONFIGURED,
                            "Thimble does not sign commits now" NEXT_STEP
                            "Commit again without a signature. An admin can set sign_commits."));
    if (!commit || !commit_has_committer(commit, email))
        return or_null(fail(error, ERROR_PERMISSION_DENIED,
                            "Thimble signs only commits whose committer is %s" NEXT_STEP
                            "Leave the committer as it is configured; the author may be anyone.",
                            email));
    g_autoptr(Secret) key = private_key(repos->store, false, error);
    return key ? ssh_sign_commit(key, commit, error) : NULL;
}

static bool check_account(Repos *repos, Forge *forge, ForgeRepo repo, const char *login, Wait wait, GError **error)
{
    g_autofree char *key = signing_public_key(repos, false, error);
    if (!key)
        return false;
    g_auto(GStrv) keys = forge_signing_keys(forge, repo, login, wait, NULL);
    for (char **held = keys; held && *held; held++)
        if (g_str_has_prefix(*held, key))
            return true;
    return fail(error, ERROR_NOT_CONFIGURED,
                "%s can verify Thimble's signatures only if the account %s has its key, and %s" NEXT_STEP
                "An admin signs in as %s and adds `%s` as a signing key, at %s%s.",
                forge_title(forge), login, keys ? "it has not" : "its keys could not be read", login, key,
                forge_url(forge), forge_keys_page(forge));
}

bool signing_check_verified(Repos *repos, Forge *forge, ForgeRepo repo, Wait wait, GError **error)
{
    g_autofree char *email = setting_text(repos->config, SETTING_signing_email);
    if (is_set_to(repos, "never"))
        return fail(error, ERROR_NOT_CONFIGURED,
                    "signing is switched off" NEXT_STEP "An admin can run `thimble config set sign_commits auto`.");
    if (lacks_account(forge, email))
        return fail(
            error, ERROR_NOT_CONFIGURED,
            "GitHub cannot verify an App's signatures, since an App has no account to hold a key" NEXT_STEP
            "An admin adds the key that `thimble signing-key` prints to a machine account, as a signing key, and "
            "runs `thimble config set signing_email` with that account's noreply address; or lets the App "
            "bypass the ruleset.");
    if (!*email) {
        json_auto_t *identity = forge_identity(forge, wait, error);
        return identity && check_account(repos, forge, repo, json_get_text(identity, "login", ""), wait, error);
    }
    /* Only a noreply address tells whose keys to look at. */
    g_auto(GStrv) parts = g_regex_split(REGEX("\\A(?:[0-9]+[+-])?([^@]+)@users\\.noreply\\.", 0), email, 0);
    return g_strv_length(parts) < 2 || check_account(repos, forge, repo, parts[1], wait, error);
}
