#include "bot/config/widening.h"

#include <string.h>

#include "base/json.h"
#include "bot/config/grants.h"
#include "bot/config/settings.h"

typedef struct Row Row;

/* One member of the two documents. `current` is NULL if that document lacks it. */
typedef struct {
    const Row *row;
    const char *owner; /* what the path's star stands for */
    const json_t *current;
    json_t *earlier;
    json_t *withheld;
    const json_t *current_document, *earlier_document;
} Place;

struct Row {
    const char *path;         /* with slashes between its members, and a star for each key of an object */
    const char *kind, *title; /* for programs, and for people */
    const char *owner;        /* what to call the star's key */
    void (*narrow)(const Place *place);
    /* For narrow_list: whether the current rules give what the item does. */
    bool (*is_held)(const Place *place, const json_t *item);
    /* For narrow_ranked: how much access an object gives under that key. */
    int (*rank)(const json_t *object, const char *key);
};

static void note(const Place *place, const char *name, const json_t *level)
{
    const Row *row = place->row;
    g_autoptr(GString) what = g_string_new(NULL);
    g_string_printf(what, "%s %s", row->title, name);
    if (level)
        g_string_append_printf(what, " (%s)", json_string_value(level) ?: json_is_false(level) ? "off" : "on");
    if (row->owner)
        g_string_append_printf(what, " for the %s %s", row->owner, place->owner);
    json_array_append_new(place->withheld, json_pack("{s:s, s:s}", "kind", row->kind, "what", what->str));
}

static void keep_current(const json_t *current, json_t *earlier, const char *key)
{
    if (json_object_get(current, key))
        json_object_set_new(earlier, key, json_deep_copy(json_object_get(current, key)));
    else
        json_object_del(earlier, key);
}

static bool is_listed(const Place *place, const json_t *item)
{
    return json_array_has_text(place->current, json_string_value(item));
}

static void narrow_list(const Place *place)
{
    for (size_t i = 0; i < json_array_size(place->earlier);) {
        const json_t *item = json_array_get(place->earlier, i);
        if (place->row->is_held(place, item)) {
            i++;
            continue;
        }
        note(place, json_string_value(item), NULL);
        json_array_remove(place->earlier, i);
    }
}

/* The agent whose list names the channel, or NULL. */
static const char *agent_naming(const json_t *document, const char *channel)
{
    json_t *agents = json_object_get(document, "agents");
    for (void *member = json_object_iter(agents); member; member = json_object_iter_next(agents, member))
        if (json_array_has_text(json_object_get(json_object_iter_value(member), "channels"), channel))
            return json_object_iter_key(member);
    return NULL;
}

/* A star stands for the channels that no agent names. */
static bool holds_channel(const Place *place, const json_t *item)
{
    const char *channel = json_string_value(item);
    const char *agent = agent_naming(place->current_document, channel) ?: agent_naming(place->current_document, "*");
    return g_strcmp0(agent, place->owner) == 0;
}

/* A star would also take in a channel that is another agent's now, and that the earlier rules do not name. */
static bool star_gains_nothing(const Place *place, const json_t *item)
{
    json_t *agents =
        g_str_equal(json_string_value(item), "*") ? json_object_get(place->current_document, "agents") : NULL;
    for (void *member = json_object_iter(agents); member; member = json_object_iter_next(agents, member)) {
        const json_t *channels = json_object_get(json_object_iter_value(member), "channels");
        for (size_t i = 0; !g_str_equal(json_object_iter_key(member), place->owner) && i < json_array_size(channels);
             i++)
            if (!agent_naming(place->earlier_document, json_string_value(json_array_get(channels, i))))
                return false;
    }
    return true;
}

static const json_t *find_host(const json_t *hosts, const json_t *host)
{
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        const json_t *other = json_array_get(hosts, i);
        if (json_equal(json_object_get(other, "host"), json_object_get(host, "host")) &&
            json_equal(json_object_get(other, "port"), json_object_get(host, "port")))
            return other;
    }
    return NULL;
}

/* A host that is allowed now on other terms keeps those. */
static void narrow_hosts(const Place *place)
{
    json_auto_t *hosts = json_copy(place->earlier);
    json_array_clear(place->earlier);
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        const json_t *host = json_array_get(hosts, i), *now = find_host(place->current, host);
        g_autofree char *name = g_strdup_printf("%s:%d%s", json_get_text(host, "host", ""),
                                                (int)json_get_int(host, "port", 0), now ? " on its earlier terms" : "");
        if (!json_equal(host, now))
            note(place, name, NULL);
        json_array_append_new(place->earlier, json_deep_copy(now));
    }
}

