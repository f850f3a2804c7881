#include "declared/workflows.h"

#include "base/versions.h"
#include "declared/expression.h"
#include "declared/job.h"
#include "declared/matrix.h"

enum { MAX_WORKFLOWS = 100, MAX_PLANS = 200, MAX_CALL_DEPTH = 3, MAX_TRIED = 24, MAX_PARTS = 16 };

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

/* What a job's or a workflow's name shows it to be, unless that is a check of the code as it stands. */
static const char *reason_in_name(const char *name)
{
    bool checks = MENTIONS(name, "test|lint|" WORD("ci|checks?"));
    if (MENTIONS(name,
                 "bench|codspeed|fuzz|codeql|scorecard|mutation|mutants|lighthouse|" WORD("perf|performance|size")))
        return "it measures or scans, and is no test";
    if (MENTIONS(
            name,
            WORD("msrv|nightly|miri|min(imal|imum)?[ _-](versions?|deps|dependencies)|minimal|lowest|oldest|canary|"
                 "beta|pypy|jruby|wasm\\w*|cross|android|ios|\\w+bsd|arm\\w*|aarch64|i686|32.?bit|no.std|[amt]san|"
                 "sanitizers?|valgrind|downstream|upstream|external|ecosystem|alpine|musl|loom|panic|native.image|"
                 "reproduc\\w+|semver")))
        return "it repeats checks on other versions or platforms";
    if (!checks &&
        MENTIONS(name, WORD("docs?|documentation|website|pages|storybook|changelog|autofix|dependabot|label\\w*")))
        return "it is no check of the code";
    return NULL;
}

static bool runs_on_linux(const json_t *job, const json_t *contexts)
{
    json_auto_t *labels = expression_fill_value(DIG(job, "runs-on"), contexts);
    g_autofree char *text = labels ? json_format(labels) : NULL;
    return !text || !MENTIONS(text, "windows|macos|-arm");
}

static const Wish *version_wish(const Plan *plan, const char *tool)
{
    for (guint i = 0; i < plan->wishes->len; i++) {
        const Wish *wish = plan->wishes->pdata[i];
        if (g_str_equal(wish->tool.tool, tool) && !g_str_equal(wish->tool.range, "*"))
            return wish;
    }
    return NULL;
}

