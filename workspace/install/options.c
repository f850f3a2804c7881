/* The options of `thimble sandbox install` last from one run to the next, so that a run which only repairs or upgrades
 * takes nothing away. The record keeps them as {"image", "binds", "browser"}. */
#include <stdlib.h>

#include "base/error.h"
#include "base/json.h"
#include "workspace/install/installer.h"
#include "workspace/protocol/installation.h"

static const Field fields[] = {
    FIELD(InstallOptions, image, TEXT, NULLABLE),
    FIELD(InstallOptions, binds, TEXTS, REQUIRED),
    FIELD(InstallOptions, browser, TEXT, NULLABLE),
    {0},
};

/* Version 0.1.0 recorded only what came of the options. A browser's folder is bound without being asked for. */
static json_t *infer_options(const Installation *earlier)
{
    g_autofree char *browser_folder = earlier->browser ? g_path_get_dirname(earlier->browser) : NULL;
    json_auto_t *binds = json_array();
    for (size_t i = 0; i < json_array_size(earlier->binds); i++)
        if (g_strcmp0(json_string_value(json_array_get(earlier->binds, i)), browser_folder) != 0)
            json_array_append(binds, json_array_get(earlier->binds, i));
    bool was_named = earlier->browser && !browser_is_in_usual_place(earlier->browser);
    return message_format(fields, &(InstallOptions){earlier->image, binds, was_named ? earlier->browser : NULL});
}

/* Installing again is how a damaged record is repaired, so that is no error. `out` borrows from the result. */
static json_t *read_earlier(const Installer *installer, InstallOptions *out)
{
    g_autofree char *folder = g_build_filename(installer->request->state_dir, STATE_INSTALL, NULL);
    g_autoptr(GError) problem = NULL;
    Installation earlier;
    json_auto_t *record = installation_read(folder, &earlier, &problem);
    json_auto_t *options = json_is_object(record) ? json_incref(earlier.options) ?: infer_options(&earlier) : NULL;
    if (options && message_parse(options, fields, out, &problem))
        return json_steal(&options);
    *out = (InstallOptions){0};
    if (problem)
        installer_report(installer, "No earlier option is kept: %s", problem->message);
    return NULL;
}

static bool is_same_path(const char *first, const char *second)
{
    if (!first || !second)
        return false;
    g_autofree char *real_first = realpath(first, NULL);
    g_autofree char *real_second = realpath(second, NULL);
    return g_str_equal(real_first ?: first, real_second ?: second);
}

static bool lists_path(const json_t *list, const char *path)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (is_same_path(json_string_value(json_array_get(list, i)), path))
            return true;
    return false;
}

static bool check_drops(const json_t *drops, const InstallOptions *earlier, GError **error)
{
    for (size_t i = 0; i < json_array_size(drops); i++) {
        const char *path = json_string_value(json_array_get(drops, i));
        if (!is_same_path(path, earlier->image) && !is_same_path(path, earlier->browser) &&
            !lists_path(earlier->binds, path))
            return fail(error, ERROR_NOT_FOUND,
                        "--drop %s: the installation has no --image, --bind or --browser with that path" NEXT_STEP
                        "Run `thimble sandbox install` alone: it names the options that it keeps.",
                        path);
    }
    return true;
}

static bool keeps(const Installer *installer, const char *option, const char *path)
{
    if (!path)
        return false;
    bool dropped = lists_path(installer->request->drops, path);
    if (dropped)
        installer_report(installer, "Dropping --%s %s", option, path);
    else
        installer_report(installer, "Keeping --%s %s from the last install (--drop %s removes it)", option, path, path);
    return !dropped;
}

bool options_merge(Installer *installer, GError **error)
{
    const InstallOptions *given = &installer->request->options;
    InstallOptions earlier;
    json_auto_t *borrowed = read_earlier(installer, &earlier);
    if (!check_drops(installer->request->drops, &earlier, error))
        return false;
    json_auto_t *binds = json_deep_copy(given->binds) ?: json_array();
    for (size_t i = 0; i < json_array_size(earlier.binds); i++) {
        json_t *folder = json_array_get(earlier.binds, i);
        if (!lists_path(binds, json_string_value(folder)) && keeps(installer, "bind", json_string_value(folder)))
            json_array_append(binds, folder);
    }
    InstallOptions merged = {given->image, binds, given->browser};
    if (!merged.image && keeps(installer, "image", earlier.image))
        merged.image = earlier.image;
    if (!merged.browser && keeps(installer, "browser", earlier.browser))
        merged.browser = earlier.browser;
    json_t *options = message_format(fields, &merged);
    json_object_set_new(installer->record, "options", options);
    return message_parse(options, fields, &installer->options, error);
}

bool options_fail(const Installer *installer, const char *option, const char *path, GError **error)
{
    const InstallOptions *given = &installer->request->options;
    if (!is_same_path(path, given->image) && !is_same_path(path, given->browser) && !lists_path(given->binds, path))
        fail_next_step(error, "It was kept from the last install. Put it right, or install with `--drop %s`.", path);
    return fail_prefix(error, "--%s %s", option, path);
}
