/* A forge's list of branches and tags, in git's packet lines. */
#include "git/repo/listing.h"
#include "git/repo/repo.h"
#include "tests/fuzz/fuzz.h"

static void assert_is_a_ref(const char *name, const char *commit)
{
    g_autofree char *bare = g_strndup(name, strlen(name) - (g_str_has_suffix(name, "^{}") ? strlen("^{}") : 0));
    g_assert_true(g_str_has_prefix(bare, "refs/heads/") || g_str_has_prefix(bare, "refs/tags/"));
    g_assert_true(repo_is_ref_name(bare) && repo_is_object_id(commit));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_auto_t *listing = repo_listing_parse((const char *)data, size);
    const char *name = NULL;
    json_t *commit = NULL;
    json_object_foreach (json_object_get(listing, "refs"), name, commit)
        assert_is_a_ref(name, json_string_value(commit));
    /* An answer that was cut short must not pass for a remote with fewer branches. */
    json_auto_t *cut = repo_listing_parse((const char *)data, fuzz_choose(data, size, 0, size));
    g_assert_true(!cut || json_equal(cut, listing));
    return 0;
}
