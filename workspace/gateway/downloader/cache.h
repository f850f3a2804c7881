/* The files of one agent's download cache. Several processes use the folder at once, with no lock: a file appears by
 * a rename when it is whole, and never changes. The cache only saves time, so a failure just means a miss. */
#pragma once
#include <stdint.h>

#include "base/error.h"

typedef struct DownloadCache DownloadCache;

/* It holds `max_bytes` at most, and half of what the disk has beyond `min_free_bytes`. */
DownloadCache *download_cache_open(const char *folder, int64_t max_bytes, int64_t min_free_bytes, GError **error);
void download_cache_free(DownloadCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DownloadCache, download_cache_free)

typedef struct {
    int fd; /* at the start of the body */
    int64_t size;
    int64_t age_seconds; /* since it was written or confirmed */
    GPtrArray *headers;
} CachedFile;

/* NULL if there is none, or if it is damaged. Keys are file names. */
CachedFile *cached_file_open(DownloadCache *cache, const char *key);
void cached_file_free(CachedFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CachedFile, cached_file_free)

/* Sets its age to 0. */
void cached_file_confirm(CachedFile *file);

typedef struct CacheWriter CacheWriter;

/* Unless it is committed, freeing it leaves nothing. */
CacheWriter *cache_writer_new(DownloadCache *cache, const char *key, const GPtrArray *headers);
void cache_writer_append(CacheWriter *writer, const void *data, size_t size);
/* False if any of it could not be written. */
bool cache_writer_commit(CacheWriter *writer);
void cache_writer_free(CacheWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CacheWriter, cache_writer_free)
