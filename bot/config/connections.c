#include "bot/config/connections.h"

#include <string.h>

#include "base/error.h"
#include "base/error_field.h"
#include "base/fd.h"
#include "base/http/url.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/path.h"
#include "base/text.h"
#include "bot/config/google_key.h"
#include "bot/config/headers.h"
#include "bot/config/pasted.h"
#include "bot/store/facts.h"
#include "bot/store/secrets.h"
#include "git/forge/forge.h"

#define FACT "connections" /* the saved values that are no credentials */
enum { MAX_VALUE = 16384, SHOWN_TAIL = 4, SHORTEST_WITH_TAIL = 24, UNDO_MS = 15 * 60 * 1000 };

/* From TOKEN on they are credentials, and from HEADERS on they may hold white space. */
typedef enum { PLAIN, ADDRESS, TOKEN, HEADERS, PEM, GOOGLE_KEY } Kind;

typedef struct {
    const char *name;
    const char *help; /* for the reference; of `file`, if there is one */
    Kind kind;
    const char *service;
    bool is_destination; /* it decides where that service's credentials are sent */
    const char *file;    /* the variable that gives it in the environment, as a file's path; optional */
    const char *which;   /* completes "Name the ..." of that file */
} Variable;

static const Variable variables[] = {
    {"SLACK_APP_TOKEN", "The Slack app's app-level token, which begins with `xapp-`", TOKEN, .service = "slack"},
    {"SLACK_BOT_TOKEN", "The Slack app's bot token, which begins with `xoxb-`", TOKEN, .service = "slack"},
    {"THIMBLE_SLACK_API_URL", "The address of Slack's API; `https://slack.com/api` by default", ADDRESS, "slack",
     .is_destination = true},
    {"THIMBLE_MODEL", "The model, as `anthropic/ID`, `openai/ID` or `chat/ID`; the first part names the protocol",
     PLAIN, "model", .is_destination = true},
    {"THIMBLE_MODEL_KEY", "The provider's API key", TOKEN, .service = "model"},
    {"THIMBLE_MODEL_URL", "The base URL of the model's server, if it is not Anthropic's or OpenAI's own", ADDRESS,
     "model", .is_destination = true},
    {"THIMBLE_MODEL_HEADERS", "Extra headers for every request to the model, as `Name: value; Other: value`", HEADERS,
     .service = "model"},
    {"THIMBLE_AWS_ACCESS_KEY_ID", "The id of an AWS key that signs requests to Bedrock, in place of an API key", TOKEN,
     .service = "model"},
    {"THIMBLE_AWS_SECRET_ACCESS_KEY", "The secret of that AWS key", TOKEN, .service = "model"},
    {"THIMBLE_AWS_SESSION_TOKEN", "The session token, if that AWS key is temporary", TOKEN, .service = "model"},
    {"THIMBLE_AWS_REGION", "The region for which requests are signed; by default the one in the URL's host", PLAIN,
     .service = "model"},
    {"THIMBLE_GOOGLE_KEY", "The JSON key file of a Google service account for Vertex, in place of an API key",
     GOOGLE_KEY, "model", .file = "THIMBLE_GOOGLE_KEY_FILE", .which = "JSON key file of a Google service account"},
    {"THIMBLE_FORGE", "Which forge holds the repositories: `github`, which is the default, `gitlab` or `gitea`", PLAIN,
     "forge", .is_destination = true},
    {"THIMBLE_FORGE_URL",
     "The forge's address as people open it; by default `https://github.com` or `https://gitlab.com`", ADDRESS, "forge",
     .is_destination = true},
    {"THIMBLE_FORGE_API_URL", "The address of the forge's API; by default it is derived from the forge's address",
     ADDRESS, "forge", .is_destination = true},
    {"THIMBLE_FORGE_TOKEN",
     "A personal access token, or on GitLab a project's or a group's, which is used when no GitHub App is set", TOKEN,
     .service = "forge"},
    {"THIMBLE_GITHUB_APP_ID", "A GitHub App's ID or client ID", PLAIN, .service = "forge"},
    {"THIMBLE_GITHUB_KEY", "The file with that App's private key, in PEM form and not encrypted", PEM, "forge",
     .file = "THIMBLE_GITHUB_KEY_FILE", .which = ".pem file from the GitHub App's settings page, under Private keys"},
};

