#include "bot/repos/recipes/dev_server.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/regex.h"
#include "base/text.h"
#include "bot/config/settings.h"
#include "bot/repos/changes.h"
#include "bot/repos/recipes/report.h"
#include "bot/repos/recipes/steps.h"
#include "bot/repos/state.h"
#include "workspace/protocol/guest_limits.h"
#include "workspace/protocol/layout.h"

enum { FIRST_SPARE_PORT = 4100, REASON_OUTPUT_LIMIT = 3000, LAST_LINES = 20, LOOK_S = 10 };

#define TITLE_START "dev server in "

/* The dev server of a workspace's checkout, from when it listens until it is seen to have ended. */
typedef struct {
    int64_t workspace, job;
    int port;
    char host[128];
} Listening;

/* A server usually prints its address just after it listens, and may have opened a debugger's port before. */
static const double ANNOUNCEMENT_WAIT_S = 0.5, FIRST_POLL_S = 0.02, LONGEST_POLL_S = 0.2;

void dev_server_clear(DevServer *server)
{
    g_free(server->host);
    g_free(server->command);
    g_free(server->output);
    *server = (DevServer){0};
}

/* The job's title is the only record of which server is whose, so it lasts exactly as long as the server. */
static char *title_prefix(const char *directory)
{
    return g_strdup_printf(TITLE_START "%s: ", directory);
}

bool dev_server_has_title(const char *title, const char *directory)
{
    g_autofree char *prefix = title_prefix(directory);
    return g_str_has_prefix(title, prefix);
}

static void find_running(const GPtrArray *jobs, const char *directory, DevServer *server)
{
    g_autofree char *prefix = title_prefix(directory);
    for (guint i = 0; jobs && i < jobs->len; i++) {
        const GuestJob *job = jobs->pdata[i];
        const char *title = job->title;
        if (job->running && g_str_has_prefix(title, prefix)) {
            *server = (DevServer){.job = job->number, .was_running = true, .command = g_strdup(title + strlen(prefix))};
            return;
        }
    }
}

static int spare_port(const GPtrArray *jobs)
{
    int spare = FIRST_SPARE_PORT;
    for (guint i = 0; i < jobs->len; i++) {
        const GArray *ports = ((const GuestJob *)jobs->pdata[i])->ports;
        for (guint at = 0; at < ports->len; at++)
            if (g_array_index(ports, int, at) >= spare && g_array_index(ports, int, at) < 2 * FIRST_SPARE_PORT)
                spare = g_array_index(ports, int, at) + 1;
    }
    return spare;
}

/* `port` is offered as $PORT unless it is 0. */
static bool launch(Repos *repos, Context *context, const char *directory, PartCommand *made, int port,
                   DevServer *server, GError **error)
{
    if (port)
        json_object_set_new(made->env, "PORT", json_sprintf("%d", port));
    const char *typed = made->command.title;
    g_autofree char *prefix = title_prefix(directory);
    g_autofree char *title = g_strconcat(prefix, typed, NULL);
    part_command_wrap(made, "serve.sh", json_object_get(made->env, "CI") ? "keep-ci" : "");
    part_command_wrap(made, "watch_writes.sh", directory);
    Command command = made->command;
    command.background = true;
    command.title = title;
    g_auto(CommandResult) result = {0};
    if (!guest_run(repos->workspaces, context->workspace, &command, &result, context->wait, error))
        return false;
    *server = (DevServer){.job = result.job, .command = g_strdup(typed)};
    return true;
}

/* Only an admin's variable of that name keeps CI set, not a workflow's. */
static void suit_env_to_server(const Checkout *checkout, PartCommand *made)
{
    json_auto_t *further = checkout->steps ? json_deep_copy(checkout->steps->declared->dev_env) : NULL;
    json_object_update_missing(made->env, further);
    if (!checkout->grant || !json_object_get(checkout->grant->variables, "CI"))
        json_object_del(made->env, "CI");
}

static bool launch_command(Repos *repos, Context *context, const Checkout *checkout, const char *command, int port,
                           DevServer *server, GError **error)
{
    g_auto(PartCommand) made = {.env = json_deep_copy(checkout->env)};
    made.command = (Command){.script = command, .directory = checkout->directory, .env = made.env, .title = command};
    suit_env_to_server(checkout, &made);
    return launch(repos, context, checkout->directory, &made, port, server, error);
}

static bool launch_step(Repos *repos, Context *context, const Checkout *checkout, int port, DevServer *server,
                        GError **error)
{
    g_autoptr(Steps) steps = checkout->grant ? steps_look(repos, context, checkout, error) : NULL;
    if (checkout->grant && !steps)
        return false;
    if (!steps || steps->parts[STEP_DEV]->len == 0)
        return step_fail_absent(repos, context, checkout, steps, STEP_DEV, error);
    const StepPart *part = steps->parts[STEP_DEV]->pdata[0];
    g_auto(PartCommand) made = part_command(checkout, checkout->directory, part, part->commands->pdata[0]);
    suit_env_to_server(checkout, &made);
    return step_check_tools(repos, context, checkout, part, error) &&
           launch(repos, context, checkout->directory, &made, port, server, error);
}

