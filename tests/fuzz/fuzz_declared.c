/* A repository's declarations: several files in one text. */
#include "tests/fuzz/fuzz.h"
#include "tests/unit/declared/archive.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *archive = g_strndup(size ? (const char *)data : "", size);
    recipe_unref(archive_recipe(archive, false));
    return 0;
}
