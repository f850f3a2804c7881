#include "workspace/sandbox/arguments.h"

#include <unistd.h>

#include "workspace/protocol/layout.h"
#include "workspace/sandbox/launcher.h"
#include "workspace/sandbox/mounts.h"

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define JAVA_TRUST "-Djavax.net.ssl.trustStore=" SANDBOX_JAVA_STORE

/* These tools bring their own lists of authorities, with which a company's mirror would not verify. */
static const char *const ca_variables[] = {
    "SSL_CERT_FILE",  "NODE_EXTRA_CA_CERTS", "PIP_CERT",          "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",      "CARGO_HTTP_CAINFO", "DENO_CERT",
};

static const char *const base_variables[][2] = {
    {"HOME", WORKSPACE_HOME},
    {"USER", WORKSPACE_USER},
    {"LOGNAME", WORKSPACE_USER},
    {"SHELL", "/bin/bash"},
    {"LANG", "C.UTF-8"},
    /* For a JDK that a workspace fetched by itself, whose own key store lacks the gateway's authority. */
    {"MAVEN_OPTS", JAVA_TRUST},
    {"GRADLE_OPTS", JAVA_TRUST},
};

static void add_isolation(GStrvBuilder *arguments)
{
    g_autofree char *filter = g_strdup_printf("%d", LAUNCHER_FD_FILTER);
    g_autofree char *info = g_strdup_printf("%d", LAUNCHER_FD_INFO);
    /* The network that is shared is the launcher's, which holds only loopback. */
    ADD_ARGUMENTS(arguments, "--unshare-all", "--share-net", "--unshare-user", "--disable-userns");
    ADD_ARGUMENTS(arguments, "--die-with-parent", "--new-session", "--as-pid-1", "--hostname", SANDBOX_HOSTNAME);
    ADD_ARGUMENTS(arguments, "--seccomp", filter, "--info-fd", info);
}

static void add_path(GStrvBuilder *arguments, const json_t *folders)
{
    g_autoptr(GString) path = g_string_new(NULL);
    size_t i;
    json_t *folder;
    json_array_foreach (folders, i, folder)
        g_string_append_printf(path, "%s:", json_string_value(folder));
    g_string_append(path, WORKSPACE_PROGRAMS ":" SYSTEM_PATH);
    ADD_ARGUMENTS(arguments, "--setenv", "PATH", path->str);
}

static void add_environment(GStrvBuilder *arguments, const SandboxSpec *spec)
{
    for (size_t i = 0; i < G_N_ELEMENTS(base_variables); i++)
        ADD_ARGUMENTS(arguments, "--setenv", base_variables[i][0], base_variables[i][1]);
    for (size_t i = 0; i < G_N_ELEMENTS(ca_variables); i++)
        ADD_ARGUMENTS(arguments, "--setenv", ca_variables[i], SANDBOX_CA_BUNDLE);
    add_path(arguments, spec->installation.path);
    const char *browser = spec->installation.browser;
    if (browser)
        ADD_ARGUMENTS(arguments, "--setenv", "THIMBLE_BROWSER", browser);

    json_t *variables = spec->installation.env;
    const char *name;
    json_t *value;
    json_object_foreach (variables, name, value)
        ADD_ARGUMENTS(arguments, "--setenv", name, json_string_value(value));
}

bool sandbox_add_arguments(GStrvBuilder *arguments, const SandboxKit *kit, const SandboxSpec *spec, GError **error)
{
    /* An operator who built a newer bubblewrap than the distribution's means it to be used. */
    ADD_ARGUMENTS(arguments, access("/usr/local/bin/bwrap", X_OK) == 0 ? "/usr/local/bin/bwrap" : "/usr/bin/bwrap");
    add_isolation(arguments);
    if (!sandbox_add_mounts(arguments, kit, spec, error))
        return false;
    add_environment(arguments, spec);
    ADD_ARGUMENTS(arguments, "--chdir", WORKSPACE_ROOT, "--", WORKSPACE_PROGRAMS "/thimble-guest");
    return true;
}
