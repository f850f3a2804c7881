#include "declared/services.h"

#include "declared/document.h"
#include "declared/dotenv.h"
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

typedef struct {
    Reader *reader;
    const json_t *variables;
} Interpolation;

static json_t *interpolate(json_t *value, void *data)
{
    const Interpolation *interpolation = data;
    const char *text = json_string_value(value);
    if (!text || !strchr(text, '$') || !reader_spend(interpolation->reader, 100 * strlen(text) + 2 * MAX_VALUE))
        return NULL;
    g_autofree char *filled = dotenv_fill(text, interpolation->variables);
    return json_text(filled);
}

/* The file's variables, or its example's if it is not committed. */
static json_t *read_env_file(Reader *reader, const char *folder, const char *name)
{
    g_autofree char *path =
        reader_has(reader, folder, name) ? path_in_repository(folder, name) : dotenv_find_example(reader, folder, name);
    return dotenv_read(reader, path);
}

/* Gives the service one `environment`, a mapping that has those of its `env_file` too. */
static void gather_environment(Reader *reader, const char *folder, json_t *service)
{
    json_t *env = environment_of(service);
    /* An application's own files are read with its other settings. */
    const json_t *files = DIG(service, "build") ? NULL : DIG(service, "env_file");
    for (size_t i = CLAMP(json_array_size(files), 1, MAX_SERVICES); files && i-- > 0;) {
        const json_t *file = json_array_get(files, i) ?: files;
        json_auto_t *variables =
            read_env_file(reader, folder, json_get_text(file, "path", json_string_value(file) ?: ""));
        json_object_update_missing(env, variables);
    }
    json_object_set_new(service, "environment", env);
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
    json_auto_t *variables = read_env_file(reader, folder, ".env");
    json_t *all = json_object();
    for (; *files; files++) {
        g_autofree char *path = path_in_repository(folder, *files);
        const Document *document = document_read(reader, path);
        const char *label;
        json_t *declared;
        json_object_foreach (document ? DIG(document->root, "services") : NULL, label, declared) {
            if (json_object_size(all) >= MAX_COMPOSED || !reader_spend(reader, json_weight(declared)))
                break;
            json_auto_t *service = json_map(declared, interpolate, &(Interpolation){reader, variables});
            gather_environment(reader, folder, service);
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
            json_object_size(env) < MAX_COMPOSED && !variable_is_workspaces_own(name) &&
            MATCHES(name, "(^|_)(DATABASE|DB|POSTGRES|MYSQL|REDIS)_|^PG(HOST|PORT|USER|PASS|DATAB)|SECRET"))
            json_object_set(env, name, value);
}

static bool names_a_service(json_t *env)
{
    const char *name;
    json_t *value;
    json_object_foreach (env, name, value)
        if (!strstr(name, "SECRET"))
            return true;
    return false;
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
    bool by_label = names_a_service(env);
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

static void localize_host(const char *host, json_t *env)
{
    g_autofree char *quoted = g_regex_escape_string(host, -1);
    g_autofree char *pattern =
        g_strdup_printf("(?<=@|//|host=|tcp\\()%s(?=:\\d+(?:[^@]*$)|[/ ;?]|$)|^%s(?=:\\d+$)", quoted, quoted);
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    const char *name;
    json_t *value;
    json_object_foreach (env, name, value) {
        bool is_host = g_str_equal(json_string_value(value), host) && MENTIONS(name, "HOST|SERVER|ADDR");
        g_autofree char *local = g_regex_replace_literal(regex, json_string_value(value), -1, 0, "127.0.0.1", 0, NULL);
        json_object_set_new(env, name, json_text(is_host || !local ? "127.0.0.1" : local));
    }
}

void services_localize(const GPtrArray *services, json_t *env)
{
    for (guint i = 0; i < services->len; i++)
        for (char **host = ((const RecipeService *)services->pdata[i])->hosts; *host; host++)
            localize_host(*host, env);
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
