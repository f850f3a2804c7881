/* What the download cache keeps, and its files. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "tests/unit/gateway/downloader/origins.h"
#include "workspace/gateway/downloader/cache.h"
#include "workspace/gateway/downloader/freshness.h"

#define TARBALL "/left/-/left-1.0.0.tgz"
#define NOON "date: Mon, 04 Jan 2027 12:00:00 GMT|"

typedef struct {
    const char *target, *asked, *reply; /* the reply's headers, with bars between them */
    int status, age_seconds;
    const char *outcome; /* "fresh", "not kept", or the header that asks about it */
} Case;

static const Case cases[] = {
    {TARBALL, "", "", 200, 60, "fresh"},
    {"/@shop/ui/-/ui-2.0.0-rc.1.tgz", "", "", 200, 60, "fresh"},
    {"/packages/ab/six-1.16.0-py2.py3-none-any.whl", "", "", 200, 60, "fresh"},
    {"/packages/ab/six-1.16.0-py2.py3-none-any.whl.metadata", "", "", 200, 60, "fresh"},
    {"/packages/ab/six-1.16.0.tar.gz", "", "", 200, 60, "fresh"},
    {"/shop.test/ui/@v/v1.6.0.zip", "", "", 200, 60, "fresh"},
    {"/crates/itoa/1.0.9/download", "", "", 200, 60, "fresh"},
    {"/org/shop/ui/1.2/ui-1.2.jar", "User-Agent: Apache-Maven/3.8.7\r\nCache-Control: no-cache\r\n", "", 200, 60,
     "fresh"},
    {"/noarch/six-1.16.0-pyh_0.conda", "", "", 200, 60, "fresh"},
    {"/any", "", "cache-control: public, immutable", 200, 60, "fresh"},
    {"/left", "", "etag: 1|cache-control: max-age=300", 200, 0, "if-none-match: 1"},
    {"/shop.test/ui/@v/list", "", "etag: 1", 200, 0, "if-none-match: 1"},
    {"/org/shop/ui/1.2-SNAPSHOT/ui-1.2-SNAPSHOT.jar", "", "etag: 1", 200, 0, "if-none-match: 1"},
    {"/latest/tool.tgz", "", "etag: 1", 200, 0, "if-none-match: 1"},
    {"/get?file=" TARBALL, "", "etag: 1", 200, 0, "if-none-match: 1"},
    {TARBALL, "", "etag: 1", 200, FRESHNESS_ARTIFACT_SECONDS, "if-none-match: 1"},
    {TARBALL, "", "etag: 1", 200, -60, "if-none-match: 1"},
    {TARBALL, "Cache-Control: no-cache\r\n", "etag: 1", 200, 0, "if-none-match: 1"},
    {TARBALL, "", "etag: 1|cache-control: no-cache", 200, 0, "if-none-match: 1"},
    {"/left", "", NOON "last-modified: Mon, 04 Jan 2027 11:00:00 GMT", 200, 0,
     "if-modified-since: Mon, 04 Jan 2027 11:00:00 GMT"},
    {"/left", "", NOON "last-modified: Mon, 04 Jan 2027 12:00:00 GMT", 200, 0, "not kept"},
    {"/left", "", "", 200, 0, "not kept"},
    {TARBALL, "", "content-type: text/html", 200, 0, "not kept"},
    {TARBALL, "", "cache-control: private, no-store", 200, 0, "not kept"},
    {TARBALL, "", "vary: *", 200, 0, "not kept"},
    {TARBALL, "", "etag: 1", 206, 0, "not kept"},
    {TARBALL, "", "etag: 1", 302, 0, "not kept"},
    {TARBALL, "", "etag: 1", 404, 0, "not kept"},
};

static void test_case(const void *data)
{
    const Case *row = data;
    g_auto(Origin) origin = test_origin(NULL);
    g_autoptr(Download) download = test_get(&origin, row->target, row->asked);
    g_auto(GStrv) lines = g_strsplit(row->reply, "|", -1);
    g_autoptr(GPtrArray) reply = g_ptr_array_new();
    for (char **line = lines; *line; line++)
        g_ptr_array_add(reply, *line);
    g_autoptr(GPtrArray) kept = freshness_headers_to_keep(download, row->status, reply);
    g_autoptr(GPtrArray) conditions = kept ? freshness_conditions(kept) : NULL;
    const char *outcome = !kept                                                  ? "not kept"
                          : freshness_is_fresh(download, kept, row->age_seconds) ? "fresh"
                                                                                 : conditions->pdata[0];
    g_assert_cmpstr(outcome, ==, row->outcome);
}

