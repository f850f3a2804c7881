#include "cli/environment.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/log.h"
#include "base/network_env.h"
#include "base/path.h"
#include "base/regex.h"
#include "base/text.h"
#include "bot/config/connections.h"
#include "bot/store/encryption.h"
#include "cli/proxy.h"

#define NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"
#define MACHINE_ENV_FILE "/etc/thimble/thimble.env"
#define MACHINE_KEY_FILE "/etc/thimble/" STORE_KEY_NAME
#define MACHINE_STATE_DIR "/var/lib/thimble"
enum { MAX_ENV_FILE = 1 << 20, MAX_QUOTED = 128 << 10 };

#define BLANKS " \t"

/* A word processor turns quotes into curly ones, between which nothing is an escape. */
static char *unquote(const char *quoted)
{
    if (*quoted == '"' || *quoted == '\'')
        return g_shell_unquote(quoted, NULL);
    return g_strndup(quoted + strlen("“"), strlen(quoted) - strlen("“”"));
}

/* Moves `*text` to the end of the value's last line. */
static char *parse_value(const char **text, GError **error)
{
    const GRegex *quoted =
        REGEX("\\A(?:(?:\"(?:[^\"\\\\]++|\\\\.)*+\"|'[^']*+')(?:\\\\[\"'])*+)++|\\A“[^\\n]*?”|\\A‘[^\\n]*?’",
              G_REGEX_DOTALL | G_REGEX_RAW);
    g_autoptr(GMatchInfo) match = NULL;
    const char *start = *text + strspn(*text, BLANKS);
    g_autofree char *line = g_strndup(*text, strcspn(*text, "\n"));
    if (!g_regex_match(REGEX("\\A\\h*[\"'“‘]", 0), line, 0, NULL)) {
        *text += strlen(line);
        return g_strstrip(g_regex_replace_literal(REGEX(";?(\\h+#.*)?\\h*\\z", 0), line, -1, 0, "", 0, NULL)
                              ?: g_strdup(line));
    }
    if (!g_regex_match_full(quoted, start, (gssize)strnlen(start, MAX_QUOTED), 0, 0, &match, NULL))
        return or_null(fail(error, ERROR_INVALID, "its quote is never closed"));
    g_autofree char *word = g_match_info_fetch(match, 0);
    const char *rest = start + strlen(word);
    rest += strspn(rest, BLANKS ";");
    if (*rest && !strchr("#\n", *rest))
        return or_null(
            fail(error, ERROR_INVALID,
                 strchr(word, '\n') ? "its quote is not closed on its line" : "there is text after its closing quote"));
    *text = rest + strcspn(rest, "\n");
    return unquote(word);
}

/* Moves `*text` to the end of the line, or of the last line of a value in quotes. */
static bool parse_line(json_t *variables, const char **text, GError **error)
{
    const char *line = *text + strspn(*text, BLANKS "\r\f\v");
    if (!*line || strchr("#\n", *line)) {
        *text = line + strcspn(line, "\n");
        return true;
    }
    if (g_str_has_prefix(line, "export") && strspn(line + strlen("export"), BLANKS) > 0)
        line += strlen("export") + strspn(line + strlen("export"), BLANKS);
    size_t length = strspn(line, NAME_CHARACTERS);
    const char *equals = line + length + strspn(line + length, BLANKS);
    if (length == 0 || g_ascii_isdigit(*line) || *equals != '=')
        return fail(error, ERROR_INVALID, "expected NAME=VALUE");
    g_autofree char *name = g_strndup(line, length);
    *text = equals + 1;
    g_autofree char *value = parse_value(text, error);
    if (!value)
        return fail_prefix(error, "%s", name);
    json_object_set_new(variables, name, json_text(value));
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
    json_auto_t *variables = json_object();
    size_t number = 1;
    for (const char *at = plain->str, *line = at; *at; at += *at == '\n') {
        for (; line < at; line++)
            number += *line == '\n';
        if (!parse_line(variables, &at, error))
            return or_null(fail_prefix(error, "line %zu", number));
    }
    return json_steal(&variables);
}

/* Those that only the environment can give. The others are in connections.c and network_env.c. */
static const struct {
    const char *name, *help;
} own_variables[] = {
    {"THIMBLE_STATE_DIR",
     "The state folder, with the store, the mirrors, the workspaces and the control socket; `" MACHINE_STATE_DIR
     "` for root, and `~/.local/state/thimble` for anyone else"},
    {STORE_KEY_VARIABLE, "The file with the key that encrypts saved credentials; `" MACHINE_KEY_FILE
                         "` for the package, and otherwise `" STORE_KEY_NAME "` in the state folder"},
    {"THIMBLE_LISTEN", "The IPv4 address and port of the admin page and its API; `127.0.0.1:8470` by default"},
    {"THIMBLE_NATS_URL",
     "The NATS servers through which other machines take workspaces, as `tls://HOST:PORT` with commas between"},
    {"THIMBLE_NATS_USER", "The user with which this machine signs in to NATS; a host's user is its name"},
    {"THIMBLE_NATS_PASSWORD", "That user's password"},
    {"THIMBLE_NATS_CA_FILE", "A certificate authority to trust for NATS, besides the machine's"},
};

static bool is_thimble_variable(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(own_variables); i++)
        if (g_str_equal(own_variables[i].name, name))
            return true;
    return connection_is_variable(name);
}

json_t *environment_help(void)
{
    json_t *all = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(own_variables); i++)
        json_object_set_new(all, own_variables[i].name, json_text(own_variables[i].help));
    json_object_update_new(all, connections_help());
    for (size_t i = 0; i < NETWORK_SETTINGS; i++)
        json_object_set_new(all, network_variables[i].name, json_text(network_variables[i].help));
    return all;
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

/* The packaged service gets its key from systemd, and root's commands read the file that systemd reads. */
static void choose_store_key(json_t *variables, const char *env_file)
{
    const char *given = json_get_text(variables, STORE_KEY_VARIABLE, "");
    const char *credentials = g_getenv("CREDENTIALS_DIRECTORY");
    g_autofree char *named = *given ? path_expand(given) : NULL;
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
        return path_expand(given);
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
