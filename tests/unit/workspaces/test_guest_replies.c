#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/workspaces/guest_replies.h"

/* Written with ' for ", to be readable. */
#define JOB "'title': 'serve', 'running': true, 'elapsed_ms': 5, 'job': 2, 'ports': [80]"
#define BLOCKED "'host': 'a.test', 'port': 0, 'code': 'host_not_allowed', 'reason': 'no'"

static json_t *parse(const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    return json_parse(quoted, strlen(quoted), NULL);
}

static bool accepts_job(json_t *json, GError **error)
{
    g_autoptr(GuestJob) job = guest_job_parse(json, REPORT_JOB, error);
    return job != NULL;
}

static bool accepts_listed_job(json_t *json, GError **error)
{
    json_auto_t *reply = json_pack("{s:[O]}", "jobs", json);
    g_autoptr(GPtrArray) jobs = guest_jobs_parse(reply, error);
    return jobs != NULL;
}

static bool accepts_processes(json_t *json, GError **error)
{
    g_auto(GStrv) commands = guest_processes_parse(json, error);
    return commands != NULL;
}

static bool accepts_blocked(json_t *json, GError **error)
{
    json_auto_t *reply = json_pack("{s:[O]}", "blocked", json);
    g_autoptr(GPtrArray) hosts = blocked_hosts_parse(reply, error);
    return hosts != NULL;
}

typedef struct {
    const char *name, *json;
    bool (*accepts)(json_t *json, GError **error);
} Case;

static const Case cases[] = {
    {"/replies/job", "{" JOB ", 'output': '', 'cut': false}", accepts_job},
    {"/replies/listed-job", "{" JOB "}", accepts_listed_job},
    {"/replies/processes", "{'processes': [{'command': 'sleep 1'}]}", accepts_processes},
    {"/replies/blocked", "{" BLOCKED "}", accepts_blocked},
};

static void assert_refused(const Case *row, json_t *json)
{
    g_autoptr(GError) error = NULL;
    g_assert_false(row->accepts(json, &error));
    g_assert_true(error_is(error, ERROR_INVALID));
}

static void test_every_member_is_checked(const void *data)
{
    const Case *row = data;
    json_auto_t *whole = parse(row->json);
    g_assert_true(row->accepts(whole, NULL));
    for (void *at = json_object_iter(whole); at; at = json_object_iter_next(whole, at)) {
        json_auto_t *damaged = json_deep_copy(whole);
        json_object_set_new(damaged, json_object_iter_key(at), json_pack("[i]", -1));
        assert_refused(row, damaged);
        json_object_del(damaged, json_object_iter_key(at));
        assert_refused(row, damaged);
    }
}

static void test_no_status_is_not_success(void)
{
    json_auto_t *json = parse("{" JOB ", 'output': 'hi', 'cut': true, 'refusal': {'code': 'stopped', 'reason': 'x'}}");
    g_autoptr(GuestJob) job = guest_job_parse(json, REPORT_COMMAND, NULL);
    g_assert_cmpint(job->status, ==, JOB_NO_STATUS);
    g_assert_cmpstr(job->output, ==, "hi");
    g_assert_true(error_is(job->refusal, ERROR_STOPPED));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].name, &cases[i], test_every_member_is_checked);
    g_test_add_func("/replies/no-status-is-not-success", test_no_status_is_not_success);
    return g_test_run();
}
