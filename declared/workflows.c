#include "declared/workflows.h"

#include "declared/choice.h"
#include "declared/expression.h"
#include "declared/job.h"
#include "declared/matrix.h"

enum { MAX_WORKFLOWS = 100, MAX_CALL_DEPTH = 3 };

typedef enum { TRIGGER_NONE, TRIGGER_MERGED, TRIGGER_PUSH, TRIGGER_PULL } Trigger;

/* One run of a workflow: by its trigger, or by a call from another. */
typedef struct {
    Reader *reader;
    GPtrArray *plans;
    const Document *workflow;
    const json_t *contexts;
    const char *doubt; /* why its jobs count only if there are no others; or NULL */
    int depth;
} Run;

/* An event's filters, JSON null if it has none, or NULL if the workflow does not run on it. */
static const json_t *event_filters(const json_t *on, const char *event)
{
    bool listed = g_strcmp0(json_string_value(on), event) == 0 || json_array_has_text(on, event);
    return listed ? json_null() : DIG(on, event);
}

/* A filter is one pattern or a list of them. */
static bool filter_has(const json_t *filter, const GRegex *regex)
{
    for (size_t i = 0; i < json_array_size(filter); i++)
        if (filter_has(json_array_get(filter, i), regex))
            return true;
    return json_is_string(filter) && g_regex_match(regex, json_string_value(filter), 0, NULL);
}

static bool watches_code(const json_t *filters)
{
    const json_t *paths = DIG(filters, "paths");
    return !paths || filter_has(paths, REGEX("^(?!!|\\.github/|\\.gitea/|docs?/|.*Dockerfile|.*\\.md$)", 0));
}

static Trigger trigger_of(const json_t *on)
{
    const json_t *pull = event_filters(on, "pull_request"), *push = event_filters(on, "push");
    const json_t *types = DIG(pull, "types"), *bases = DIG(pull, "branches"), *branches = DIG(push, "branches");
    if (pull && watches_code(pull) && (!types || filter_has(types, REGEX("^(opened|synchronize)$", 0))) &&
        (!bases || filter_has(bases, REGEX("^(?!release|gh-pages)", 0))))
        return TRIGGER_PULL;
    if (!push || !watches_code(push) || (DIG(push, "tags") && !branches && !DIG(push, "branches-ignore")))
        return TRIGGER_NONE;
    if (!branches || filter_has(branches, REGEX("^\\*+(/\\*+)?$", 0)))
        return TRIGGER_PUSH;
    return filter_has(branches, REGEX("^(main|master|trunk|dev|develop)$", 0)) ? TRIGGER_MERGED : TRIGGER_NONE;
}

static bool runs_on_linux(const json_t *job, const json_t *contexts)
{
    json_auto_t *labels = expression_fill_value(DIG(job, "runs-on"), contexts);
    g_autofree char *text = labels ? json_format(labels) : NULL;
    return !text || !MENTIONS(text, "windows|macos|-arm");
}

static json_t *entry_contexts(const Run *run, json_t *entry)
{
    json_t *contexts = json_copy((json_t *)run->contexts);
    json_object_set(contexts, "matrix", entry);
    return contexts;
}

static void read_jobs(const Run *run);

static const char *call_workflow(const Run *run, const json_t *job, json_t *entry)
{
    const char *uses = json_get_text(job, "uses", "");
    g_autofree char *path = g_str_has_prefix(uses, "./") ? path_in_repository(".", uses) : NULL;
    Run call = *run;
    call.workflow = document_read(run->reader, path);
    if (!call.workflow || ++call.depth > MAX_CALL_DEPTH)
        return path ? "the workflow that it calls cannot be followed" : "it calls a workflow of another repository";
    json_auto_t *contexts = entry_contexts(run, entry);
    json_object_set_new(
        contexts, "inputs",
        job_inputs(DIG(call.workflow->root, "on", "workflow_call", "inputs"), DIG(job, "with"), contexts));
    call.contexts = contexts;
    read_jobs(&call);
    return NULL;
}

/* {PART: [entry]} of the entries that run on Linux. */
static json_t *group_entries(const Run *run, const json_t *job)
{
    json_auto_t *matrix = expression_fill_value(DIG(job, "strategy", "matrix"), run->contexts);
    json_auto_t *entries = matrix_entries(matrix);
    json_t *groups = json_object();
    size_t index;
    json_t *entry;
    json_array_foreach (entries, index, entry) {
        json_auto_t *contexts = entry_contexts(run, entry);
        if (reader_spend(run->reader, json_weight(entry)) && runs_on_linux(job, contexts))
            choice_group(run->reader, groups, entry);
    }
    return groups;
}

typedef struct {
    const Run *run;
    json_t *job;
} RunJob;

static void plan_entry(Plan *plan, json_t *entry, const void *data)
{
    const RunJob *part = data;
    json_auto_t *contexts = entry_contexts(part->run, entry);
    job_plan(plan, &(Job){part->run->workflow, part->job, contexts});
}

