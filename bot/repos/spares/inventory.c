/* Which bases a host should have, and deleting those that it should not. */
#include <inttypes.h>
#include <string.h>

#include "bot/policy/authorize.h"
#include "bot/repos/coding.h"
#include "bot/repos/spares/internal.h"
#include "bot/store/checkouts.h"

/* Under a grant of a whole owner, a repository is kept ready for so long after a thread has used it. */
enum { RECENT_DAYS = 7, MAX_RECENT = 20 };

static GHashTable *name_table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static char *name_of(const char *agent, const char *repo)
{
    g_autofree char *lower = g_ascii_strdown(repo, -1);
    return g_strconcat(agent, " ", lower, NULL);
}

static void kept_base_free(void *data)
{
    KeptBase *base = data;
    row_free(base->row);
    g_free(base->key);
    g_free(base->wanted_tip);
    g_free(base);
}

Inventory *inventory_new(const char *host)
{
    Inventory *inventory = g_new(Inventory, 1);
    *inventory = (Inventory){g_strdup(host), g_ptr_array_new_with_free_func(kept_base_free), name_table_new(),
                             .is_stale = true, .behind = name_table_new()};
    return inventory;
}

void inventory_free(Inventory *inventory)
{
    g_free(inventory->host);
    g_ptr_array_unref(inventory->bases);
    g_hash_table_unref(inventory->by_name);
    g_hash_table_unref(inventory->behind);
    json_decref(inventory->installation);
    g_free(inventory->access_digest);
    g_free(inventory);
}

KeptBase *inventory_find(const Inventory *inventory, const char *agent, const char *repo)
{
    g_autofree char *name = name_of(agent, repo);
    return g_hash_table_lookup(inventory->by_name, name);
}

void inventory_note_behind(Inventory *inventory, const char *agent, const char *repo)
{
    g_hash_table_add(inventory->behind, name_of(agent, repo));
}

void inventory_mark_behind(Inventory *inventory)
{
    GHashTableIter names;
    g_hash_table_iter_init(&names, inventory->behind);
    for (void *name; g_hash_table_iter_next(&names, &name, NULL); g_hash_table_iter_remove(&names)) {
        KeptBase *base = g_hash_table_lookup(inventory->by_name, name);
        if (base && base->row->name)
            base->is_behind = true;
    }
}

char *base_conditions(Spares *spares, const Inventory *inventory, const KeptBase *base)
{
    return g_strdup_printf("%s %" PRId64 " %s", base->key ?: "", setting_number(spares->config, SETTING_spare_disk_mb),
                           inventory->access_digest);
}

/* More access may mend a base that failed, and leaves a good one alone. */
bool base_conditions_changed(Spares *spares, const Inventory *inventory, const KeptBase *base)
{
    g_autofree char *now = base_conditions(spares, inventory, base);
    size_t compared = strlen(now) - (base->row->problem ? 0 : strlen(inventory->access_digest));
    return !base->row->tried || strncmp(now, base->row->tried, compared) != 0;
}

/* `wanted` has the name of every row, and whether that is wanted. */
static bool want(Spares *spares, BaseId id, GHashTable *wanted, GError **error)
{
    g_autofree char *name = name_of(id.agent, id.repo);
    bool has_row = g_hash_table_contains(wanted, name);
    g_hash_table_insert(wanted, g_steal_pointer(&name), GINT_TO_POINTER(true));
    return has_row || base_row_add(spares->store, id, error);
}

static bool want_granted(Spares *spares, const char *host, GHashTable *wanted, GError **error)
{
    g_autoptr(Rules) rules = rules_get(spares->config);
    bool has_whole_owner = false;
    for (guint i = 0; i < rules->grants->len; i++) {
        const GrantRule *grant = grant_at(rules->grants, i);
        if (grant_is_whole_owner(grant->repo))
            has_whole_owner = true;
        else if (!want(spares, (BaseId){host, grant->agent, grant->repo}, wanted, error))
            return false;
    }
    if (!has_whole_owner)
        return true;
    g_autoptr(GPtrArray) recent =
        checkouts_used_since(spares->store, now_ms() - RECENT_DAYS * (G_TIME_SPAN_DAY / 1000), MAX_RECENT, error);
    for (guint i = 0; recent && i < recent->len; i++) {
        const UsedRepo *used = recent->pdata[i];
        if (grant_rule(rules, used->agent, used->repo) &&
            !want(spares, (BaseId){host, used->agent, used->repo}, wanted, error))
            return false;
    }
    return recent != NULL;
}