static char *key_of(const char *token, bool tls, const char *target, const char *headers)
{
    g_auto(Origin) origin = test_origin(token);
    origin.tls = tls;
    g_autoptr(Download) download = test_get(&origin, target, headers);
    return freshness_key(&origin, download);
}

static void test_keys_cover_what_the_server_is_told(void)
{
    char *keys[] = {
        key_of(NULL, true, "/npm/a", ""),
        key_of(NULL, false, "/npm/a", ""),
        key_of(NULL, true, "/npm/a?", ""),
        key_of(HEADER_TOKEN, true, "/npm/a", ""),
        key_of(HEADER_TOKEN "2", true, "/npm/a", ""),
        key_of(NULL, true, "/npm/a", "Accept: x/y\r\n"),
        key_of(NULL, true, "/npm/a", "Accept-Encoding: br\r\n"),
        key_of(NULL, true, "/npm/a", "User-Agent: other\r\n"),
    };
    g_autofree char *with_dropped_header = key_of(NULL, true, "/npm/a", "X-Forwarded-Host: other.test\r\n");
    g_assert_cmpstr(with_dropped_header, ==, keys[0]);
    g_assert_null(key_of(NULL, true, "/npm/a", "Range: bytes=0-1\r\n"));
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        for (size_t j = i + 1; j < G_N_ELEMENTS(keys); j++)
            g_assert_cmpstr(keys[i], !=, keys[j]);
        g_free(keys[i]);
    }
}

enum { CACHE_BYTES = 1 << 20, FILE_BYTES = 100000 };

static CacheWriter *write_file(DownloadCache *cache, const char *key, size_t size)
{
    g_autoptr(GPtrArray) headers = headers_new();
    headers_add(headers, "etag", key);
    g_autofree char *body = g_strnfill(size, 'x');
    CacheWriter *writer = cache_writer_new(cache, key, headers);
    cache_writer_append(writer, body, size);
    return writer;
}

static bool keep(DownloadCache *cache, const char *key, size_t size)
{
    g_autoptr(CacheWriter) writer = write_file(cache, key, size);
    return cache_writer_commit(writer);
}

static bool has(DownloadCache *cache, const char *key)
{
    g_autoptr(CachedFile) file = cached_file_open(cache, key);
    return file && file->size == FILE_BYTES && g_str_equal(headers_get(file->headers, "etag"), key);
}

static int64_t bytes_in(const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    int64_t total = 0;
    for (const char *name; (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        g_assert_no_errno(stat(path, &status));
        total += status.st_size;
    }
    return total;
}

static void test_only_whole_files_are_served(void)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autoptr(DownloadCache) cache = download_cache_open(folder, CACHE_BYTES, 0, NULL);
    CacheWriter *unfinished = write_file(cache, "a", FILE_BYTES);
    g_assert_false(has(cache, "a"));
    cache_writer_free(unfinished);
    g_assert_false(keep(cache, "large", CACHE_BYTES / 2));
    g_assert_cmpint(bytes_in(folder), <, 100);

    g_assert_true(keep(cache, "a", FILE_BYTES) && has(cache, "a"));
    g_autofree char *path = g_build_filename(folder, "a", NULL);
    g_assert_no_errno(truncate(path, FILE_BYTES));
    g_assert_null(cached_file_open(cache, "a"));
    file_remove_tree(AT_FDCWD, folder, NULL);
}

static void test_the_size_is_bounded_across_users(void)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    for (int i = 0; i < 40; i++) {
        g_autoptr(DownloadCache) cache = download_cache_open(folder, CACHE_BYTES, 0, NULL);
        g_autofree char *key = g_strdup_printf("%d", i);
        g_assert_true(keep(cache, key, FILE_BYTES));
        g_assert_true(has(cache, "0"));
        g_assert_cmpint(bytes_in(folder), <=, CACHE_BYTES);
        /* A file's times move in ticks of a few milliseconds. */
        g_usleep(5000);
    }
    g_autoptr(DownloadCache) on_a_full_disk = download_cache_open(folder, CACHE_BYTES, INT64_MAX / 2, NULL);
    g_assert_false(has(on_a_full_disk, "1"));
    g_assert_false(keep(on_a_full_disk, "more", 1));
    g_assert_cmpint(bytes_in(folder), <, 100);
    file_remove_tree(AT_FDCWD, folder, NULL);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = g_strdup_printf("/cache/freshness/%zu", i);
        g_test_add_data_func(name, &cases[i], test_case);
    }
    g_test_add_func("/cache/keys-cover-what-the-server-is-told", test_keys_cover_what_the_server_is_told);
    g_test_add_func("/cache/only-whole-files-are-served", test_only_whole_files_are_served);
    g_test_add_func("/cache/the-size-is-bounded-across-users", test_the_size_is_bounded_across_users);
    return g_test_run();
}