/* A command that has worked in place of the recipe's is kept on the disk, for after a wake and for a copy. */
static char *chosen_command_path(const Checkout *checkout)
{
    return g_build_filename(WORKSPACE_HOME, ".local/state/thimble", checkout->directory, "dev-command", NULL);
}

static bool launch_usual(Repos *repos, Context *context, const Checkout *checkout, int port, DevServer *server,
                         GError **error)
{
    g_autofree char *path = chosen_command_path(checkout);
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) chosen =
        guest_read_file(repos->workspaces, context->workspace, path, GUEST_MAX_SCRIPT_BYTES, context->wait, &cause);
    if (!chosen && !error_is(cause, ERROR_NOT_FOUND))
        return fail_take(error, &cause);
    if (chosen) {
        g_autofree char *command = text_from_bytes(g_bytes_get_data(chosen, NULL), g_bytes_get_size(chosen));
        return launch_command(repos, context, checkout, command, port, server, error);
    }
    return launch_step(repos, context, checkout, port, server, error);
}

static int port_at(const GArray *ports, size_t index)
{
    return index < ports->len ? g_array_index(ports, int, index) : 0;
}

/* Takes the first port that it listens on and has printed an http address for, else the lowest. Some servers answer
 * only under the name that they print. */
static bool find_address(const GArray *ports, DevServer *server)
{
    g_free(server->host);
    g_autoptr(GMatchInfo) match = NULL;
    const GRegex *address = REGEX(
        "https?://(?:(127\\.\\d+\\.\\d+\\.\\d+|\\[::1\\]|[a-z0-9.-]{1,100}\\.localhost)|[^\\s/]+):(\\d{1,5})\\b", 0);
    for (g_regex_match(address, server->output, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *host = g_match_info_fetch(match, 1);
        g_autofree char *digits = g_match_info_fetch(match, 2);
        for (size_t i = 0; i < ports->len; i++)
            if (port_at(ports, i) == g_ascii_strtoll(digits, NULL, 10)) {
                server->port = port_at(ports, i);
                server->host = g_strdup(*host ? host : "localhost");
                return true;
            }
    }
    server->port = port_at(ports, 0);
    server->host = g_strdup("localhost");
    return false;
}

static Listening recall(Repos *repos, const Context *context)
{
    HOLD(&repos->lock);
    const Listening *known =
        context->workspace ? g_hash_table_lookup(repos->dev_servers, &context->workspace->id) : NULL;
    return known ? *known : (Listening){0};
}

void dev_server_forget(Repos *repos, const Context *context)
{
    HOLD(&repos->lock);
    g_hash_table_remove(repos->dev_servers, &context->workspace->id);
}

/* What it printed may have been read since, so a server that was running keeps the address that it had. */
static bool remember(Repos *repos, const Context *context, DevServer *server)
{
    Listening known = recall(repos, context);
    if (server->was_running && known.job == server->job && known.port == server->port) {
        g_free(server->host);
        server->host = g_strdup(known.host);
    }
    Listening *listening = g_new(Listening, 1);
    *listening = (Listening){context->workspace->id, server->job, .port = server->port};
    g_strlcpy(listening->host, server->host, sizeof listening->host);
    HOLD(&repos->lock);
    g_hash_table_replace(repos->dev_servers, &listening->workspace, listening);
    return true;
}

char *dev_server_host(Repos *repos, const Context *context, int port)
{
    Listening known = recall(repos, context);
    return g_strdup(known.job && known.port == port ? known.host : "localhost");
}

static const char *last_lines(const char *text)
{
    const char *start = text + strlen(text);
    for (int lines = 0; start > text && (start[-1] != '\n' || ++lines <= LAST_LINES);)
        start--;
    return start;
}

void dev_server_report_end(Repos *repos, Context *context)
{
    int64_t number = recall(repos, context).job;
    if (!number || !wait_check(context->wait, NULL))
        return;
    g_autoptr(GuestJob) job =
        guest_job_peek(repos->workspaces, context->workspace, number, wait_within(context->wait, LOOK_S), NULL);
    /* Sleep ends every job, says so itself, and starts their numbers again. */
    bool is_ours = job && g_str_has_prefix(job->title, TITLE_START);
    if (is_ours && job->running)
        return;
    dev_server_forget(repos, context);
    if (!is_ours || error_is(job->refusal, ERROR_STOPPED))
        return;
    g_autoptr(GString) log = g_string_new(NULL);
    g_autofree char *output = text_head_tail(last_lines(job->output), REASON_OUTPUT_LIMIT);
    report_job(log, NULL, job);
    report_text(log, NULL, output);
    g_autofree char *block = text_code_block(log->str);
    context_notice(context, "The dev server has ended. Fix what its last lines name, then start it again:\n%s", block);
}

/* As Go, Node, Python and Java say it. */
static bool wanted_low_port(const char *output)
{
    const GRegex *refusal = REGEX("(listen|bind|Bind|socket|Socket).*([Pp]ermission denied|EACCES)|"
                                  "server_bind(?s:.{0,400})PermissionError|permission to access that port",
                                  0);
    return g_regex_match(refusal, output, 0, NULL);
}

static bool fail_ended(const Checkout *checkout, const GuestJob *job, GError **error)
{
    g_autoptr(GString) log = g_string_new(NULL);
    report_job(log, checkout->env, job);
    g_autofree char *output = text_head_tail(job->output, REASON_OUTPUT_LIMIT);
    const CommandResult result = {.status = MAX(job->status, 0), .output = output};
    report_command(log, checkout->env, &result, true);
    g_autofree char *block = text_code_block(log->str);
    return fail(error, ERROR_FAILED, "the dev server ended before it listened on a port:\n%s" NEXT_STEP "%s", block,
                wanted_low_port(output)
                    ? "A workspace cannot use a port below 1024. Give dev_server a command with a higher one."
                    : "Fix what its output names, then start it again.");
}

static bool fail_silent(const DevServer *server, int64_t waited_s, GError **error)
{
    g_autofree char *duration = text_duration(waited_s);
    g_autofree char *output = text_head_tail(server->output, REASON_OUTPUT_LIMIT);
    g_autofree char *block = text_code_block(*output ? output : "(no output)");
    return fail(error, ERROR_TIMED_OUT,
                "the dev server listened on no port within %s (dev_server_wait_s):\n%s" NEXT_STEP
                "It goes on as job %" PRId64 ": ask again to wait longer, or stop it.",
                duration, block, server->job);
}

static bool await_port(Repos *repos, Context *context, const Checkout *checkout, DevServer *server, GError **error)
{
    int64_t most_s = setting_number(repos->config, SETTING_dev_server_wait_s);
    Wait patience = wait_seconds((double)most_s, NULL);
    for (double pause_s = FIRST_POLL_S;; pause_s = MIN(pause_s * 1.3, LONGEST_POLL_S)) {
        g_autoptr(GuestJob) job =
            guest_job_peek(repos->workspaces, context->workspace, server->job, context->wait, error);
        if (!job)
            return false;
        if (!job->running)
            return fail_ended(checkout, job, error);
        GString *output = g_string_new(NULL);
        report_text(output, checkout->env, job->output);
        g_free(server->output);
        server->output = g_string_free(output, FALSE);

        bool announced = find_address(job->ports, server);
        if (server->port)
            patience = wait_within(patience, server->was_running ? 0 : ANNOUNCEMENT_WAIT_S);
        if (announced || !wait_check(patience, NULL))
            return server->port || fail_silent(server, most_s, error);
        if (!wait_sleep(pause_s, context->wait, error))
            return false;
    }
}

/* Most servers that want port 80 take another from $PORT. */
static bool launch_and_await(Repos *repos, Context *context, const Checkout *checkout, int port, int spare,
                             DevServer *server, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (launch_usual(repos, context, checkout, port, server, &cause) &&
        await_port(repos, context, checkout, server, &cause))
        return true;
    if (port || !error_is(cause, ERROR_FAILED) || !wanted_low_port(cause->message))
        return fail_take(error, &cause);
    dev_server_clear(server);
    return launch_and_await(repos, context, checkout, spare, spare, server, error);
}

bool dev_server_start(Repos *repos, Context *context, const Checkout *checkout, DevServer *server, GError **error)
{
    dev_server_report_end(repos, context);
    g_autoptr(GPtrArray) jobs = guest_jobs(repos->workspaces, context->workspace, context->wait, error);
    if (!jobs)
        return false;
    *server = (DevServer){0};
    find_running(jobs, checkout->directory, server);
    bool is_new = !server->job;
    if (is_new)
        changes_begin_step(repos, context, checkout);
    int spare = spare_port(jobs);
    bool listens = server->job ? await_port(repos, context, checkout, server, error)
                               : launch_and_await(repos, context, checkout, 0, spare, server, error);
    if (is_new)
        changes_end_step(repos, context, checkout);
    return listens && remember(repos, context, server);
}

bool dev_server_restart(Repos *repos, Context *context, const Checkout *checkout, const char *command,
                        DevServer *server, GError **error)
{
    g_autoptr(GPtrArray) jobs = guest_jobs(repos->workspaces, context->workspace, context->wait, error);
    g_auto(DevServer) old = {0};
    find_running(jobs, checkout->directory, &old);
    g_autoptr(GuestJob) stopped =
        old.job ? guest_job_stop(repos->workspaces, context->workspace, old.job, context->wait, error) : NULL;
    if (!jobs || (old.job && !stopped))
        return false;
    if (!command)
        return dev_server_start(repos, context, checkout, server, error);
    g_autofree char *path = chosen_command_path(checkout);
    g_autoptr(GBytes) chosen = g_bytes_new(command, strlen(command));
    changes_begin_step(repos, context, checkout);
    bool listens = launch_command(repos, context, checkout, command, 0, server, error) &&
                   await_port(repos, context, checkout, server, error);
    changes_end_step(repos, context, checkout);
    return listens && remember(repos, context, server) &&
           guest_write_file(repos->workspaces, context->workspace, path, chosen, context->wait, error);
}