struct Connections {
    Store *store;
    pthread_mutex_t change_lock; /* taken before the store's */
    pthread_mutex_t lock;
    json_t *given, *saved; /* a saved credential that the store key does not open is null */
    json_t *undone;        /* what was saved before the last change */
    int64_t changed_ms[G_N_ELEMENTS(variables)], last_change_ms; /* what callers know as a version; 0 at the start */
    unsigned version;
    void (*changed)(void *data);
    void *changed_data;
};

static const Variable *find_variable(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        if (g_str_equal(variables[i].name, name))
            return &variables[i];
    return NULL;
}

bool connection_is_variable(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        if (g_str_equal(variables[i].file ?: variables[i].name, name))
            return true;
    return false;
}

json_t *connections_help(void)
{
    json_t *all = json_object();
    for (const Variable *each = variables; each < variables + G_N_ELEMENTS(variables); each++)
        json_object_set_new(all, each->file ?: each->name, json_text(each->help));
    return all;
}

bool connection_is_given(const json_t *given, const char *name)
{
    const Variable *variable = find_variable(name);
    return *json_get_text(given, variable && variable->file ? variable->file : name, "");
}

static bool read_file_of(const Variable *variable, json_t *values, GError **error)
{
    const char *path = json_get_text(values, variable->file, NULL);
    g_autofree char *expanded = text_is_empty(path) ? NULL : path_expand(path);
    g_autoptr(GBytes) content = expanded ? file_read(expanded, MAX_VALUE, error) : NULL;
    g_autoptr(Secret) text = content ? text_from_saved_file(content, error) : NULL;
    if (expanded && !text) {
        fail_prefix(error, "%s", variable->file);
        return fail_next_step(error, "Name the %s.", variable->which);
    }
    if (path)
        json_object_set_new(values, variable->name, json_text(text));
    json_object_del(values, variable->file);
    return true;
}

bool connections_read_files(json_t *values, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        if (variables[i].file && !read_file_of(&variables[i], values, error))
            return false;
    return true;
}

static json_t *read_saved(Store *store, GError **error)
{
    json_auto_t *saved = NULL;
    if (!fact_get_document(store, FACT, &saved, error))
        return NULL;
    saved = saved ?: json_object();
    for (const Variable *variable = variables; variable < variables + G_N_ELEMENTS(variables); variable++) {
        g_autoptr(GError) cause = NULL;
        g_autoptr(Secret) value = NULL;
        if (variable->kind >= TOKEN && !secrets_get(store, variable->name, &value, &cause) &&
            !error_is(cause, ERROR_WRONG_STORE_KEY))
            return or_null(fail_take(error, &cause));
        if (value || cause)
            json_object_set_new(saved, variable->name, json_text(value));
    }
    return json_steal(&saved);
}

static bool write_saved(Store *store, const json_t *saved, GError **error)
{
    json_auto_t *plain = json_deep_copy(saved);
    g_autoptr(Transaction) transaction = store_begin(store, error);
    for (size_t i = 0; transaction && i < G_N_ELEMENTS(variables); i++) {
        const char *name = variables[i].name;
        const json_t *value = json_object_get(saved, name);
        if (variables[i].kind < TOKEN)
            continue;
        json_object_del(plain, name);
        if (!json_is_null(value) && !secrets_set(store, name, json_string_value(value), error))
            return false;
    }
    return transaction && fact_set_document(store, FACT, json_object_size(plain) ? plain : NULL, error) &&
           store_commit(transaction, error);
}

bool connections_encrypt_saved(Store *store, GError **error)
{
    json_auto_t *saved = read_saved(store, error);
    return saved && write_saved(store, saved, error);
}

