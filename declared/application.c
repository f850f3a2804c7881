#include "declared/application.h"

#include "declared/connections.h"
#include "declared/document.h"
#include "declared/dotenv.h"
#include "declared/services.h"
#include "workspace/lanes/survey.h"

enum { MAX_VARIABLES = 200, MAX_VALUE = 2000, MAX_FOLDERS = 50 };

#define MADE_UP_SECRET "not-a-secret-and-only-for-development-and-tests"

typedef struct {
    Reader *reader;
    const char *folder;
    Connections connections;
    json_t *env; /* that it has gained so far */
    bool ci_has_tests;
} Application;

typedef struct {
    const char *files[8], *pattern, *kind;
} Sign;

#define MANIFESTS "requirements.txt", "pyproject.toml", "Pipfile", "package.json", "go.mod", "Gemfile", "Cargo.toml"

static const Sign drivers[] = {
    {{MANIFESTS},
     "(?i)psycopg|asyncpg|pg8000|[\"'](pg|postgres|pg-promise|@prisma/client)[\"']|/lib/pq|/jackc/pgx|tokio-postgres",
     "postgres"},
    {{MANIFESTS}, "(?i)mysql", "mysql"},
};

/* Files that ask for a server without saying where it is. */
static const Sign servers[] = {
    {{"app.json"}, "\"heroku-postgresql", "postgres"},
    {{".do/app.yaml", ".do/deploy.template.yaml"}, "engine: *[\"']?PG", "postgres"},
    {{".do/app.yaml", ".do/deploy.template.yaml"}, "engine: *[\"']?MYSQL", "mysql"},
    {{"render.yaml"}, "^databases:", "postgres"},
    {{"prisma/schema.prisma"}, "provider *= *\"postgres", "postgres"},
    {{"prisma/schema.prisma"}, "provider *= *\"mysql", "mysql"},
    {{"config/database.yml"}, "^ *adapter: *postgres", "postgres"},
};

/* The kind of the first sign that holds, or NULL. `path` gets its file. */
static const char *find_sign(const Application *application, const Sign *signs, size_t count, char **path)
{
    for (const Sign *sign = signs; sign < signs + count; sign++)
        for (const char *const *name = sign->files; *name; name++) {
            g_autofree char *file = path_in_repository(application->folder, *name);
            const char *text = reader_text(application->reader, file);
            if (!text || !reader_spend(application->reader, strlen(text)) ||
                !g_regex_match_simple(sign->pattern, text, G_REGEX_MULTILINE, 0))
                continue;
            *path = g_steal_pointer(&file);
            return sign->kind;
        }
    return NULL;
}

/* Tools choose their own mode and port for each command, which one value for all commands would undo. */
static bool suits_every_command(const char *name)
{
    return !variable_is_workspaces_own(name) && !MATCHES(name, "^((\\w+_)?ENV(IRONMENT)?|PORT|HOST(NAME)?|CI|USER)$");
}

/* NULL if the example leaves it to the reader, unless any value will do. */
static const char *usable_value(const char *name, const char *value)
{
    /* Tests that call another party's service are often skipped while its key is unset. */
    bool is_left_open = !*value || MATCHES(value, "^<.*>$") ||
                        (MATCHES(name, "API_KEY$|TOKEN$") && MENTIONS(value, "your|xxx|\\.\\.\\."));
    if (is_left_open && MATCHES(name, "(^|_)SECRET_KEY(_BASE)?$|(^|(JWT|SESSION|COOKIE|AUTH|APP|TOKEN)_)SECRET$"))
        return MADE_UP_SECRET;
    return is_left_open || strlen(value) > MAX_VALUE ? NULL : value;
}

static bool add_variable(const Application *application, const char *name, const char *value)
{
    value = suits_every_command(name) ? usable_value(name, value) : NULL;
    return value && !DIG(application->env, name) && json_object_size(application->env) < MAX_VARIABLES &&
           json_object_set_new(application->env, name, json_text(value)) == 0;
}

static void supply_databases(const Application *application, const char *path, json_t *variables)
{
    Connections connections = application->connections;
    connections.place = (Place){path, 0};
    connections_supply(&connections, variables);
}

/* The application reads these itself, so a variable is set only where its value does not work here. Their names go to
 * `loaded`. */
static void read_committed_files(const Application *application, json_t *loaded)
{
    static const char *const names[] = {".env.test", ".env.development", ".env"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = path_in_repository(application->folder, names[i]);
        json_auto_t *written = dotenv_read(application->reader, path);
        json_auto_t *variables = json_copy(written);
        supply_databases(application, path, variables);
        const char *name;
        json_t *value;
        json_object_foreach (variables, name, value)
            if (!json_equal(value, DIG(written, name)) && !DIG(loaded, name))
                add_variable(application, name, json_string_value(value));
        json_object_update(loaded, written);
    }
}

static bool sets_up_env_file(const Recipe *recipe, const char *folder)
{
    for (guint i = 0; i < recipe->setup->len; i++) {
        const RecipeCommand *command = recipe->setup->pdata[i];
        if (g_str_equal(command->folder, folder) && strstr(command->text, ".env"))
            return true;
    }
    return false;
}

/* Some loaders fail without the file. One that git does not ignore would show as the thread's own change. */
static void copy_example(const Application *application, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *text = g_strdup_printf("cp %s .env", name);
    RecipeCommand *command = g_new(RecipeCommand, 1);
    *command = (RecipeCommand){.script = g_strconcat("[ -e .env ] || ! git check-ignore -q .env || ", text, NULL),
                               .folder = g_strdup(application->folder),
                               .env = json_object(),
                               .family = g_strdup(""),
                               .may_fail = true,
                               .origin = origin_of((Place){path, 0})};
    command->text = g_steal_pointer(&text);
    g_ptr_array_insert(application->reader->recipe->setup, 0, command);
}

