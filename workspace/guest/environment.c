#include "workspace/guest/environment.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/dotenv.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/mask.h"
#include "base/saved_text.h"
#include "workspace/protocol/guest_limits.h"
#include "workspace/protocol/layout.h"

enum { MAX_ENV_FILE = 64 << 10 };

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

static json_t *read_env_file(const char *path)
{
    auto_fd int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    g_autoptr(GBytes) content = fd >= 0 ? fd_read_head(fd, MAX_ENV_FILE, &(size_t){0}, NULL) : NULL;
    g_autofree char *flaw = NULL;
    g_autofree char *text = content ? saved_text_shown(content, &flaw, NULL) : NULL;
    return dotenv_parse(text ?: "");
}

/* Loaders let a variable outrank .env, so an edit to that file would otherwise do nothing. */
static GStrv follow_env_files(GStrv env, const json_t *overrides)
{
    json_auto_t *files = json_loads(json_get_text(overrides, GUEST_ENV_FILES, "{}"), 0, NULL);
    const char *path, *name;
    json_t *examples, *example;
    json_object_foreach (files, path, examples) {
        json_auto_t *now = read_env_file(path);
        json_object_foreach (examples, name, example) {
            const json_t *value = json_object_get(now, name);
            if (value && !json_equal(value, json_object_get(example, "written")) &&
                json_equal(json_object_get(overrides, name), json_object_get(example, "given")))
                env = g_environ_setenv(env, name, json_string_value(value), TRUE);
        }
    }
    return env;
}

GStrv environment_with(json_t *overrides, GError **error)
{
    g_auto(GStrv) env = g_get_environ();
    const char *name;
    json_t *value;
    json_object_foreach (overrides, name, value) {
        if (!*name || strchr(name, '=') || !json_is_string(value))
            return or_null(fail(error, ERROR_INVALID, "'%.64s' is not a variable's name with text as its value", name));
        if (!g_str_equal(name, GUEST_PATH_FIRST) && !g_str_equal(name, GUEST_ENV_FILES) &&
            !g_str_equal(name, MASK_VARIABLE))
            env = g_environ_setenv(env, name, json_string_value(value), TRUE);
    }
    env = follow_env_files(env, overrides);
    const char *first = json_get_text(overrides, GUEST_PATH_FIRST, "");
    if (*first) {
        g_autofree char *path = g_strjoin(":", first, g_environ_getenv(env, "PATH"), NULL);
        env = g_environ_setenv(env, "PATH", path, TRUE);
    }
    return g_steal_pointer(&env);
}
