#include "bot/config/shape.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/error_field.h"
#include "base/http/url.h"
#include "base/json.h"
#include "bot/config/config.h"
#include "bot/config/mcp_rules.h"
#include "bot/config/prices.h"
#include "bot/config/settings.h"
#include "workspace/lanes/lanes.h"

enum { MAX_TEXT = 32768, MAX_MEMBERS = 10000 };

typedef struct Shape Shape;

typedef struct {
    const char *name;
    const Shape *shape;
    const char *fallback; /* JSON; NULL leaves the member out, and "" requires it */
} Field;

struct Shape {
    json_type type;       /* JSON_TRUE stands for both booleans */
    const char *expected; /* for messages */
    const char *pattern;  /* for text */
    bool (*accepts)(const char *text);
    int64_t least, most;     /* for JSON_REAL, which stands for any number, in hundredths */
    const Field *fields;     /* an object with fixed members */
    const Shape *key, *item; /* an object with any members, or an array */
};

#define TEXT(what, regex) (&(const Shape){.type = JSON_STRING, .expected = (what), .pattern = (regex)})
#define NUMBER(what, low, high) \
    (&(const Shape){.type = JSON_INTEGER, .expected = (what), .least = (low), .most = (high)})
#define LIST(of) (&(const Shape){.type = JSON_ARRAY, .expected = "a list", .item = (of)})
#define MAP(from, to) (&(const Shape){.type = JSON_OBJECT, .expected = "an object", .key = (from), .item = (to)})
#define RECORD(...) \
    (&(const Shape){.type = JSON_OBJECT, .expected = "an object", .fields = (const Field[]){__VA_ARGS__, {0}}})

#define REPO_PART "(?!\\.\\.?(?:/|$))[A-Za-z0-9_.-]{1,100}"
#define OWNER_PARTS "(?:" REPO_PART "/){1,20}"
#define ANY_TEXT TEXT("text", NULL)
#define NAME TEXT("a name of lower-case letters, digits and hyphens", "[a-z0-9][a-z0-9-]{0,63}")
#define MCP_NAME TEXT(MCP_NAME_WORDS, MCP_NAME_FORM)
#define REPO TEXT("OWNER/NAME", OWNER_PARTS REPO_PART)
#define GRANTED TEXT("OWNER/NAME or OWNER/*", OWNER_PARTS "(\\*|" REPO_PART ")")
#define CHANNEL TEXT("a Slack channel's id, such as C0123456789", "[A-Z][A-Z0-9]{1,30}")
#define CHANNEL_OR_ALL TEXT("a Slack channel's id, such as C0123456789, or *", "[A-Z][A-Z0-9]{1,30}|\\*")
#define PERMISSIONS LIST(TEXT("admin.configure, run_code or push", "admin\\.configure|run_code|push"))

static bool is_address(const char *text)
{
    struct in6_addr address;
    return inet_pton(AF_INET, text, &address) == 1 || inet_pton(AF_INET6, text, &address) == 1;
}

static bool takes_registries(const char *name)
{
    return lane_exists(name) && lane_find(name)->scope_pattern;
}

static const Shape ip_address = {.type = JSON_STRING, .expected = "an IP address", .accepts = is_address};
static const Shape open_lane = {
    .type = JSON_STRING, .expected = "npm, pip, go, cargo, maven, composer or rubygems", .accepts = takes_registries};
static const Shape boolean = {.type = JSON_TRUE, .expected = "true or false"};
static const Shape lane = {.type = JSON_STRING, .expected = "a package lane, such as npm", .accepts = lane_exists};
static const Shape variable = {.type = JSON_STRING, .expected = "text, or an encrypted value from an export"};
static const Shape settings = {.type = JSON_OBJECT, .expected = "an object"};

static const Shape dollars = {
    .type = JSON_REAL, .expected = "US dollars, from 0.01 to 10000", .least = 1, .most = 1000000};

