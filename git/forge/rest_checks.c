/* Commit statuses, check runs and Actions. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "git/forge/read.h"
#include "git/forge/rest.h"

static const ForgeCall CALL_STATUSES = {"GET", "/repos/{repo}/commits/{item}/status",
                                        .doing = "reading commit statuses"};
static const ForgeCall CALL_SET_STATUS = {"POST", "/repos/{repo}/statuses/{item}", .doing = "posting a commit status"};
static const ForgeCall CALL_CHECK_RUNS = {"GET", "/repos/{repo}/commits/{item}/check-runs",
                                          .doing = "reading check runs"};
static const ForgeCall CALL_ANNOTATIONS = {"GET", "/repos/{repo}/check-runs/{number}/annotations",
                                           .doing = "reading a check's annotations"};
static const ForgeCall CALL_RUNS = {"GET", "/repos/{repo}/actions/runs", .doing = "listing CI runs"};
static const ForgeCall CALL_RUN_JOBS = {"GET", "/repos/{repo}/actions/runs/{number}/jobs",
                                        .doing = "listing a CI run's jobs"};
static const ForgeCall CALL_JOB_LOG = {"GET", "/repos/{repo}/actions/jobs/{number}/logs", .doing = "reading a CI log"};

enum { MAX_RUNS = 20, MAX_DESCRIPTION = 140 };

static ForgeCheckState state_of(const char *word)
{
    static const char *const failures[] = {"failure", "error", "timed_out", "startup_failure", NULL};
    static const char *const unfinished[] = {"pending", "queued",  "in_progress", "requested",
                                             "waiting", "running", "blocked",     NULL};
    if (text_is_empty(word) || g_strv_contains(unfinished, word))
        return FORGE_CHECK_PENDING;
    if (g_strv_contains(failures, word))
        return FORGE_CHECK_FAILED;
    return g_str_equal(word, "success") ? FORGE_CHECK_PASSED : FORGE_CHECK_INCONCLUSIVE;
}

static ForgeCheck *parse_status(const json_t *status)
{
    const char *name = json_get_text(status, "context", "default");
    ForgeCheck check = {.key = g_strconcat("status ", name, NULL),
                        .name = g_strdup(name),
                        .url = rest_text(status, "target_url"),
                        .summary = rest_text(status, "description"),
                        .state = state_of(json_get_text(status, "state", json_get_text(status, "status", NULL)))};
    return g_memdup2(&check, sizeof check);
}

/* Each run of a workflow has a suite of its own, and keeps it when a job is run again. */
static char *key_of_run(const json_t *run)
{
    int64_t suite = json_get_int(json_object_get(run, "check_suite"), "id", json_get_int(run, "run_id", 0));
    return g_strdup_printf("run %" PRId64 " %s", suite, json_get_text(run, "name", ""));
}

/* Also a job of Actions, which has the id and the form of its check run. Forgejo's have their outcome as the status. */
static ForgeCheck *parse_run(const json_t *run, bool is_job)
{
    const json_t *output = json_object_get(run, "output");
    char *summary = g_strjoin("\n", json_get_text(output, "title", ""), json_get_text(output, "summary", ""),
                              json_get_text(output, "text", ""), NULL);
    is_job |= g_str_equal(json_get_text(json_object_get(run, "app"), "slug", ""), "github-actions");
    const char *outcome = json_get_text(run, json_object_get(run, "conclusion") ? "conclusion" : "status", NULL);
    ForgeCheck check = {.key = key_of_run(run),
                        .name = rest_text(run, "name"),
                        .url = rest_text(run, "html_url"),
                        .summary = g_strstrip(summary),
                        .state = state_of(outcome),
                        .job = is_job ? json_get_int(run, "id", 0) : 0,
                        .report = json_get_int(run, "id", 0)};
    return g_memdup2(&check, sizeof check);
}

