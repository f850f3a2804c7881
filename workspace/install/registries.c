/* Asks the machine's clients for their registries, then learns the hosts of each lane whose client workspaces have. */
#include <string.h>

#include "base/error.h"
#include "base/http/url.h"
#include "base/json.h"
#include "base/task.h"
#include "steps.sh.h"
#include "workspace/install/commands.h"
#include "workspace/lanes/learn.h"
#include "workspace/lanes/settings.h"

enum { ASK_TIMEOUT_S = 60, MAX_REGISTRIES = 64 };

typedef struct {
    const Installer *installer;
    const Lane *lane;
    json_t *records, *logins; /* what its client said */
    const GArray *registries; /* of every lane */
    json_t *hosts;            /* NULL unless it could download */
    GError *problem, *left_out;
} LaneJob;

static void lane_job_free(void *data)
{
    LaneJob *job = data;
    json_decref(job->records);
    json_decref(job->logins);
    json_decref(job->hosts);
    g_clear_error(&job->problem);
    g_clear_error(&job->left_out);
    g_free(job);
}

static Secret *ask_netrc(const LaneJob *job, const char *address)
{
    g_autoptr(Url) url = url_parse(address, NULL);
    g_auto(Outcome) answer = {0};
    g_autoptr(Secret) login = NULL;
    if (machine_run(lane_ask_netrc, (const char *[]){url->host, NULL}, job->installer->scratch, &answer,
                    wait_within(job->installer->wait, ASK_TIMEOUT_S), NULL) &&
        answer.status == 0)
        g_free(registry_split(address, g_strstrip(answer.output), &login, NULL));
    return g_steal_pointer(&login);
}

/* A scope's registry that cannot be used leaves the rest of the lane working. */
static void read_registry(LaneJob *job, const char *line)
{
    const char *tab = strchr(line, '\t');
    GError **error = tab && tab[1] && tab[1] != '\t' ? &job->left_out : &job->problem;
    g_autoptr(Secret) login = NULL;
    json_t *record = registry_from_answer(job->lane, line, &login, *error ? NULL : error);
    if (!record)
        return;
    const char *url = json_get_text(record, "url", "");
    if (!login && job->lane->reads_netrc)
        login = ask_netrc(job, url);
    if (login)
        json_object_set_new(job->logins, url, json_string(login));
    json_array_append_new(job->records, record);
}

/* A client that only a --bind folder has is asked too. */
static char *more_path(const Installer *installer)
{
    GString *path = g_string_new(NULL);
    const json_t *folders = json_object_get(installer->record, "path");
    for (size_t i = 0; i < json_array_size(folders); i++)
        if (!g_str_has_prefix(json_string_value(json_array_get(folders, i)), WORKSPACE_HOME "/"))
            g_string_append_printf(path, ":%s", json_string_value(json_array_get(folders, i)));
    g_autofree char *fetched = installer->micromamba ? g_path_get_dirname(installer->micromamba) : NULL;
    if (fetched)
        g_string_append_printf(path, ":%s", fetched);
    return g_string_free(path, FALSE);
}

/* In an empty folder, so that no project's settings answer. */
static void ask_client(void *data)
{
    LaneJob *job = data;
    const Installer *installer = job->installer;
    g_autofree char *path = more_path(installer);
    g_autofree char *script = g_strconcat(SH_ENTER_FOLDER_WITH_PATH "\n", job->lane->ask, NULL);
    g_autofree char *folder = g_strconcat("ask-", job->lane->name, NULL);
    g_auto(Outcome) answer = {0};
    if (!machine_run(script, (const char *[]){folder, path, NULL}, installer->scratch, &answer,
                     wait_within(installer->wait, ASK_TIMEOUT_S), &job->problem))
        return;
    g_auto(GStrv) lines = g_strsplit(answer.output, "\n", -1);
    for (size_t i = 0; lines[i] && i < MAX_REGISTRIES; i++)
        if (*lines[i] && !g_ascii_isspace(*lines[i]))
            read_registry(job, lines[i]);
}

