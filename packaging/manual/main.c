/* thimble-manual FOLDER NAME.in...: writes each FOLDER/NAME, with its @MARKERS@ filled from the program's tables. */
#include <stdio.h>
#include <string.h>

#include "packaging/manual/fillers.h"

static void fill_version(GString *out)
{
    g_string_append(out, THIMBLE_VERSION);
}

static void fill_notice(GString *out)
{
    g_string_append(out, "<!-- Written by `./run reference`, from the program's tables and "
                         "packaging/manual/reference. Do not edit. -->");
}

static const struct {
    const char *marker;
    void (*fill)(GString *out);
} fillers[] = {
    {"@VERSION@", fill_version},
    {"@NOTICE@", fill_notice},
    {"@MAN_COMMANDS@", fill_man_commands},
    {"@MAN_VARIABLES@", fill_man_variables},
    {"@COMPLETIONS@", fill_completions},
    {"@COMMANDS@", fill_commands},
    {"@VARIABLES@", fill_variables},
    {"@SETTINGS@", fill_settings},
    {"@DIRECT_COMMANDS@", fill_direct_commands},
    {"@BUTTON_COMMANDS@", fill_button_commands},
    {"@TOOLS@", fill_tools},
    {"@REFUSALS@", fill_refusals},
    {"@METRICS@", fill_metrics},
    {"@ROUTES@", fill_routes},
    {"@SAFEGUARDS@", fill_safeguards},
    {"@OPENAPI_PATHS@", fill_openapi_paths},
};

static void fill_markers(GString *text)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fillers); i++) {
        if (!strstr(text->str, fillers[i].marker))
            continue;
        g_autoptr(GString) filling = g_string_new(NULL);
        fillers[i].fill(filling);
        g_string_replace(text, fillers[i].marker, g_strchomp(filling->str), 0);
    }
}

static bool write_filled(const char *folder, const char *template_path, GError **error)
{
    g_autofree char *template = NULL;
    if (!g_file_get_contents(template_path, &template, NULL, error))
        return false;
    g_autoptr(GString) text = g_string_new(template);
    fill_markers(text);
    g_autofree char *name = g_path_get_basename(template_path);
    g_autofree char *path = g_strdup_printf("%s/%.*s", folder, (int)(strlen(name) - strlen(".in")), name);
    return g_file_set_contents(path, text->str, (gssize)text->len, error);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    bool done = argc > 2;
    for (int i = 2; done && i < argc; i++)
        done = g_str_has_suffix(argv[i], ".in") && write_filled(argv[1], argv[i], &error);
    if (!done)
        fprintf(stderr, "thimble-manual: %s\n", error ? error->message : "give a folder, and templates named NAME.in");
    return !done;
}