/* Deletes the row if it is not wanted, and resets it if its base is invalid or gone. */
static bool update_row(Spares *spares, const BaseRow *row, GHashTable *wanted, const BaseSurvey *survey,
                       BaseRules *rules, GError **error)
{
    g_autofree char *name = name_of(row->agent, row->repo);
    bool is_valid = false;
    if (!g_hash_table_lookup(wanted, name))
        return base_row_delete(spares->store, BASE_ID(row), error);
    return base_check(rules, spares->store, row, &is_valid, error) &&
           (!row->name || (is_valid && base_survey_spares(survey, row->name) >= 0) ||
            base_rows_reset(spares->store, BASE_ID(row), NULL, error));
}

/* Returns the rows as they then are. One transaction, so that many changes cost one flush. */
static GPtrArray *update_rows(Spares *spares, const char *host, const BaseSurvey *survey, BaseRules *rules,
                              GError **error)
{
    g_autoptr(Transaction) transaction = store_begin(spares->store, error);
    g_autoptr(GPtrArray) rows = transaction ? base_rows(spares->store, host, error) : NULL;
    g_autoptr(GHashTable) wanted = name_table_new();
    for (guint i = 0; rows && i < rows->len; i++) {
        const BaseRow *row = rows->pdata[i];
        g_hash_table_insert(wanted, name_of(row->agent, row->repo), NULL);
    }
    if (!rows || !want_granted(spares, host, wanted, error))
        return NULL;
    for (guint i = 0; i < rows->len; i++)
        if (!update_row(spares, rows->pdata[i], wanted, survey, rules, error))
            return NULL;
    return store_commit(transaction, error) ? base_rows(spares->store, host, error) : NULL;
}

static KeptBase *kept_base_new(Spares *spares, BaseRow *taken_row, KeptBase *before, const BaseSurvey *survey,
                               const BaseRules *rules)
{
    KeptBase *base = g_new(KeptBase, 1);
    *base = before ? *before : (KeptBase){0};
    base->row = taken_row;
    base->key = base_key(rules, taken_row->agent, taken_row->repo);
    base->spares = MAX(base_survey_spares(survey, taken_row->name), 0);
    base->may_work = base->key && authorize(spares->config, NULL, ACTION_WORK, .agent = taken_row->agent);
    bool is_same =
        before && g_strcmp0(before->key, base->key) == 0 && g_strcmp0(before->row->name, taken_row->name) == 0;
    base->wanted_tip = is_same && base->may_work ? g_steal_pointer(&before->wanted_tip) : NULL;
    base->copy_failed &= is_same;
    base->is_announced = false;
    return base;
}

/* Takes the rows out of the array. With none, `survey` and `rules` may be NULL. */
static void replace_bases(Spares *spares, Inventory *inventory, GPtrArray *rows, const BaseSurvey *survey,
                          const BaseRules *rules)
{
    GPtrArray *bases = g_ptr_array_new_with_free_func(kept_base_free);
    GHashTable *by_name = name_table_new();
    for (guint i = 0; rows && i < rows->len; i++) {
        BaseRow *row = g_steal_pointer(&rows->pdata[i]);
        KeptBase *base = kept_base_new(spares, row, inventory_find(inventory, row->agent, row->repo), survey, rules);
        g_ptr_array_add(bases, base);
        g_hash_table_insert(by_name, name_of(row->agent, row->repo), base);
    }
    g_ptr_array_unref(inventory->bases);
    g_hash_table_unref(inventory->by_name);
    inventory->bases = bases;
    inventory->by_name = by_name;
}

