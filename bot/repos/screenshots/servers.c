#include "bot/repos/screenshots/servers.h"

#include "base/mask.h"
#include "bot/repos/recipes/dev_server.h"
#include "bot/repos/recipes/report.h"
#include "bot/repos/state.h"
#include "bot/workspaces/guest_script.h"

enum { CALL_S = 60, MORE_PORTS_S = 15, MAX_OUTPUT = 2500, MAX_JOBS_SHOWN = 6 };
static const double POLL_S = 0.05;

extern const EmbeddedFile screenshot_scripts[];

static void launch_free(void *data)
{
    Launch *launch = data;
    g_strfreev(launch->argv);
    g_free(launch->directory);
    json_decref(launch->env);
    g_free(launch);
}

static void server_free(void *data)
{
    Server *server = data;
    g_free(server->title);
    g_array_unref(server->ports);
    g_ptr_array_unref(server->programs);
    g_ptr_array_unref(server->command);
    g_free(server);
}

static bool add_launch(GPtrArray *launches, json_t *json)
{
    json_t *argv = NULL, *env = NULL;
    const char *directory = NULL;
    if (json_unpack(json, "{so ss so}", "argv", &argv, "directory", &directory, "env", &env) < 0 ||
        json_array_size(argv) == 0 || !json_is_object(env))
        return false;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (size_t i = 0; i < json_array_size(argv); i++)
        g_strv_builder_add(words, json_string_value(json_array_get(argv, i)) ?: "");
    Launch launch = {g_strv_builder_end(words), g_strdup(directory), json_incref(env)};
    g_ptr_array_add(launches, g_memdup2(&launch, sizeof launch));
    return true;
}

static bool add_server(GPtrArray *servers, json_t *json)
{
    json_t *ports = NULL, *programs = NULL, *command = NULL;
    const char *title = NULL;
    if (json_unpack(json, "{ss so so so}", "title", &title, "ports", &ports, "programs", &programs, "command",
                    &command) < 0)
        return false;
    Server *server = g_new(Server, 1);
    *server = (Server){g_strdup(title), g_array_new(FALSE, FALSE, sizeof(int)),
                       g_ptr_array_new_with_free_func(launch_free), g_ptr_array_new_with_free_func(launch_free)};
    g_ptr_array_add(servers, server);
    for (size_t i = 0; i < json_array_size(ports); i++)
        g_array_append_val(server->ports, (int){(uint16_t)json_integer_value(json_array_get(ports, i))});
    for (size_t i = 0; i < json_array_size(programs); i++)
        if (!add_launch(server->programs, json_array_get(programs, i)))
            return false;
    return server->ports->len > 0 && add_launch(server->command, command);
}

GPtrArray *servers_list(Repos *repos, const Context *context, GError **error)
{
    json_auto_t *reply = workspace_call(repos->workspaces, context->workspace, "guest.servers", NULL, NULL, NULL,
                                        wait_within(context->wait, CALL_S), error);
    if (!reply)
        return NULL;
    const json_t *listed = json_object_get(reply, "servers");
    g_autoptr(GPtrArray) servers = g_ptr_array_new_with_free_func(server_free);
    bool is_valid = json_is_array(listed);
    for (size_t i = 0; is_valid && i < json_array_size(listed); i++)
        is_valid = add_server(servers, json_array_get(listed, i));
    return is_valid ? g_steal_pointer(&servers)
                    : or_null(fail(error, ERROR_INVALID, "the workspace's list of servers is malformed"));
}

int ports_find(const GArray *ports, int port)
{
    for (guint i = 0; i < ports->len; i++)
        if (g_array_index(ports, int, i) == port)
            return (int)i;
    return -1;
}

static void describe_job(GString *text, const Checkout *checkout, const GuestJob *job)
{
    g_autofree char *output = text_head_tail(job->output, MAX_OUTPUT);
    report_job(text, checkout->env, job);
    report_text(text, checkout->env, output);
}

char *servers_output(Repos *repos, const Context *context, const Checkout *checkout)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GPtrArray) jobs = guest_jobs(repos->workspaces, context->workspace, context->wait, NULL);
    for (guint i = jobs ? jobs->len - MIN(jobs->len, MAX_JOBS_SHOWN) : 0; jobs && i < jobs->len; i++) {
        int64_t number = ((const GuestJob *)jobs->pdata[i])->number;
        g_autoptr(GuestJob) job = guest_job_peek(repos->workspaces, context->workspace, number, context->wait, NULL);
        if (job)
            describe_job(text, checkout, job);
    }
    return text_code_block(text->len ? g_strchomp(text->str) : "(no output)");
}

