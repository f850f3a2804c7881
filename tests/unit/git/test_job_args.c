#include <string.h>

#include "git/repo/job/view.h"

#define ID "'0123456789abcdef0123456789abcdef01234567'"
#define INSPECT "{'commit': " ID ", 'pack_size': 1, 'max_file_bytes': 1, 'bases': [], 'approved': false, "

typedef struct {
    const char *name;
    json_t *(*run)(const Job *job, GError **error);
    const char *args, *blamed;
} Refusal;

static const Refusal refusals[] = {
    {"/job-args/fetch-without-limit", job_fetch, "{}", "'max_bytes'"},
    {"/job-args/fetch-with-null-limit", job_fetch, "{'max_bytes': null}", "'max_bytes'"},
    {"/job-args/fetch-with-negative-limit", job_fetch, "{'max_bytes': -1}", "'max_bytes'"},
    {"/job-args/inspect-without-literals", job_inspect, INSPECT "'known': []}", "'literals'"},
    {"/job-args/inspect-with-odd-literal", job_inspect, INSPECT "'known': [], 'literals': [1]}", "'literals'"},
    {"/job-args/inspect-with-odd-tip", job_inspect, INSPECT "'known': ['main'], 'literals': []}", "'known'"},
    {"/job-args/inspect-with-odd-old", job_inspect, INSPECT "'old': 'main'}", "'old'"},
    {"/job-args/send-without-force", job_send, "{'commit': " ID ", 'ref': 'a'}", "'force'"},
    {"/job-args/pack-with-one-want", job_pack, "{'wants': " ID "}", "'wants'"},
    {"/job-args/read-without-limit", job_read, "{}", "'limit'"},
    {"/job-args/log-with-odd-count", job_log, "{'count': '3'}", "'count'"},
    {"/job-args/diff-without-changes", job_diff, "{'path': ''}", "'changes'"},
    {"/job-args/lfs-without-size", job_lfs_get, "{'oid': 'a'}", "'size'"},
};

static void test_refusal(const void *data)
{
    const Refusal *row = data;
    g_autofree char *text = g_strdelimit(g_strdup(row->args), "'", '"');
    json_auto_t *args = json_loads(text, 0, NULL);
    g_autoptr(GError) error = NULL;
    g_assert_nonnull(args);
    g_assert_null(row->run(&(Job){.args = args}, &error));
    g_assert_error(error, THIMBLE_ERROR, ERROR_INVALID);
    g_assert_nonnull(strstr(error->message, row->blamed));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++)
        g_test_add_data_func(refusals[i].name, &refusals[i], test_refusal);
    return g_test_run();
}
