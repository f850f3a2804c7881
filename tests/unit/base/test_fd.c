#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"

static void test_removal_follows_no_link_at_any_depth(void)
{
    g_autofree char *top = g_dir_make_tmp("thimble-unit-XXXXXX", NULL);
    g_autofree char *outside = g_build_filename(top, "outside", NULL);
    g_autofree char *kept = g_build_filename(outside, "kept", NULL);
    g_assert_no_errno(mkdir(outside, 0700));
    g_assert_true(file_write(kept, "x", 1, 0600, NULL));

    auto_fd int top_fd = open(top, O_RDONLY | O_CLOEXEC);
    auto_fd int level = dup(top_fd);
    for (int depth = 0; depth < 3000; depth++) {
        g_assert_no_errno(mkdirat(level, "tree", 0700));
        int inner = openat(level, "tree", O_RDONLY | O_CLOEXEC);
        g_assert_no_errno(symlinkat(outside, inner, "link"));
        g_assert_no_errno(fchmod(level, depth == 0 ? 0700 : 0500));
        fd_close(&level);
        level = inner;
    }

    g_assert_true(file_remove_tree(top_fd, "tree", NULL));
    g_assert_cmpint(faccessat(top_fd, "tree", F_OK, 0), ==, -1);
    g_assert_true(g_file_test(kept, G_FILE_TEST_EXISTS));
    g_assert_true(file_remove_tree(AT_FDCWD, top, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/fd/removal-follows-no-link-at-any-depth", test_removal_follows_no_link_at_any_depth);
    return g_test_run();
}
