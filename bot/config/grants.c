#include "bot/config/grants.h"

#include <string.h>

#include "base/dialect.h"
#include "base/error.h"
#include "base/http/url.h"
#include "base/json.h"
#include "base/regex.h"
#include "bot/config/config.h"

enum { MAX_CHOICES_BYTES = 2000, MAX_NAME_BYTES = 255 };

const char *grant_key(const json_t *object, const char *name)
{
    json_t *members = (json_t *)object;
    for (void *member = json_object_iter(members); member; member = json_object_iter_next(members, member))
        if (g_ascii_strcasecmp(json_object_iter_key(member), name) == 0)
            return json_object_iter_key(member);
    return NULL;
}

static bool check_spellings(json_t *by_repo, const char *place, GError **error)
{
    json_auto_t *seen = json_object();
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (by_repo, name, value) {
        g_autofree char *folded = g_ascii_strdown(name, -1);
        if (json_object_get(seen, folded))
            return fail(error, ERROR_INVALID,
                        "%.100s names one repository twice, as '%.200s' and '%.200s'" NEXT_STEP "Keep one of them.",
                        place, json_get_text(seen, folded, ""), name);
        json_object_set_new(seen, folded, json_text(name));
    }
    return true;
}

bool grants_check_spellings(json_t *document, GError **error)
{
    const char *name = NULL;
    json_t *agent = NULL;
    json_object_foreach (json_object_get(document, "agents"), name, agent) {
        g_autofree char *place = g_strdup_printf("agents.%s.grants", name);
        if (!check_spellings(json_object_get(agent, "grants"), place, error))
            return false;
    }
    return check_spellings(json_object_get(document, "repositories"), "repositories", error);
}

bool grant_is_whole_owner(const char *name)
{
    return g_str_has_suffix(name, "/*");
}

char *grant_owner_above(const char *name)
{
    const char *slash = memrchr(name, '/', strlen(name) - (grant_is_whole_owner(name) ? strlen("/*") : 0));
    return slash ? g_strdup_printf("%.*s/*", (int)(slash - name), name) : NULL;
}

const char *grant_owner_key(const json_t *grants, const char *name)
{
    g_autofree char *owner = grant_owner_above(name);
    return owner ? grant_key(grants, owner) ?: grant_owner_key(grants, owner) : NULL;
}

static const GrantRule *nearest_rule(const AgentRules *holder, const char *name)
{
    const GrantRule *rule = g_tree_lookup(holder->grants_by_repo, name);
    g_autofree char *owner = rule ? NULL : grant_owner_above(name);
    return owner ? nearest_rule(holder, owner) : rule;
}

const GrantRule *grant_rule(const Rules *rules, const char *agent, const char *repo)
{
    const AgentRules *holder = rules_agent(rules, agent);
    return holder && !grant_is_whole_owner(repo) ? nearest_rule(holder, repo) : NULL;
}

Grant *grant_find(const Rules *rules, const char *agent, const char *repo)
{
    const GrantRule *rule = grant_rule(rules, agent, repo);
    if (!rule)
        return NULL;
    const RepoRules *known = g_tree_lookup(rules->repos_by_name, repo) ?: &(RepoRules){0};
    Grant *grant = g_new(Grant, 1);
    /* Under a whole-owner grant nobody has spelt the name for us, and every spelling must give the same one. */
    *grant = (Grant){.name = grant_is_whole_owner(rule->repo) ? g_ascii_strdown(repo, -1) : g_strdup(rule->repo),
                     .url = g_strdup(known->url),
                     .forge_id = known->forge_id,
                     .agent = g_strdup(agent),
                     .write = rule->write,
                     .recipe = json_incref(known->recipe),
                     .variables = json_incref(known->variables),
                     .excused_tests = json_incref(known->excused_tests)};
    return grant;
}

void grant_free(Grant *grant)
{
    if (!grant)
        return;
    g_free(grant->name);
    g_free(grant->url);
    g_free(grant->agent);
    json_decref(grant->recipe);
    json_decref(grant->variables);
    json_decref(grant->excused_tests);
    g_free(grant);
}

static bool name_covers(const char *name, const char *repo)
{
    return (grant_is_whole_owner(name) ? g_ascii_strncasecmp(name, repo, strlen(name) - 1)
                                       : g_ascii_strcasecmp(name, repo)) == 0;
}

bool scope_covers(const Scope *scope, const char *repo)
{
    for (size_t i = 0; scope && i < json_array_size(scope->repos); i++)
        if (name_covers(json_string_value(json_array_get(scope->repos, i)) ?: "", repo))
            return true;
    return !scope;
}