static char *digest_access(Spares *spares, BaseRules *rules)
{
    g_autoptr(Rules) current = rules_get(spares->config);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    for (guint i = 0; i < current->agents->len; i++) {
        g_autofree char *text = json_format(base_access(rules, ((const AgentRules *)current->agents->pdata[i])->name));
        g_checksum_update(sum, (const guchar *)text, -1);
    }
    return g_strdup(g_checksum_get_string(sum));
}

static bool is_used_by_job(Spares *spares, const char *name)
{
    HOLD(&spares->lock);
    for (guint i = 0; i < spares->jobs->len; i++)
        if (g_strcmp0(((const SpareJob *)spares->jobs->pdata[i])->name, name) == 0)
            return true;
    return false;
}

/* Deletes the surveyed bases, but for those in `kept`, which may be NULL. With it, jobs keep theirs too. */
static bool drop_others(Spares *spares, const char *host, BaseSurvey *survey, const GPtrArray *kept, Wait wait,
                        GError **error)
{
    for (guint i = 0; kept && i < kept->len; i++)
        g_tree_remove(survey->spares, ((const KeptBase *)kept->pdata[i])->row->name ?: "");
    for (GTreeNode *node = g_tree_node_first(survey->spares); node; node = g_tree_node_next(node)) {
        const char *name = g_tree_node_key(node);
        if (!(kept && is_used_by_job(spares, name)) && !base_drop(spares->workspaces, host, name, wait, error))
            return false;
    }
    return true;
}

bool bases_delete_all(Spares *spares, const char *host, Wait wait, GError **error)
{
    int64_t count = 0;
    if (!base_rows_reset(spares->store, (BaseId){.host = host}, &count, error))
        return false;
    if (count == 0)
        return true;
    /* Rows go last: while there is one, the host may still have a base. */
    g_autoptr(BaseSurvey) survey = bases_survey(spares->workspaces, host, wait, error);
    return survey && drop_others(spares, host, survey, NULL, wait, error) &&
           base_rows_delete(spares->store, host, error);
}

/* A host that does not answer is an error, and no reason to delete anything. */
static bool check_wanted(Spares *spares, Inventory *inventory, bool *is_wanted, Wait wait, GError **error)
{
    pthread_mutex_lock(&spares->lock);
    *is_wanted = inventory->is_open && setting_switch(spares->config, SETTING_spares);
    pthread_mutex_unlock(&spares->lock);
    g_autoptr(GError) off = NULL;
    if (!*is_wanted || coding_check_on(spares->repos, wait, &off))
        return true;
    *is_wanted = false;
    return error_is(off, ERROR_SANDBOX_OFF) || error_is(off, ERROR_SANDBOX_UNSUPPORTED) || fail_take(error, &off);
}

bool inventory_survey(Spares *spares, Inventory *inventory, Wait wait, GError **error)
{
    inventory->surveys++;
    bool is_wanted = false;
    g_autoptr(BaseSurvey) survey = NULL;
    if (!check_wanted(spares, inventory, &is_wanted, wait, error) ||
        (is_wanted && !(survey = bases_survey(spares->workspaces, inventory->host, wait, error))))
        return false;
    if (!survey || !survey->installation) {
        replace_bases(spares, inventory, NULL, NULL, NULL);
        return bases_delete_all(spares, inventory->host, wait, error);
    }
    g_autoptr(BaseRules) rules = base_rules_new(spares->config, spares->store, survey->installation);
    g_autoptr(GPtrArray) rows = update_rows(spares, inventory->host, survey, rules, error);
    if (!rows)
        return false;
    replace_bases(spares, inventory, rows, survey, rules);
    json_decref(inventory->installation);
    inventory->installation = json_incref(survey->installation);
    g_free(inventory->access_digest);
    inventory->access_digest = digest_access(spares, rules);
    inventory->free_disk_mb = survey->free_disk_mb;
    for (guint i = 0; i < inventory->bases->len; i++) {
        KeptBase *base = inventory->bases->pdata[i];
        base->is_due = base->key && base_conditions_changed(spares, inventory, base);
    }
    return drop_others(spares, inventory->host, survey, inventory->bases, wait, error);
}
