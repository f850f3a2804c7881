/* GitLab's pipelines, with their jobs, their child pipelines and the statuses that other systems post into them. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/regex.h"
#include "base/text.h"
#include "git/forge/gitlab.h"
#include "git/forge/read.h"

#define PIPELINE GITLAB_PROJECT "/pipelines/{number}"

static const ForgeCall CALL_PIPELINES = {"GET", GITLAB_PROJECT "/pipelines", .doing = "listing pipelines"};
static const ForgeCall CALL_PULL_PIPELINES = {"GET", GITLAB_MERGE_REQUEST "/pipelines", .doing = "listing pipelines"};
static const ForgeCall CALL_PIPELINE = {"GET", PIPELINE, .doing = "reading a pipeline"};
static const ForgeCall CALL_JOBS = {"GET", PIPELINE "/jobs", .doing = "listing a pipeline's jobs"};
static const ForgeCall CALL_BRIDGES = {"GET", PIPELINE "/bridges", .doing = "listing a pipeline's triggers"};
static const ForgeCall CALL_TRACE = {"GET", GITLAB_PROJECT "/jobs/{number}/trace", .doing = "reading a CI log"};
static const ForgeCall CALL_COMMIT = {"GET", GITLAB_PROJECT "/repository/commits/{item}", .doing = "reading a commit"};
static const ForgeCall CALL_STATUSES = {"GET", GITLAB_PROJECT "/repository/commits/{item}/statuses",
                                        .doing = "reading commit statuses"};
static const ForgeCall CALL_SET_STATUS = {"POST", GITLAB_PROJECT "/statuses/{item}",
                                          .doing = "posting a commit status"};

enum { MAX_PIPELINES = 100, MAX_DEPTH = 2, MAX_FIELD = 255 };

typedef struct {
    Forge *forge;
    ForgeRepo repo;
    Wait wait;
} Reader;

/* The pipeline whose entries are being gathered, as {"name", "url", "summary", "state", "job"}. */
typedef struct {
    int64_t id;
    const char *prefix; /* of its jobs' names: those of the triggers above it */
    int depth;
    bool has_ended, may_fail;
} Level;

static ForgeCheckState state_of(const char *status)
{
    static const char *const idle[] = {"canceled", "canceling", "skipped", "manual", "scheduled", NULL};
    if (g_strv_contains(idle, status))
        return FORGE_CHECK_INCONCLUSIVE;
    return g_str_equal(status, "success")  ? FORGE_CHECK_PASSED
           : g_str_equal(status, "failed") ? FORGE_CHECK_FAILED
                                           : FORGE_CHECK_PENDING;
}

static ForgeCheckState status_of(const json_t *json)
{
    return state_of(json_get_text(json, "status", ""));
}

static json_t *read_list(const Reader *reader, const ForgeCall *call, int64_t number, const char *item, GError **error)
{
    ForgeRequest request = {call, .repo = reader->repo, .item = item, .number = number};
    return forge_read_list(reader->forge, request, NULL, SCOPE_READ_ACTIONS, reader->wait, error);
}

/* What only adds to the jobs must not keep their failures from the thread, on a server that does not have it. */
static json_t *read_extras(const Reader *reader, const ForgeCall *call, int64_t number, const char *item,
                           GError **error)
{
    g_autoptr(GError) cause = NULL;
    json_t *list = read_list(reader, call, number, item, &cause);
    return list ?: error_is(cause, ERROR_NOT_FOUND) ? json_array() : or_null(fail_take(error, &cause));
}

