/* Stands in for libFuzzer: gives the target each file of a folder. */
#include "tests/fuzz/fuzz.h"

static void replay(const void *path)
{
    g_autofree char *content = NULL;
    size_t size = 0;
    g_assert_true(g_file_get_contents(path, &content, &size, NULL));
    /* Without the final NUL, so that the sanitizer sees a read past the end. */
    g_autofree uint8_t *exact = size ? g_memdup2(content, size) : g_malloc(1);
    LLVMFuzzerTestOneInput(exact, size);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_assert_cmpint(argc, ==, 2);
    g_autoptr(GDir) folder = g_dir_open(argv[1], 0, NULL);
    g_assert_nonnull(folder);
    unsigned seeds = 0;
    for (const char *name; (name = g_dir_read_name(folder)); seeds++) {
        g_autofree char *test = g_strconcat("/", name, NULL);
        g_test_add_data_func_full(test, g_build_filename(argv[1], name, NULL), replay, g_free);
    }
    g_assert_cmpuint(seeds, >, 0);
    return g_test_run();
}
