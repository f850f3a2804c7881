#include "workspace/sandbox/kit.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/process.h"
#include "workspace/gateway/downloader/authority.h"
#include "workspace/gateway/handover.h"
#include "workspace/protocol/layout.h"
#include "workspace/sandbox/filter.h"
#include "workspace/sandbox/launcher.h"

#define ID G_STRINGIFY(WORKSPACE_UID)

const KitFile kit_etc_files[] = {
    {"passwd", "root:x:0:0:root:/root:/usr/sbin/nologin\n" WORKSPACE_USER ":x:" ID ":" ID ":Thimble:" WORKSPACE_HOME
               ":/bin/bash\nnobody:x:65534:65534:nobody:/nonexistent:/usr/sbin/nologin\n"},
    {"group", "root:x:0:\n" WORKSPACE_USER ":x:" ID ":\nnogroup:x:65534:\n"},
    {"hostname", SANDBOX_HOSTNAME "\n"},
    /* Java looks up the machine's own name. */
    {"hosts", "127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n127.0.1.1 " SANDBOX_HOSTNAME "\n"},
    {"host.conf", "multi on\n"},
    {"resolv.conf", "nameserver " GATEWAY_ADDRESS "\noptions timeout:2 attempts:5\n"},
    {"nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\nprotocols: files\nservices: files\n"},
    {"machine-id", "7468696d626c65776f726b7370616365\n"},
    {"maven/settings.xml", "<settings/>\n"},
    /* Node's test runners start a worker for each core that it reports. */
    {ETC_NODE_PROCESSORS, "const os = require('os'), count = Number(process.env.OMP_NUM_THREADS), cpus = os.cpus;\n"
                          "if (count >= 1) {\n"
                          "  os.cpus = () => cpus().slice(0, count);\n"
                          "  if (os.availableParallelism) os.availableParallelism = () => count;\n"
                          "}\n"},
    {0},
};

typedef struct {
    char *name; /* in the kit's folder */
    int fd;
} Program;

static void program_free(void *data)
{
    Program *program = data;
    fd_close(&program->fd);
    g_free(program->name);
    g_free(program);
}

static bool fail_incomplete(GError **error, int errnum, const char *path)
{
    fail_errno(error, errnum, "opening %s", path);
    return fail_next_step(error, "Thimble's helper programs belong in libexec/thimble: build or install it again.");
}

static bool hold_program(SandboxKit *kit, const char *path, const char *name, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_incomplete(error, errno, path);
    g_ptr_array_add(kit->programs, g_memdup2(&(Program){g_strdup(name), fd}, sizeof(Program)));
    return true;
}