/* The receipt stands in the pipeline like a job, and is no news. */
static void add_entry(json_t *entries, const json_t *json, Level level, bool is_job)
{
    if (g_str_equal(json_get_text(json, "name", ""), FORGE_STATUS_CONTEXT))
        return;
    ForgeCheckState state = status_of(json);
    bool is_excused = state == FORGE_CHECK_FAILED && (level.may_fail || json_get_bool(json, "allow_failure", false));
    /* It stands behind a job that waits for a person. */
    bool is_held = level.has_ended && g_str_equal(json_get_text(json, "status", ""), "created");
    const char *summary = json_get_text(json, "failure_reason", json_get_text(json, "description", ""));
    json_array_append_new(entries,
                          json_pack("{s:o, s:s, s:s, s:i, s:I}", "name",
                                    json_sprintf("%s%s", level.prefix, json_get_text(json, "name", "pipeline")), "url",
                                    json_get_text(json, "web_url", json_get_text(json, "target_url", "")), "summary",
                                    is_excused ? "It failed, and is allowed to." : summary, "state",
                                    is_excused || is_held ? FORGE_CHECK_INCONCLUSIVE : state, "job",
                                    (json_int_t)(is_job ? json_get_int(json, "id", 0) : 0)));
}

static bool has_state(const json_t *entries, size_t from, ForgeCheckState state)
{
    for (size_t i = from; i < json_array_size(entries); i++)
        if (json_get_int(json_array_get(entries, i), "state", -1) == state)
            return true;
    return false;
}

/* Another project's jobs and logs are not granted. */
static bool is_foreign(const Reader *reader, const json_t *pipeline)
{
    return json_get_int(pipeline, "project_id", reader->repo.id) != reader->repo.id;
}

static bool add_jobs(const Reader *reader, Level level, json_t *entries, GError **error)
{
    json_auto_t *jobs = read_list(reader, &CALL_JOBS, level.id, NULL, error);
    for (size_t i = 0; i < json_array_size(jobs); i++)
        add_entry(entries, json_array_get(jobs, i), level, true);
    return jobs != NULL;
}

/* A trigger is listed itself, unless a failed job below it says more. Its name goes into `names`, if given. */
static bool add_children(const Reader *reader, Level level, json_t *entries, json_t *names, GError **error)
{
    json_auto_t *bridges = read_extras(reader, &CALL_BRIDGES, level.id, NULL, error);
    for (size_t i = 0; i < json_array_size(bridges); i++) {
        const json_t *bridge = json_array_get(bridges, i), *child = json_object_get(bridge, "downstream_pipeline");
        g_autofree char *prefix = g_strconcat(level.prefix, json_get_text(bridge, "name", ""), " / ", NULL);
        Level below = {json_get_int(child, "id", 0), prefix, level.depth + 1, status_of(child) != FORGE_CHECK_PENDING,
                       level.may_fail || json_get_bool(bridge, "allow_failure", false)};
        size_t start = json_array_size(entries);
        if (below.id && below.depth <= MAX_DEPTH && !is_foreign(reader, child) &&
            !(add_jobs(reader, below, entries, error) && add_children(reader, below, entries, NULL, error)))
            return false;
        if (!has_state(entries, start, FORGE_CHECK_FAILED))
            add_entry(entries, bridge, level, false);
        json_array_append(names, json_object_get(bridge, "name"));
    }
    return bridges != NULL;
}

/* The list holds the jobs again, which `names` has. */
static bool add_statuses(const Reader *reader, Level level, const char *commit, json_t *entries, json_t *names,
                         GError **error)
{
    for (size_t i = 0; i < json_array_size(entries); i++)
        json_array_append(names, json_object_get(json_array_get(entries, i), "name"));
    json_auto_t *statuses = read_extras(reader, &CALL_STATUSES, 0, commit, error);
    for (size_t i = 0; i < json_array_size(statuses); i++) {
        const json_t *status = json_array_get(statuses, i);
        if (json_get_int(status, "pipeline_id", level.id) == level.id &&
            !json_array_has_text(names, json_get_text(status, "name", "")))
            add_entry(entries, status, level, false);
    }
    return statuses != NULL;
}

static json_t *read_pipeline(const Reader *reader, int64_t id, GError **error)
{
    ForgeRequest request = {&CALL_PIPELINE, .repo = reader->repo, .number = id};
    return forge_read(reader->forge, request, SCOPE_READ_ACTIONS, reader->wait, error);
}