static void register_pem(const char *pem)
{
    g_auto(GStrv) lines = g_strsplit_set(pem, "\r\n", -1);
    for (char **line = lines; *line; line++)
        if (!g_str_has_prefix(*line, "-----") || strlen(*line) > 64)
            secret_register(*line);
}

/* Masking the value of `X-Team: payments` would hide that word in every file, and refuse every commit that adds it. */
static bool is_label(const char *name, const char *value)
{
    return g_regex_match_simple("\\A[A-Za-z][a-z]{0,15}\\z", value, G_REGEX_RAW, 0) &&
           !g_regex_match_simple("auth|key|token|secret|pass|cred|sign|cookie", name, G_REGEX_RAW, 0);
}

static bool register_headers(const char *text, GError **error)
{
    json_auto_t *headers = headers_parse(text, error);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (headers, name, value) {
        const char *whole = json_string_value(value);
        bool has_scheme = g_str_has_prefix(whole, "Bearer ") || g_str_has_prefix(whole, "Basic ");
        if (!is_label(name, whole))
            secret_register(has_scheme ? strchr(whole, ' ') + 1 : whole);
    }
    return headers != NULL;
}

/* Fails if the value is not of its kind. */
static bool register_secret(const Variable *variable, const char *value, GError **error)
{
    if (!value)
        return true;
    if (variable->kind == HEADERS)
        return register_headers(value, error);
    g_autoptr(GoogleKey) key = variable->kind == GOOGLE_KEY ? google_key_parse(value, error) : NULL;
    if (variable->kind == TOKEN)
        secret_register(value);
    else if (variable->kind == PEM || key)
        register_pem(key ? key->private_key : value);
    return key || variable->kind != GOOGLE_KEY;
}

/* Checks the value and puts it in `values` without what pasting adds. */
static bool accept_value(json_t *values, const Variable *variable, const char *value, GError **error)
{
    g_autoptr(Secret) trimmed =
        variable->kind == PEM ? pasted_key(value ?: "") : pasted_value(variable->name, value ?: "");
    if (!*trimmed) {
        json_object_del(values, variable->name);
        return true;
    }
    if (strlen(trimmed) > MAX_VALUE)
        return fail(error, ERROR_TOO_LARGE, "%s is longer than %d bytes", variable->name, MAX_VALUE);
    for (const char *c = trimmed; variable->kind < HEADERS && *c; c++)
        if (!g_ascii_isgraph(*c))
            return fail(error, ERROR_INVALID, "%s has a space or an unusual character at position %td", variable->name,
                        c - trimmed + 1);
    if (variable->kind < HEADERS && !pasted_check_ends(variable->name, trimmed, error))
        return false;
    if (variable->kind == ADDRESS) {
        g_autoptr(Url) url = url_parse_safe(trimmed, error);
        if (!url)
            return fail_prefix(error, "%s", variable->name);
        if (url->has_login)
            return fail(error, ERROR_INVALID, "%s may not hold a user name or password", variable->name);
    }
    if (!register_secret(variable, trimmed, error))
        return fail_prefix(error, "%s", variable->name);
    json_object_set_new(values, variable->name, json_text(trimmed));
    return true;
}

static bool read_given(Connections *connections, const json_t *given, GError **error)
{
    json_auto_t *values = json_deep_copy(given);
    if (!connections_read_files(values, error))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        register_secret(&variables[i], json_get_text(connections->saved, variables[i].name, NULL), NULL);
        if (!accept_value(connections->given, &variables[i], json_get_text(values, variables[i].name, NULL), error))
            return false;
    }
    return true;
}

static const char *value_of(const Connections *connections, const char *name)
{
    return json_get_text(connections->given, name, json_get_text(connections->saved, name, NULL));
}

static void set_dialect(const Connections *connections)
{
    forge_set_dialect(&(ForgeConfig){.kind = value_of(connections, "THIMBLE_FORGE"),
                                     .url = value_of(connections, "THIMBLE_FORGE_URL"),
                                     .api_url = value_of(connections, "THIMBLE_FORGE_API_URL")});
}