static bool stop_and_fail(Repos *repos, Context *context, const Checkout *checkout, const GArray *jobs,
                          const char *what, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < jobs->len; i++) {
        g_autoptr(GuestJob) job = guest_job_stop(repos->workspaces, context->workspace, g_array_index(jobs, int64_t, i),
                                                 context->wait, error);
        if (!job)
            return false;
        describe_job(text, checkout, job);
    }
    g_autofree char *block = text_code_block(g_strchomp(text->str));
    return fail(error, ERROR_FAILED, "%s:\n%s", what, block);
}

/* A job may run several servers, which come up one by one. Some ports are chosen afresh at each start. */
static GArray *await_ports(Repos *repos, Context *context, const Checkout *checkout, const GArray *jobs,
                           const Server *like, GError **error)
{
    Wait patience = wait_seconds((double)setting_number(repos->config, SETTING_dev_server_wait_s), NULL);
    for (;;) {
        g_autoptr(GArray) ports = g_array_new(FALSE, FALSE, sizeof(int));
        for (guint i = 0; i < jobs->len; i++) {
            g_autoptr(GuestJob) job = guest_job_peek(repos->workspaces, context->workspace,
                                                     g_array_index(jobs, int64_t, i), context->wait, error);
            if (!job)
                return NULL;
            if (!job->running)
                return or_null(stop_and_fail(repos, context, checkout, jobs, "it ended", error));
            g_array_append_vals(ports, job->ports->data, job->ports->len);
        }
        if (ports->len > 0)
            patience = wait_within(patience, ports->len < like->ports->len ? MORE_PORTS_S : 0);
        if (!wait_check(patience, NULL))
            return ports->len > 0 ? g_steal_pointer(&ports)
                                  : or_null(stop_and_fail(repos, context, checkout, jobs,
                                                          "it listened on no port in time (dev_server_wait_s)", error));
        if (!wait_sleep(POLL_S, context->wait, error))
            return NULL;
    }
}

GArray *servers_launch(Repos *repos, Context *context, const Checkout *checkout, const GPtrArray *launches,
                       const Server *like, GError **error)
{
    g_autoptr(GArray) jobs = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (guint i = 0; i < launches->len; i++) {
        const Launch *launch = launches->pdata[i];
        json_auto_t *env = json_copy(launch->env);
        json_object_set(env, MASK_VARIABLE, json_object_get(checkout->env, MASK_VARIABLE));
        Command command = {.script = "run_server.sh",
                           .args = (const char *const *)launch->argv,
                           .directory = launch->directory,
                           .env = env,
                           .background = true,
                           .title = like->title};
        g_auto(CommandResult) result = {0};
        if (!guest_run_script(repos->workspaces, context->workspace, screenshot_scripts, &command, &result,
                              context->wait, error))
            return NULL;
        g_array_append_val(jobs, result.job);
    }
    return await_ports(repos, context, checkout, jobs, like, error);
}

GArray *servers_launch_dev(Repos *repos, Context *context, const Checkout *checkout, const Server *like, GError **error)
{
    g_auto(DevServer) dev = {0};
    if (!dev_server_start(repos, context, checkout, &dev, error))
        return NULL;
    g_autoptr(GArray) jobs = g_array_new(FALSE, FALSE, sizeof(int64_t));
    return await_ports(repos, context, checkout, g_array_append_val(jobs, dev.job), like, error);
}

bool servers_await_same(Repos *repos, Context *context, const Checkout *checkout, const Server *like, GError **error)
{
    g_autoptr(GPtrArray) all = guest_jobs(repos->workspaces, context->workspace, context->wait, error);
    g_autoptr(GArray) jobs = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (guint i = 0; all && i < all->len; i++) {
        const GuestJob *job = all->pdata[i];
        if (job->running && g_str_equal(job->title, like->title))
            g_array_append_val(jobs, job->number);
    }
    /* If it fails, the caller finds that nothing listens. */
    g_autoptr(GArray) ports = jobs->len > 0 ? await_ports(repos, context, checkout, jobs, like, NULL) : NULL;
    return all && wait_check(context->wait, error);
}
