#include "bot/config/edits.h"

#include <string.h>

#include "base/error_field.h"
#include "base/json.h"
#include "bot/config/grants.h"
#include "workspace/lanes/lanes.h"

static void set_or_remove(json_t *object, const char *key, json_t *value)
{
    if (value && !json_is_null(value))
        json_object_set(object, key, value);
    else
        json_object_del(object, key);
}

void edit_membership(json_t *list, const char *item, bool on)
{
    for (size_t i = json_array_size(list); !on && i-- > 0;)
        if (g_str_equal(json_string_value(json_array_get(list, i)), item))
            json_array_remove(list, i);
    if (on && !json_array_has_text(list, item))
        json_array_append_new(list, json_string(item));
}

json_t *edit_read_list(json_t *value)
{
    if (!json_is_string(value))
        return json_deep_copy(value);
    json_t *list = json_array();
    g_auto(GStrv) items = g_strsplit_set(json_string_value(value), ", \n", -1);
    for (char **item = items; *item; item++)
        if (**item)
            json_array_append_new(list, json_string(*item));
    return list;
}

static bool read_state(const json_t *args, bool *on, GError **error)
{
    const char *state = json_get_text(args, "state", "");
    *on = g_str_equal(state, "on");
    return *on || g_str_equal(state, "off") || fail(error, ERROR_INVALID, "say on or off, not '%.64s'", state);
}

static json_t *find_agent(json_t *rules, const json_t *args, GError **error)
{
    const char *name = json_get_text(args, "agent", DEFAULT_AGENT);
    json_t *agent = json_object_get(json_object_get(rules, "agents"), name);
    return agent ? agent : or_null(fail(error, ERROR_NOT_FOUND, "no agent is named '%.64s'", name));
}

static char *read_repo(const json_t *args, GError **error)
{
    const char *typed = json_require_text(args, "repo", error);
    return (typed ? grant_parse_name(typed, error) : NULL) ?: or_null(fail_field(error, "repo"));
}

static json_t *ensure_repository(json_t *rules, const char *name)
{
    json_t *repositories = json_object_get(rules, "repositories");
    const char *key = grant_key(repositories, name);
    return json_ensure_object(repositories, key ? key : name);
}

bool edit_setting(json_t *rules, const void *args, GError **error)
{
    if (json_is_object(json_object_get(args, "values")))
        return json_object_update(json_object_get(rules, "settings"), json_object_get(args, "values")) == 0;
    const char *key = json_require_text(args, "key", error);
    if (key)
        set_or_remove(json_object_get(rules, "settings"), key, json_object_get(args, "value"));
    return key != NULL;
}

static const json_t *repository_of(const json_t *rules, const char *name)
{
    const json_t *repositories = json_object_get(rules, "repositories");
    return json_object_get(repositories, grant_key(repositories, name) ?: name);
}

/* A name has one address, so all the agents that hold it must mean the same repository. */
static bool check_same_address(json_t *rules, const json_t *agent, const char *name, const json_t *args, GError **error)
{
    const json_t *now = repository_of(rules, name);
    const char *url = json_get_text(now, "url", NULL);
    int64_t id = json_get_int(now, "forge_id", 0);
    if (g_strcmp0(url, json_get_text(args, "url", NULL)) == 0 && (!id || id == json_get_int(args, "forge_id", id)))
        return true;
    const char *holder = NULL;
    json_t *other = NULL;
    json_object_foreach (json_object_get(rules, "agents"), holder, other) {
        const json_t *grants = json_object_get(other, "grants");
        if (other != agent && (grant_key(grants, name) || grant_owner_key(grants, name)))
            return fail(error, ERROR_CONFLICT,
                        "the agent %s holds %s as another repository: %s" NEXT_STEP
                        "Grant this one under another name, or revoke that grant first.",
                        holder, name, url ?: "the one on the forge") ||
                   fail_field(error, "repo");
    }
    return true;
}

