#include "workspace/sandbox/trust.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"

#define SYSTEM_CA_BUNDLE "/etc/ssl/certs/ca-certificates.crt"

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

static bool write_bundle(const char *path, const char *machine, const char *authority, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    return append_file(text, machine, error) && append_file(text, authority, error) &&
           g_file_set_contents_full(path, text->str, (gssize)text->len,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0644, error);
}

char *trust_bundle(const SandboxKit *kit, const SandboxSpec *spec, GError **error)
{
    const char *machine = trust_machine_bundle(spec);
    g_autofree char *authority = kit_path(kit, KIT_AUTHORITY);
    if (!machine)
        return g_steal_pointer(&authority);
    struct stat status;
    if (stat(machine, &status) < 0) {
        fail_errno(error, errno, "opening %s, which workspaces are set up to see", machine);
        return or_null(fail_next_step(error, "The operator can restore it, or run `thimble sandbox install` again."));
    }
    g_autofree char *path =
        g_strdup_printf("%s/bundle-%jx-%jx-%jx.%lx.pem", kit->folder, (uintmax_t)status.st_dev,
                        (uintmax_t)status.st_ino, (uintmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    return access(path, F_OK) == 0 || write_bundle(path, machine, authority, error) ? g_steal_pointer(&path) : NULL;
}
