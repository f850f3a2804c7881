#include <inttypes.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

#include "admin/backup/backup.h"
#include "admin/backup/restore.h"
#include "admin/service.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/log.h"
#include "base/worker.h"
#include "bot/chat/slack/slack.h"
#include "bot/config/connections.h"
#include "bot/config/settings.h"
#include "bot/config/sign_in.h"
#include "bot/policy/authorize.h"
#include "cli/cli.h"
#include "cli/environment.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "cli/systemd.h"

#define POLL_INTERVAL_S 0.05
enum { CLOSE_TIMEOUT_S = 60 };

static void warn_if_no_model(const Bot *bot)
{
    g_autoptr(Secret) model = connection_get(bot->connections, "THIMBLE_MODEL");
    if (!model)
        log_warn(
            "THIMBLE_MODEL is not set, so only direct commands work. Set it to anthropic/ID, openai/ID or chat/ID, "
            "and THIMBLE_MODEL_KEY to an API key from that provider's console.");
}

static void print_link(const char *link)
{
    output_line(stdout, "Sign in as the owner (the link works once, within %d minutes):\n\n    %s\n",
                SIGN_IN_LINK_MINUTES, link);
    g_autoptr(Url) url = url_parse(link, NULL);
    if (url && url_host_is_loopback(url->host))
        output_line(stdout, "From another computer, forward the port first:\n\n    ssh -L %d:%s:%d %s@%s\n", url->port,
                    url->host, url->port, environment_user_name(), g_get_host_name());
}

static bool offer_sign_in(Bot *bot, GError **error)
{
    /* Whoever opens the link first becomes the owner, so it must stay out of the journal. */
    if (systemd_output_is_journal()) {
        log_info("`%sthimble login` prints a link to the admin page", geteuid() == 0 ? "sudo " : "");
        return true;
    }
    g_autoptr(Secret) link = sign_in_link(bot->store, bot->config, bot->page_url, OPERATOR, error);
    if (link)
        print_link(link);
    return link != NULL;
}

static void print_login(const json_t *result)
{
    print_link(json_get_text(result, "link", ""));
}

static void print_token(const json_t *result)
{
    output_line(stdout, "%s", json_get_text(result, "token", ""));
}

static void log_worker(void)
{
    g_autofree char *worker = worker_describe();
    log_info("workspaces run as %s", worker);
}

static bool start(Cli *cli, GError **error)
{
    if (!cli_connect(cli, error))
        return false;
    if (!cli->service)
        return fail(error, ERROR_CONFLICT,
                    "Thimble is already running on %s" NEXT_STEP
                    "Stop it first, or set THIMBLE_STATE_DIR to another folder.",
                    cli->state_dir);
    restore_remove_leftovers(cli->state_dir);
    backup_remove_temporary_files(cli->state_dir);
    log_worker();
    if (!service_check_key(cli->service, true, error) || !offer_sign_in(cli->service->bot, error) ||
        !service_serve(cli->service, error))
        return false;
    warn_if_no_model(cli->service->bot);
    log_info("ready on %s, with its state in %s", cli->service->bot->page_url, cli->state_dir);
    systemd_notify("READY=1");
    return true;
}

static void run_and_drain(Service *service, const Signals *signals)
{
    struct pollfd ends[] = {{cancel_fd(signals->first), POLLIN, 0}, {cancel_fd(service->reopen), POLLIN, 0}};
    while (poll(ends, G_N_ELEMENTS(ends), -1) <= 0)
        continue;
    int64_t limit_s = setting_number(service->bot->config, SETTING_drain_s) + CLOSE_TIMEOUT_S;
    if (cancel_is_triggered(signals->first))
        systemd_notify("STOPPING=1\nSTATUS=Draining\nEXTEND_TIMEOUT_USEC=%" PRId64, limit_s * G_USEC_PER_SEC);
    service_drain(service, signals->second);
}

/* Waits for the lock that a restore holds, which is freed even if the restore is killed. False on shutdown. */
static bool wait_for_restore(const char *state_dir, Cancel *shutdown)
{
    while (wait_sleep(POLL_INTERVAL_S, wait_forever(shutdown), NULL)) {
        g_autoptr(GError) error = NULL;
        auto_fd int lock = service_lock_state(state_dir, LOCK_SH, &error);
        if (lock >= 0 || !error_is(error, ERROR_CONFLICT))
            return !cancel_is_triggered(shutdown);
    }
    return false;
}

static bool serve(Cli *cli, GError **error)
{
    const Signals *signals = signals_watch(error);
    do {
        if (!signals || !start(cli, error))
            return false;
        run_and_drain(cli->service, signals);
        cli_disconnect(cli);
    } while (wait_for_restore(cli->state_dir, signals->first));
    return true;
}

static bool print_manifest(Cli *cli, GError **error G_GNUC_UNUSED)
{
    g_autofree char *link = slack_manifest_link();
    if (cli->json)
        puts(slack_manifest());
    else
        output_line(stdout, "Open this link to create the Slack app:\n\n%s", link);
    return true;
}

const CliCommand serve_commands[] = {
    {"serve", .summary = "run the service", .run = serve, .text_only = true, .is_daemon = true},
    {"login", .summary = "print a one-time link to the admin page", .route = "session.link", .print = print_login},
    {"metrics token", .summary = "make the token for /metrics, replacing the last", .route = "metrics.token",
     .print = print_token},
    {"slack manifest", .summary = "print the link that creates the Slack app", .run = print_manifest},
    {0},
};