/* A whole owner would take in the names that other agents hold with a URL. */
static bool check_owner_addresses(json_t *rules, const json_t *agent, const char *whole_owner, GError **error)
{
    const json_t *grants = json_object_get(agent, "grants");
    const char *name = NULL;
    json_t *repository = NULL;
    json_object_foreach (json_object_get(rules, "repositories"), name, repository)
        if (g_ascii_strncasecmp(name, whole_owner, strlen(whole_owner) - 1) == 0 && !grant_key(grants, name) &&
            !grant_owner_key(grants, name) && !check_same_address(rules, agent, name, NULL, error))
            return fail_next_step(error, "Grant the owner's repositories one by one, or revoke that grant first.");
    return true;
}

bool edit_add_grant(json_t *rules, const void *args, GError **error)
{
    g_autofree char *name = read_repo(args, error);
    json_t *agent = name ? find_agent(rules, args, error) : NULL;
    if (!agent || !(grant_is_whole_owner(name) ? check_owner_addresses(rules, agent, name, error)
                                               : check_same_address(rules, agent, name, args, error)))
        return false;
    json_t *grants = json_object_get(agent, "grants");
    const char *key = grant_key(grants, name);
    json_object_set_new(grants, key ? key : name,
                        json_string(json_get_bool(args, "read_only", false) ? "read" : "write"));
    if (!grant_is_whole_owner(name)) {
        json_t *repository = ensure_repository(rules, name);
        set_or_remove(repository, "url", json_object_get(args, "url"));
        set_or_remove(repository, "forge_id", json_object_get(args, "forge_id"));
    }
    return true;
}

/* The recipe and the variables stay, for a later grant. The address goes, or a whole-owner grant would inherit it. */
static void forget_address(json_t *rules, const char *name)
{
    json_t *repositories = json_object_get(rules, "repositories");
    g_autofree char *key = g_strdup(grant_key(repositories, name));
    json_t *repository = key ? json_object_get(repositories, key) : NULL;
    json_object_del(repository, "url");
    json_object_del(repository, "forge_id");
    if (repository && json_object_size(repository) == 0)
        json_object_del(repositories, key);
}

/* Without its own grant, a repository falls under that of its whole owner. */
static bool check_not_widened(const json_t *rules, const char *agent, const json_t *grants, const char *name,
                              GError **error)
{
    const char *wider = grant_owner_key(grants, name);
    bool writes = wider && g_str_equal(json_get_text(grants, wider, ""), "write");
    bool gains = writes && g_str_equal(json_get_text(grants, name, ""), "read");
    if (!gains && !(wider && json_object_get(repository_of(rules, name), "url")))
        return true;
    return fail(error, ERROR_CONFLICT,
                "the agent %s also holds %s, so without this grant it could %s %s on the forge" NEXT_STEP
                "Revoke %s first. If that access is what you want, add --with-access.",
                agent, wider, writes ? "write to" : "read", name, wider);
}

bool edit_remove_grant(json_t *rules, const void *args, GError **error)
{
    g_autofree char *name = read_repo(args, error);
    if (!name || !find_agent(rules, args, error))
        return false;
    bool removed = false;
    bool kept = false;
    const char *agent_name = NULL;
    json_t *agent = NULL;
    json_object_foreach (json_object_get(rules, "agents"), agent_name, agent) {
        json_t *grants = json_object_get(agent, "grants");
        bool is_meant = g_str_equal(json_get_text(args, "agent", agent_name), agent_name);
        if (is_meant && grant_key(grants, name) && !json_get_bool(args, "with_access", false) &&
            !check_not_widened(rules, agent_name, grants, grant_key(grants, name), error))
            return false;
        for (const char *key; is_meant && (key = grant_key(grants, name));) {
            g_autofree char *spelling = g_strdup(key);
            removed = json_object_del(grants, spelling) == 0;
        }
        kept |= grant_key(grants, name) != NULL;
    }
    if (!kept)
        forget_address(rules, name);
    if (removed)
        return true;
    return fail(error, ERROR_NOT_FOUND, "there is no grant for %s" NEXT_STEP "`thimble grant list` shows them.", name);
}