static int compare_by_key_and_age(const void *left, const void *right)
{
    const ForgeCheck *one = *(ForgeCheck *const *)left, *other = *(ForgeCheck *const *)right;
    return strcmp(one->key, other->key) ?: (one->report > other->report) - (one->report < other->report);
}

/* The forge lists only each check's latest run, so two entries with one key are two jobs that share a name. */
static void number_namesakes(GPtrArray *checks)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    g_ptr_array_extend(sorted, checks, NULL, NULL);
    g_ptr_array_sort(sorted, compare_by_key_and_age);
    for (guint i = 1, first = 0; i < sorted->len; i++) {
        ForgeCheck *check = sorted->pdata[i];
        g_autofree char *key = g_steal_pointer(&check->key);
        if (!g_str_equal(key, ((const ForgeCheck *)sorted->pdata[first])->key))
            first = i;
        check->key = first == i ? g_steal_pointer(&key) : g_strdup_printf("%u %s", i - first, key);
    }
}

static GPtrArray *parse_runs_take(json_t *runs, bool are_jobs)
{
    GPtrArray *checks = runs ? driver_new_checks() : NULL;
    for (size_t i = 0; i < json_array_size(runs); i++)
        g_ptr_array_add(checks, parse_run(json_array_get(runs, i), are_jobs));
    if (checks)
        number_namesakes(checks);
    json_decref(runs);
    return checks;
}

GPtrArray *rest_run_checks(Forge *forge, ForgeRepo repo, int64_t run, Wait wait, GError **error)
{
    ForgeRequest request = {.call = &CALL_RUN_JOBS, .repo = repo, .number = run};
    return parse_runs_take(forge_read_list(forge, request, "jobs", SCOPE_READ_ACTIONS, wait, error), true);
}

GPtrArray *rest_jobs(Forge *forge, ForgeRepo repo, const char *commit, Wait wait, GError **error)
{
    g_autofree char *escaped = g_uri_escape_string(commit, NULL, FALSE);
    g_autofree char *query = g_strconcat("head_sha=", escaped, NULL);
    ForgeRequest request = {.call = &CALL_RUNS, .repo = repo, .query = query};
    json_auto_t *runs = forge_read_optional_list(forge, request, "workflow_runs", SCOPE_READ_ACTIONS, wait, error);
    g_autoptr(GPtrArray) all = runs ? driver_new_checks() : NULL;
    for (size_t i = 0; i < MIN(json_array_size(runs), MAX_RUNS); i++) {
        GPtrArray *jobs = rest_run_checks(forge, repo, json_get_int(json_array_get(runs, i), "id", 0), wait, error);
        if (!jobs)
            return NULL;
        g_ptr_array_extend_and_steal(all, jobs);
    }
    return g_steal_pointer(&all);
}

GPtrArray *rest_check_runs(Forge *forge, ForgeRepo repo, const char *commit, Wait wait, GError **error)
{
    ForgeRequest request = {.call = &CALL_CHECK_RUNS, .repo = repo, .item = commit};
    return parse_runs_take(forge_read_optional_list(forge, request, "check_runs", SCOPE_READ_CHECKS, wait, error),
                           false);
}

bool rest_tolerate_refusal(GError **cause, GError **unreadable, GError **error)
{
    if (*cause && !error_is(*cause, ERROR_PERMISSION_DENIED))
        return fail_take(error, cause);
    if (*cause && !*unreadable)
        *unreadable = g_steal_pointer(cause);
    g_clear_error(cause);
    return true;
}

GPtrArray *rest_statuses(Forge *forge, ForgeRepo repo, const char *commit, Wait wait, GError **error)
{
    ForgeRequest request = {.call = &CALL_STATUSES, .repo = repo, .item = commit};
    json_auto_t *statuses = forge_read_optional_list(forge, request, "statuses", SCOPE_READ_STATUSES, wait, error);
    GPtrArray *checks = statuses ? driver_new_checks() : NULL;
    for (size_t i = 0; i < json_array_size(statuses); i++)
        if (!g_str_equal(json_get_text(json_array_get(statuses, i), "context", ""), FORGE_STATUS_CONTEXT))
            g_ptr_array_add(checks, parse_status(json_array_get(statuses, i)));
    return checks;
}

