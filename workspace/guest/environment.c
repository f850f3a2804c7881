#include "workspace/guest/environment.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/mask.h"
#include "workspace/protocol/guest_limits.h"
#include "workspace/protocol/layout.h"

static const struct {
    const char *name, *value;
    bool is_folder;
} defaults[] = {
    {"XDG_CACHE_HOME", WORKSPACE_HOME "/.cache", true},
    {"XDG_CONFIG_HOME", WORKSPACE_HOME "/.config", true},
    {"XDG_DATA_HOME", WORKSPACE_HOME "/.local/share", true},
    {"XDG_STATE_HOME", WORKSPACE_HOME "/.local/state", true},
    {"XDG_RUNTIME_DIR", "/run/user/" G_STRINGIFY(WORKSPACE_UID), true},

    /* Test runners do not watch, and a Vite that is started by hand outlives its input. It must be this very word. */
    {"CI", "true", false},
    {"TERM", "dumb", false},
    {"PAGER", "cat", false},
    {"GIT_PAGER", "cat", false},
    /* Accepts the text as it is: `git rebase --continue` goes on, and a commit with no message is refused. */
    {"EDITOR", "true", false},
    {"GIT_EDITOR", "true", false},
    {"GIT_TERMINAL_PROMPT", "0", false},
    {"BROWSER", "none", false},
    {"npm_config_yes", "true", false},
    {"COREPACK_ENABLE_DOWNLOAD_PROMPT", "0", false},
    {"PIP_NO_INPUT", "1", false},
    /* A server's log lines appear when they are written, not when a buffer fills. */
    {"PYTHONUNBUFFERED", "1", false},
};

void environment_prepare(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(defaults); i++) {
        setenv(defaults[i].name, defaults[i].value, false);
        if (defaults[i].is_folder)
            g_mkdir_with_parents(getenv(defaults[i].name), 0700);
    }
}

GStrv environment_with(json_t *overrides, GError **error)
{
    g_auto(GStrv) env = g_get_environ();
    const char *name;
    json_t *value;
    json_object_foreach (overrides, name, value) {
        if (!*name || strchr(name, '=') || !json_is_string(value))
            return or_null(fail(error, ERROR_INVALID, "'%.64s' is not a variable's name with text as its value", name));
        if (!g_str_equal(name, GUEST_PATH_FIRST) && !g_str_equal(name, MASK_VARIABLE))
            env = g_environ_setenv(env, name, json_string_value(value), TRUE);
    }
    const char *first = json_get_text(overrides, GUEST_PATH_FIRST, "");
    if (*first) {
        g_autofree char *path = g_strjoin(":", first, g_environ_getenv(env, "PATH"), NULL);
        env = g_environ_setenv(env, "PATH", path, TRUE);
    }
    return g_steal_pointer(&env);
}
