#include "bot/workspaces/bases.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/config/grants.h"
#include "bot/config/settings.h"
#include "bot/store/thread_reads.h"
#include "bot/workspaces/allowance.h"
#include "bot/workspaces/internal.h"

struct BaseRules {
    Rules *rules;
    Allowance *allowance;
    char *installation;    /* its digest */
    json_t *access, *lost; /* by agent, once asked for: as base_access and base_access_lost */
};

static char *digest_of(const json_t *value)
{
    g_autofree char *text = value ? json_format(value) : g_strdup("");
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

BaseRules *base_rules_new(Config *config, Store *store, const json_t *installation)
{
    Allowance *allowance = allowance_new(config, store, installation);
    BaseRules *rules = g_new(BaseRules, 1);
    *rules = (BaseRules){allowance->rules, allowance, digest_of(installation), json_object(), json_object()};
    return rules;
}

void base_rules_free(BaseRules *rules)
{
    allowance_free(rules->allowance);
    g_free(rules->installation);
    json_decref(rules->access);
    json_decref(rules->lost);
    g_free(rules);
}

char *base_key(const BaseRules *rules, const char *agent, const char *repo)
{
    g_autoptr(Grant) grant = grant_find(rules->rules, agent, repo);
    if (!grant)
        return NULL;
    json_auto_t *inputs = json_pack("[I, s?, O?, O?, s]", (json_int_t)grant->forge_id, grant->url, grant->variables,
                                    json_object_get(grant->recipe, "setup"), rules->installation);
    return digest_of(inputs);
}

/* Under a whole owner, a repository that gets a URL of its own is no longer the forge's one that set-up could read. */
static void append_own_urls(GString *entry, const Rules *rules, const char *whole_owner)
{
    for (GTreeNode *node = g_tree_node_first(rules->repos_by_name); node; node = g_tree_node_next(node)) {
        const char *name = g_tree_node_key(node), *url = ((const RepoRules *)g_tree_node_value(node))->url;
        if (url && g_ascii_strncasecmp(name, whole_owner, strlen(whole_owner) - 1) == 0)
            g_string_append_printf(entry, " %s=%s", name, url);
    }
}

/* Whether a grant may push does not count, since a builder never can. */
static void add_grant(json_t *access, const Rules *rules, const GrantRule *grant)
{
    const RepoRules *repo = g_tree_lookup(rules->repos_by_name, grant->repo);
    g_autoptr(GString) entry = g_string_new(NULL);
    g_string_printf(entry, "grant %s %" PRId64 " %s", grant->repo, repo ? repo->forge_id : 0, grant->url ?: "");
    if (grant_is_whole_owner(grant->repo))
        append_own_urls(entry, rules, grant->repo);
    json_object_set_new(access, entry->str, json_true());
}

static void add_host(json_t *access, const json_t *host)
{
    g_autofree char *entry = g_strdup_printf("host %s:%" PRId64 " %s", json_get_text(host, "host", ""),
                                             json_get_int(host, "port", 0), json_get_text(host, "address", ""));
    g_autofree char *internal = g_strconcat("internal ", entry, NULL);
    json_object_set_new(access, entry, json_true());
    if (json_get_bool(host, "internal", false))
        json_object_set_new(access, internal, json_true());
}

/* The installation's own are in the base's key. */
static void add_registry(json_t *access, const Allowance *allowance, const Registry *registry)
{
    if (!registry->name || !allowance_lane_is_on(allowance, registry->agent, lane_find(registry->lane)))
        return;
    g_autofree char *entry = g_strdup_printf("registry %s %s %s", registry->lane, registry->url, registry->scope ?: "");
    json_object_set_new(access, entry, json_true());
}

json_t *base_access(BaseRules *rules, const char *agent)
{
    json_t *access = json_object_get(rules->access, agent);
    if (access)
        return access;
    json_object_set_new(rules->access, agent, access = json_object());
    const GPtrArray *grants = rules_grants_of(rules->rules, agent);
    for (guint i = 0; i < grants->len; i++)
        add_grant(access, rules->rules, grant_at(grants, i));
    json_auto_t *hosts = allowance_hosts(rules->allowance, agent);
    for (size_t i = 0; i < json_array_size(hosts); i++)
        add_host(access, json_array_get(hosts, i));
    g_autoptr(GArray) registries = allowance_registries(rules->allowance, agent);
    for (guint i = 0; i < registries->len; i++)
        add_registry(access, rules->allowance, registry_at(registries, i));
    return access;
}

bool base_check(BaseRules *rules, Store *store, const BaseRow *row, bool *is_valid, GError **error)
{
    g_autofree char *key = row->name ? base_key(rules, row->agent, row->repo) : NULL;
    *is_valid = false;
    if (!key || g_strcmp0(key, row->key) != 0)
        return true;
    if (!json_object_get(rules->lost, row->agent)) {
        int64_t lost = 0;
        if (!base_access_lost(store, row->host, row->agent, base_access(rules, row->agent), &lost, error))
            return false;
        json_object_set_new(rules->lost, row->agent, json_integer(lost));
    }
    *is_valid = row->access < json_integer_value(json_object_get(rules->lost, row->agent));
    return true;
}

/* A build has all of its agent's grants, and the thread that the workspace serves may hold fewer. */
static bool check_scope(Store *store, const WorkspaceRef *workspace, const char *repo, bool *is_valid, GError **error)
{
    int64_t served = workspace->thread ?: workspace->works_for;
    g_autoptr(GPtrArray) reads = base_reads_list(store, workspace->agent, repo, error);
    if (!reads || reads->len == 0 || !served)
        return reads != NULL;
    g_autoptr(Thread) thread = thread_get(store, served, error);
    for (guint i = 0; thread && i < reads->len; i++)
        *is_valid &= scope_covers(thread->scope, ((const ThreadRead *)reads->pdata[i])->repo);
    return thread != NULL;
}

char *base_find(Workspaces *workspaces, const char *host, const WorkspaceRef *workspace, const char *repo,
                const char *mirror, const json_t *installation)
{
    if (!repo || !setting_switch(workspaces->config, SETTING_spares))
        return NULL;
    /* An old base still serves people while the builder makes the next from nothing. */
    int64_t oldest_ms = workspace->owner == OWNER_BASE
                            ? now_ms() - setting_number(workspaces->config, SETTING_spare_max_age_s) * 1000
                            : 0;
    g_autoptr(GError) error = NULL;
    g_autoptr(BaseRules) rules = base_rules_new(workspaces->config, workspaces->store, installation);
    g_autoptr(BaseRow) row = NULL;
    bool is_valid = false;
    BaseId id = {host, workspace->agent, repo};
    /* A build that ends meanwhile may delete the lost access that the check looks for. It then resets the row too. */
    g_autoptr(BaseRow) again = NULL;
    if (!base_row_find(workspaces->store, id, &row, &error) ||
        (row && !base_check(rules, workspaces->store, row, &is_valid, &error)) ||
        (is_valid && !check_scope(workspaces->store, workspace, repo, &is_valid, &error)) ||
        (is_valid && !base_row_find(workspaces->store, id, &again, &error)))
        log_warn("no base of %s is used: %s", repo, error->message);
    bool fits = again && g_strcmp0(again->name, row->name) == 0 && g_strcmp0(row->mirror, mirror) == 0 &&
                row->founded_ms > oldest_ms;
    return fits ? g_strdup(row->name) : NULL;
}

GArray *bases_hosts(Workspaces *workspaces)
{
    g_autoptr(GPtrArray) hosts = hosts_list(workspaces->hosts);
    GArray *present = g_array_new(FALSE, FALSE, sizeof(BaseHost));
    for (guint i = 0; i < hosts->len; i++) {
        Host *host = hosts->pdata[i];
        BaseHost each = {host_name(host), !host_is_closed(host), host_changes(host)};
        if (host_state(host) != HOST_AWAY)
            g_array_append_val(present, each);
    }
    return present;
}

static json_t *ask_host(Workspaces *workspaces, const char *host, const char *op, json_t *taken_args, Wait wait,
                        GError **error)
{
    json_auto_t *args = taken_args;
    return host_call(hosts_named(workspaces->hosts, host), op, args, NULL, NULL, wait_within(wait, HOST_SLOW_S), error);
}

static int compare_names(const void *left, const void *right, void *data G_GNUC_UNUSED)
{
    return strcmp(left, right);
}

static GTree *parse_listing(json_t *bases, GError **error)
{
    g_autoptr(GTree) spares = g_tree_new_full(compare_names, NULL, g_free, NULL);
    bool is_valid = json_is_object(bases);
    const char *name;
    json_t *count;
    json_object_foreach (bases, name, count) {
        is_valid &= json_is_integer(count) && json_integer_value(count) >= 0;
        g_tree_insert(spares, g_strdup(name), GSIZE_TO_POINTER(json_integer_value(count)));
    }
    return is_valid ? g_steal_pointer(&spares)
                    : or_null(fail(error, ERROR_INVALID, "the host's list of bases is malformed"));
}

BaseSurvey *bases_survey(Workspaces *workspaces, const char *host, Wait wait, GError **error)
{
    Host *asked = hosts_named(workspaces->hosts, host);
    json_auto_t *listed =
        host_refresh_status(asked, wait, error) ? ask_host(workspaces, host, "base.list", NULL, wait, error) : NULL;
    GTree *spares = listed ? parse_listing(json_object_get(listed, "bases"), error) : NULL;
    if (!spares)
        return NULL;
    g_auto(HostInfo) info = host_info(asked);
    BaseSurvey *survey = g_new(BaseSurvey, 1);
    *survey = (BaseSurvey){json_incref(info.status.installation), info.status.free_disk_mb, spares};
    return survey;
}

void base_survey_free(BaseSurvey *survey)
{
    json_decref(survey->installation);
    g_tree_unref(survey->spares);
    g_free(survey);
}

int64_t base_survey_spares(const BaseSurvey *survey, const char *name)
{
    GTreeNode *node = name ? g_tree_lookup_node(survey->spares, name) : NULL;
    return node ? (int64_t)GPOINTER_TO_SIZE(g_tree_node_value(node)) : -1;
}

bool base_seal(Workspaces *workspaces, const WorkspaceRef *builder, const char *name, int64_t *size_mb, Wait wait,
               GError **error)
{
    json_auto_t *args = json_pack("{s:s}", "base", name);
    json_auto_t *sealed =
        workspace_call(workspaces, builder, "base.seal", args, NULL, NULL, wait_within(wait, HOST_SLOW_S), error);
    *size_mb = json_get_int(sealed, "size_mb", -1);
    return sealed && ((*size_mb >= 0 && *size_mb <= G_MAXINT32) ||
                      fail(error, ERROR_INVALID, "the host gave no size for the base"));
}

bool base_stock(Workspaces *workspaces, const char *host, const char *name, int64_t spares, Wait wait, GError **error)
{
    json_t *args = stock_request_format(&(StockRequest){name, spares, allowance_limits(workspaces->config)});
    json_auto_t *done = ask_host(workspaces, host, "base.stock", args, wait, error);
    return done != NULL;
}

bool base_drop(Workspaces *workspaces, const char *host, const char *name, Wait wait, GError **error)
{
    json_auto_t *done = ask_host(workspaces, host, "base.drop", json_pack("{s:s}", "base", name), wait, error);
    return done != NULL;
}

bool workspaces_are_busy(Workspaces *workspaces, const char *host)
{
    return slots_any_held(workspaces->slots, hosts_named(workspaces->hosts, host));
}
