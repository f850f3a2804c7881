#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "bot/config/store_setup.h"
#include "bot/store/encryption.h"
#include "bot/store/rule_versions.h"
#include "bot/store/secrets.h"

#define KEY_A "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff"
#define KEY_B "FFEEDDCCBBAA99887766554433221100FFEEDDCCBBAA99887766554433221100"

typedef struct {
    char *folder, *path, *key;
    Store *store;
} Fixture;

/* Opens the store again, with this in its key file, or with no such file. */
static bool reopen(Fixture *fixture, const char *keys, GError **error)
{
    store_close(fixture->store);
    unlink(fixture->key);
    g_assert_true(!keys || g_file_set_contents(fixture->key, keys, -1, NULL));
    fixture->store = store_open(fixture->path, NULL);
    return store_load_key(fixture->store, fixture->key, error);
}

static void set_up(Fixture *fixture, const void *keys)
{
    fixture->folder = g_dir_make_tmp(NULL, NULL);
    fixture->path = g_build_filename(fixture->folder, "store.db", NULL);
    fixture->key = store_key_path(fixture->folder, NULL);
    g_assert_true(reopen(fixture, keys, NULL));
}

static void tear_down(Fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    store_close(fixture->store);
    file_remove_tree(AT_FDCWD, fixture->folder, NULL);
    g_free(fixture->folder);
    g_free(fixture->path);
    g_free(fixture->key);
}

static void assert_holds(Fixture *fixture, const char *name, const char *expected)
{
    g_autoptr(Secret) value = NULL;
    g_assert_true(secrets_get(fixture->store, name, &value, NULL));
    g_assert_cmpstr(value, ==, expected);
}

static void test_round_trip(Fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    for (size_t length = 0; length < 70; length++) {
        g_autofree char *value = g_strnfill(length, 'x');
        g_assert_true(secrets_set(fixture->store, "a", value, NULL));
        assert_holds(fixture, "a", value);
    }
    g_assert_true(secrets_set(fixture->store, "a", NULL, NULL));
    assert_holds(fixture, "a", NULL);
    struct stat status;
    g_assert_cmpint(stat(fixture->key, &status), ==, 0);
    g_assert_cmpint(status.st_mode & 0777, ==, 0600);
    g_assert_cmpint(status.st_nlink, ==, 1);
}

static void test_tampering(Fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    g_autofree char *encrypted = store_encrypt(fixture->store, "a", "a password", NULL);
    g_assert_null(store_decrypt(fixture->store, "b", encrypted, NULL));
    for (size_t i = 0; i < strlen(encrypted); i++) {
        g_autofree char *changed = g_strdup(encrypted);
        changed[i] = changed[i] == 'A' ? 'B' : 'A';
        g_assert_null(store_decrypt(fixture->store, "a", changed, NULL));
        changed[i] = '\0';
        g_assert_null(store_decrypt(fixture->store, "a", changed, NULL));
    }
}

static void test_other_keys(Fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    g_assert_true(secrets_set(fixture->store, "a", "first", NULL));
    const char *wrong[] = {NULL, KEY_B};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
        g_autoptr(GError) error = NULL;
        Secret *value = NULL;
        g_assert_true(reopen(fixture, wrong[i], NULL));
        g_assert_false(secrets_get(fixture->store, "a", &value, &error));
        g_assert_error(error, THIMBLE_ERROR, ERROR_WRONG_STORE_KEY);
    }
    g_assert_true(secrets_set(fixture->store, "b", "second", NULL));
    g_auto(GStrv) locked = secrets_list_locked(fixture->store, NULL);
    g_assert_cmpstrv(locked, ((const char *[]){"a", NULL}));
    g_assert_true(reopen(fixture, "\xef\xbb\xbf" KEY_B "\r\n\r\n" KEY_A, NULL));
    assert_holds(fixture, "a", "first");
    assert_holds(fixture, "b", "second");
}

static void test_unused_values(Fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    g_assert_true(secrets_set(fixture->store, "THIMBLE_MODEL_KEY", "saved", NULL));
    g_assert_true(secrets_set(fixture->store, "registry:own https://a.test/", "token", NULL));
    g_assert_true(reopen(fixture, KEY_B, NULL));
    json_auto_t *environment = json_pack("{s:s}", "THIMBLE_MODEL_KEY", "given");
    g_assert_false(store_check_key(fixture->store, NULL, NULL));
    g_assert_true(store_check_key(fixture->store, environment, NULL));
    json_auto_t *rules = json_pack("{s:{s:{s:s}}}", "registries", "own", "url", "https://a.test/");
    g_assert_true(rule_versions_add(fixture->store, 1, rules, "operator", "a test", NULL));
    g_assert_false(store_check_key(fixture->store, environment, NULL));
}

static void test_bad_files(Fixture *fixture, const void *unused G_GNUC_UNUSED)
{
    const char *files[] = {"", "\n", "abc", KEY_A "0", KEY_A "\nwords", "\x80\x81"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_false(reopen(fixture, files[i], &error));
        g_assert_error(error, THIMBLE_ERROR, ERROR_WRONG_STORE_KEY);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/secrets/come-back-under-a-new-key", Fixture, NULL, set_up, test_round_trip, tear_down);
    g_test_add("/secrets/cannot-be-changed-or-moved", Fixture, KEY_A, set_up, test_tampering, tear_down);
    g_test_add("/secrets/outlast-a-lost-key", Fixture, KEY_A, set_up, test_other_keys, tear_down);
    g_test_add("/secrets/that-are-unused-need-no-key", Fixture, KEY_A, set_up, test_unused_values, tear_down);
    g_test_add("/secrets/refuse-a-damaged-key-file", Fixture, NULL, set_up, test_bad_files, tear_down);
    return g_test_run();
}
