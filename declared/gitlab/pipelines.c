#include "declared/gitlab/pipelines.h"

#include "declared/choice.h"
#include "declared/gitlab/conditions.h"
#include "declared/gitlab/inherit.h"
#include "declared/gitlab/job.h"
#include "declared/matrix.h"

enum { MAX_CHILD_DEPTH = 2, MAX_NEEDED = 8, MAX_NEEDED_DEPTH = 3, MAX_JOBS = 500 };

#define REASON_NOT_RUN "a merge request does not run it"
#define REASON_PARTLY_ELSEWHERE "part of it is defined outside the repository"

/* What the pipelines of one merge request share. */
typedef struct {
    Reader *reader;
    GPtrArray *plans;
    json_t *taken;      /* has the name of each job that one of them runs */
    GPtrArray *skipped; /* of RecipeNote: the jobs that one of them does not run */
} Reading;

typedef struct {
    Reading *reading;
    GitlabConfig config;
    const json_t *given; /* the variables that it starts with */
    json_t *globals;     /* as they are declared */
    json_t *jobs;        /* {NAME: job} of those that run, with `variables` complete and `doubt` if there is one */
    const char *prefix;  /* of its jobs' names */
    int depth;
} Pipeline;

static bool is_job(const char *name, const json_t *value)
{
    return json_is_object(value) &&
           !MATCHES(name, "^(\\.|(default|include|stages|variables|workflow|image|services|cache|spec|types)$)");
}

static json_t *job_variables(const Pipeline *pipeline, const char *name, json_t *job)
{
    json_auto_t *declared = json_object();
    const char *key;
    json_t *value;
    json_object_foreach (pipeline->globals, key, value)
        if (gitlab_inherits(job, "variables", key))
            json_object_set(declared, key, value);
    json_object_update(declared, DIG(job, "variables"));
    json_t *variables = json_copy((json_t *)pipeline->given);
    json_object_set_new(variables, "CI_JOB_NAME", json_text(name));
    gitlab_variables_add(pipeline->reading->reader, variables, declared);
    return variables;
}

/* The job as its rules leave it, or NULL if the pipeline does not start it. */
static json_t *admit(const Pipeline *pipeline, const char *name, json_t *job, bool has_workflow_rules)
{
    Reader *reader = pipeline->reading->reader;
    json_auto_t *variables = job_variables(pipeline, name, job);
    const json_t *rules = DIG(job, "rules");
    json_t *rule = gitlab_find_rule(reader, rules, variables);
    /* With no word on it, a job runs for branches and tags alone. */
    bool is_default = !json_is_array(rules) && !json_is_array(DIG(job, "only")) && !DIG(job, "only", "refs");
    if (json_is_array(rules) ? !rule : !gitlab_only_admits(reader, job, variables))
        return NULL;
    if (is_default && !has_workflow_rules && !pipeline->depth && !json_get_text(variables, "CI_COMMIT_BRANCH", NULL))
        return NULL;
    json_auto_t *ruled = rule ? gitlab_merge(job, rule) : json_incref(job);
    if (!json_is_object(ruled) || MATCHES(json_get_text(ruled, "when", ""), "^(never|manual|on_failure)$"))
        return NULL;
    return json_steal(&ruled);
}

static const char *stage_of(const json_t *job)
{
    return json_get_text(job, "stage", "test");
}

static const char *reason_to_skip(const char *name, json_t *job)
{
    g_autofree char *tags = DIG(job, "tags") ? json_format(DIG(job, "tags")) : NULL;
    if (DIG(job, "environment") || DIG(job, "release") || DIG(job, "pages") || g_str_equal(name, "pages") ||
        role_of_name(name) == ROLE_PUBLISH || role_of_name(stage_of(job)) == ROLE_PUBLISH)
        return REASON_PUBLISH;
    if (MENTIONS(tags ?: "", "windows|mac.?os|darwin|" WORD("win(32|64)?|osx|arm\\w*|aarch64|\\w+bsd")))
        return "it runs on another system";
    if (!DIG(job, "script") && !DIG(job, "trigger"))
        return REASON_PARTLY_ELSEWHERE;
    return choice_reason_in_name(name);
}

static bool is_in_earlier_stage(const Pipeline *pipeline, const json_t *job, const json_t *later)
{
    json_auto_t *usual = json_pack("[s, s]", "build", "test");
    json_auto_t *stages = document_list(DIG(pipeline->config.root, "stages") ?: usual);
    bool has_passed = g_str_equal(stage_of(job), ".pre");
    for (size_t i = 0; i < json_array_size(stages); i++) {
        const char *stage = scalar_text(json_array_get(stages, i)) ?: "";
        if (g_str_equal(stage, stage_of(later)))
            return has_passed;
        has_passed |= g_str_equal(stage, stage_of(job));
    }
    return false;
}