#define TASK TEXT("text of up to 4000 characters", "(?s)(?=.*\\S).{1,4000}")

/* clang-format off */
#define AUTOMATION_FIELDS \
    {"channel", CHANNEL, ""}, \
    {"agent", NAME, "\"" DEFAULT_AGENT "\""}, \
    {"repos", LIST(GRANTED), "[]"}, \
    {"access", TEXT("read or write", "read|write"), "\"read\""}

static const Shape host = {.type = JSON_OBJECT, .expected = "an object", .fields = (const Field[]){
    {"host", TEXT("a host's name in lower case, such as pkg.example.com",
                  "(?=.{1,253}$)([a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9])?\\.)*[a-z]([a-z0-9-]{0,61}[a-z0-9])?"), ""},
    {"port", NUMBER("a port from 1 to 65535", 1, 65535), "443"},
    {"internal", &boolean, "false"},
    {"download_only", &boolean, NULL},
    {"address", &ip_address, NULL},
    {0}}};

static const Shape *const document = RECORD(
    {"format", NUMBER("2, the format that this version reads", 2, 2), "2"},
    {"settings", &settings, "{}"},
    {"paused", &boolean, NULL}, /* never stored: see pauses_take_from */
    {"roles", RECORD(
        {"admin", PERMISSIONS, "[\"admin.configure\", \"run_code\", \"push\"]"},
        {"member", PERMISSIONS, "[\"run_code\", \"push\"]"}), "{}"},
    {"people", MAP(TEXT("a person's id, such as slack:U0123456789", "slack:[A-Z][A-Z0-9]{1,30}"), RECORD(
        {"role", TEXT("owner, admin or member", "owner|admin|member"), ""},
        {"name", ANY_TEXT, NULL})), "{}"},
    {"agents", MAP(NAME, RECORD(
        {"instructions", ANY_TEXT, "\"\""},
        {"model", TEXT("empty, anthropic/ID, openai/ID or chat/ID", "|(anthropic|openai|chat)/\\S+"), "\"\""},
        {"channels", LIST(CHANNEL_OR_ALL), "[]"},
        {"allow_outsiders", LIST(CHANNEL), "[]"},
        {"skills", LIST(NAME), "[]"},
        {"mcp_servers", LIST(MCP_NAME), NULL},
        {"paused", &boolean, NULL},
        {"grants", MAP(GRANTED,
                       TEXT("read or write", "read|write")), "{}"})), "{\"" DEFAULT_AGENT "\": {}}"},
    {"channels", MAP(CHANNEL, RECORD({"repo", REPO, ""})), "{}"},
    {"repositories", MAP(REPO, RECORD(
        {"url", TEXT("a git URL or an absolute path, with no password in it", "(?![a-z]+://[^/]*@)[^\\x00-\\x1f]+"), NULL},
        {"forge_id", NUMBER("the forge's number for it", 1, INT64_MAX), NULL},
        {"recipe", MAP(TEXT("setup, start, check, dev or screenshot", "setup|start|check|dev|screenshot"), ANY_TEXT), NULL},
        {"excused_tests", LIST(TEXT("a test's name of up to 400 characters, on one line, that is more than stars", "(?=.*[^*? ])[^\\x00-\\x1f]{1,400}")), NULL},
        {"variables", MAP(TEXT("a variable's name that does not begin with THIMBLE_", "(?!THIMBLE_)[A-Za-z_][A-Za-z0-9_]*"), &variable), NULL})), "{}"},
    {"lanes", MAP(&lane, &boolean), "{\"npm\": true, \"pip\": true}"},
    {"hosts", LIST(&host), "[]"},
    {"mcp_servers", MAP(MCP_NAME, RECORD(
        {"url", ANY_TEXT, NULL},
        {"command", TEXT("a command line", "(?s).*\\S.*"), NULL},
        {"hosts", LIST(&host), "[]"},
        {"allow", LIST(TEXT("a tool's name as its server gives it", "[!-~]{1,128}")), "[]"})), NULL},
    {"schedules", MAP(NAME, RECORD(
        {"task", TASK, ""},
        {"when", ANY_TEXT, ""},
        {"zone", TEXT("a time zone's name, such as Europe/Berlin", "[A-Za-z0-9/_+-]{1,64}"), "\"UTC\""},
        AUTOMATION_FIELDS,
        {"budget_usd", &dollars, "5"})), NULL},
    {"alerts", MAP(NAME, RECORD(
        {"task", TASK, "\"Find the likely cause, and say what you would change.\""},
        {"app", TEXT("Slack's id of an app or of its bot, such as A0123456789", "[AB][A-Z0-9]{1,30}"), ""},
        {"per_hour", NUMBER("a number of investigations from 1 to 100", 1, 100), "5"},
        AUTOMATION_FIELDS,
        {"budget_usd", &dollars, "2"})), NULL},
    {"registries", MAP(NAME, RECORD(
        {"lane", &open_lane, ""},
        {"url", ANY_TEXT, ""},
        {"scope", ANY_TEXT, NULL},
        {"agent", NAME, NULL},
        {"address", &ip_address, NULL})), NULL});
