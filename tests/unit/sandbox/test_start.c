/* Real sandboxes, with the real guest. */
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/worker.h"
#include "workspace/sandbox/sandbox.h"

static SandboxKit *kit;
static char *top;

typedef struct {
    Sandbox *sandbox;
    Rpc *guest;
} Running;

static void stop(Running *running)
{
    sandbox_free(running->sandbox);
    rpc_close(running->guest);
    rpc_unref(running->guest);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Running, stop)

static Running start(const SandboxSpec *spec)
{
    g_autoptr(GError) error = NULL;
    Sandbox *sandbox = sandbox_start(kit, spec, &error);
    g_assert_no_error(error);
    Rpc *guest = rpc_start_take(sandbox_take_guest_socket(sandbox), &(RpcOptions){0}, &error);
    json_auto_t *pong = rpc_call(guest, "guest.ping", NULL, NULL, NULL, wait_seconds(60, NULL), NULL);
    if (!pong)
        sandbox_explain_failure(sandbox, &error);
    g_assert_no_error(error);
    return (Running){sandbox, guest};
}

static void assert_prints(Running *running, const char *script, const char *expected)
{
    g_autoptr(GError) error = NULL;
    json_auto_t *args = json_pack("{s:s}", "script", script);
    json_auto_t *report = rpc_call(running->guest, "guest.run", args, NULL, NULL, wait_seconds(60, NULL), &error);
    g_assert_no_error(error);
    g_assert_cmpstr(json_get_text(report, "output", NULL), ==, expected);
}

static char *make_folder(const char *name)
{
    char *path = g_build_filename(top, name, NULL);
    g_assert_cmpint(g_mkdir_with_parents(path, 0755), ==, 0);
    return path;
}

static char *make_disk(const char *name)
{
    static const char *const parts[] = {"workspace", "home", "tmp"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autofree char *part = g_build_filename(name, parts[i], NULL);
        g_free(make_folder(part));
    }
    return make_folder(name);
}

static void test_memory_disks_have_a_size(void)
{
    g_auto(Running) running = start(&(SandboxSpec){.memory_disk_bytes = 1 << 20});
    assert_prints(&running,
                  "for d in /workspace ~ /tmp /dev/shm; do "
                  "head -c 2M /dev/zero 2>&1 >$d/big | grep -c 'No space'; rm $d/big; done",
                  "1\n1\n1\n1\n");
}

static void test_the_rest_is_read_only(void)
{
    g_auto(Running) running = start(&(SandboxSpec){.memory_disk_bytes = 1 << 20});
    assert_prints(&running,
                  "for d in / /etc /usr /dev /home /var /opt/thimble/bin /opt/thimble/etc; do "
                  "touch $d/new 2>&1 | grep -q Read-only || echo $d; done",
                  "");
}

static void test_commands_have_no_privilege(void)
{
    g_auto(Running) running = start(&(SandboxSpec){.memory_disk_bytes = 1 << 20});
    assert_prints(&running, "id -u; grep -E '^(CapEff|CapBnd|NoNewPrivs|Seccomp):' /proc/self/status; ls /proc/self/fd",
                  "1000\nCapEff:\t0000000000000000\nCapBnd:\t0000000000000000\nNoNewPrivs:\t1\nSeccomp:\t2\n"
                  "0\n1\n2\n3\n");
}

