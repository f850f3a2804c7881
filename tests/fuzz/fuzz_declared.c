/* A repository's declarations: several files in one text. */
#include "declared/gitlab/configuration.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/declared/archive.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *archive = g_strndup(size ? (const char *)data : "", size);
    recipe_unref(archive_recipe(archive, false));
    g_autoptr(GHashTable) files = archive_files(archive, false);
    g_autoptr(GPtrArray) patterns = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    gitlab_find_configuration(&(RepoFiles){files, archive_read, archive_list}, NULL, patterns);
    g_assert_true(g_regex_match(patterns->pdata[0], ".gitlab-ci.yml", 0, NULL));
    return 0;
}