/* clang-format on */

static bool check(const Shape *shape, json_t *value, const char *place, GError **error);

static bool text_fits(const Shape *shape, const char *text)
{
    g_autofree char *whole = shape->pattern ? g_strdup_printf("\\A(?:%s)\\z", shape->pattern) : NULL;
    return (!whole || g_regex_match_simple(whole, text, 0, 0)) && (!shape->accepts || shape->accepts(text));
}

static bool check_member(const Shape *shape, json_t *value, const char *place, const char *name, GError **error)
{
    g_autofree char *inner = g_strconcat(place, *place ? "." : "", name, NULL);
    return check(shape, value, inner, error) || fail_field(error, name);
}

static bool check_record(const Field *fields, json_t *record, const char *place, GError **error)
{
    const char *where = *place ? place : "the document";
    for (void *member = json_object_iter(record); member; member = json_object_iter_next(record, member)) {
        const Field *field = fields;
        while (field->name && !g_str_equal(field->name, json_object_iter_key(member)))
            field++;
        if (!field->name)
            return fail(error, ERROR_INVALID, "%s has an unknown member '%.64s'", where, json_object_iter_key(member));
    }
    for (const Field *field = fields; field->name; field++) {
        if (json_is_null(json_object_get(record, field->name)))
            json_object_del(record, field->name);
        if (!json_object_get(record, field->name) && field->fallback) {
            if (!*field->fallback)
                return fail(error, ERROR_INVALID, "%s needs '%s'", where, field->name);
            json_object_set_new(record, field->name, json_parse(field->fallback, strlen(field->fallback), NULL));
        }
        json_t *value = json_object_get(record, field->name);
        if (value && !check_member(field->shape, value, place, field->name, error))
            return false;
    }
    return true;
}

static bool check_items(const Shape *shape, json_t *container, const char *place, GError **error)
{
    if (json_object_size(container) + json_array_size(container) > MAX_MEMBERS)
        return fail(error, ERROR_TOO_LARGE, "%s has more than %d entries", place, MAX_MEMBERS);
    for (size_t i = 0; i < json_array_size(container); i++) {
        g_autofree char *inner = g_strdup_printf("%s[%zu]", place, i);
        if (!check(shape->item, json_array_get(container, i), inner, error))
            return false;
    }
    for (void *member = json_object_iter(container); member; member = json_object_iter_next(container, member)) {
        const char *key = json_object_iter_key(member);
        if (!text_fits(shape->key, key))
            return fail(error, ERROR_INVALID, "in %s, '%.100s' is not %s", place, key, shape->key->expected);
        if (!check_member(shape->item, json_object_iter_value(member), place, key, error))
            return false;
    }
    return true;
}

