/* Globs, and searching. The input is "GLOB|PATTERN|FILE". */
#include "base/browse/pattern.h"
#include "base/browse/search.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = text_from_bytes(data, size);
    g_auto(GStrv) parts = g_strsplit(text, "|", 3);
    if (g_strv_length(parts) < 3)
        return 0;
    g_autoptr(GError) error = NULL;
    g_autoptr(Glob) glob = glob_new(parts[0], &error);
    assert_explained(glob, error);
    json_auto_t *args = json_pack("{s:s, s:i}", "pattern", parts[1], "context", (int)fuzz_choose(data, size, 0, 2));
    g_autoptr(Search) search = glob && glob_takes(glob, "src/a.ts", 0) ? search_new(args, NULL, NULL) : NULL;
    if (!search)
        return 0;
    search_add(search, "src/a.ts", (const char *)data, size);
    g_autofree char *shown = search_text(search);
    assert_utf8(shown);
    g_assert_true(search_hits(search, (const char *)data, size) || g_str_equal(shown, "No matches.\n"));
    return 0;
}
