#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/json.h"
#include "cli/cli.h"
#include "cli/output.h"
#include "workspace/install/install.h"

enum { INSTALL_TIMEOUT_S = 3600 };

static void print_status(const json_t *status)
{
    output_line(stdout, "%s", json_get_text(status, "status", ""));
    if (!json_get_bool(status, "supported", false))
        output_line(stdout, "  Cause:     %s", json_get_text(json_object_get(status, "problem"), "reason", ""));
    output_line(stdout, "  Next:      %s", json_get_text(status, "next", ""));
    if (g_str_equal(json_get_text(status, "code", ""), "redeploy_required"))
        output_line(stdout, "  Involves:  %s", json_get_text(status, "install_involves", ""));
    output_line(stdout, "  Runs as:   %s", json_get_text(status, "worker", ""));
    const json_t *landlock = json_object_get(status, "landlock_problem");
    if (json_is_object(landlock))
        output_line(stdout, "  Warning:   %s. %s", json_get_text(landlock, "reason", ""),
                    json_get_text(landlock, "next", ""));
    if (!json_get_bool(status, "installed", false))
        return;
    int64_t cap = json_get_int(status, "session_cap", 0);
    g_autofree char *of_cap = cap ? g_strdup_printf(" of %" PRId64, cap) : g_strdup("");
    output_line(stdout, "  Sessions:  %" PRId64 "%s this month", json_get_int(status, "sessions_this_month", 0),
                of_cap);
    output_line(stdout, "  Awake:     %" PRId64 ", and %" PRId64 " waiting", json_get_int(status, "awake", 0),
                json_get_int(status, "queued", 0));
    output_line(stdout, "  Limits by: %s", json_get_text(status, "limits", ""));
    if (json_get_text(status, "watchdog_reason", NULL))
        output_line(stdout, "  No cgroup: %s", json_get_text(status, "watchdog_reason", ""));
}

static void report(const char *line)
{
    output_line(stdout, "%s", line);
}

static bool show_status(Cli *cli, const char *route, GError **error)
{
    json_auto_t *status = cli_call(cli, route, cli->args, error);
    if (status) {
        putchar('\n');
        print_status(status);
    }
    return status != NULL;
}

static char *absolute(const char *path)
{
    return path ? g_canonicalize_filename(path, NULL) : NULL;
}

static json_t *absolute_paths(const json_t *given)
{
    json_t *paths = json_array();
    for (size_t i = 0; i < json_array_size(given); i++) {
        g_autofree char *path = absolute(json_string_value(json_array_get(given, i)));
        json_array_append_new(paths, json_text(path));
    }
    return paths;
}

static bool install(Cli *cli, GError **error)
{
    json_auto_t *before = cli_call(cli, "sandbox.installing", NULL, error);
    if (!before)
        return false;
    cli_disconnect(cli);

    json_auto_t *binds = absolute_paths(json_object_get(cli->args, "bind"));
    json_auto_t *drops = absolute_paths(json_object_get(cli->args, "drop"));
    g_autofree char *image = absolute(json_get_text(cli->args, "image", NULL));
    g_autofree char *browser = absolute(json_get_text(cli->args, "browser", NULL));
    json_auto_t *logins = json_object();
    const InstallRequest request = {cli->state_dir, {image, binds, browser}, drops, report, logins};
    return install_sandbox(&request, wait_seconds(INSTALL_TIMEOUT_S, NULL), error) &&
           json_object_set(cli->args, "logins", logins) == 0 && show_status(cli, "sandbox.installed", error);
}

static bool uninstall(Cli *cli, GError **error)
{
    json_auto_t *emptied = cli_call(cli, "sandbox.remove_disks", NULL, error);
    return emptied && install_remove(&(InstallRequest){.state_dir = cli->state_dir, .report = report}, error) &&
           show_status(cli, "sandbox.check", error);
}

static bool verify(Cli *cli, GError **error)
{
    json_auto_t *record = cli_call(cli, "sandbox.verify", cli->args, error);
    for (size_t shown = 0; record;) {
        const json_t *step = json_array_get(json_object_get(record, "steps"), shown);
        const char *state = json_get_text(step, "state", "waiting");
        if (!g_str_equal(state, "waiting") && !g_str_equal(state, "running")) {
            shown++;
            if (!cli->json)
                output_line(stdout, "%-8s %s%s%s", state, json_get_text(step, "title", ""),
                            g_str_equal(state, "failed") ? "\n" : "",
                            g_str_equal(state, "failed") ? json_get_text(step, "detail", "") : "");
        } else if (g_str_equal(json_get_text(record, "state", ""), "running")) {
            wait_sleep(0.2, wait_forever(NULL), NULL);
            json_decref(record);
            record = cli_call(cli, "sandbox.verification", NULL, error);
        } else {
            break;
        }
    }
    if (record && cli->json)
        output_json(record);
    cli->status = g_str_equal(json_get_text(record, "state", ""), "passed") ? EXIT_SUCCESS : EXIT_FAILURE;
    return record != NULL;
}

const CliCommand sandbox_commands[] = {
    {"sandbox status", .summary = "show the coding sandbox's status", .route = "sandbox.status", .print = print_status},
    {"sandbox check", .summary = "probe this machine again", .route = "sandbox.check", .print = print_status},
    {"sandbox request", .summary = "ask the operator to install it", .route = "sandbox.request", .print = print_status},
    {"sandbox cancel", .summary = "withdraw the request, and switch it off", .route = "sandbox.cancel",
     .print = print_status},
    {"sandbox enable", .summary = "switch it on",
     .options =
         OPTIONS({"confirm-ready", OPTION_FLAG, NULL, "confirm that the agent may run code here and push branches"}),
     .route = "sandbox.enable", .print = print_status},
    {"sandbox disable", .summary = "switch it off at once, keeping its files", .route = "sandbox.disable",
     .print = print_status},
    {"sandbox verify", OPERANDS({"repo", OPERAND_OPTIONAL, "OWNER/NAME"}), "prove it on a granted repository",
     .run = verify},
    {"sandbox install", .summary = "install what workspaces need, and prove it",
     .options = OPTIONS(
         {"image", OPTION_TEXT, "DIR", "use this root folder, not the machine's /usr"},
         {"bind", OPTION_LIST, "DIR", "add a read-only toolchain folder"},
         {"browser", OPTION_TEXT, "PATH", "use this Chromium"},
         {"drop", OPTION_LIST, "PATH", "leave out an earlier --image, --bind or --browser, which are otherwise kept"}),
     .run = install, .text_only = true},
    {"sandbox remove", .summary = "delete its own files, saving unpushed work", .run = uninstall, .text_only = true},
    {0},
};
