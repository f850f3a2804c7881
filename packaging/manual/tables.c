/* The tables that the reference shows row for row: variables, settings, direct commands, refusals and metrics. */
#include <inttypes.h>

#include "admin/metrics.h"
#include "admin/site.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/agent/commands.h"
#include "bot/config/settings.h"
#include "cli/environment.h"
#include "packaging/manual/fillers.h"
#include "packaging/manual/format.h"

void fill_variables(GString *out)
{
    json_auto_t *variables = environment_help();
    const char *name = NULL;
    json_t *help = NULL;
    markdown_header(out, "Variable | Meaning");
    json_object_foreach (variables, name, help) {
        g_autofree char *meaning = sentence(json_string_value(help), name);
        markdown_row(out, name, meaning, NULL);
    }
}

void fill_man_variables(GString *out)
{
    json_auto_t *variables = environment_help();
    const char *name = NULL;
    json_t *help = NULL;
    json_object_foreach (variables, name, help)
        roff_entry(out, name, NULL, json_string_value(help));
}

static char *format_default(const json_t *setting)
{
    static const struct {
        Setting setting;
        const char *words;
    } computed[] = {
#define SETTING_NUMBER(...)
#define SETTING_SWITCH(...)
#define SETTING_TEXT(...)
#define SETTING_DEFAULT(key, words) {SETTING_##key, words},
#include "bot/config/settings/all.def"
    };
    for (size_t i = 0; i < G_N_ELEMENTS(computed); i++)
        if (g_str_equal(setting_key(computed[i].setting), json_get_text(setting, "key", "")))
            return g_strdup(computed[i].words);
    const char *text = json_get_text(setting, "default", NULL);
    if (!text)
        return json_format(json_object_get(setting, "default"));
    return *text ? g_strconcat("`", text, "`", NULL) : g_strdup("empty");
}

static char *format_values(const json_t *setting)
{
    const char *type = json_get_text(setting, "type", ""), *choices = json_get_text(setting, "choices", NULL);
    if (g_str_equal(type, "number"))
        return g_strdup_printf("%" PRId64 " to %" PRId64, json_get_int(setting, "least", 0),
                               json_get_int(setting, "most", 0));
    if (!choices)
        return g_strdup(g_str_equal(type, "switch") ? "true or false" : "text");
    GString *list = g_string_new(NULL);
    g_string_printf(list, "`%s`", choices);
    text_replace(list, "|", "`, `");
    return g_string_free(list, FALSE);
}

void fill_settings(GString *out)
{
    json_auto_t *settings = settings_describe(&(Rules){0});
    const char *last_area = "";
    for (size_t i = 0; i < json_array_size(settings); i++) {
        const json_t *setting = json_array_get(settings, i);
        const char *key = json_get_text(setting, "key", ""), *area = json_get_text(setting, "area", "");
        if (!g_str_equal(area, last_area)) {
            g_string_append_printf(out, "%s## %c%s\n\n", i ? "\n" : "", g_ascii_toupper(*area), area + 1);
            markdown_header(out, "Setting | Meaning | Default | Values");
        }
        last_area = area;
        g_autofree char *meaning = sentence(json_get_text(setting, "help", NULL), key);
        g_autofree char *fallback = format_default(setting), *values = format_values(setting);
        markdown_row(out, key, meaning, fallback, values, NULL);
    }
}

static void append_direct_commands(GString *out, bool unlisted)
{
    markdown_header(out, "Command | What it does");
    for (size_t i = 0; command_at(i); i++) {
        const DirectCommand *command = command_at(i);
        g_autofree char *meaning = sentence(command->help, command->usage);
        if (command->unlisted == unlisted)
            markdown_row(out, command->usage, meaning, NULL);
    }
}

void fill_direct_commands(GString *out)
{
    append_direct_commands(out, false);
}

void fill_button_commands(GString *out)
{
    append_direct_commands(out, true);
}

void fill_refusals(GString *out)
{
    static const struct {
        const char *name, *next_step, *meaning;
    } codes[] = {
#define ERROR_CODE(id, name, next_step, meaning) [ERROR_##id] = {name, next_step, meaning},
#include "base/error_codes.def"
#undef ERROR_CODE
    };
    markdown_header(out, "Code | Meaning | Usual next step | HTTP status");
    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++) {
        g_autofree char *meaning = sentence(codes[i].meaning, codes[i].name);
        g_autofree char *status = g_strdup_printf("%u", admin_site_status((ErrorCode)i));
        markdown_row(out, codes[i].name, meaning, codes[i].next_step, status, NULL);
    }
}

void fill_metrics(GString *out)
{
    json_auto_t *metrics = metrics_describe();
    markdown_header(out, "Metric | Type | Meaning");
    for (size_t i = 0; i < json_array_size(metrics); i++) {
        const json_t *metric = json_array_get(metrics, i);
        const char *name = json_get_text(metric, "name", "");
        g_autofree char *meaning = sentence(json_get_text(metric, "help", NULL), name);
        markdown_row(out, name, json_get_text(metric, "type", ""), meaning, NULL);
    }
}
