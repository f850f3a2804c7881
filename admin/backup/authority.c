#include "admin/backup/authority.h"

#include "base/json.h"
#include "bot/config/pauses.h"
#include "bot/config/shape.h"
#include "bot/config/widening.h"
#include "bot/policy/authorize.h"
#include "bot/store/facts.h"
#include "bot/store/rule_versions.h"

/* A pause in the backup that its own installation has ended since stays ended. */
static bool settle_pauses(Store *store, const Replaced *replaced, bool related, GError **error)
{
    json_auto_t *pauses = related ? json_object() : pauses_read(store, error);
    json_object_update(pauses, replaced->pauses);
    return pauses && pauses_write(store, pauses, error);
}

static bool settle_sandbox(Store *store, const Replaced *replaced, bool withholds, json_t *access, GError **error)
{
    bool enabled = false;
    if (!fact_get_switch(store, FACT_SANDBOX_ENABLED, &enabled, error))
        return false;
    if (!enabled || replaced->sandbox_enabled)
        return true;
    json_array_append_new(access, json_pack("{s:s, s:s}", "kind", "sandbox", "what", "the coding sandbox (on)"));
    return !withholds || fact_set_switch(store, FACT_SANDBOX_ENABLED, false, error);
}

/* The backup's own rules stay as the version before, for `thimble rules restore`. */
static json_t *settle_rules(Store *store, const Replaced *replaced, bool withholds, GError **error)
{
    g_autoptr(StoredRules) rules = NULL;
    if (!rule_versions_latest(store, &rules, error))
        return NULL;
    if (!rules)
        return json_array();
    if (!rules_complete(rules->document, error))
        return NULL;
    /* A newer version's rules may be refused, and still say what they allow. */
    json_auto_t *current = replaced->rules ? json_deep_copy(replaced->rules) : json_object();
    rules_complete(current, NULL);
    json_auto_t *access = widening_withhold(current, rules->document);
    bool settled = !withholds || json_array_size(access) == 0 ||
                   rule_versions_add(store, rules->version + 1, rules->document, OPERATOR,
                                     "backup.restore, without the access revoked since", error);
    return settled ? json_steal(&access) : NULL;
}

json_t *authority_settle(Store *store, const Replaced *replaced, bool with_access, bool *withheld, GError **error)
{
    bool related = false;
    g_autoptr(Transaction) transaction = store_begin(store, error);
    if (!transaction || !replaced_is_related(store, replaced, &related, error))
        return NULL;
    *withheld = related && !with_access;
    json_auto_t *access = settle_rules(store, replaced, *withheld, error);
    bool settled = access && settle_sandbox(store, replaced, *withheld, access, error) &&
                   settle_pauses(store, replaced, related, error) && replaced_copy_sign_ins(store, replaced, error) &&
                   store_commit(transaction, error);
    return settled ? json_steal(&access) : NULL;
}
