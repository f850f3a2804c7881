/* git's side of the conversation: one command a line. */
#include <string.h>

#include "workspace/remote/remote.h"

static const char *after(const char *line, const char *prefix)
{
    return g_str_has_prefix(line, prefix) ? line + strlen(prefix) : NULL;
}

/* A shallow or partial clone gets the whole history, which is never wrong, so those options are accepted too. */
static bool set_option(Remote *remote, const char *option)
{
    static const char *const harmless[] = {"verbosity ", "progress ", "depth ", "cloning ", "followtags "};
    if (after(option, "dry-run "))
        remote->dry_run = g_str_has_suffix(option, "true");
    else if (after(option, "cas "))
        remote->leased = true;
    bool known = after(option, "dry-run ") || after(option, "cas ");
    for (size_t i = 0; i < G_N_ELEMENTS(harmless); i++)
        known = known || after(option, harmless[i]);
    return known;
}

/* From "ID NAME". git names an object once for each ref that points to it. */
static void add_want(json_t *wants, json_t *seen, const char *line)
{
    g_autofree char *id = g_strndup(line, strcspn(line, " "));
    if (!json_object_get(seen, id) && json_object_set_new(seen, id, json_true()) == 0)
        json_array_append_new(wants, json_string(id));
}

/* Fetches and pushes come in batches that end with an empty line. */
static bool run_batch(Remote *remote, const char *first, GError **error)
{
    json_auto_t *wants = json_array();
    json_auto_t *seen = json_object();
    g_autoptr(GPtrArray) specs = g_ptr_array_new_with_free_func(g_free);
    for (g_autofree char *line = g_strdup(first); line && *line; g_free(line), line = read_line(stdin)) {
        if (after(line, "fetch "))
            add_want(wants, seen, after(line, "fetch "));
        else if (after(line, "push "))
            g_ptr_array_add(specs, g_strdup(after(line, "push ")));
    }
    for (unsigned i = 0; i < specs->len; i++)
        remote_push(remote, specs->pdata[i]);
    return json_array_size(wants) == 0 || remote_fetch(remote, wants, error);
}

static bool run_command(Remote *remote, const char *command, GError **error)
{
    bool done = true;
    if (after(command, "option "))
        printf("%s", set_option(remote, after(command, "option ")) ? "ok" : "unsupported");
    else if (g_str_equal(command, "capabilities"))
        printf("fetch\npush\noption\n");
    else if (after(command, "list"))
        done = remote_list(remote, g_str_equal(command, "list for-push"), error);
    else if (after(command, "fetch ") || after(command, "push "))
        done = run_batch(remote, command, error);
    else
        done = fail(error, ERROR_INVALID, "git asked for '%.64s', which this helper cannot do", command);
    return done && putchar('\n') != EOF && fflush(stdout) == 0;
}

bool remote_serve_git(const char *name, const char *repo, GError **error)
{
    Remote remote = {.name = name, .repo = repo};
    for (;;) {
        g_autofree char *command = read_line(stdin);
        bool ended = !command || !*command;
        if (ended || !run_command(&remote, command, error)) {
            json_decref(remote.refs);
            return ended;
        }
    }
}
