/* A repository as one text, in which a line "== PATH" begins each file; and what every recipe promises. */
#pragma once
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "declared/declared.h"
#include "declared/expression.h"
#include "declared/reader.h"

static GBytes *archive_read(void *files, const char *path, GError **error)
{
    const char *text = g_hash_table_lookup(files, path);
    if (!text)
        return or_null(fail(error, ERROR_NOT_FOUND, "there is no such file"));
    if (strlen(text) > DECLARED_MAX_FILE)
        return or_null(fail(error, ERROR_TOO_LARGE, "it is too large"));
    return g_bytes_new(text, strlen(text));
}

static GStrv archive_list(void *files, const char *folder)
{
    g_autofree char *prefix = g_str_equal(folder, ".") ? g_strdup("") : g_strconcat(folder, "/", NULL);
    g_autoptr(GList) paths = g_list_sort(g_hash_table_get_keys(files), (GCompareFunc)strcmp);
    GPtrArray *names = g_ptr_array_new();
    for (const GList *path = paths; path; path = path->next) {
        if (!g_str_has_prefix(path->data, prefix))
            continue;
        const char *rest = (const char *)path->data + strlen(prefix);
        g_autofree char *name = g_strndup(rest, strcspn(rest, "/") + 1);
        if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
            g_ptr_array_add(names, g_steal_pointer(&name));
    }
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, FALSE);
}

static void assert_commands_are_whole(const GPtrArray *commands)
{
    for (guint i = 0; i < commands->len; i++) {
        const RecipeCommand *command = commands->pdata[i];
        g_assert_true(expression_is_resolved(command->text));
        g_assert_nonnull(strstr(command->script, command->text));
        g_assert_true(*command->folder != '/' && !g_str_equal(command->folder, "..") &&
                      !g_str_has_prefix(command->folder, "../"));
        const char *name;
        json_t *value;
        json_object_foreach (command->env, name, value)
            g_assert_true(expression_is_resolved(json_string_value(value)));
    }
}

static void assert_recipe_is_whole(const Recipe *recipe)
{
    assert_commands_are_whole(recipe->setup);
    assert_commands_are_whole(recipe->start);
    for (guint i = 0; i < recipe->checks->len; i++) {
        const GPtrArray *commands = ((const RecipeCheck *)recipe->checks->pdata[i])->commands;
        assert_commands_are_whole(commands);
        g_assert_false(((const RecipeCommand *)commands->pdata[commands->len - 1])->prepares);
    }
    json_auto_t *json = recipe_to_json(recipe);
    g_autoptr(Recipe) copy = recipe_from_json(json, NULL);
    g_assert_nonnull(copy);
    json_auto_t *again = recipe_to_json(copy);
    g_assert_true(json_equal(json, again));
}

/* With `as_on_windows`, each file gets a byte order mark and CRLF line ends. */
static GHashTable *archive_files(const char *archive, bool as_on_windows)
{
    GHashTable *files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autofree char *whole = g_strconcat("\n", archive, NULL);
    g_auto(GStrv) parts = g_strsplit(whole, "\n== ", -1);
    for (char **part = parts + 1; *part; part++) {
        size_t length = strcspn(*part, "\n");
        GString *text = g_string_new(*part + length + ((*part)[length] == '\n'));
        if (as_on_windows)
            text_replace(g_string_prepend(text, "\uFEFF"), "\n", "\r\n");
        g_hash_table_insert(files, g_utf8_make_valid(*part, (gssize)length), g_string_free(text, FALSE));
    }
    return files;
}

/* The first line of a file `ci_path` stands for GitLab's setting. */
static Recipe *archive_recipe(const char *archive, bool as_on_windows)
{
    g_autoptr(GHashTable) files = archive_files(archive, as_on_windows);
    g_autofree char *ci_path = CAPTURE(g_hash_table_lookup(files, "ci_path"), "([!-~]+)");
    Recipe *recipe = declared_read(&(RepoFiles){files, archive_read, archive_list}, ci_path);
    assert_recipe_is_whole(recipe);
    return recipe;
}
