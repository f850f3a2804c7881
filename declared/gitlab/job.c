#include "declared/gitlab/job.h"

#include "declared/actions.h"
#include "declared/gitlab/variables.h"
#include "declared/services.h"

enum { MAX_SERVICES = 8, MAX_HOSTS = 4, MAX_SCRIPT = 1 << 15, LINE_COST = 2000 };

static char *image_of(const json_t *declared, const json_t *variables)
{
    return gitlab_fill(json_get_text(declared, "name", json_string_value(declared) ?: ""), variables);
}

/* Its aliases, and then the name that GitLab makes of the image's. */
static GStrv hosts_of(const json_t *declared, const char *image)
{
    g_autofree char *derived = CAPTURE(image, "\\A([^:@]*)");
    g_autofree char *all =
        g_strconcat(json_get_text(declared, "alias", ""), " ", g_strdelimit(derived, "/", '-'), NULL);
    g_auto(GStrv) names = g_strsplit_set(all, ", ", 4 * MAX_HOSTS);
    g_autoptr(GStrvBuilder) hosts = g_strv_builder_new();
    for (char **name = names; *name; name++)
        if (MATCHES(*name, "^(?!localhost\\z)\\w[\\w.-]{0,62}\\z"))
            g_strv_builder_add(hosts, *name);
    return g_strv_builder_end(hosts);
}

static void add_service(Plan *plan, json_t *declared, json_t *variables, Place place)
{
    g_autofree char *image = image_of(declared, variables);
    json_auto_t *env = json_copy(variables);
    gitlab_variables_add(plan->reader, env, DIG(declared, "variables"));
    json_auto_t *container = json_pack("{s:s, s:O}", "image", image, "env", env);
    RecipeService *service = service_from_container("", container, true, place);
    if (!service)
        return plan_lack_service(plan, json_get_text(declared, "name", json_string_value(declared) ?: ""), place);
    g_strfreev(service->hosts);
    service->hosts = hosts_of(declared, image);
    g_ptr_array_add(plan->services, service);
}

void gitlab_plan_runner(Plan *plan, const GitlabConfig *config, const json_t *job, json_t *variables)
{
    json_t *declared = DIG(job, "image");
    g_autofree char *image = image_of(declared, variables);
    plan_use_image(plan, image, gitlab_place(config, DIG(declared, "name") ?: declared, plan->place));
    json_auto_t *services = document_list(DIG(job, "services"));
    for (size_t i = 0; i < MIN(json_array_size(services), MAX_SERVICES); i++) {
        json_t *service = json_array_get(services, i);
        add_service(plan, service, variables, gitlab_place(config, DIG(service, "name") ?: service, plan->place));
    }
}

typedef struct {
    json_t *variables;
    json_t *assigned; /* has each name that the job's scripts set themselves */
    json_t *env;
} Names;

static void find_assigned(json_t *assigned, const char *script)
{
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(REGEX("(?|\\b(\\w+)\\+?=|\\b(?:for|read(?: -r)?) (\\w+))", 0), script, 0, &match);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        json_object_set(assigned, name, json_true());
    }
}

/* A plain value takes its variable's place, so that `cd $APP` and `$RUNNER test` can be understood. Any other reference
 * is left to the shell, which must then be given the variable. */
static gboolean append_reference(const GMatchInfo *match, GString *out, void *data)
{
    const Names *names = data;
    g_autofree char *written = g_match_info_fetch(match, 0);
    g_autofree char *name = CAPTURE(written, "(\\w+)");
    const char *value = gitlab_variable(names->variables, name);
    bool is_assigned = DIG(names->assigned, name), is_bare = MATCHES(written, "^\\$(\\w+|\\{\\w+\\})$");
    bool is_one_word = out->len > 0 && out->str[out->len - 1] == '=';
    if (value && is_bare && !is_assigned && MATCHES(value, "\\A[\\w ./:=+@,-]{1,300}\\z") &&
        !(is_one_word && strchr(value, ' ')))
        return g_string_append(out, value)->len > MAX_SCRIPT;
    if (!value && is_bare && !is_assigned && MATCHES(name, GITLAB_SECRET_NAME))
        value = SECRET_MARK;
    if (value)
        json_object_set_new(names->env, name, json_text(value));
    return g_string_append(out, written)->len > MAX_SCRIPT;
}

/* Without GitLab's own, and those that steer its runner or only make its cache work. */
static json_t *env_of(json_t *variables)
{
    json_t *env = json_object();
    const char *name;
    json_t *value;
    json_object_foreach (variables, name, value)
        if (json_is_string(value) &&
            !MENTIONS(name, "^(CI$|(CI|GITLAB|GIT|FF|DOCKER|KUBERNETES|SAST|DS)_)|CACHE(_?(DIR|FOLDER|HOME))?$"))
            json_object_set(env, name, value);
    return env;
}

/* GitLab can cache only what lies in the checkout, so installs are told to put their downloads there. */
static char *without_cache_option(const char *line)
{
    const GRegex *option = REGEX("(\\b(?:(?:npm|pnpm|pip3?) (?:ci|i|install)|yarn(?: install)?)(?: -\\S+)*?) "
                                 "--(?:cache|cache-folder|cache-dir|store-dir)[ =][^\\s;&|]+",
                                 0);
    return g_regex_replace(option, line, -1, 0, "\\1", 0, NULL) ?: g_strdup(line);
}

/* An `if` or a loop may go on over several of a script's entries. */
static bool is_unfinished(const char *text)
{
    g_autofree char *followed = g_strconcat(text, "\n:", NULL);
    g_autoptr(GPtrArray) statements = shell_split(followed);
    return statements->len == 0 || !g_str_equal(((const Statement *)statements->pdata[statements->len - 1])->text, ":");
}

void gitlab_plan_scripts(Plan *plan, const GitlabConfig *config, const json_t *job, json_t *variables)
{
    json_auto_t *scripts = json_pack("[O?, O?]", DIG(job, "before_script"), DIG(job, "script"));
    json_auto_t *lines = document_list(scripts);
    json_auto_t *assigned = json_object(), *env = env_of(variables);
    for (size_t i = 0; i < json_array_size(lines); i++)
        find_assigned(assigned, scalar_text(json_array_get(lines, i)) ?: "");
    g_autoptr(Shell) shell = shell_new();
    g_autoptr(GString) text = g_string_new(NULL);
    Script script = {.folder = ".", .env = env, .pipefail = true, .shell = shell};
    script.has_own_secret = DIG(job, "secrets") || DIG(job, "id_tokens");
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const json_t *line = json_array_get(lines, i);
        const char *written = scalar_text(line) ?: "";
        if (!reader_spend(plan->reader, LINE_COST + 20 * (strlen(written) + text->len) + json_weight(env)))
            return;
        g_autofree char *plain = without_cache_option(written);
        g_autofree char *filled =
            g_regex_replace_eval(REGEX("(?<!\\\\)\\$(\\{[A-Za-z_]\\w*\\}?|[A-Za-z_]\\w*)", 0), plain, -1, 0, 0,
                                 append_reference, &(Names){variables, assigned, env}, NULL);
        script.place = text->len > 0 ? script.place : gitlab_place(config, line, plan->place);
        g_string_append_printf(text, "%s%s", text->len > 0 ? "\n" : "", filled ?: "");
        if (i + 1 < json_array_size(lines) && is_unfinished(text->str))
            continue;
        script.text = text->str;
        plan_add_script(plan, &script);
        g_string_truncate(text, 0);
    }
}