bool rest_set_status(Forge *forge, ForgeRepo repo, const ForgeStatus *status, Wait wait, GError **error)
{
    static const char *const states[] = {[FORGE_CHECK_PENDING] = "pending",
                                         [FORGE_CHECK_PASSED] = "success",
                                         [FORGE_CHECK_FAILED] = "failure",
                                         [FORGE_CHECK_INCONCLUSIVE] = "error"};
    g_autofree char *description = text_one_line(status->description, MAX_DESCRIPTION);
    json_auto_t *body = json_pack("{s:s, s:s, s:s, s:s*}", "state", states[status->state], "context",
                                  FORGE_STATUS_CONTEXT, "description", description, "target_url", status->url);
    ForgeRequest request = {.call = &CALL_SET_STATUS, .repo = repo, .item = status->commit, .body = body};
    g_autoptr(GError) cause = NULL;
    json_auto_t *answer = rest_write(forge, request, SCOPE_WRITE_STATUSES, wait, &cause);
    if (error_is(cause, ERROR_PERMISSION_DENIED) || error_is(cause, ERROR_NOT_FOUND))
        fail_next_step(&cause, "Give the App or token write access to commit statuses (`statuses: write`); for an App, "
                               "the repository's owner then accepts.");
    return answer || fail_take(error, &cause);
}

/* The address is signed, and its server must not see the forge's credential. */
static char *download(const char *url, Wait wait, GError **error)
{
    HttpRequest request = {.url = url, .max_bytes = FORGE_MAX_LOG_BYTES, .keep_last = FORGE_KEPT_LOG_BYTES};
    g_autoptr(HttpResponse) response = http_send(&request, wait, error);
    if (!response)
        return NULL;
    if (response->status == 200)
        return text_from_bytes(response->body->str, response->body->len);
    return or_null(fail(error, response->status >= 500 ? ERROR_UNAVAILABLE : ERROR_NOT_FOUND,
                        "the log is not there (HTTP %ld): the job has not ended, or its log has expired",
                        response->status));
}

char *rest_download_log(Forge *forge, ForgeRequest request, Wait wait, GError **error)
{
    request.download = true;
    g_autoptr(ForgeReply) reply = forge_send_scoped(forge, &request, SCOPE_READ_ACTIONS, wait, error);
    if (!reply)
        return NULL;
    if (reply->elsewhere)
        return download(reply->elsewhere, wait, error);
    return reply->text ? g_steal_pointer(&reply->text) : or_null(forge_fail(forge, &request, reply, error));
}

char *rest_check_log(Forge *forge, ForgeRepo repo, const ForgeCheck *check, Wait wait, GError **error)
{
    if (check->job)
        return rest_download_log(forge, (ForgeRequest){&CALL_JOB_LOG, .repo = repo, .number = check->job}, wait, error);
    if (check->no_log)
        return or_null(fail(error, ERROR_NOT_FOUND, "%s", check->no_log));
    ForgeRequest request = {.call = &CALL_ANNOTATIONS, .repo = repo, .number = check->report};
    json_auto_t *notes =
        request.number ? forge_read_list(forge, request, NULL, SCOPE_READ_CHECKS, wait, error) : json_array();
    if (!notes)
        return NULL;
    GString *lines = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(notes); i++) {
        const json_t *note = json_array_get(notes, i);
        g_string_append_printf(lines, "%s:%" PRId64 ": %s: %s\n", json_get_text(note, "path", ""),
                               json_get_int(note, "start_line", 0), json_get_text(note, "annotation_level", "note"),
                               json_get_text(note, "message", ""));
    }
    return g_string_free(lines, FALSE);
}
