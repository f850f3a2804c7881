#include <signal.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/rules/connections.h"
#include "bot/slack/slack.h"
#include "cli/cli.h"
#include "cli/output.h"

static void warn_if_no_model(const Bot *bot)
{
    g_autoptr(Secret) model = connection_get(bot->connections, "THIMBLE_MODEL");
    if (!model)
        log_warn(
            "THIMBLE_MODEL is not set, so only direct commands work. Set it to anthropic/ID, openai/ID or chat/ID, "
            "and THIMBLE_MODEL_KEY to an API key from that provider's console.");
}

static bool serve(Cli *cli, GError **error)
{
    /* Blocked before any thread exists, so that only sigwait below receives them. */
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &endings, NULL);

    if (!cli_connect(cli, error))
        return false;
    if (!cli->service) {
        fail(error, ERROR_CONFLICT, "Thimble is already running on %s", cli->state_dir);
        return fail_next_step(error, "Stop it first, or set THIMBLE_STATE_DIR to another folder.");
    }
    const char *listen = json_get_text(cli->environment, "THIMBLE_LISTEN", "127.0.0.1:8470");
    if (!service_serve(cli->service, listen, error))
        return false;
    warn_if_no_model(&cli->service->bot);
    log_info("ready on http://%s, with its state in %s", listen, cli->state_dir);

    int received = 0;
    sigwait(&endings, &received);
    log_info("shutting down; unfinished turns go on at the next start");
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
    {"serve", .summary = "run the service", .run = serve, .text_only = true},
    {"slack manifest", .summary = "print the link that creates the Slack app", .run = print_manifest},
    {0},
};
