#include "workspace/sandbox/diagnosis.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "workspace/sandbox/launcher.h"

typedef enum {
    CAUSE_UNKNOWN,
    CAUSE_NO_BUBBLEWRAP,
    CAUSE_OLD_BUBBLEWRAP,
    CAUSE_NAMESPACES_OFF,
    CAUSE_APPARMOR_RULE,
    CAUSE_CONTAINER_SECCOMP,
    CAUSE_CONTAINER_APPARMOR,
    CAUSE_MASKED_PROC,
    CAUSE_NAMESPACES_REFUSED,
} Cause;

/* In a fix, LAUNCHER stands for the launcher's path, and LOADER for that of the script that loads its profile. */
static const struct {
    const char *reason;
    const char *fix;
} causes[] = {
    [CAUSE_NO_BUBBLEWRAP] = {"bubblewrap is missing or cannot be run",
                             "Install it: `sudo apt-get install bubblewrap`."},
    [CAUSE_OLD_BUBBLEWRAP] = {"this machine's bubblewrap is older than 0.8",
                              "Install bubblewrap 0.8 or later, which Debian 12 and Ubuntu 24.04 have. "
                              "One at /usr/local/bin/bwrap is used first."},
    [CAUSE_NAMESPACES_OFF] = {"user namespaces are switched off on this machine, or all are in use",
                              "Allow them: `sudo sysctl -w user.max_user_namespaces=15000`, and where the setting "
                              "exists, `sudo sysctl -w kernel.unprivileged_userns_clone=1`."},
    [CAUSE_APPARMOR_RULE] = {"AppArmor lets only programs with a profile use user namespaces",
                             "Load the profile that comes with Thimble: `sudo LOADER LAUNCHER`."},
    [CAUSE_CONTAINER_SECCOMP] = {"a seccomp filter around Thimble, such as a container's, forbids new namespaces",
                                 "Start the container with `--security-opt seccomp=unconfined`. "
                                 "Under systemd, remove RestrictNamespaces= and SystemCallFilter= from the unit."},
    [CAUSE_CONTAINER_APPARMOR] = {"an AppArmor profile around Thimble, such as a container's, forbids mounts",
                                  "Start the container with `--security-opt apparmor=unconfined`."},
    [CAUSE_MASKED_PROC] = {"parts of /proc are masked, as in a container, so a workspace cannot have its own",
                           "Start the container with `--security-opt systempaths=unconfined` (Podman: "
                           "`--security-opt unmask=ALL`). Under systemd, remove ProtectKernelTunables=, "
                           "ProtectKernelLogs= and ProtectHostname= from the unit."},
    [CAUSE_NAMESPACES_REFUSED] = {"the kernel refuses Thimble a user namespace",
                                  "Run Thimble outside any chroot, on a kernel with user and network namespaces."},
};

/* The file's text, or "" if this kernel lacks it. */
static char *read_setting(const char *path)
{
    g_autoptr(GBytes) bytes = file_read(path, 1 << 16, NULL);
    return bytes ? text_from_bytes(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : g_strdup("");
}

static bool setting_is(const char *path, const char *value)
{
    g_autofree char *text = read_setting(path);
    return g_str_equal(g_strstrip(text), value);
}

static bool setting_mentions(const char *path, const char *words)
{
    g_autofree char *text = read_setting(path);
    return strstr(text, words);
}

MachineFacts machine_facts_read(void)
{
    return (MachineFacts){
        .namespaces_off = setting_is("/proc/sys/user/max_user_namespaces", "0") ||
                          setting_is("/proc/sys/kernel/unprivileged_userns_clone", "0"),
        .apparmor_restricts = setting_is("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1"),
        .apparmor_confined = setting_mentions("/proc/self/attr/current", "(enforce)"),
        .seccomp_filtered = setting_mentions("/proc/self/status", "Seccomp:\t2"),
    };
}

static Cause why_no_namespace(const char *said, MachineFacts facts)
{
    if (facts.namespaces_off || strstr(said, "No space left") || strstr(said, "ENOSPC"))
        return CAUSE_NAMESPACES_OFF;
    /* AppArmor refuses with EACCES, and a container's filter with EPERM. */
    if (strstr(said, "Permission denied") && (facts.apparmor_confined || facts.apparmor_restricts))
        return facts.apparmor_confined ? CAUSE_CONTAINER_APPARMOR : CAUSE_APPARMOR_RULE;
    return facts.seccomp_filtered ? CAUSE_CONTAINER_SECCOMP : CAUSE_NAMESPACES_REFUSED;
}

/* The namespace was made, but its capabilities were withheld. */
static Cause why_powerless(MachineFacts facts)
{
    if (facts.apparmor_confined)
        return CAUSE_CONTAINER_APPARMOR;
    if (facts.apparmor_restricts)
        return CAUSE_APPARMOR_RULE;
    return facts.seccomp_filtered ? CAUSE_CONTAINER_SECCOMP : CAUSE_NAMESPACES_REFUSED;
}

static Cause find_cause(const char *said, MachineFacts facts)
{
    if (!g_str_has_prefix(said, LAUNCHER_NAME ":") && !g_str_has_prefix(said, "bwrap:"))
        return CAUSE_UNKNOWN;
    if (strstr(said, LAUNCHER_STEP_BUBBLEWRAP))
        return CAUSE_NO_BUBBLEWRAP;
    if (strstr(said, "Unknown option"))
        return CAUSE_OLD_BUBBLEWRAP;
    if (strstr(said, "mount proc") || strstr(said, "max_user_namespaces: Read-only"))
        return CAUSE_MASKED_PROC;
    if (strstr(said, "new namespace"))
        return why_no_namespace(said, facts);
    static const char *const privileged_steps[] = {
        LAUNCHER_STEP_USER, LAUNCHER_STEP_LOOPBACK, "uid map", "make / slave", "mount tmpfs", "pivot_root",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(privileged_steps); i++)
        if (strstr(said, privileged_steps[i]))
            return why_powerless(facts);
    return CAUSE_UNKNOWN;
}

/* In an installed Thimble's prefix, else in the checkout. */
static char *quote_profile_loader(const char *launcher_path)
{
    g_autofree char *installed = g_canonicalize_filename("../../../share/thimble/apparmor/install.sh", launcher_path);
    return g_file_test(installed, G_FILE_TEST_EXISTS) ? g_shell_quote(installed)
                                                      : g_strdup("packaging/apparmor/install.sh");
}

bool sandbox_diagnose(const char *said, MachineFacts facts, const char *launcher_path, GError **error)
{
    g_autofree char *words = text_one_line(said, 500);
    Cause cause = find_cause(words, facts);
    if (cause == CAUSE_UNKNOWN)
        return fail(error, ERROR_FAILED, "the workspace did not start: %s", *words ? words : "it gave no reason");
    g_autofree char *quoted = g_shell_quote(launcher_path);
    g_autoptr(GString) fix = g_string_new(causes[cause].fix);
    g_autofree char *loader = quote_profile_loader(launcher_path);
    g_string_replace(fix, "LAUNCHER", quoted, 1);
    g_string_replace(fix, "LOADER", loader, 1);
    return fail(error, ERROR_SANDBOX_UNSUPPORTED, "%s (%s)" NEXT_STEP "%s", causes[cause].reason, words, fix->str);
}
