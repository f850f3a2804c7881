#include "declared/connections.h"

#include "declared/services.h"

enum { MAX_SERVICES = 8 };

/* As the application's files give it. A member is NULL where they do not. */
typedef struct {
    const char *kind;
    char *host, *port, *user, *password, *database;
} Address;

static void address_clear(Address *address)
{
    char *texts[] = {address->host, address->port, address->user, address->password, address->database};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Address, address_clear)

static const char *kind_named_in(const char *text)
{
    return MENTIONS(text, "postgres|^pg|^5432$")    ? "postgres"
           : MENTIONS(text, "mysql|mariadb|^3306$") ? "mysql"
           : MENTIONS(text, "^redis")               ? "redis"
                                                    : NULL;
}

/* NULL for what only shows where a value goes, such as <user>. */
static char *given(const char *text)
{
    return text_is_empty(text) || MATCHES(text, "^[<[{].*[]>}]$|[[:cntrl:]]") ? NULL : g_strdup(text);
}

static const RecipeService *first_of(const GPtrArray *services, const char *kind, const char *user,
                                     const char *database)
{
    for (guint i = 0; i < services->len; i++) {
        const RecipeService *service = services->pdata[i];
        if (g_str_equal(service->kind, kind) && (!user || g_str_equal(service->user, user)) &&
            (!database || g_str_equal(service->database, database)))
            return service;
    }
    return NULL;
}

static int port_of(const Address *address)
{
    guint64 port = 0;
    return g_ascii_string_to_unsigned(address->port ?: "", 10, 1024, G_MAXUINT16, &port, NULL)
               ? (int)port
               : service_usual_port(address->kind);
}

/* One server of each kind holds every account, and a user keeps the password that was declared first. */
static const RecipeService *ensure(const Connections *connections, const Address *address)
{
    bool is_redis = g_str_equal(address->kind, "redis");
    const RecipeService *server = first_of(connections->services, address->kind, NULL, NULL);
    const char *usual_user = g_str_equal(address->kind, "mysql") ? "root" : "postgres";
    const char *user = is_redis ? "" : address->user ?: server ? server->user : usual_user;
    const char *database = is_redis ? "" : address->database ?: server && *server->database ? server->database : "app";
    const RecipeService *same = first_of(connections->services, address->kind, user, database);
    if (same || connections->services->len >= MAX_SERVICES)
        return same;
    const RecipeService *account = first_of(connections->services, address->kind, user, NULL);
    bool is_root = g_str_equal(user, "root");
    const char *password = account ? account->password : server && is_root ? server->root_password : address->password;
    RecipeService *service = g_new(RecipeService, 1);
    *service = (RecipeService){.kind = g_strdup(address->kind),
                               .version = g_strdup(server ? server->version : "*"),
                               .user = g_strdup(user),
                               .password = g_strdup(password ?: ""),
                               .database = g_strdup(database),
                               .root_password = g_strdup(server    ? server->root_password
                                                         : is_root ? password ?: ""
                                                                   : ""),
                               .port = server ? server->port : port_of(address),
                               .hosts = g_new0(char *, 1),
                               .origin = origin_of(connections->place)};
    g_ptr_array_add(connections->services, service);
    return service;
}

const RecipeService *connections_ensure_service(const Connections *connections, const char *kind)
{
    return first_of(connections->services, kind, NULL, NULL) ?: ensure(connections, &(Address){kind});
}

static bool is_local(const char *host)
{
    return host && MATCHES(host, "^(localhost|127\\.0\\.0\\.1)$");
}

static char *url_of(const char *scheme, const RecipeService *service, const char *database)
{
    g_autofree char *user = g_uri_escape_string(service->user, NULL, false);
    g_autofree char *password = g_uri_escape_string(service->password, NULL, false);
    g_autofree char *path = g_uri_escape_string(database, NULL, false);
    return g_strdup_printf("%s://%s%s%s%s127.0.0.1:%d%s%s", scheme, user, *password ? ":" : "", password,
                           *user || *password ? "@" : "", service->port, *path ? "/" : "", path);
}

char *connection_url(const RecipeService *service)
{
    return url_of(g_str_equal(service->kind, "postgres") ? "postgresql" : service->kind, service, service->database);
}

static char *url_part(const GMatchInfo *match, const char *name)
{
    g_autofree char *part = g_match_info_fetch_named(match, name);
    g_autofree char *plain = part ? g_uri_unescape_string(part, NULL) : NULL;
    return given(plain && g_utf8_validate(plain, -1, NULL) ? plain : part);
}