Url *edit_read_host(const json_t *args, GError **error)
{
    const char *typed = json_require_text(args, "host", error);
    if (!typed)
        return NULL;
    g_autofree char *text = g_strconcat(strstr(typed, "://") ? "" : "https://", typed, NULL);
    Url *url = url_parse(text, NULL);
    return url ? url
               : or_null(fail(error, ERROR_INVALID, "'%.200s' is not HOST or HOST:PORT", typed) ||
                         fail_field(error, "host"));
}

static json_t *take_host(json_t *hosts, const Url *url)
{
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        json_t *host = json_array_get(hosts, i);
        if (g_str_equal(json_get_text(host, "host", ""), url->host) && json_get_int(host, "port", 0) == url->port) {
            json_incref(host);
            json_array_remove(hosts, i);
            return host;
        }
    }
    return NULL;
}

bool edit_allow_host(json_t *rules, const void *args, GError **error)
{
    g_autoptr(Url) url = edit_read_host(args, error);
    if (!url)
        return false;
    json_t *hosts = json_object_get(rules, "hosts");
    json_decref(take_host(hosts, url));
    json_t *download_only = json_get_bool(args, "download_only", false) ? json_true() : NULL;
    json_array_append_new(hosts,
                          json_pack("{s:o, s:i, s:b, s:O*, s:O*}", "host", json_text(url->host), "port", url->port,
                                    "internal", json_get_bool(args, "internal", false), "download_only", download_only,
                                    "address", json_object_get(args, "address")));
    return true;
}

bool edit_allow_downloads(json_t *rules, const void *args, GError **error)
{
    g_autoptr(Url) url = edit_read_host(args, error);
    if (!url)
        return false;
    json_t *hosts = json_object_get(rules, "hosts");
    json_array_append_new(hosts, take_host(hosts, url)
                                     ?: json_pack("{s:o, s:i, s:b}", "host", json_text(url->host), "port", url->port,
                                                  "download_only", true));
    return true;
}

bool edit_remove_host(json_t *rules, const void *args, GError **error)
{
    g_autoptr(Url) url = edit_read_host(args, error);
    if (!url)
        return false;
    json_auto_t *removed = take_host(json_object_get(rules, "hosts"), url);
    return removed || fail(error, ERROR_NOT_FOUND, "%s:%d is not among the allowed hosts", url->host, url->port);
}

bool edit_lane(json_t *rules, const void *args, GError **error)
{
    const char *name = json_require_text(args, "lane", error), *state = json_get_text(args, "state", "");
    if (!name)
        return false;
    const Lane *lane = lane_find(name);
    if (!lane)
        return fail(error, ERROR_INVALID,
                    "'%.64s' is not a package lane, such as npm" NEXT_STEP "`thimble network list` shows them.", name);
    if (!g_strv_contains((const char *const[]){"on", "off", "auto", NULL}, state))
        return fail(error, ERROR_INVALID, "say on, off or auto, not '%.64s'", state);
    bool by_need = g_str_equal(state, "auto") && !lane->starts_on;
    set_or_remove(json_object_get(rules, "lanes"), name, by_need ? NULL : json_boolean(!g_str_equal(state, "off")));
    return true;
}

bool edit_add_registry(json_t *rules, const void *args, GError **error)
{
    const char *name = json_require_text(args, "name", error);
    if (!name || (json_get_text(args, "agent", NULL) && !find_agent(rules, args, error)))
        return false;
    json_t *record = json_deep_copy(args);
    json_object_del(record, "name");
    json_object_set_new(json_ensure_object(rules, "registries"), name, record);
    return true;
}

bool edit_remove_registry(json_t *rules, const void *args, GError **error)
{
    const char *name = json_get_text(args, "name", "");
    return json_object_del(json_object_get(rules, "registries"), name) == 0 ||
           fail(error, ERROR_NOT_FOUND, "no registry is named '%.64s'" NEXT_STEP "`thimble registry list` shows them.",
                name);
}

