#include <git2/sys/repository.h>
#include <sys/socket.h>
#include <unistd.h>

#include "git/repo/job/tree_diff.h"

static git_repository *new_repository(void)
{
    g_autoptr(git_odb) objects = NULL;
    git_repository *repository = NULL;
    g_assert_cmpint(git_odb_new(&objects), ==, 0);
    g_assert_cmpint(git_repository_wrap_odb(&repository, objects), ==, 0);
    g_assert_true(job_keep_writes_in_memory(repository, NULL));
    return repository;
}

static git_oid write_object(git_repository *repository, const GString *content, git_object_t type)
{
    g_autoptr(git_odb) objects = NULL;
    git_oid id;
    g_assert_cmpint(git_repository_odb(&objects, repository), ==, 0);
    g_assert_cmpint(git_odb_write(&id, objects, content->str, content->len, type), ==, 0);
    return id;
}

static void add_entry(GString *tree, unsigned mode, const char *name, git_oid id)
{
    g_string_append_printf(tree, "%o %s%c", mode, name, '\0');
    g_string_append_len(tree, (const char *)id.id, GIT_OID_RAWSZ);
}

/* Few names and contents, so that two trees share much. "a" sorts before "a.c" as a file, and after it as a folder. */
// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
static git_oid random_tree(git_repository *repository, GRand *random, int depth)
{
    static const unsigned modes[] = {GIT_FILEMODE_BLOB, GIT_FILEMODE_BLOB, GIT_FILEMODE_BLOB_EXECUTABLE,
                                     GIT_FILEMODE_LINK, GIT_FILEMODE_COMMIT};
    static const struct {
        const char *name;
        bool is_folder;
    } entries[] = {{".git", true}, {"a", false}, {"a.c", false}, {"a", true}, {"b", true}, {"c", false}};
    g_autoptr(GString) tree = g_string_new(NULL);
    bool a_is_folder = g_rand_boolean(random);
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++) {
        if (g_rand_int_range(random, 0, 4) == 0 ||
            (g_str_equal(entries[i].name, "a") && entries[i].is_folder != a_is_folder))
            continue;
        g_autoptr(GString) content = g_string_new(g_rand_boolean(random) ? "one\n" : "two\n");
        if (!entries[i].is_folder)
            add_entry(tree, modes[g_rand_int_range(random, 0, G_N_ELEMENTS(modes))], entries[i].name,
                      write_object(repository, content, GIT_OBJECT_BLOB));
        else if (depth > 0)
            add_entry(tree, GIT_FILEMODE_TREE, entries[i].name, random_tree(repository, random, depth - 1));
    }
    return write_object(repository, tree, GIT_OBJECT_TREE);
}

static git_tree *look_up(git_repository *repository, git_oid id)
{
    git_tree *tree = NULL;
    g_assert_cmpint(git_tree_lookup(&tree, repository, &id), ==, 0);
    return tree;
}

static char *describe(git_diff *diff)
{
    g_auto(git_buf) text = {0};
    g_assert_cmpint(git_diff_to_buf(&text, diff, GIT_DIFF_FORMAT_RAW), ==, 0);
    return g_strdup(text.ptr);
}

static void test_agrees_with_libgit2(void)
{
    g_autoptr(git_repository) repository = new_repository();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 300; round++) {
        g_autoptr(git_tree) before = look_up(repository, random_tree(repository, random, 3));
        g_autoptr(git_tree) after = look_up(repository, random_tree(repository, random, 3));
        g_autoptr(git_diff) ours = tree_diff(repository, before, after, NULL, NULL);
        g_autoptr(git_diff) theirs = NULL;
        g_assert_cmpint(git_diff_tree_to_tree(&theirs, repository, before, after, NULL), ==, 0);
        g_autofree char *found = describe(ours), *expected = describe(theirs);
        g_assert_cmpstr(found, ==, expected);
    }
}

/* The shared folder is not in the repository, so reading it would fail. */
static git_tree *tree_with_absent_folder(git_repository *repository, const char *text)
{
    g_autoptr(GString) content = g_string_new(text);
    g_autoptr(GString) inner = g_string_new(NULL);
    g_autoptr(GString) root = g_string_new(NULL);
    add_entry(inner, GIT_FILEMODE_BLOB, "file", write_object(repository, content, GIT_OBJECT_BLOB));
    add_entry(inner, GIT_FILEMODE_TREE, "shared", (git_oid){.id = {1}});
    add_entry(root, GIT_FILEMODE_TREE, "src", write_object(repository, inner, GIT_OBJECT_TREE));
    return look_up(repository, write_object(repository, root, GIT_OBJECT_TREE));
}

static void test_shared_folders_are_not_read(void)
{
    g_autoptr(git_repository) repository = new_repository();
    g_autoptr(git_tree) before = tree_with_absent_folder(repository, "one");
    g_autoptr(git_tree) after = tree_with_absent_folder(repository, "two");
    g_autoptr(GError) error = NULL;
    g_autoptr(git_diff) diff = tree_diff(repository, before, after, NULL, &error);
    g_assert_no_error(error);
    g_assert_cmpuint(git_diff_num_deltas(diff), ==, 1);
    g_assert_cmpstr(git_diff_get_delta(diff, 0)->new_file.path, ==, "src/file");
}

int main(int argc, char **argv)
{
    /* A job exits if nobody takes its heartbeats. */
    int ends[2];
    g_assert_cmpint(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), ==, 0);
    g_assert_cmpint(dup2(ends[0], REPO_JOB_SOCKET), ==, REPO_JOB_SOCKET);
    g_test_init(&argc, &argv, NULL);
    git_libgit2_init();
    g_test_add_func("/tree-diff/agrees-with-libgit2", test_agrees_with_libgit2);
    g_test_add_func("/tree-diff/shared-folders-are-not-read", test_shared_folders_are_not_read);
    int status = g_test_run();
    git_libgit2_shutdown();
    return status;
}