static bool leads_to(const Address *address, const RecipeService *service)
{
    return is_local(address->host) && port_of(address) == service->port &&
           g_str_equal(address->user ?: "", service->user) && g_str_equal(address->password ?: "", service->password) &&
           (address->database || !*service->database);
}

/* The server here has no TLS. */
static void supply_url(const Connections *connections, json_t *env, const char *name)
{
    const GRegex *pattern = REGEX("^(?<scheme>(?:postgres(?:ql)?|mysql2?|mariadb|redis)(?:\\+\\w+)?)://"
                                  "(?:(?<user>[^:@/]*)(?::(?<password>.*))?@)?(?<host>[^:/?]*)(?::(?<port>[^/?]*))?"
                                  "(?:/(?<database>[^?]*))?(?<query>\\?.*)?$",
                                  0);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, json_get_text(env, name, ""), 0, &match))
        return;
    g_autofree char *scheme = g_match_info_fetch_named(match, "scheme");
    g_autofree char *query = g_match_info_fetch_named(match, "query");
    g_auto(Address) address = {kind_named_in(scheme),   url_part(match, "host"),     url_part(match, "port"),
                               url_part(match, "user"), url_part(match, "password"), url_part(match, "database")};
    const RecipeService *service = address.kind ? ensure(connections, &address) : NULL;
    bool wants_tls = MENTIONS(query ?: "", "ssl\\w*=(?!disable|false|prefer)");
    if (!service || (leads_to(&address, service) && !wants_tls))
        return;
    g_autofree char *url = url_of(scheme, service, *service->database ? service->database : address.database ?: "");
    json_object_set_new(env, name, json_sprintf("%s%s", url, wants_tls ? "" : query ?: ""));
}

enum { HOST, PORT, USER, PASSWORD, DATABASE, ENGINE, FIELDS };

static const char *const endings[FIELDS][6] = {
    [HOST] = {"HOST", "HOSTNAME", "SERVER"}, [PORT] = {"PORT"},
    [USER] = {"USER", "USERNAME"},           [PASSWORD] = {"PASSWORD", "PASS", "PWD"},
    [DATABASE] = {"NAME", "DB", "DATABASE"}, [ENGINE] = {"ENGINE", "DIALECT", "CONNECTION", "CLIENT", "TYPE"},
};

/* Borrowed from `env`, or NULL. */
static const char *find_name(json_t *env, const char *prefix, int field)
{
    const char *name;
    json_t *value;
    json_object_foreach (env, name, value)
        if (g_str_has_prefix(name, prefix) && g_strv_contains(endings[field], name + strlen(prefix)))
            return name;
    return NULL;
}

static const char *kind_of_group(const Connections *connections, const char *prefix, const char *const *values)
{
    if (kind_named_in(prefix) || *values[ENGINE])
        return kind_named_in(prefix) ?: kind_named_in(values[ENGINE]);
    return kind_named_in(values[PORT]) ?: connections->driver;
}

static void supply_group(const Connections *connections, json_t *env, const char *prefix)
{
    const char *names[FIELDS], *values[FIELDS];
    for (int field = 0; field < FIELDS; field++) {
        names[field] = find_name(env, prefix, field);
        values[field] = json_get_text(env, names[field] ?: "", "");
    }
    g_auto(Address) address = {kind_of_group(connections, prefix, values),
                               given(values[HOST]),
                               given(values[PORT]),
                               given(values[USER]),
                               given(values[PASSWORD]),
                               given(values[DATABASE])};
    const RecipeService *service = address.kind ? ensure(connections, &address) : NULL;
    if (!service)
        return;
    g_autofree char *port = g_strdup_printf("%d", service->port);
    const char *wanted[] = {is_local(address.host) ? address.host : "127.0.0.1", port, service->user, service->password,
                            *service->database ? service->database : address.database ?: ""};
    for (int field = 0; field <= DATABASE; field++)
        if (names[field])
            json_object_set_new(env, names[field], json_text(wanted[field]));
}

void connections_supply(const Connections *connections, json_t *env)
{
    const char *name;
    json_t *value;
    json_object_foreach (env, name, value)
        supply_url(connections, env, name);
    json_object_foreach (env, name, value) {
        g_autofree char *prefix =
            CAPTURE(name, "^((?:\\w+_)?(?:DB|DATABASE|POSTGRES(?:QL)?|PG|MYSQL|SQL|REDIS)_?)(?:HOST(?:NAME)?|SERVER)$");
        if (prefix)
            supply_group(connections, env, prefix);
    }
}
