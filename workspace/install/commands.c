#include "workspace/install/commands.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/embed.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/process.h"
#include "base/text.h"
#include "workspace/protocol/host_messages.h"

enum { TRIAL_TIMEOUT_S = 180, MAX_OUTPUT = 1 << 20, MAX_MACHINE_OUTPUT = 16 << 20, TAIL_LINES = 4, MAX_TAIL = 600 };

extern const EmbeddedFile install_scripts[];

const char *install_script(const char *name)
{
    return embedded_find(install_scripts, name)->data;
}

void outcome_clear(Outcome *outcome)
{
    g_clear_pointer(&outcome->output, g_free);
}

char *outcome_tail(const Outcome *outcome)
{
    g_autofree char *text = g_strchomp(g_strdup(outcome->output));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    unsigned count = g_strv_length(lines);
    g_autofree char *tail = g_strjoinv(" ", lines + (count > TAIL_LINES ? count - TAIL_LINES : 0));
    return *tail ? text_one_line(tail, MAX_TAIL) : g_strdup_printf("exit status %d", outcome->status);
}

json_t *trial_call_take(const Installer *installer, const char *workspace, const char *op, json_t *args, GError **error)
{
    json_auto_t *request = args ? args : json_object();
    json_object_set_new(request, "workspace", json_string(workspace));
    return rpc_call(host_process_rpc(installer->host), op, request, NULL, NULL,
                    wait_within(installer->wait, TRIAL_TIMEOUT_S + 10), error);
}

bool trial_start(const Installer *installer, const char *workspace, GError **error)
{
    json_decref(trial_call_take(installer, workspace, "workspace.destroy", NULL, NULL));
    json_auto_t *no_hosts = json_array();
    json_t *args = start_request_format(&(StartRequest){.config = {.hosts = no_hosts, .limits = LIMITS_NONE}});
    json_auto_t *started = trial_call_take(installer, workspace, "workspace.start", args, error);
    return started != NULL;
}

bool trial_run(const Installer *installer, const char *workspace, const char *script, json_t *args, Outcome *outcome,
               GError **error)
{
    json_t *request = json_pack("{s:s, s:O*, s:i, s:i}", "script", script, "args", args, "timeout_s", TRIAL_TIMEOUT_S,
                                "output_limit", MAX_OUTPUT);
    json_auto_t *report = trial_call_take(installer, workspace, "guest.run", request, error);
    if (!report)
        return false;
    if (json_object_get(report, "refusal"))
        return fail_from_json(error, json_object_get(report, "refusal"));
    typedef struct {
        int64_t status;
        const char *output;
    } Report;
    static const Field fields[] = {FIELD(Report, status, AMOUNT, REQUIRED), FIELD(Report, output, TEXT, REQUIRED), {0}};
    Report parsed;
    if (!message_parse(report, fields, &parsed, error))
        return fail_prefix(error, "the result of guest.run");
    outcome_clear(outcome);
    *outcome = (Outcome){(int)parsed.status, g_strdup(parsed.output)};
    return true;
}

static GStrv operator_environment(void)
{
    g_auto(GStrv) all = g_get_environ();
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    for (char **variable = all; *variable; variable++)
        if (!g_str_has_prefix(*variable, "THIMBLE_") && !g_str_has_prefix(*variable, "SLACK_"))
            g_strv_builder_add(kept, *variable);
    return g_strv_builder_end(kept);
}

bool machine_run(const char *script, const char *const *args, const char *directory, Outcome *outcome, Wait wait,
                 GError **error)
{
    auto_fd int output = memfd_create("output", MFD_CLOEXEC);
    if (output < 0)
        return fail_errno(error, errno, "making room for a command's output");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "/bin/bash", "-c", script, "bash", NULL);
    if (args)
        g_strv_builder_addv(builder, (const char **)args);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_auto(GStrv) envp = operator_environment();
    ProcessSpec spec = {(const char *const *)argv, (const char *const *)envp, (int[]){-1, output, -1}, 3, directory};
    pid_t pid = process_spawn(&spec, error);
    if (pid < 0 || !process_wait(pid, &outcome->status, wait, error))
        return false;
    lseek(output, 0, SEEK_SET);
    g_autoptr(GBytes) bytes = fd_read_all(output, MAX_MACHINE_OUTPUT, error);
    if (!bytes)
        return false;
    outcome_clear(outcome);
    outcome->output = text_from_bytes(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    return true;
}