static bool hold_programs(SandboxKit *kit, GError **error)
{
    kit->launcher_fd = open(kit->launcher_path, O_RDONLY | O_CLOEXEC);
    if (kit->launcher_fd < 0)
        return fail_incomplete(error, errno, kit->launcher_path);
    g_autofree char *gateway = process_helper_path(KIT_GATEWAY);
    g_autofree char *downloader = process_helper_path(KIT_DOWNLOADER);
    if (!hold_program(kit, gateway, KIT_GATEWAY, error) || !hold_program(kit, downloader, KIT_DOWNLOADER, error))
        return false;
    g_autofree char *guests = process_helper_path("guest");
    g_autoptr(GDir) folder = g_dir_open(guests, 0, NULL);
    if (!folder)
        return fail_incomplete(error, errno, guests);
    for (const char *entry; (entry = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(guests, entry, NULL);
        g_autofree char *name = g_build_filename(KIT_PROGRAMS, entry, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && !hold_program(kit, path, name, error))
            return false;
    }
    return true;
}

SandboxKit *sandbox_kit_open(GError **error)
{
    SandboxKit *kit = g_new0(SandboxKit, 1);
    kit->programs = g_ptr_array_new_with_free_func(program_free);
    kit->authority_fd = -1;
    kit->launcher_path = process_helper_path(LAUNCHER_NAME);
    if (hold_programs(kit, error))
        return kit;
    sandbox_kit_free(kit);
    return NULL;
}

char *kit_path(const SandboxKit *kit, const char *name)
{
    return g_build_filename(kit->folder, name, NULL);
}

static int create_file(const SandboxKit *kit, const char *name, mode_t mode, GError **error)
{
    g_autofree char *path = kit_path(kit, name);
    g_autofree char *parent = g_path_get_dirname(path);
    int fd = g_mkdir_with_parents(parent, 0755) < 0 ? -1 : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        fail_errno(error, errno, "making %s", path);
    return fd;
}

static bool copy_program(const SandboxKit *kit, int source, const char *name, GError **error)
{
    auto_fd int copy = create_file(kit, name, 0755, error);
    if (copy < 0)
        return false;
    off_t offset = 0;
    for (ssize_t count; (count = sendfile(copy, source, &offset, 1 << 30)) != 0;)
        if (count < 0 && errno != EINTR)
            return fail_errno(error, errno, "copying %s into %s", name, kit->folder);
    return true;
}

/* Built by root under a strict umask, the original is not the worker's to run. */
static bool ensure_launcher_runs(SandboxKit *kit, GError **error)
{
    g_autofree char *original = g_strdup_printf("/proc/self/fd/%d", kit->launcher_fd);
    if (access(original, R_OK | X_OK) == 0)
        return true;
    if (!copy_program(kit, kit->launcher_fd, LAUNCHER_NAME, error))
        return false;
    fd_close(&kit->launcher_fd);
    g_free(kit->launcher_path);
    kit->launcher_path = kit_path(kit, LAUNCHER_NAME);
    kit->launcher_fd = open(kit->launcher_path, O_RDONLY | O_CLOEXEC);
    return kit->launcher_fd >= 0 || fail_errno(error, errno, "opening %s", kit->launcher_path);
}

static bool write_etc(const SandboxKit *kit, GError **error)
{
    for (const KitFile *file = kit_etc_files; file->name; file++) {
        g_autofree char *name = g_build_filename(KIT_ETC, file->name, NULL);
        auto_fd int fd = create_file(kit, name, 0644, error);
        if (fd < 0 || !fd_write_all(fd, file->text, strlen(file->text), error))
            return false;
    }
    return true;
}

/* Chromium reads neither the bundle nor a variable. */
static bool write_browser_policy(const SandboxKit *kit, const char *certificate, GError **error)
{
    g_autoptr(GRegex) wrapping = g_regex_new("-----.*?-----|\\s", 0, 0, NULL);
    g_autofree char *base64 = g_regex_replace_literal(wrapping, certificate, -1, 0, "", 0, NULL);
    g_autofree char *policy = g_strdup_printf("{\"CACertificates\": [\"%s\"]}\n", base64);
    auto_fd int fd = create_file(kit, KIT_ETC "/" KIT_BROWSER_POLICIES "/managed/thimble.json", 0644, error);
    return fd >= 0 && fd_write_all(fd, policy, strlen(policy), error);
}

static bool make_authority(SandboxKit *kit, GError **error)
{
    g_autofree char *certificate = NULL;
    kit->authority_fd = authority_make(&certificate, error);
    auto_fd int fd = kit->authority_fd < 0 ? -1 : create_file(kit, KIT_AUTHORITY, 0644, error);
    return fd >= 0 && fd_write_all(fd, certificate, strlen(certificate), error) &&
           write_browser_policy(kit, certificate, error);
}

bool sandbox_kit_prepare(SandboxKit *kit, const char *folder, GError **error)
{
    if (!file_remove_tree(AT_FDCWD, folder, error))
        return false;
    if (mkdir(folder, 0700) < 0 || !(kit->folder = realpath(folder, NULL)))
        return fail_errno(error, errno, "making %s", folder);
    for (unsigned i = 0; i < kit->programs->len; i++) {
        const Program *program = kit->programs->pdata[i];
        if (!copy_program(kit, program->fd, program->name, error))
            return false;
    }
    g_ptr_array_set_size(kit->programs, 0);
    auto_fd int filter = create_file(kit, KIT_FILTER, 0644, error);
    return filter >= 0 && sandbox_filter_export(filter, error) && write_etc(kit, error) && make_authority(kit, error) &&
           ensure_launcher_runs(kit, error);
}

void sandbox_kit_free(SandboxKit *kit)
{
    if (!kit)
        return;
    fd_close(&kit->launcher_fd);
    fd_close(&kit->authority_fd);
    g_ptr_array_unref(kit->programs);
    g_free(kit->launcher_path);
    free(kit->folder);
    g_free(kit);
}