static void note_example(const Application *application, const char *name, const char *written)
{
    g_autofree char *copy = path_in_repository(application->folder, ".env");
    g_autofree char *key = g_strconcat(name, "=", copy, NULL);
    json_object_set_new(application->reader->recipe->examples, key, json_text(written));
}

static void read_example(const Application *application, json_t *loaded)
{
    g_autofree char *path = dotenv_find_example(application->reader, application->folder, ".env");
    json_auto_t *variables = dotenv_read(application->reader, path);
    const char *name;
    json_t *value;
    json_object_foreach (loaded, name, value)
        json_object_del(variables, name);
    json_auto_t *written = json_copy(variables);
    supply_databases(application, path, variables);
    json_object_foreach (variables, name, value)
        if (add_variable(application, name, json_string_value(value)))
            note_example(application, name, json_get_text(written, name, ""));
    if (path && !application->ci_has_tests && !reader_has(application->reader, application->folder, ".env") &&
        !sets_up_env_file(application->reader->recipe, application->folder))
        copy_example(application, path);
}

/* Heroku's file. A variable is a text, or has a `value` or a `generator`. */
static void read_app_json(const Application *application)
{
    g_autofree char *path = path_in_repository(application->folder, "app.json");
    const char *text = reader_text(application->reader, path);
    g_autoptr(Document) document = text ? document_parse_json(path, text, &(int){0}, NULL) : NULL;
    json_t *root = document ? document->root : NULL;
    json_t *lists[] = {DIG(root, "environments", "test", "env"), DIG(root, "env")};
    const char *name;
    json_t *declared;
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        json_object_foreach (lists[i], name, declared) {
            const char *value = json_get_text(declared, "value", json_string_value(declared) ?: "");
            /* Its values are for production, so only those for tests and the required ones count. */
            if (DIG(declared, "generator"))
                add_variable(application, name, MADE_UP_SECRET);
            else if (i == 0 || (!json_is_false(DIG(declared, "required")) && !MENTIONS(value, "prod")))
                add_variable(application, name, value);
        }
}

static bool names_a_database(json_t *variables)
{
    const char *name;
    json_t *value;
    json_object_foreach (variables, name, value)
        if (MATCHES(name, "DATABASE_UR[LI]$") && *json_string_value(value))
            return true;
    return false;
}

/* Most frameworks, and every platform, take the database from DATABASE_URL. */
static void add_database_url(const Application *application, json_t *loaded)
{
    if (names_a_database(loaded) || names_a_database(application->env))
        return;
    g_autofree char *path = NULL;
    const char *asked = find_sign(application, servers, G_N_ELEMENTS(servers), &path);
    Connections connections = application->connections;
    connections.place = (Place){path, 0};
    const RecipeService *service = asked ? connections_ensure_service(&connections, asked) : NULL;
    for (guint i = 0; !service && connections.driver && i < connections.services->len; i++)
        if (g_str_equal(((const RecipeService *)connections.services->pdata[i])->kind, connections.driver))
            service = connections.services->pdata[i];
    g_autofree char *url = service && *service->database ? connection_url(service) : NULL;
    if (url)
        add_variable(application, "DATABASE_URL", url);
}

static void read_folder(Application application)
{
    /* Laravel's set-up makes its .env, and its tests need their own settings to outrank that. */
    if (reader_has(application.reader, application.folder, "artisan"))
        return;
    g_autofree char *manifest = NULL;
    application.connections.driver = find_sign(&application, drivers, G_N_ELEMENTS(drivers), &manifest);
    json_auto_t *loaded = json_copy(application.reader->recipe->env);
    read_committed_files(&application, loaded);
    read_example(&application, loaded);
    read_app_json(&application);
    add_database_url(&application, loaded);
}

/* A server that CI's tests do without is not started, so nothing may lead to it. */
static void drop_extra_servers(Recipe *recipe, guint declared, json_t *env)
{
    for (guint i = recipe->services->len; i-- > declared;) {
        const RecipeService *extra = recipe->services->pdata[i];
        bool is_running = false;
        for (guint at = 0; at < declared; at++)
            is_running |= g_str_equal(((const RecipeService *)recipe->services->pdata[at])->kind, extra->kind);
        if (is_running)
            continue;
        if (!g_str_equal(extra->kind, "redis"))
            json_object_del(env, "DATABASE_URL");
        g_ptr_array_remove_index(recipe->services, i);
    }
}

void application_read(Reader *reader, bool ci_has_tests)
{
    Recipe *recipe = reader->recipe;
    guint declared = recipe->services->len;
    json_auto_t *env = json_object();
    Application application = {reader, ".", {recipe->services}, env, ci_has_tests};
    read_folder(application);
    int room = MAX_FOLDERS;
    for (const char *const *name = reader_list(reader, "."); *name && room > 0; name++) {
        g_autofree char *folder = g_str_has_suffix(*name, "/") ? path_in_repository(".", *name) : NULL;
        application.folder = folder;
        if (folder && project_may_be_in(folder) && room-- > 0)
            read_folder(application);
    }
    if (ci_has_tests)
        drop_extra_servers(recipe, declared, env);
    json_object_update_missing(ci_has_tests ? recipe->dev_env : recipe->env, env);
}
