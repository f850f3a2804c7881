#include "workspace/reports/hooks.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/embed.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "workspace/reports/report.h"

extern const EmbeddedFile report_hooks[];

/* The programs that shim.sh stands before. */
static const char *const shimmed[] = {"go",      "cargo",  "ctest",    "bun", "deno",   "node",  "python",
                                      "python3", "pytest", "coverage", "uv",  "poetry", "pipenv"};

/* In `value`, @ is the folder and % is the variable's old value with the separator. */
static const struct {
    const char *name, *value, *separator;
} variables[] = {
    {"PATH", "@/bin%", ":"},
    {"NODE_OPTIONS", "--require @/node.cjs%", " "},
    {"PYTHONPATH", "@%", ":"},
    {"SPEC_OPTS", "--require @/rspec.rb%", " "},
    {"PERL_TEST_HARNESS_DUMP_TAP", "@/" HOOKS_RUNS "/prove", ""},
};

static bool write_file(const char *folder, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0755, error);
}

static bool make_folder(const char *folder, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_mkdir_with_parents(path, 0755) == 0 || fail_errno(error, errno, "making %s", path);
}

static bool make_link(const char *target, const char *folder, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return symlink(target, path) == 0 || fail_errno(error, errno, "making %s", path);
}

/* A program that is missing must stay missing, for scripts that look for it. */
static bool make_shims(const char *folder, GError **error)
{
    g_autofree char *bin = g_build_filename(folder, "bin", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(shimmed); i++) {
        g_autofree char *real = g_find_program_in_path(shimmed[i]);
        if (real && !make_link("../shim.sh", bin, shimmed[i], error))
            return false;
    }
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    return self && make_link(self, folder, REPORTS_PROGRAM, error);
}

static void set_variables(const char *folder)
{
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *old = g_getenv(variables[i].name);
        g_autofree char *rest = text_is_empty(old) ? g_strdup("") : g_strconcat(variables[i].separator, old, NULL);
        g_autoptr(GString) value = g_string_new(variables[i].value);
        text_replace(value, "@", folder);
        text_replace(value, "%", rest);
        g_setenv(variables[i].name, value->str, TRUE);
    }
    /* An empty first entry is PHP's own folder. */
    const char *old = g_getenv("PHP_INI_SCAN_DIR");
    g_autofree char *folders = g_strconcat(old ? old : "", ":", folder, NULL);
    g_setenv("PHP_INI_SCAN_DIR", folders, TRUE);
}

bool hooks_install(const char *folder, GError **error)
{
    if (!file_remove_tree(AT_FDCWD, folder, error) || !make_folder(folder, "bin", error) ||
        !make_folder(folder, HOOKS_RUNS, error))
        return false;
    for (const EmbeddedFile *hook = report_hooks; hook->name; hook++)
        if (!write_file(folder, hook->name, hook->data, error))
            return false;
    g_autofree char *php_setting = g_strdup_printf("auto_prepend_file=%s/phpunit.php\n", folder);
    if (!write_file(folder, "php.ini", php_setting, error) || !make_shims(folder, error))
        return false;
    set_variables(folder);
    return true;
}
