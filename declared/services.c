#include "declared/services.h"

#include "declared/document.h"
#include "declared/expression.h"

enum { MAX_SERVICES = 8, MAX_VALUE = 2000, MAX_COMPOSED = 100 };

typedef struct {
    const char *kind;
    const char *images[8];
    int port;
    const char *prefixes[3]; /* of its variables */
    const char *user;
} ServiceKind;

static const ServiceKind kinds[] = {
    {"postgres",
     {"postgres", "postgresql", "postgis", "pgvector", "timescaledb"},
     5432,
     {"POSTGRES_", "POSTGRESQL_"},
     "postgres"},
    {"mysql", {"mysql", "mariadb", "mysql-server", "percona"}, 3306, {"MYSQL_", "MARIADB_"}, "root"},
    {"redis", {"redis", "valkey", "redis-stack", "redis-stack-server"}, 6379, {"REDIS_"}, ""},
};

int service_usual_port(const char *kind)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_equal(kinds[i].kind, kind))
            return kinds[i].port;
    return 0;
}

/* A mapping, or a list of NAME=VALUE. */
static json_t *environment_of(const json_t *container)
{
    json_t *given = DIG(container, "env") ?: DIG(container, "environment");
    json_t *env = json_object();
    json_object_update(env, given);
    for (size_t i = 0; i < json_array_size(given); i++) {
        g_auto(GStrv) pair = g_strsplit(json_string_value(json_array_get(given, i)) ?: "", "=", 2);
        if (pair[0] && pair[1])
            json_object_set_new(env, pair[0], json_text(pair[1]));
    }
    return env;
}

static char *setting(const ServiceKind *kind, const json_t *env, const char *name, const char *fallback)
{
    for (const char *const *prefix = kind->prefixes; *prefix; prefix++) {
        g_autofree char *key = g_strconcat(*prefix, name, NULL);
        const char *value = scalar_text(DIG(env, key));
        if (!text_is_empty(value) && expression_is_resolved(value))
            return text_one_line(value, MAX_VALUE);
    }
    return g_strdup(fallback);
}

static int mapped_port(const json_t *ports, int inner)
{
    for (size_t i = 0; i < json_array_size(ports); i++) {
        const json_t *port = json_array_get(ports, i);
        g_autofree char *target = CAPTURE(json_get_text(port, "target", json_string_value(port)), "(\\d+)(?:/tcp)?$");
        g_autofree char *host = json_is_object(port) ? g_strdup(json_get_text(port, "published", NULL))
                                                     : CAPTURE(json_string_value(port), "(\\d+):\\d+(?:/tcp)?$");
        guint64 number = 0;
        if (target && host && g_ascii_strtoull(target, NULL, 10) == (guint64)inner &&
            g_ascii_string_to_unsigned(host, 10, 1, G_MAXUINT16, &number, NULL))
            return (int)number;
    }
    return inner;
}

/* A series, since an image's patch release is seldom meant. The numbers of a fork are not the original's. */
static char *version_in(const char *name, const char *tag)
{
    if (MATCHES(name, "^(mariadb|valkey|redis-stack)"))
        return NULL;
    if (MATCHES(name, "^(mysql|percona)"))
        return CAPTURE(tag, "^(\\d+(?:\\.\\d+)?)");
    return CAPTURE(tag, "pg(\\d+)") ?: CAPTURE(tag, "^(\\d+)");
}

static bool is_image_of(const ServiceKind *kind, const char *name)
{
    return g_strv_contains(kind->images, name) ||
           (g_str_has_prefix(name, kind->kind) && MATCHES(name, "-(ssl|tls|ci|alpine|test)$"));
}

