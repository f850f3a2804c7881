#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "admin/backup/backup.h"
#include "admin/backup/restore.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/store/encryption.h"
#include "cli/cli.h"
#include "cli/environment.h"
#include "cli/output.h"
#include "cli/signals.h"

enum { TIMEOUT_S = 48 * 3600 };

/* A signal ends the wait, so that half-written copies of the store are removed. */
static bool check_user_and_watch_signals(Cli *cli, GError **error)
{
    const Signals *signals = environment_check_user(cli->environment, error) ? signals_watch(error) : NULL;
    cli->cancel = signals ? signals->first : NULL;
    return signals != NULL;
}

static void warn_of_unsaved_work(const json_t *result)
{
    const json_t *unsaved = json_object_get(result, "unsaved");
    for (size_t i = 0; i < json_array_size(unsaved); i++) {
        const json_t *entry = json_array_get(unsaved, i);
        output_line(stderr, "The backup lacks the latest unpushed work of thread %" PRId64 ": %s",
                    json_get_int(entry, "thread", 0), json_get_text(json_object_get(entry, "problem"), "reason", ""));
    }
}

static json_t *prepare(void *cli, GError **error)
{
    json_t *unsaved = cli_call(cli, "backup.prepare", NULL, error);
    /* An open connection would hold up the service's start or stop while the file is written. */
    cli_disconnect(cli);
    return unsaved;
}

static bool backup(Cli *cli, GError **error)
{
    if (!check_user_and_watch_signals(cli, error))
        return false;
    BackupRequest request = {cli->state_dir, json_get_text(cli->args, "path", ""), prepare, cli,
                             wait_seconds(TIMEOUT_S, cli->cancel)};
    json_auto_t *result = backup_take(&request, error);
    if (!result)
        return false;
    g_autofree char *size = text_size((uint64_t)json_get_int(result, "bytes", 0));
    if (cli->json)
        output_json(result);
    else
        output_line(stdout,
                    "Wrote and verified %s (%s): the store, files (%" PRId64 ") and unpushed work (%" PRId64 ").\n"
                    "It holds every conversation, so keep it private.",
                    json_get_text(result, "path", ""), size, json_get_int(result, "files", 0),
                    json_get_int(result, "saved_work", 0));
    g_autofree char *key_path = store_key_path(cli->state_dir, cli->environment);
    if (!cli->json && access(key_path, F_OK) == 0)
        output_line(stdout, "Its saved keys and variables open only with %s. Keep a copy of that elsewhere.", key_path);
    warn_of_unsaved_work(result);
    cli->status = json_array_size(json_object_get(result, "unsaved")) ? EXIT_FAILURE : EXIT_SUCCESS;
    return true;
}

static void print_restored(const json_t *result)
{
    g_autofree char *taken = text_time(json_get_int(result, "created_ms", 0));
    const char *service = json_get_text(result, "service", NULL);
    output_line(stdout, service ? "Restored the backup of %s UTC." : "The backup of %s UTC can be restored.", taken);
    if (json_get_text(result, "replaced", NULL))
        output_line(stdout, "What it replaced is kept in %s", json_get_text(result, "replaced", ""));
    if (json_get_text(result, "disks", NULL))
        output_line(stdout, "Workspace disks that it does not know are kept in %s", json_get_text(result, "disks", ""));
    if (json_get_int(result, "stopped", 0))
        output_line(stdout, "Threads with requests unfinished at that time (%" PRId64 ") are told to ask again.",
                    json_get_int(result, "stopped", 0));
    if (json_get_int(result, "forgotten", 0))
        output_line(stdout, "Slack threads with later requests still unanswered (%" PRId64 ") are told to ask again.",
                    json_get_int(result, "forgotten", 0));
    output_access(result);
    if (service)
        output_line(stdout, "%s",
                    g_str_equal(service, "running")  ? "The service is running on it."
                    : g_str_equal(service, "absent") ? "Start the service, then run `thimble doctor`."
                                                     : "The service has not come back; its log says why.");
}

static void announce_drain(int64_t seconds)
{
    output_line(stderr, "Waiting up to %" PRId64 " s for running turns (drain_s).", seconds);
}

static bool restore(Cli *cli, GError **error)
{
    if (!check_user_and_watch_signals(cli, error))
        return false;
    RestoreRequest request = {cli->state_dir,
                              json_get_text(cli->args, "file", ""),
                              cli->environment,
                              json_get_bool(cli->args, "check", false),
                              json_get_bool(cli->args, "with_access", false),
                              announce_drain,
                              wait_seconds(TIMEOUT_S, cli->cancel)};
    json_auto_t *result = backup_restore(&request, error);
    if (!result)
        return false;
    (cli->json ? output_json : print_restored)(result);
    g_autoptr(GError) locked = NULL;
    if (json_object_get(result, "locked") && !fail_from_json(&locked, json_object_get(result, "locked")))
        output_error(locked);
    warn_of_unsaved_work(result);
    cli->status = g_str_equal(json_get_text(result, "service", ""), "lost") ? EXIT_FAILURE : EXIT_SUCCESS;
    return true;
}

const CliCommand backup_commands[] = {
    {"backup", OPERANDS({"path", OPERAND_REQUIRED, "PATH"}),
     "write the store, keys, files and unpushed work to a new file, or into a folder", .run = backup},
    {"restore", OPERANDS({"file", OPERAND_REQUIRED, "FILE"}), "go back to a backup, keeping what it replaces",
     OPTIONS({"check", OPTION_FLAG, NULL, "only check that it could be restored"},
             {"with-access", OPTION_FLAG, NULL, "also bring back the access that was revoked since"}),
     .run = restore},
    {0},
};