Connections *connections_open(Store *store, const json_t *given, GError **error)
{
    json_t *saved = read_saved(store, error);
    if (!saved)
        return NULL;
    Connections *connections = g_new(Connections, 1);
    *connections = (Connections){.store = store,
                                 .change_lock = PTHREAD_MUTEX_INITIALIZER,
                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .given = json_object(),
                                 .saved = saved,
                                 .version = 1};
    if (!read_given(connections, given, error)) {
        connections_free(connections);
        return NULL;
    }
    set_dialect(connections);
    return connections;
}

void connections_free(Connections *connections)
{
    if (!connections)
        return;
    json_decref(connections->given);
    json_decref(connections->saved);
    json_decref(connections->undone);
    g_free(connections);
}

Secret *connection_get(Connections *connections, const char *name)
{
    HOLD(&connections->lock);
    return g_strdup(value_of(connections, name));
}

static bool accept_change(const Connections *connections, json_t *saved, const char *name, const json_t *value,
                          GError **error)
{
    const Variable *variable = find_variable(name);
    if (!variable)
        return fail(error, ERROR_INVALID, "no connection has a value named '%.64s'", name);
    if (!json_is_string(value) && !json_is_null(value))
        return fail(error, ERROR_INVALID, "%s must be text", name);
    if (!json_object_get(connections->given, name))
        return accept_value(saved, variable, json_string_value(value), error) &&
               (variable->kind != PEM || !json_object_get(saved, name) ||
                pasted_check_key(json_get_text(saved, name, ""), error));
    return fail(
        error, ERROR_CONFLICT,
        "%s is set in the service's environment" NEXT_STEP "Change or remove it there, and restart the service.", name);
}

/* Of a model's name, only the provider before the slash is a destination. */
static bool has_moved(const Variable *variable, const json_t *before, const json_t *after)
{
    const char *old = json_get_text(before, variable->name, "");
    const char *new = json_get_text(after, variable->name, "");
    if (variable->kind == ADDRESS)
        return !g_str_equal(old, new);
    return variable->is_destination && *old &&
           (strcspn(old, "/") != strcspn(new, "/") || strncmp(old, new, strcspn(old, "/")) != 0);
}

/* Otherwise an admin who cannot read a key could still have it sent to a server of their own. */
static bool check_credentials_stay(const Connections *connections, const json_t *saved, const json_t *changes,
                                   GError **error)
{
    const Variable *end = variables + G_N_ELEMENTS(variables);
    for (const Variable *place = variables; place < end; place++) {
        for (const Variable *key = variables; key < end && has_moved(place, connections->saved, saved); key++) {
            bool held = json_object_get(saved, key->name) || json_object_get(connections->given, key->name);
            if (key->kind < TOKEN || !g_str_equal(key->service, place->service) || !held ||
                json_object_get(changes, key->name))
                continue;
            fail(error, ERROR_CONFLICT,
                 "changing %s would send %s somewhere else" NEXT_STEP
                 "Give %s again in the same change, or remove it first.",
                 place->name, key->name, key->name);
            return fail_field(error, key->name);
        }
    }
    return true;
}

/* What would be saved. The caller holds change_lock, as it does for the next two functions. */
static json_t *apply_changes(const Connections *connections, json_t *changes, GError **error)
{
    if (!json_is_object(changes))
        return or_null(fail(error, ERROR_INVALID, "the values must be an object"));
    json_auto_t *saved = json_deep_copy(connections->saved);
    for (void *member = json_object_iter(changes); member; member = json_object_iter_next(changes, member))
        if (!accept_change(connections, saved, json_object_iter_key(member), json_object_iter_value(member), error))
            return or_null(fail_field(error, json_object_iter_key(member)));
    return check_credentials_stay(connections, saved, changes, error) ? json_steal(&saved) : NULL;
}

