#include "bot/config/settings.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/config/config.h"

typedef struct {
    const char *key, *help;
    const char *file; /* the .def that holds it */
    enum { NUMBER, SWITCH, TEXT } type;
    int64_t number, least, most;
    const char *text, *choices;
} Row;

static const Row rows[] = {
#define SETTING_NUMBER(name, fallback, low, high, about) \
    {#name, about, __FILE__, NUMBER, .number = (fallback), .least = (low), .most = (high)},
#define SETTING_SWITCH(name, fallback, about) {#name, about, __FILE__, SWITCH, .number = (fallback)},
#define SETTING_TEXT(name, fallback, allowed, about) \
    {#name, about, __FILE__, TEXT, .text = (fallback), .choices = (allowed)},
#include "bot/config/settings/all.def"
};

static _Atomic int64_t computed_defaults[G_N_ELEMENTS(rows)];

void setting_set_default(Setting setting, int64_t number)
{
    computed_defaults[setting] = CLAMP(number, rows[setting].least, rows[setting].most);
}

static int64_t default_number(const Row *row)
{
    int64_t computed = computed_defaults[row - rows];
    return computed ?: row->number;
}

const char *setting_key(Setting setting)
{
    return rows[setting].key;
}

int64_t rules_number(const Rules *rules, Setting setting)
{
    return json_get_int(rules->settings, rows[setting].key, default_number(&rows[setting]));
}

int64_t setting_number(Config *config, Setting setting)
{
    g_autoptr(Rules) rules = rules_get(config);
    return rules_number(rules, setting);
}

bool setting_switch(Config *config, Setting setting)
{
    g_autoptr(Rules) rules = rules_get(config);
    return json_get_bool(rules->settings, rows[setting].key, rows[setting].number);
}

const char *setting_text_in(const json_t *settings, Setting setting)
{
    return json_get_text(settings, rows[setting].key, rows[setting].text);
}

char *setting_text(Config *config, Setting setting)
{
    g_autoptr(Rules) rules = rules_get(config);
    return g_strdup(setting_text_in(rules->settings, setting));
}

GStrv setting_split(const char *text)
{
    return g_regex_split_simple(" *, *", text, 0, 0);
}

static json_t *describe_type(const Row *row)
{
    if (row->type == NUMBER)
        return json_pack("{s:s, s:I, s:I, s:I}", "type", "number", "default", (json_int_t)default_number(row), "least",
                         (json_int_t)row->least, "most", (json_int_t)row->most);
    if (row->type == SWITCH)
        return json_pack("{s:s, s:b}", "type", "switch", "default", (int)row->number);
    return json_pack("{s:s, s:s, s:s*}", "type", "text", "default", row->text, "choices", row->choices);
}

json_t *settings_describe(const Rules *rules)
{
    json_t *all = json_array();
    for (const Row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        json_auto_t *type = describe_type(row);
        json_t *value = json_object_get(rules->settings, row->key);
        json_t *setting = json_pack("{s:s, s:O, s:s}", "key", row->key, "value",
                                    value ? value : json_object_get(type, "default"), "help", row->help);
        g_autofree char *file = g_path_get_basename(row->file);
        json_object_set_new(setting, "area", json_stringn(file, strcspn(file, ".")));
        json_object_update(setting, type);
        json_array_append_new(all, setting);
    }
    return all;
}

static bool is_one_of(const char *text, const char *choices)
{
    g_auto(GStrv) allowed = g_strsplit(choices, "|", -1);
    return g_strv_contains((const char *const *)allowed, text);
}

/* The settings whose text must have a certain form. */
static const struct {
    Setting setting;
    const char *pattern, *form;
} forms[] = {
    {SETTING_branch_prefix,
     "(?=.{2,100}\\z)(?!(refs|heads|remotes|tags|origin|HEAD)/|.*(\\.\\.|//|/\\.|\\.lock/))\\w[\\w./-]*[/_-]",
     "the start of a branch's name that ends in /, - or _, such as feature/thimble/"},
    {SETTING_signing_email, "([\\w.+-]{1,100}@[\\w.-]{1,100})?", "an email address, or empty"},
    {SETTING_review_bots, "([\\w.-]{1,100}(\\[bot\\])?( *, *|\\z)){0,50}",
     "logins with commas between, such as coderabbitai[bot]"},
};

static bool check_form(const Row *row, const char *typed, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        g_autofree char *whole = g_strconcat("\\A", forms[i].pattern, "\\z", NULL);
        if (row == &rows[forms[i].setting] && !(g_str_is_ascii(typed) && g_regex_match_simple(whole, typed, 0, 0)))
            return fail(error, ERROR_INVALID, "%s must be %s, not '%.64s'", row->key, forms[i].form, typed);
    }
    return true;
}

static json_t *parse_value(const Row *row, const char *typed, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(typed, -1);
    int64_t number = 0;
    switch (row->type) {
    case NUMBER:
        if (g_ascii_string_to_signed(typed, 10, row->least, row->most, &number, NULL))
            return json_integer(number);
        return or_null(fail(error, ERROR_INVALID,
                            "%s must be a whole number from %" PRId64 " to %" PRId64 ", not '%.64s'", row->key,
                            row->least, row->most, typed));
    case SWITCH:
        if (is_one_of(lower, "true|on|yes|1") || is_one_of(lower, "false|off|no|0"))
            return json_boolean(is_one_of(lower, "true|on|yes|1"));
        return or_null(fail(error, ERROR_INVALID, "%s must be true or false, not '%.64s'", row->key, typed));
    default:
        if (!row->choices || is_one_of(typed, row->choices))
            return check_form(row, typed, error) ? json_text(typed) : NULL;
        return or_null(fail(error, ERROR_INVALID, "%s must be one of %s, not '%.64s'", row->key, row->choices, typed));
    }
}

json_t *setting_parse(const char *key, const json_t *value, GError **error)
{
    g_autofree char *typed = json_is_string(value) ? g_strdup(json_string_value(value)) : json_format(value);
    for (const Row *row = rows; row < rows + G_N_ELEMENTS(rows); row++)
        if (g_str_equal(row->key, key))
            return parse_value(row, g_strstrip(typed), error);
    setting_fail_unknown(key, error);
    return NULL;
}

bool setting_fail_unknown(const char *key, GError **error)
{
    return fail(error, ERROR_NOT_FOUND, "no setting is named '%.64s'" NEXT_STEP "`thimble config list` shows them all.",
                key);
}