static bool edit_repository_table(json_t *rules, const json_t *args, const char *table, const char *key_argument,
                                  const char *value_argument, GError **error)
{
    g_autofree char *name = read_repo(args, error);
    const char *key = name ? json_require_text(args, key_argument, error) : NULL;
    if (key)
        set_or_remove(json_ensure_object(ensure_repository(rules, name), table), key,
                      json_object_get(args, value_argument));
    return key != NULL;
}

bool edit_recipe(json_t *rules, const void *args, GError **error)
{
    json_t *steps = json_object_get(args, "steps"), *command = NULL;
    if (!json_is_object(steps))
        return edit_repository_table(rules, args, "recipe", "step", "command", error);
    g_autofree char *name = read_repo(args, error);
    if (!name)
        return false;
    const char *step = NULL;
    json_object_foreach (steps, step, command)
        set_or_remove(json_ensure_object(ensure_repository(rules, name), "recipe"), step, command);
    return true;
}

bool edit_variable(json_t *rules, const void *args, GError **error)
{
    return edit_repository_table(rules, args, "variables", "name", "value", error);
}

bool edit_excused_test(json_t *rules, const void *args, GError **error)
{
    g_autofree char *name = read_repo(args, error);
    const char *test = name ? json_require_text(args, "test", error) : NULL;
    if (!test)
        return false;
    json_t *repository = ensure_repository(rules, name);
    json_auto_t *tests = json_incref(json_object_get(repository, "excused_tests")) ?: json_array();
    bool removes = json_get_bool(args, "remove", false);
    if (removes && !json_array_has_text(tests, test))
        return fail(error, ERROR_NOT_FOUND, "%s has no such mark" NEXT_STEP "`thimble rules export` shows the marks.",
                    name);
    edit_membership(tests, test, !removes);
    set_or_remove(repository, "excused_tests", json_array_size(tests) > 0 ? tests : NULL);
    return true;
}

bool edit_channel_repo(json_t *rules, const void *args, GError **error)
{
    const char *channel = json_require_text(args, "channel", error);
    if (!channel)
        return false;
    json_object_del(json_object_get(rules, "channels"), channel);
    if (!json_get_text(args, "repo", NULL))
        return true;
    g_autofree char *name = read_repo(args, error);
    if (name)
        json_object_set_new(json_object_get(rules, "channels"), channel, json_pack("{s:s}", "repo", name));
    return name != NULL;
}

bool edit_agent_channel(json_t *rules, const void *args, GError **error)
{
    bool on = false;
    const char *channel = json_require_text(args, "channel", error);
    json_t *agent = channel && read_state(args, &on, error) ? find_agent(rules, args, error) : NULL;
    if (agent)
        edit_membership(json_object_get(agent, "channels"), channel, on);
    return agent != NULL;
}

bool edit_person(json_t *rules, const void *args, GError **error)
{
    const char *typed = json_require_text(args, "person", error);
    const char *role = typed ? json_require_text(args, "role", error) : NULL;
    if (!role)
        return false;
    g_autofree char *id = g_strconcat(strchr(typed, ':') ? "" : "slack:", typed, NULL);
    json_t *person = json_ensure_object(json_object_get(rules, "people"), id);
    json_object_set_new(person, "role", json_string(role));
    if (json_object_get(args, "name"))
        json_object_set(person, "name", json_object_get(args, "name"));
    return true;
}

bool edit_permission(json_t *rules, const void *args, GError **error)
{
    bool on = false;
    const char *permission = json_require_text(args, "permission", error);
    if (!permission || !read_state(args, &on, error))
        return false;
    json_t *held = json_object_get(json_object_get(rules, "roles"), json_get_text(args, "role", ""));
    if (!held)
        return fail(error, ERROR_INVALID, "the role must be admin or member; an owner holds every permission");
    if (!g_strv_contains(permission_names, permission))
        return fail(error, ERROR_INVALID, "the permission must be admin.configure, run_code or push");
    edit_membership(held, permission, on);
    return true;
}
