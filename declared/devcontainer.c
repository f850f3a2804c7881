#include "declared/devcontainer.h"

#include "declared/actions.h"
#include "declared/assemble.h"
#include "declared/document.h"
#include "declared/expression.h"
#include "declared/services.h"

enum { MAX_VARIABLES = 100, MAX_VALUE = 2000 };

static const Document *find_file(Reader *reader)
{
    static const char *const usual[] = {".devcontainer/devcontainer.json", ".devcontainer.json"};
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
        if (reader_has(reader, ".", usual[i]))
            return document_read(reader, usual[i]);
    for (const char *const *name = reader_list(reader, ".devcontainer"); *name; name++) {
        g_autofree char *path = g_strconcat(".devcontainer/", *name, "devcontainer.json", NULL);
        if (g_str_has_suffix(*name, "/") && reader_has(reader, ".", path))
            return document_read(reader, path);
    }
    return NULL;
}

static char *fill(const char *text)
{
    g_autoptr(GString) filled = g_string_new(text);
    text_replace(filled, "${containerWorkspaceFolder}", "${GITHUB_WORKSPACE}");
    return g_regex_replace_literal(REGEX("\\$\\{(local|container|devcontainer)[A-Z][^}]*\\}", 0), filled->str, -1, 0,
                                   UNKNOWN_MARK, 0, NULL);
}

/* A text is for the shell, a list is one command's words, and an object holds several of either. */
static void add_command(Plan *plan, json_t *command, json_t *env, Place place)
{
    const char *name;
    size_t index;
    json_t *inner;
    json_object_foreach (command, name, inner)
        if (!json_is_object(inner))
            add_command(plan, inner, env, place);
    g_autoptr(GString) line = g_string_new(json_string_value(command));
    json_array_foreach (command, index, inner) {
        const char *word = json_string_value(inner) ?: "";
        g_autofree char *quoted = MATCHES(word, "^[\\w./=:@-]+\\z") ? g_strdup(word) : g_shell_quote(word);
        g_string_append_printf(line, "%s%s", index ? " " : "", quoted);
    }
    g_autofree char *text = fill(line->str);
    if (line->len > 0 && line->len <= EXPRESSION_MAX_TEXT)
        plan_add_script(plan, &(Script){text, ".", .env = env, .place = place});
}

static void add_commands(Reader *reader, const Document *file, const char *const *keys, json_t *env,
                         GPtrArray *commands)
{
    g_autoptr(Plan) plan = plan_new(reader, "devcontainer", (Place){file->file, 0});
    for (; *keys; keys++)
        add_command(plan, DIG(file->root, *keys), env, document_place(file, DIG(file->root, *keys)));
    /* They also equip an editor and a shell, which tests can do without. */
    for (guint i = 0; i < plan->commands->len; i++) {
        Planned *planned = plan->commands->pdata[i];
        planned->command->may_fail |= planned->role != ROLE_INSTALL || !*planned->command->family;
    }
    assemble_setup(reader, plan, commands, RANK_HINT);
}

static void add_toolchains(Reader *reader, const Document *file)
{
    g_autoptr(Plan) plan = plan_new(reader, "devcontainer", (Place){file->file, 0});
    const json_t *image = DIG(file->root, "image");
    image_add(plan, json_string_value(image), document_place(file, image));
    const char *id;
    json_t *options;
    json_object_foreach (DIG(file->root, "features"), id, options) {
        g_autofree char *name = CAPTURE(id, "([\\w-]+)(?::[\\w.]+)?$");
        if (name && wish_tool_named(name))
            plan_wish(plan, wish_tool_named(name), json_get_text(options, "version", json_string_value(options)),
                      document_place(file, options));
    }
    /* A tool with no version is fetched only if a command needs it. */
    for (guint i = plan->wishes->len; i-- > 0;)
        if (!g_ascii_isdigit(*((const RecipeTool *)plan->wishes->pdata[i])->range))
            g_ptr_array_remove_index(plan->wishes, i);
    assemble_setup(reader, plan, reader->recipe->setup, RANK_HINT);
}

static void add_services(Reader *reader, const Document *file)
{
    const json_t *given = DIG(file->root, "dockerComposeFile");
    g_autoptr(GPtrArray) files = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (size_t i = 0; i < MAX(json_array_size(given), 1); i++) {
        const char *name = json_string_value(json_array_get(given, i) ?: given);
        if (name)
            g_ptr_array_add(files, (char *)name);
    }
    g_autofree char *folder = g_path_get_dirname(file->file);
    if (files->len > 0 && reader->recipe->services->len == 0)
        g_free(compose_add_services(reader, folder, (void *)files->pdata, NULL, reader->recipe->services,
                                    reader->recipe->env));
}

static void add_variables(json_t *env, json_t *declared)
{
    const char *name;
    json_t *value;
    json_object_foreach (declared, name, value) {
        const char *text = json_string_value(value);
        if (text && !strstr(text, "${") && strlen(text) <= MAX_VALUE && json_object_size(env) < MAX_VARIABLES &&
            !variable_is_workspaces_own(name))
            json_object_set(env, name, value);
    }
}

void devcontainer_read(Reader *reader)
{
    const Document *file = find_file(reader);
    if (!file)
        return;
    Recipe *recipe = reader->recipe;
    add_toolchains(reader, file);
    add_services(reader, file);
    add_variables(recipe->env, DIG(file->root, "containerEnv"));
    add_variables(recipe->env, DIG(file->root, "remoteEnv"));
    services_localize(recipe->services, recipe->env);
    add_commands(reader, file,
                 (const char *const[]){"onCreateCommand", "updateContentCommand", "postCreateCommand", NULL},
                 recipe->env, recipe->setup);
    add_commands(reader, file, (const char *const[]){"postStartCommand", NULL}, recipe->env, recipe->start);
}