static bool check_version(const Connections *connections, int64_t version, const json_t *changes, GError **error)
{
    for (size_t newer = 0; newer < G_N_ELEMENTS(variables); newer++)
        for (size_t i = 0; i < G_N_ELEMENTS(variables) && connections->changed_ms[newer] > version; i++)
            if (json_object_get(changes, variables[i].name) &&
                g_str_equal(variables[i].service, variables[newer].service))
                return fail(error, ERROR_CONFLICT,
                            "%s has been changed from elsewhere since you read it" NEXT_STEP
                            "See what your change would now replace, then save again.",
                            variables[newer].name);
    return true;
}

static bool replace_saved(Connections *connections, json_t *saved, GError **error)
{
    if (!write_saved(connections->store, saved, error))
        return false;
    HOLD(&connections->lock);
    connections->last_change_ms = MAX(now_ms(), connections->last_change_ms + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        if (g_strcmp0(json_get_text(saved, variables[i].name, NULL),
                      json_get_text(connections->saved, variables[i].name, NULL)) != 0)
            connections->changed_ms[i] = connections->last_change_ms;
    json_decref(connections->undone);
    connections->undone = connections->saved;
    connections->saved = json_incref(saved);
    connections->version++;
    set_dialect(connections);
    if (connections->changed)
        connections->changed(connections->changed_data);
    return true;
}

bool connections_change_from(Connections *connections, int64_t version, json_t *changes, GError **error)
{
    HOLD(&connections->change_lock);
    json_auto_t *saved =
        check_version(connections, version, changes, error) ? apply_changes(connections, changes, error) : NULL;
    return saved && replace_saved(connections, saved, error);
}

bool connections_change(Connections *connections, json_t *changes, GError **error)
{
    return connections_change_from(connections, INT64_MAX, changes, error);
}

json_t *connections_preview(Connections *connections, json_t *changes, GError **error)
{
    HOLD(&connections->change_lock);
    json_t *values = apply_changes(connections, changes, error);
    json_object_update_new(values, json_deep_copy(connections->given));
    return values;
}

bool connections_undo(Connections *connections, int64_t version, GError **error)
{
    HOLD(&connections->change_lock);
    if (version != connections->last_change_ms || now_ms() - version > UNDO_MS)
        return fail(error, ERROR_CONFLICT,
                    "only the last change to the connections can be undone, and only for %d minutes" NEXT_STEP
                    "Enter the earlier values again.",
                    UNDO_MS / 60000);
    json_auto_t *earlier = json_incref(connections->undone);
    return replace_saved(connections, earlier, error);
}

bool connections_have_any(Connections *connections, const char *service)
{
    HOLD(&connections->lock);
    for (const Variable *variable = variables; variable < variables + G_N_ELEMENTS(variables); variable++)
        if (g_str_equal(variable->service, service) && (json_object_get(connections->given, variable->name) ||
                                                        json_object_get(connections->saved, variable->name)))
            return true;
    return false;
}

void connections_watch(Connections *connections, void (*changed)(void *data), void *data)
{
    HOLD(&connections->lock);
    connections->changed = changed;
    connections->changed_data = data;
}

int64_t connections_last_change(Connections *connections)
{
    HOLD(&connections->lock);
    return connections->last_change_ms;
}

unsigned connections_version(Connections *connections)
{
    HOLD(&connections->lock);
    return connections->version;
}

static json_t *shown_value(const Variable *variable, const char *value)
{
    if (!value || variable->kind < TOKEN)
        return json_text(value);
    size_t length = strlen(value);
    return json_sprintf("••••%s",
                        variable->kind == TOKEN && length >= SHORTEST_WITH_TAIL ? value + length - SHOWN_TAIL : "");
}

json_t *connections_describe(Connections *connections)
{
    json_t *rows = json_array();
    HOLD(&connections->lock);
    for (const Variable *variable = variables; variable < variables + G_N_ELEMENTS(variables); variable++) {
        const char *value = value_of(connections, variable->name);
        const char *source = json_object_get(connections->given, variable->name) ? "environment" : "saved";
        json_array_append_new(rows, json_pack("{s:s, s:o, s:b, s:s?}", "name", variable->name, "value",
                                              shown_value(variable, value), "secret", variable->kind >= TOKEN, "source",
                                              value ? source : NULL));
    }
    return rows;
}
