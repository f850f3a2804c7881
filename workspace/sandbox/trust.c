#include "workspace/sandbox/trust.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "workspace/sandbox/java_store.h"

enum { MAX_BUNDLE = 16 << 20 };

const char *trust_machine_bundle(const SandboxSpec *spec)
{
    const char *recorded = spec->installation.ca_bundle;
    if (recorded)
        return recorded;
    return access(SYSTEM_CA_BUNDLE, R_OK) == 0 ? SYSTEM_CA_BUNDLE : NULL;
}

static bool append_file(GString *text, const char *path, GError **error)
{
    g_autoptr(GBytes) content = file_read(path, MAX_BUNDLE, error);
    if (!content)
        return false;
    g_string_append_len(text, g_bytes_get_data(content, NULL), (gssize)g_bytes_get_size(content));
    g_string_append_c(text, '\n');
    return true;
}

static bool write_file(const char *path, const GString *content, GError **error)
{
    return g_file_set_contents_full(path, content->str, (gssize)content->len,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0644, error);
}

char *trust_java_store(const char *bundle)
{
    return g_strconcat(bundle, ".jks", NULL);
}

static bool write_bundle(const SandboxKit *kit, const char *path, const char *machine, GError **error)
{
    g_autofree char *authority = kit_path(kit, KIT_AUTHORITY), *store_path = trust_java_store(path);
    g_autoptr(GString) text = g_string_new(NULL);
    if ((machine && !append_file(text, machine, error)) || !append_file(text, authority, error))
        return false;
    g_autoptr(GString) store = java_store_from_pem(text->str);
    return write_file(store_path, store, error) && write_file(path, text, error);
}

char *trust_bundle(const SandboxKit *kit, const SandboxSpec *spec, GError **error)
{
    const char *machine = trust_machine_bundle(spec);
    struct stat status = {0};
    if (machine && stat(machine, &status) < 0) {
        fail_errno(error, errno, "opening %s, which workspaces are set up to see", machine);
        return or_null(fail_next_step(error, "The operator can restore it, or run `thimble sandbox install` again."));
    }
    g_autofree char *path =
        g_strdup_printf("%s/bundle-%jx-%jx-%jx.%lx.pem", kit->folder, (uintmax_t)status.st_dev,
                        (uintmax_t)status.st_ino, (uintmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    return access(path, F_OK) == 0 || write_bundle(kit, path, machine, error) ? g_steal_pointer(&path) : NULL;
}
