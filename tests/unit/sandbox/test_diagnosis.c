#include "base/error.h"
#include "workspace/sandbox/diagnosis.h"

#define NO_NAMESPACE "thimble-launcher: making a new namespace: "

typedef struct {
    const char *test, *said;
    MachineFacts facts;
    const char *fix; /* NULL if the machine is not to blame */
} Case;

static const Case cases[] = {
    {"/diagnosis/debian-switch",
     NO_NAMESPACE "Operation not permitted",
     {.namespaces_off = true, .seccomp_filtered = true},
     "sysctl"},
    {"/diagnosis/chroot", NO_NAMESPACE "Operation not permitted", {0}, "chroot"},
    {"/diagnosis/ubuntu-refuses",
     NO_NAMESPACE "Permission denied",
     {.apparmor_restricts = true},
     "install.sh '/a b/launcher'"},
    {"/diagnosis/ubuntu-withholds",
     "thimble-launcher: mapping the user: Permission denied",
     {.apparmor_restricts = true, .seccomp_filtered = true},
     "install.sh"},
    {"/diagnosis/container-on-ubuntu",
     NO_NAMESPACE "Operation not permitted",
     {.apparmor_restricts = true, .apparmor_confined = true, .seccomp_filtered = true},
     "seccomp=unconfined"},
    {"/diagnosis/container-profile",
     "bwrap: Failed to make / slave: Permission denied",
     {.apparmor_confined = true},
     "apparmor=unconfined"},
    {"/diagnosis/read-only-proc-sys",
     "bwrap: cannot open /proc/sys/user/max_user_namespaces: Read-only file system",
     {0},
     "systempaths"},
    {"/diagnosis/no-bubblewrap", "thimble-launcher: starting bubblewrap: No such file or directory", {0}, "apt-get"},
    {"/diagnosis/missing-folder",
     "bwrap: Can't find source path /x: No such file or directory",
     {.apparmor_restricts = true},
     NULL},
    {"/diagnosis/guests-words", "Unknown option", {0}, NULL},
    {"/diagnosis/silence", "", {.namespaces_off = true}, NULL},
};

static void test_case(const void *data)
{
    const Case *row = data;
    g_autoptr(GError) error = NULL;
    g_assert_false(sandbox_diagnose(row->said, row->facts, "/a b/launcher", &error));
    g_assert_cmpint(error_code(error), ==, row->fix ? ERROR_SANDBOX_UNSUPPORTED : ERROR_FAILED);
    g_assert_nonnull(strstr(error->message, row->said));
    if (row->fix)
        g_assert_nonnull(strstr(error_next_step(error), row->fix));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].test, &cases[i], test_case);
    return g_test_run();
}