/* The keys of both, since leaving one out may widen too. */
static json_t *keys_of(const Place *place)
{
    json_t *keys = json_copy(place->earlier);
    json_object_update_missing(keys, (json_t *)place->current);
    return keys;
}

static void narrow_ranked(const Place *place)
{
    json_auto_t *keys = keys_of(place);
    for (void *member = json_object_iter(keys); member; member = json_object_iter_next(keys, member)) {
        const char *key = json_object_iter_key(member);
        if (place->row->rank(place->earlier, key) <= place->row->rank(place->current, key))
            continue;
        const json_t *level = json_object_get(place->earlier, key);
        note(place, key, json_is_object(level) ? json_object_get(level, "role") : level ?: json_true());
        keep_current(place->current, place->earlier, key);
    }
}

/* An entry that is there now on other terms keeps those. */
static void narrow_entries(const Place *place)
{
    json_auto_t *entries = json_copy(place->earlier);
    const char *key = NULL;
    json_t *entry = NULL;
    json_object_foreach (entries, key, entry) {
        if (json_equal(entry, json_object_get(place->current, key)))
            continue;
        note(place, key, json_object_get(entry, "url"));
        keep_current(place->current, place->earlier, key);
    }
}

static int rank_person(const json_t *people, const char *id)
{
    const char *role = json_get_text(json_object_get(people, id), "role", "");
    return g_str_equal(role, role_names[ROLE_OWNER])   ? ROLE_OWNER
           : g_str_equal(role, role_names[ROLE_ADMIN]) ? ROLE_ADMIN
                                                       : ROLE_MEMBER;
}

/* A lane that is not named is on wherever it is needed, but for npm and pip, which are then off. */
static int rank_lane(const json_t *lanes, const char *name)
{
    return json_object_get(lanes, name) ? 2 * json_get_bool(lanes, name, false)
                                        : !g_str_equal(name, "npm") && !g_str_equal(name, "pip");
}

static int rank_setting(const json_t *settings, const char *key)
{
    if (g_str_equal(key, "allow_guests") || g_str_equal(key, "allow_external"))
        return json_get_bool(settings, key, false);
    return g_str_equal(key, "local_workspaces") && json_get_bool(settings, key, true);
}

/* Each item of these names branches that may be pushed, or a bot that is listened to. */
static void narrow_text_settings(const Place *place)
{
    static const Setting settings[] = {SETTING_branch_prefix, SETTING_review_bots};
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        json_auto_t *text = json_text(setting_text_in(place->earlier, settings[i]));
        g_auto(GStrv) then = setting_split(json_string_value(text));
        g_auto(GStrv) now = setting_split(setting_text_in(place->current, settings[i]));
        bool widens = false;
        for (char **item = then; *item; item++)
            widens |= **item && !g_strv_contains((const char *const *)now, *item);
        if (!widens)
            continue;
        note(place, setting_key(settings[i]), text);
        keep_current(place->current, place->earlier, setting_key(settings[i]));
    }
}

/* The repository's own grant, or else its owner's. NULL if there is neither. */
static json_t *grant_level(const json_t *grants, const char *repo)
{
    const char *key = json_object_get(grants, repo) ? repo : grant_key(grants, repo) ?: grant_owner_key(grants, repo);
    return key ? json_object_get(grants, key) : NULL;
}

static int rank_level(const json_t *level)
{
    return !level ? 0 : g_str_equal(json_string_value(level), "write") ? 2 : 1;
}

/* How many whole owners could lie above the name. */
static int depth_of(const char *name)
{
    int slashes = 0;
    for (const char *c = name; *c; c++)
        slashes += *c == '/';
    return slashes - grant_is_whole_owner(name);
}

/* The widest come first, since what is not named has the level of the owner above it. */
static void narrow_grants(const Place *place)
{
    json_auto_t *keys = keys_of(place);
    for (int depth = 0, deepest = 0; depth <= deepest; depth++) {
        for (void *member = json_object_iter(keys); member; member = json_object_iter_next(keys, member)) {
            const char *repo = json_object_iter_key(member);
            deepest = MAX(deepest, depth_of(repo));
            if (depth_of(repo) != depth)
                continue;
            json_t *then = grant_level(place->earlier, repo), *now = grant_level(place->current, repo);
            if (rank_level(then) <= rank_level(now))
                continue;
            note(place, repo, then);
            if (now)
                json_object_set_new(place->earlier, repo, json_deep_copy(now));
            else
                json_object_del(place->earlier, repo);
        }
    }
}

static bool is_granted(const json_t *document, const char *repo)
{
    json_t *agents = json_object_get(document, "agents");
    for (void *member = json_object_iter(agents); member; member = json_object_iter_next(agents, member))
        if (grant_level(json_object_get(json_object_iter_value(member), "grants"), repo))
            return true;
    return false;
}

