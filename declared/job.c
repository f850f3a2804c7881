#include "declared/job.h"

#include "declared/actions.h"
#include "declared/expression.h"
#include "declared/services.h"

enum { MAX_ACTION_DEPTH = 4, MAX_VARIABLES = 200, MAX_SERVICES = 8, MAX_OUTPUTS = 20, STEP_COST = 2000 };

/* The steps of a job, or of a composite action within it. */
typedef struct {
    Plan *plan;
    const Document *document;
    const json_t *contexts;
    json_t *env;
    const char *folder, *shell; /* the defaults, as written; or NULL */
    bool has_own_secret, may_fail;
    int depth;
} Scope;

json_t *job_contexts(const char *event)
{
    static const char known[] =
        "{\"github\": {\"*\": 1, \"workspace\": \"${GITHUB_WORKSPACE}\", \"sha\": \"HEAD\", \"actor\": \"thimble\","
        " \"ref\": \"refs/heads/thimble/change\", \"ref_name\": \"thimble/change\", \"head_ref\": \"thimble/change\","
        " \"ref_type\": \"branch\", \"token\": \"\\u0002\", \"run_id\": \"1\", \"run_number\": \"1\", \"run_attempt\": "
        "\"1\","
        " \"event\": {\"*\": 1, \"action\": \"synchronize\", \"inputs\": {}, \"label\": {},"
        "  \"repository\": {\"*\": 1, \"default_branch\": \"main\"},"
        "  \"head_commit\": {\"*\": 1, \"message\": \"\"}, \"pull_request\": {\"*\": 1, \"draft\": false, \"merged\": "
        "false,"
        "  \"labels\": [], \"title\": \"\", \"body\": \"\", \"user\": {\"*\": 1, \"login\": \"thimble\"}}}},"
        " \"runner\": {\"*\": 1, \"os\": \"Linux\", \"arch\": \"X64\", \"temp\": \"/tmp\", \"debug\": \"\"},"
        " \"strategy\": {\"*\": 1, \"job-index\": 0, \"job-total\": 1}, \"inputs\": {}, \"matrix\": {},"
        " \"steps\": {\"*\": 1}, \"needs\": {\"*\": 1}}";
    json_t *contexts = json_parse_own(known, strlen(known), NULL);
    json_object_set_new(DIG(contexts, "github"), "event_name", json_string(event));
    return contexts;
}

json_t *job_inputs(json_t *declared, json_t *given, const json_t *contexts)
{
    json_auto_t *inputs = json_object();
    const char *name;
    json_t *value;
    json_object_foreach (declared, name, value)
        json_object_set(inputs, name, DIG(value, "default"));
    json_object_update(inputs, given);
    return expression_fill_value(inputs, contexts);
}

/* A mapping's values as text. */
static json_t *texts_of(json_t *mapping, const json_t *contexts)
{
    json_t *texts = json_object();
    const char *name;
    json_t *value;
    json_object_foreach (mapping, name, value) {
        if (json_object_size(texts) >= MAX_VARIABLES)
            break;
        g_autofree char *text = expression_fill(scalar_text(value) ?: "", contexts);
        json_object_set_new(texts, name, json_text(text));
    }
    return texts;
}

static json_t *with_member(const json_t *contexts, const char *name, json_t *value)
{
    json_t *copy = json_copy((json_t *)contexts);
    json_object_set(copy, name, value);
    return copy;
}

/* Lays `declared` over `env`. Returns whether it names a secret that its commands may need: tokens for the forge, for
 * caches and for reports are passed to many that do not. */
static bool add_env(json_t *env, json_t *declared, const json_t *outer)
{
    json_auto_t *contexts = with_member(outer, "env", env);
    json_auto_t *texts = texts_of(declared, contexts);
    bool has_secret = false;
    const char *name;
    json_t *value;
    json_object_foreach (texts, name, value)
        has_secret |=
            strstr(json_string_value(value), SECRET_MARK) &&
            !MENTIONS(
                name,
                "^G(IT)?H(UB)?_|COV|CC_TEST|SONAR|CODACY|TURBO|NX_|GRADLE|DEVELOCITY|CACHE|NPM|NODE_AUTH|COMPOSER");
    json_object_update(env, texts);
    return has_secret;
}