static bool check(const Shape *shape, json_t *value, const char *place, GError **error)
{
    if (shape == &variable && json_object_size(value) == 1 && json_is_string(json_object_get(value, "encrypted")))
        return true;
    if (json_string_length(value) > MAX_TEXT)
        return fail(error, ERROR_TOO_LARGE, "%s is longer than %d bytes", place, MAX_TEXT);
    bool fits = shape->type == (json_is_boolean(value) ? JSON_TRUE : json_typeof(value));
    if (fits && shape->type == JSON_STRING)
        fits = text_fits(shape, json_string_value(value));
    if (fits && shape->type == JSON_INTEGER)
        fits = json_integer_value(value) >= shape->least && json_integer_value(value) <= shape->most;
    if (shape->type == JSON_REAL)
        fits = json_number_value(value) * 100 >= (double)shape->least &&
               json_number_value(value) * 100 <= (double)shape->most;
    if (!fits)
        return fail(error, ERROR_INVALID, "%s must be %s", *place ? place : "the document", shape->expected);
    if (shape->fields)
        return check_record(shape->fields, value, place, error);
    return !shape->item || check_items(shape, value, place, error);
}

static bool check_settings(json_t *values, GError **error)
{
    for (void *member = json_object_iter(values); member; member = json_object_iter_next(values, member)) {
        const char *key = json_object_iter_key(member);
        if (json_string_length(json_object_iter_value(member)) > MAX_TEXT)
            return fail(error, ERROR_TOO_LARGE, "%.64s is longer than %d bytes", key, MAX_TEXT);
        json_t *typed = setting_parse(key, json_object_iter_value(member), error);
        if (!typed)
            return fail_field(error, key);
        json_object_iter_set_new(values, member, typed);
    }
    if (!price_find(json_get_text(values, "model_prices", ""), "", &(Price){0}, error))
        return fail_field(error, "model_prices");
    const char *public_url = json_get_text(values, "public_url", "");
    g_autoptr(Url) url = *public_url ? url_parse_safe(public_url, error) : NULL;
    return url || !*public_url || fail_prefix(error, "public_url") || fail_field(error, "public_url");
}

static bool check_agents(json_t *agents, GError **error)
{
    if (!json_object_get(agents, DEFAULT_AGENT))
        return fail(error, ERROR_INVALID, "there must be an agent named '" DEFAULT_AGENT "'");
    json_auto_t *owners = json_object();
    for (void *member = json_object_iter(agents); member; member = json_object_iter_next(agents, member)) {
        const char *agent = json_object_iter_key(member);
        const json_t *channels = json_object_get(json_object_iter_value(member), "channels");
        for (size_t i = 0; i < json_array_size(channels); i++) {
            const char *channel = json_string_value(json_array_get(channels, i));
            const char *other = json_get_text(owners, channel, agent);
            if (!g_str_equal(other, agent))
                return fail(error, ERROR_INVALID,
                            "channel %s has two agents, %s and %s" NEXT_STEP
                            "Take it off one list first, with `thimble agent set NAME --channels IDS`.",
                            channel, other, agent) ||
                       fail_field(error, "channels");
            json_object_set_new(owners, channel, json_string(agent));
        }
    }
    return true;
}

/* The documents of version 0.1.0 name no format and know no `push`: every role could push. */
static void add_push_to_first_format(json_t *rules)
{
    const char *push = permission_names[PERMISSION_PUSH];
    json_t *admin = json_object_get(json_object_get(rules, "roles"), "admin");
    json_t *member = json_object_get(json_object_get(rules, "roles"), "member");
    if (json_object_get(rules, "format") || json_array_has_text(admin, push) || json_array_has_text(member, push))
        return;
    json_array_append_new(admin, json_string(push));
    json_array_append_new(member, json_string(push));
}

bool rules_complete(json_t *rules, GError **error)
{
    add_push_to_first_format(rules);
    return check(document, rules, "", error) && check_settings(json_object_get(rules, "settings"), error) &&
           check_agents(json_object_get(rules, "agents"), error);
}
