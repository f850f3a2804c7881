#include "workspace/install/install.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/worker.h"
#include "workspace/install/installer.h"

#define SCRATCH STATE_INSTALL ".new"
#define LOCK_FILE STATE_INSTALL ".lock"

enum { PROBE_TIMEOUT_S = 60 };

void installer_report(const Installer *installer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *line = g_strdup_vprintf(format, args);
    va_end(args);
    installer->request->report(line);
}

bool installer_save(const Installer *installer, GError **error)
{
    g_autofree char *path = g_build_filename(installer->staged, "install.json", NULL);
    g_autofree char *text = json_format(installer->record);
    /* A proxy's password is for the gateway alone. */
    bool private = strchr(json_get_text(installer->record, "proxy", ""), '@') != NULL;
    if (!file_write(path, text, strlen(text), private ? 0600 : 0644, error))
        return false;
    Worker worker = worker_get();
    return !private || chown(path, worker.uid, worker.gid) == 0 || fail_errno(error, errno, "handing over %s", path);
}

static int lock_state(const char *state_dir, GError **error)
{
    g_autofree char *path = g_build_filename(state_dir, LOCK_FILE, NULL);
    auto_fd int lock = g_mkdir_with_parents(state_dir, 0755) == 0 ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (lock < 0) {
        fail_errno(error, errno, "writing in the state folder %s", state_dir);
        fail_next_step(error, "Run this as the user that runs Thimble, with the same THIMBLE_STATE_DIR.");
        return -1;
    }
    if (flock(lock, LOCK_EX | LOCK_NB) < 0) {
        fail(error, ERROR_CONFLICT,
             "another `thimble sandbox install` is at work in %s" NEXT_STEP "Wait for it to end.", state_dir);
        return -1;
    }
    return fd_steal(&lock);
}

static bool make_scratch(const Installer *installer, GError **error)
{
    if (!file_remove_tree(AT_FDCWD, installer->scratch, error))
        return false;
    if (g_mkdir_with_parents(installer->staged, 0755) < 0)
        return fail_errno(error, errno, "making %s", installer->staged);
    return worker_can_reach(installer->staged, error);
}

/* Comes before any package is installed: a machine that cannot isolate is left as it was. */
static bool start_host(Installer *installer, GError **error)
{
    g_autofree char *folder = g_build_filename(installer->scratch, STATE_HOST, NULL);
    g_autofree char *mirrors = g_build_filename(installer->scratch, STATE_MIRRORS, NULL);
    installer->host = host_process_start(folder, installer->staged, mirrors, &(RpcOptions){0}, error);
    return installer->host && host_process_probe(installer->host, wait_within(installer->wait, PROBE_TIMEOUT_S), error);
}

static bool provide_tools(Installer *installer, GError **error)
{
    bool changed = false;
    if (!toolchains_survey(installer, error) || !packages_provide(installer, &changed, error))
        return false;
    return !changed || (browser_find(installer, error) && toolchains_survey(installer, error));
}

/* At no moment is there no record: the service would take that for a removal and switch the sandbox off. */
static bool publish(const Installer *installer, GError **error)
{
    g_autofree char *target = g_build_filename(installer->request->state_dir, STATE_INSTALL, NULL);
    if (renameat2(AT_FDCWD, installer->staged, AT_FDCWD, target, RENAME_EXCHANGE) == 0)
        return true;
    /* There was none before, or the file system cannot exchange. */
    if (!file_remove_tree(AT_FDCWD, target, error))
        return false;
    return rename(installer->staged, target) == 0 || fail_errno(error, errno, "making %s", target);
}

static bool run_steps(Installer *installer, GError **error)
{
    if (!options_merge(installer, error) || !sources_record(installer, error) || !browser_find(installer, error) ||
        !make_scratch(installer, error) || !start_host(installer, error) || !provide_tools(installer, error) ||
        !home_make(installer, error))
        return false;
    toolchains_report(installer);
    return micromamba_provide(installer, error) && packages_prove(installer, error) &&
           registries_learn(installer, error) && installer_save(installer, error) && publish(installer, error);
}

bool install_sandbox(const InstallRequest *request, Wait wait, GError **error)
{
    /* The worker must be able to read what is made here, whatever the operator's habits. */
    mode_t mask = umask(022);
    auto_fd int lock = lock_state(request->state_dir, error);
    g_autofree char *state_dir = g_canonicalize_filename(request->state_dir, NULL);
    g_autofree char *scratch = g_build_filename(state_dir, SCRATCH, NULL);
    g_autofree char *staged = g_build_filename(scratch, STATE_INSTALL, NULL);
    json_auto_t *absent = json_array();
    json_auto_t *record =
        json_pack("{s:n, s:[], s:[], s:{}, s:{}, s:[]}", "image", "binds", "path", "env", "lanes", "toolchains");
    Installer installer = {request, wait, scratch, staged, record, absent, .host = NULL};
    bool ok = lock >= 0 && run_steps(&installer, error);
    g_clear_pointer(&installer.host, host_process_stop);
    if (lock >= 0)
        file_remove_tree(AT_FDCWD, scratch, NULL);
    g_free(installer.micromamba);
    umask(mask);
    return ok;
}

bool install_remove(const InstallRequest *request, GError **error)
{
    auto_fd int lock = lock_state(request->state_dir, error);
    g_autofree char *installed = g_build_filename(request->state_dir, STATE_INSTALL, NULL);
    g_autofree char *scratch = g_build_filename(request->state_dir, SCRATCH, NULL);
    g_autofree char *host = g_build_filename(request->state_dir, STATE_HOST, NULL);
    /* That folder is the worker's, so no link is followed. */
    auto_fd int host_fd = open(host, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (lock < 0 || !file_remove_tree(AT_FDCWD, installed, error) || !file_remove_tree(AT_FDCWD, scratch, error) ||
        (host_fd >= 0 && !file_remove_tree(host_fd, HOST_TOOLCHAINS, error)))
        return false;
    g_autofree char *packages = packages_present();
    g_autofree char *line = g_strconcat("These packages of the distribution stay installed: ", packages, NULL);
    if (*packages)
        request->report(line);
    return true;
}
