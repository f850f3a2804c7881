/* What workspaces take from the machine: the image, toolchain folders, the proxy and the certificate authorities. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/network_env.h"
#include "base/path.h"
#include "base/text.h"
#include "base/worker.h"
#include "workspace/install/installer.h"

#define SYSTEM_CA_BUNDLE "/etc/ssl/certs/ca-certificates.crt"

enum { MAX_BINDS = 64 };

static char *resolve_folder(const Installer *installer, const char *given, GError **error)
{
    g_autofree char *state = realpath(installer->request->state_dir, NULL);
    g_autofree char *folder = realpath(given, NULL);
    if (!folder)
        return or_null(fail_errno(error, errno, "looking at %s", given));
    if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
        return or_null(fail(error, ERROR_INVALID, "%s is not a folder", given));
    if (!g_utf8_validate(folder, -1, NULL) || strpbrk(folder, ":\t\n"))
        return or_null(fail(error, ERROR_INVALID, "its path must be UTF-8, with no colon, tab or line break"));
    g_autofree char *home = realpath(g_getenv("HOME") ? g_getenv("HOME") : "", NULL);
    if (state && (path_within(state, folder) || path_within(folder, state)))
        fail(error, ERROR_INVALID, "%s overlaps Thimble's state folder, which no workspace may read", folder);
    else if (home && path_within(home, folder))
        fail(error, ERROR_INVALID, "%s holds your whole home folder, which no workspace may read", folder);
    else
        return worker_can_reach(folder, error) ? g_steal_pointer(&folder) : NULL;
    return or_null(fail_next_step(error, "Use a folder that holds only what every workspace may see."));
}

bool sources_add_bind(Installer *installer, const char *folder, GError **error)
{
    json_t *binds = json_object_get(installer->record, "binds");
    g_autofree char *real = resolve_folder(installer, folder, error);
    if (!real)
        return false;
    if (json_array_size(binds) == MAX_BINDS)
        return fail(error, ERROR_TOO_LARGE, "workspaces can be shown at most %d folders", MAX_BINDS);
    if (!json_array_has_text(binds, real))
        json_array_append_new(binds, json_string(real));
    return true;
}

static bool record_image(Installer *installer, GError **error)
{
    g_autofree char *image = resolve_folder(installer, installer->options.image, error);
    if (!image)
        return false;
    g_autofree char *usr = g_build_filename(image, "usr", NULL);
    if (!g_file_test(usr, G_FILE_TEST_IS_DIR))
        return fail(error, ERROR_INVALID,
                    "%s is not a root folder: it has no usr/" NEXT_STEP
                    "Make one with debootstrap, or unpack a container's file system.",
                    image);
    json_object_set_new(installer->record, "image", json_string(image));
    return true;
}

static bool record_network(Installer *installer, GError **error)
{
    const char *proxy = network_env_get(NETWORK_HTTPS_PROXY) ?: network_env_get(NETWORK_HTTP_PROXY);
    const char *no_proxy = network_env_get(NETWORK_NO_PROXY);
    const char *chosen = network_env_get(NETWORK_CA_FILE);
    json_object_set_new(installer->record, "proxy", json_text(proxy));
    json_object_set_new(installer->record, "no_proxy", json_text(no_proxy));
    if (chosen && !worker_can_reach(chosen, error))
        return fail_prefix(error, "SSL_CERT_FILE");
    g_autofree char *bundle = realpath(chosen ? chosen : SYSTEM_CA_BUNDLE, NULL);
    json_object_set_new(installer->record, "ca_bundle", json_text(bundle));
    return true;
}

bool sources_record(Installer *installer, GError **error)
{
    const InstallOptions *options = &installer->options;
    if (options->image && !record_image(installer, error))
        return options_fail(installer, "image", options->image, error);
    for (size_t i = 0; i < json_array_size(options->binds); i++) {
        const char *folder = json_string_value(json_array_get(options->binds, i));
        if (!sources_add_bind(installer, folder, error))
            return options_fail(installer, "bind", folder, error);
    }
    return record_network(installer, error);
}