/* A pipeline whose file is wrong fails with no job. One that only Thimble's own status has failed is no news. */
static bool add_own_fault(const Reader *reader, Level level, json_t *entries, GError **error)
{
    json_auto_t *pipeline = read_pipeline(reader, level.id, error);
    const char *fault = json_get_text(pipeline, "yaml_errors", "");
    json_auto_t *entry = json_pack("{s:s, s:s, s:O?}", "status", "failed", "description", fault, "web_url",
                                   json_object_get(pipeline, "web_url"));
    if (*fault)
        add_entry(entries, entry, level, false);
    return pipeline != NULL;
}

/* With `in_brief` it makes one call, since a pipeline that has not ended is read at every poll. */
static json_t *read_entries(const Reader *reader, const json_t *pipeline, bool in_brief, GError **error)
{
    Level level = {json_get_int(pipeline, "id", 0), "", .has_ended = status_of(pipeline) != FORGE_CHECK_PENDING};
    json_auto_t *entries = json_array(), *names = json_array();
    if (is_foreign(reader, pipeline)) {
        add_entry(entries, pipeline, level, false);
        return json_steal(&entries);
    }
    bool has_jobs = !g_str_equal(json_get_text(pipeline, "source", ""), "external");
    if ((has_jobs && !add_jobs(reader, level, entries, error)) ||
        (has_jobs && !in_brief && !add_children(reader, level, entries, names, error)) ||
        (!(has_jobs && in_brief) &&
         !add_statuses(reader, level, json_get_text(pipeline, "sha", ""), entries, names, error)))
        return NULL;
    bool is_unexplained = has_jobs && status_of(pipeline) == FORGE_CHECK_FAILED && json_array_size(entries) == 0;
    return !is_unexplained || add_own_fault(reader, level, entries, error) ? json_steal(&entries) : NULL;
}

/* What has ended is read once, for as long as the list describes the pipeline the same. */
static json_t *recall_entries(const Reader *reader, json_t *pipeline, GError **error)
{
    g_autofree char *key = g_strdup_printf("pipeline %" PRId64, json_get_int(pipeline, "id", 0));
    json_auto_t *known = forge_recall(reader->forge, key);
    if (json_equal(json_object_get(known, "pipeline"), pipeline))
        return json_incref(json_object_get(known, "entries"));
    bool has_ended = status_of(pipeline) != FORGE_CHECK_PENDING;
    json_t *entries = read_entries(reader, pipeline, !has_ended, error);
    if (entries && has_ended && !has_state(entries, 0, FORGE_CHECK_PENDING)) {
        json_auto_t *kept = json_pack("{s:O, s:O}", "pipeline", pipeline, "entries", entries);
        forge_remember(reader->forge, key, kept);
    }
    return entries;
}

static bool add_checks_take(GPtrArray *checks, const json_t *pipeline, json_t *entries)
{
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        ForgeCheck check = {
            .key = g_strjoin(" ", json_get_text(pipeline, "ref", ""), json_get_text(entry, "name", ""), NULL),
            .name = rest_text(entry, "name"),
            .url = rest_text(entry, "url"),
            .summary = rest_text(entry, "summary"),
            .state = (ForgeCheckState)json_get_int(entry, "state", 0),
            .job = json_get_int(entry, "job", 0)};
        g_ptr_array_add(checks, g_memdup2(&check, sizeof check));
    }
    bool was_read = entries != NULL;
    json_decref(entries);
    return was_read;
}

/* A pipeline of the merged result runs on a merge commit of its own. */
static bool is_of_merge(const json_t *pipeline)
{
    return g_regex_match(REGEX("\\Arefs/merge-requests/\\d+/(?:merge|train)\\z", G_REGEX_RAW),
                         json_get_text(pipeline, "ref", ""), 0, NULL);
}

static bool merges(const Reader *reader, const json_t *pipeline, const char *commit, bool *does, GError **error)
{
    const char *merge = json_get_text(pipeline, "sha", "");
    g_autofree char *key = g_strconcat("parents ", merge, NULL);
    json_auto_t *parents = forge_recall(reader->forge, key);
    if (!parents) {
        g_autoptr(GError) cause = NULL;
        ForgeRequest request = {&CALL_COMMIT, .repo = reader->repo, .item = merge};
        json_auto_t *found = forge_read(reader->forge, request, SCOPE_READ, reader->wait, &cause);
        if (!found && !error_is(cause, ERROR_NOT_FOUND))
            return fail_take(error, &cause);
        parents = json_incref(json_object_get(found, "parent_ids")) ?: json_array();
        forge_remember(reader->forge, key, parents);
    }
    *does = json_array_has_text(parents, commit);
    return true;
}