static bool is_same(const json_t *a, const json_t *b, const char *key)
{
    return json_object_get(a, key) ? json_equal(json_object_get(a, key), json_object_get(b, key))
                                   : !json_object_get(b, key);
}

/* Under another address, a name that is granted now would be another repository. It takes the whole documents. */
static void narrow_addresses(const Place *place)
{
    const json_t *current = json_object_get(place->current, "repositories");
    json_t *earlier = json_object_get(place->earlier, "repositories");
    json_auto_t *keys = keys_of(&(Place){.current = current, .earlier = earlier});
    for (void *member = json_object_iter(keys); member; member = json_object_iter_next(keys, member)) {
        const char *repo = json_object_iter_key(member);
        g_autofree char *key = g_strdup(grant_key(earlier, repo) ?: repo);
        const json_t *now = json_object_get(current, grant_key(current, repo) ?: repo);
        const json_t *then = json_object_get(earlier, key);
        if (is_same(now, then, "url") && is_same(now, then, "forge_id"))
            continue;
        bool granted = is_granted(place->earlier, repo);
        bool ids_differ = json_object_get(now, "forge_id") && json_object_get(then, "forge_id");
        if (granted && (ids_differ || !is_same(now, then, "url")))
            note(place, repo, json_object_get(then, "url"));
        json_t *record = json_ensure_object(earlier, key);
        keep_current(granted ? now : NULL, record, "url");
        keep_current(granted ? now : NULL, record, "forge_id");
        if (json_object_size(record) == 0)
            json_object_del(earlier, key);
    }
}

/* A server that is there now at another address keeps that, and its present terms. */
static void narrow_mcp_servers(const Place *place)
{
    json_auto_t *servers = json_copy(place->earlier);
    const char *name = NULL;
    json_t *then = NULL;
    json_object_foreach (servers, name, then) {
        const json_t *now = json_object_get(place->current, name);
        if (is_same(then, now, "url") && is_same(then, now, "command"))
            continue;
        note(place, name, json_object_get(then, "url") ?: json_object_get(then, "command"));
        keep_current(place->current, place->earlier, name);
    }
}

/* Every member of the document that gives access has a row. */
static const Row rows[] = {
    {"agents/*/grants", "grant", "the grant of", "agent", .narrow = narrow_grants},
    {"", "address", "another address for", .narrow = narrow_addresses},
    {"agents/*/channels", "channel", "the channel", "agent", .narrow = narrow_list, .is_held = holds_channel},
    {"agents/*/channels", "channel", "the channel", "agent", .narrow = narrow_list, .is_held = star_gains_nothing},
    {"agents/*/allow_outsiders", "outsiders", "the outsiders in", "agent", .narrow = narrow_list, .is_held = is_listed},
    {"people", "role", "the role of", .narrow = narrow_ranked, .rank = rank_person},
    {"roles/*", "permission", "the permission", "role", .narrow = narrow_list, .is_held = is_listed},
    {"settings", "setting", "the setting", .narrow = narrow_ranked, .rank = rank_setting},
    {"settings", "setting", "the setting", .narrow = narrow_text_settings},
    {"lanes", "lane", "the lane", .narrow = narrow_ranked, .rank = rank_lane},
    {"hosts", "host", "the host", .narrow = narrow_hosts},
    {"schedules", "schedule", "the schedule", .narrow = narrow_entries},
    {"alerts", "alert", "the alert", .narrow = narrow_entries},
    {"registries", "registry", "the registry", .narrow = narrow_entries},
    {"mcp_servers/*/allow", "mcp", "calls without a click of", "MCP server", .narrow = narrow_list,
     .is_held = is_listed},
    {"mcp_servers/*/hosts", "mcp", "the host", "MCP server", .narrow = narrow_hosts},
    {"mcp_servers", "mcp", "the MCP server", .narrow = narrow_mcp_servers},
    {"agents/*/mcp_servers", "mcp", "the MCP server", "agent", .narrow = narrow_list, .is_held = is_listed},
};

static void visit(Place place, char **path)
{
    if (!*path) {
        place.row->narrow(&place);
        return;
    }
    bool is_star = g_str_equal(*path, "*");
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (place.earlier, key, value)
        if (is_star || g_str_equal(*path, key))
            visit((Place){place.row, is_star ? key : place.owner, json_object_get(place.current, key), value,
                          place.withheld, place.current_document, place.earlier_document},
                  path + 1);
}

json_t *widening_withhold(const json_t *current, json_t *earlier)
{
    json_t *withheld = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_auto(GStrv) path = g_strsplit(rows[i].path, "/", -1);
        visit((Place){&rows[i], NULL, current, earlier, withheld, current, earlier}, path);
    }
    return withheld;
}
