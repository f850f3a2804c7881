#include "bot/config/grants.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/config/rules.h"

const char *grant_key(const json_t *object, const char *name)
{
    json_t *members = (json_t *)object;
    for (void *member = json_object_iter(members); member; member = json_object_iter_next(members, member))
        if (g_ascii_strcasecmp(json_object_iter_key(member), name) == 0)
            return json_object_iter_key(member);
    return NULL;
}

bool grant_is_whole_owner(const char *name)
{
    return g_str_has_suffix(name, "/*");
}

static json_t *grants_of(const json_t *rules, const char *agent)
{
    return json_object_get(rules_agent(rules, agent), "grants");
}

static json_t *repository_of(const json_t *rules, const char *name)
{
    const json_t *repositories = json_object_get(rules, "repositories");
    const char *key = grant_key(repositories, name);
    return key ? json_object_get(repositories, key) : NULL;
}

Grant *grant_find(Config *config, const char *agent, const char *repo, bool write, GError **error)
{
    g_autofree char *name = grant_parse_name(repo, error);
    if (!name)
        return NULL;
    json_auto_t *rules = rules_get(config);
    const json_t *grants = grants_of(rules, agent);
    g_autofree char *whole_owner = g_strdup_printf("%.*s/*", (int)strcspn(name, "/"), name);
    const char *exact = grant_key(grants, name);
    const char *key = exact ? exact : grant_key(grants, whole_owner);
    bool writable = key && g_str_equal(json_get_text(grants, key, ""), "write");
    if (!key || grant_is_whole_owner(name) || (write && !writable)) {
        if (key && write && !writable)
            fail(error, ERROR_REPO_READ_ONLY, "%s is granted for reading only", name);
        else
            fail(error, ERROR_REPO_NOT_GRANTED, "%s has not been granted to this agent", name);
        bool is_default = g_str_equal(agent, DEFAULT_AGENT);
        return or_null(fail_next_step(error, "An admin can grant it with `thimble grant add %s%s%s`.", name,
                                      is_default ? "" : " --agent ", is_default ? "" : agent));
    }
    const json_t *repository = repository_of(rules, name);
    Grant *grant = g_new(Grant, 1);
    /* Under a whole-owner grant nobody has spelt the name for us, and every spelling must give the same one. */
    *grant = (Grant){.name = exact ? g_strdup(exact) : g_ascii_strdown(name, -1),
                     .url = g_strdup(json_get_text(repository, "url", NULL)),
                     .forge_id = json_get_int(repository, "forge_id", 0),
                     .write = writable,
                     .recipe = json_incref(json_object_get(repository, "recipe")),
                     .variables = json_incref(json_object_get(repository, "variables"))};
    return grant;
}

void grant_free(Grant *grant)
{
    if (!grant)
        return;
    g_free(grant->name);
    g_free(grant->url);
    json_decref(grant->recipe);
    json_decref(grant->variables);
    g_free(grant);
}

json_t *grants_list(Config *config, const char *agent)
{
    json_auto_t *rules = rules_get(config);
    json_t *list = json_array();
    const char *name = NULL;
    json_t *record = NULL;
    json_object_foreach (json_object_get(rules, "agents"), name, record) {
        const char *repo = NULL;
        json_t *access = NULL;
        json_object_foreach (json_object_get(record, "grants"), repo, access)
            if (!agent || g_str_equal(agent, name))
                json_array_append_new(list, json_pack("{s:s, s:s, s:b, s:s?}", "agent", name, "repo", repo, "write",
                                                      g_str_equal(json_string_value(access), "write"), "url",
                                                      json_get_text(repository_of(rules, repo), "url", NULL)));
    }
    return list;
}

char *grant_default_repo(Config *config, const char *agent, const char *channel, GError **error)
{
    json_auto_t *rules = rules_get(config);
    const char *chosen =
        json_get_text(json_object_get(json_object_get(rules, "channels"), channel ? channel : ""), "repo", NULL);
    g_autoptr(Grant) grant = chosen ? grant_find(config, agent, chosen, false, NULL) : NULL;
    if (grant)
        return g_strdup(grant->name);

    json_t *grants = grants_of(rules, agent);
    g_autoptr(GString) choices = g_string_new(NULL);
    for (void *member = json_object_iter(grants); member; member = json_object_iter_next(grants, member))
        g_string_append_printf(choices, "%s%s", choices->len ? ", " : "", json_object_iter_key(member));
    if (json_object_size(grants) == 1 && !grant_is_whole_owner(choices->str))
        return g_strdup(choices->str);
    if (json_object_size(grants) > 0)
        return or_null(
            fail(error, ERROR_REPO_NOT_CHOSEN, "which repository? These are granted: %.2000s", choices->str));
    return or_null(fail(error, ERROR_REPO_NOT_CHOSEN,
                        "no repository has been granted to this agent" NEXT_STEP
                        "An admin can grant one with `thimble grant add OWNER/NAME`."));
}

char *grant_parse_name(const char *typed, GError **error)
{
    /* A first part with a dot and two more parts after it is a host: github.com/acme/shop. */
    static const char pattern[] =
        "\\A\\s*(?:[a-z+]+://[^/]+/|[\\w.-]+@[\\w.-]+:/?|[\\w-]+(?:\\.[\\w-]+)+/(?=[^/]+/[^/]))?"
        "((?!\\.\\.?/)[A-Za-z0-9_.-]{1,100})/((?!\\.\\.?(?:\\.git)?(?:[/?#\\s]|\\z))[A-Za-z0-9_.-]{1,100}?|\\*)"
        "(?:\\.git)?(?:[/?#]\\S*)?\\s*\\z";
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match(regex, typed, 0, &match))
        return g_match_info_expand_references(match, "\\1/\\2", NULL);
    return or_null(fail(error, ERROR_INVALID,
                        "'%.200s' does not name a repository" NEXT_STEP "Give it as OWNER/NAME, or as its URL.",
                        typed));
}
