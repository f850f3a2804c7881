#include "cli/environment.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "bot/config/connections.h"
#include "bot/store/encryption.h"
#include "cli/proxy.h"
#include "workspace/cluster/endpoint.h"

#define NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"
#define MACHINE_ENV_FILE "/etc/thimble/thimble.env"
#define MACHINE_KEY_FILE "/etc/thimble/" STORE_KEY_NAME
#define MACHINE_STATE_DIR "/var/lib/thimble"
enum { MAX_ENV_FILE = 1 << 20 };

static const struct {
    const char *open, *close;
} quotes[] = {{"\"", "\""}, {"'", "'"}, {"“", "”"}, {"‘", "’"}};

static char *parse_value(const char *text, GError **error)
{
    const char *start = text + strspn(text, " \t");
    for (size_t i = 0; i < G_N_ELEMENTS(quotes); i++) {
        if (!g_str_has_prefix(start, quotes[i].open))
            continue;
        start += strlen(quotes[i].open);
        const char *end = strstr(start, quotes[i].close);
        if (!end)
            return or_null(fail(error, ERROR_INVALID, "its quote is never closed"));
        const char *rest = end + strlen(quotes[i].close);
        rest += strspn(rest, " \t");
        if (*rest && *rest != '#')
            return or_null(fail(error, ERROR_INVALID, "there is text after its closing quote"));
        return g_strndup(start, (size_t)(end - start));
    }
    const char *end = text;
    while (*end && !(*end == '#' && end > text && g_ascii_isspace(end[-1])))
        end++;
    return g_strstrip(g_strndup(text, (size_t)(end - text)));
}

static bool parse_line(json_t *variables, char *line, GError **error)
{
    g_strstrip(line);
    if (!*line || *line == '#')
        return true;
    if (g_str_has_prefix(line, "export") && g_ascii_isspace(line[strlen("export")]))
        line = g_strchug(line + strlen("export"));
    size_t length = strspn(line, NAME_CHARACTERS);
    const char *equals = line + length + strspn(line + length, " \t");
    if (length == 0 || g_ascii_isdigit(*line) || *equals != '=')
        return fail(error, ERROR_INVALID, "expected NAME=VALUE");
    g_autofree char *name = g_strndup(line, length);
    g_autofree char *value = parse_value(equals + 1, error);
    if (!value)
        return fail_prefix(error, "%s", name);
    json_object_set_new(variables, name, json_string(value));
    return true;
}

json_t *environment_parse(GBytes *content, GError **error)
{
    g_autoptr(Secret) text = text_from_saved_file(content, error);
    if (!text)
        return NULL;
    /* Text pasted from a web page brings no-break spaces, which look like plain ones. */
    g_autoptr(GString) plain = g_string_new(text);
    text_replace(plain, "\u00a0", " ");
    g_auto(GStrv) lines = g_strsplit(plain->str, "\n", -1);
    json_auto_t *variables = json_object();
    for (size_t i = 0; lines[i]; i++)
        if (!parse_line(variables, lines[i], error))
            return or_null(fail_prefix(error, "line %zu", i + 1));
    return json_steal(&variables);
}

static bool is_thimble_variable(const char *name)
{
    return connection_is_variable(name) || endpoint_is_variable(name) || g_str_equal(name, "THIMBLE_STATE_DIR") ||
           g_str_equal(name, "THIMBLE_LISTEN") || g_str_equal(name, STORE_KEY_VARIABLE);
}

static json_t *load_file(const char *path, GError **error)
{
    g_autoptr(GBytes) content = file_read(path, MAX_ENV_FILE, error);
    json_t *variables = content ? environment_parse(content, error) : NULL;
    if (content && !variables)
        fail_prefix(error, "%s", path);
    return variables;
}

static void drop_other_variables(json_t *variables, const char *path)
{
    const char *name = NULL;
    json_t *value = NULL;
    void *next = NULL;
    json_object_foreach_safe (variables, next, name, value) {
        if (is_thimble_variable(name))
            continue;
        if (g_ascii_strncasecmp(name, "THIMBLE_", 8) == 0 || g_ascii_strncasecmp(name, "SLACK_", 6) == 0)
            log_warn("%s sets %s, which is not one of Thimble's variables", path, name);
        json_object_del(variables, name);
    }
}

static bool machine_has_service(void)
{
    return g_file_test(MACHINE_ENV_FILE, G_FILE_TEST_EXISTS);
}

/* No shell has expanded a line of an env file. */
static char *expand_path(const char *given)
{
    return g_str_has_prefix(given, "~/") ? g_build_filename(g_get_home_dir(), given + 2, NULL)
                                         : g_canonicalize_filename(given, NULL);
}

/* The packaged service gets its key from systemd, and root's commands read the file that systemd reads. */
static void choose_store_key(json_t *variables, const char *env_file)
{
    const char *given = json_get_text(variables, STORE_KEY_VARIABLE, "");
    const char *credentials = g_getenv("CREDENTIALS_DIRECTORY");
    g_autofree char *named = *given ? expand_path(given) : NULL;
    g_autofree char *credential = credentials ? g_build_filename(credentials, STORE_KEY_NAME, NULL) : NULL;
    g_autofree char *state_dir = environment_state_dir(variables);
    bool is_machines = g_strcmp0(env_file, MACHINE_ENV_FILE) == 0 || g_str_equal(state_dir, MACHINE_STATE_DIR);
    const char *path = named
                           ?: credential && access(credential, F_OK) == 0 ? credential
                          : is_machines && machine_has_service()          ? MACHINE_KEY_FILE
                                                                          : NULL;
    if (path)
        json_object_set_new(variables, STORE_KEY_VARIABLE, json_text(path));
}

json_t *environment_load(const char *env_file, GError **error)
{
    /* Another state folder is another installation, which must not get the system service's tokens. */
    if (!env_file && geteuid() == 0 && !*(g_getenv("THIMBLE_STATE_DIR") ?: "") && machine_has_service())
        env_file = MACHINE_ENV_FILE;
    json_t *variables = env_file ? load_file(env_file, error) : json_object();
    proxy_adopt_variables(variables);
    drop_other_variables(variables, env_file);
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; variables && *name; name++)
        if (is_thimble_variable(*name) && *g_getenv(*name))
            json_object_set_new(variables, *name, json_text(g_getenv(*name)));
    choose_store_key(variables, env_file);
    return variables;
}

char *environment_state_dir(const json_t *environment)
{
    const char *given = json_get_text(environment, "THIMBLE_STATE_DIR", "");
    if (*given)
        return expand_path(given);
    return geteuid() == 0 ? g_strdup(MACHINE_STATE_DIR) : g_build_filename(g_get_user_state_dir(), "thimble", NULL);
}

bool environment_check_user(const json_t *environment, GError **error)
{
    g_autofree char *state_dir = environment_state_dir(environment);
    if (geteuid() == 0 || *json_get_text(environment, "THIMBLE_STATE_DIR", "") || !machine_has_service() ||
        g_file_test(state_dir, G_FILE_TEST_EXISTS))
        return true;
    return fail(error, ERROR_PERMISSION_DENIED,
                "this machine's Thimble is a system service, which only root may command" NEXT_STEP
                "Run this with sudo, or set THIMBLE_STATE_DIR for a Thimble of your own.");
}

const char *environment_user_name(void)
{
    const struct passwd *entry = getpwuid(getuid());
    return g_getenv("SUDO_USER") ?: entry ? entry->pw_name : "operator";
}