static void add_held(GPtrArray *held, const GrantRule *rule, const char *repo, const Scope *scope)
{
    GrantRule narrowed = {rule->agent, repo, rule->url, rule->write && (!scope || scope->write)};
    g_ptr_array_add(held, g_memdup2(&narrowed, sizeof narrowed));
}

GPtrArray *grants_held(const Rules *rules, Grantee grantee)
{
    const GPtrArray *all = grantee.agent ? rules_grants_of(rules, grantee.agent) : rules->grants;
    GPtrArray *held = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < all->len; i++)
        if (scope_covers(grantee.scope, grant_at(all, i)->repo))
            add_held(held, grant_at(all, i), grant_at(all, i)->repo, grantee.scope);
    /* A scope may name one repository of an owner that is granted whole. */
    for (size_t i = 0; grantee.scope && i < json_array_size(grantee.scope->repos); i++) {
        const char *repo = json_string_value(json_array_get(grantee.scope->repos, i)) ?: "";
        const GrantRule *rule = grant_rule(rules, grantee.agent, repo);
        if (rule && !scope_covers(grantee.scope, rule->repo))
            add_held(held, rule, repo, grantee.scope);
    }
    return held;
}

json_t *grants_describe(const Rules *rules, Grantee grantee)
{
    g_autoptr(GPtrArray) held = grants_held(rules, grantee);
    json_t *list = json_array();
    for (guint i = 0; i < held->len; i++) {
        const GrantRule *grant = grant_at(held, i);
        json_array_append_new(list, json_pack("{s:s, s:s, s:b, s:s?}", "agent", grant->agent, "repo", grant->repo,
                                              "write", grant->write, "url", grant->url));
    }
    return list;
}

char *grant_default_repo(Config *config, Grantee grantee, const char *channel, GError **error)
{
    g_autoptr(Rules) rules = rules_get(config);
    return grant_default_in(rules, grantee, channel, error);
}

char *grant_default_in(const Rules *rules, Grantee grantee, const char *channel, GError **error)
{
    const char *chosen = channel ? g_tree_lookup(rules->repo_by_channel, channel) : NULL;
    g_autoptr(Grant) grant =
        chosen && scope_covers(grantee.scope, chosen) ? grant_find(rules, grantee.agent, chosen) : NULL;
    if (grant)
        return g_strdup(grant->name);
    g_autoptr(GPtrArray) held = grants_held(rules, grantee);
    if (held->len == 0)
        return or_null(fail(error, ERROR_REPO_NOT_CHOSEN,
                            "no repository has been granted to this %s" NEXT_STEP
                            "An admin can grant one with `thimble grant add OWNER/NAME`.",
                            grantee.scope ? "thread" : "agent"));
    const char *first = grant_at(held, 0)->repo;
    if (held->len == 1 && !grant_is_whole_owner(first))
        return g_strdup(first);
    g_autoptr(GString) choices = g_string_new(NULL);
    for (guint i = 0; error && i < held->len && choices->len < MAX_CHOICES_BYTES; i++)
        g_string_append_printf(choices, "%s%s", i ? ", " : "", grant_at(held, i)->repo);
    return or_null(fail(error, ERROR_REPO_NOT_CHOSEN, "which repository? These are granted: %.*s", MAX_CHOICES_BYTES,
                        choices->str));
}

/* After OWNER/NAME may come one of the repository's pages. Anything else may be the name itself, on a forge that lies
 * beneath a path or has groups within groups. */
static bool is_only_page_after(const char *typed, const GMatchInfo *match)
{
    const GRegex *page =
        REGEX("\\A(?:\\.git|/*(?:[?#\\s]|\\z)|/(?:-|actions|activity|blame|blob|branches|commits?|compare|discussions|"
              "issues|projects|pulls?|raw|releases|settings|src|tags|tree|wiki)(?:[/?#\\s]|\\z))",
              G_REGEX_CASELESS | G_REGEX_RAW);
    const GRegex *github = REGEX("\\A\\s*(?:https?://)?(?:www\\.)?github\\.com/", G_REGEX_CASELESS | G_REGEX_RAW);
    int end = 0;
    g_match_info_fetch_pos(match, 2, NULL, &end);
    return g_regex_match(page, typed + end, 0, NULL) || g_regex_match(github, typed, 0, NULL);
}