static void add_steps(const Scope *scope, const json_t *steps);

static void add_local_action(const Scope *outer, const char *uses, const json_t *step, const json_t *contexts,
                             const Script *script)
{
    Plan *plan = outer->plan;
    g_autofree char *folder = path_in_repository(".", uses);
    g_autofree char *path =
        folder
            ? path_in_repository(folder, reader_has(plan->reader, folder, "action.yml") ? "action.yml" : "action.yaml")
            : NULL;
    const Document *action = document_read(plan->reader, path);
    const json_t *steps = action ? DIG(action->root, "runs", "steps") : NULL;
    if (!steps || outer->depth >= MAX_ACTION_DEPTH)
        return plan_refuse(plan, ROLE_DOUBT, uses,
                           steps ? "its actions are nested too deep"
                                 : "it uses a local action that is not made of steps",
                           false, script->place);
    json_auto_t *given = job_inputs(DIG(action->root, "inputs"), DIG(step, "with"), contexts);
    json_auto_t *inputs = texts_of(given, contexts);
    json_auto_t *inner = with_member(contexts, "inputs", inputs);
    g_autofree char *location = g_strconcat("${GITHUB_WORKSPACE}/", folder, NULL);
    json_auto_t *value = json_text(location);
    json_object_set_new(inner, "steps", json_pack("{s:b}", "*", true));
    json_object_set_new(inner, "github", with_member(DIG(contexts, "github"), "action_path", value));
    add_steps(&(Scope){plan, action, inner, script->env, .has_own_secret = script->has_own_secret,
                       .may_fail = script->may_fail, .depth = outer->depth + 1},
              steps);
}

/* Later steps can use an output that is written once, whatever else happens, and whose value needs no shell. */
static void note_outputs(const json_t *contexts, const char *id, const char *script)
{
    const GRegex *assignment = REGEX("^echo (?|\"([\\w-]+)=((?:\\$\\{GITHUB_WORKSPACE\\})?[\\w ./:=+-]*)\"|"
                                     "([\\w-]+)=([\\w./:=+-]*)) *>> *\"?\\$\\{?GITHUB_OUTPUT\\}?\"?$",
                                     G_REGEX_MULTILINE);
    json_t *outputs = json_pack("{s:b}", "*", true);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(assignment, script, 0, &match);
    for (int i = 0; i < MAX_OUTPUTS && g_match_info_matches(match); i++, g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_autofree char *value = g_match_info_fetch(match, 2);
        g_autofree char *start = g_strconcat(name, "=", NULL);
        if (strstr(script, start) == g_strrstr(script, start))
            json_object_set_new(outputs, name, json_text(value));
    }
    json_object_set_new(DIG(contexts, "steps"), id, json_pack("{s:b, s:o}", "*", true, "outputs", outputs));
}

static void add_run(const Scope *scope, const json_t *step, const json_t *contexts, Script script)
{
    const char *written = scalar_text(DIG(step, "run"));
    g_autofree char *text = expression_fill(written, contexts);
    g_autofree char *shell = expression_fill(json_get_text(step, "shell", scope->shell ?: ""), contexts);
    g_autofree char *given = expression_fill(json_get_text(step, "working-directory", scope->folder ?: "."), contexts);
    g_autofree char *folder = path_in_repository(".", given);
    const char *problem = !MATCHES(shell, "^((\\S*/)?(ba)?sh( |$)|$)") ? "it is written for another shell than bash"
                          : !folder                                    ? "its folder is not one of the repository's"
                                                                       : NULL;
    if (problem)
        return plan_refuse(scope->plan, ROLE_DOUBT, script.name ?: written, problem,
                           role_of_name(script.name ?: "") == ROLE_TEST, script.place);
    script.text = text;
    script.folder = folder;
    script.pipefail = g_str_equal(shell, "bash") || strstr(shell, "pipefail");
    plan_add_script(scope->plan, &script);
    if (json_get_text(step, "id", NULL) && expression_condition(DIG(step, "if"), contexts) == TRUTH_TRUE)
        note_outputs(contexts, json_get_text(step, "id", NULL), text);
}

