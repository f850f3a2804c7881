#include <glib.h>
#include <string.h>

#include "git/repo/job/content.h"

/* Samples are joined here, so that this file holds nothing that a scanner would take for a secret. */
#define TAIL "0123456789abcdefghijABCDEFGHIJklmnop"
#define TOKEN "ghp_" TAIL
#define PEM_LINE \
    "-----BEGIN RSA PRIVATE KEY" \
    "-----"
#define OID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define LFS_VERSION "version https://git-lfs.github.com/spec/v1\n"

typedef struct {
    const char *name, *now, *before;
    size_t line; /* 0 if there is no secret */
} Sample;

static const Sample samples[] = {
    {"token", "a\nb\nkey = '" TOKEN "'\n", "", 3},
    {"token-at-the-very-end", TOKEN, "", 1},
    {"token-after-an-escape", "\"a\\n" TOKEN "\"", "", 1},
    {"token-that-was-there", TOKEN "\nmore\n", TOKEN "\n", 0},
    {"second-token", TOKEN "\nghp_Z" TAIL "\n", TOKEN "\n", 2},
    {"too-short", "ghp_0123456789abcdef", "", 0},
    {"placeholder", "ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx", "", 0},
    {"documented-example",
     "AKIA"
     "IOSFODNN7EXAMPLE",
     "", 0},
    {"aws-key",
     "id=AKIA"
     "0123456789ABCDEF",
     "", 1},
    {"inside-base64",
     "QUJDAKIA"
     "0123456789ABCDEF",
     "", 0},
    {"private-key", PEM_LINE "\n" TAIL TAIL "\n", "", 1},
    {"private-key-in-json", "\"" PEM_LINE "\\n" TAIL TAIL "\\n\"", "", 1},
    {"header-in-prose", PEM_LINE "\nis how such a file begins and the rest of it is written in base64 digits\n", "", 0},
    {"empty", "", "", 0},
};

/* Without a NUL after it, so that the sanitizer sees any read past the end. */
static Content exact_copy(const char *text)
{
    return (Content){g_memdup2(text, strlen(text)), strlen(text)};
}

static void test_secret(const void *data)
{
    const Sample *row = data;
    Content now = exact_copy(row->now);
    Content before = exact_copy(row->before);
    size_t line = 0;
    g_assert_cmpint(content_find_secret(now, before, NULL, &line) != NULL, ==, row->line != 0);
    g_assert_cmpuint(line, ==, row->line);
    g_free((char *)now.data);
    g_free((char *)before.data);
}

static void test_paths(void)
{
    g_assert_true(content_is_unsafe_path("a/.GIT/hooks/post-checkout"));
    g_assert_true(content_is_unsafe_path("a/../b"));
    g_assert_false(content_is_unsafe_path(".github/.gitignore"));
}

static bool parse(const char *text, LfsPointer *pointer)
{
    return content_parse_lfs_pointer((Content){text, strlen(text)}, pointer);
}

static void test_lfs_pointer(void)
{
    LfsPointer pointer;
    g_assert_true(parse(LFS_VERSION "oid sha256:" OID "\nsize 12\n", &pointer));
    g_assert_cmpstr(pointer.oid, ==, OID);
    g_assert_cmpint(pointer.size, ==, 12);
    g_assert_false(parse(LFS_VERSION "oid sha256:../../../etc/passwd\nsize 12\n", &pointer));
    g_assert_false(parse(LFS_VERSION "oid sha256:" OID "\nsize -1\n", &pointer));
    g_assert_false(parse("\x89PNG", &pointer));
}

static void test_markers(void)
{
    static const struct {
        const char *text;
        size_t width, count, line;
    } rows[] = {
        {"", 7, 0, 0},
        {"Heading\n=======\n", 7, 0, 0},
        {"a\r\n<<<<<<< HEAD\r\n=======\r\n>>>>>>> main", 7, 2, 2},
        {"a\nb\n>>>>>>> main\n", 7, 1, 3},
        {" <<<<<<< HEAD\n<<<<<<<< eight\n>>>>>> six\n>>>>>>>", 7, 0, 0},
        {"<<<<<<< HEAD\n<<<<<<<<< HEAD\n", 9, 1, 2},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        Content content = {rows[i].text, strlen(rows[i].text)};
        size_t line = 0;
        g_assert_cmpuint(content_count_markers(content, rows[i].width, &line), ==, rows[i].count);
        g_assert_cmpuint(line, ==, rows[i].line);
        g_assert_true(rows[i].count == 0 || content_may_have_markers(content));
    }
    g_assert_false(content_may_have_markers((Content){"\0\n<<<<<<< binary", 16}));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        g_autofree char *path = g_strconcat("/content/secret/", samples[i].name, NULL);
        g_test_add_data_func(path, &samples[i], test_secret);
    }
    g_test_add_func("/content/paths", test_paths);
    g_test_add_func("/content/lfs-pointer", test_lfs_pointer);
    g_test_add_func("/content/conflict-markers", test_markers);
    return g_test_run();
}