static const char *add_part(const Run *run, const char *name, json_t *job, const json_t *group)
{
    if (DIG(job, "uses")) {
        g_autoptr(GPtrArray) entries = choice_sort(group);
        json_t *first = entries->pdata[0], *last = entries->pdata[entries->len - 1];
        return call_workflow(run, job, matrix_oddness(first) == matrix_oddness(last) ? last : first);
    }
    const char *doubt = json_is_true(DIG(job, "continue-on-error"))                             ? "CI lets it fail"
                        : choice_is_side_line(name) || choice_is_side_line(run->workflow->file) ? REASON_SIDE_LINE
                                                                                                : run->doubt;
    const Choice choice = {run->reader, run->plans,          document_place(run->workflow, job),    doubt,
                           plan_entry,  &(RunJob){run, job}, .must_not_publish = run->doubt != NULL};
    return choice_add(&choice, name, group);
}

/* A job is skipped with any job that it needs, unless its condition says otherwise. */
static bool is_skipped(const Run *run, const json_t *job, int *room)
{
    const json_t *condition = DIG(job, "if"), *needs = DIG(job, "needs");
    if (!job || --*room < 0)
        return false;
    if (expression_condition(condition, run->contexts) == TRUTH_FALSE)
        return true;
    if (MATCHES(json_string_value(condition) ?: "", "(always|cancelled|failure)\\("))
        return false;
    for (size_t i = 0; i < MAX(json_array_size(needs), 1); i++) {
        const char *needed = json_string_value(json_array_get(needs, i) ?: needs);
        if (needed && is_skipped(run, DIG(run->workflow->root, "jobs", needed), room))
            return true;
    }
    return false;
}

static const char *reason_to_skip(const Run *run, const char *id, const json_t *job)
{
    g_autofree char *title =
        g_regex_replace_literal(REGEX("\\$\\{\\{.*?\\}\\}", 0), json_get_text(job, "name", ""), -1, 0, "", 0, NULL);
    g_autofree char *names = g_strjoin(" ", id, title, NULL);
    if (is_skipped(run, job, &(int){100}))
        return "a pull request does not run it";
    if (role_of_name(id) == ROLE_PUBLISH || (DIG(job, "environment") && role_of_name(names) != ROLE_TEST))
        return REASON_PUBLISH;
    return choice_reason_in_name(names);
}

static void read_job(const Run *run, const char *id, json_t *job)
{
    GPtrArray *not_run = run->reader->recipe->not_run;
    Place place = document_place(run->workflow, job);
    const char *reason = reason_to_skip(run, id, job);
    json_auto_t *groups = reason ? NULL : group_entries(run, job);
    if (json_object_size(groups) == 0)
        note_add(not_run, place, id, reason ?: "it runs on another system", false);
    const char *part;
    json_t *group;
    json_object_foreach (groups, part, group) {
        g_autofree char *name = choice_name(id, part, groups);
        reason = add_part(run, name, job, group);
        Role role = role_of_name(id);
        if (reason)
            note_add(not_run, place, name, reason, !run->doubt && role >= ROLE_LINT && role <= ROLE_TEST);
    }
}

static void read_jobs(const Run *run)
{
    const char *id;
    json_t *job;
    json_t *jobs = DIG(run->workflow->root, "jobs");
    if (!json_is_object(jobs))
        note_add(run->reader->recipe->notes, document_place(run->workflow, jobs), "", "it has no mapping of jobs",
                 false);
    json_object_foreach (jobs, id, job)
        if (reader_spend(run->reader, json_weight(job)))
            read_job(run, id, job);
}

static void read_workflow(Reader *reader, const Document *workflow, const char *file, GPtrArray *plans)
{
    const json_t *on = DIG(workflow->root, "on");
    Trigger trigger = trigger_of(on);
    const char *reason = trigger == TRIGGER_NONE ? "a pull request does not run it" : choice_reason_in_name(file);
    if (!reason && trigger == TRIGGER_MERGED && role_of_name(file) == ROLE_PUBLISH)
        reason = REASON_PUBLISH;
    if (reason && !event_filters(on, "workflow_call"))
        note_add(reader->recipe->not_run, (Place){workflow->file, 0}, file, reason, false);
    if (reason)
        return;
    json_auto_t *contexts = job_contexts(trigger == TRIGGER_PULL ? "pull_request" : "push");
    read_jobs(&(Run){reader, plans, workflow, contexts,
                     trigger == TRIGGER_MERGED ? "it runs only once a change is merged" : NULL});
}

static Plan *plan_agent_setup(Reader *reader, const Document *workflow)
{
    json_t *job = DIG(workflow->root, "jobs", "copilot-setup-steps");
    json_auto_t *contexts = job_contexts("workflow_dispatch");
    Plan *plan = plan_new(reader, "copilot-setup-steps", document_place(workflow, job));
    job_plan(plan, &(Job){workflow, job, contexts});
    return plan;
}

Plan *workflows_read(Reader *reader, GPtrArray *plans)
{
    const char *folder = reader_has(reader, ".gitea", "workflows") ? ".gitea/workflows" : ".github/workflows";
    Plan *setup = NULL;
    int count = 0;
    for (const char *const *name = reader_list(reader, folder); *name; name++) {
        if (!MATCHES(*name, "\\.ya?ml\\z"))
            continue;
        if (++count > MAX_WORKFLOWS) {
            note_add(reader->recipe->notes, (Place){folder, 0}, "", "it holds more than 100 workflows", false);
            break;
        }
        g_autofree char *path = path_in_repository(folder, *name);
        const Document *workflow = document_read(reader, path);
        if (workflow && !setup && g_str_has_prefix(*name, "copilot-setup-steps."))
            setup = plan_agent_setup(reader, workflow);
        else if (workflow)
            read_workflow(reader, workflow, *name, plans);
    }
    return setup;
}