/* The newest of each ref that may be of the commit. One that only holds other systems' statuses counts apart. */
static json_t *latest_pipelines(const json_t *list, const char *commit)
{
    json_t *latest = json_object();
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *pipeline = json_array_get(list, i);
        g_autofree char *key = g_strdup_printf("%d %s", g_str_equal(json_get_text(pipeline, "source", ""), "external"),
                                               json_get_text(pipeline, "ref", ""));
        if ((is_of_merge(pipeline) || g_str_equal(json_get_text(pipeline, "sha", ""), commit)) &&
            json_get_int(pipeline, "id", 0) > json_get_int(json_object_get(latest, key), "id", 0))
            json_object_set(latest, key, pipeline);
    }
    return latest;
}

static GPtrArray *read_checks(const Reader *reader, ForgeRequest request, const char *commit, GError **error)
{
    request.max_entries = MAX_PIPELINES;
    json_auto_t *list = forge_read_optional_list(reader->forge, request, NULL, SCOPE_READ_ACTIONS, reader->wait, error);
    json_auto_t *latest = latest_pipelines(list, commit);
    g_autoptr(GPtrArray) checks = list ? driver_new_checks() : NULL;
    const char *key = NULL;
    json_t *pipeline = NULL;
    json_object_foreach (latest, key, pipeline) {
        bool counts = g_str_equal(json_get_text(pipeline, "sha", ""), commit);
        if ((!counts && !merges(reader, pipeline, commit, &counts, error)) ||
            (counts && !add_checks_take(checks, pipeline, recall_entries(reader, pipeline, error))))
            return NULL;
    }
    return g_steal_pointer(&checks);
}

static GPtrArray *read_readable(const Reader *reader, ForgeRequest request, const char *commit, GError **unreadable,
                                GError **error)
{
    g_autoptr(GError) cause = NULL;
    GPtrArray *checks = read_checks(reader, request, commit, &cause);
    return checks ?: rest_tolerate_refusal(&cause, unreadable, error) ? driver_new_checks() : NULL;
}

/* A link may have only the start of a commit's id, and the list takes only the whole. */
GPtrArray *gitlab_checks(Forge *forge, ForgeRepo repo, const char *commit, GError **unreadable, Wait wait,
                         GError **error)
{
    json_auto_t *found =
        forge_read(forge, (ForgeRequest){&CALL_COMMIT, .repo = repo, .item = commit}, SCOPE_READ, wait, error);
    const char *whole = json_get_text(found, "id", commit);
    g_autofree char *escaped = g_uri_escape_string(whole, NULL, FALSE);
    g_autofree char *query = g_strconcat("sha=", escaped, NULL);
    ForgeRequest request = {&CALL_PIPELINES, .repo = repo, .query = query};
    return found ? read_readable(&(Reader){forge, repo, wait}, request, whole, unreadable, error) : NULL;
}

GPtrArray *gitlab_pull_checks(ForgeItem item, const char *commit, GError **unreadable, Wait wait, GError **error)
{
    return read_readable(&(Reader){item.forge, item.repo, wait}, rest_request(item, &CALL_PULL_PIPELINES), commit,
                         unreadable, error);
}

GPtrArray *gitlab_run_checks(Forge *forge, ForgeRepo repo, int64_t run, Wait wait, GError **error)
{
    const Reader reader = {forge, repo, wait};
    json_auto_t *pipeline = read_pipeline(&reader, run, error);
    g_autoptr(GPtrArray) checks = driver_new_checks();
    return pipeline && add_checks_take(checks, pipeline, read_entries(&reader, pipeline, false, error))
               ? g_steal_pointer(&checks)
               : NULL;
}