static void add_step(const Scope *scope, const json_t *step)
{
    json_auto_t *env = json_copy(scope->env);
    json_object_update(env, scope->plan->exported);
    bool has_secret = add_env(env, DIG(step, "env"), scope->contexts);
    json_auto_t *contexts = with_member(scope->contexts, "env", env);
    if (!reader_spend(scope->plan->reader, STEP_COST + json_weight(env) + json_weight(step)) ||
        expression_condition(DIG(step, "if"), contexts) == TRUTH_FALSE)
        return;
    const json_t *lenient = DIG(step, "continue-on-error");
    const char *uses = json_get_text(step, "uses", NULL);
    Script script = {.folder = ".",
                     .name = json_get_text(step, "name", NULL),
                     .env = env,
                     .may_fail = scope->may_fail || (lenient && expression_condition(lenient, contexts) == TRUTH_TRUE),
                     .has_own_secret = scope->has_own_secret || has_secret,
                     .place = document_place(scope->document, DIG(step, uses ? "uses" : "run"))};
    script.place.line = script.place.line ?: document_place(scope->document, step).line;
    if (uses && g_str_has_prefix(uses, "./")) {
        add_local_action(scope, uses, step, contexts, &script);
    } else if (uses) {
        json_auto_t *with = texts_of(DIG(step, "with"), contexts);
        action_add(scope->plan, uses, with, &script);
    } else if (scalar_text(DIG(step, "run"))) {
        add_run(scope, step, contexts, script);
    }
}

static void add_steps(const Scope *scope, const json_t *steps)
{
    for (size_t i = 0; i < json_array_size(steps) && scope->plan->reader->budget > 0; i++)
        add_step(scope, json_array_get(steps, i));
}

/* Returns the `job` context, which has the services' ports. */
static json_t *add_services(Plan *plan, const Job *job, const json_t *contexts)
{
    json_t *context = json_pack("{s:b, s:s}", "*", true, "status", "success");
    const char *label;
    json_t *declared;
    json_object_foreach (DIG(job->job, "services"), label, declared) {
        json_auto_t *container = expression_fill_value(declared, contexts);
        Place place = document_place(job->workflow, declared);
        if (plan->services->len >= MAX_SERVICES ||
            !*json_get_text(container, "image", json_string_value(container) ?: ""))
            continue;
        RecipeService *service = service_from_container(label, container, DIG(job->job, "container"), place);
        if (!service) {
            plan_lack_service(plan, label, place);
            continue;
        }
        g_ptr_array_add(plan->services, service);
        g_autofree char *inner = g_strdup_printf("%d", service_usual_port(service->kind));
        json_object_set_new(json_ensure_object(context, "services"), label,
                            json_pack("{s:b, s:{s:i}}", "*", true, "ports", inner, service->port));
    }
    return context;
}

static const char *run_default(const Job *job, const char *name)
{
    return json_string_value(DIG(job->job, "defaults", "run", name)
                                 ?: DIG(job->workflow->root, "defaults", "run", name));
}

void job_plan(Plan *plan, const Job *job)
{
    json_auto_t *env = json_object();
    add_env(env, DIG(job->workflow->root, "env"), job->contexts);
    bool has_secret = add_env(env, DIG(job->job, "env"), job->contexts);
    json_auto_t *contexts = with_member(job->contexts, "env", env);
    json_object_set_new(contexts, "steps", json_pack("{s:b}", "*", true));
    json_object_set_new(contexts, "job", add_services(plan, job, contexts));
    /* Once more, now that the ports are known. */
    add_env(env, DIG(job->job, "env"), contexts);
    json_auto_t *container = expression_fill_value(DIG(job->job, "container"), contexts);
    plan_use_image(plan, json_get_text(container, "image", json_string_value(container)),
                   document_place(job->workflow, DIG(job->job, "container")));
    add_env(env, DIG(container, "env"), contexts);
    add_steps(&(Scope){plan, job->workflow, contexts, env, run_default(job, "working-directory"),
                       run_default(job, "shell"), has_secret},
              DIG(job->job, "steps"));
}