static void test_no_process_outlives_it(void)
{
    g_autofree char *disk = make_disk("busy");
    g_autofree char *fifo = g_build_filename(disk, "workspace/held", NULL);
    g_assert_cmpint(mkfifo(fifo, 0600), ==, 0);
    auto_fd int reader = open(fifo, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    json_auto_t *hosts = json_array();
    Running running = start(&(SandboxSpec){.disk = disk, .hosts = hosts});
    assert_prints(&running, "exec 5>held; for i in $(seq 30); do setsid sleep 600 & done", "");
    char byte;
    g_assert_cmpint(read(reader, &byte, 1), ==, -1);
    stop(&running);
    g_assert_cmpint(read(reader, &byte, 1), ==, 0); /* no writer is left */
}

static void test_toolchain_ignores_a_link_on_the_disk(void)
{
    g_autofree char *disk = make_disk("linked");
    g_autofree char *toolchain = make_folder("toolchain/bin");
    g_autofree char *elsewhere = make_folder("elsewhere");
    g_autofree char *tool = g_build_filename(toolchain, "tool", NULL);
    g_assert_true(file_write(tool, "#!/bin/sh\necho found\n", strlen("#!/bin/sh\necho found\n"), 0755, NULL));
    g_autofree char *link = g_build_filename(disk, top, NULL);
    g_assert_cmpint(symlink(elsewhere, link), ==, 0);

    json_auto_t *folders = json_pack("[s]", toolchain);
    Installation installation = {.binds = folders, .path = folders};
    g_auto(Running) running = start(&(SandboxSpec){.installation = installation, .disk = disk});
    assert_prints(&running, "tool; touch $(command -v tool) 2>&1 | grep -c Read-only", "found\n1\n");
    g_assert_cmpint(rmdir(elsewhere), ==, 0);
}

static void assert_bind_refused(const char *folder, const char *words)
{
    g_autoptr(GError) error = NULL;
    json_auto_t *folders = json_pack("[s]", folder);
    Installation installation = {.binds = folders};
    g_assert_null(sandbox_start(kit, &(SandboxSpec){.installation = installation, .memory_disk_bytes = 1}, &error));
    g_assert_nonnull(strstr(error->message, words));
}

static void test_unsafe_toolchains_are_refused(void)
{
    assert_bind_refused(top, "state folder lies inside");
    assert_bind_refused("/home", "would cover");
    assert_bind_refused("/usr/../", "would cover");
    assert_bind_refused("/no/such/toolchain", "No such file");
}

static void test_failure_is_given_in_bubblewraps_words(void)
{
    g_autoptr(GError) error = NULL;
    Sandbox *sandbox = sandbox_start(kit, &(SandboxSpec){.disk = "/no/such/disk"}, &error);
    auto_fd int guest = sandbox_take_guest_socket(sandbox);
    char byte;
    g_assert_cmpint(read(guest, &byte, 1), ==, 0);
    g_assert_false(sandbox_explain_failure(sandbox, &error));
    g_assert_error(error, THIMBLE_ERROR, ERROR_FAILED);
    g_assert_nonnull(strstr(error->message, "/no/such/disk"));
    sandbox_free(sandbox);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_autoptr(GError) error = NULL;
    kit = sandbox_kit_open(&error);
    g_assert_no_error(error);
    g_assert_true(worker_become(NULL));
    prctl(PR_SET_DUMPABLE, 1); /* for the leak check */
    top = g_mkdtemp(g_strdup("/tmp/thimble-sandbox-XXXXXX"));
    g_autofree char *kit_folder = g_build_filename(top, "kit", NULL);
    sandbox_kit_prepare(kit, kit_folder, &error);
    g_assert_no_error(error);

    g_test_add_func("/sandbox/memory-disks-have-a-size", test_memory_disks_have_a_size);
    g_test_add_func("/sandbox/the-rest-is-read-only", test_the_rest_is_read_only);
    g_test_add_func("/sandbox/commands-have-no-privilege", test_commands_have_no_privilege);
    g_test_add_func("/sandbox/no-process-outlives-it", test_no_process_outlives_it);
    g_test_add_func("/sandbox/toolchain-ignores-a-link-on-the-disk", test_toolchain_ignores_a_link_on_the_disk);
    g_test_add_func("/sandbox/unsafe-toolchains-are-refused", test_unsafe_toolchains_are_refused);
    g_test_add_func("/sandbox/failure-is-given-in-bubblewraps-words", test_failure_is_given_in_bubblewraps_words);
    int status = g_test_run();
    sandbox_kit_free(kit);
    g_assert_true(file_remove_tree(AT_FDCWD, top, NULL));
    return status;
}
