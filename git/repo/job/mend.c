#include "git/repo/job/mend.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "git/repo/job/pack.h"
#include "git/repo/job/refs.h"

/* A pack ends with the checksum of the rest. An index ends with its pack's checksum, and then its own. */
enum { SUM_BYTES = 20 };

typedef struct {
    int pack, index; /* -1 if it is missing */
} Pair;

static void pair_clear(Pair *pair)
{
    fd_close(&pair->pack);
    fd_close(&pair->index);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pair, pair_clear)

static bool open_part(const char *stem, const char *suffix, int *fd, GError **error)
{
    g_autofree char *path = g_strconcat(stem, suffix, NULL);
    *fd = open(path, O_RDONLY | O_CLOEXEC);
    return *fd >= 0 || errno == ENOENT || fail_errno(error, errno, "opening a pack of the mirror");
}

static bool pair_open(Pair *pair, const char *stem, GError **error)
{
    return open_part(stem, ".pack", &pair->pack, error) && open_part(stem, ".idx", &pair->index, error);
}

static bool read_sum(int fd, int from_end, uint8_t sum[SUM_BYTES])
{
    off_t offset = lseek(fd, 0, SEEK_END) - (off_t)from_end * SUM_BYTES;
    return offset > 0 && pread(fd, sum, SUM_BYTES, offset) == SUM_BYTES;
}

static bool ends_agree(const Pair *pair)
{
    static const uint8_t zeros[SUM_BYTES];
    uint8_t own[SUM_BYTES], noted[SUM_BYTES];
    return read_sum(pair->pack, 1, own) && read_sum(pair->index, 2, noted) && memcmp(own, noted, SUM_BYTES) == 0 &&
           memcmp(own, zeros, SUM_BYTES) != 0;
}

PacksState mend_glance(const Job *job)
{
    g_autoptr(GPtrArray) stems = pack_list(job->mirror, ".pack");
    for (unsigned i = 0; i < stems->len; i++) {
        g_auto(Pair) pair = {-1, -1};
        if (!pair_open(&pair, stems->pdata[i], NULL) || !ends_agree(&pair))
            return PACKS_DAMAGED;
    }
    return stems->len > 0 ? PACKS_LOOK_SOUND : PACKS_NONE;
}

static bool add_to_sum(void *sum, const char *piece, size_t size, GError **error G_GNUC_UNUSED)
{
    g_checksum_update(sum, (const guchar *)piece, (gssize)size);
    return true;
}

/* A file that cannot be read is a failure, not a damaged file, so that nothing is removed for it. */
static bool check_sum(int fd, bool *is_whole, GError **error)
{
    uint8_t noted[SUM_BYTES], found[SUM_BYTES];
    int64_t size = lseek(fd, 0, SEEK_END) - SUM_BYTES;
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
    if (!job_stream(fd, 0, size, add_to_sum, sum, error))
        return false;
    g_checksum_get_digest(sum, found, &(gsize){SUM_BYTES});
    *is_whole = read_sum(fd, 1, noted) && memcmp(noted, found, SUM_BYTES) == 0;
    return true;
}

/* The indexer writes the pack anew, under a name of its choosing. */
static bool index_again(const char *stem, int pack, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(stem);
    g_autofree char *name = pack_index(folder, NULL, pack, lseek(pack, 0, SEEK_END), error);
    if (name && !g_str_has_suffix(stem, name))
        pack_remove(stem);
    return name != NULL;
}

static bool mend_pack(const char *stem, GError **error)
{
    g_auto(Pair) pair = {-1, -1};
    bool has_pack = false, has_index = false;
    if (!pair_open(&pair, stem, error) || !check_sum(pair.pack, &has_pack, error) ||
        !check_sum(pair.index, &has_index, error))
        return false;
    if (!has_pack)
        pack_remove(stem);
    return !has_pack || (has_index && ends_agree(&pair)) || index_again(stem, pair.pack, error);
}

bool mend_reset(const Job *job, GError **error)
{
    g_autoptr(GPtrArray) stems = pack_list(job->mirror, ".pack");
    g_autofree char *head = g_build_filename(job->mirror, "HEAD", NULL);
    g_autofree char *config = g_build_filename(job->mirror, "config", NULL);
    if (!refs_write(job, NULL, error))
        return false;
    for (unsigned i = 0; i < stems->len; i++)
        if (!mend_pack(stems->pdata[i], error))
            return false;
    unlink(head);
    unlink(config);
    g_autoptr(git_repository) made = job_create(job->mirror, error);
    return made != NULL;
}

static int stop_unless_in(const git_oid *id, void *objects)
{
    job_heartbeat();
    return git_odb_exists_ext(objects, id, GIT_ODB_LOOKUP_NO_REFRESH) ? 0 : GIT_EUSER;
}

static bool move_pack(const char *stem, const char *folder, GError **error)
{
    static const char *const suffixes[] = {".pack", ".idx"};
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *from = g_strconcat(stem, suffixes[i], NULL);
        g_autofree char *to = g_strconcat(folder, strrchr(from, '/'), NULL);
        if (rename(from, to) < 0)
            return fail_errno(error, errno, "moving a pack into the mirror");
    }
    auto_fd int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fsync(fd) == 0 || fail_errno(error, errno, "flushing the mirror");
}

bool mend_adopt(const Job *job, git_repository *whole, GError **error)
{
    g_autofree char *folder = g_build_filename(job->mirror, "objects/pack", NULL);
    g_autoptr(GPtrArray) fresh = pack_list(git_repository_path(whole), ".pack");
    g_autoptr(GPtrArray) needless = pack_list(job->mirror, ".pack");
    g_autoptr(git_odb) objects = NULL;
    if (!job_check(git_repository_odb(&objects, whole), "mending the mirror", error) ||
        !job_check(git_odb_refresh(objects), "mending the mirror", error))
        return false;
    for (unsigned i = needless->len; i-- > 0;) {
        bool is_replaced = false;
        for (unsigned j = 0; j < fresh->len; j++)
            is_replaced |= g_str_has_suffix(needless->pdata[i], strrchr(fresh->pdata[j], '/'));
        if (is_replaced || !pack_foreach(needless->pdata[i], stop_unless_in, objects))
            g_ptr_array_remove_index(needless, i);
    }
    for (unsigned i = 0; i < fresh->len; i++)
        if (!move_pack(fresh->pdata[i], folder, error))
            return false;
    for (unsigned i = 0; i < needless->len; i++)
        pack_remove(needless->pdata[i]);
    return true;
}