/* Whether the job says that it takes that one's artifacts. */
static bool names_source(const json_t *job, const char *name)
{
    const json_t *sources = DIG(job, "dependencies") ?: DIG(job, "needs");
    size_t index;
    json_t *source;
    json_array_foreach (sources, index, source)
        if (g_strcmp0(json_get_text(source, "job", json_string_value(source)), name) == 0)
            return !json_is_false(DIG(source, "artifacts"));
    return false;
}

/* Whether its scripts only install and build, and can do so here. */
static bool only_prepares(const Pipeline *pipeline, const char *name, json_t *job, json_t *variables,
                          const json_t *later)
{
    g_autoptr(Plan) trial = plan_new(pipeline->reading->reader, name, gitlab_key_place(&pipeline->config, name));
    if (!json_equal(DIG(job, "image"), DIG(later, "image")))
        gitlab_plan_runner(trial, &pipeline->config, job, variables);
    gitlab_plan_scripts(trial, &pipeline->config, job, variables);
    bool checks = false;
    for (guint i = 0; i < trial->commands->len; i++)
        checks |= ((const Planned *)trial->commands->pdata[i])->role >= ROLE_LINT;
    return !checks && !trial->publishes && !trial->blocked && !trial->doubt && !reason_to_skip(name, job);
}

/* A job gets files from those before it. Here their scripts run first, in the same checkout. */
static void plan_sources(Plan *plan, const Pipeline *pipeline, const json_t *job, json_t *planned, int depth)
{
    bool is_explicit = DIG(job, "dependencies") || DIG(job, "needs");
    const char *name;
    json_t *other;
    json_object_foreach (pipeline->jobs, name, other) {
        bool gives = is_explicit ? names_source(job, name) : is_in_earlier_stage(pipeline, other, job);
        if (!reader_spend(plan->reader, 500) || !gives || DIG(planned, name) ||
            json_object_size(planned) >= MAX_NEEDED ||
            !(DIG(other, "artifacts", "paths") || DIG(other, "artifacts", "untracked")))
            continue;
        json_object_set(planned, name, json_true());
        json_auto_t *variables = job_variables(pipeline, name, other);
        if (depth < MAX_NEEDED_DEPTH && only_prepares(pipeline, name, other, variables, job)) {
            plan_sources(plan, pipeline, other, planned, depth + 1);
            gitlab_plan_scripts(plan, &pipeline->config, other, variables);
        } else if (is_explicit) {
            plan_refuse(plan, ROLE_DOUBT, name, "it needs another job's files", false, plan->place);
        }
    }
}

typedef struct {
    const Pipeline *pipeline;
    const char *name;
    json_t *job;
} NamedJob;

static void plan_entry(Plan *plan, json_t *entry, const void *data)
{
    const NamedJob *named = data;
    json_auto_t *over = json_pack("{s:O}", "variables", entry);
    json_auto_t *job = gitlab_merge(named->job, over);
    json_auto_t *variables = job_variables(named->pipeline, named->name, job);
    json_auto_t *planned = json_pack("{s:b}", named->name, true);
    gitlab_plan_runner(plan, &named->pipeline->config, job, variables);
    plan_sources(plan, named->pipeline, job, planned, 0);
    gitlab_plan_scripts(plan, &named->pipeline->config, job, variables);
}

static json_t *group_entries(Reader *reader, const json_t *job)
{
    json_auto_t *matrices = document_list(DIG(job, "parallel", "matrix"));
    json_t *groups = json_object();
    for (size_t i = 0; i < MAX(json_array_size(matrices), 1); i++) {
        json_auto_t *entries = matrix_entries(json_array_get(matrices, i));
        for (size_t j = 0; j < json_array_size(entries) && reader->budget > 0; j++)
            choice_group(reader, groups, json_array_get(entries, j));
    }
    return groups;
}

static void read_pipeline(Reading *reading, json_t *include, Place place, const json_t *given, const char *prefix,
                          int depth);

static const char *read_child(const Pipeline *pipeline, const char *name, const char *title, json_t *job, Place place)
{
    json_t *include = DIG(job, "trigger", "include");
    if (!include || pipeline->depth >= MAX_CHILD_DEPTH)
        return "it starts another pipeline";
    json_auto_t *variables = job_variables(pipeline, name, job);
    json_object_set_new(variables, "CI_PIPELINE_SOURCE", json_string("parent_pipeline"));
    g_autofree char *prefix = g_strconcat(title, ": ", NULL);
    read_pipeline(pipeline->reading, include, place, variables, prefix, pipeline->depth + 1);
    return NULL;
}