RecipeService *service_from_container(const char *label, json_t *container, bool by_label, Place place)
{
    const char *image = json_get_text(container, "image", json_string_value(container));
    g_autofree char *name = CAPTURE(image, "\\A(?:[^@]*/)?([^:@/]+)");
    g_autofree char *tag = CAPTURE(image, "\\A(?:[^@]*/)?[^:@/]+:([^@]{1,50})");
    const ServiceKind *kind = kinds;
    while (name && kind < kinds + G_N_ELEMENTS(kinds) && !is_image_of(kind, name))
        kind++;
    if (!name || kind == kinds + G_N_ELEMENTS(kinds))
        return NULL;
    json_auto_t *env = environment_of(container);
    bool is_host = MATCHES(label, "^\\w[\\w.-]{0,62}\\z") && !g_str_equal(label, "localhost");
    RecipeService *service = g_new(RecipeService, 1);
    *service = (RecipeService){.kind = g_strdup(kind->kind),
                               .version = version_in(name, tag) ?: g_strdup("*"),
                               .user = setting(kind, env, "USER", kind->user),
                               .root_password = setting(kind, env, "ROOT_PASSWORD", ""),
                               .port = by_label ? kind->port : mapped_port(DIG(container, "ports"), kind->port),
                               .hosts = g_strdupv((char *[]){is_host ? (char *)label : NULL, NULL}),
                               .origin = origin_of(place)};
    service->password = setting(kind, env, "PASSWORD", service->root_password);
    service->database = setting(kind, env, kind == kinds ? "DB" : "DATABASE", kind == kinds ? service->user : "");
    return service;
}

static char *value_in_env_file(const char *text, const char *name)
{
    g_autofree char *pattern = g_strdup_printf("^(?:export )?%s *= *(?|\"(.*)\"|'(.*)'|(\\S*))", name);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    return regex ? capture(regex, text, NULL) : NULL;
}

static gboolean append_variable(const GMatchInfo *match, GString *out, void *env_file)
{
    g_autofree char *name = g_match_info_fetch(match, 1);
    g_autofree char *fallback = g_match_info_fetch(match, 2);
    g_autofree char *value = text_is_empty(name) ? g_strdup("$") : value_in_env_file(env_file, name);
    g_string_append(out, text_is_empty(value) ? fallback ?: "" : value);
    return out->len > MAX_VALUE;
}

/* A copy of a service, or of a part of one, with ${NAME:-default} filled in. */
static json_t *interpolate(Reader *reader, json_t *value, const char *env_file)
{
    const char *key = json_string_value(value);
    if (key && strchr(key, '$') && reader_spend(reader, strlen(key) * (strlen(env_file ?: "") / 16 + 100))) {
        g_autofree char *text = g_regex_replace_eval(REGEX("\\$\\$|\\$(?|\\{(\\w+)(?::?-([^}]*)|[^}]*)\\}|(\\w+))", 0),
                                                     key, -1, 0, 0, append_variable, (void *)env_file, NULL);
        return json_text(text);
    }
    json_t *copy = json_is_object(value) ? json_object() : json_is_array(value) ? json_array() : json_incref(value);
    size_t index;
    json_t *inner;
    json_object_foreach (value, key, inner)
        json_object_set_new(copy, key, interpolate(reader, inner, env_file));
    json_array_foreach (value, index, inner)
        json_array_append_new(copy, interpolate(reader, inner, env_file));
    return copy;
}

static GStrv usual_files(Reader *reader, const char *folder)
{
    static const char *const stems[] = {"compose", "docker-compose"};
    g_autoptr(GStrvBuilder) files = g_strv_builder_new();
    for (size_t i = 0; i < 2; i++)
        for (size_t j = 0; j < 4; j++) {
            g_autofree char *name = g_strconcat(stems[j / 2], i ? ".override" : "", j % 2 ? ".yml" : ".yaml", NULL);
            if (reader_has(reader, folder, name)) {
                g_strv_builder_add(files, name);
                break;
            }
        }
    return g_strv_builder_end(files);
}

/* {LABEL: service}. `places` gets {LABEL: [file, line]}. */
static json_t *merge_files(Reader *reader, const char *folder, const char *const *files, json_t *places)
{
    g_autofree char *env_path =
        path_in_repository(folder, reader_has(reader, folder, ".env") ? ".env" : ".env.example");
    json_t *all = json_object();
    for (; *files; files++) {
        g_autofree char *path = path_in_repository(folder, *files);
        const Document *document = document_read(reader, path);
        const char *label;
        json_t *declared;
        json_object_foreach (document ? DIG(document->root, "services") : NULL, label, declared) {
            if (json_object_size(all) >= MAX_COMPOSED || !reader_spend(reader, json_weight(declared)))
                break;
            json_auto_t *service = interpolate(reader, declared, reader_text(reader, env_path));
            json_object_set_new(service, "environment", environment_of(service));
            json_object_update_recursive(json_ensure_object(all, label), service);
            if (!DIG(places, label))
                json_object_set_new(places, label, json_pack("[si]", path, document_place(document, declared).line));
        }
    }
    return all;
}

