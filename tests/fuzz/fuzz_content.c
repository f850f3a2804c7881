/* A file in a push, or a command's output: the secret scanner, LFS pointers, paths, and masking. */
#include "base/mask.h"
#include "git/repo/job/ci_files.h"
#include "git/repo/job/content.h"
#include "git/repo/repo.h"
#include "tests/fuzz/fuzz.h"

/* Joined here, so that this file holds nothing that a scanner would take for a secret. */
#define TAIL "0123456789abcdefghijABCDEFGHIJklmnop"
#define TOKEN "ghp_" TAIL
#define VALUE "swordfish"

static GString *spliced(Content file, size_t at, const char *piece)
{
    return g_string_insert(g_string_new_len(file.data, (gssize)file.size), (gssize)at, piece);
}

/* Nothing around a token hides it, and a file adds no secret to itself. */
static void check_scanner(Content file, size_t at)
{
    size_t line = 0;
    if (content_find_secret(file, (Content){0}, NULL, &line))
        g_assert_true(line >= 1 && line <= file.size);
    g_assert_null(content_find_secret(file, file, NULL, &line));
    g_autoptr(GString) planted = spliced(file, at, "\"" TOKEN "\"");
    if (!memmem(file.data, file.size, TOKEN, strlen(TOKEN)))
        g_assert_nonnull(content_find_secret((Content){planted->str, planted->len}, file, NULL, &line));
}

/* Nor does any cut of the output show a masked value. */
static void check_mask(Content file, size_t at, size_t chunk)
{
    json_auto_t *env = json_pack("{s:s, s:s, s:s}", MASK_VARIABLE, "A B", "A", VALUE, "B", VALUE "-and-more");
    g_autoptr(GString) output = spliced(file, at, VALUE);
    g_string_insert(output, (gssize)at, " " TOKEN " ");
    g_autoptr(Mask) at_once = mask_new(env);
    g_autoptr(Mask) in_pieces = mask_new(env);
    g_autoptr(GString) whole = g_string_new(NULL);
    g_autoptr(GString) joined = g_string_new(NULL);
    mask_feed(at_once, output->str, output->len, true, whole);
    for (size_t done = 0; done < output->len; done += chunk)
        mask_feed(in_pieces, output->str + done, MIN(chunk, output->len - done), done + chunk >= output->len, joined);
    g_assert_true(g_string_equal(whole, joined));
    g_assert_null(memmem(whole->str, whole->len, VALUE, strlen(VALUE)));
    g_assert_null(memmem(whole->str, whole->len, " " TOKEN " ", strlen(TOKEN) + 2));
}

static void check_path(const char *path)
{
    g_autofree char *hook = g_strconcat(path, "/.GIT/hooks", NULL);
    g_autofree char *workflow = g_strconcat(".GitHub/workflows/", path, NULL);
    g_assert_true(content_is_unsafe_path(hook) && ci_file_is_configuration(workflow));
    g_autofree char *placed = g_strconcat("/work/", path, NULL);
    g_autofree char *resolved = g_canonicalize_filename(placed, NULL);
    if (*path && !content_is_unsafe_path(path))
        g_assert_cmpstr(resolved, ==, placed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Content file = {(const char *)data, size};
    size_t at = fuzz_choose(data, size, 0, size);
    check_scanner(file, at);
    check_mask(file, at, fuzz_choose(data, size, 1, 16));
    g_autofree char *path = g_strndup(file.data, size);
    check_path(path);
    /* The id becomes part of a path. */
    LfsPointer pointer;
    if (content_parse_lfs_pointer(file, &pointer))
        g_assert_true(strspn(pointer.oid, "0123456789abcdef") == 64 && pointer.size >= 0 && strstr(path, pointer.oid));
    return 0;
}