bool grant_typed_is_on(const char *typed, const char *forge)
{
    const GRegex *regex = REGEX("\\A\\s*(?|(https?)://([^/]+)|()[a-z+]+://(?:[^/@]*@)?([^/:]+)|()[\\w.-]+@([\\w.-]+):"
                                "|()([\\w-]+(?:\\.[\\w-]+)+)/[^/]+/[^/])",
                                G_REGEX_CASELESS | G_REGEX_RAW);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, typed, 0, &match))
        return true;
    g_autofree char *scheme = g_match_info_fetch(match, 1), *place = g_match_info_fetch(match, 2);
    g_autoptr(Url) own = url_parse(forge, NULL);
    g_autofree char *text = own ? g_strconcat(own->scheme, "://", place, NULL) : NULL;
    g_autoptr(Url) url = text ? url_parse(text, NULL) : NULL;
    /* SSH has a port of its own. */
    if (!url || (*scheme && url->port != own->port))
        return false;
    bool has_alias = g_str_has_prefix(url->host, "www.") || g_str_has_prefix(url->host, "ssh.");
    return g_str_equal(url->host, own->host) || (has_alias && g_str_equal(strchr(url->host, '.') + 1, own->host));
}

static char *fail_name(const char *typed, GError **error)
{
    return or_null(fail(error, ERROR_INVALID,
                        "'%.200s' does not name a repository" NEXT_STEP "Give it as OWNER/NAME, or as its URL.",
                        typed));
}

/* NULL unless `path` is a name, or the path of one of its pages, which begin at a part that is one dash. */
static char *parse_nested_path(const char *path)
{
    const GRegex *regex = REGEX("\\A\\s*((?:(?![.-]+/)[A-Za-z0-9_.-]{1,100}/){1,20}"
                                "(?:(?![.-]+(?:\\.git)?(?:[/?#!\\s]|\\z))[A-Za-z0-9_.-]{1,100}?|\\*))"
                                "(?:\\.git)?(?:/+|/-/\\S*|/?[?#!]\\S*)?\\s*\\z",
                                G_REGEX_RAW);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *name = g_regex_match(regex, path, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    return name && strlen(name) <= MAX_NAME_BYTES ? g_steal_pointer(&name) : NULL;
}

/* A group's name may have dots, so only the forge's own host is known without a scheme. A forge that lies beneath a
 * path has that in its web addresses, and not in those of SSH. */
static char *parse_nested_name(const char *typed, const char *forge)
{
    g_autofree char *own = g_regex_escape_string(strstr(forge, "://") + strlen("://"), -1);
    g_autofree char *pattern =
        g_strdup_printf("\\A\\s*(?:(?:https?://(?:[^/@]*@)?)?%s/|[a-z+]+://[^/]+/|[\\w.-]+@[\\w.-]+:/?)", own);
    g_autoptr(GRegex) server = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autofree char *path = g_regex_replace_literal(server, typed, -1, 0, "", 0, NULL);
    return path ? parse_nested_path(path) : NULL;
}

char *grant_parse_name(const char *typed, GError **error)
{
    g_autofree char *nested_at = dialect_nested_at();
    if (nested_at)
        return parse_nested_name(typed, nested_at) ?: fail_name(typed, error);
    /* A first part with a dot and two more parts after it is a host: github.com/acme/shop. */
    const GRegex *regex =
        REGEX("\\A\\s*(?:[a-z+]+://[^/]+/|[\\w.-]+@[\\w.-]+:/?|[\\w-]+(?:\\.[\\w-]+)+/(?=[^/]+/[^/]))?"
              "((?!\\.\\.?/)[A-Za-z0-9_.-]{1,100})/((?!\\.\\.?(?:\\.git)?(?:[/?#\\s]|\\z))[A-Za-z0-9_.-]{1,100}?|\\*)"
              "(?:\\.git)?(?:[/?#]\\S*)?\\s*\\z",
              G_REGEX_CASELESS | G_REGEX_RAW);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, typed, 0, &match))
        return fail_name(typed, error);
    if (is_only_page_after(typed, match))
        return g_match_info_expand_references(match, "\\1/\\2", NULL);
    /* The rules may still hold such a name from another forge, and it must be possible to revoke it. */
    int start = 0;
    g_match_info_fetch_pos(match, 1, &start, NULL);
    return (start == 0 ? parse_nested_path(typed) : NULL)
               ?: or_null(fail(error, ERROR_INVALID,
                               "the address is ambiguous: its path has more parts than an owner and a name" NEXT_STEP
                               "Give the repository as OWNER/NAME."));
}