static void add_settings(const json_t *container, json_t *env)
{
    const char *name;
    json_t *value;
    json_object_foreach (DIG(container, "environment"), name, value)
        if (json_string_length(value) > 0 && json_string_length(value) <= MAX_VALUE && !DIG(env, name) &&
            json_object_size(env) < MAX_COMPOSED && MATCHES(name, "^(DATABASE|DB|POSTGRES|MYSQL|REDIS)_\\w+\\z"))
            json_object_set(env, name, value);
}

char *compose_add_services(Reader *reader, const char *folder, const char *const *files, const char *const *names,
                           GPtrArray *services, json_t *env)
{
    g_auto(GStrv) usual = files ? NULL : usual_files(reader, folder);
    json_auto_t *places = json_object();
    json_auto_t *all = merge_files(reader, folder, files ?: (const char *const *)usual, places);
    char *missing = NULL;
    const char *label;
    json_t *container;
    /* An application that is given the label as its host expects the usual port. */
    json_object_foreach (env ? all : NULL, label, container)
        if (DIG(container, "build"))
            add_settings(container, env);
    bool by_label = json_object_size(env) > 0;
    json_object_foreach (all, label, container) {
        if (names && *names ? !g_strv_contains(names, label) : DIG(container, "profiles") != NULL)
            continue;
        Place place = {0};
        json_unpack(DIG(places, label), "[si]", &place.file, &place.line);
        RecipeService *service =
            services->len < MAX_SERVICES ? service_from_container(label, container, by_label, place) : NULL;
        if (service)
            g_ptr_array_add(services, service);
        else if (!missing)
            missing = g_strdup(label);
    }
    if (services->len == 0)
        json_object_clear(env);
    return missing ?: json_object_size(all) ? NULL : g_strdup("of a compose file");
}

void services_localize(const GPtrArray *services, json_t *env)
{
    for (guint i = 0; i < services->len; i++) {
        const char *host = ((const RecipeService *)services->pdata[i])->hosts[0];
        if (!host)
            continue;
        g_autofree char *quoted = g_regex_escape_string(host, -1);
        g_autofree char *pattern =
            g_strdup_printf("(?<=@|//|host=|tcp\\()%s(?=:\\d+(?:[^@]*$)|[/ ;?]|$)|^%s(?=:\\d+$)", quoted, quoted);
        g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
        const char *name;
        json_t *value;
        json_object_foreach (env, name, value) {
            bool is_host = g_str_equal(json_string_value(value), host) && MENTIONS(name, "HOST|SERVER|ADDR");
            g_autofree char *local =
                g_regex_replace_literal(regex, json_string_value(value), -1, 0, "127.0.0.1", 0, NULL);
            json_object_set_new(env, name, json_text(is_host || !local ? "127.0.0.1" : local));
        }
    }
}

bool variable_is_setting(const char *name)
{
    return MATCHES(name,
                   "DATABASE|(^|_)DB(_|$)|POSTGRES|^PG|MYSQL|REDIS|SECRET|SETTINGS|_(URL|URI|DSN|HOST|PORT|KEY)$");
}

bool variable_is_workspaces_own(const char *name)
{
    return MENTIONS(name,
                    "^(PATH|HOME|SHELL|BASH_ENV|TMPDIR|VIRTUAL_ENV|(JAVA|CARGO|RUSTUP|GRADLE_USER)_HOME|GO(PATH|ROOT|"
                    "PROXY|TOOLCHAIN)|RUSTC_WRAPPER|\\w+_LAUNCHER|UV_(SYSTEM_PYTHON|PYTHON_PREFERENCE|MANAGED_PYTHON)|"
                    "\\w*(_PROXY|INDEX_URL|_REGISTRY)|(FORCE|PY|CARGO_TERM)_COLORS?|THIMBLE_\\w+|"
                    "PLAYWRIGHT_BROWSERS_PATH)$") ||
           !MATCHES(name, "^[A-Za-z_]\\w*\\z");
}