/* Without the runner's marks for sections that fold, and the time and stream before each line. */
char *gitlab_check_log(Forge *forge, ForgeRepo repo, const ForgeCheck *check, Wait wait, GError **error)
{
    if (!check->job)
        return g_strdup("");
    const GRegex *marks = REGEX("section_(?:start|end):\\d+:[\\w.-]+(?:\\[[^]\\n]*\\])?\\r?|"
                                "\\n\\d{4}-\\d\\d-\\d\\dT[\\d:.]+Z [0-9a-f]{2}[OE]\\+|"
                                "(?<![^\\n])\\d{4}-\\d\\d-\\d\\dT[\\d:.]+Z [0-9a-f]{2}[OE] ",
                                G_REGEX_RAW);
    g_autofree char *log =
        rest_download_log(forge, (ForgeRequest){&CALL_TRACE, .repo = repo, .number = check->job}, wait, error);
    return log ? g_regex_replace_literal(marks, log, -1, 0, "", 0, NULL) ?: g_steal_pointer(&log) : NULL;
}

/* Sets `*pipeline`, which may name one, to the one that the status has joined. */
static bool post_status(const Reader *reader, const ForgeStatus *status, int64_t *pipeline, GError **error)
{
    static const char *const states[] = {[FORGE_CHECK_PENDING] = "pending",
                                         [FORGE_CHECK_PASSED] = "success",
                                         [FORGE_CHECK_FAILED] = "failed",
                                         [FORGE_CHECK_INCONCLUSIVE] = "canceled"};
    /* One that stayed pending would keep its pipeline from ever ending. */
    ForgeCheckState state = status->is_abandoned ? FORGE_CHECK_INCONCLUSIVE : status->state;
    g_autofree char *description = text_one_line(status->description, MAX_FIELD - strlen("…"));
    json_auto_t *body =
        json_pack("{s:s, s:s, s:s, s:s*, s:o*}", "state", states[state], "name", FORGE_STATUS_CONTEXT, "description",
                  description, "target_url", status->url && strlen(status->url) <= MAX_FIELD ? status->url : NULL,
                  "pipeline_id", *pipeline ? json_integer(*pipeline) : NULL);
    /* By name, since an id would follow the project out of its grant. */
    ForgeRequest request = {&CALL_SET_STATUS, .repo = {.name = reader->repo.name}, .item = status->commit,
                            .body = body};
    g_autoptr(ForgeReply) reply = forge_send_scoped(reader->forge, &request, SCOPE_WRITE_STATUSES, reader->wait, error);
    if (!reply)
        return false;
    *pipeline = forge_reply_ok(reply) ? json_get_int(reply->json, "pipeline_id", 0) : 0;
    if (reply->status == 409)
        return fail(error, ERROR_UNAVAILABLE, "GitLab answered 409: %s", reply->message);
    bool was_pending =
        state == FORGE_CHECK_PENDING && reply->status == 400 && strstr(reply->message, "Cannot transition");
    return forge_reply_ok(reply) || was_pending || forge_fail(reader->forge, &request, reply, error);
}

/* A status joins the commit's newest pipeline, or makes an empty one. If a newer one has come since the pending status,
 * that is ended where it is too. The newest is posted to last, since a merge request shows the one last posted to. */
bool gitlab_set_status(Forge *forge, ForgeRepo repo, const ForgeStatus *status, Wait wait, GError **error)
{
    const Reader reader = {forge, repo, wait};
    g_autofree char *key = g_strdup_printf("pending %" PRId64 " %s", repo.id, status->commit);
    json_auto_t *known = forge_recall(forge, key);
    int64_t earlier = json_integer_value(known), newest = 0;
    if (!post_status(&reader, status, &newest, error))
        return false;
    bool is_pending = status->state == FORGE_CHECK_PENDING && !status->is_abandoned;
    if (!is_pending && earlier && newest && earlier != newest && post_status(&reader, status, &earlier, NULL) &&
        !post_status(&reader, status, &newest, error))
        return false;
    json_auto_t *waiting = json_integer(is_pending ? earlier ?: newest : 0);
    forge_remember(forge, key, waiting);
    return true;
}
