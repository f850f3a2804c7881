#include "workspace/guest/servers.h"

#include <string.h>

#include "base/json.h"
#include "workspace/guest/ports.h"
#include "workspace/proc/table.h"

/* The texts of a file of /proc in which each ends with a NUL. */
static GStrv read_list(pid_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    g_autofree char *content = NULL;
    g_autoptr(GStrvBuilder) list = g_strv_builder_new();
    size_t size = 0;
    if (g_file_get_contents(path, &content, &size, NULL))
        for (const char *text = content; text < content + size; text += strlen(text) + 1)
            g_strv_builder_add(list, text);
    return g_strv_builder_end(list);
}

/* What every command gets anyway is left out, since the other workspace has its own. */
static json_t *added_variables(pid_t pid)
{
    json_t *env = json_object();
    g_auto(GStrv) variables = read_list(pid, "environ");
    for (char **name = variables; *name; name++) {
        char *value = strchr(*name, '=');
        if (!value || value == *name)
            continue;
        *value++ = '\0';
        if (g_strcmp0(g_getenv(*name), value) != 0)
            json_object_set_new(env, *name, json_text(value));
    }
    return env;
}

json_t *servers_argv_json(const char *const *argv)
{
    json_t *list = json_array();
    for (; *argv; argv++)
        json_array_append_new(list, json_text(*argv));
    return list;
}

static bool listens(pid_t pid, bool with_descendants)
{
    g_autoptr(GArray) ports = g_array_new(FALSE, FALSE, sizeof(int));
    process_ports(pid, ports);
    if (with_descendants && ports->len == 0)
        process_tree_ports(pid, ports);
    return ports->len > 0;
}

static bool add_beneath(const ProcEntry *parent, const char *const *shell, json_t *servers)
{
    for (const ProcEntry *child = parent->first_child; child; child = child->next_sibling) {
        if (!listens(child->pid, true))
            continue;
        g_auto(GStrv) argv = read_list(child->pid, "cmdline");
        g_autofree char *link = g_strdup_printf("/proc/%d/cwd", child->pid);
        g_autofree char *directory = g_file_read_link(link, NULL);
        /* npm, Puma and others write a title over their arguments. */
        bool is_retitled = !argv[0] || strchr(argv[0], ' ') || (argv[1] && !*argv[1]);
        if (directory && !is_retitled && !g_strv_equal((const char *const *)argv, shell))
            json_array_append_new(servers,
                                  json_pack("{s:o, s:o, s:o}", "argv", servers_argv_json((const char *const *)argv),
                                            "directory", json_text(directory), "env", added_variables(child->pid)));
        else if (listens(child->pid, false) || !add_beneath(child, shell, servers))
            return false;
    }
    return true;
}

json_t *servers_describe(pid_t root, const char *const *shell)
{
    g_autoptr(ProcTable) table = proc_table_read();
    const ProcEntry *top = proc_table_find(table, root);
    json_t *servers = json_array();
    if (top && !add_beneath(top, shell, servers))
        json_array_clear(servers);
    return servers;
}
