#include "workspace/gateway/downloader/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/text.h"
#include "workspace/gateway/downloader/headers.h"

#define COUNTER_NAME "size"

enum { BLOCK = 4096, MAX_HEADERS = 1 << 20, FREE_SPACE_STEP = 4 << 20 };

struct DownloadCache {
    char *folder;
    int fd;
    int64_t max_bytes, min_free_bytes;
    int64_t budget;        /* what it may hold now */
    _Atomic int64_t *used; /* shared by all processes. Each trim corrects it. */
    int64_t unfinished;    /* of this process's writers */
};

/* A file is this, the headers' lines, and the body. */
typedef struct {
    int64_t headers_size, body_size;
} Preamble;

struct CacheWriter {
    DownloadCache *cache;
    char *key, *temporary;
    int fd; /* -1 once it has ended */
    Preamble preamble;
    int64_t counted;
};

DownloadCache *download_cache_open(const char *folder, int64_t max_bytes, int64_t min_free_bytes, GError **error)
{
    auto_fd int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    auto_fd int counter = fd < 0 ? -1 : openat(fd, COUNTER_NAME, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    /* Written, where a hole would end the process on a full disk. */
    int64_t zero = 0;
    bool exists = counter >= 0 && (lseek(counter, 0, SEEK_END) >= (off_t)sizeof zero ||
                                   pwrite(counter, &zero, sizeof zero, 0) == sizeof zero);
    void *used = exists ? mmap(NULL, sizeof zero, PROT_READ | PROT_WRITE, MAP_SHARED, counter, 0) : MAP_FAILED;
    if (used == MAP_FAILED)
        return or_null(fail_errno(error, errno, "opening the download cache %s", folder));
    DownloadCache cache = {g_strdup(folder), fd_steal(&fd), max_bytes, min_free_bytes, 0, used, 0};
    return g_memdup2(&cache, sizeof cache);
}

void download_cache_free(DownloadCache *cache)
{
    if (!cache)
        return;
    munmap((void *)cache->used, sizeof *cache->used);
    fd_close(&cache->fd);
    g_free(cache->folder);
    g_free(cache);
}

typedef struct {
    char *name;
    int64_t bytes, used_us;
} Usage;

static void usage_clear(void *data)
{
    g_free(((Usage *)data)->name);
}

static int by_last_use(const void *a, const void *b)
{
    int64_t first = ((const Usage *)a)->used_us, second = ((const Usage *)b)->used_us;
    return (first > second) - (first < second);
}

/* Deletes what was used longest ago, which in time is also what a killed process left unfinished. */
static void trim(DownloadCache *cache)
{
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(Usage));
    g_array_set_clear_func(files, usage_clear);
    g_autoptr(GDir) folder = g_dir_open(cache->folder, 0, NULL);
    int64_t total = 0;
    struct stat status;
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        if (g_str_equal(name, COUNTER_NAME) || fstatat(cache->fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        Usage usage = {g_strdup(name), status.st_size + BLOCK,
                       status.st_atim.tv_sec * G_USEC_PER_SEC + status.st_atim.tv_nsec / 1000};
        g_array_append_val(files, usage);
        total += usage.bytes;
    }
    g_array_sort(files, by_last_use);
    for (unsigned i = 0; i < files->len && total > cache->budget / 4 * 3; i++) {
        unlinkat(cache->fd, g_array_index(files, Usage, i).name, 0);
        total -= g_array_index(files, Usage, i).bytes;
    }
    *cache->used = total;
}

static GPtrArray *read_headers(int fd, int64_t size)
{
    g_autofree char *text = g_malloc0((size_t)size + 1);
    if (read(fd, text, (size_t)size) != size)
        return NULL;
    g_auto(GStrv) lines = g_strsplit(text, "\r\n", -1);
    GPtrArray *headers = headers_new();
    for (char **line = lines; *line && **line; line++)
        g_ptr_array_add(headers, g_strdup(*line));
    return headers;
}

CachedFile *cached_file_open(DownloadCache *cache, const char *key)
{
    auto_fd int fd = openat(cache->fd, key, O_RDONLY | O_CLOEXEC);
    struct stat status;
    Preamble preamble;
    /* Files are not flushed, so a power cut can leave one short. */
    if (fd < 0 || fstat(fd, &status) < 0 || read(fd, &preamble, sizeof preamble) != sizeof preamble ||
        preamble.headers_size < 0 || preamble.headers_size > MAX_HEADERS ||
        preamble.body_size != status.st_size - (int64_t)sizeof preamble - preamble.headers_size)
        return NULL;
    GPtrArray *headers = read_headers(fd, preamble.headers_size);
    if (!headers)
        return NULL;
    futimens(fd, (struct timespec[]){{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}});
    CachedFile file = {fd_steal(&fd), preamble.body_size, g_get_real_time() / G_USEC_PER_SEC - status.st_mtime,
                       headers};
    return g_memdup2(&file, sizeof file);
}

void cached_file_confirm(CachedFile *file)
{
    futimens(file->fd, NULL);
    file->age_seconds = 0;
}

void cached_file_free(CachedFile *file)
{
    if (!file)
        return;
    fd_close(&file->fd);
    g_ptr_array_unref(file->headers);
    g_free(file);
}

static void stop_writing(CacheWriter *writer, bool kept)
{
    if (writer->fd < 0)
        return;
    fd_close(&writer->fd);
    writer->cache->unfinished -= writer->counted;
    if (!kept && unlinkat(writer->cache->fd, writer->temporary, 0) == 0)
        *writer->cache->used -= writer->counted;
}

/* On a small disk the cache takes half of what is to spare, and so shrinks as workspaces grow. */
static void update_budget(DownloadCache *cache)
{
    struct statfs disk;
    int64_t spare = fstatfs(cache->fd, &disk) == 0 ? (int64_t)disk.f_bavail * disk.f_bsize - cache->min_free_bytes : 0;
    cache->budget = CLAMP((spare + *cache->used) / 2, 0, cache->max_bytes);
}

/* One workspace's unfinished downloads get a quarter of the cache, so that no single file can empty it. */
static bool reserve(CacheWriter *writer, int64_t bytes)
{
    DownloadCache *cache = writer->cache;
    if (writer->counted == 0 || writer->counted / FREE_SPACE_STEP != (writer->counted + bytes) / FREE_SPACE_STEP)
        update_budget(cache);
    if (*cache->used + bytes > cache->budget)
        trim(cache);
    if (cache->unfinished + bytes > cache->budget / 4)
        return false;
    *cache->used += bytes;
    cache->unfinished += bytes;
    writer->counted += bytes;
    return true;
}

static void write_part(CacheWriter *writer, const void *data, size_t size)
{
    if (writer->fd >= 0 && !(reserve(writer, (int64_t)size) && fd_write_all(writer->fd, data, size, NULL)))
        stop_writing(writer, false);
}

CacheWriter *cache_writer_new(DownloadCache *cache, const char *key, const GPtrArray *headers)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    headers_write(headers, lines);
    g_autofree char *id = text_random_hex(8);
    CacheWriter *writer = g_new(CacheWriter, 1);
    *writer = (CacheWriter){cache, g_strdup(key), g_strconcat("part-", id, NULL), -1, {(int64_t)lines->len, 0}, 0};
    writer->fd = openat(cache->fd, writer->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (writer->fd >= 0 && !reserve(writer, BLOCK))
        stop_writing(writer, false);
    write_part(writer, &(Preamble){-1, -1}, sizeof(Preamble));
    write_part(writer, lines->str, lines->len);
    return writer;
}

void cache_writer_append(CacheWriter *writer, const void *data, size_t size)
{
    writer->preamble.body_size += (int64_t)size;
    write_part(writer, data, size);
}

bool cache_writer_commit(CacheWriter *writer)
{
    bool kept = writer->fd >= 0 && pwrite(writer->fd, &writer->preamble, sizeof(Preamble), 0) == sizeof(Preamble) &&
                renameat(writer->cache->fd, writer->temporary, writer->cache->fd, writer->key) == 0;
    stop_writing(writer, kept);
    return kept;
}

void cache_writer_free(CacheWriter *writer)
{
    if (!writer)
        return;
    stop_writing(writer, false);
    g_free(writer->key);
    g_free(writer->temporary);
    g_free(writer);
}
