#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "workspace/host/disk.h"
#include "workspace/host/folder.h"

enum { DEPTH = 700, FILES_EACH = 3 };

static int64_t size_of(int folder, const char *name)
{
    struct stat status;
    g_assert_no_errno(fstatat(folder, name, &status, 0));
    return status.st_blocks * 512 + 256;
}

/* Several files lie beside each folder, so that some are read before it and some after. */
static void test_every_depth_counts_once_with_few_descriptors(void)
{
    g_autofree char *top = g_dir_make_tmp("thimble-disk-XXXXXX", NULL);
    auto_fd int folder = open(top, O_PATH | O_CLOEXEC);
    int64_t expected = 0;
    for (int depth = 0; depth < DEPTH; depth++) {
        for (int i = 0; i < FILES_EACH; i++) {
            g_autofree char *name = g_strdup_printf("file-%d-%d", depth, i);
            auto_fd int file = openat(folder, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
            g_assert_true(fd_write_all(file, "x", 1, NULL));
            expected += size_of(folder, name);
        }
        g_assert_no_errno(mkdirat(folder, "inner", depth % 2 ? 0700 : 0300));
        expected += size_of(folder, "inner");
        auto_fd int outer = fd_steal(&folder);
        folder = openat(outer, "inner", O_PATH | O_CLOEXEC);
    }
    g_assert_no_errno(setrlimit(RLIMIT_NOFILE, &(struct rlimit){100, 100}));
    g_assert_cmpint(disk_measure(top).bytes, ==, expected);

    struct stat shut;
    g_assert_no_errno(fstatat(folder, "..", &shut, 0));
    g_assert_cmpint(shut.st_mode & 0777, ==, 0300);
    g_assert_true(file_remove_tree(AT_FDCWD, top, NULL));
}

static void test_a_copy_leaves_the_minimum_free(void)
{
    g_autofree char *top = g_dir_make_tmp("thimble-copy-XXXXXX", NULL);
    g_autofree char *base = g_build_filename(top, "base", NULL);
    g_autofree char *refused = g_build_filename(top, "refused", NULL);
    g_autofree char *copy = g_build_filename(top, "copy", NULL);
    g_assert_true(disk_create(base, "/no/such/home", NULL));
    g_autoptr(GError) error = NULL;
    g_assert_false(folder_copy(base, refused, INT64_MAX, wait_seconds(60, NULL), &error));
    g_assert_error(error, THIMBLE_ERROR, ERROR_DISK_FULL);
    g_assert_cmpint(disk_measure(refused).files, ==, 0);
    g_assert_true(folder_copy(base, copy, 1, wait_seconds(60, NULL), NULL));
    g_assert_cmpint(disk_measure(copy).files, ==, disk_measure(base).files);
    g_assert_true(file_remove_tree(AT_FDCWD, top, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/disk/every-depth-counts-once", test_every_depth_counts_once_with_few_descriptors);
    g_test_add_func("/disk/a-copy-leaves-the-minimum-free", test_a_copy_leaves_the_minimum_free);
    return g_test_run();
}
