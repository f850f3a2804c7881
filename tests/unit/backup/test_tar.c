#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "admin/backup/tar/tar.h"
#include "base/error.h"
#include "base/fd.h"

enum { BLOCK = 512 };

static const char *const members[] = {"backup.json", "thimble.db", "saved/", "saved/a.tar", "files/", "files/ab", NULL};

/* Writes `names` from a folder that has `members`, each file holding its own name. */
static bool write_sample(int fd, const char *const *names, GError **error)
{
    g_autofree char *stage = g_dir_make_tmp("thimble-tar-XXXXXX", NULL);
    for (const char *const *name = members; *name; name++) {
        g_autofree char *path = g_build_filename(stage, *name, NULL);
        g_assert_true(g_str_has_suffix(*name, "/") ? g_mkdir_with_parents(path, 0700) == 0
                                                   : file_write(path, *name, strlen(*name), 0600, NULL));
    }
    bool written = tar_write(fd, stage, stage, names, error);
    g_assert_true(file_remove_tree(AT_FDCWD, stage, NULL));
    return written;
}

static int open_sample(const char *const *names)
{
    int fd = memfd_create("sample", MFD_CLOEXEC);
    g_assert_true(write_sample(fd, names, NULL));
    return fd;
}

static bool verify(int fd, uint64_t free_bytes, GError **error)
{
    g_assert_cmpint(lseek(fd, 0, SEEK_SET), ==, 0);
    return tar_read(fd, -1, free_bytes, error);
}

static void assert_refused(int fd, uint64_t free_bytes, ErrorCode code)
{
    g_autoptr(GError) error = NULL;
    g_assert_false(verify(fd, free_bytes, &error));
    g_assert_error(error, THIMBLE_ERROR, (int)code);
}

/* Before the two empty blocks that end every archive. */
static off_t content_size(int fd)
{
    return lseek(fd, 0, SEEK_END) - 2 * (off_t)BLOCK;
}

static void test_truncated_anywhere(void)
{
    auto_fd int fd = open_sample(members);
    g_assert_true(verify(fd, UINT64_MAX, NULL));
    for (off_t size = content_size(fd) - 64; size >= 0; size -= 64) {
        g_assert_cmpint(ftruncate(fd, size), ==, 0);
        assert_refused(fd, UINT64_MAX, ERROR_INVALID);
    }
}

static void test_any_block_damaged(void)
{
    auto_fd int fd = open_sample(members);
    for (off_t at = content_size(fd) - BLOCK; at >= 0; at -= BLOCK) {
        char original = 0;
        g_assert_true(pread(fd, &original, 1, at) == 1 && pwrite(fd, "!", 1, at) == 1);
        assert_refused(fd, UINT64_MAX, ERROR_INVALID);
        g_assert_true(pwrite(fd, &original, 1, at) == 1);
    }
    g_assert_true(verify(fd, UINT64_MAX, NULL));
}

static void test_members_exceed_free_space(void)
{
    auto_fd int fd = open_sample(members);
    assert_refused(fd, 20, ERROR_DISK_FULL);
}

static void test_writing_to_a_full_disk(void)
{
    auto_fd int fd = open("/dev/full", O_WRONLY | O_CLOEXEC);
    g_autoptr(GError) error = NULL;
    g_assert_false(write_sample(fd, members, &error));
    g_assert_error(error, THIMBLE_ERROR, ERROR_DISK_FULL);
}

static void test_a_deleted_file_is_left_out(void)
{
    auto_fd int fd = open_sample((const char *[]){"backup.json", "thimble.db", "saved/", "files/", "files/cd", NULL});
    g_assert_true(verify(fd, UINT64_MAX, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/tar/read/truncated-anywhere", test_truncated_anywhere);
    g_test_add_func("/tar/read/any-block-damaged", test_any_block_damaged);
    g_test_add_func("/tar/read/members-exceed-free-space", test_members_exceed_free_space);
    g_test_add_func("/tar/write/full-disk", test_writing_to_a_full_disk);
    g_test_add_func("/tar/write/deleted-file-is-left-out", test_a_deleted_file_is_left_out);
    return g_test_run();
}