static void read_job(const Pipeline *pipeline, const char *name, const char *title, json_t *job)
{
    Reading *reading = pipeline->reading;
    Place place = gitlab_key_place(&pipeline->config, name);
    const char *reason = reason_to_skip(name, job);
    Role role = role_of_name(name);
    bool is_check = role >= ROLE_LINT && role <= ROLE_TEST;
    if (!reason && DIG(job, "trigger"))
        reason = read_child(pipeline, name, title, job, place);
    if (reason || DIG(job, "trigger")) {
        if (reason)
            note_add(reading->reader->recipe->not_run, place, title, reason,
                     is_check && MATCHES(reason, "outside|another pipeline"));
        return;
    }
    const char *doubt = json_is_true(DIG(job, "allow_failure")) ? "CI lets it fail"
                        : choice_is_side_line(name)             ? REASON_SIDE_LINE
                                                                : json_get_text(job, "doubt", NULL);
    json_auto_t *groups = group_entries(reading->reader, job);
    const Choice choice = {
        reading->reader,         reading->plans, place, doubt, plan_entry, &(NamedJob){pipeline, name, job},
        .must_not_publish = true};
    const char *part;
    json_t *group;
    json_object_foreach (groups, part, group) {
        g_autofree char *whole = choice_name(title, part, groups);
        reason = choice_add(&choice, whole, group);
        if (reason)
            note_add(reading->reader->recipe->not_run, place, whole, reason, is_check);
    }
}

static void admit_jobs(Pipeline *pipeline, bool runs, bool has_workflow_rules)
{
    const char *name;
    json_t *value;
    int count = 0;
    json_object_foreach (pipeline->config.root, name, value) {
        if (!is_job(name, value) || ++count > MAX_JOBS || !reader_spend(pipeline->reading->reader, 10000))
            continue;
        bool is_whole = true;
        json_auto_t *declared = gitlab_resolve_job(&pipeline->config, name, &is_whole);
        json_t *job = runs && json_is_object(declared) ? admit(pipeline, name, declared, has_workflow_rules) : NULL;
        g_autofree char *title = g_strconcat(pipeline->prefix, name, NULL);
        if (!job) {
            note_add(pipeline->reading->skipped, gitlab_key_place(&pipeline->config, name), title, REASON_NOT_RUN,
                     false);
            continue;
        }
        json_object_set_new(job, "doubt", is_whole ? json_null() : json_string(REASON_PARTLY_ELSEWHERE));
        json_object_set_new(pipeline->jobs, name, job);
    }
}

static void read_pipeline(Reading *reading, json_t *include, Place place, const json_t *given, const char *prefix,
                          int depth)
{
    Reader *reader = reading->reader;
    json_auto_t *jobs = json_object(), *globals = json_object(), *variables = json_copy((json_t *)given);
    Pipeline pipeline = {reading, .given = given, .globals = globals, .jobs = jobs, .prefix = prefix, .depth = depth};
    gitlab_config_load(&pipeline.config, reader, include, place, given);
    json_auto_t *declared = gitlab_resolve(&pipeline.config, "variables", &(bool){true});
    json_auto_t *workflow = gitlab_resolve(&pipeline.config, "workflow", &(bool){true});
    gitlab_variables_add(reader, variables, declared);
    const json_t *rules = DIG(workflow, "rules"), *rule = gitlab_find_rule(reader, rules, variables);
    json_object_update(globals, declared);
    json_object_update(globals, DIG(rule, "variables"));
    bool runs = !rules || (rule && !g_str_equal(json_get_text(rule, "when", ""), "never"));
    admit_jobs(&pipeline, runs, rules != NULL);
    const char *name;
    json_t *job;
    json_object_foreach (jobs, name, job) {
        g_autofree char *title = g_strconcat(prefix, name, NULL);
        g_autofree char *subject = note_subject(title);
        if (DIG(reading->taken, subject))
            continue;
        json_object_set(reading->taken, subject, json_true());
        read_job(&pipeline, name, title, job);
    }
    for (guint i = 0; runs && i < pipeline.config.missing->len; i++) {
        const RecipeNote *note = pipeline.config.missing->pdata[i];
        note_add(reader->recipe->not_run, place_of(note->origin), note->subject, note->reason, note->is_check);
    }
    gitlab_config_clear(&pipeline.config);
}

void gitlab_pipelines_read(Reader *reader, const char *ci_path, GPtrArray *plans)
{
    Place place = {ci_path, 0};
    if (MATCHES(ci_path, "@|^https?://"))
        return note_add(reader->recipe->not_run, (Place){".", 0}, "the pipeline", "its file is outside the repository",
                        true);
    if (!reader_text(reader, ci_path))
        return;
    json_auto_t *taken = json_object(), *include = json_text(ci_path);
    g_autoptr(GPtrArray) skipped = g_ptr_array_new_with_free_func(recipe_note_free);
    Reading reading = {reader, plans, taken, skipped};
    for (PipelineKind kind = 0; kind < PIPELINE_KINDS; kind++) {
        json_auto_t *variables = gitlab_variables_new(kind);
        read_pipeline(&reading, include, place, variables, "", 0);
    }
    for (guint i = 0; i < skipped->len; i++) {
        const RecipeNote *note = skipped->pdata[i];
        if (!DIG(taken, note->subject))
            note_add(reader->recipe->not_run, place_of(note->origin), note->subject, note->reason, false);
    }
}
