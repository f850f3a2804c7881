#include "git/repo/job/identity.h"

#include <git2/sys/odb_backend.h>
#include <stdatomic.h>
#include <string.h>

#include "base/regex.h"

/* What libgit2 trims from both ends of a name and of an address. */
#define TRIMMED " \t\r.,:;\"\\'"

static bool is_part(const char *start, const char *end)
{
    while (start < end && (strchr(TRIMMED, *start) || g_ascii_iscntrl(*start)))
        start++;
    return start < end && !memchr(start, '<', (size_t)(end - start)) && !memchr(start, '>', (size_t)(end - start));
}

/* "NAME <ADDRESS> SECONDS ZONE" */
static bool is_sound(const char *start, const char *end)
{
    enum { MAX_DIGITS = 18 };
    const char *open = memchr(start, '<', (size_t)(end - start)), *close = memrchr(start, '>', (size_t)(end - start));
    if (!open || !close || close < open || end - close < 3 || memchr(close, '<', (size_t)(end - close)))
        return false;
    /* The line's newline ends the digits at the latest. */
    size_t digits = strspn(close + 2 + (close[2] == '-'), "0123456789");
    return is_part(start, open) && is_part(open + 1, close) && digits > 0 && digits <= MAX_DIGITS;
}

static void append_mended(GString *out, const char *start, const char *end)
{
    g_autofree char *name = g_strndup(start, (size_t)(end - start));
    g_autoptr(GMatchInfo) match = NULL;
    bool has_time = g_regex_match(REGEX("(?:^|[ >])([0-9]{1,18} [+-][0-9]{4})$", G_REGEX_RAW), name, 0, &match);
    g_autofree char *time = has_time ? g_match_info_fetch(match, 1) : NULL;
    name[MIN(strcspn(name, "<>"), strlen(name) - strlen(time ?: ""))] = '\0';
    g_strstrip(name);
    g_string_append_printf(out, "%s <unknown> %s", is_part(name, name + strlen(name)) ? name : "unknown",
                           time ?: "0 +0000");
}

/* Where the identity begins, or NULL if the line has none. */
static const char *find_identity(const char *line, const char *end)
{
    static const char *const fields[] = {"author ", "committer ", "tagger "};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if ((size_t)(end - line) >= strlen(fields[i]) && memcmp(line, fields[i], strlen(fields[i])) == 0)
            return line + strlen(fields[i]);
    return NULL;
}

GString *identity_mend(const char *object, size_t size)
{
    GString *out = NULL;
    const char *copied = object, *last = object + size;
    for (const char *line = object, *end; (end = memchr(line, '\n', (size_t)(last - line))) && end > line;
         line = end + 1) {
        const char *identity = find_identity(line, end);
        if (!identity || is_sound(identity, end))
            continue;
        out = g_string_append_len(out ?: g_string_new(NULL), copied, identity - copied);
        append_mended(out, identity, end);
        copied = end;
    }
    return out ? g_string_append_len(out, copied, last - copied) : NULL;
}

static atomic_bool is_verbatim;

/* From each watched backend to a copy of it that has its own functions. */
static GHashTable *originals;

static void mend_read(git_odb_backend *backend, void **data, size_t *size, git_object_t type)
{
    bool has_identity = type == GIT_OBJECT_COMMIT || type == GIT_OBJECT_TAG;
    g_autoptr(GString) mended = has_identity && !is_verbatim ? identity_mend(*data, *size) : NULL;
    void *copy = mended ? git_odb_backend_data_alloc(backend, mended->len + 1) : NULL;
    if (!copy)
        return;
    /* It no longer matches its id, and must not reach a pack by way of the cache. */
    git_libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 0);
    git_libgit2_opts(GIT_OPT_SET_CACHE_OBJECT_LIMIT, type, (size_t)0);
    git_odb_backend_data_free(backend, *data);
    *data = memcpy(copy, mended->str, mended->len + 1);
    *size = mended->len;
}

static int on_read(void **data, size_t *size, git_object_t *type, git_odb_backend *backend, const git_oid *id)
{
    const git_odb_backend *original = g_hash_table_lookup(originals, backend);
    int result = original->read(data, size, type, backend, id);
    if (result == 0)
        mend_read(backend, data, size, *type);
    return result;
}

static int on_read_prefix(git_oid *id, void **data, size_t *size, git_object_t *type, git_odb_backend *backend,
                          const git_oid *prefix, size_t length)
{
    const git_odb_backend *original = g_hash_table_lookup(originals, backend);
    int result = original->read_prefix(id, data, size, type, backend, prefix, length);
    if (result == 0)
        mend_read(backend, data, size, *type);
    return result;
}

void identity_watch(git_odb *objects)
{
    originals = originals ?: g_hash_table_new_full(NULL, NULL, NULL, g_free);
    git_odb_backend *backend = NULL;
    for (size_t i = 0; i < git_odb_num_backends(objects) && git_odb_get_backend(&backend, objects, i) == 0; i++) {
        g_hash_table_insert(originals, backend, g_memdup2(backend, sizeof *backend));
        backend->read = on_read;
        backend->read_prefix = on_read_prefix;
    }
}

void identity_read_verbatim(bool on)
{
    is_verbatim = on;
}