static bool configure_clients(Installer *installer, GArray *registries, GError **error)
{
    registries_add(registries, json_object_get(installer->record, "registries"));
    for (guint i = 0; i < registries->len; i++) {
        Registry *registry = registry_at(registries, i);
        const char *variable = lane_find(registry->lane)->variable;
        registry->login = json_get_text(installer->request->logins, registry->url, NULL);
        if (variable)
            json_object_set_new(json_object_get(installer->record, "env"), variable, json_string(registry->url));
    }
    json_auto_t *settings = client_settings(registries);
    const char *file;
    json_t *text;
    json_object_foreach (settings, file, text)
        if (json_string_length(text) && !home_write(installer, file, json_string_value(text), false, error))
            return false;
    return installer_save(installer, error);
}

static json_t *call_trial(void *data, const char *op, json_t *args, GError **error)
{
    const LaneJob *job = data;
    return trial_call_take(job->installer, job->lane->name, op, args, error);
}

static void find_hosts(void *data)
{
    LaneJob *job = data;
    if (!job->problem && trial_start(job->installer, job->lane->name, &job->problem))
        job->hosts = lane_learn_hosts(job->lane, &(LaneSandbox){call_trial, job, NULL, job->registries}, &job->problem);
}

static void for_all_at_once(GPtrArray *jobs, TaskFunction step)
{
    g_autoptr(GPtrArray) tasks = g_ptr_array_new();
    for (unsigned i = 0; i < jobs->len; i++) {
        Task *task = task_start(step, jobs->pdata[i], NULL);
        if (!task)
            step(jobs->pdata[i]);
        g_ptr_array_add(tasks, task);
    }
    for (unsigned i = 0; i < tasks->len; i++)
        task_join(tasks->pdata[i]);
}

static void report_registries(const Installer *installer, const LaneJob *job)
{
    for (void *login = json_object_iter(job->logins); login; login = json_object_iter_next(job->logins, login))
        installer_report(installer,
                         "  The gateway will download from %s with this machine's login, which is stored encrypted.",
                         json_object_iter_key(login));
    if (job->left_out)
        installer_report(installer, "  Left out: %s", job->left_out->message);
}

/* A lane whose client workspaces lack gets no entry, and is learnt when that client has been fetched. */
static void record_lane(Installer *installer, const LaneJob *job)
{
    const char *name = job->lane->name;
    if (error_is(job->problem, ERROR_TOOL_MISSING))
        return;
    json_t *entry = json_pack("{s:o}", "hosts", job->hosts ? json_copy(job->hosts) : json_array());
    json_object_set_new(json_object_get(installer->record, "lanes"), name, entry);
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(job->hosts); i++)
        g_string_append_printf(list, " %s", json_string_value(json_array_get(job->hosts, i)));
    if (!job->problem) {
        installer_report(installer, "Lane %s:%s", name, list->str);
        return;
    }
    json_object_set_new(entry, "problem", error_to_json(job->problem));
    /* A private registry need not have the package that is tried. */
    bool may_work = json_array_size(job->records) && error_is(job->problem, ERROR_UNAVAILABLE);
    installer_report(installer, "Lane %s %s: %s\n  Next: %s", name,
                     may_work ? "reaches its registry alone, since a test download failed" : "does not work",
                     job->problem->message, error_next_step(job->problem));
}

bool registries_learn(Installer *installer, GError **error)
{
    g_autoptr(GArray) registries = g_array_new(FALSE, FALSE, sizeof(Registry));
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(lane_job_free);
    for (const Lane *lane = lanes; lane->name; lane++) {
        LaneJob job = {installer, lane, json_array(), json_object(), .registries = registries};
        g_ptr_array_add(jobs, g_memdup2(&job, sizeof job));
    }
    for_all_at_once(jobs, ask_client);
    json_t *records = json_array();
    json_object_set_new(installer->record, "registries", records);
    for (unsigned i = 0; i < jobs->len; i++) {
        const LaneJob *job = jobs->pdata[i];
        json_array_extend(records, job->records);
        json_object_update(installer->request->logins, job->logins);
    }
    if (!configure_clients(installer, registries, error))
        return false;
    for_all_at_once(jobs, find_hosts);
    if (!wait_check(installer->wait, error))
        return false;
    for (unsigned i = 0; i < jobs->len; i++) {
        record_lane(installer, jobs->pdata[i]);
        report_registries(installer, jobs->pdata[i]);
    }
    return true;
}