/* Lower is better. A version must fit the repository's pins. Debian's own needs no download; else the newest wins. */
static int version_cost(const Reader *reader, const RecipeTool *wish)
{
    static const char *const usual[][2] = {
        {"node", "20"}, {"python", "3.11"}, {"php", "8.2"}, {"ruby", "3.3"}, {"java", "17"}};
    int cost = 0;
    for (guint i = 0; i < reader->wishes->len; i++) {
        const Wish *pin = reader->wishes->pdata[i];
        if (g_str_equal(pin->tool.tool, wish->tool) && !version_ranges_overlap(pin->tool.range, wish->range))
            cost = 1000;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
        if (g_str_equal(usual[i][0], wish->tool) && !version_ranges_overlap(usual[i][1], wish->range))
            cost++;
    return cost;
}

static int cost_of(const Plan *plan, json_t *entry)
{
    int cost = 100 * matrix_oddness(entry) + 5000 * plan->has_odd_tool + 150 * (plan->doubt != NULL) +
               10 * (int)plan->notes->len;
    bool has[ROLE_TEST + 1] = {0};
    for (guint i = 0; i < plan->commands->len; i++)
        has[((const Planned *)plan->commands->pdata[i])->role] = true;
    cost += 3000 * !has[ROLE_TEST] + 30 * !has[ROLE_LINT] + 30 * !has[ROLE_TYPES];
    for (guint i = 0; i < plan->wishes->len; i++)
        cost += g_str_equal(((const Wish *)plan->wishes->pdata[i])->tool.range, "*")
                    ? 0
                    : version_cost(plan->reader, plan->wishes->pdata[i]);
    return cost;
}

static bool is_newer(const Plan *plan, const Plan *other)
{
    for (guint i = 0; i < plan->wishes->len; i++) {
        const char *tool = ((const Wish *)plan->wishes->pdata[i])->tool.tool;
        const Wish *ours = version_wish(plan, tool), *theirs = version_wish(other, tool);
        /* An open range is the newest of all. */
        bool open = !ours || !g_ascii_isdigit(*ours->tool.range),
             other_open = !theirs || !g_ascii_isdigit(*theirs->tool.range);
        int order = open || other_open ? open - other_open : version_compare(ours->tool.range, theirs->tool.range);
        if (order)
            return order > 0;
    }
    return false;
}

static bool does_the_same(const Plan *plan, const Plan *other)
{
    bool same = plan->commands->len == other->commands->len && !other->has_odd_tool;
    for (guint i = 0; same && i < plan->commands->len; i++) {
        const RecipeCommand *ours = ((const Planned *)plan->commands->pdata[i])->command;
        const RecipeCommand *theirs = ((const Planned *)other->commands->pdata[i])->command;
        same = g_str_equal(ours->script, theirs->script) && json_equal(ours->env, theirs->env);
    }
    return same;
}

/* Where entries differ only in a toolchain's version, any of those versions will do. */
static void widen_wishes(Plan *best, const Plan *other)
{
    for (guint i = 0; i < best->wishes->len; i++) {
        RecipeTool *wish = best->wishes->pdata[i];
        const Wish *also = version_wish(other, wish->tool);
        if (!also || (void *)version_wish(best, wish->tool) != wish ||
            version_ranges_overlap(wish->range, also->tool.range) ||
            !MATCHES(wish->tool, "^(node|python|php|ruby|java|go)$"))
            continue;
        g_autofree char *old = wish->range;
        wish->range = g_strconcat(old, " || ", also->tool.range, NULL);
    }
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

/* Plans the entries, and keeps the one that suits this machine best. */
static Plan *plan_best(const Run *run, const char *name, json_t *job, const GPtrArray *entries)
{
    g_autoptr(GPtrArray) tried = g_ptr_array_new_with_free_func((GDestroyNotify)plan_free);
    guint best = 0;
    int lowest = G_MAXINT;
    for (guint i = 0; i < MIN(entries->len, MAX_TRIED); i++) {
        json_auto_t *contexts = entry_contexts(run, entries->pdata[i]);
        Plan *plan = plan_new(run->reader, name, document_place(run->workflow, job));
        g_ptr_array_add(tried, plan);
        job_plan(plan, &(Job){run->workflow, job, contexts});
        int cost = cost_of(plan, entries->pdata[i]);
        if (cost < lowest || (cost == lowest && is_newer(plan, tried->pdata[best]))) {
            best = i;
            lowest = cost;
        }
    }
    Plan *plan = g_ptr_array_steal_index(tried, best);
    for (guint i = 0; i < tried->len; i++)
        if (does_the_same(plan, tried->pdata[i]))
            widen_wishes(plan, tried->pdata[i]);
    return plan;
}

static int plainest_first(const void *one, const void *other)
{
    return matrix_oddness(*(json_t *const *)one) - matrix_oddness(*(json_t *const *)other);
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
        g_autofree char *part = matrix_part(entry);
        if (!reader_spend(run->reader, 1000 + 4 * json_weight(entry)) || !runs_on_linux(job, contexts))
            continue;
        if (!DIG(groups, part) && json_object_size(groups) < MAX_PARTS)
            json_object_set_new(groups, part, json_array());
        json_array_append(DIG(groups, part), entry);
    }
    return groups;
}

static bool is_side_line(const char *name)
{
    return MENTIONS(name, WORD("e2e|end.to.end|browsers?|playwright|cypress|coverage|codecov|smoke"));
}

static const char *add_part(const Run *run, const char *name, json_t *job, const json_t *group)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(group); i++)
        g_ptr_array_add(entries, json_array_get(group, i));
    g_ptr_array_sort(entries, plainest_first);
    if (DIG(job, "uses"))
        return call_workflow(
            run, job,
            entries->pdata[entries->len > 1 && plainest_first(entries->pdata, entries->pdata + entries->len - 1) == 0
                               ? entries->len - 1
                               : 0]);
    if (run->plans->len >= MAX_PLANS)
        return "there are too many jobs";
    g_autoptr(Plan) plan = plan_best(run, name, job, entries);
    if (plan->has_odd_tool)
        return "it needs a version of a toolchain that is not a usual release";
    if (run->doubt && plan->publishes)
        return REASON_PUBLISH;
    const char *doubt = json_is_true(DIG(job, "continue-on-error")) ? "CI lets it fail"
                        : is_side_line(name) || is_side_line(run->workflow->file)
                            ? "it repeats tests, or needs a browser"
                            : run->doubt;
    for (guint i = 0; doubt && i < plan->commands->len; i++) {
        Planned *planned = plan->commands->pdata[i];
        planned->doubt = planned->doubt ?: g_strdup(doubt);
    }
    g_ptr_array_add(run->plans, g_steal_pointer(&plan));
    return NULL;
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
    return reason_in_name(names);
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
        g_autofree char *name =
            *part && json_object_size(groups) > 1 ? g_strdup_printf("%s (%s)", id, part) : g_strdup(id);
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
    const char *reason = trigger == TRIGGER_NONE ? "a pull request does not run it" : reason_in_name(file);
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
