/* The installation's own copy of micromamba, with which the host fetches toolchains. */
#include <string.h>
#include <sys/utsname.h>

#include "base/error.h"
#include "base/fd.h"
#include "steps.sh.h"
#include "workspace/install/commands.h"

#define RELEASE "https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0/micromamba-"

enum { MAX_PROGRAM = 128 << 20, DOWNLOAD_TIMEOUT_S = 300 };

static const struct {
    const char *machine, *url, *sha256;
} releases[] = {
    {"x86_64", RELEASE "linux-64", "366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3"},
    {"aarch64", RELEASE "linux-aarch64", "9f93b974adcb4d166996af969b6cd371287d1a3e52733704727884d9b74cb7a7"},
};

static GBytes *download(const Installer *installer, const char *url, const char *sha256, GError **error)
{
    g_autofree char *path = g_build_filename(installer->scratch, "download", NULL);
    g_auto(Outcome) curl = {0};
    installer_report(installer, "Downloading %s", url);
    if (!machine_run(SH_DOWNLOAD_FILE, (const char *[]){url, path, NULL}, "/", &curl,
                     wait_within(installer->wait, DOWNLOAD_TIMEOUT_S), error))
        return NULL;
    g_autofree char *tail = outcome_tail(&curl);
    g_autoptr(GBytes) program =
        curl.status == 0 ? file_read(path, MAX_PROGRAM, error) : or_null(fail(error, ERROR_UNAVAILABLE, "%s", tail));
    g_autofree char *digest = program ? g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, program) : NULL;
    if (digest && !g_str_equal(digest, sha256))
        return or_null(fail(error, ERROR_INVALID, "the download does not have the release's SHA-256 digest"));
    return g_steal_pointer(&program);
}

/* The operator's, else that of the last installation, else its makers' release. */
static GBytes *find_program(const Installer *installer, GError **error)
{
    g_autofree char *own = g_find_program_in_path("micromamba");
    g_autofree char *last = g_build_filename(installer->request->state_dir, STATE_INSTALL, INSTALL_MICROMAMBA, NULL);
    if (own || g_file_test(last, G_FILE_TEST_EXISTS))
        return file_read(own ?: last, MAX_PROGRAM, error);
    struct utsname system;
    uname(&system);
    for (size_t i = 0; i < G_N_ELEMENTS(releases); i++)
        if (g_str_equal(system.machine, releases[i].machine))
            return download(installer, releases[i].url, releases[i].sha256, error);
    return or_null(fail(error, ERROR_NOT_FOUND, "Thimble knows no release of it for %s", system.machine));
}

bool micromamba_provide(Installer *installer, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) program = find_program(installer, &cause);
    if (!program) {
        installer_report(installer,
                         "Workspaces get only this machine's toolchains, since there is no micromamba: %s\n"
                         "  Next: Put micromamba on PATH, then install again.",
                         cause->message);
        return wait_check(installer->wait, error);
    }
    installer->micromamba = g_build_filename(installer->staged, INSTALL_MICROMAMBA, NULL);
    return file_write(installer->micromamba, g_bytes_get_data(program, NULL), g_bytes_get_size(program), 0755, error);
}
